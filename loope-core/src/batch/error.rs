use crate::tasks::Problem;

/// Why a batch was refused, or could not do something for one of its tasks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BatchError {
    /// The settings for all tasks name one branch for their results.
    #[error("each task of a batch gets its own branch")]
    OneBranchForAll,
    /// A task is set to work in the checkout.
    #[error("the tasks of a batch cannot work in place, since they cannot share the checkout")]
    InPlace,
    /// Issues are to land on one branch.
    #[error("each issue gets its own branch, by which other clones know that it is done")]
    IssuesOnOneBranch,
    /// Git allows no branch `loope/issue-12` beside one that is called `loope`.
    #[error(
        "{remote} has a branch called loope, so it cannot have those that show which issues are done"
    )]
    NoRoomForIssues {
        /// Its name or address.
        remote: String,
    },
    /// The tasks are to land on a branch, and the project has no git.
    #[error("a plan needs a git repository")]
    PlanWithoutGit,
    /// The branch to land on is a remote's, such as `origin/main`.
    #[error("{branch} is on a remote")]
    BranchOnRemote {
        /// The branch.
        branch: String,
    },
    /// Git does not allow the name of the branch to land on.
    #[error("{branch} is no name for a branch")]
    BadBranchName {
        /// The name.
        branch: String,
    },
    /// The branch to land on cannot be created or moved.
    #[error("cannot make {branch}: {reason}")]
    BranchNotMade {
        /// The branch.
        branch: String,
        /// What stands in the way.
        reason: String,
    },
    /// Only remotes have the branch to land on, and they have it at different commits.
    #[error("remotes differ on {branch}")]
    RemotesDiffer {
        /// The branch.
        branch: String,
    },
    /// The plan's default branch has unmerged tasks, and none of them is this plan's.
    #[error("{branch} has the tasks of another plan, or of this one under another title")]
    AnotherPlan {
        /// The branch.
        branch: String,
    },
    /// The plan has no open task, and no branch to review.
    #[error("{}", Problem::NothingOpen)]
    NothingOpen,
    /// The results are to be pushed, and the project has no git.
    #[error("a folder without git has no branches to push")]
    PushWithoutGit,
    /// A result would take the user's uncommitted work to the remote.
    #[error("a result that is based on uncommitted work is never pushed")]
    UncommittedBase,
    /// The remote to push to does not answer.
    #[error("the remote {remote} cannot be reached: {reason}")]
    RemoteUnreachable {
        /// Its name or address.
        remote: String,
        /// What git said.
        reason: String,
    },
    /// The remote has other commits under both names that a result may take.
    #[error("{remote} has other work on both {} and {}", branches[0], branches[1])]
    RemoteBranchesTaken {
        /// Its name or address.
        remote: String,
        /// The two names.
        branches: [String; 2],
    },
    /// Someone deleted the plan's branch while the batch worked.
    #[error("the branch {branch} is gone")]
    BranchGone {
        /// The branch.
        branch: String,
    },
    /// The batch was cancelled.
    #[error("the batch was interrupted")]
    Interrupted,
    /// Another process is running this batch.
    #[error("the batch {name} is already running")]
    AlreadyRunning {
        /// The batch's name.
        name: String,
    },
    /// No batch of this name has been run in the project.
    #[error("there is no batch {name}")]
    NoSuchBatch {
        /// The name.
        name: String,
    },
    /// The process of a batch that was being watched died.
    #[error("the batch {name} stopped before its end")]
    Died {
        /// The batch's name.
        name: String,
    },
}

impl BatchError {
    /// Whether the request is at fault, rather than the state of things.
    pub fn is_usage(&self) -> bool {
        !matches!(
            self,
            Self::RemoteBranchesTaken { .. }
                | Self::BranchGone { .. }
                | Self::Interrupted
                | Self::AlreadyRunning { .. }
                | Self::NoSuchBatch { .. }
                | Self::Died { .. }
        )
    }
}
