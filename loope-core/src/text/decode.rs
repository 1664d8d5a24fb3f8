//! Reads a file in whichever way its editor saved it.

use std::borrow::Cow;

use encoding_rs::UTF_8;

/// Why a file is not text.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TextError {
    /// Some bytes are not valid in the file's encoding.
    #[error("line {line} is not valid {encoding}; save the file as UTF-8")]
    #[non_exhaustive]
    Invalid {
        /// The line of the first bad byte, from 1.
        line: usize,
        /// UTF-8, or the encoding that the file's byte order mark names.
        encoding: &'static str,
    },
    /// The file holds a NUL, which no text does.
    #[error(
        "line {line} has a NUL byte, so this is binary, or UTF-16 without a byte order mark; save the file as UTF-8"
    )]
    #[non_exhaustive]
    Nul {
        /// The line of the first NUL, from 1.
        line: usize,
    },
}

/// Decodes a file that a person gives to Loope: UTF-8, or UTF-16 with a byte order mark. It drops
/// the mark and turns CRLF into LF.
pub fn decode(bytes: &[u8]) -> Result<String, TextError> {
    let (text, encoding, is_malformed) = UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err(TextError::Nul { line: line_of('\0', &text) });
    }
    if is_malformed {
        let line = line_of(char::REPLACEMENT_CHARACTER, &text);
        return Err(TextError::Invalid { line, encoding: encoding.name() });
    }
    Ok(with_unix_line_ends(text).into_owned())
}

/// Like [`decode`], but bad bytes become U+FFFD. It is for what Loope only searches, such as a
/// source file with a Latin-1 comment or a test runner's output, where one byte must not stop a run.
pub fn decode_lossy(bytes: &[u8]) -> Cow<'_, str> {
    let (text, _, _) = UTF_8.decode(bytes);
    with_unix_line_ends(text)
}

fn with_unix_line_ends(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").into() } else { text }
}

/// The number of the first line that has `wanted`, from 1.
fn line_of(wanted: char, text: &str) -> usize {
    text.lines().take_while(|line| !line.contains(wanted)).count() + 1
}
