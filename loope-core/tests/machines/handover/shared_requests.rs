//! Pull requests that people edit, push to, close and merge.

use loope_core::Role;
use loope_core::landing::pull_request::{CiCheck, RequestState, sequel};
use loope_core::landing::{HandoverError, History};
use loope_core::record::Record;
use loope_core::run::{Foundation, Start};

use super::github::url_of;
use super::pull_requests::{BRANCH, with_a_request};
use super::repository::*;
use crate::runs::sim::{block, draft, edit};

impl Repository {
    /// `loope run --after`, which looks at the pull request first.
    pub(super) fn follow(&self, id: &str, word: &str) -> Done<Record> {
        Ok(self.build(self.start_after(id)?, word))
    }

    fn start_after(&self, id: &str) -> Done<Start> {
        let mut earlier = self.runs.borrow()[id].state.clone();
        let sequel = sequel(self, &earlier)?;
        if !sequel.continues_the_request {
            earlier.pull_request = None;
        }
        Ok(Start::follow_up(draft(), &earlier, sequel.foundation, None)?)
    }

    fn follow_in_vain(&self, id: &str, word: &str) -> Record {
        let mut start = self.start_after(id).unwrap();
        start.settings.max_iters = 1;
        let turn = edit(&with_word(&start.parent().tree, word));
        self.start(start, turn, vec![block("It is wrong")]).unwrap()
    }

    /// Someone pushes a commit for each of `words` to `branch`, on top of the commit `onto`.
    pub(super) fn they_push(&self, branch: &str, onto: &str, words: &[&str]) -> String {
        self.branches.borrow_mut().insert("theirs".into(), self.resolve(onto).unwrap().unwrap());
        words.iter().for_each(|word| drop(self.commit_word("theirs", word)));
        let tip = self.branches.borrow_mut().remove("theirs").unwrap().commit.to_string();
        self.remote.borrow_mut().branches.insert(branch.into(), tip.clone());
        tip
    }

    fn they_add(&self, word: &str) -> String {
        self.they_push(BRANCH, &self.pushed(BRANCH).unwrap(), &[word])
    }

    /// The remote's `main` gains `words` in commits of its own, and the request's branch is deleted.
    fn squash(&self, words: &[&str]) -> String {
        self.remote.borrow_mut().end(RequestState::Merged);
        self.remote.borrow_mut().branches.remove(BRANCH);
        self.they_push(MAIN, &self.top(MAIN).commit, words)
    }

    fn tree_on(&self, branch: &str) -> String {
        self.resolve(&self.pushed(branch).unwrap()).unwrap().unwrap().tree.to_string()
    }

    fn body(&self, number: usize) -> String {
        self.remote.borrow().requests[number].request.body.clone()
    }
}

#[test]
fn an_update_keeps_the_title_the_template_and_what_people_wrote() {
    let repository = Repository::new();
    repository.remote.borrow_mut().files.insert("docs/PULL_REQUEST_TEMPLATE.md", "## Rollback\n");
    repository.run("a");
    repository.open("0001").unwrap();
    assert!(repository.body(0).starts_with("## Rollback\n"));
    {
        let request = &mut repository.remote.borrow_mut().requests[0].request;
        request.title = "SHOP-9".into();
        request.body =
            request.body.replace("Rollback\n", "Rollback\nRevert it.\n") + "Not on Friday.";
    }
    repository.comment(Some("write"), "Name it");
    repository.address().unwrap().unwrap();
    let now = repository.only_request();
    assert_eq!(now.title, "SHOP-9");
    assert!(
        now.body.starts_with("## Rollback\nRevert it.\n") && now.body.ends_with("Not on Friday.")
    );
    assert_eq!(
        ["0001", "0002"].map(|id| now.body.matches(&format!("Run: `{id}`")).count()),
        [1, 1]
    );
}

#[test]
fn a_body_without_marks_loses_only_the_reports_that_nobody_has_touched() {
    for (is_touched, reports) in [(false, 1), (true, 2)] {
        let repository = Repository::new();
        repository.unproven_run("a");
        repository.open("0001").unwrap();
        let marked = repository.body(0);
        let lines: Vec<_> = marked.lines().filter(|line| !line.contains("<!-- loope:")).collect();
        let report =
            lines.join("\r\n").replace("- Base", if is_touched { "- Mine" } else { "- Base" });
        repository.remote.borrow_mut().requests[0].request.body = format!("Above{report}Below");
        repository.open("0001").unwrap();
        let body = repository.body(0);
        assert!(body.starts_with("Above") && body.contains("Below"), "{body}");
        assert_eq!(
            (body.matches("- Run: ").count(), body.contains("- Mine")),
            (reports, is_touched)
        );

        repository.open(&repository.follow("0001", "c").unwrap().id).unwrap();
        assert!(!repository.only_request().is_draft);
    }
}

#[test]
fn loope_changes_the_draft_state_only_until_a_person_has() {
    for (set_by_a_person, states) in [
        (vec![], [true, false, true]),
        (vec![true], [true, true, true]),
        (vec![true, false], [false, false, false]),
    ] {
        let repository = with_a_request();
        for is_draft in set_by_a_person {
            repository.remote.borrow_mut().requests[0].set_draft(is_draft);
        }
        let push = |run: Record| {
            let entered = repository.open(&run.id).unwrap().pull_request.unwrap().draft;
            assert_eq!(entered, repository.only_request().is_draft);
            entered
        };
        let first = push(repository.follow_in_vain("0001", "c"));
        let second = push(repository.follow("0002", "d").unwrap());
        let third = push(repository.follow_in_vain("0003", "e"));
        assert_eq!([first, second, third], states);
    }
}

#[test]
fn an_agents_words_close_nothing_and_call_nobody() {
    let repository = Repository::new();
    let mut start = Start::run(draft(), repository.top(MAIN));
    start.settings.max_iters = 1;
    let finding = block("It fixes #2 badly, ask @ann");
    repository.start(start, edit("0+a"), vec![finding]).unwrap();
    repository.open("0001").unwrap();
    let body = repository.body(0);
    assert!(!body.contains("fixes #2") && !body.contains("@ann"), "{body}");
    assert!(body.replace('\u{200b}', "").contains("It fixes #2 badly, ask @ann"), "{body}");
}

#[test]
fn a_closed_request_gets_no_spend_and_no_push() {
    let repository = with_a_request();
    repository.follow("0001", "c").unwrap();
    repository.comment(Some("write"), "Name it");
    repository.remote.borrow_mut().end(RequestState::Closed);
    let before = (repository.agent_calls(), repository.remote.borrow().branches.clone());
    let closed = HandoverError::RequestClosed { url: url_of(0) };
    assert_eq!(refusal(repository.address()), closed);
    for id in ["0001", "0002"] {
        assert_eq!(refusal(repository.open(id)), closed);
        assert_eq!(repository.follow(id, "d"), Err(closed.clone().into()));
    }
    assert_eq!((repository.agent_calls(), repository.remote.borrow().branches.clone()), before);

    // A run with `--base` is new work.
    let result = repository.resolve(&repository.record_of("0001").commit.unwrap()).unwrap();
    let anew = repository.build(Start::run(draft(), result.unwrap()), "d");
    assert_eq!(repository.open(&anew.id).unwrap().pull_request.unwrap().url, Some(url_of(1)));
    assert_eq!(repository.pushed(BRANCH), repository.record_of("0001").commit);
}

#[test]
fn a_follow_up_of_landed_work_leaves_the_closed_request_behind() {
    let repository = with_a_request();
    repository.land("0001").unwrap();
    repository.remote.borrow_mut().end(RequestState::Closed);
    let follow_up = repository.follow("0001", "c").unwrap();
    assert_eq!(repository.open(&follow_up.id).unwrap().pull_request.unwrap().url, Some(url_of(1)));
}

#[test]
fn after_a_squash_a_follow_up_starts_from_the_base_and_is_a_new_request() {
    let repository = with_a_request();
    let base = repository.squash(&["a", "other"]);
    repository.comment(Some("write"), "Name it");
    assert_eq!(refusal(repository.address()), HandoverError::RequestMerged { url: url_of(0) });
    assert!(repository.open("0001").unwrap().pull_request.unwrap().merged);
    assert_eq!(repository.pushed(BRANCH), None);

    let follow_up = repository.follow("0001", "c").unwrap();
    assert_eq!((&follow_up.base, &follow_up.pull_request), (&base, &None));
    repository.open("0002").unwrap();
    assert_eq!(repository.pushed("loope/0002"), follow_up.commit);
    assert!(!repository.body(1).contains("`0001`") && repository.proofs().is_empty());
}

/// Run 0002 adds `word`. Then run 0001 is squashed into a `main` that also gains `theirs`.
fn with_a_late_follow_up(word: &str, theirs: &str) -> (Repository, String) {
    let repository = with_a_request();
    repository.follow("0001", word).unwrap();
    let base = repository.squash(&["a", theirs]);
    repository.moments.set(0);
    (repository, base)
}

#[test]
fn a_follow_up_from_before_the_squash_is_replayed_and_proven() {
    for (theirs, tree, calls) in [("other", "0+a+b+other", 0), ("y", "0+a+b+mended+y", 2)] {
        let (repository, base) = with_a_late_follow_up("b", theirs);
        let before = repository.agent_calls();
        let request = repository.open("0002").unwrap().pull_request.unwrap();
        assert_eq!(request.url, Some(url_of(1)));
        assert_eq!(*repository.log(&request.commit).pop().unwrap().parent.commit, base);
        assert_eq!(repository.tree_on("loope/0002"), tree);
        assert_eq!(repository.record_of("0003").tree, tree);
        assert_eq!(repository.agent_calls() - before, calls);
        let body = repository.body(1);
        assert!(!body.contains("`0001`") && body.contains("Run `0003` has proven"), "{body}");

        // Nothing is replayed twice, and what follows goes on from the replayed commit.
        assert_eq!(repository.open("0002").unwrap().pull_request.unwrap(), request);
        assert_eq!(repository.body(1), body);
        let next = repository.follow("0002", "d").unwrap();
        assert_eq!(next.base, request.commit);
        repository.open(&next.id).unwrap();
        assert_eq!(repository.pushed("loope/0002"), next.commit);
        assert_eq!((repository.proofs().len(), repository.remote.borrow().requests.len()), (1, 2));
    }
}

#[test]
fn a_replay_that_is_not_proven_is_not_pushed() {
    let (repository, _) = with_a_late_follow_up("b", "y");
    repository.resolver.set(Resolver::ChangesNothing);
    assert!(matches!(refusal(repository.open("0002")), HandoverError::NotProvenThere { .. }));
    assert_eq!(repository.pushed("loope/0002"), None);
}

#[test]
fn unproven_work_is_replayed_as_a_draft_at_no_cost_unless_it_conflicts() {
    for theirs in ["other", "y"] {
        let repository = with_a_request();
        repository.follow_in_vain("0001", "b");
        repository.squash(&["a", theirs]);
        match repository.open("0002") {
            Ok(run) => assert!(run.pull_request.unwrap().draft && theirs == "other"),
            refused => assert!(matches!(refusal(refused), HandoverError::DraftConflicts { .. })),
        }
        assert_eq!(repository.pushed("loope/0002").is_some(), theirs == "other");
        assert!(repository.proofs().is_empty());
    }
}

#[test]
fn after_a_plain_merge_a_follow_up_goes_as_it_is() {
    let repository = with_a_request();
    let follow_up = repository.follow("0001", "c").unwrap();
    repository.remote.borrow_mut().end(RequestState::Merged);
    repository.they_push(MAIN, &repository.pushed(BRANCH).unwrap(), &["other"]);
    repository.open("0002").unwrap();
    assert_eq!(repository.pushed("loope/0002"), follow_up.commit);
    assert_eq!(repository.pushed(BRANCH), repository.record_of("0001").commit);
    assert!(repository.proofs().is_empty());
}

#[test]
fn after_a_kill_at_any_moment_a_replay_is_paid_for_once_and_makes_one_request() {
    let (whole, _) = with_a_late_follow_up("b", "y");
    whole.open("0002").unwrap();
    for moment in 0..whole.moments.get() {
        let (repository, _) = with_a_late_follow_up("b", "y");
        repository.strike_at(moment, Meanwhile::Kill);
        repository.open("0002").unwrap_err();
        repository.open("0002").unwrap();
        assert_eq!(repository.agent_calls(), whole.agent_calls(), "{moment}");
        assert_eq!(repository.tree_on("loope/0002"), whole.tree_on("loope/0002"), "{moment}");
        let remote = repository.remote.borrow();
        assert_eq!((remote.requests.len(), remote.branches.len()), (2, 2), "{moment}");
    }
}

#[test]
fn feedback_is_addressed_on_top_of_what_a_colleague_has_pushed_or_rebased() {
    for is_rebased in [false, true] {
        let repository = with_a_request();
        let theirs = if is_rebased {
            repository.they_push(BRANCH, &repository.top(MAIN).commit, &["typo", "a"])
        } else {
            repository.they_add("typo")
        };
        let failed = CiCheck {
            name: "lint".into(),
            conclusion: Some("failure".into()),
            ..CiCheck::default()
        };
        repository.remote.borrow_mut().checks.insert(theirs.clone(), vec![failed]);
        let follow_up = repository.address().unwrap().unwrap();
        assert_eq!((&follow_up.base, repository.pushed(BRANCH)), (&theirs, follow_up.commit));
        assert!(
            repository.runs.borrow()["0002"].prompt(Role::Implementer, 0).contains("lint failed")
        );
        assert!(repository.only_request().body.contains("Run: `0001`"));
        assert_eq!(repository.address(), Ok(None));
    }
}

#[test]
fn a_push_during_a_follow_up_is_kept_and_the_new_tip_is_proven() {
    let repository = with_a_request();
    repository.follow("0001", "c").unwrap();
    let theirs = repository.they_add("typo");
    repository.open("0002").unwrap();
    assert!(repository.has(&repository.pushed(BRANCH).unwrap(), &theirs));
    assert_eq!(repository.tree_on(BRANCH), "0+a+c+typo");
    let proof = repository.record_of("0003");
    assert!(proof.converged && proof.tree == "0+a+c+typo" && proof.landed.is_some());
    assert_eq!(repository.follow("0002", "d").unwrap().tree, "0+a+c+d+typo");
}

#[test]
fn work_that_replaces_a_draft_never_replaces_a_colleagues_commit_on_it() {
    let repository = Repository::new();
    repository.unproven_run("a");
    repository.open("0001").unwrap();
    repository.follow("0001", "c").unwrap();
    let theirs = repository.they_add("typo");
    assert!(matches!(refusal(repository.open("0002")), HandoverError::RemoteHasMoved { .. }));

    // The way out that the refusal names. The draft's work is proven along with the new.
    let follow_up = repository.follow("0001", "c").unwrap();
    assert_eq!(follow_up.base, repository.record_of("0001").base);
    repository.open(&follow_up.id).unwrap();
    assert!(repository.has(&repository.pushed(BRANCH).unwrap(), &theirs));
}

#[test]
fn a_contributor_hears_the_maintainers_although_permissions_and_checks_are_hidden() {
    let repository = with_a_request();
    repository.remote.borrow_mut().is_outsider = true;
    repository.comment(Some("ann"), "Name it");
    repository.comment(Some("bob"), "UNTRUSTED");
    repository.remote.borrow_mut().threads[0].comments[0].standing.association =
        Some("OWNER".into());
    repository.address().unwrap().unwrap();
    let runs = repository.runs.borrow();
    let prompt = runs["0002"].prompt(Role::Implementer, 0);
    assert!(prompt.contains("ann: Name it") && !prompt.contains("UNTRUSTED"));
    assert!(repository.warnings.borrow().iter().any(|it| it.contains("may not read all checks")));
}

#[test]
fn a_name_that_is_taken_on_the_remote_is_left_alone() {
    for (wanted, taken, chosen) in [
        (Some("staging"), "staging", "staging-2"),
        (None, BRANCH, "loope-0001"),
        (None, "loope", "loope-0001"),
    ] {
        let repository = Repository::new();
        let mut start = Start::run(draft(), repository.top(MAIN));
        start.settings.branch = wanted.map(Into::into);
        let run = repository.build(start, "a");
        // It is below the result, so git alone would let the push through.
        repository.remote.borrow_mut().branches.insert(taken.into(), run.base.clone());
        assert_eq!(repository.open("0001").unwrap().pull_request.unwrap().branch, chosen);
        assert_eq!(
            (repository.pushed(taken), repository.pushed(chosen)),
            (Some(run.base), run.commit)
        );
    }
}

#[test]
fn a_follow_up_in_place_never_replaces_a_colleagues_commit_that_loope_pushed_along() {
    let repository = with_a_request();
    let theirs = repository.they_add("typo");
    repository.follow("0001", "c").unwrap();
    repository.open("0002").unwrap();
    let earlier = repository.runs.borrow()["0002"].state.clone();
    let checkout = Foundation::Checkout(repository.top(MAIN));
    repository.build(Start::follow_up(draft(), &earlier, checkout, None).unwrap(), "d");
    assert!(matches!(refusal(repository.open("0003")), HandoverError::RemoteHasMoved { .. }));
    assert!(repository.has(&repository.pushed(BRANCH).unwrap(), &theirs));
}
