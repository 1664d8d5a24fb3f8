use std::path::PathBuf;

/// Why a first `loope.toml` was not written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InitError {
    /// The project has one already, which is left as it is.
    #[error("{} exists", path.display())]
    Exists {
        /// That file.
        path: PathBuf,
    },
}

impl InitError {
    /// Whether the request itself is wrong.
    pub fn is_usage(&self) -> bool {
        match self {
            Self::Exists { .. } => false,
        }
    }
}
