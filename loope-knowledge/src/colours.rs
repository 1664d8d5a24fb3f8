//! Removes ANSI escape sequences from a program's output.

use std::borrow::Cow;

use anstyle_parse::state::{State, state_change};

const ESC: u8 = 0x1b;

/// The text without its colours, cursor movements, titles and links.
pub fn strip_colours(text: &str) -> Cow<'_, str> {
    if !text.contains(char::from(ESC)) {
        return Cow::Borrowed(text);
    }
    let mut plain = String::with_capacity(text.len());
    ColourFilter::default().push(text.as_bytes(), |piece| plain += &String::from_utf8_lossy(piece));
    Cow::Owned(plain)
}

/// Does what [`strip_colours`] does, for output that arrives in chunks.
///
/// A newline ends any sequence, so one that is never closed cannot swallow the rest of the output.
#[derive(Clone, Debug, Default)]
pub struct ColourFilter {
    state: State,
}

impl ColourFilter {
    /// Calls `keep` with each piece of `bytes` that is outside a sequence.
    pub fn push(&mut self, mut bytes: &[u8], mut keep: impl FnMut(&[u8])) {
        while let Some((&byte, rest)) = bytes.split_first() {
            let is_in_sequence = self.state != State::Ground && byte != b'\n';
            if byte == ESC || is_in_sequence {
                self.advance(byte);
                bytes = rest;
            } else {
                let end = memchr::memchr(ESC, bytes).unwrap_or(bytes.len());
                keep(&bytes[..end]);
                self.state = State::Ground;
                bytes = &bytes[end..];
            }
        }
    }

    fn advance(&mut self, byte: u8) {
        let (next, _) = state_change(self.state, byte);
        // The parser's table says `Anywhere` when the state stays as it is.
        if next != State::Anywhere {
            self.state = next;
        }
    }
}
