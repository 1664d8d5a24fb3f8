use std::path::PathBuf;

use loope_core::text::paths::listed;

/// Why Loope cannot work with this folder, its repository or this machine's git.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RepositoryError {
    /// The `git` program cannot be found.
    #[error("git cannot be started: it is not on PATH, or its folder is gone")]
    GitMissing,
    /// This git cannot merge without a checkout.
    #[error("this needs git 2.38 or later")]
    GitTooOld,
    /// Git has no name or address to commit with.
    #[error("git does not know who you are")]
    NoIdentity,
    /// Git refuses the folder, as it does one that another user owns.
    #[error("git cannot work here: {message}")]
    #[non_exhaustive]
    Unusable {
        /// What git said.
        message: String,
    },
    /// The request needs branches, and the project is a folder without git.
    #[error("{what} needs a git repository")]
    #[non_exhaustive]
    NotGit {
        /// What was asked for.
        what: String,
    },
    /// The folder has no git, and is the user's home or `/`.
    #[error("{} is not a project, and a run would copy all of it", folder.display())]
    #[non_exhaustive]
    NotAProject {
        /// That folder.
        folder: PathBuf,
    },
    /// `.loope` is a symbolic link, which a stranger's repository could point anywhere.
    #[error("{} is a symbolic link, and Loope does not trust records behind one", path.display())]
    #[non_exhaustive]
    LinkedRecords {
        /// The link.
        path: PathBuf,
    },
    /// A file in `.loope` is committed, so a stranger may have written it.
    #[error("git tracks {path}, and Loope does not trust records that come with a repository")]
    #[non_exhaustive]
    TrackedRecords {
        /// The first such file.
        path: String,
    },
    /// An agent or a check asked for what only a person may do, such as an approval.
    #[error("this was called from inside a step of one of this project's runs")]
    InsideAStep,
    /// The checkout has a pipe in the place of one of git's files, such as `.gitignore`.
    #[error("{} is a pipe, on which git waits for ever", path.display())]
    #[non_exhaustive]
    Pipe {
        /// The pipe.
        path: PathBuf,
    },
    /// A step made files that this user may not remove, as a container that runs as root does.
    #[error("a step left what Loope may not remove: {}", listed(paths))]
    #[non_exhaustive]
    Unremovable {
        /// The workspace or checkout.
        folder: PathBuf,
        /// The files, relative to it.
        paths: Vec<String>,
    },
}

impl RepositoryError {
    /// Whether Loope was started in the wrong place, or git is not set up for it.
    pub fn is_usage(&self) -> bool {
        !matches!(self, Self::InsideAStep | Self::Pipe { .. } | Self::Unremovable { .. })
    }
}
