//! After a turn: whether the implementer is owed another at once, and whether it got anywhere.

use super::checks::{complaint, defect};
use super::moves::{Move, Situation};
use crate::record::StopReason;
use crate::run::state::State;
use crate::step::Step;
use crate::text::one_line;

pub(super) fn next(run: Situation) -> Option<Move> {
    let state = run.state;
    if has_words_to_act_on(state) {
        return Some(run.plan_turn());
    }
    let latest = state.turns().next_back()?;
    if should_hear_of_refused_files(state, latest) || should_hear_of_shelved_work(state, latest) {
        return Some(run.plan_turn());
    }
    if has_built_nothing(state) {
        return Some(no_change(run, latest));
    }
    if !is_stuck(state, latest) {
        return None;
    }
    Some(match check_worth_a_second_try(state, latest) {
        Some(index) => run.plan_check(index),
        None => stalled(run, latest),
    })
}

/// A person has sent the work back or sent a message, and the implementer has not seen that.
fn has_words_to_act_on(state: &State) -> bool {
    state.sent_back || state.has_unseen_message
}

/// Git could not store some files that the turn wrote, and the work may need them. The implementer
/// hears of that once in a run.
fn should_hear_of_refused_files(state: &State, latest: &Step) -> bool {
    let is_the_first_time = !earlier_turns(state).any(has_refused_files);
    has_refused_files(latest) && is_the_first_time && state.has_turns_left()
}

fn has_refused_files(turn: &Step) -> bool {
    !turn.refused().is_empty()
}

/// The turn ended with work in a stash or on another branch, which the implementer may have meant to
/// be part of the result. It hears of that once in a run.
fn should_hear_of_shelved_work(state: &State, latest: &Step) -> bool {
    let is_the_first_time = !earlier_turns(state).any(ends_with_shelved_work);
    ends_with_shelved_work(latest) && is_the_first_time && state.has_turns_left()
}

/// What an earlier attempt shelved, the last one has been told of.
fn ends_with_shelved_work(turn: &Step) -> bool {
    turn.reports().next_back().is_some_and(|report| !report.shelved.is_empty())
}

/// No turn has changed a file. In a review or a landing that is no failure: the work was there.
fn has_built_nothing(state: &State) -> bool {
    state.start.kind.builds() && state.turns().all(changed_nothing)
}

/// The implementer has left a tree that was found wanting before, so going on would only repeat
/// the same checks and reviews.
pub(super) fn is_stuck(state: &State, latest: &Step) -> bool {
    repeats_a_tree(state, latest)
        && knew_how_the_checks_end(state, latest)
        && !still_deserves_a_review(state, latest)
        && !is_the_first_dispute(state, latest)
}

/// The turn changed nothing, or went back to a tree that an earlier turn began or ended with.
fn repeats_a_tree(state: &State, latest: &Step) -> bool {
    let has_had_it = |turn: &Step| turn.plan.tree == *latest.tree() || turn.tree() == latest.tree();
    changed_nothing(latest) || earlier_turns(state).any(has_had_it)
}

/// Whether the checks had run on this tree before the turn. If a message brought the turn on
/// before they could, the implementer is not to blame for leaving the tree as it was.
fn knew_how_the_checks_end(state: &State, latest: &Step) -> bool {
    let tree = latest.tree();
    let was_checked = state
        .check_steps_on(tree)
        .any(|step| step.check().is_some() && step.plan.id < latest.plan.id);
    was_checked || state.settings().checks.is_empty() || *tree == state.start.base.tree
}

/// The tree passes its checks and no reviewer has seen it. It went back to the implementer only
/// for old failures or missing tests, and the implementer may leave those as they are.
fn still_deserves_a_review(state: &State, latest: &Step) -> bool {
    let tree = latest.tree();
    let before_the_turn = state.reviews_after() + 1..latest.plan.id;
    let was_reviewed = state
        .reviews()
        .any(|review| before_the_turn.contains(&review.plan.id) && review.plan.tree == *tree);
    state.passes_checks(tree) && !was_reviewed && defect(state, tree).is_none()
}

/// Once in a run, the implementer may answer findings with an argument instead of an edit, if the
/// checks pass. The verifier then rules on it.
fn is_the_first_dispute(state: &State, latest: &Step) -> bool {
    only_disputes(latest)
        && state.passes_checks(latest.tree())
        && !earlier_turns(state).any(only_disputes)
}

fn only_disputes(turn: &Step) -> bool {
    changed_nothing(turn) && turn.answer().is_some_and(|answer| !answer.disputes.is_empty())
}

/// A check that has failed only once on this tree may be flaky, and the implementer right to change
/// nothing. It runs once more before the run gives up.
fn check_worth_a_second_try(state: &State, latest: &Step) -> Option<usize> {
    let tree = latest.tree();
    let (index, check) = state.failing_check(tree)?;
    let has_run_once = state.tries_on(tree, index).count() == 1;
    // A clone has had its own second try.
    let may_pass = (check.may_be_a_one_off() || check.may_be_flaky) && !check.fails_only_in_a_clone;
    (may_pass && has_run_once && *tree == state.tree).then_some(index)
}

fn changed_nothing(turn: &Step) -> bool {
    *turn.tree() == turn.plan.tree
}

/// All turns but the latest.
fn earlier_turns(state: &State) -> impl Iterator<Item = &Step> {
    state.turns().rev().skip(1)
}

fn no_change(run: Situation, latest: &Step) -> Move {
    let mut detail = String::from("the implementer changed nothing");
    if !latest.dropped().is_empty() || run.state.turns().any(has_refused_files) {
        detail += " but files that git ignores or cannot store";
    } else if !latest.build_folders().is_empty() {
        detail += " outside the folders that are left out as build output";
    }
    run.halt(StopReason::NoChange, &detail)
}

fn stalled(run: Situation, latest: &Step) -> Move {
    let mut detail = String::from(if changed_nothing(latest) {
        "the implementer's latest turn changed nothing"
    } else {
        "the implementer went back to a tree that it had tried before"
    });
    if let Some(wrong) = what_is_still_wrong(run.state, latest) {
        detail += &format!(", and {wrong}");
    }
    run.halt(StopReason::Stalled, &detail)
}

fn what_is_still_wrong(state: &State, latest: &Step) -> Option<String> {
    if let Some((index, check)) = state.failing_check(latest.tree()) {
        return Some(complaint(state, index, check));
    }
    defect(state, latest.tree()).or_else(|| {
        let finding = state.open_defects().next()?;
        Some(format!("{} is open: {}", finding.id, one_line(&finding.text, 200)))
    })
}
