/// Why test results could not be read.
///
/// A runner that crashed or was killed is no error: its results so far are kept, and
/// [`Endings::unfinished`](crate::suite::Endings::unfinished) counts it.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    /// Reading the input failed.
    #[error("the test results cannot be read: {0}")]
    Io(#[from] std::io::Error),
    /// A JUnit report is not well-formed XML.
    #[error("the report is not well-formed XML: {problem}")]
    #[non_exhaustive]
    Malformed {
        /// What the XML parser said.
        problem: String,
    },
    /// There are over two million results or 72 MiB of them, or a JUnit report is over 256 MiB.
    #[error("the test results are too large to keep")]
    TooLarge,
}
