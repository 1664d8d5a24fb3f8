//! Removes ANSI escape sequences.

use std::borrow::Cow;

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;

/// The text without its colours, cursor movements, titles and links.
pub fn strip_colours(text: &str) -> Cow<'_, str> {
    if !text.contains('\x1b') {
        return Cow::Borrowed(text);
    }
    let mut plain = String::with_capacity(text.len());
    // Sequences start and end at ASCII bytes, so every piece is whole characters.
    AnsiFilter::default().push(text.as_bytes(), |piece| plain += &String::from_utf8_lossy(piece));
    Cow::Owned(plain)
}

/// Where a stream stands within a sequence. No sequence outlasts its line, so a broken one cannot
/// swallow the rest of the output.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum AnsiFilter {
    #[default]
    Text,
    Escape,
    Parameters,
    Payload,
}

impl AnsiFilter {
    /// Calls `keep` with each piece of `bytes` that is outside a sequence.
    pub(crate) fn push(&mut self, mut bytes: &[u8], mut keep: impl FnMut(&[u8])) {
        while let Some((&byte, rest)) = bytes.split_first() {
            *self = match (*self, byte) {
                (_, ESC) => Self::Escape,
                (Self::Escape, b'[') | (Self::Parameters, b' '..=b'?') => Self::Parameters,
                (Self::Escape, b']' | b'P' | b'X' | b'^' | b'_') => Self::Payload,
                (Self::Escape, b' '..=b'/') => Self::Escape,
                (Self::Escape | Self::Parameters, b'0'..=b'~') | (Self::Payload, BEL) => Self::Text,
                (Self::Payload, _) if byte != b'\n' => Self::Payload,
                _ => {
                    let end = memchr::memchr(ESC, bytes).unwrap_or(bytes.len());
                    keep(&bytes[..end]);
                    (*self, bytes) = (Self::Text, &bytes[end..]);
                    continue;
                }
            };
            bytes = rest;
        }
    }
}
