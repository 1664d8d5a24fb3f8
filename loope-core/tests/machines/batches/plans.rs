//! Tasks that land on one branch, and the review of that branch.

use loope_core::Role;
use loope_core::batch::machine::BatchRequest;
use loope_core::batch::{BatchError, BatchStep};
use loope_core::project::StartError;
use loope_core::record::NextStep;
use loope_core::run;
use proptest::prelude::*;

use super::sim::*;
use crate::runs::sim::config;

const FILE: &str = "shop.md";
const BRANCH: &str = "loope/shop";

fn shop(tasks: &str) -> Project {
    Project::with(FILE, &plan("A shop", tasks))
}

fn into(branch: &str) -> impl FnOnce(&mut BatchRequest) {
    move |request| request.into = Some(branch.into())
}

#[test]
fn what_the_last_review_finds_is_mended_once_with_the_checks_of_the_tasks() {
    let project = shop("a b:a");
    project.mood.set(Mood::WantsGlue);
    for _ in 0..2 {
        let batch = project.batch(FILE).unwrap();
        assert_eq!(outcomes(&batch), "Landed, Landed, Landed");
        assert_eq!((project.work_on(BRANCH), project.calls.get()), (("0+a+b+glue".into(), 3), 7));
        let review = project.run(&batch.review.unwrap().run.unwrap().id);
        assert_eq!(review.borrow().steps(), "cricv");
        assert!(review.borrow().prompt(Role::Reviewer, 0).contains("Task b: Add b"));
    }
}

#[test]
fn a_review_that_stays_blocked_fails_the_plan_and_is_not_bought_again() {
    let project = shop("a b:a");
    project.mood.set(Mood::NeverContent);
    for _ in 0..2 {
        let batch = project.batch_with(FILE, flag("max_iters", 1)).unwrap();
        assert_eq!((batch.exit_code(), project.work_on(BRANCH).1, project.calls.get()), (1, 2, 7));
        let (way_on, _) = &batch.next_steps()[1];
        assert!(
            matches!(way_on, BatchStep::OfRun(run, NextStep::ResumeWith(_)) if run.is_whole_plan())
        );
    }
}

#[test]
fn a_failure_holds_back_only_what_needs_it_and_an_edit_pays_only_for_that_task() {
    let project = shop("a red:a c:red d e:d");
    let batch = project.batch_with(FILE, flag("max_iters", 1)).unwrap();
    assert_eq!(batch.tasks[2].blocked_by, ["red"]);
    assert_eq!((batch.review, project.work_on(BRANCH)), (None, ("0+a+d+e".into(), 3)));

    // The branch knows what has landed, also without the runs.
    project.clean();
    project.write(FILE, &plan("A shop", "a b:a c:b d e:d"));
    assert_eq!(project.batch(FILE).unwrap().exit_code(), 0);
    let tasks = Vec::from_iter(project.records().into_iter().rev().filter_map(|run| run.task));
    assert_eq!(tasks, ["b", "c", "whole-plan"]);
}

#[test]
fn a_task_that_waits_holds_back_the_next_and_lands_once_it_is_approved() {
    let tasks = r#"{"id": "a", "requirement": "Add a", "approve": "result"}
        {"id": "b", "requirement": "Add b", "after": ["a"]}"#;
    let project = Project::with(FILE, tasks);
    let batch = project.batch(FILE).unwrap();
    let waiting = batch.tasks[0].run.as_ref().unwrap();
    assert_eq!(batch.tasks[1].blocked_by, ["a"]);
    assert_eq!(batch.next_steps()[1].0, BatchStep::OfRun(waiting, NextStep::Approve));

    let approval = run::approval(&project.run(&waiting.id).borrow().state, None, None).unwrap();
    project.enter(&waiting.id, approval);
    project.drive(&waiting.id).unwrap();
    assert_eq!(project.batch(FILE).unwrap().exit_code(), 0);
    assert_eq!((project.work_on(BRANCH), project.calls.get()), (("0+a+b".into(), 2), 5));
}

#[test]
fn two_tasks_that_fail_together_never_leave_the_branch_red() {
    let project = shop("x y");
    project.mood.set(Mood::MendsNoMerge);
    let batch = project.batch(FILE).unwrap();
    let unlanded = batch.tasks.iter().find(|task| task.landed.is_none()).unwrap();
    assert!(unlanded.unproven.is_some() && unlanded.headline() == "Not landed");
    assert_eq!((batch.exit_code(), project.work_on(BRANCH).1), (1, 1));

    project.mood.set(Mood::Content);
    assert_eq!(project.batch(FILE).unwrap().exit_code(), 0);
    assert_eq!(project.work_on(BRANCH), ("0+mended+x+y".into(), 2));
}

#[test]
fn a_plan_under_a_new_title_is_not_built_on_its_old_tasks_unasked() {
    let project = shop("a b:a");
    project.batch(FILE).unwrap();
    project
        .write(FILE, &plan("A blog", "a b:a").replace("Add a", "Add c").replace("Add b", "Add d"));
    let before = project.stored.borrow().clone();
    assert_eq!(project.batch(FILE), Err(BatchError::AnotherPlan { branch: BRANCH.into() }.into()));
    project.batch_with(FILE, flag("dry_run", true)).unwrap();
    assert!(project.warnings()[0].contains("would be refused"));
    assert_eq!(*project.stored.borrow(), before);

    assert_eq!(project.batch_with(FILE, into(BRANCH)).unwrap().exit_code(), 0);
    assert!(project.warnings()[0].contains("has other tasks called a"));
}

#[test]
fn a_branch_that_is_merged_moves_up_to_the_base_only_if_loope_named_it() {
    for (named, wanted) in [(None, "0+a+b+later"), (Some(BRANCH), "0+a+b")] {
        let project = shop("a");
        project.batch(FILE).unwrap();
        let merged = project.tip_of(BRANCH).unwrap();
        let later = project.commit(merged, tree(["0", "a", "later"]), "Later");
        project.stored.borrow_mut().branches.insert("main".into(), later);
        project.write(FILE, &plan("More", "b"));
        project.batch_with(FILE, |request| request.into = named.map(Into::into)).unwrap();
        assert_eq!(project.work_on(BRANCH).0, wanted);
    }
}

#[test]
fn a_dry_run_or_a_refusal_of_a_plan_changes_nothing() {
    let project = shop("a b:a");
    let before = project.stored.borrow().clone();
    let batch = project.batch_with(FILE, flag("dry_run", true)).unwrap();
    assert_eq!((batch.branch.as_deref(), &batch.tasks[1].after), (Some(BRANCH), &vec!["a".into()]));
    let refused = |set: &dyn Fn(&mut BatchRequest)| project.batch_with(FILE, set).unwrap_err();
    assert!(matches!(
        refused(&|it| into("a..b")(it)),
        Failed::Batch(BatchError::BadBranchName { .. })
    ));
    assert!(matches!(
        refused(&|it| into("main/x")(it)),
        Failed::Batch(BatchError::BranchNotMade { .. })
    ));
    assert!(matches!(
        refused(&|it| flag("base", "no")(it)),
        Failed::Start(StartError::NoSuchBase { .. })
    ));
    assert!(matches!(refused(&|it| it.shard = "1/2".parse().ok()), Failed::Settings(_)));
    project.write(FILE, "## Task 1: A\n- [x] a\n## Task 2: B\n- [x] b\n");
    assert_eq!(refused(&|_| ()), BatchError::NothingOpen.into());
    assert_eq!((project.stored.take(), project.records().len()), (before, 0));
}

#[test]
fn a_last_review_that_could_not_start_is_refused_before_the_first_task() {
    let task = r#"{"id": "a", "requirement": "Add a", "implementer": "claude"}"#;
    let project = Project::with(FILE, task);
    let refused = project.batch_with(FILE, |request| {
        flag("implementer", "nobody")(request);
        into("shop")(request);
    });
    assert_eq!((refused, project.calls.get()), (Err(Failed::Preflight), 0));
}

proptest! {
    #![proptest_config(config(24))]

    #[test]
    fn in_whatever_order_tasks_finish_each_lands_once_on_a_green_tree(seed: u64) {
        let mut project = shop("d:x,y y:a x:a a e");
        project.seed = seed;
        prop_assert_eq!(project.batch(FILE).unwrap().exit_code(), 0);
        prop_assert_eq!(project.work_on(BRANCH), ("0+a+d+e+mended+x+y".into(), 5));
        let commits = project.log(&project.tip_of(BRANCH).unwrap().commit);
        prop_assert!(commits.iter().all(|commit| !words(&commit.tree).contains("red")));
    }
}
