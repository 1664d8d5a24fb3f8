//! A view of JSON that copies nothing and builds nothing.
//!
//! `serde_json` would copy an 8 MiB string to unescape it, and refuses a whole event for one
//! invalid byte or for the half surrogate that a JavaScript CLI leaves when it cuts a text.
//! Only the members that are looked at are checked.

use std::ops::ControlFlow;

use super::buffers::shorten;

/// The text of one value. A missing value is empty, and reads as nothing of every type.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Json<'a>(&'a [u8]);

impl<'a> Json<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        Self(text.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(text).trim_ascii())
    }

    /// The members with these names, found in one pass. All are missing if the object is torn.
    pub(super) fn pick<const N: usize>(self, names: [&str; N]) -> [Self; N] {
        let mut found = [Self::default(); N];
        let whole = self.each_member(|name, value| {
            if let Some(at) = names.iter().position(|wanted| name.is(wanted)) {
                found[at] = value;
            }
        });
        if whole { found } else { [Self::default(); N] }
    }

    pub(super) fn get(self, name: &str) -> Self {
        self.pick([name])[0]
    }

    /// Visits an object's names and values, and says whether it was a whole object.
    pub(super) fn each_member(self, mut visit: impl FnMut(Self, Self)) -> bool {
        let mut walk = || {
            let mut rest = self.0.strip_prefix(b"{")?;
            loop {
                let (name, after) = split_value(rest)?;
                let (value, after) = split_value(after.strip_prefix(b":")?)?;
                visit(name, value);
                match after {
                    [b',', more @ ..] => rest = more,
                    _ => return Some(after == b"}"),
                }
            }
        };
        walk().unwrap_or(false)
    }

    pub(super) fn items(self) -> impl Iterator<Item = Self> {
        let mut rest = self.0.strip_prefix(b"[");
        std::iter::from_fn(move || {
            let (item, after) = split_value(rest?)?;
            rest = after.strip_prefix(b",");
            Some(item)
        })
    }

    /// The value's JSON text, if it is an object.
    pub(super) fn object(self) -> Option<&'a [u8]> {
        self.0.starts_with(b"{").then_some(self.0)
    }

    /// The value, if it is valid and its JSON text has at most `limit` bytes.
    pub(super) fn value(self, limit: usize) -> Option<serde_json::Value> {
        (self.0.len() <= limit).then(|| serde_json::from_slice(self.0).ok())?
    }

    /// A string as it is written, escapes included; else nothing. For names and ids.
    pub(super) fn word(self) -> &'a [u8] {
        match self.0 {
            [b'"', inside @ .., b'"'] => inside,
            _ => b"",
        }
    }

    pub(super) fn is(self, word: &str) -> bool {
        self.word() == word.as_bytes()
    }

    pub(super) fn exists(self) -> bool {
        !matches!(self.0, b"" | b"null")
    }

    pub(super) fn flag(self) -> Option<bool> {
        match self.0 {
            b"true" => Some(true),
            b"false" => Some(false),
            _ => None,
        }
    }

    /// A finite number that is not negative, quoted or not.
    pub(super) fn number(self) -> Option<f64> {
        let digits = if self.0.starts_with(b"\"") { self.word() } else { self.0 };
        let number: f64 = str::from_utf8(digits).ok()?.parse().ok()?;
        (number.is_finite() && number >= 0.0).then_some(number)
    }

    pub(super) fn count(self) -> u64 {
        self.number().map_or(0, |number| number as u64)
    }

    /// The start of a string, in at most `limit` bytes.
    pub(super) fn text(self, limit: usize) -> String {
        let mut start = Vec::with_capacity(self.0.len().min(limit + 4));
        self.unescape(|piece| {
            // Four bytes more than the limit keep the last character whole.
            let room = limit + 4 - start.len();
            start.extend_from_slice(&piece[..piece.len().min(room)]);
            if piece.len() < room { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        });
        let lossy =
            |bad: std::string::FromUtf8Error| String::from_utf8_lossy(bad.as_bytes()).into();
        shorten(String::from_utf8(start).unwrap_or_else(lossy), limit)
    }

    /// Hands over a string's content piece by piece.
    pub(super) fn unescape(self, mut take: impl FnMut(&[u8]) -> ControlFlow<()>) {
        let mut rest = self.word();
        while let Some(at) = memchr::memchr(b'\\', rest) {
            let (meant, length) = escape(&rest[at..]);
            if take(&rest[..at]).is_break()
                || take(meant.encode_utf8(&mut [0; 4]).as_bytes()).is_break()
            {
                return;
            }
            rest = &rest[at + length..];
        }
        let _ = take(rest);
    }
}

/// The character that the escape at the start of `text` stands for, and the escape's length.
fn escape(text: &[u8]) -> (char, usize) {
    let unit = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    match text.get(1) {
        Some(b'n') => ('\n', 2),
        Some(b't') => ('\t', 2),
        Some(b'r') => ('\r', 2),
        Some(b'b') => ('\x08', 2),
        Some(b'f') => ('\x0c', 2),
        Some(&same @ (b'"' | b'\\' | b'/')) => (same.into(), 2),
        _ => match char::decode_utf16([0, 6].into_iter().map_while(unit)).next() {
            Some(Ok(meant)) => (meant, 6 * meant.len_utf16()),
            Some(Err(_)) => (char::REPLACEMENT_CHARACTER, 6),
            None => ('\\', 1),
        },
    }
}

/// The first value in `text` and what follows it. Depth is counted, so nesting takes no stack.
fn split_value(text: &[u8]) -> Option<(Json<'_>, &[u8])> {
    let text = text.trim_ascii_start();
    let length = match text.first()? {
        b'"' => string_end(text, 0)?,
        b'{' | b'[' => {
            let mut at = 1;
            let mut depth = 1_usize;
            while depth > 0 {
                match text.get(at)? {
                    b'"' => at = string_end(text, at)? - 1,
                    b'{' | b'[' => depth += 1,
                    b'}' | b']' => depth -= 1,
                    _ => {}
                }
                at += 1;
            }
            at
        }
        _ => text.iter().position(|byte| b",]}: \t\r\n".contains(byte)).filter(|&end| end > 0)?,
    };
    Some((Json(&text[..length]), text[length..].trim_ascii_start()))
}

/// The offset just past the string that opens at `start`.
fn string_end(text: &[u8], start: usize) -> Option<usize> {
    let mut at = start + 1;
    loop {
        at += memchr::memchr(b'"', &text[at..])?;
        let backslashes = text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
        at += 1;
        if backslashes % 2 == 0 {
            return Some(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    #[test]
    fn broken_text_inside_a_string_costs_one_character() {
        let text = Json::new(b"\"\\ud83d\\ude00 \\ud83d \xff \\u00e9\\ud83d\\u0041\"").text(99);
        assert_eq!(text, "😀 \u{fffd} \u{fffd} é\u{fffd}A");
    }

    #[test]
    fn a_torn_object_has_no_members() {
        for torn in [r#"{"a":1"#, r#"{"a":1,"b":"x"#, r#"{"a":1,"b":"x{"c":2}"#, r#"{"a":1} x"#] {
            assert!(!Json::new(torn.as_bytes()).get("a").exists(), "{torn}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded::config(256))]

        #[test]
        fn reads_what_serde_json_writes(text in r#"([\\"{}\[\],:\x00-\x1f]|.){0,40}"#, n: u32) {
            let value = json!({"a": [{"z": text}, [text], n], "z": text});
            for written in [format!("{value}"), format!("{value:#}")] {
                let [list, last] = Json::new(written.as_bytes()).pick(["a", "z"]);
                let items: Vec<_> = list.items().collect();
                prop_assert_eq!(&last.text(999), &text);
                prop_assert_eq!(&items[0].get("z").text(999), &text);
                prop_assert_eq!((items.len(), items[2].count()), (3, n.into()));
                prop_assert_eq!(last.text(9), shorten(text.clone(), 9));
            }
        }
    }
}
