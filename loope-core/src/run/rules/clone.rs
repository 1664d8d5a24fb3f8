//! The proof in a fresh clone. It begins beside the first review of a tree, and no stage passes
//! without it. A failure there counts as a failing check, so `checks` has the rule for that.

use super::moves::{Action, Move, Situation};
use crate::record::Cause;

/// Has the latest tree proven, if no review has given it the time.
pub(super) fn next(run: Situation) -> Option<Move> {
    run.state.awaits_a_clone().then(|| run.in_workspace(Action::Prove(Vec::new())))
}

/// No turn can mend a project that does not work in a clone at all, so the run stops for its user.
/// In place it goes on: the checkout is the user's own set-up, and the evidence says what is missing.
pub(super) fn not_set_up(run: Situation) -> Option<Move> {
    let state = run.state;
    if state.settings().in_place {
        return None;
    }
    let why = state.clone_of(&state.tree)?.why_not_set_up()?;
    let detail = format!("{why} and resume with --reload, or resume with --no-fresh-clone");
    Some(run.stop(Cause::Setup.because(detail)))
}
