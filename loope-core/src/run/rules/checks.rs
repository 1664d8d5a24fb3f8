//! The checks and the gates on the latest tree, before any reviewer sees it.

use super::moves::{Action, Move, Situation};
use crate::git::TreeId;
use crate::proof::Waiver;
use crate::run::state::State;
use crate::settings::KnownFailures;
use crate::step::CheckResult;

pub(super) fn next(run: Situation) -> Option<Move> {
    let state = run.state;
    let tree = &state.tree;
    if let Some(index) = check_yet_to_run(state) {
        return Some(run.plan_check(index));
    }
    if let Some((index, check)) = state.failing_check(tree) {
        return Some(run.revise(&complaint(state, index, check)));
    }
    if should_hear_of_old_failures(state) {
        return Some(run.plan_turn());
    }
    if !state.gates_on(tree).are_complete() {
        return Some(run.in_workspace(Action::Gates));
    }
    if let Some(defect) = defect(state, tree) {
        return Some(run.revise(&defect));
    }
    (should_hear_of_a_doubt(state) || should_hear_of_missed_mutants(state)).then(|| run.plan_turn())
}

fn check_yet_to_run(state: &State) -> Option<usize> {
    (0..state.settings().checks.len()).find(|&index| state.check_on(&state.tree, index).is_none())
}

/// Tests that fail on the base still fail. To mend them may be the very task, so the implementer
/// gets a turn before a person is asked to accept them.
fn should_hear_of_old_failures(state: &State) -> bool {
    let has_old_failures =
        |tree: &TreeId| state.checks_on(tree).any(|check| check.old_failures().is_some());
    state.settings().known_failures == KnownFailures::Ask && is_news(state, has_old_failures)
}

/// A gate has a doubt that may be a mere slip, as when tests that ran on the base no longer run. The
/// implementer gets a turn before anybody is asked.
fn should_hear_of_a_doubt(state: &State) -> bool {
    let kinds = |tree: &TreeId| {
        state.gates_on(tree).doubts(state.settings()).into_iter().map(|doubt| doubt.kind)
    };
    let mut slips = kinds(&state.tree).filter(|kind| kind.goes_back_once());
    slips.any(|slip| is_news(state, |tree| kinds(tree).any(|kind| kind == slip)))
}

/// The tests miss a mutant. The implementer gets a turn to add one, or to say why that is no fault.
fn should_hear_of_missed_mutants(state: &State) -> bool {
    let has_them = !state.gates_on(&state.tree).missed_mutants().is_empty();
    let is_a_first = state.turn_for_missed_mutants().is_none();
    has_them
        && is_a_first
        && state.may_hear_of_mutants_in(state.iterations() + 1)
        && !is_in_review(state)
}

fn is_in_review(state: &State) -> bool {
    state.reviews().any(|review| review.plan.tree == state.tree)
}

/// Whether the latest tree `has_the_flaw`, and the implementer is to hear of it. It hears once in a
/// run, and not after the review has begun. In a landing it never does, since a plain merge should
/// cost nothing.
fn is_news(state: &State, has_the_flaw: impl Fn(&TreeId) -> bool) -> bool {
    let has_heard = state.turns().any(|turn| has_the_flaw(&turn.plan.tree));
    let can_have_a_turn = state.has_turns_left() && !state.start.kind.is_landing();
    has_the_flaw(&state.tree) && !has_heard && !is_in_review(state) && can_have_a_turn
}

/// How check number `index` fails. If it names no test that the work broke, it may be failing for
/// the base's own reason, which is then worth saying.
pub(super) fn complaint(state: &State, index: usize, check: &CheckResult) -> String {
    let on_the_base = state.baseline.as_ref().and_then(|checks| checks.get(index));
    let fails_on_the_base = on_the_base.is_some_and(|base| !base.passed);
    let names_a_broken_test = check.tests.as_ref().is_some_and(|tests| !tests.broken.is_empty());
    if fails_on_the_base && !names_a_broken_test {
        format!("{}; the base fails too", check.complaint())
    } else {
        check.complaint()
    }
}

/// What a gate has found in `tree` that nobody may accept, such as a conflict marker.
pub(super) fn defect(state: &State, tree: &TreeId) -> Option<String> {
    state.doubt_for(Waiver::Nobody, tree).map(|doubt| doubt.objection)
}
