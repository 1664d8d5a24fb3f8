//! What a worker and its starter say to each other.

use std::io::{BufRead, Write};
use std::os::unix::net::UnixStream;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::failure::Failure;

/// From the worker.
#[derive(Serialize, Deserialize)]
pub(super) enum Report {
    Begun(String),
    Failed(Failure),
}

/// From the starter: the work may go on without it.
#[derive(Serialize, Deserialize)]
pub(super) struct Leave;

/// Writes `message` as one line. If the other process is gone, the write fails; that is ignored here,
/// since [`receive`] then returns `None`.
pub(super) fn send(mut socket: &UnixStream, message: &impl Serialize) {
    let line = serde_json::to_string(message).unwrap_or_default() + "\n";
    let _ = socket.write_all(line.as_bytes());
}

/// `None` once the other side is gone.
pub(super) fn receive<T: DeserializeOwned>(socket: &mut impl BufRead) -> Option<T> {
    let mut line = String::new();
    socket.read_line(&mut line).ok()?;
    serde_json::from_str(&line).ok()
}
