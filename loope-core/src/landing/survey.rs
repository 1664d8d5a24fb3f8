//! How a run's branch stands to the commit that it is to go onto: what has landed there, and what is
//! left.

use super::chain::Chain;
use super::commit::Commit;
use super::link::Link;
use super::ports::{History, Runs};
use super::presence::{landed_as, noted_in};
use super::proofs::{Proofs, Span};
use super::rewrites::{replaced_tip, was_replaced};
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
    /// The commit that the change of the rest is taken from. It is `foot`, unless a result was
    /// amended after it had landed: then only the amendment is left.
    pub from: Base,
}

impl Survey {
    pub(super) fn of<H: History + Runs>(
        host: &H,
        run: &State,
        onto: Option<&str>,
    ) -> Result<Self, H::Error> {
        let chain = Chain::of(host, run, onto)?;
        let proofs = Proofs::of(host, run, &chain)?;
        let landed = match onto {
            Some(onto) => find_landed(host, &chain.commits, &proofs, onto)?,
            None => vec![None; chain.commits.len()],
        };
        let mut survey = Self::with(host, chain, proofs, landed, onto)?;
        if let Some(onto) = onto.filter(|_| !survey.has_a_merge())
            && let Some(earlier) = replaced_tip(host, &survey.proofs, survey.rest(), onto)?
        {
            survey.from = earlier;
        }
        Ok(survey)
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
        if let Some(onto) = onto.filter(|_| rest.iter().any(|commit| commit.is_merge))
            && let Some(fork) = host.merge_base(&top.commit, onto)?
            && !host.is_ancestor(&fork.commit, &foot.commit)?
        {
            foot = fork;
        }
        Ok(Self { chain, proofs, landed, from: foot.clone(), foot })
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
        self.rest().iter().any(|commit| commit.is_merge)
    }

    /// The rest, in parts that each have a proof. `None` if the branch has to be proven first.
    pub(super) fn links(&self, run: &State) -> Option<Vec<Link>> {
        let commits = &self.chain.commits;
        let rest = self.start_of_the_rest()..commits.len();
        // Every task of a plan may be proven, and its last review still have found a defect.
        let goes_as_one = self.has_a_merge() || self.from != self.foot || !run.record().converged;
        if goes_as_one && !rest.is_empty() {
            let is_whole = |it: &&Span| it.range.start <= rest.start && it.range.end == rest.end;
            let whole = self.proofs.proving().find(is_whole)?;
            return Some(vec![Link::new(lender(whole), self.from.clone(), self.rest())?]);
        }
        let parts = self.proofs.divide(rest)?.into_iter();
        parts
            .map(|(span, range)| {
                Link::new(lender(span), commits[range.start].parent.clone(), &commits[range])
            })
            .collect()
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

/// A person's commit gets no trailer, so only the runs' notes show that it has landed.
fn find_landed<H: History>(
    host: &H,
    commits: &[Commit],
    proofs: &Proofs,
    onto: &str,
) -> Result<Vec<Option<CommitId>>, H::Error> {
    let mut landed = vec![None; commits.len()];
    for span in &proofs.spans {
        let Some(noted) = noted_in(host, &span.run, onto)? else { continue };
        let last = &commits[span.range.end - 1].id;
        // Work that began after that landing has made the same change again, as after a revert.
        let is_made_again = host.is_ancestor(&noted, last)?;
        if !is_made_again && !was_replaced(host, proofs, &span.run, last)? {
            landed[span.range.clone()]
                .iter_mut()
                .for_each(|it| _ = it.get_or_insert(noted.clone()));
        }
    }
    for fork in &proofs.forks {
        let Some((noted, top)) = noted_in(host, fork, onto)?.zip(fork.commit.as_ref()) else {
            continue;
        };
        let brought = host.line(top, &[&fork.base])?;
        for (commit, landed) in commits.iter().zip(&mut landed) {
            if landed.is_none() && brought.contains(commit) {
                *landed = Some(noted.clone());
            }
        }
    }
    for (commit, landed) in commits.iter().zip(&mut landed) {
        if landed.is_none() && commit.has_an_agents_work() {
            *landed = landed_as(host, commit, onto)?;
        }
    }
    Ok(landed)
}
