//! A fault at each act in turn: of the batch, of its landings and of its runs.

use loope_core::batch::machine::BatchRequest;

use super::sim::*;

fn pushing(request: &mut BatchRequest) {
    request.remote = Some("origin".into());
}

/// Strikes each of the `acts` of the batch in `project`, and runs it again.
/// `result` describes what is made.
fn strike_each_act<T: PartialEq + std::fmt::Debug>(
    project: impl Fn() -> Project,
    acts: fn(&Project) -> Vec<usize>,
    strike: Strike,
    result: impl Fn(&Project) -> T,
) {
    let whole = project();
    assert_eq!(whole.batch_with("shop.md", pushing).unwrap().exit_code(), 0);
    for at in acts(&whole) {
        let struck = project();
        struck.fault.set(Some((at, strike)));
        match struck.batch_with("shop.md", pushing) {
            Err(error) => assert_eq!(struck.calls.get(), 0, "act {at}: {error}, after paid work"),
            Ok(_) if strike == Strike::Kill => {}
            Ok(batch) => {
                let is_written = struck.stored.borrow().reports.contains_key("shop");
                let is_last_act = at == whole.acts.get();
                assert!(is_written || is_last_act && batch.exit_code() == 1, "act {at}: no report");
                assert!(batch.exit_code() != 0 || result(&struck) == result(&whole), "act {at}");
            }
        }
        let again = struck.batch_with("shop.md", pushing).unwrap();
        assert_eq!(again.exit_code(), 0, "act {at}: {}", again.markdown("shop"));
        assert_eq!(result(&struck), result(&whole), "act {at}");
        assert!(struck.calls.get() <= whole.calls.get(), "act {at}: paid twice");
    }
}

fn all_acts(project: &Project) -> Vec<usize> {
    (1..=project.acts.get()).collect()
}

/// To strike within a run is slow, and for a plan's tasks it shows no more than for a list's.
fn acts_between_runs(project: &Project) -> Vec<usize> {
    project.own_acts.take()
}

/// The trees on the remote.
fn pushed(project: &Project) -> Vec<String> {
    let remote = project.stored.borrow().remote.clone();
    let mut trees = Vec::from_iter(remote.values().map(|it| project.base_at(it).tree.to_string()));
    trees.sort();
    trees
}

fn strike_a_list(strike: Strike) {
    strike_each_act(
        || Project::with("shop.md", "- [ ] Add a\n- [ ] Add b\n"),
        all_acts,
        strike,
        pushed,
    );
}

/// One of its landings has a merge to prove, and its last review has a defect mended.
fn strike_a_plan(acts: fn(&Project) -> Vec<usize>, strike: Strike) {
    let project = || {
        let project = Project::with("shop.md", &plan("A shop", "a b c:a,b"));
        project.mood.set(Mood::WantsGlue);
        project
    };
    strike_each_act(project, acts, strike, |project| {
        let remote_tip = project.stored.borrow().remote.get("loope/shop").cloned();
        let is_pushed = remote_tip == project.tip_of("loope/shop").map(|tip| tip.commit);
        (project.work_on("loope/shop"), is_pushed)
    });
}

#[test]
fn a_list_reports_any_error_kill_or_interrupt_and_then_ends_the_same_without_paying_twice() {
    [Strike::Error, Strike::Kill, Strike::Cancel].into_iter().for_each(strike_a_list);
}

#[test]
fn a_plan_reports_any_error_and_then_ends_the_same_without_paying_twice() {
    strike_a_plan(all_acts, Strike::Error);
}

#[test]
fn a_plan_that_is_killed_at_any_act_ends_the_same_without_paying_twice() {
    strike_a_plan(acts_between_runs, Strike::Kill);
}

#[test]
fn a_plan_reports_an_interrupt_at_any_act_and_then_ends_the_same_without_paying_twice() {
    strike_a_plan(acts_between_runs, Strike::Cancel);
}
