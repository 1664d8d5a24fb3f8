use loope_core::text::TextError;

/// Why a text that the user gave, such as a requirement or a plan, cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileError {
    /// It is missing, is no regular file, or the system refused to read it.
    #[error("{name}: {source}")]
    #[non_exhaustive]
    Unreadable {
        /// Its path, or what else it is called.
        name: String,
        /// What the system said.
        source: std::io::Error,
    },
    /// It is over the limit of 4 MiB.
    #[error("{name}: it is larger than the limit of 4 MiB")]
    #[non_exhaustive]
    TooLarge {
        /// Its path, or what else it is called.
        name: String,
    },
    /// It is neither UTF-8 nor UTF-16 with a byte order mark.
    #[error("{name}: {source}")]
    #[non_exhaustive]
    NotText {
        /// Its path, or what else it is called.
        name: String,
        /// Where decoding failed.
        source: TextError,
    },
}

impl FileError {
    /// Always true: the user has to name another file, or mend this one.
    pub fn is_usage(&self) -> bool {
        true
    }
}
