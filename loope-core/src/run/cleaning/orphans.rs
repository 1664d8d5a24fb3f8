//! What is left of a run whose records someone has deleted, as `git clean -xfd` does: its refs.
//!
//! A run's refs are named by its key, such as `0007-3fa9c1d2`. A loop's key is like
//! `loop-tidy-3fa9c1d2`.

use std::collections::BTreeSet;

use crate::git::{Base, Branch, CommitId, TreeId};
use crate::naming::run_number;
use crate::only_copy::{Fate, Pins, fate, shelf_in};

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
    fn pins(&mut self) -> Result<Pins, Self::Error>;
    fn read_commit(&mut self, id: &str) -> Result<Option<Base>, Self::Error>;
    /// Whether a branch has `commit`, or the branch that work ends up on has its change.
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

/// Removes the refs of `key`. Each piece of work that only they keep is first put on a branch. Returns
/// those branches.
pub fn rescue<R: OrphanRefs>(refs: &mut R, key: &str) -> Result<Vec<Branch>, R::Error> {
    let mut branches = Vec::new();
    for commit in work_in(refs)? {
        if fate(refs.is_on_a_branch(&commit)?, None) == Fate::Keep {
            let wanted = match branches.len() {
                0 => format!("loope/{key}-rescued"),
                _ => format!("loope/{key}-rescued-{commit:.7}"),
            };
            branches.push(refs.publish(&Branch::new(wanted), &commit)?);
        }
    }
    refs.unpin_all()?;
    Ok(branches)
}

/// Commits that together have all the work which the refs keep.
fn work_in<R: OrphanRefs>(refs: &mut R) -> Result<Vec<CommitId>, R::Error> {
    let pins = refs.pins()?;
    let mut commit_at = |name: &str| pins.get(name).map_or(Ok(None), |id| refs.read_commit(id));
    let base = commit_at("base")?;
    // A loop pins its latest commit as `kept`. To publish a branch moves `result`, so that goes first.
    let results: Vec<_> = commit_at("result")?.into_iter().chain(commit_at("kept")?).collect();
    let mut work: Vec<_> = results.iter().map(|result| result.commit.clone()).collect();
    if let Some(tree) = last_turn(&pins)
        && !base.iter().chain(&results).any(|commit| commit.tree == tree)
    {
        let parent = base.as_ref().map(|base| &base.commit);
        work.push(refs.commit(&tree, parent, RESCUED_TURN)?);
    }
    work.extend(shelf_in(&pins).into_iter().map(|entry| entry.commit));
    let users_stashes = pins.iter().filter(|(name, _)| name.starts_with("stash-"));
    work.extend(users_stashes.map(|(_, commit)| CommitId::new(commit)));
    // The base may hold uncommitted work, which the checkout may have lost with the records.
    work.extend(base.map(|base| base.commit));
    Ok(work)
}

/// The tree of the latest attempt. A run pins it under a name such as `step-10-2`, and a loop as
/// `turn-10-2`.
fn last_turn(pins: &Pins) -> Option<TreeId> {
    let step_and_attempt = |name: &str| {
        let numbers = name.strip_prefix("step-").or(name.strip_prefix("turn-"))?;
        let (step, attempt) = numbers.split_once('-')?;
        step.parse::<u64>().ok().zip(attempt.parse::<u64>().ok())
    };
    let turns = pins.iter().filter_map(|(name, tree)| Some((step_and_attempt(name)?, tree)));
    turns.max().map(|(_, tree)| TreeId::new(tree))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A commit's tree has the commit's own name. Only `main` and `merged` are on a branch at first.
    #[derive(Default)]
    struct Refs {
        pins: Pins,
        published: Vec<String>,
        cannot_publish: bool,
    }

    fn refs(pins: &[(&str, &str)]) -> Refs {
        let pins = pins.iter().map(|&(name, object)| (name.into(), object.into())).collect();
        Refs { pins, ..Refs::default() }
    }

    impl OrphanRefs for Refs {
        type Error = ();

        fn pins(&mut self) -> Result<Pins, ()> {
            Ok(self.pins.clone())
        }

        fn read_commit(&mut self, id: &str) -> Result<Option<Base>, ()> {
            Ok(Some(Base { commit: CommitId::new(id), tree: TreeId::new(id), uncommitted: false }))
        }

        fn is_on_a_branch(&mut self, commit: &CommitId) -> Result<bool, ()> {
            let is_published =
                self.published.iter().any(|it| it.ends_with(&format!(" on {commit}")));
            Ok(["main", "merged"].contains(&&**commit) || is_published)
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
            self.published.push(commit.to_string());
            Ok(wanted.clone())
        }

        fn unpin_all(&mut self) -> Result<(), ()> {
            self.pins.clear();
            Ok(())
        }
    }

    fn rescued(pins: &[(&str, &str)]) -> Vec<String> {
        let mut refs = refs(pins);
        let branches = rescue(&mut refs, "0001-a").unwrap();
        assert_eq!(BTreeSet::from_iter(branches).len(), refs.published.len());
        assert!(refs.pins.is_empty());
        refs.published
    }

    #[test]
    fn the_last_turn_is_the_highest_attempt_of_the_highest_step() {
        let turns = [("step-9-3", "a"), ("step-10-1", "b"), ("step-10-2", "c"), ("base", "main")];
        assert_eq!(rescued(&turns), ["c on main"]);
    }

    #[test]
    fn only_work_that_nothing_else_holds_gets_a_branch() {
        assert!(rescued(&[("base", "main"), ("step-1-1", "main")]).is_empty());
        assert!(
            rescued(&[("base", "main"), ("step-1-1", "merged"), ("result", "merged")]).is_empty()
        );
        assert_eq!(rescued(&[("base", "main"), ("step-1-1", "a"), ("result", "a")]), ["a"]);
        assert_eq!(rescued(&[("base", "uncommitted")]), ["uncommitted"]);
        assert_eq!(rescued(&[("base", "uncommitted"), ("step-1-1", "a")]), ["a on uncommitted"]);
    }

    #[test]
    fn a_loops_commit_its_unjudged_turn_and_each_stash_get_a_branch_of_their_own() {
        let pins = [
            ("base", "main"),
            ("kept", "a"),
            ("turn-4-1", "b"),
            ("shelf/2-1/stash", "c"),
            ("stash-d", "d"),
        ];
        assert_eq!(rescued(&pins), ["a", "b on main", "c", "d"]);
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
