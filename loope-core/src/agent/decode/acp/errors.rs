//! What an agent's errors mean. The protocol has a code only for a missing login.

use crate::agent::decode::json::Json;
use crate::agent::decode::trouble::{classify, states_a_missing_login, status_after, status_in};
use crate::agent::decode::turn::{TEXT, other};
use crate::agent::{Failure, FailureKind};

const AUTHENTICATION_REQUIRED: i64 = -32000;

/// The failure that a JSON-RPC `error` stands for.
pub(super) fn of_a_request(error: Json<'_>, now: u64) -> Failure {
    let [code, message, data] = error.pick(["code", "message", "data"]);
    // The message is often just "Internal error", and the cause is in the data.
    let details = data.pick(["details", "message", "error"]).into_iter().chain([data]);
    let details = details.map(|it| it.text(TEXT)).find(|text| !text.trim().is_empty());
    let message = match (message.text(TEXT), details) {
        (message, Some(details)) if !message.contains(&details) => format!("{message}: {details}"),
        (message, _) if message.trim().is_empty() => "the agent answered with an error".into(),
        (message, _) => message,
    };
    let status = status(&message);
    let failure = classify(message, "", status, now);
    // Other JSON-RPC servers use this code for any error of their own, so clearer words win.
    let needs_a_login = code.value(TEXT).is_some_and(|code| code == AUTHENTICATION_REQUIRED);
    if needs_a_login && failure.kind == FailureKind::Other {
        return Failure { kind: FailureKind::Login, ..failure };
    }
    failure
}

/// The failure that `words` stand for, which came in the place of an answer. They may be the model's
/// own, as in `Error: users who are not logged in can reach /admin`. A wrong guess would stop a run, or
/// have it wait and pay for hours. So they have to name an HTTP status, or state the missing login.
pub(super) fn in_an_answer(words: String, now: u64) -> Failure {
    match status(&words) {
        status @ Some(_) => classify(words, "", status, now),
        None if states_a_missing_login(&words) => Failure::new(FailureKind::Login, words),
        None => other(words),
    }
}

/// As in `Error: 400 bad request`, `Last error: 503` and `(HTTP 401)`.
fn status(message: &str) -> Option<u64> {
    let words = message.to_ascii_lowercase();
    status_in(&words).or_else(|| status_after(&words, &["error: ", "http "]))
}
