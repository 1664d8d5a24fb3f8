//! Why a run or loop does not start.

use crate::text::bytes_text;

/// What is wrong with a request to start a run or a loop. It is found before anything is spent.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant says what its fields are")]
pub enum StartError {
    /// The folder at `path` cannot be read. `problem` is what the system said.
    #[error("cannot work in {path}: {problem}")]
    NoSuchFolder { path: String, problem: String },
    /// There is no home folder to keep workspaces in, and no other has been named.
    #[error("HOME is not set")]
    NoHome,
    /// `folder` lies inside the unrelated repository at `top`, such as one of dotfiles.
    #[error("{top}/{folder} lies in the repository at {top}, which has none of its files")]
    ForeignFolder { top: String, folder: String },

    /// The requirement has no words.
    #[error("the requirement is empty")]
    EmptyRequirement,
    /// The requirement has `size` bytes, and the prompts of `agent` have room for `limit`.
    #[error(
        "the requirement is {}, over the limit of {} for {agent}",
        bytes_text(*size as u64),
        bytes_text(*limit as u64)
    )]
    RequirementTooLarge { size: usize, limit: usize, agent: String },
    /// A file that the setting `prompts` names has this `problem`.
    #[error("prompts: {problem}")]
    PromptFile { problem: String },

    /// A check runs through `manager`, such as Poetry, and no `setup` installs its environment.
    #[error("a check needs {manager}'s environment, and nothing installs one in a workspace")]
    NoEnvironment { manager: String },
    /// A manifest or a command names the relative `path`, which is further off than beside the project.
    #[error("the project depends on {path}, which cannot be reached from a workspace")]
    FarDependency { path: String },

    /// A branch is named for the result, but the project is a plain folder.
    #[error("a folder without git has no branches")]
    BranchWithoutGit,
    /// Git allows no `branch` of this name.
    #[error("the branch {branch}: git does not allow that name")]
    BranchNotAllowed { branch: String },
    /// Git could not store a `branch` of this name.
    #[error("the branch {branch}: it is too long for a file's name")]
    BranchTooLong { branch: String },
    /// The `existing` branch is `branch` itself, or git cannot have both, as with `fix` and `fix/one`.
    #[error("the result cannot go on {branch}: the branch {existing} exists")]
    BranchExists { branch: String, existing: String },

    /// `name` is no branch, tag or commit.
    #[error("{name}: there is no such commit")]
    NoSuchCommit { name: String },
    /// The setting `base` is `name`, which is no branch, tag or commit.
    #[error("the base {name}: there is no such commit")]
    NoSuchBase { name: String },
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
