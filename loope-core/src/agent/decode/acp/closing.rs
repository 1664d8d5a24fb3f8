//! Whether a turn's final message is an answer.
//!
//! An agent may end its turn as usual after its provider has refused the request, and pass the error
//! on as the model's words. Only the closing JSON object shows that a model has finished.

use super::errors;
use crate::agent::Failure;
use crate::agent::answer::ends_with_an_object;
use crate::agent::decode::buffers::Tail;
use crate::agent::decode::turn::{REPLY, TEXT, other};
use crate::text::secrets::Secrets;
use crate::text::{end_of, start_of};

/// How the remarks begin that an agent mixes into the model's words.
const REMARKS: [&str; 2] = ["Info: ", "Warning: "];
/// How an error begins that an agent passes on as the model's words.
const ERRORS: [&str; 4] = ["Error:", "API Error:", "exceeded retry limit", "unexpected status "];
/// The most remarks that may follow the closing object.
const MOST_REMARKS: usize = 8;
/// How much of a message a failure quotes, in bytes.
const QUOTED: usize = 1000;

/// What the agent has said since its last tool call.
#[derive(Debug)]
pub(super) struct FinalMessage {
    text: Tail,
    is_empty: bool,
    /// The id of the message that the last piece was part of, if the agent gives any.
    id: String,
    /// The last piece, if it reads as an error.
    error: Option<String>,
}

/// Why a message is no answer.
pub(super) struct Shortfall {
    /// In a few words, without the message.
    pub(super) reason: String,
    pub(super) failure: Failure,
}

impl Default for FinalMessage {
    fn default() -> Self {
        Self { text: Tail::new(REPLY), is_empty: true, id: String::new(), error: None }
    }
}

impl FinalMessage {
    pub(super) fn add(&mut self, piece: &str, id: String) {
        // Copilot opens with a remark such as `Info: Disabled tools: bash`, and ends no line after it. A
        // warning stays, since a reviewer may well begin with that word.
        let is_only_a_remark = piece
            .strip_prefix("Info: ")
            .is_some_and(|rest| !rest.is_empty() && !rest.contains(['\n', '{']));
        if piece.is_empty() || self.is_empty && is_only_a_remark {
            return;
        }
        if !self.is_empty && id != self.id {
            self.text.push(b"\n\n");
        }
        self.text.push(piece.as_bytes());
        self.is_empty = false;
        self.id = id;
        if !piece.trim().is_empty() {
            self.error = is_an_error(piece).then(|| piece.into());
        }
    }

    /// The answer, now that the turn has ended for `stop_reason`.
    pub(super) fn close(
        self,
        stop_reason: &str,
        secrets: &Secrets,
        now: u64,
    ) -> Result<String, Shortfall> {
        let text = secrets.mask(&self.text.into_text()).into_owned();
        let reason = match stop_reason {
            "end_turn" => match up_to_the_closing_object(&text) {
                Some(answer) => return Ok(answer.into()),
                None => "the agent's turn ended without the closing JSON object".to_owned(),
            },
            "" => "the agent's turn ended for no stated reason".to_owned(),
            _ => format!("the agent's turn was cut short ({stop_reason})"),
        };
        let text = text.trim();
        let error = if is_an_error(text) { Some(text) } else { self.error.as_deref() };
        let failure = match error {
            Some(error) => {
                errors::in_an_answer(start_of(&secrets.mask(error.trim()), TEXT).into(), now)
            }
            None if text.is_empty() => {
                other(format!("{reason}, also when asked again, and it said nothing"))
            }
            None => {
                other(format!("{reason}, also when asked again. It said: {}", end_of(text, QUOTED)))
            }
        };
        Err(Shortfall { reason, failure })
    }
}

fn is_an_error(text: &str) -> bool {
    ERRORS.iter().any(|start| text.trim_start().starts_with(start))
}

/// `text` without the remarks that follow its closing object. `None` if it has no such object.
fn up_to_the_closing_object(mut text: &str) -> Option<&str> {
    for _ in 0..=MOST_REMARKS {
        if ends_with_an_object(text) {
            return Some(text);
        }
        let trimmed = text.trim_end();
        let at = REMARKS.iter().filter_map(|start| trimmed.rfind(start)).max()?;
        let remark = &trimmed[at..];
        if remark.contains('\n') || ERRORS.iter().any(|start| remark.contains(start)) {
            return None;
        }
        text = &trimmed[..at];
    }
    None
}
