//! Discarding results in the simulated repository, and bringing them back.

use std::collections::BTreeMap;

use loope_core::landing::{BranchEditor, HandoverFailure, discard, restore};
use loope_core::run::{RunError, Start};

use super::repository::*;

impl BranchEditor for Repository {
    fn checked_out(&self) -> Done<Vec<String>> {
        self.act(|| vec![MAIN.into()])
    }

    fn keep(&self, _: &str, _: &Start) -> Done<()> {
        self.act(|| ())
    }

    fn delete_branches(&self, tips: &BTreeMap<String, String>) -> Done<()> {
        self.act(|| {
            for (name, commit) in tips {
                assert_eq!(*self.branches.borrow_mut().remove(name).unwrap().commit, **commit);
            }
        })
    }

    fn create_branch(&self, branch: &str, commit: &str) -> Done<()> {
        let tip = self.find(commit).unwrap();
        self.act(|| assert!(self.branches.borrow_mut().insert(branch.into(), tip).is_none()))
    }
}

/// A plan whose branch a person has added to, and the id of its last review.
fn with_a_touched_up_plan() -> (Repository, String) {
    let repository = Repository::new();
    let base = repository.build_a_plan("loope/plan");
    let id = repository.review_the_plan("loope/plan", base).id;
    repository.commit_word("loope/plan", "mine");
    repository.moments.set(0);
    (repository, id)
}

#[test]
fn after_a_kill_at_any_moment_discarding_again_does_the_rest_and_all_can_be_brought_back() {
    let (whole, id) = with_a_touched_up_plan();
    let before = whole.branches.borrow().clone();
    discard(&whole, &id).unwrap();
    for moment in 0..whole.moments.get() {
        let (repository, id) = with_a_touched_up_plan();
        repository.strike_at(moment, Meanwhile::Kill);
        let _ = repository.command(|host| discard(host, &id));
        let discarded = discard(&repository, &id).unwrap().discarded.unwrap();
        assert_eq!(discarded.commit, *before["loope/plan"].commit, "moment {moment}");
        assert_eq!(Vec::from_iter(repository.branches.borrow().keys()), [MAIN]);
        restore(&repository, &id).unwrap();
        assert_eq!(*repository.branches.borrow(), before);
    }
}

#[test]
fn a_discarded_result_lands_only_once_it_is_brought_back() {
    let (repository, id) = with_a_touched_up_plan();
    discard(&repository, &id).unwrap();
    let refusal = HandoverFailure::Early(RunError::Discarded { id: id.clone() }.into());
    assert_eq!(repository.land(&id).unwrap_err(), refusal);
    restore(&repository, &id).unwrap();
    repository.land(&id).unwrap();
    assert_eq!(repository.top(MAIN).tree, tree(["0", "p", "q", "mine"]));
}
