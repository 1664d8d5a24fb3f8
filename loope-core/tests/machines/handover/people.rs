//! Results that people touch up, amend and revert.

use loope_core::git::Base;
use loope_core::landing::{HandoverError, apply, land};
use loope_core::record::{Record, RunKind, StopReason};
use loope_core::run::{Review, Start};

use super::repository::*;
use crate::runs::sim::{Sim, draft, pass, say};

impl Repository {
    /// `git commit --amend --no-edit`, with one more word.
    pub(super) fn amend(&self, branch: &str, word: &str) -> Base {
        let old = self.history(branch).pop().unwrap();
        self.rewrite(branch, &with_word(&old.tree, word), &old.message)
    }

    pub(super) fn rewrite(&self, branch: &str, tree: &str, message: &str) -> Base {
        let old = self.history(branch).pop().unwrap();
        let new = self.store(&old.parent, super::repository::tree(words(tree)), message);
        self.commits.borrow_mut().get_mut(&*new.commit).unwrap().author = old.author;
        self.branches.borrow_mut().insert(branch.into(), new.clone());
        new
    }

    /// `git rebase main`, which drops the commits whose change is there already.
    pub(super) fn rebase(&self, branch: &str) {
        let mut top = self.top(MAIN);
        for old in
            self.history(branch).into_iter().filter(|it| !self.has(&self.top(MAIN).commit, &it.id))
        {
            let new = tree(&words(&top.tree) | &(&words(&old.tree) - &words(&old.parent.tree)));
            if old.parent == top {
                top = old.as_base();
            } else if new != top.tree {
                top = self.store(&top, new, &old.message);
                self.commits.borrow_mut().get_mut(&*top.commit).unwrap().author = old.author;
            }
        }
        self.branches.borrow_mut().insert(branch.into(), top);
    }

    /// A commit on `main` that takes `word` out, or puts it back.
    fn toggle(&self, word: &str, message: &str) -> Base {
        let top = self.top(MAIN);
        let new = self.store(&top, tree(&words(&top.tree) ^ &[word].into()), message);
        self.branches.borrow_mut().insert(MAIN.into(), new.clone());
        new
    }

    /// The steps of each recheck, by their first letters.
    pub(super) fn rechecks(&self) -> Vec<String> {
        let runs = self.runs.borrow();
        runs.values().filter(|sim| sim.record().kind == RunKind::Recheck).map(Sim::steps).collect()
    }

    fn subjects(&self) -> Vec<String> {
        self.history(MAIN).iter().map(|it| it.message.lines().next().unwrap().into()).collect()
    }

    fn review(&self, branch: &str) -> Record {
        let work = self.top(branch);
        let base = self.log(&work.commit)[0].parent.clone();
        let review = Review { work, branch: Some(branch.into()), against: None, mends: false };
        self.start(Start::review(draft(), base, review), say("Unused."), vec![pass()]).unwrap()
    }
}

/// The repository, and the branch of its run 0001, which adds `a`.
fn with_a_run() -> (Repository, String) {
    let repository = Repository::new();
    let branch = repository.run("a").branch.unwrap();
    (repository, branch)
}

#[test]
fn added_commits_are_checked_and_land_with_their_author_and_message() {
    for has_moved in [false, true] {
        let (repository, branch) = with_a_run();
        let mine = repository.commit_word(&branch, "mine");
        if has_moved {
            repository.commit_word(MAIN, "z");
        }
        let calls = repository.agent_calls();
        assert_eq!(repository.land("0001").unwrap().commits.len(), 2);
        let copy = repository.history(MAIN).pop().unwrap();
        assert_eq!(copy.message, "Theirs: mine\n");
        assert_eq!(repository.authors.borrow()[&copy.id], mine.commit);
        assert_eq!(&words(&copy.tree) - &words(&copy.parent.tree), ["mine"].into());
        assert_eq!((repository.rechecks(), repository.agent_calls()), (vec!["c".into()], calls));
        assert_eq!(repository.land("0001").unwrap().commits.len(), 0);
        assert_eq!(repository.rechecks().len(), 1);
    }
}

#[test]
fn a_resolution_goes_into_the_runs_commit_and_not_into_a_persons() {
    let repository = Repository::new();
    let branch = repository.run("b").branch.unwrap();
    repository.commit_word(&branch, "mine");
    repository.commit_word(MAIN, "y");
    repository.land("0001").unwrap();
    let trees: Vec<_> = repository.history(MAIN).into_iter().map(|it| it.tree).collect();
    assert_eq!(
        trees[1..],
        [tree(["0", "b", "y", "mended"]), tree(["0", "b", "y", "mended", "mine"])]
    );
}

#[test]
fn nothing_lands_and_no_agent_works_if_an_added_commit_fails_the_checks() {
    let (repository, branch) = with_a_run();
    repository.commit_word(&branch, "red");
    let calls = repository.agent_calls();
    let proof = repository.land("0001").unwrap().unproven.unwrap();
    assert_eq!(proof.stop_reason, Some(StopReason::Blocked));
    assert_eq!((repository.subjects().len(), repository.agent_calls()), (0, calls));
}

#[test]
fn an_amended_result_is_reviewed_again_whatever_its_message_says() {
    for message in [None, Some("All my own")] {
        let (repository, branch) = with_a_run();
        let amended = repository.amend(&branch, "mine");
        if let Some(message) = message {
            repository.rewrite(&branch, &amended.tree, message);
        }
        repository.land("0001").unwrap();
        assert_eq!(repository.rechecks(), ["cr"]);
        assert_eq!(repository.top(MAIN).tree, amended.tree);
    }
}

#[test]
fn a_reworded_result_keeps_its_proof() {
    let (repository, branch) = with_a_run();
    repository.rewrite(&branch, &repository.top(&branch).tree, "Better words");
    repository.land("0001").unwrap();
    assert_eq!(repository.land("0001").unwrap().commits.len(), 0);
    assert_eq!(
        (repository.rechecks().len(), repository.subjects()),
        (0, vec!["Better words".into()])
    );
}

#[test]
fn a_reviewer_who_blocks_an_amendment_is_not_asked_again() {
    let (repository, branch) = with_a_run();
    repository.amend(&branch, "ugly");
    for _ in 0..2 {
        assert!(repository.land("0001").unwrap().unproven.is_some());
    }
    assert_eq!((repository.rechecks(), repository.subjects().len()), (vec!["cr".into()], 0));
}

#[test]
fn an_amendment_below_a_later_run_is_reviewed_before_it_lands() {
    let (repository, branch) = with_a_run();
    let amended = repository.amend(&branch, "ugly");
    let later = repository.build(Start::run(draft(), amended), "c");
    assert!(repository.land(&later.id).unwrap().unproven.is_some());
    assert_eq!(repository.subjects().len(), 0);
}

#[test]
fn a_run_that_did_not_converge_lands_once_a_person_has_mended_it_and_it_is_reviewed() {
    let repository = Repository::new();
    let branch = repository.unproven_run("a").branch.unwrap();
    repository.commit_word(&branch, "mine");
    assert_eq!(repository.land("0001").unwrap().commits.len(), 2);
    assert_eq!(repository.rechecks(), ["cr"]);
}

#[test]
fn what_is_added_or_amended_after_a_landing_lands_too() {
    let (repository, branch) = with_a_run();
    repository.land("0001").unwrap();
    repository.commit_word(&branch, "mine");
    assert_eq!(repository.land("0001").unwrap().commits.len(), 1);
    // This amendment only takes something away, which a plain merge would not see.
    repository.rewrite(&branch, "0+a+other", "Theirs: other");
    assert_eq!(repository.land("0001").unwrap().commits.len(), 1);
    assert_eq!(repository.top(MAIN).tree, tree(["0", "a", "other"]));
    assert_eq!(repository.land("0001").unwrap().commits.len(), 0);
}

#[test]
fn a_follow_up_builds_on_the_branch_and_later_commits_there_are_named() {
    let (repository, branch) = with_a_run();
    repository.commit_word(&branch, "mine");
    let next = repository.run_after("0001", "c");
    assert_eq!(next.tree, *tree(["0", "a", "mine", "c"]));
    let late = repository.commit_word(&branch, "late");
    assert_eq!(repository.land(&next.id).unwrap().commits.len(), 3);
    assert!(repository.warnings.borrow()[0].contains(&*late.commit));
    assert_eq!(repository.land("0001").unwrap().commits.len(), 1);
    assert_eq!(repository.top(MAIN).tree, tree(["0", "a", "mine", "c", "late"]));
}

#[test]
fn a_follow_up_of_an_amended_result_answers_for_all_of_it() {
    let (repository, branch) = with_a_run();
    repository.amend(&branch, "mine");
    let next = repository.run_after("0001", "c");
    assert_eq!(next.base, *repository.top(MAIN).commit);
    assert_eq!(repository.land(&next.id).unwrap().commits.len(), 2);
    assert_eq!(repository.rechecks().len(), 0);
}

#[test]
fn apply_takes_the_branch_as_it_is_now_and_says_that_it_is_not_proven() {
    let (repository, branch) = with_a_run();
    apply(&repository, "0001").unwrap();
    repository.rewrite(&branch, "0+instead", "Mine");
    let applied = apply(&repository, "0001").unwrap();
    assert_eq!(*repository.files.borrow(), tree(["0", "instead"]));
    assert!(applied.notes[0].contains("nothing has proven"), "{:?}", applied.notes);
}

#[test]
fn a_reviewed_branch_lands_with_its_very_commits_and_later_ones_are_reviewed_too() {
    let repository = Repository::new();
    repository.create_branch("work");
    repository.commit_word("work", "one");
    let reviewed = repository.commit_word("work", "two");
    let review = repository.review("work");
    let refused = refusal(land(&repository, &review.id, Some("work")));
    assert!(matches!(refused, HandoverError::LandsOnItself { .. }));
    repository.land(&review.id).unwrap();
    assert_eq!((repository.top(MAIN), repository.rechecks().len()), (reviewed, 0));

    repository.commit_word(MAIN, "z");
    for (word, rechecks) in [("three", 1), ("four", 2)] {
        repository.commit_word("work", word);
        assert_eq!(repository.land(&review.id).unwrap().commits.len(), 1);
        assert_eq!(repository.rechecks(), vec!["cr"; rechecks]);
    }
}

#[test]
fn reverted_work_is_neither_said_to_be_there_nor_brought_back() {
    let (repository, _) = with_a_run();
    repository.land("0001").unwrap();
    let landed = repository.top(MAIN).commit;
    let revert = repository.toggle("a", &format!("Revert\n\nThis reverts commit {landed}.")).commit;
    let reverted =
        |revert| HandoverError::Reverted { id: "0001".into(), branch: MAIN.into(), revert };
    assert_eq!(refusal(repository.land("0001")), reverted(Some(revert.to_string())));

    let next = repository.run_after("0001", "c");
    repository.land(&next.id).unwrap();
    assert!(repository.warnings.borrow()[0].contains("has reverted"));
    assert_eq!(repository.top(MAIN).tree, tree(["0", "c"]));

    repository.toggle("a", &format!("Reapply\n\nThis reverts commit {revert}."));
    assert_eq!(repository.land("0001").unwrap().commits.len(), 0);
    repository.toggle("a", "Take it out by hand");
    assert_eq!(refusal(repository.land("0001")), reverted(None));
}

#[test]
fn after_a_kill_at_any_moment_a_touched_up_result_lands_once_and_is_proven_once() {
    let touched_up = || {
        let (repository, branch) = with_a_run();
        repository.commit_word(&branch, "mine");
        repository.commit_word(MAIN, "x");
        repository.moments.set(0);
        repository
    };
    let whole = touched_up();
    whole.land("0001").unwrap();
    for moment in 0..whole.moments.get() {
        let repository = touched_up();
        repository.strike_at(moment, Meanwhile::Kill);
        let _ = repository.land("0001");
        assert!(repository.land("0001").unwrap().run.landed.is_some());
        assert_eq!(repository.subjects(), whole.subjects(), "moment {moment}");
        assert_eq!(repository.top(MAIN).tree, whole.top(MAIN).tree);
        assert_eq!(
            (repository.rechecks(), repository.proofs()),
            (whole.rechecks(), whole.proofs())
        );
    }
}

#[test]
fn what_one_amendment_took_off_main_comes_back_with_the_next() {
    let (repository, branch) = with_a_run();
    let message = repository.history(&branch)[0].message.clone();
    repository.land("0001").unwrap();
    for form in ["0+instead", "0+a+more", "0+a", "0+instead"] {
        repository.rewrite(&branch, form, &message);
        assert_eq!(repository.land("0001").unwrap().commits.len(), 1, "{form}");
        assert_eq!(repository.top(MAIN).tree, tree(words(form)));
        assert_eq!(repository.land("0001").unwrap().commits.len(), 0, "{form}");
    }
}
