//! A message or a thought that arrives in pieces.

use std::mem::take;

use super::buffers::shorten;
use super::turn::{Emit, TEXT, say};
use crate::text::secrets::Secrets;

/// More than an event shows, so that a secret which the cut would divide is still found.
pub(super) const KEPT: usize = 4 * TEXT;

/// The start of what is being said.
#[derive(Debug, Default)]
pub(super) struct Speech {
    text: String,
    is_thought: bool,
}

impl Speech {
    pub(super) fn add(&mut self, piece: &str, is_thought: bool, secrets: &Secrets, emit: Emit<'_>) {
        if is_thought != self.is_thought {
            self.flush(secrets, emit);
            self.is_thought = is_thought;
        }
        let room = KEPT.saturating_sub(self.text.len());
        self.text.push_str(crate::text::head(piece, room));
    }

    /// Emits it as one event. A secret that came in several pieces can be masked only now.
    pub(super) fn flush(&mut self, secrets: &Secrets, emit: Emit<'_>) {
        let text = secrets.mask(&take(&mut self.text)).into_owned();
        say(shorten(text, TEXT), self.is_thought, emit);
    }
}
