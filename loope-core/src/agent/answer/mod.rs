//! What an agent answered, read so that every doubt fails closed.

mod fields;
mod json;
mod markdown;
mod verdict;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::fields::Object;
use self::verdict::Votes;
use crate::text::{head, tail};

const ABRIDGED_BYTES: usize = 32 * 1024;

/// A reviewer's or verifier's judgement of a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Verdict {
    /// The change may land.
    Pass,
    /// The change has a defect.
    Block,
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// Blocks the change.
    Defect,
    /// Is reported and does not block.
    Note,
}

/// Where a finding stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FindingState {
    /// Not yet dealt with.
    #[default]
    Open,
    /// Fixed by a revision.
    Resolved,
    /// Ruled not to be a fault.
    Dismissed,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Block => "block",
        })
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Defect => "defect",
            Self::Note => "note",
        })
    }
}

impl fmt::Display for FindingState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Open => "open",
            Self::Resolved => "resolved",
            Self::Dismissed => "dismissed",
        })
    }
}

/// A finding as an agent raised it, before it has an id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Raised {
    /// What is wrong.
    pub text: String,
    /// The file that it is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line, or the first of several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    /// `None` when the agent gave none, or a word that is not known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub severity: Option<Severity>,
}

/// A verifier's ruling on one finding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ruling {
    /// The finding, spelled like `F3`. An id of any other kind is kept as written.
    pub id: String,
    /// Open unless the ruling clearly says otherwise.
    pub state: FindingState,
    /// Why.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

/// An implementer's objection to a finding.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dispute {
    /// The finding, spelled like `F3`, if one is named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Why the finding is wrong.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
}

/// What a standing loop should do after a tick.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TickDecision {
    /// Run another tick.
    Continue,
    /// The goal is met.
    Done,
    /// A person has to decide.
    Ask,
}

/// Everything that Loope takes from an agent's final message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answer {
    /// The whole final message.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// `None` when there was none, or more than one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// Never empty with a block: the message itself stands in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Raised>,
    /// At most one for each id.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rulings: Vec<Ruling>,
    /// Findings that the implementer objects to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub disputes: Vec<Dispute>,
    /// What the agent needs a person to say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// Proposed facts, not yet validated.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<Value>,
    /// Proposed lessons, not yet validated.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lessons: Vec<Value>,
    /// A tick's score; always finite.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
    /// A tick's decision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<TickDecision>,
    /// What the next tick should work on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

impl Answer {
    /// Reads the CLI's `structured` output or, when that holds no answer, the final `message`.
    pub fn parse(message: &str, structured: Option<&str>) -> Answer {
        let structured = structured.map(trim).unwrap_or_default();
        let Object { mut answer, votes } = Object::read(structured).unwrap_or_else(|| {
            let mut recovered = recover(message);
            if structured.starts_with('{') && !json::is_valid(structured) {
                recovered.votes.doubt();
            }
            recovered
        });
        answer.text = message.to_owned();
        answer.verdict = votes.verdict();
        if answer.verdict == Some(Verdict::Block) && answer.findings.is_empty() {
            let text = if trim(message).is_empty() { structured } else { trim(message) };
            answer.findings.push(Raised { text: text.to_owned(), ..Raised::default() });
        }
        answer
    }

    /// Cuts long texts short, since a run holds all of its answers in memory. No verdict, finding
    /// or ruling is dropped.
    pub(crate) fn abridge(&mut self) {
        if self.text.len() > ABRIDGED_BYTES {
            self.text = tail(self.prose(), ABRIDGED_BYTES).into();
        }
        let mut texts: Vec<_> = (self.findings.iter_mut().map(|finding| &mut finding.text))
            .chain(self.rulings.iter_mut().map(|ruling| &mut ruling.reason))
            .chain(self.disputes.iter_mut().map(|dispute| &mut dispute.reason))
            .chain(&mut self.question)
            .collect();
        // Shortest first, so that what they do not need goes to the long ones.
        texts.sort_by_key(|text| text.len());
        let mut room = 2 * ABRIDGED_BYTES;
        for (left, text) in (1..=texts.len()).rev().zip(texts) {
            let kept = head(text, room / left);
            room -= kept.len();
            if kept.len() < text.len() {
                *text = format!("{kept}… (the rest is in the step's result.md)");
            }
        }
    }

    /// The message less the answer object that ends it.
    pub fn prose(&self) -> &str {
        trim(split_object(&self.text).map_or(&self.text, |(prose, _)| prose))
    }
}

fn trim(text: &str) -> &str {
    text.trim_start_matches('\u{feff}').trim()
}

fn split_object(message: &str) -> Option<(&str, Object)> {
    let (prose, object) = markdown::closing_object(message.trim_start_matches('\u{feff}'))?;
    Some((prose, Object::read(object)?))
}

fn recover(message: &str) -> Object {
    if let Some((prose, mut object)) = split_object(message) {
        object.votes.add(verdict::in_lines(prose));
        return object;
    }
    let mut votes = verdict::in_lines(message);
    // An object just above the closing verdict line is the answer's body if the two agree. If not
    // it may be a mere example, so it can cast doubt on a pass but never give one.
    let above = verdict::above_closing_line(message).and_then(split_object);
    match above.map(|(_, object)| object) {
        Some(body) if body.votes == votes || body.votes == Votes::default() => {
            return Object { votes, ..body };
        }
        Some(_) => votes.doubt(),
        None => {}
    }
    Object { votes, ..Object::default() }
}

#[test]
fn abridging_cuts_only_what_is_long() {
    let long = "é".repeat(200_000);
    let object = serde_json::json!({ "verdict": "block", "findings": [long, "Short."] });
    let mut answer = Answer::parse(&format!("{long} The end.\n\n{object}"), None);
    answer.abridge();
    assert!(serde_json::to_string(&answer).unwrap().len() < 4 * ABRIDGED_BYTES);
    assert!(answer.prose().ends_with("The end.") && answer.findings[0].text.contains("result.md"));
    assert_eq!((answer.verdict, &*answer.findings[1].text), (Some(Verdict::Block), "Short."));
}
