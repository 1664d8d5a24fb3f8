//! Why a run stopped, and what to do about it.

use std::time::Duration;

use loope_core::agent::FailureKind;
use loope_core::record::{Cause, NextStep, StopReason};
use loope_core::settings::Layer;

use super::sim::*;

#[test]
fn each_stop_has_its_cause() {
    for (reply, cause) in [
        (fail(FailureKind::TimedOut), Cause::Timeout),
        (fail(FailureKind::Idle), Cause::IdleTimeout),
        (fail(FailureKind::Budget), Cause::MaxCost),
        (fail(FailureKind::Login), Cause::Login),
        (fail(FailureKind::Other), Cause::Agent),
        (fail(FailureKind::Interrupted), Cause::Cancelled),
        (limited_until(999_999), Cause::MaxWait),
    ] {
        let mut sim = Sim::new(|_| ()).agent("claude", [reply]);
        sim.drive();
        assert_eq!(sim.record().cause, Some(cause));
    }
}

#[test]
fn the_advice_raises_the_limit_that_was_reached_and_that_gets_the_run_further() {
    let second = Duration::from_secs(1);
    let first_turn = |reply: Reply, sim: Sim| sim.agent("claude", [reply, edit("a")]);
    for (mut sim, key) in [
        (first_turn(fail(FailureKind::TimedOut), Sim::new(|s| s.timeout = second)), "timeout"),
        (
            first_turn(fail(FailureKind::Idle), Sim::new(|s| s.idle_timeout = second)),
            "idle_timeout",
        ),
        (first_turn(edit("red"), Sim::new(|s| s.max_iters = 1)), "max_iters"),
        (Sim::new(|s| s.max_cost = Some(COST)), "max_cost"),
        (Sim::new(|s| s.max_tokens = Some(100)), "max_tokens"),
        (Sim::new(|s| s.max_time = Some(second)), "max_time"),
    ] {
        sim.drive();
        let (NextStep::ResumeWith(raise), _) = sim.record().next_steps().remove(0) else {
            panic!("{key} is not raised");
        };
        assert_eq!(raise.limit.as_str(), key);
        let raised = Layer::default().with(key, raise.value).change_limits(sim.state.settings());
        assert_eq!(sim.resume(|s| *s = raised.unwrap()), StopReason::Converged, "{key}");
    }
}

#[test]
fn a_result_is_merged_only_if_its_branch_has_nothing_else() {
    let next = |uncommitted, in_place| {
        let mut sim = Sim::starting(|start| {
            (start.base.uncommitted, start.settings.in_place) = (uncommitted, in_place);
        });
        sim.drive();
        Vec::from_iter(sim.record().next_steps().into_iter().map(|(step, _)| step))
    };
    use NextStep::{Apply, FollowUp, Land, Merge, PullRequest, ShowDiff};
    assert_eq!(
        next(false, false),
        [ShowDiff, Land, PullRequest, Apply, Merge("loope/".into()), FollowUp]
    );
    assert_eq!(next(true, false), [ShowDiff, Land, Apply, FollowUp]);
    assert_eq!(next(false, true), [ShowDiff, FollowUp]);
}
