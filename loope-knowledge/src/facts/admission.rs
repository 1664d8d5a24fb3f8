//! What may become a fact. The rules look at structure, never at wording or tense.

use serde::Deserialize;

use super::check::unindented;
use super::{Check, Content, FactState};
use crate::text::{looks_secret, plain_line};
use crate::words::{shared, stems};

const LONGEST_CLAIM: usize = 300;
const SHORTEST_TEXT: usize = 8;
const SHORTEST_COMMAND: usize = 4;
const LONGEST_CHECK: usize = 1_000;

/// A claim and its check, before they are judged.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Proposal {
    /// One line of plain text.
    pub claim: String,
    /// What establishes it.
    pub check: Check,
}

/// How widely a check's text is found in a project.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spread {
    matching: usize,
    files: usize,
}

impl Spread {
    /// The text is in `matching` of the project's `files`.
    pub fn new(matching: usize, files: usize) -> Self {
        Self { matching, files }
    }

    fn is_all_over(self) -> bool {
        self.matching > 200 || (self.matching >= 8 && self.matching.saturating_mul(5) > self.files)
    }
}

/// Why a proposal is not a fact.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says it")]
pub enum FactRefusal {
    #[error("a claim is one line of plain text, of at most {LONGEST_CLAIM} characters")]
    NotOneLine,
    #[error("the check is too short to prove anything")]
    TooShort,
    #[error("the check is longer than {LONGEST_CHECK} characters")]
    TooLong,
    #[error("the check shares no identifier or word with the claim, so it does not support it")]
    Unrelated,
    #[error("it looks as if it holds a secret")]
    Secret,
    #[error("the file must be inside the project, and its path relative to the project's top")]
    Outside,
    #[error("git ignores the file, so other checkouts do not have it")]
    Ignored,
    #[error("the file does not exist")]
    Missing,
    #[error(
        "the file is not a readable text file inside the project, is too large, or has a conflict"
    )]
    Unreadable,
    #[error("the file does not contain that text")]
    NotFound,
    #[error("the text is in {0} files, too many to say anything about this one")]
    TooCommon(usize),
    #[error("the command was not seen to succeed")]
    NotSeenToSucceed,
}

/// A proposal whose check has passed, ready for [`Facts::add`](super::Facts::add).
#[derive(Clone, Debug, PartialEq)]
pub struct Admissible(pub(super) Proposal);

impl Proposal {
    /// A proposal that has not been looked at.
    pub fn new(claim: impl Into<String>, check: Check) -> Self {
        Self { claim: claim.into(), check }
    }

    /// Applies the rules that need no file or command, and returns the proposal in its plain
    /// form. Do this before reading or running anything for it.
    pub fn well_formed(self) -> Result<Self, FactRefusal> {
        let claim = plain_line(&self.claim, LONGEST_CLAIM).ok_or(FactRefusal::NotOneLine)?;
        let (check, text, shortest) = match self.check {
            Check::File { file, contains } => {
                let text = unindented(&contains);
                (Check::file(inside(&file)?, &text), text, SHORTEST_TEXT)
            }
            Check::Command { command } => {
                (Check::command(command.trim()), command, SHORTEST_COMMAND)
            }
        };
        // A character of Chinese or Japanese says as much as a few letters.
        match text.trim().len() {
            length if length < shortest => Err(FactRefusal::TooShort),
            _ if text.chars().count() > LONGEST_CHECK => Err(FactRefusal::TooLong),
            _ if looks_secret(&claim) || looks_secret(&text) => Err(FactRefusal::Secret),
            _ if shared(&stems(&claim), &stems(&text)) == 0 => Err(FactRefusal::Unrelated),
            _ => Ok(Self { claim, check }),
        }
    }

    /// Judges a file check by its file's `content` and the `spread` of its text.
    pub fn found_in(self, content: Content<'_>, spread: Spread) -> Result<Admissible, FactRefusal> {
        let proposal = self.well_formed()?;
        match proposal.check.test(content) {
            FactState::Holds if spread.is_all_over() => {
                Err(FactRefusal::TooCommon(spread.matching))
            }
            FactState::Holds => Ok(Admissible(proposal)),
            FactState::Refuted if content == Content::Missing => Err(FactRefusal::Missing),
            FactState::Refuted => Err(FactRefusal::NotFound),
            _ => Err(FactRefusal::Unreadable),
        }
    }

    /// Judges a command check by the commands that the caller saw succeed.
    pub fn seen_among(self, succeeded: &[impl AsRef<str>]) -> Result<Admissible, FactRefusal> {
        let proposal = self.well_formed()?;
        match succeeded
            .iter()
            .any(|command| Check::command(command.as_ref().trim()) == proposal.check)
        {
            true => Ok(Admissible(proposal)),
            false => Err(FactRefusal::NotSeenToSucceed),
        }
    }
}

fn inside(path: &str) -> Result<String, FactRefusal> {
    let parts: Vec<_> = path.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
    let name = parts.last().ok_or(FactRefusal::Outside)?.to_lowercase();
    let hidden = |part: &&str| matches!(&*part.to_lowercase(), ".." | ".git" | ".loope");
    if path.starts_with('/')
        || parts.iter().any(hidden)
        || plain_line(path, LONGEST_CHECK).is_none()
    {
        return Err(FactRefusal::Outside);
    }
    let holds_keys = [".env", ".netrc", "id_rsa", "id_ed25519"].contains(&name.as_str())
        || [".pem", ".key", ".p12"].iter().any(|ending| name.ends_with(ending));
    if holds_keys { Err(FactRefusal::Secret) } else { Ok(parts.join("/")) }
}
