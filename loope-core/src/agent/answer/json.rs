//! Walks JSON without building it, so that duplicate keys are all seen and size costs no memory.

use std::fmt;

use serde::Deserializer as _;
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

pub(super) fn is_valid(json: &str) -> bool {
    serde_json::from_str::<&RawValue>(json).is_ok()
}

/// Calls `each` with every lower-case key and its raw value. False if `json` is not an object.
pub(super) fn entries<'a>(json: &'a str, mut each: impl FnMut(&str, &'a str)) -> bool {
    json.starts_with('{') && walk(json, &mut each)
}

/// Calls `each` with every item of a list, or with any other value as a list of one.
pub(super) fn items<'a>(json: &'a str, mut each: impl FnMut(&'a str)) {
    if json.starts_with('[') {
        walk(json, &mut |_, item| each(item));
    } else {
        each(json);
    }
}

/// A string's content, or any other value as written. Null is empty.
pub(super) fn text(json: &str) -> String {
    match serde_json::from_str::<Option<String>>(json) {
        Ok(text) => text.unwrap_or_default().trim().to_owned(),
        Err(_) => json.to_owned(),
    }
}

/// Where the object that ends `text` would start, going by its braces and strings alone.
pub(super) fn start_of_last_object(text: &str) -> Option<usize> {
    let bytes = text.strip_suffix('}')?.as_bytes();
    let mut depth = 0_usize;
    let mut in_string = false;
    for (at, byte) in bytes.iter().enumerate().rev() {
        match byte {
            b'"' => {
                let backslashes = bytes[..at].iter().rev().take_while(|&&b| b == b'\\').count();
                in_string ^= backslashes % 2 == 0;
            }
            _ if in_string => {}
            b'}' => depth += 1,
            b'{' if depth == 0 => return Some(at),
            b'{' => depth -= 1,
            _ => {}
        }
    }
    None
}

fn walk<'a>(json: &'a str, each: &mut dyn FnMut(&str, &'a str)) -> bool {
    let mut reader = serde_json::Deserializer::from_str(json);
    reader.deserialize_any(Walker(each)).is_ok() && reader.end().is_ok()
}

struct Walker<'f, 'a>(&'f mut dyn FnMut(&str, &'a str));

impl<'a> Visitor<'a> for Walker<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object or a list")
    }

    fn visit_map<M: MapAccess<'a>>(self, mut map: M) -> Result<(), M::Error> {
        while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            self.0(&text(key.get()).to_ascii_lowercase(), value.get());
        }
        Ok(())
    }

    fn visit_seq<S: SeqAccess<'a>>(self, mut list: S) -> Result<(), S::Error> {
        while let Some(item) = list.next_element::<&RawValue>()? {
            self.0("", item.get());
        }
        Ok(())
    }
}
