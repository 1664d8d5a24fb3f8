mod agent;
mod file;
mod init;
mod knowledge;
mod repository;
mod sandbox;
mod workspace;

use std::io::ErrorKind;

use loope_core::batch::BatchError;
use loope_core::issue::IssueError;
pub use loope_core::landing::HandoverError;
use loope_core::landing::HandoverFailure;
use loope_core::loops::LoopError;
use loope_core::project::StartError;
use loope_core::run::RunError;
use loope_core::settings::SettingsError;
use loope_core::tasks::TaskFileError;
use loope_store::StoreError;

pub use self::agent::AgentError;
pub use self::file::FileError;
pub use self::init::InitError;
pub use self::knowledge::KnowledgeError;
pub use self::repository::RepositoryError;
pub use self::sandbox::SandboxError;
pub use self::workspace::WorkspaceError;
use crate::process::ProcessError;

/// Git names no cause when it cannot fill the lock file of a ref, which it has just created.
const GIT_OUT_OF_SPACE: [&str; 4] =
    ["No space left", "Out of diskspace", "quota exceeded", "couldn't write '"];

pub(crate) type Result<T> = std::result::Result<T, Error>;

/// Why something could not be done. A run that ends badly is no error: it is a
/// [`Record`](crate::record::Record) with a stop reason.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting cannot be used.
    #[error(transparent)]
    Settings(#[from] SettingsError),
    /// A text that the user gave cannot be read.
    #[error(transparent)]
    File(#[from] FileError),
    /// A file of tasks cannot be used.
    #[error(transparent)]
    TaskFile(#[from] TaskFileError),
    /// An issue cannot be taken as a requirement.
    #[error(transparent)]
    Issue(#[from] IssueError),
    /// A run or loop cannot start. Nothing was spent.
    #[error(transparent)]
    Start(#[from] StartError),
    /// A run does not exist, or the request does not fit the state that it is in.
    #[error(transparent)]
    Run(#[from] RunError),
    /// A batch was refused, or cannot be found.
    #[error(transparent)]
    Batch(#[from] BatchError),
    /// One task of a batch could not start, so the batch was refused.
    #[error("{place}: {source}")]
    #[non_exhaustive]
    InTask {
        /// The task's file and line.
        place: String,
        /// The cause.
        source: Box<Error>,
    },
    /// A standing loop does not exist, or the request does not fit it.
    #[error(transparent)]
    Loop(#[from] LoopError),
    /// An agent cannot be called.
    #[error(transparent)]
    Agent(#[from] AgentError),
    /// Steps cannot be confined.
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    /// The folder, its repository or git is not fit for the request.
    #[error(transparent)]
    Repository(#[from] RepositoryError),
    /// Something was not added to the project's memory.
    #[error(transparent)]
    Knowledge(#[from] KnowledgeError),
    /// A workspace, or the checkout, cannot be worked in.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// A result was not landed, applied or pushed.
    #[error(transparent)]
    Handover(#[from] HandoverError),
    /// A landing failed after it had moved the branch. Each of the new commits is proven.
    #[error("{branch} has moved up to {:.12}, but {source}", commits.last().map_or("", String::as_str))]
    #[non_exhaustive]
    PartlyLanded {
        /// The branch.
        branch: String,
        /// The commits that it has gained, oldest first.
        commits: Vec<String>,
        /// What kept the landing from finishing.
        source: Box<Error>,
    },
    /// The work is on the remote, but its pull request could not be opened, updated or recorded.
    #[error("the work is pushed to {remote} as {branch}, but {source}")]
    #[non_exhaustive]
    Pushed {
        /// The remote.
        remote: String,
        /// The branch there.
        branch: String,
        /// What failed after the push.
        source: Box<Error>,
    },
    /// A first `loope.toml` was not written.
    #[error(transparent)]
    Init(#[from] InitError),
    /// A file could not be read or written.
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A git command failed.
    #[error("git {command} failed: {message}")]
    #[non_exhaustive]
    Git {
        /// The subcommand.
        command: String,
        /// What git said.
        message: String,
    },
    /// A git command was interrupted or killed, or passed its deadline.
    #[error("git {command} did not finish: {how}")]
    #[non_exhaustive]
    GitUnfinished {
        /// The subcommand.
        command: String,
        /// How it ended.
        how: String,
    },
    /// A child process could not be run.
    #[error(transparent)]
    Process(#[from] ProcessError),
    /// A run could not go on. Its journal is whole, so it can be resumed.
    #[error("run {id} had to stop: {source}")]
    #[non_exhaustive]
    Halted {
        /// The run.
        id: String,
        /// The cause.
        source: Box<Error>,
    },
}

#[doc(hidden)]
impl From<HandoverFailure<Self>> for Error {
    fn from(failure: HandoverFailure<Self>) -> Self {
        match failure {
            HandoverFailure::Early(error) => error,
            HandoverFailure::AfterLanding { branch, commits, cause } => {
                Self::PartlyLanded { branch, commits, source: Box::new(cause) }
            }
            HandoverFailure::AfterPush { remote, branch, cause } => {
                Self::Pushed { remote, branch, source: Box::new(cause) }
            }
        }
    }
}

impl Error {
    /// Whether a flag, a setting or a missing program is at fault: exit code 2 rather than 1.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Settings(_) | Self::TaskFile(_) | Self::Issue(_) => true,
            Self::Loop(error) => error.is_usage(),
            Self::Batch(error) => error.is_usage(),
            Self::InTask { source, .. } => source.is_usage(),
            Self::File(error) => error.is_usage(),
            Self::Start(error) => error.is_usage(),
            Self::Run(error) => error.is_usage(),
            Self::Agent(error) => error.is_usage(),
            Self::Sandbox(error) => error.is_usage(),
            Self::Repository(error) => error.is_usage(),
            Self::Knowledge(error) => error.is_usage(),
            Self::Init(error) => error.is_usage(),
            Self::Handover(error) => error.is_usage(),
            Self::PartlyLanded { source, .. } | Self::Pushed { source, .. } => source.is_usage(),
            _ => false,
        }
    }

    /// Whether it was cancelled while it waited for GitHub, or for a proof of what it hands over.
    pub fn is_interrupted(&self) -> bool {
        use HandoverError::{Interrupted, InterruptedWaitingForGitHub};
        match self {
            Self::Handover(Interrupted | InterruptedWaitingForGitHub) => true,
            Self::PartlyLanded { source, .. } | Self::Pushed { source, .. } => {
                source.is_interrupted()
            }
            _ => false,
        }
    }

    /// Whether the cause is a full disk or a used-up quota, whichever part ran into it.
    pub fn is_disk_full(&self) -> bool {
        let kind = match self {
            Self::Store(error) => error.io_kind(),
            Self::Process(ProcessError::Output(error)) => Some(error.kind()),
            Self::Git { message, .. } => {
                return GIT_OUT_OF_SPACE.iter().any(|words| message.contains(words));
            }
            _ => None,
        };
        matches!(kind, Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
    }
}

#[test]
fn each_way_in_which_git_runs_out_of_space_is_a_full_disk() {
    let full = |message: &str| {
        Error::Git { command: "status".into(), message: message.into() }.is_disk_full()
    };
    assert!(full("fatal: unable to write loose object file: No space left on device"));
    assert!(full("fatal: sha1 file '/p/index.lock' write error. Out of diskspace"));
    assert!(full("fatal: cannot update ref 'HEAD': couldn't write '/p/.git/HEAD.lock'"));
    assert!(!full("fatal: Unable to create '/p/.git/index.lock': File exists."));
}
