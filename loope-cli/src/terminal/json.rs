use std::fmt::Write;

use loope_invoke::record::Record;
use loope_invoke::text::printable;
use serde::Serialize;

use super::Stream;
use crate::failure::{Failure, Result};

pub(crate) fn print_json(value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string_pretty(value).map_err(unwritable)?;
    Stream::Out.write(&(escaped(json) + "\n"));
    Ok(())
}

/// An array with one run a line. It has no `steps`, since an empty list would read as none.
pub(crate) fn print_listing(records: &[Record]) -> Result<()> {
    const NO_STEPS: &[u8] = br#","steps":[]}"#;
    let mut json = b"[".to_vec();
    for (nth, record) in records.iter().enumerate() {
        json.extend_from_slice(if nth == 0 { b"\n" } else { b",\n" });
        serde_json::to_writer(&mut json, record).map_err(unwritable)?;
        if json.ends_with(NO_STEPS) {
            json.truncate(json.len() - NO_STEPS.len());
            json.push(b'}');
        }
    }
    json.extend_from_slice(if records.is_empty() { b"]\n" } else { b"\n]\n" });
    Stream::Out.write(&escaped(String::from_utf8(json).map_err(unwritable)?));
    Ok(())
}

fn unwritable(error: impl std::fmt::Display) -> Failure {
    Failure::new(format!("cannot write JSON: {error}"))
}

/// JSON lets C1 controls and bidirectional overrides through, and a terminal obeys them.
fn escaped(json: String) -> String {
    if (json.is_ascii() && !json.contains('\x7f')) || printable(&json) == json {
        return json;
    }
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        let mut buffer = [0; 4];
        let alone = &*c.encode_utf8(&mut buffer);
        if printable(alone) == alone {
            safe.push(c);
        } else {
            let _ = write!(safe, "\\u{:04x}", u32::from(c));
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_are_escaped_and_the_value_is_the_same() {
        let text = "é\x1b\x7f\u{9b}\u{202e}";
        let json = escaped(serde_json::to_string(text).unwrap());
        assert_eq!(json, r#""é\u001b\u007f\u009b\u202e""#);
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }
}
