//! Why a result was not discarded, or not brought back.

/// Why a result was not discarded, or not brought back.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DiscardError {
    /// The run waits for a person.
    #[error("run {id} is waiting for you")]
    Waiting {
        /// The run.
        id: String,
    },
    /// Its process died, so its latest work is in no commit.
    #[error("run {id} was cut off, so no commit could bring its work back")]
    CutOff {
        /// The run.
        id: String,
    },
    /// To drop the run would not take its work off the branch that has it.
    #[error("run {id} has landed on {branch}, as {commit:.12}")]
    HasLanded {
        /// The run.
        id: String,
        /// The branch.
        branch: String,
        /// The commit there that brought its work, or the last of them.
        commit: String,
    },
    /// Another run's result has this one in it.
    #[error("run {later} builds on run {id}")]
    BuiltOn {
        /// The run that was to be discarded.
        id: String,
        /// The newest run that builds on it.
        later: String,
    },
    /// A branch that would be deleted is checked out, in some worktree.
    #[error("the branch {branch} is checked out")]
    CheckedOut {
        /// The branch.
        branch: String,
    },
    /// A branch that would be brought back has been made anew, for other work.
    #[error("there is another branch {branch} now")]
    NameTaken {
        /// The branch.
        branch: String,
    },
}
