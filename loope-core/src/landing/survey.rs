//! How a run's branch stands to the commit that it is to go onto: what has landed there, and what is
//! left.

use std::ops::Range;

use super::chain::Chain;
use super::commit::Commit;
use super::link::Link;
use super::ports::{History, MovedFolders, Runs};
use super::presence::{landed_as, make_the_same_change, noted_in};
use super::proofs::{Proofs, Span};
use super::rewrites::{EarlierForm, earlier_forms};
use crate::git::{Base, CommitId};
use crate::record::Record;
use crate::run::State;

pub(super) struct Survey {
    pub chain: Chain,
    pub proofs: Proofs,
    /// For each of the chain's commits: the commit that has landed it, if one has.
    pub landed: Vec<Option<CommitId>>,
    /// The commit that the [`rest`](Self::rest) rests on.
    pub foot: Base,
    /// For each of the chain's commits: the form in which it had landed before it was amended.
    amended: Vec<Option<Commit>>,
}

impl Survey {
    pub(super) fn of<H: History + Runs>(
        host: &H,
        run: &State,
        onto: Option<&str>,
    ) -> Result<Self, H::Error> {
        let chain = Chain::of(host, run, onto)?;
        let proofs = Proofs::of(host, run, &chain)?;
        let mut landed = vec![None; chain.commits.len()];
        let mut amended = vec![None; chain.commits.len()];
        if let Some(onto) = onto {
            landed = find_landed(host, &chain.commits, &proofs.spans, onto)?;
        }
        if proofs.related.iter().any(|run| run.landed.is_some())
            && let Some(onto) = onto.map(|onto| host.resolve(onto)).transpose()?.flatten()
        {
            let forms = earlier_forms(host, &proofs, &chain.commits, &onto)?;
            for (index, form) in forms.into_iter().enumerate() {
                let Some(EarlierForm { commit: old, landed: copy }) = form else { continue };
                if make_the_same_change(host, &chain.commits[index], &old)? {
                    landed[index] = Some(copy);
                } else {
                    landed[index] = None;
                    amended[index] = Some(old);
                }
            }
        }
        Ok(Self { amended, ..Self::with(host, chain, proofs, landed, onto)? })
    }

    /// For a branch that is pushed as it is: all its commits go, whichever have landed as copies.
    pub(super) fn of_the_whole_branch<H: History + Runs>(
        host: &H,
        run: &State,
        onto: &str,
    ) -> Result<Self, H::Error> {
        let chain = Chain::of(host, run, Some(onto))?;
        let proofs = Proofs::of(host, run, &chain)?;
        let landed = vec![None; chain.commits.len()];
        Self::with(host, chain, proofs, landed, Some(onto))
    }

    fn with<H: History>(
        host: &H,
        chain: Chain,
        proofs: Proofs,
        landed: Vec<Option<CommitId>>,
        onto: Option<&str>,
    ) -> Result<Self, H::Error> {
        let rest = &chain.commits[count_landed(&landed)..];
        let top = &chain.delivered.top;
        let mut foot = rest.first().map_or(top, |first| &first.parent).clone();
        // What was merged in from `onto` is no part of the change.
        if let Some(onto) = onto.filter(|_| rest.iter().any(|commit| commit.is_merge()))
            && let Some(fork) = host.merge_base(&top.commit, onto)?
            && !host.is_ancestor(&fork.commit, &foot.commit)?
        {
            foot = fork;
        }
        Ok(Self { amended: vec![None; landed.len()], chain, proofs, landed, foot })
    }

    pub(super) fn top(&self) -> &Base {
        &self.chain.delivered.top
    }

    /// How many of the chain's first commits have landed.
    pub(super) fn start_of_the_rest(&self) -> usize {
        count_landed(&self.landed)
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

    /// Whether the rest comes to nothing, as when the result was reverted on its own branch.
    pub(super) fn cancels_itself(&self) -> bool {
        let is_all_new =
            self.landed.iter().all(Option::is_none) && self.amended.iter().all(Option::is_none);
        is_all_new && !self.rest().is_empty() && self.top().tree == self.foot.tree
    }

    /// Those parts of the rest. There are none unless it [is proven](Self::is_proven).
    pub(super) fn links<H: History>(&self, host: &H, run: &State) -> Result<Vec<Link>, H::Error> {
        let mut links = Vec::new();
        for (span, range) in self.parts(run).unwrap_or_default() {
            let commits = &self.chain.commits[range.clone()];
            let marks = commits.iter().zip(&self.landed[range.clone()]);
            let landed =
                marks.filter(|(_, copy)| copy.is_some()).map(|(it, _)| it.id.clone()).collect();
            let link = Link::new(lender(span), self.start_of_the_change(host, range)?, commits);
            links.extend(link.map(|link| Link { landed, ..link }));
        }
        Ok(links)
    }

    /// What the change of the commits in `range` is taken from: the commit below them, with a tree that
    /// also has all that has landed of them, in whatever form.
    pub(super) fn start_of_the_change<H: History>(
        &self,
        host: &H,
        range: Range<usize>,
    ) -> Result<Base, H::Error> {
        let Some(first) = self.chain.commits.get(range.start).filter(|_| !self.has_a_merge())
        else {
            return Ok(self.foot.clone());
        };
        let mut start = first.parent.clone();
        for index in range {
            let as_it_is = self.landed[index].as_ref().map(|_| &self.chain.commits[index]);
            let Some(there) = as_it_is.or(self.amended[index].as_ref()) else { continue };
            let merged =
                host.merge(&start.tree, &there.parent.tree, &there.tree, MovedFolders::Follow)?;
            if merged.conflicts.is_empty() {
                start.tree = merged.tree;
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

fn count_landed(landed: &[Option<CommitId>]) -> usize {
    landed.iter().take_while(|landed| landed.is_some()).count()
}

/// A landing has the settings of the run that it landed, which is the one to go by.
fn lender(span: &Span) -> &str {
    span.run.lands.as_ref().map_or(&span.run.id, |lands| &lands.run)
}

/// For each of `commits`: the commit at or below `onto` that has landed it.
fn find_landed<H: History>(
    host: &H,
    commits: &[Commit],
    spans: &[Span],
    onto: &str,
) -> Result<Vec<Option<CommitId>>, H::Error> {
    let copies = commits.iter().map(|commit| landed_as(host, commit, onto));
    let mut landed = copies.collect::<Result<Vec<_>, _>>()?;
    // A copy in which a conflict was resolved makes another change, so only the runs' notes show it.
    for span in spans {
        let Some(noted) = noted_in(host, &span.run, onto)? else { continue };
        // Work that began after that landing has made the same change again, as after a revert.
        if host.is_ancestor(&noted, &commits[span.range.end - 1].id)? {
            continue;
        }
        for mark in landed[span.range.clone()].iter_mut().filter(|mark| mark.is_none()) {
            *mark = Some(noted.clone());
        }
    }
    Ok(landed)
}
