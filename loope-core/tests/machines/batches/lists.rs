//! Tasks that stay on their own branches.

use loope_core::batch::machine::BatchRequest;
use loope_core::batch::{BatchError, BatchRecord, BatchStep};
use loope_core::project::StartError;
use loope_core::record::{Cause, NextStep, StopReason};
use loope_core::settings::Layer;
use proptest::prelude::*;

use super::sim::*;
use crate::runs::sim::{COST, config};

const FILE: &str = "tasks.jsonl";

fn stop_reasons(batch: &BatchRecord) -> Vec<Option<StopReason>> {
    batch.tasks.iter().map(|task| task.run.as_ref()?.stop_reason).collect()
}

/// The tasks `a` and `b`, of which the second has `keys` of its own.
fn with_keys(keys: &str) -> Project {
    Project::with(FILE, &list("a b").replace("\"Add b\"", &format!("\"Add b\", {keys}")))
}

#[test]
fn running_it_again_skips_what_converged_and_tries_the_rest_anew() {
    let project = Project::with(FILE, &list("a red"));
    for runs in [2, 3] {
        let batch = project.batch_with(FILE, flag("max_iters", 1)).unwrap();
        assert_eq!(stop_reasons(&batch), [StopReason::Converged, StopReason::MaxIters].map(Some));
        assert_eq!((batch.tasks[0].skipped, project.records().len()), (runs == 3, runs));
        let failed = batch.tasks[1].run.as_ref().unwrap();
        let steps = Vec::from_iter(batch.next_steps().into_iter().map(|(step, _)| step));
        assert_eq!(steps[..2], [BatchStep::OfRun(failed, NextStep::Show), BatchStep::RunAgain]);
    }
}

#[test]
fn a_failed_task_is_resumed_unless_its_settings_have_changed() {
    let project = Project::with(FILE, &list("a"));
    for is_confined in [false, true] {
        let flags = Layer::default().with("checks", "missing").with("sandbox", is_confined);
        let batch = project.batch_with(FILE, |request| request.flags = flags).unwrap();
        assert_eq!(stop_reasons(&batch), [Some(StopReason::StepFailed)]);
    }
    assert_eq!(project.records().len(), 1);
    assert_eq!(project.batch(FILE).unwrap().exit_code(), 0);
    assert_eq!(project.records().len(), 2);
}

#[test]
fn a_tasks_own_settings_beat_the_flags() {
    let project = with_keys(r#""max_iters": 7"#);
    let batch = project.batch_with(FILE, flag("max_iters", 5)).unwrap();
    let turns = |at: usize| {
        let run = project.run(&batch.tasks[at].run.as_ref().unwrap().id);
        run.borrow().state.settings().max_iters
    };
    assert_eq!([turns(0), turns(1)], [5, 7]);
}

#[test]
fn a_login_error_holds_back_the_tasks_that_need_that_agent() {
    let tasks = list("a b c").replace("\"Add c\"", r#""Add c", "reviewer": "claude""#);
    let project = Project::with(FILE, &tasks);
    project.mood.set(Mood::LoggedOut);
    let batch = project.batch_with(FILE, |request| request.jobs = 1).unwrap();
    let wanted = [Some(StopReason::StepFailed), None, Some(StopReason::Converged)];
    assert_eq!(stop_reasons(&batch), wanted);
    assert!(batch.tasks[1].problem.as_ref().unwrap().contains("codex is not logged in"));
}

#[test]
fn a_refusal_names_the_line_only_if_that_is_at_fault_and_changes_nothing() {
    type Set = fn(&mut BatchRequest);
    let in_line_2 = |error| Failed::InTask(format!("{FILE}, line 2"), Box::new(error));
    let nowhere = || Failed::from(StartError::NoSuchBase { name: "nowhere".into() });
    let unreachable =
        BatchError::RemoteUnreachable { remote: "gone".into(), reason: "a fault".into() };
    let cases: [(&str, Set, Failed); 9] = [
        (r#""in_place": true"#, |_| (), in_line_2(BatchError::InPlace.into())),
        (r#""implementer": "nobody""#, |_| (), in_line_2(Failed::Preflight)),
        (r#""branch": "main""#, |_| (), in_line_2(Failed::Preflight)),
        (r#""base": "nowhere""#, |_| (), in_line_2(nowhere())),
        (r#""max_iters": 1"#, |it| flag("base", "nowhere")(it), nowhere()),
        (r#""max_iters": 1"#, |it| flag("implementer", "nobody")(it), Failed::Preflight),
        (r#""max_iters": 1"#, |it| flag("branch", "all")(it), BatchError::OneBranchForAll.into()),
        (r#""max_iters": 1"#, |it| it.remote = Some("gone".into()), unreachable.into()),
        (
            r#""base": "main""#,
            |it| it.remote = Some("origin".into()),
            BatchError::UncommittedBase.into(),
        ),
    ];
    for (keys, set, refusal) in cases {
        let project = with_keys(keys);
        project.has_uncommitted_work.set(true);
        let before = project.stored.borrow().clone();
        assert_eq!(project.batch_with(FILE, set), Err(refusal));
        assert_eq!((project.stored.take(), project.records().len()), (before, 0));
    }
}

#[test]
fn a_batch_that_is_running_is_refused_but_may_be_previewed() {
    let project = Project::with(FILE, &list("a"));
    project.busy.replace(Some("tasks".into()));
    assert_eq!(
        project.batch(FILE),
        Err(BatchError::AlreadyRunning { name: "tasks".into() }.into())
    );
    assert_eq!(project.batch_with(FILE, flag("dry_run", true)).unwrap().exit_code(), 0);
}

#[test]
fn a_dry_run_shows_what_real_runs_have_done_and_stores_nothing() {
    let project = Project::with(FILE, &list("a"));
    project.batch(FILE).unwrap();
    project.write(FILE, &list("a b"));
    let before = project.stored.borrow().clone();
    let batch = project.batch_with(FILE, flag("dry_run", true)).unwrap();
    assert_eq!((&*outcomes(&batch), batch.exit_code()), ("Converged, Not started", 0));
    assert_eq!(batch.tasks[1].requirement.as_deref(), Some("Add b"));
    assert!(batch.dry_run && batch.tasks[0].skipped && batch.next_steps().is_empty());
    assert_eq!((project.stored.take(), project.records().len()), (before, 1));
}

#[test]
fn a_branch_on_the_remote_is_never_moved() {
    let project = with_keys(r#""branch": "taken""#);
    let theirs = project.tip_of("main").unwrap().commit;
    project.stored.borrow_mut().remote.insert("taken".into(), theirs.clone());
    let batch = project.batch_with(FILE, |it| it.remote = Some("origin".into())).unwrap();
    assert!(batch.tasks[1].pushed.as_ref().unwrap().starts_with("taken-"));
    assert_eq!(project.stored.borrow().remote["taken"], theirs);
}

proptest! {
    #![proptest_config(config(64))]

    #[test]
    fn no_agent_starts_past_a_shared_cap_also_when_run_again_and_a_higher_one_finishes_the_rest(
        tasks in 1..6usize, jobs in 1..4usize, cap in 1..14usize, seed: u64,
    ) {
        let mut project = Project::with(FILE, &list(&["a", "b", "c", "d", "e"][..tasks].join(" ")));
        project.seed = seed;
        let capped = |request: &mut BatchRequest| {
            request.flags = Layer::default().with("max_cost", cap as f64 * COST);
            request.jobs = jobs;
        };
        for _ in 0..2 {
            let batch = project.batch_with(FILE, capped).unwrap();
            prop_assert_eq!(project.calls.get(), cap.min(2 * tasks));
            prop_assert_eq!(batch.raise().map(|raise| raise.limit), (cap < 2 * tasks).then_some(Cause::MaxCost));
            prop_assert!(batch.tasks.iter().all(|task| task.run.is_some() || task.problem == batch.cap_reached));
        }
        let batch = project.batch(FILE).unwrap();
        prop_assert_eq!((batch.exit_code(), project.calls.get()), (0, 2 * tasks));
        prop_assert_eq!(batch.usage.cost_usd, Some(2.0 * tasks as f64 * COST));
    }
}
