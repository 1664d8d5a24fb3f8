//! What is left of a run whose records someone has deleted, as `git clean -xfd` does: its refs.
//!
//! A run's refs are named by its key, such as `0007-3fa9c1d2`. A loop's key is like
//! `loop-tidy-3fa9c1d2`.

use std::collections::{BTreeMap, BTreeSet};

use crate::git::{Base, Branch, CommitId, TreeId};
use crate::naming::run_number;

const RESCUED_TURN: &str =
    "The last turn of a Loope run whose records were deleted\n\nIt is not proven.\n";

/// The keys that have refs, less those that a run or loop has claimed so far.
pub struct Unclaimed(BTreeSet<String>);

impl Unclaimed {
    pub fn among(keys: BTreeSet<String>) -> Self {
        Self(keys)
    }

    /// Numbers start again once the records are gone, so an orphan may have the number of the run
    /// `id` too. Only then is `key_in_its_journal` asked. If that cannot tell, both keys are kept.
    pub fn claim_for_run<E>(
        &mut self,
        id: &str,
        key_in_its_journal: impl FnOnce() -> Result<Option<String>, E>,
    ) -> Result<(), E> {
        let prefix = format!("{:04}-", run_number(id).unwrap_or(0));
        if self.starting_with(&prefix).len() > 1
            && let Some(key) = key_in_its_journal()?
        {
            self.0.remove(&key);
        } else {
            self.claim_all(&prefix);
        }
        Ok(())
    }

    pub fn claim_for_loop(&mut self, name: &str) {
        self.claim_all(&format!("loop-{name}-"));
    }

    pub fn into_keys(self) -> BTreeSet<String> {
        self.0
    }

    fn claim_all(&mut self, prefix: &str) {
        for key in self.starting_with(prefix) {
            self.0.remove(&key);
        }
    }

    fn starting_with(&self, prefix: &str) -> Vec<String> {
        let from_there = self.0.range(prefix.to_owned()..);
        from_there.take_while(|key| key.starts_with(prefix)).cloned().collect()
    }
}

/// The refs of one orphaned key.
pub trait OrphanRefs {
    type Error;

    /// Each ref's name and object. A turn that is still in a workspace is pinned first.
    fn pins(&mut self) -> Result<BTreeMap<String, String>, Self::Error>;
    fn read_commit(&mut self, id: &str) -> Result<Option<Base>, Self::Error>;
    fn is_on_a_branch(&mut self, commit: &CommitId) -> Result<bool, Self::Error>;
    fn commit(
        &mut self,
        tree: &TreeId,
        parent: Option<&CommitId>,
        message: &str,
    ) -> Result<CommitId, Self::Error>;
    /// Points `wanted`, or a similar name if that is taken, at `commit`.
    fn publish(&mut self, wanted: &Branch, commit: &CommitId) -> Result<Branch, Self::Error>;
    fn unpin_all(&mut self) -> Result<(), Self::Error>;
}

/// Removes the refs of `key`. If only they keep its last turn or its base, that work is first put on
/// a branch, which is returned.
pub fn rescue<R: OrphanRefs>(refs: &mut R, key: &str) -> Result<Option<Branch>, R::Error> {
    let mut branch = None;
    if let Some(commit) = only_copy(refs)? {
        branch = Some(refs.publish(&Branch::new(format!("loope/{key}-rescued")), &commit)?);
    }
    refs.unpin_all()?;
    Ok(branch)
}

/// A commit that has all the work which would be lost with the refs, if there is any.
fn only_copy<R: OrphanRefs>(refs: &mut R) -> Result<Option<CommitId>, R::Error> {
    let pins = refs.pins()?;
    let mut commit_at = |name: &str| pins.get(name).map_or(Ok(None), |id| refs.read_commit(id));
    let base = commit_at("base")?;
    let result = commit_at("result")?;
    if let Some(tree) = last_turn(&pins)
        && !base.iter().chain(&result).any(|commit| commit.tree == tree)
    {
        let parent = base.as_ref().map(|base| &base.commit);
        return refs.commit(&tree, parent, RESCUED_TURN).map(Some);
    }
    // The base may hold uncommitted work, which the checkout may have lost with the records.
    match base {
        Some(base) if !refs.is_on_a_branch(&base.commit)? => Ok(Some(base.commit)),
        _ => Ok(None),
    }
}

/// The tree of the latest attempt. Turns are pinned under names such as `step-10-2`.
fn last_turn(pins: &BTreeMap<String, String>) -> Option<TreeId> {
    let step_and_attempt = |name: &str| {
        let (step, attempt) = name.strip_prefix("step-")?.split_once('-')?;
        step.parse::<u32>().ok().zip(attempt.parse::<u32>().ok())
    };
    let turns = pins.iter().filter_map(|(name, tree)| Some((step_and_attempt(name)?, tree)));
    turns.max().map(|(_, tree)| TreeId::new(tree))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A commit's tree has the commit's own name. Only `main` is on a branch.
    #[derive(Default)]
    struct Refs {
        pins: BTreeMap<String, String>,
        published: Option<String>,
        cannot_publish: bool,
    }

    fn refs(pins: &[(&str, &str)]) -> Refs {
        let pins = pins.iter().map(|&(name, object)| (name.into(), object.into())).collect();
        Refs { pins, ..Refs::default() }
    }

    impl OrphanRefs for Refs {
        type Error = ();

        fn pins(&mut self) -> Result<BTreeMap<String, String>, ()> {
            Ok(self.pins.clone())
        }

        fn read_commit(&mut self, id: &str) -> Result<Option<Base>, ()> {
            Ok(Some(Base { commit: CommitId::new(id), tree: TreeId::new(id), uncommitted: false }))
        }

        fn is_on_a_branch(&mut self, commit: &CommitId) -> Result<bool, ()> {
            Ok(&**commit == "main")
        }

        fn commit(
            &mut self,
            tree: &TreeId,
            parent: Option<&CommitId>,
            _: &str,
        ) -> Result<CommitId, ()> {
            Ok(CommitId::new(format!("{tree} on {}", parent.unwrap())))
        }

        fn publish(&mut self, wanted: &Branch, commit: &CommitId) -> Result<Branch, ()> {
            if self.cannot_publish {
                return Err(());
            }
            self.published = Some(commit.to_string());
            Ok(wanted.clone())
        }

        fn unpin_all(&mut self) -> Result<(), ()> {
            self.pins.clear();
            Ok(())
        }
    }

    fn rescued(pins: &[(&str, &str)]) -> Option<String> {
        let mut refs = refs(pins);
        let branch = rescue(&mut refs, "0001-a").unwrap();
        assert_eq!(branch.is_some(), refs.published.is_some());
        assert!(refs.pins.is_empty());
        refs.published
    }

    #[test]
    fn the_last_turn_is_the_highest_attempt_of_the_highest_step() {
        let turns = [("step-9-3", "a"), ("step-10-1", "b"), ("step-10-2", "c"), ("stash-1", "d")];
        assert_eq!(rescued(&[&turns[..], &[("base", "main")]].concat()).unwrap(), "c on main");
    }

    #[test]
    fn only_work_that_nothing_else_holds_gets_a_branch() {
        assert_eq!(rescued(&[("base", "main"), ("step-1-1", "main")]), None);
        assert_eq!(rescued(&[("base", "main"), ("step-1-1", "a"), ("result", "a")]), None);
        assert_eq!(rescued(&[("base", "uncommitted")]).unwrap(), "uncommitted");
        let both = rescued(&[("base", "uncommitted"), ("step-1-1", "a")]);
        assert_eq!(both.unwrap(), "a on uncommitted");
    }

    #[test]
    fn the_refs_stay_if_the_branch_cannot_be_made() {
        let mut refs = Refs { cannot_publish: true, ..refs(&[("base", "uncommitted")]) };
        assert!(rescue(&mut refs, "0001-a").is_err());
        assert_eq!(refs.pins.len(), 1);
    }

    #[test]
    fn a_run_claims_the_key_of_its_number_and_its_journal_settles_a_tie() {
        let left = |journal: Option<&str>| {
            let keys = ["0001-a", "0002-b", "0002-c", "0003-d", "loop-tidy-e"].map(String::from);
            let mut unclaimed = Unclaimed::among(keys.into());
            unclaimed.claim_for_loop("tidy");
            unclaimed.claim_for_run("0001-one", || Err("its journal need not be read")).unwrap();
            unclaimed.claim_for_run("0002-two", || Ok::<_, ()>(journal.map(Into::into))).unwrap();
            Vec::from_iter(unclaimed.into_keys())
        };
        assert_eq!(left(Some("0002-c")), ["0002-b", "0003-d"]);
        assert_eq!(left(None), ["0003-d"]);
    }
}
