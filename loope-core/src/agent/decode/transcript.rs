//! Keeps a secret out of a transcript when the agent says it in pieces.
//!
//! A model streams `sk-0a1b2c3d` as `sk-0a` and `1b2c3d`, each in an event of its own, so a mask on the
//! bytes finds nothing. The lines of one message are therefore held back until it ends. If its text has
//! a secret, the first line gets the whole text, masked, and the others none.

use std::mem::take;
use std::ops::Range;

use super::json::Json;
use crate::agent::Dialect;
use crate::text::secrets::Secrets;

/// A longer line is no piece of a message, and is passed on as it arrives.
const LONGEST_PIECE: usize = 64 << 10;
/// The most bytes of lines that are held back.
const MOST_HELD: usize = 8 << 20;

/// Turns an agent's stdout into the bytes of its transcript. Without a secret, they are the same.
#[doc(hidden)]
#[derive(Debug, Default)]
pub struct Transcript {
    secrets: Secrets,
    /// The line that has begun to arrive.
    line: Vec<u8>,
    is_in_a_long_line: bool,
    /// What tells the message that is being held from the next one.
    message: Vec<u8>,
    held: Vec<u8>,
    /// Where in `held` the text of each piece is, between its quotes.
    pieces: Vec<Range<usize>>,
}

impl Transcript {
    /// `None` if there is no secret, or if such an agent writes each message in one event.
    pub fn new(dialect: Dialect, secrets: &Secrets) -> Option<Self> {
        let speaks_in_pieces = dialect.speaks_acp() || dialect == Dialect::Gemini;
        let is_needed = speaks_in_pieces && !secrets.is_empty();
        is_needed.then(|| Self { secrets: secrets.clone(), ..Self::default() })
    }

    /// Takes the next bytes of stdout, and returns those that can be written now.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        let mut ready = Vec::new();
        for part in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(part);
            let has_ended = part.ends_with(b"\n");
            if self.is_in_a_long_line || self.line.len() > LONGEST_PIECE {
                self.release(&mut ready);
                ready.append(&mut self.line);
                self.is_in_a_long_line = !has_ended;
            } else if has_ended {
                self.end_the_line(&mut ready);
            }
        }
        ready
    }

    /// Ends the stream, and returns what was held back.
    pub fn finish(mut self) -> Vec<u8> {
        let mut ready = Vec::new();
        self.end_the_line(&mut ready);
        self.release(&mut ready);
        ready
    }

    fn end_the_line(&mut self, ready: &mut Vec<u8>) {
        let line = take(&mut self.line);
        let Some((message, text)) = piece_in(&line) else {
            self.release(ready);
            return ready.extend(line);
        };
        if message != self.message || self.held.len() > MOST_HELD {
            self.release(ready);
            self.message = message;
        }
        // `text` is a part of `line`, so their addresses tell where it starts.
        let start = self.held.len() + (text.as_ptr().addr() - line.as_ptr().addr());
        self.pieces.push(start..start + text.len());
        self.held.extend_from_slice(&line);
    }

    fn release(&mut self, ready: &mut Vec<u8>) {
        let held = take(&mut self.held);
        let pieces = take(&mut self.pieces);
        let mut quoted = vec![b'"'];
        quoted.extend(pieces.iter().flat_map(|piece| &held[piece.clone()]));
        quoted.push(b'"');
        let text = Json::new(&quoted).text(3 * quoted.len());
        let masked = self.secrets.mask(&text);
        if masked == text {
            return ready.extend(held);
        }
        let quoted = serde_json::Value::from(masked).to_string();
        let mut rest_of_the_text = &quoted.as_bytes()[1..quoted.len() - 1];
        let mut copied = 0;
        for piece in pieces {
            ready.extend_from_slice(&held[copied..piece.start]);
            ready.extend_from_slice(take(&mut rest_of_the_text));
            copied = piece.end;
        }
        ready.extend_from_slice(&held[copied..]);
    }
}

/// If `line` is a piece of a message or of a thought: what identifies that, and the piece's text as
/// it is written.
fn piece_in(line: &[u8]) -> Option<(Vec<u8>, &[u8])> {
    let [role, content, params] = Json::new(line).pick(["role", "content", "params"]);
    let [session, update] = params.pick(["sessionId", "update"]);
    let [kind, id, block] = update.pick(["sessionUpdate", "messageId", "content"]);
    let is_geminis = role.is("assistant");
    let text = if is_geminis { content } else { block.get("text") }.word();
    let message = [session, kind, id].map(Json::word).join(&b' ');
    (!text.is_empty()).then_some((message, text))
}
