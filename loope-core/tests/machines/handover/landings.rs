//! Landings on a simulated branch, each proof a whole run on the simulated host.

use loope_core::git::Base;
use loope_core::landing::{
    Commit, HandoverError, HandoverFailure, LANDED, foundation, land, refuse_unfinished_plan,
};
use loope_core::record::{InPlan, Record, StopReason};
use loope_core::run::{BatchTask, Foundation, PlanReview, Review, Start};
use proptest::prelude::*;
use proptest::sample::select;

use super::repository::*;
use crate::runs::sim::{Sim, block, config, draft, edit, pass};

const RUNS: [&str; 3] = ["0001", "0002", "0003"];

impl Repository {
    pub(super) fn history(&self, branch: &str) -> Vec<Commit> {
        self.log(&self.top(branch).commit)
    }

    /// Whether a run that converged has checked and reviewed just what `commit` does.
    fn is_proven(&self, commit: &Commit) -> bool {
        let proves = |sim: &Sim| {
            let record = sim.record();
            let on_its_tree = sim.state.steps.iter().filter(|step| step.plan.tree == commit.tree);
            let is_checked = on_its_tree.filter_map(|step| step.check()).any(|check| check.passed);
            let is_reviewed = record.iterations == 0 || sim.steps().ends_with('r');
            let is_the_same_change =
                sim.state.start.base.tree == commit.parent.tree && record.tree == *commit.tree;
            record.converged && is_the_same_change && is_checked && is_reviewed
        };
        self.runs.borrow().values().any(proves)
    }

    /// The commits on `main` that have brought the result of the run `id`.
    fn bringing(&self, id: &str) -> Vec<Commit> {
        let trailer = format!("{LANDED}: {}\n", self.record_of(id).commit.unwrap());
        self.history(MAIN).into_iter().filter(|commit| commit.message.ends_with(&trailer)).collect()
    }

    fn assert_landed_once_and_proven(&self, id: &str, word: &str) {
        let [commit] = &self.bringing(id)[..] else { panic!("{id} did not land once") };
        assert!(self.is_proven(commit), "{commit:?}");
        assert!(words(&commit.tree).is_disjoint(&["red", "<<<"].into()));
        assert!(words(&commit.tree).contains(word));
        assert!(words(&commit.tree).is_superset(&words(&commit.parent.tree)));
        assert_eq!(self.record_of(id).landed.unwrap().commit, *commit.id);
    }
}

fn meanwhile() -> impl Strategy<Value = Meanwhile> {
    prop_oneof![
        90 => Just(Meanwhile::Nothing),
        1 => Just(Meanwhile::Kill),
        1 => Just(Meanwhile::Fail),
        3 => select(&["x", "y", "z"][..]).prop_map(Meanwhile::Commit),
        1 => select(&RUNS[..]).prop_map(Meanwhile::Land),
        2 => (1..40usize).prop_map(Meanwhile::KillRun),
        2 => Just(Meanwhile::Resolve(Resolver::ChangesNothing)),
    ]
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn whatever_happens_meanwhile_each_result_lands_once_and_proven(
        script in prop::collection::vec(meanwhile(), 0..400),
        order in prop::collection::vec(select(&RUNS[..]), 1..4),
    ) {
        let outside = script.iter().filter(|it| matches!(it, Meanwhile::Commit(_))).count();
        let repository = Repository::with_three_runs();
        repository.script.replace(script);
        while !repository.script.borrow().is_empty() {
            for id in &order {
                let _ = repository.land(id);
            }
        }
        repository.run_dies_at.take();
        repository.resolver.take();
        for id in ["0002", "0003"] {
            // A proof that was cut off keeps the implementer that changes nothing.
            let _ = repository.land(id);
            prop_assert_eq!(repository.land(id).unwrap().unproven, None);
        }
        prop_assert_eq!(repository.history(MAIN).len(), outside + 3);
        for (id, word) in RUNS.into_iter().zip(["a", "c", "b"]) {
            repository.assert_landed_once_and_proven(id, word);
        }
    }
}

/// Both runs of the chain need a proof, and the first an implementer too.
fn with_a_chain_and_a_moved_branch() -> Repository {
    let repository = Repository::with_three_runs();
    repository.commit_word(MAIN, "x");
    repository
}

#[test]
fn after_a_kill_at_any_moment_landing_again_does_the_rest_and_pays_for_nothing_twice() {
    let whole = with_a_chain_and_a_moved_branch();
    whole.land("0002").unwrap();
    for moment in 0..whole.moments.get() {
        let repository = with_a_chain_and_a_moved_branch();
        repository.strike_at(moment, Meanwhile::Kill);
        repository.land("0002").unwrap_err();
        repository.land("0002").unwrap();
        repository.assert_landed_once_and_proven("0001", "a");
        repository.assert_landed_once_and_proven("0002", "c");
        assert_eq!(repository.proofs(), whole.proofs(), "moment {moment}");
    }
}

#[test]
fn whichever_act_fails_the_error_names_just_the_commits_that_have_landed() {
    let whole = with_a_chain_and_a_moved_branch();
    whole.land("0002").unwrap();
    for moment in (0..whole.moments.get()).step_by(2) {
        let repository = with_a_chain_and_a_moved_branch();
        repository.strike_at(moment, Meanwhile::Fail);
        let named = match repository.land("0002") {
            Ok(landing) => landing.commits,
            Err(HandoverFailure::AfterLanding { commits, .. }) => commits,
            Err(_) => Vec::new(),
        };
        let gained = repository.history(MAIN).split_off(1);
        assert_eq!(named, Vec::from_iter(gained.iter().map(|it| it.id.to_string())), "{moment}");
    }
}

#[test]
fn edits_in_the_way_cost_no_proof_and_the_error_says_what_has_landed_before() {
    let repository = with_a_chain_and_a_moved_branch();
    repository.edited.set(Some("c"));
    let failure = repository.land("0002").unwrap_err();
    let expected = HandoverFailure::AfterLanding {
        branch: MAIN.into(),
        commits: vec![repository.top(MAIN).commit.to_string()],
        cause: HandoverError::EditsInTheWay { paths: vec!["c".into()] }.into(),
    };
    assert_eq!(failure, expected);
    assert_eq!(repository.proofs(), ["cicr"]);
}

#[test]
fn only_a_conflict_or_a_failure_costs_an_agent() {
    for (theirs, id, proofs) in [
        (None, "0001", vec![]),
        (Some("z"), "0001", vec!["c"]),
        (Some("x"), "0001", vec!["cicr"]),
        (Some("y"), "0003", vec!["icr"]),
    ] {
        let repository = Repository::with_three_runs();
        if let Some(word) = theirs {
            repository.commit_word(MAIN, word);
        }
        assert_eq!(repository.land(id).unwrap().commits.len(), 1);
        assert_eq!(repository.proofs(), proofs);
    }
}

#[test]
fn an_implementer_that_leaves_the_markers_stalls_and_to_name_that_landing_lands_its_run() {
    let repository = Repository::with_three_runs();
    let theirs = repository.commit_word(MAIN, "y");
    repository.resolver.set(Resolver::ChangesNothing);
    let proof = repository.land("0003").unwrap().unproven.unwrap();
    assert_eq!(proof.stop_reason, Some(StopReason::Stalled));
    assert!(proof.detail.contains("conflict markers"), "{}", proof.detail);
    assert_eq!(repository.top(MAIN), theirs);

    assert_eq!(repository.land(&proof.id).unwrap().run.id, "0003");
    repository.assert_landed_once_and_proven("0003", "b");
}

#[test]
fn a_resolution_that_gives_all_up_is_no_landing_and_a_follow_up_starts_from_one_that_is() {
    let repository = Repository::with_three_runs();
    let theirs = repository.commit_word(MAIN, "y");
    repository.resolver.set(Resolver::DropsTheChange);
    assert!(matches!(refusal(repository.land("0003")), HandoverError::NothingLeft { .. }));
    assert_eq!(repository.record_of("0003").landed, None);

    repository.land("0003").unwrap();
    let gave_up = repository.record_of("0004");
    assert_eq!((gave_up.stop_reason, gave_up.landed), (Some(StopReason::NoChange), None));
    let run = repository.runs.borrow()["0003"].state.clone();
    assert_eq!(foundation(&repository, &run), Ok(Foundation::Landed(repository.top(MAIN))));
    repository.branches.borrow_mut().insert(MAIN.into(), theirs);
    assert_eq!(foundation(&repository, &run), Ok(Foundation::Result));
}

#[test]
fn only_proven_work_lands_and_only_on_a_branch() {
    let mut repository = Repository::new();
    let unproven = repository.unproven_run("a");
    assert!(matches!(refusal(repository.land("0001")), HandoverError::NotConverged { .. }));
    // A follow-up answers for the unproven work too, and has both in one commit.
    let follow_up = repository.run_after(&unproven.id, "c");
    assert_eq!(repository.land(&follow_up.id).unwrap().commits.len(), 1);
    assert_eq!(repository.top(MAIN).tree, tree(["0", "a", "c"]));

    let unproven = repository.unproven_run("d");
    let top = repository.log(unproven.commit.as_ref().unwrap()).pop().unwrap().as_base();
    let on_top = repository.build(Start::run(draft(), top), "e");
    let refused = refusal(repository.land(&on_top.id));
    assert!(
        matches!(refused, HandoverError::BuildsOnUnproven { earlier, .. } if earlier == unproven.id)
    );

    let proven = repository.run("f");
    let refused = refusal(land(&repository, &proven.id, Some("other")));
    assert_eq!(refused, HandoverError::NoSuchBranch { branch: "other".into() });
    repository.is_detached = true;
    assert_eq!(refusal(repository.land(&proven.id)), HandoverError::NoBranchCheckedOut);
    assert_eq!(repository.history(MAIN).len(), 1);
}

#[test]
fn a_chain_whose_first_run_was_cleaned_away_is_reviewed_again_and_lands_whole() {
    let repository = with_a_chain_and_a_moved_branch();
    repository.runs.borrow_mut().remove("0001");
    assert_eq!(repository.land("0002").unwrap().commits.len(), 2);
    assert_eq!(repository.rechecks(), ["cr"]);
    assert_eq!(repository.top(MAIN).tree, tree(["0", "a", "c", "mended", "x"]));
}

#[test]
fn a_persons_commits_that_a_run_only_started_from_stay_behind_with_a_warning() {
    let repository = Repository::new();
    repository.create_branch("work");
    let work = repository.commit_word("work", "w");
    let run = repository.build(Start::run(draft(), work), "a");
    repository.land(&run.id).unwrap();
    assert_eq!(repository.top(MAIN).tree, tree(["0", "a"]));
    assert_eq!(repository.warnings.borrow().len(), 1);
}

#[test]
fn a_reviews_fix_goes_on_the_reviewed_branch_and_from_there_with_that_work() {
    let repository = Repository::new();
    repository.create_branch("work");
    let work = repository.commit_word("work", "w");
    let review =
        Review { work: work.clone(), branch: Some("work".into()), against: None, mends: true };
    let start = Start::review(draft(), repository.top(MAIN), review);
    let fix = edit(&with_word(&work.tree, "fix"));
    let review = repository.start(start, fix, vec![block("Explain it"), pass()]).unwrap();

    repository.amend("work", "other");
    let refused = refusal(repository.land(&review.id));
    assert!(matches!(refused, HandoverError::LacksReviewedWork { .. }));
    repository.branches.borrow_mut().insert("work".into(), work);
    assert_eq!(repository.land(&review.id).unwrap().run.landed.unwrap().branch, "work");
    assert_eq!(land(&repository, &review.id, Some(MAIN)).unwrap().commits.len(), 2);
    assert_eq!(repository.top(MAIN).tree, tree(["0", "w", "fix"]));
}

#[test]
fn a_landing_keeps_its_runs_checks_and_is_confined_if_the_settings_now_ask_for_that() {
    let mut repository = with_a_chain_and_a_moved_branch();
    repository.settings.checks = vec!["other".into()];
    repository.settings.sandbox = true;
    repository.land("0001").unwrap();
    let settings = repository.runs.borrow()["0004"].state.settings().clone();
    assert_eq!(settings.checks, draft().settings.checks);
    assert!(settings.sandbox);
    assert!(repository.warnings.borrow()[0].contains("neither run 0001 nor main has"));
}

#[test]
fn a_landing_adds_the_branchs_checks_whether_or_not_that_has_moved() {
    for is_strict_first in [false, true] {
        let repository = Repository::new();
        if is_strict_first {
            repository.commit_word(MAIN, STRICT);
        }
        let run = repository.run("a");
        if !is_strict_first {
            repository.commit_word(MAIN, STRICT);
        }
        assert_eq!(repository.land(&run.id).unwrap().commits.len(), 1);
        assert_eq!(repository.proofs(), ["cc"]);
        let checks = repository.runs.borrow()["0002"].state.settings().checks.clone();
        assert_eq!(checks, [&draft().settings.checks[..], &[STRICT.into()]].concat());
    }
}

fn place_in(branch: &str) -> InPlan {
    let mut plan = InPlan::default();
    plan.branch = branch.into();
    plan
}

impl Repository {
    /// Builds two tasks side by side, and lands them on `branch`. Returns the plan's base.
    pub(super) fn build_a_plan(&self, branch: &str) -> Base {
        self.create_branch(branch);
        let base = self.top(branch);
        let tasks = ["p", "q"].map(|word| {
            let plan = Some(place_in(branch));
            let task = BatchTask { id: word.into(), plan, ..BatchTask::default() };
            self.build(Start::task(draft(), base.clone(), task), word)
        });
        for task in tasks {
            assert!(refuse_unfinished_plan(&task).is_err());
            assert_eq!(self.land(&task.id).unwrap().run.landed.unwrap().branch, branch);
        }
        base
    }

    pub(super) fn review_the_plan(&self, branch: &str, base: Base) -> Record {
        let review = PlanReview {
            task: "review".into(),
            plan: place_in(branch),
            tip: self.top(branch),
            plan_base: base.commit.clone(),
            accepted: Vec::new(),
        };
        let review = self.build(Start::plan_review(draft(), base, review), "unused");
        assert_eq!(refuse_unfinished_plan(&review), Ok(()));
        review
    }
}

#[test]
fn a_plans_landings_never_read_the_checkouts_settings() {
    let mut repository = Repository::new();
    repository.settings.checks = vec!["another".into()];
    repository.build_a_plan("plan");
    assert_eq!(repository.proofs(), ["c"]);
    assert_eq!(repository.settings_read.get(), 0);
}

#[test]
fn a_plan_keeps_its_commits_on_an_unmoved_branch_and_is_replayed_on_a_moved_one() {
    for has_moved in [false, true] {
        let repository = Repository::new();
        let base = repository.build_a_plan("plan");
        let review = repository.review_the_plan("plan", base);
        if has_moved {
            repository.commit_word(MAIN, "z");
        }
        let landing = repository.land(&review.id).unwrap();
        let top = repository.top(MAIN);
        assert_eq!(landing.commits.len(), 2);
        assert_eq!(landing.run.landed.unwrap().commit, *top.commit);
        assert_eq!(top == repository.top("plan"), !has_moved);
        assert!(words(&top.tree).is_superset(&["p", "q"].into()));
        assert_eq!(repository.land(&review.id).unwrap().commits.len(), 0);
    }
}

#[test]
fn a_persons_commits_inside_a_plan_land_with_it_and_later_ones_are_checked_first() {
    let repository = Repository::new();
    let base = repository.build_a_plan("plan");
    repository.commit_word("plan", "one");
    let review = repository.review_the_plan("plan", base);
    repository.create_branch("unmoved");
    assert_eq!(land(&repository, &review.id, Some("unmoved")).unwrap().commits.len(), 3);
    assert_eq!(repository.top("unmoved"), repository.top("plan"));
    assert_eq!(repository.rechecks(), [""; 0]);

    repository.commit_word("plan", "two");
    repository.commit_word(MAIN, "z");
    assert_eq!(repository.land(&review.id).unwrap().commits.len(), 4);
    assert_eq!(repository.top(MAIN).tree, tree(["0", "p", "q", "one", "two", "z"]));
    assert_eq!(repository.rechecks(), ["c"]);
}

#[test]
fn a_plan_does_not_pass_for_a_rewrite_of_another_that_has_landed_from_the_same_base() {
    let repository = Repository::new();
    let base = repository.build_a_plan("plan");
    let first = repository.review_the_plan("plan", base.clone());
    repository.create_branch("other");
    let task = BatchTask { id: "r".into(), plan: Some(place_in("other")), ..BatchTask::default() };
    let task = repository.build(Start::task(draft(), base.clone(), task), "r");
    repository.land(&task.id).unwrap();
    let second = repository.review_the_plan("other", base);
    repository.land(&first.id).unwrap();
    repository.land(&second.id).unwrap();
    assert_eq!(repository.top(MAIN).tree, tree(["0", "p", "q", "r"]));
}
