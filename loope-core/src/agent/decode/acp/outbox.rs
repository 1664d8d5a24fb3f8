//! The JSON-RPC lines that wait to be written to the agent.

use serde_json::{Value, json};

use crate::agent::decode::json::Json;
use crate::agent::decode::turn::BRIEF;

/// The most bytes of answers in one turn: some 100,000 of them. An agent that asks and never reads
/// could otherwise fill the memory of whoever holds its pipe.
const MOST_ANSWERED: usize = 16 << 20;
const METHOD_NOT_FOUND: i32 = -32601;

/// What Loope asks. The number is the request's id.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Request {
    Initialize = 1,
    Session = 2,
    Model = 3,
    Prompt = 4,
    Reminder = 5,
}

impl Request {
    pub(super) fn has_id(self, id: Json<'_>) -> bool {
        id.number() == Some(f64::from(self as u8))
    }
}

#[derive(Debug, Default)]
pub(super) struct Outbox {
    lines: Vec<u8>,
    answered_bytes: usize,
}

impl Outbox {
    pub(super) fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.lines)
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.answered_bytes > MOST_ANSWERED
    }

    pub(super) fn request(&mut self, request: Request, method: &str, params: Value) {
        self.add(
            &json!({"jsonrpc": "2.0", "id": request as u8, "method": method, "params": params}),
        );
    }

    pub(super) fn answer(&mut self, id: Json<'_>, result: Value) {
        self.respond(id, "result", result);
    }

    /// For an agent's private methods, and for the files and terminals that Loope does not offer.
    pub(super) fn refuse(&mut self, id: Json<'_>) {
        self.respond(id, "error", json!({"code": METHOD_NOT_FOUND, "message": "Method not found"}));
    }

    fn respond(&mut self, id: Json<'_>, key: &str, value: Value) {
        // Any other id is none that the protocol allows, so no answer could name it.
        let id = id.value(BRIEF).filter(|id| id.is_string() || id.is_i64());
        if let Some(id) = id {
            self.answered_bytes += self.add(&json!({"jsonrpc": "2.0", "id": id, key: value}));
        }
    }

    /// Returns the line's length.
    fn add(&mut self, message: &Value) -> usize {
        let line = format!("{message}\n");
        self.lines.extend_from_slice(line.as_bytes());
        line.len()
    }
}
