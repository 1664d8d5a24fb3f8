//! Which run a command is about, when none is named.

use super::run::{Record, RunKind};

/// What a run is wanted for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// To watch, tell or stop it.
    Steer,
    /// To approve or reject it.
    Answer,
    /// To read its change.
    Diff,
    /// To apply it.
    Apply,
    /// To land it.
    Land,
    /// To open its pull request.
    PullRequest,
    /// To address what was said on that.
    Address,
}

impl Purpose {
    /// Whether `run` will do. One that has landed still fits, so that a command which is given
    /// twice does not go on to an older run.
    pub fn fits(self, run: &Record) -> bool {
        let has_a_result = run.commit.is_some() && run.lands.is_none();
        match self {
            Self::Steer => run.stop_reason.is_none(),
            Self::Answer => run.waiting.is_some(),
            Self::Diff => !run.kind.only_designs() && (run.lands.is_none() || run.landed.is_none()),
            Self::Apply => has_a_result || !matches!(run.kind, RunKind::Landing | RunKind::Review),
            Self::Land => has_a_result && run.converged,
            Self::PullRequest => has_a_result,
            Self::Address => run.pull_request.is_some(),
        }
    }
}
