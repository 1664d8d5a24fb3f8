//! Why a request about a run that exists, or should exist, cannot be met.

use crate::naming::RunNameError;
use crate::record::NoWinner;
use crate::text::bytes_text;
use crate::text::messages::no_room;

/// Why something cannot be done with a run.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The latest run was wanted, and there is none.
    #[error("this project has no runs yet")]
    NoRuns,
    /// No run has this id.
    #[error("there is no run {id}")]
    NoSuchRun {
        /// The id as it was given.
        id: String,
    },
    /// A number or a prefix stands for no run, or for several.
    #[error(transparent)]
    Name(#[from] RunNameError),
    /// Its process died before it wrote its journal.
    #[error("run {id} ended before it began, and has spent nothing")]
    NeverBegan {
        /// The run.
        id: String,
    },
    /// Another process is working on it.
    #[error("run {id} is still running")]
    StillRunning {
        /// The run.
        id: String,
    },
    /// Its process was asked to stop, and has not done so in time.
    #[error("run {id} has not stopped yet")]
    SlowToStop {
        /// The run.
        id: String,
    },
    /// Someone deleted its folder while it worked.
    #[error("the records of run {id} were deleted while it worked{}", where_the_work_is(rescued.as_deref()))]
    RecordsDeleted {
        /// The run.
        id: String,
        /// The branch that has its work so far, if there was any.
        rescued: Option<String>,
    },

    /// A message has no words.
    #[error("the message is empty")]
    EmptyMessage,
    /// A message does not fit the inbox.
    #[error("the message is over {}", bytes_text(*limit as u64))]
    MessageTooLong {
        /// The most bytes that it may have.
        limit: usize,
    },
    /// Every prompt carries all of a run's messages, and there is no room for this one.
    #[error("run {id} {}", no_room(*size, *left, *limit))]
    NoRoomForMessage {
        /// The run.
        id: String,
        /// The message's bytes.
        size: usize,
        /// The bytes that are left.
        left: usize,
        /// The most bytes of all its messages together.
        limit: usize,
    },
    /// It only designs, so no implementer would read a message.
    #[error("run {id} has no implementer")]
    NoImplementer {
        /// The run.
        id: String,
    },
    /// It has converged or was rejected, so it takes no message.
    #[error("run {id} has ended")]
    Ended {
        /// The run.
        id: String,
    },
    /// It waits for an approval or a rejection, and takes a message only with one of those.
    #[error("run {id} is waiting for you")]
    Waiting {
        /// The run.
        id: String,
    },
    /// No process is working on it, so none would read a message.
    #[error("run {id} is not working")]
    NotWorking {
        /// The run.
        id: String,
    },
    /// The candidates of its set have finished their work, so none would read a message.
    #[error("the candidates of run {id} have finished, and one is yet to be chosen")]
    BeingCompared {
        /// The run.
        id: String,
    },
    /// No run was named, and the latest is a candidate of a set that has no winner to hand over.
    #[error(transparent)]
    NoWinner(#[from] NoWinner),
    /// It has asked nothing that could be approved or rejected.
    #[error("run {id} is not waiting for approval")]
    NotWaiting {
        /// The run.
        id: String,
    },

    /// A contract can be changed only while its run waits for a person.
    #[error("run {id} is not waiting, so its contract is fixed")]
    ContractFixed {
        /// The run.
        id: String,
    },
    /// Someone else has changed the contract since it was read.
    #[error("the contract has changed since you began, and was not overwritten")]
    ContractChanged,
    /// The new contract is too large, or is not text.
    #[error("a contract is text of less than 2 MiB")]
    ContractNotText,
    /// The run has a contract, and the new one is empty.
    #[error("an empty contract would not replace the run's")]
    ContractEmpty,
    /// The result was approved with a contract that it was not built to.
    #[error("the contract has been edited, and no agent would see that before the run converges")]
    ContractEditedTooLate,

    /// A follow-up was asked of a run that is working or was cut off.
    #[error("run {id} has not ended")]
    NotEnded {
        /// The run.
        id: String,
    },
    /// A follow-up was asked of a run without a result.
    #[error("run {id} has no result to build on")]
    NothingToBuildOn {
        /// The run.
        id: String,
        /// For a landing, the run that it lands.
        lands: Option<String>,
    },
    /// Its result was asked for, but it never got as far as delivering one.
    #[error("run {id} was cut off")]
    CutOff {
        /// The run.
        id: String,
    },
    /// Its result was asked for, but it only proved another run's.
    #[error("run {id} is a landing")]
    IsALanding {
        /// The run.
        id: String,
    },
    /// Its result was asked for, but its agents were stubs.
    #[error("run {id} is a dry run")]
    IsADryRun {
        /// The run.
        id: String,
    },
    /// No run was named, and the latest that is left may not be the one that the user means.
    #[error("runs after {id} have been cleaned away, so it is not taken for the latest")]
    NotTheLatest {
        /// The latest run that is left.
        id: String,
    },
    /// Its result was asked for, but it only judged someone's work.
    #[error("run {id} only reviewed, so it has no result of its own")]
    OnlyReviewed {
        /// The run.
        id: String,
    },
    /// A person has discarded its result.
    #[error("run {id} was discarded")]
    Discarded {
        /// The run.
        id: String,
    },
    /// Its result was asked for, but it made none.
    #[error("run {id} has no result of its own")]
    NoResult {
        /// The run.
        id: String,
    },
}

fn where_the_work_is(branch: Option<&str>) -> String {
    branch.map(|branch| format!("; its work so far is on the branch {branch}")).unwrap_or_default()
}

impl RunError {
    /// Whether the request itself is wrong, whatever state the run is in.
    pub fn is_usage(&self) -> bool {
        matches!(
            self,
            Self::EmptyMessage | Self::MessageTooLong { .. } | Self::NoRoomForMessage { .. }
        )
    }
}
