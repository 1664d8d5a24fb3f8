use loope_knowledge::{FactRefusal, FormatError, LessonRefusal};

/// Why something was not added to the project's memory.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KnowledgeError {
    /// The claim or its check does not make a fact.
    #[error("that is not stored as a fact: {0}")]
    FactRefused(FactRefusal),
    /// The command that was to prove a fact failed.
    #[error("the command failed ({ending}) {said}")]
    #[non_exhaustive]
    CheckFailed {
        /// How it ended, such as `exit 1`.
        ending: String,
        /// An excerpt of its output, on one line.
        said: String,
    },
    /// The pattern, the fix or the evidence does not make a lesson.
    #[error("that is not stored as a lesson: {0}")]
    LessonRefused(LessonRefusal),
    /// The text to import is neither an export nor a legacy file.
    #[error("nothing was imported: {problem}")]
    #[non_exhaustive]
    NotAnExport {
        /// What is wrong with it.
        problem: String,
    },
    /// The facts to import do not have the form of facts.
    #[error("the facts cannot be read: {0}")]
    UnreadableFacts(FormatError),
}

impl KnowledgeError {
    /// Always false: the request was well formed, and its content was refused.
    pub fn is_usage(&self) -> bool {
        false
    }
}
