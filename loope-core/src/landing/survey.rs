//! How a run's branch stands to the commit that it is to go onto: what has landed there, and what is
//! left.

use std::ops::Range;

use super::chain::Chain;
use super::commit::Commit;
use super::link::Link;
use super::marks::{Mark, marks};
use super::ports::{History, MovedFolders, Runs};
use super::proofs::{Proofs, Span};
use crate::git::{Base, CommitId};
use crate::record::Record;
use crate::run::State;

pub(super) struct Survey {
    pub chain: Chain,
    pub proofs: Proofs,
    /// One for each of the chain's commits.
    pub marks: Vec<Mark>,
    /// The commit that the [`rest`](Self::rest) rests on.
    pub foot: Base,
}

impl Survey {
    pub(super) fn of<H: History + Runs>(
        host: &H,
        run: &State,
        onto: Option<&str>,
    ) -> Result<Self, H::Error> {
        let chain = Chain::of(host, run, onto)?;
        let proofs = Proofs::of(host, run, &chain)?;
        let marks = match onto {
            Some(onto) => marks(host, &chain, &proofs, onto)?,
            None => vec![Mark::default(); chain.commits.len()],
        };
        Self::with(host, chain, proofs, marks, onto)
    }

    /// For a branch that is pushed as it is: all its commits go, whichever have landed as copies.
    pub(super) fn of_the_whole_branch<H: History + Runs>(
        host: &H,
        run: &State,
        onto: &str,
    ) -> Result<Self, H::Error> {
        let chain = Chain::of(host, run, Some(onto))?;
        let proofs = Proofs::of(host, run, &chain)?;
        let marks = vec![Mark::default(); chain.commits.len()];
        Self::with(host, chain, proofs, marks, Some(onto))
    }

    fn with<H: History>(
        host: &H,
        chain: Chain,
        proofs: Proofs,
        marks: Vec<Mark>,
        onto: Option<&str>,
    ) -> Result<Self, H::Error> {
        let rest = &chain.commits[count_landed(&marks)..];
        let top = &chain.delivered.top;
        let mut foot = rest.first().map_or(top, |first| &first.parent).clone();
        // What was merged in from `onto` is no part of the change.
        if let Some(onto) = onto.filter(|_| rest.iter().any(|commit| commit.is_merge()))
            && let Some(fork) = host.merge_base(&top.commit, onto)?
            && !host.is_ancestor(&fork.commit, &foot.commit)?
        {
            foot = fork;
        }
        Ok(Self { chain, proofs, marks, foot })
    }

    pub(super) fn top(&self) -> &Base {
        &self.chain.delivered.top
    }

    /// How many of the chain's first commits have landed.
    pub(super) fn start_of_the_rest(&self) -> usize {
        count_landed(&self.marks)
    }

    /// The commits that are yet to land, oldest first.
    pub(super) fn rest(&self) -> &[Commit] {
        &self.chain.commits[self.start_of_the_rest()..]
    }

    pub(super) fn has_a_merge(&self) -> bool {
        self.rest().iter().any(|commit| commit.is_merge())
    }

    /// The rest, in parts that each have a proof. `None` if the branch has to be proven first.
    fn parts(&self, run: &State) -> Option<Vec<(&Span, Range<usize>)>> {
        let rest = self.start_of_the_rest()..self.chain.commits.len();
        // Every task of a plan may be proven, and its last review still have found a defect.
        let goes_as_one = self.has_a_merge() || !run.record().converged;
        if goes_as_one && !rest.is_empty() {
            let is_whole = |it: &&Span| it.range.start <= rest.start && it.range.end == rest.end;
            return Some(vec![(self.proofs.proving().find(is_whole)?, rest)]);
        }
        self.proofs.divide(rest)
    }

    pub(super) fn is_proven(&self, run: &State) -> bool {
        self.parts(run).is_some()
    }

    /// The commits that have landed some of the chain, in whatever form.
    pub(super) fn brought_by(&self) -> impl Iterator<Item = &CommitId> {
        self.marks.iter().flat_map(|mark| {
            mark.landed.iter().chain(mark.earlier_forms.iter().map(|(_, landed)| landed))
        })
    }

    /// Whether the rest comes to nothing, as when the result was reverted on its own branch.
    pub(super) fn cancels_itself(&self) -> bool {
        let is_all_new = self.brought_by().next().is_none();
        is_all_new && !self.rest().is_empty() && self.top().tree == self.foot.tree
    }

    /// The commits that are still to land, as one link for each part that a run covers. Empty unless
    /// they [are proven](Self::is_proven).
    pub(super) fn links<H: History>(&self, host: &H, run: &State) -> Result<Vec<Link>, H::Error> {
        let mut links = Vec::new();
        for (span, range) in self.parts(run).unwrap_or_default() {
            let commits = &self.chain.commits[range.clone()];
            let marks = commits.iter().zip(&self.marks[range.clone()]);
            let landed = marks
                .filter(|(_, mark)| mark.landed.is_some())
                .map(|(it, _)| it.id.clone())
                .collect();
            let link = Link::new(lender(span), self.start_of_the_change(host, range)?, commits);
            links.extend(link.map(|link| Link { landed, ..link }));
        }
        Ok(links)
    }

    /// The base to diff the commits in `range` against. It is the commit below them, and its tree also
    /// holds whatever of them has already landed, so that the diff shows only what is still to land.
    pub(super) fn start_of_the_change<H: History>(
        &self,
        host: &H,
        range: Range<usize>,
    ) -> Result<Base, H::Error> {
        // Git knows nothing of copies, so a merge on the branch keeps what was taken out after it landed.
        let (mut start, range) = match self.chain.commits.get(range.start) {
            Some(first) if !self.has_a_merge() => (first.parent.clone(), range),
            _ => (self.foot.clone(), 0..range.end),
        };
        for (commit, mark) in self.chain.commits[range.clone()].iter().zip(&self.marks[range]) {
            let as_it_is = mark.landed.as_ref().map(|_| commit).filter(|it| !it.is_merge());
            let earlier = mark.earlier_forms.iter().map(|(form, _)| form);
            for there in as_it_is.into_iter().chain(earlier) {
                let merged =
                    host.merge(&start.tree, &there.parent.tree, &there.tree, MovedFolders::Follow)?;
                if merged.conflicts.is_empty() {
                    start.tree = merged.tree;
                }
            }
        }
        Ok(start)
    }

    /// A run that has converged on the branch's tree as it is now.
    pub(super) fn proof_of_the_top(&self) -> Option<&Record> {
        self.proofs.proving().map(|span| &span.run).find(|run| run.tree == *self.top().tree)
    }

    /// Whether reviewers have passed all that agents wrote in the rest, as it stands there.
    pub(super) fn is_reviewed<H: History>(&self, host: &H, run: &State) -> Result<bool, H::Error> {
        let mut commits = self.chain.commits.iter().enumerate().skip(self.start_of_the_rest());
        if commits.any(|(at, commit)| commit.has_an_agents_work() && !self.proofs.covers(at)) {
            return Ok(false);
        }
        // Another branch that was merged in may have any agent's work.
        for merged in self.rest().iter().flat_map(|commit| &commit.merged) {
            if !host.is_ancestor(merged, &self.foot.commit)? {
                return Ok(false);
            }
        }
        // A result that was amended with a new message looks like a person's commit.
        let own = &self.chain.delivered.own;
        let has_its_tree = |commit: &Commit| commit.tree == own.tree;
        let landed = run.landed.as_ref().map(|landed| &*landed.commit);
        let mut is_kept = self.chain.commits.iter().any(has_its_tree);
        for commit in [&*own.commit].into_iter().chain(landed) {
            is_kept = is_kept || host.is_ancestor(commit, &self.top().commit)?;
        }
        Ok(is_kept && run.record().converged)
    }
}

fn count_landed(marks: &[Mark]) -> usize {
    marks.iter().take_while(|mark| mark.landed.is_some()).count()
}

/// A landing has the settings of the run that it landed, which is the one to go by.
fn lender(span: &Span) -> &str {
    span.run.lands.as_ref().map_or(&span.run.id, |lands| &lands.run)
}
