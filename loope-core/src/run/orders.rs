//! What a run tells the layers below of itself, when it asks for an attempt or for the gates.

use std::ops::Range;

use super::state::State;
use super::view::files_of;
use super::{judge, prompt};
use crate::proof::{MergedChange, RequestedChange, Subject};
use crate::step::{CheckResult, Order, Scope, Step};

pub(crate) fn scope(state: &State) -> Scope<'_> {
    Scope {
        settings: state.settings(),
        task: &state.start.requirement,
        bytes_said: state.bytes_said(),
        folder: &state.start.folder,
        base: &state.start.base.tree,
        local_rules: &state.start.local_rules,
        started_at_ms: state.started_at_ms,
        tree: &state.tree,
        strays: &state.strays,
        spent: state.usage,
        steps: state.steps.get(state.checks_after as usize..).unwrap_or_default(),
        baseline: state.baseline.as_deref(),
    }
}

/// For the latest attempt at the step `id`.
pub(super) fn order(state: &State, id: u32) -> Option<Order<'_>> {
    let step = state.step(id)?;
    Some(Order {
        step,
        owed: judge::owed(state, step.plan.role),
        files: files_of(step),
        pin: format!("step-{id}-{}", step.attempts.len()),
        oldest_given_back: 0,
        changed_from: &state.start.base.tree,
        revised_from: prompt::revised_from(state, step),
        rivals: &[],
        shows_existing_work: state.start.kind.reviewed().is_some(),
        failing: prompt::failing_output(state, step),
        is_last_word: !state.has_turns_left(),
        may_become_base: state.start.kind.may_become_a_base(),
        prompt: Box::new(|material| prompt::for_step(state, step, material)),
    })
}

/// The latest tree, on which the checks came to `checks`. `turns` are the times of the turns.
pub(crate) fn subject<'a>(
    state: &'a State,
    checks: &'a [CheckResult],
    turns: &'a [Range<u64>],
) -> Subject<'a> {
    let merge = state.start.kind.merge();
    let fork = state.start.kind.feedback().and_then(|feedback| feedback.fork.as_ref());
    let on_the_work = state.steps.iter().filter_map(Step::check);
    let mut all_checks = state.baseline.iter().flatten().chain(on_the_work);
    Subject {
        base: &state.start.base.tree,
        tree: &state.tree,
        folder: &state.start.folder,
        settings: state.settings(),
        base_passes: state.baseline.as_ref().map(|all| all.iter().all(|check| check.passed)),
        is_base_reused: state.baseline.iter().flatten().any(|check| check.is_reused),
        was_red: all_checks.any(|check| !check.passed),
        checks,
        turns,
        accepted: state.start.kind.accepted(),
        merge: merge.map(|it| MergedChange {
            proven: &it.proven,
            merged: &state.start.parent().tree,
            conflicts: &it.conflicts,
            sides: it.sides.as_ref(),
        }),
        request: fork.map(|fork| RequestedChange { fork, tree: &state.start.parent().tree }),
    }
}
