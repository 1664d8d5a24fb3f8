//! Which run a command is about, when none is named.

use super::run::{Record, RunKind};
use super::set::Set;

/// No run was named, and the latest is a candidate of a set that has no winner to hand over.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum NoWinner {
    /// The set has yet to choose.
    #[error("run {id} is one of several candidates, and none has been chosen yet")]
    #[non_exhaustive]
    NotChosenYet {
        /// One of the set's runs.
        id: String,
        /// Whether a process is working on the set.
        is_working: bool,
    },
    /// The winner has been deleted.
    #[error("run {id} was not chosen, and run {winner}, which was, is gone")]
    #[non_exhaustive]
    Gone {
        /// One of the set's runs.
        id: String,
        /// The run that won.
        winner: String,
    },
}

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
    /// Whether it is to put the run's work somewhere.
    pub fn hands_over(self) -> bool {
        matches!(self, Self::Apply | Self::Land | Self::PullRequest)
    }

    /// Which of the candidates in `set` is meant, if the latest run that fits is one of them. `None`
    /// is that very run.
    #[doc(hidden)]
    pub fn pick(self, set: &Set) -> Result<Option<&str>, NoWinner> {
        let lead = set.lead();
        let whole = set.as_a_whole(lead.clone());
        let is_working = whole.stop_reason.is_none();
        if self.hands_over() && (is_working || (lead.converged && !whole.converged)) {
            return Err(NoWinner::NotChosenYet { id: lead.id.clone(), is_working });
        }
        let is_a_loser = lead.has_lost() && lead.landed.is_none();
        if let Some(winner) = lead.winner().filter(|_| self.hands_over() && is_a_loser) {
            return Err(NoWinner::Gone { id: lead.id.clone(), winner: winner.into() });
        }
        Ok(self.fits(lead).then_some(&lead.id))
    }

    /// Whether `run` will do. One that has landed or has failed still fits, so that a command never
    /// reaches past it to older work that the user did not mean.
    pub fn fits(self, run: &Record) -> bool {
        let has_a_change = run.serves().is_none() && !run.kind.only_designs();
        let has_its_own = has_a_change && (run.kind != RunKind::Review || run.commit.is_some());
        match self {
            Self::Steer => run.stop_reason.is_none(),
            Self::Answer => run.waiting.is_some() && !run.has_lost(),
            Self::Diff => has_a_change || (run.lands.is_some() && run.landed.is_none()),
            Self::Apply => has_its_own,
            Self::Land => has_a_change && !run.dry_run,
            Self::PullRequest => has_its_own && !run.dry_run,
            Self::Address => has_a_change && run.pull_request.is_some(),
        }
    }
}
