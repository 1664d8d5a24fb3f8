//! Why a run or loop does not start.

use crate::text::bytes_text;

/// What is wrong with a request to start a run or a loop. It is found before anything is spent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The folder to work in cannot be read.
    #[error("cannot work in {path}: {problem}")]
    NoSuchFolder {
        /// The folder as it was given.
        path: String,
        /// What the system said.
        problem: String,
    },
    /// There is no home folder to keep workspaces in, and no other has been named.
    #[error("HOME is not set")]
    NoHome,
    /// The folder lies inside an unrelated repository, such as one of dotfiles.
    #[error("{top}/{folder} lies in the repository at {top}, which has none of its files")]
    ForeignFolder {
        /// The path of the repository's top.
        top: String,
        /// The folder, relative to that.
        folder: String,
    },

    /// An agent or a check that Loope runs has called it in turn.
    #[error("this is a step of a Loope run, and a step may start no further run")]
    InsideAStep,
    /// A sandbox around Loope, or the folder's own mode, keeps it from writing where it has to.
    #[error("Loope may not write in {folder} ({problem}), as happens inside an agent's sandbox")]
    Unwritable {
        /// The git folder, or where the records or the workspaces are to go.
        folder: String,
        /// What the system said.
        problem: String,
    },
    /// A sandbox around Loope forbids network sockets.
    #[error("a sandbox around this command forbids the network, so no agent could reach its model")]
    NoNetwork,
    /// Work is to go on in the background, but every process here ends with the command.
    #[error("the sandbox or container around this command ends with it, and would kill the work")]
    EndsWithTheCommand,

    /// The requirement has no words.
    #[error("the requirement is empty")]
    EmptyRequirement,
    /// The requirement does not fit an agent's prompt.
    #[error(
        "the requirement is {}, over the limit of {} for {agent}",
        bytes_text(*size as u64),
        bytes_text(*limit as u64)
    )]
    RequirementTooLarge {
        /// Its size in bytes.
        size: usize,
        /// The most bytes that fit.
        limit: usize,
        /// The agent.
        agent: String,
    },
    /// A file that the setting `prompts` names cannot be used.
    #[error("prompts: {problem}")]
    PromptFile {
        /// What is wrong with it.
        problem: String,
    },

    /// A check runs through a tool such as Poetry, and no `setup` installs its environment.
    #[error("a check needs {manager}'s environment, and nothing installs one in a workspace")]
    NoEnvironment {
        /// The package manager, such as `poetry`.
        manager: String,
    },
    /// A manifest or a command names a path that is further off than beside the project.
    #[error("the project depends on {path}, which cannot be reached from a workspace")]
    FarDependency {
        /// The relative path.
        path: String,
    },

    /// A branch is named for the result, but the project is a plain folder.
    #[error("a folder without git has no branches")]
    BranchWithoutGit,
    /// Git allows no branch of this name.
    #[error("the branch {branch}: git does not allow that name")]
    BranchNotAllowed {
        /// The name that was asked for.
        branch: String,
    },
    /// Git could not store a branch of this name.
    #[error("the branch {branch}: it is too long for a file's name")]
    BranchTooLong {
        /// The name that was asked for.
        branch: String,
    },
    /// The branch exists, or git cannot have it beside another, as with `fix` and `fix/one`.
    #[error("the result cannot go on {branch}: the branch {existing} exists")]
    BranchExists {
        /// The name that was asked for.
        branch: String,
        /// The branch that is in the way.
        existing: String,
    },

    /// A name is no branch, tag or commit.
    #[error("{name}: there is no such commit")]
    NoSuchCommit {
        /// The name as it was given.
        name: String,
    },
    /// The setting `base` names no branch, tag or commit.
    #[error("the base {name}: there is no such commit")]
    NoSuchBase {
        /// The name as it was given.
        name: String,
    },
    /// The setting `base` is given for a follow-up.
    #[error("a follow-up starts from its run's result")]
    BaseOfAFollowUp,
    /// A review has no `base`, and none can be guessed.
    #[error("no branch stands out as the default")]
    NoDefaultBranch,
    /// The work to review and its base have no commit in common.
    #[error("the work shares no history with its base")]
    NoSharedHistory,
    /// The work to review is the same as its base.
    #[error("there is nothing to review: the work does not differ from its base")]
    NothingToReview,
}

impl StartError {
    /// Whether the request or a setting is at fault, as it is for each of these causes.
    pub fn is_usage(&self) -> bool {
        true
    }
}
