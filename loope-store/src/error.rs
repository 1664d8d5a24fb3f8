use std::io;
use std::path::{Path, PathBuf};

/// A file that could not be used, and why.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The system refused.
    #[error("{}: {source}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        source: io::Error,
    },
    /// The path is a symbolic link, which could lead anywhere.
    #[error("{} is a symbolic link, and Loope does not go through one here", .0.display())]
    Link(PathBuf),
    /// The file cannot be parsed. It has been left as it is.
    #[error("{} cannot be read: {problem}", path.display())]
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        problem: String,
    },
    /// A newer release wrote the file.
    #[error("{} has format {found}, which is from a newer Loope; upgrade to read it", path.display())]
    #[non_exhaustive]
    Newer {
        /// The file.
        path: PathBuf,
        /// Its format number.
        found: u64,
    },
    /// A run uses a setting or an event that this release lacks, and so could not obey.
    #[error("{} has {what}, which this Loope does not know; upgrade to go on with it", path.display())]
    #[non_exhaustive]
    Unknown {
        /// The run's journal.
        path: PathBuf,
        /// Such as "the setting `sandbox`".
        what: String,
    },
}

pub(crate) type Result<T> = std::result::Result<T, StoreError>;

impl StoreError {
    #[doc(hidden)]
    pub fn io(path: impl Into<PathBuf>, source: impl Into<io::Error>) -> Self {
        Self::Io { path: path.into(), source: source.into() }
    }

    #[doc(hidden)]
    pub fn damaged(path: impl Into<PathBuf>, problem: impl ToString) -> Self {
        Self::Damaged { path: path.into(), problem: problem.to_string() }
    }

    /// Refuses `json` if it carries a `format` above `known`.
    pub(crate) fn refuse_newer(path: &Path, json: &[u8], known: u32) -> Result<()> {
        #[derive(serde::Deserialize)]
        struct Versioned {
            format: u64,
        }
        match serde_json::from_slice(json) {
            Ok(Versioned { format }) if format > known.into() => {
                Err(Self::Newer { path: path.into(), found: format })
            }
            _ => Ok(()),
        }
    }

    /// The kind of the system's error, if it is one.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        match self {
            Self::Io { source, .. } => Some(source.kind()),
            _ => None,
        }
    }
}
