//! Reads a file in whichever way its editor saved it.

use encoding_rs::{DecoderResult, Encoding, UTF_8, UTF_16BE, UTF_16LE};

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
        /// The encoding that the file seemed to have.
        encoding: &'static str,
    },
    /// The file holds a NUL, which no text does.
    #[error(
        "line {line} has a NUL byte, so this is binary or in an unknown encoding; save the file as UTF-8"
    )]
    #[non_exhaustive]
    Nul {
        /// The line of the first NUL, from 1.
        line: usize,
    },
}

/// Decodes UTF-8 or UTF-16, drops a byte order mark and turns CRLF into LF.
pub fn decode(bytes: &[u8]) -> Result<String, TextError> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| (unmarked(bytes), 0));
    let mut decoder = encoding.new_decoder_without_bom_handling();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.unwrap_or_default());
    let (result, _) = decoder.decode_to_string_without_replacement(&bytes[mark..], &mut text, true);
    let line_after = |text: &str| text.matches('\n').count() + 1;
    if let Some((before, _)) = text.split_once('\0') {
        return Err(TextError::Nul { line: line_after(before) });
    }
    if result != DecoderResult::InputEmpty {
        return Err(TextError::Invalid { line: line_after(&text), encoding: encoding.name() });
    }
    Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
}

/// UTF-16 without a mark shows itself when most of its characters have a zero high byte.
fn unmarked(bytes: &[u8]) -> &'static Encoding {
    let mostly_zero = |side: usize| {
        bytes.chunks_exact(2).filter(|pair| pair[side] == 0).count() > bytes.len() / 4
    };
    match (mostly_zero(0), mostly_zero(1)) {
        (true, false) => UTF_16BE,
        (false, true) => UTF_16LE,
        _ => UTF_8,
    }
}
