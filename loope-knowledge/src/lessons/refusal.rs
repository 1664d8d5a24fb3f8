//! Why a lesson is not admitted.

use crate::text::{looks_secret, plain_line};

pub(super) const MOST_LESSONS: usize = 2000;

/// Why a lesson was not stored.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LessonRefusal {
    /// It is not a lesson, or one of its parts cannot be used.
    #[error("{0}")]
    Malformed(String),
    /// It would put a secret into prompts.
    #[error("it holds what looks like a secret")]
    Secret,
    /// The pattern has no distinctive word.
    #[error("the pattern is generic: it would match unrelated errors")]
    Generic,
    /// The pattern could never fire.
    #[error("the pattern does not occur in the evidence, as whole words")]
    NotInEvidence,
    /// Nothing shows that the advice works.
    #[error("the turn that proposed it fixed no such failure or finding")]
    NotFixed,
    /// The rule would not have caught the mistake.
    #[error("the rule does not fire on the rejected change")]
    QuietOnRejected,
    /// The rule does not tell the mistake from its fix.
    #[error("the rule fires on the accepted change too")]
    FiresOnAccepted,
    /// The rule fires on the project's ordinary work.
    #[error("the rule fires on {fired} of the last {commits} commits")]
    #[non_exhaustive]
    Noisy {
        /// On how many recent commits it fires.
        fired: usize,
        /// How many were tried.
        commits: usize,
    },
    /// An import displaces nothing.
    #[error("the store is full, at {MOST_LESSONS} lessons")]
    Full,
}

pub(super) fn checked_line(
    field: &str,
    text: &str,
    longest: usize,
) -> Result<String, LessonRefusal> {
    let line = plain_line(text, longest).ok_or_else(|| {
        LessonRefusal::Malformed(match text.trim().is_empty() {
            true => format!("the {field} is empty"),
            false => format!("the {field} must be one line of at most {longest} plain characters"),
        })
    })?;
    if looks_secret(&line) { Err(LessonRefusal::Secret) } else { Ok(line) }
}
