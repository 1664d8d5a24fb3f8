//! Putting results on a branch, each proven on the tree that the branch will really have.
//!
//! It keeps no state. The branch shows what has landed, and each proof is a run with a journal, so
//! after a kill it starts from the top.

use super::chain::{Commit, Link};
use crate::git::{Base, CommitId, TreeId};
use crate::record::{Landed, Record, StopReason};

/// A proof takes one round, and moving the branch another.
const MOST_ROUNDS: usize = 20;

#[derive(Default)]
pub struct Merged {
    /// With conflict markers, if there are conflicts.
    pub tree: TreeId,
    pub conflicts: Vec<String>,
    /// What git says of them.
    pub reasons: String,
}

/// A branch, and the means to prove a tree for it.
pub trait Target {
    type Error;

    fn name(&self) -> &str;
    fn tip(&mut self) -> Result<Base, Self::Error>;
    /// The commit, at or below `tip`, that has brought `link`.
    fn landed_as(&mut self, link: &Link, tip: &Base) -> Result<Option<CommitId>, Self::Error>;
    /// The landings of `link` that started at or below `tip`, newest first.
    fn landings(&mut self, link: &Link, tip: &Base) -> Result<Vec<Record>, Self::Error>;
    fn commit(&mut self, id: &str) -> Result<Commit, Self::Error>;
    /// Replays `change` on `tip`.
    fn merge(&mut self, tip: &Base, change: &Commit) -> Result<Merged, Self::Error>;
    /// Fails if local edits would keep the branch from moving to `tree`.
    fn check_the_way(&mut self, tip: &Base, tree: &TreeId) -> Result<(), Self::Error>;
    /// Starts a landing of `link`, whose latest proven form is `change`, after the `earlier` ones.
    fn prove(
        &mut self,
        link: (&Link, &Commit),
        merged: (&Base, Merged),
        earlier: &[Record],
    ) -> Result<Record, Self::Error>;
    fn resume(&mut self, landing: &str) -> Result<Record, Self::Error>;
    /// Moves the branch to a new commit on top of `tip`. `None` if it is no longer there.
    fn advance(
        &mut self,
        tip: &Base,
        tree: &TreeId,
        message: &str,
    ) -> Result<Option<CommitId>, Self::Error>;
    /// Enters in the records of its run and its landings that `link` has landed.
    fn note(&mut self, link: &Link, landed: &Landed) -> Result<(), Self::Error>;
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Landed,
    /// This landing did not converge.
    Unproven(Box<Record>),
    /// This landing resolved a conflict by giving up the whole change.
    Emptied(String),
    /// The branch moved every time.
    Restless,
}

/// Lands each link of `chain` in turn. They must all have converged.
pub fn land<T: Target>(target: &mut T, chain: &[Link]) -> Result<Ending, T::Error> {
    for link in chain {
        match land_one(target, link)? {
            Ok(commit) => {
                let landed = Landed { branch: target.name().into(), commit: commit.to_string() };
                target.note(link, &landed)?;
            }
            Err(ending) => return Ok(ending),
        }
    }
    Ok(Ending::Landed)
}

fn land_one<T: Target>(target: &mut T, link: &Link) -> Result<Result<CommitId, Ending>, T::Error> {
    let mut last_tip = None;
    for _ in 0..MOST_ROUNDS {
        let tip = target.tip()?;
        if last_tip.replace(tip.clone()).as_ref() != Some(&tip)
            && let Some(commit) = target.landed_as(link, &tip)?
        {
            return Ok(Ok(commit));
        }
        // A conflict that has been resolved is not paid for again.
        let landings = target.landings(link, &tip)?;
        let proof = landings.iter().filter(|it| it.converged).find_map(|it| it.commit.as_ref());
        let proof = proof.map(|id| target.commit(id)).transpose()?;
        let change = proof.filter(|it| it.tree != it.parent.tree).unwrap_or(link.commit.clone());
        let is_proven = change.parent.tree == tip.tree;
        let merged = match is_proven {
            true => Merged { tree: change.tree.clone(), ..Merged::default() },
            false => target.merge(&tip, &change)?,
        };
        if merged.tree == tip.tree && merged.conflicts.is_empty() {
            return Ok(Ok(tip.commit));
        }
        if is_proven {
            match target.advance(&tip, &merged.tree, &link.landed_message())? {
                Some(commit) => return Ok(Ok(commit)),
                None => continue,
            }
        }
        target.check_the_way(&tip, &merged.tree)?;
        let is_open = |it: &&Record| {
            it.waiting.is_some() || it.stop_reason.is_none_or(StopReason::is_resumable)
        };
        let landing = match landings.iter().find(|it| it.base == *tip.commit).filter(is_open) {
            Some(open) => target.resume(&open.id)?,
            None => target.prove((link, &change), (&tip, merged), &landings)?,
        };
        if !landing.converged {
            return Ok(Err(Ending::Unproven(Box::new(landing))));
        } else if landing.tree == *tip.tree {
            return Ok(Err(Ending::Emptied(landing.id)));
        }
    }
    Ok(Err(Ending::Restless))
}
