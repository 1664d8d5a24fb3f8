//! An error's text without what differs from one occurrence to the next.

use std::borrow::Cow;

use crate::colours::strip_colours;

/// Stands for a position, an address, an id, a time or a duration.
const BLANK: u8 = b'#';
/// As short as git abbreviates a hash.
const SHORTEST_RANDOM: usize = 7;

/// A number after one of these says which error it is.
const BEFORE_A_CODE: &[&str] =
    &["code", "err", "errno", "error", "exit", "http", "signal", "sqlstate", "status"];
/// A number after one of these says where or when.
const BEFORE_AN_INCIDENTAL: &[&str] = &[
    "attempt",
    "byte",
    "char",
    "col",
    "column",
    "goroutine",
    "id",
    "job",
    "line",
    "lines",
    "offset",
    "pid",
    "port",
    "position",
    "process",
    "request",
    "row",
    "seed",
    "thread",
    "worker",
];
const TIME_UNITS: &[&str] = &[
    "ns",
    "us",
    "µs",
    "ms",
    "s",
    "m",
    "h",
    "sec",
    "secs",
    "second",
    "seconds",
    "milliseconds",
    "min",
    "mins",
    "minute",
    "minutes",
    "hour",
    "hours",
];
const MONTHS_AND_DAYS: &[&str] = &[
    "jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec", "mon",
    "tue", "wed", "thu", "fri", "sat", "sun",
];
/// In a shape, `d` is a digit and `x` a hexadecimal one.
const UUID: &str = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
const MOMENTS: &[&str] = &["dddd-dd-dd", "dddd/dd/dd", "dd/dd/dddd", "dd:dd", "d:dd"];

/// Lower case, with single spaces, no colours or folders, and a `#` for each incidental.
pub(super) fn signature(text: &str) -> Vec<u8> {
    let text = without_colours(text);
    let text = text.as_bytes();
    let mut out = Vec::with_capacity(text.len());
    let (mut at, mut path_end) = (0, 0);
    while let Some(&byte) = text.get(at) {
        if at >= path_end && is_in_path(byte) {
            path_end = at + span(&text[at..], is_in_path);
            at += folders(&text[at..path_end]);
        } else if byte.is_ascii_alphanumeric() {
            at += push_word(&text[at..], &text[..at], &mut out);
        } else {
            if byte > b' ' {
                out.push(byte);
            } else if out.last().is_some_and(|&last| last != b' ') {
                out.push(b' ');
            }
            at += 1;
        }
    }
    out.pop_if(|last| *last == b' ');
    out
}

pub(super) fn without_colours(text: &str) -> Cow<'_, str> {
    strip_colours(text.trim_start_matches('\u{feff}'))
}

fn span(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    text.iter().position(|&byte| !belongs(byte)).unwrap_or(text.len())
}

fn digits(text: &[u8]) -> usize {
    span(text, |byte| byte.is_ascii_digit())
}

fn is_one_of(words: &[&str], word: &[u8]) -> bool {
    words.iter().any(|listed| listed.as_bytes().eq_ignore_ascii_case(word))
}

fn is_in_path(byte: u8) -> bool {
    // A table, since this is asked of every byte.
    const IN_PATH: [bool; 256] = {
        let (mut table, mut at) = ([true; 256], 0_u8);
        while at.is_ascii() {
            table[at as usize] = at.is_ascii_alphanumeric()
                || matches!(at, b'/' | b'.' | b'_' | b'-' | b'~' | b'@' | b'+');
            at += 1;
        }
        table
    };
    IN_PATH[usize::from(byte)]
}

/// How much of `path` is folders. A name such as `@babel/core` or `react-dom/client` has none.
fn folders(path: &[u8]) -> usize {
    let end = path.iter().rposition(|byte| !b"/.".contains(byte)).unwrap_or(0);
    let Some(slash) = path[..end].iter().rposition(|&byte| byte == b'/') else { return 0 };
    let has_extension = |pair: &[u8]| pair[0] == b'.' && pair[1].is_ascii_alphabetic();
    let is_file = b"/.~".contains(&path[0]) || path[slash..].windows(2).any(has_extension);
    if is_file { slash + 1 } else { 0 }
}

/// Pushes the word that `text` starts with, or a blank for it. Returns the bytes that it used.
fn push_word(text: &[u8], before: &[u8], out: &mut Vec<u8>) -> usize {
    let word = &text[..span(text, |byte| byte.is_ascii_alphanumeric())];
    if let Some(length) = incidental(word, text, before) {
        // One blank stands for a series, so `12:3` reads like `12`, and a date with its time.
        let gap = out.iter().rev().take(2).take_while(|byte| b" :,.-".contains(byte)).count();
        match out[..out.len() - gap].last() {
            Some(&BLANK) => out.truncate(out.len() - gap),
            _ => out.push(BLANK),
        }
        return length;
    }
    out.extend(word.iter().map(u8::to_ascii_lowercase));
    word.len()
}

/// The length of the incidental that `text` starts with, if it does. `word` is its first word.
fn incidental(word: &[u8], text: &[u8], before: &[u8]) -> Option<usize> {
    if word.len() == 8 && has_shape(text, UUID) {
        return Some(UUID.len());
    }
    if word[0].is_ascii_digit() {
        let length = moment(text).or_else(|| duration(text)).or_else(|| ip_address(text));
        if length.is_some() {
            return length;
        }
    } else if word.len() < SHORTEST_RANDOM {
        return if word.len() == 3 { named_date(text) } else { None };
    }
    let varies = match digits(word) == word.len() {
        true => word.len() >= 4 || is_position(before, &text[word.len()..]),
        false => looks_random(word),
    };
    (varies && !is_code(before)).then_some(word.len())
}

fn has_shape(text: &[u8], shape: &str) -> bool {
    text.len() >= shape.len()
        && shape.bytes().zip(text).all(|(wanted, byte)| match wanted {
            b'd' => byte.is_ascii_digit(),
            b'x' => byte.is_ascii_hexdigit(),
            _ => wanted == *byte,
        })
}

/// A date or a time of day, with its fractions and zone.
fn moment(text: &[u8]) -> Option<usize> {
    let mut at = MOMENTS.iter().find(|shape| has_shape(text, shape))?.len();
    loop {
        at += digits(&text[at..]);
        match text[at..] {
            [b'T' | b':' | b'.' | b',' | b'+' | b'-', b'0'..=b'9', ..] => at += 1,
            [b'Z', ..] => return Some(at + 1),
            _ => return Some(at),
        }
    }
}

/// `Dec 25` or `Fri Dec 25`.
fn named_date(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    for _ in 0..2 {
        text.get(at..at + 3).filter(|name| is_one_of(MONTHS_AND_DAYS, name))?;
        at += 3 + span(&text[at + 3..], |byte| byte == b' ' || byte == b',');
        if let day @ 1..=2 = digits(&text[at..]) {
            return Some(at + day);
        }
    }
    None
}

/// `30.02s`, `5 seconds`, or the `1m` of `1m30s`.
fn duration(text: &[u8]) -> Option<usize> {
    let mut at = digits(text);
    if let [b'.', b'0'..=b'9', ..] = text[at..] {
        at += 1 + digits(&text[at + 1..]);
    }
    at += usize::from(text.get(at) == Some(&b' '));
    let unit =
        span(&text[at..], |byte| byte.is_ascii_alphabetic() || "µ".as_bytes().contains(&byte));
    is_one_of(TIME_UNITS, &text[at..at + unit]).then_some(at + unit)
}

fn ip_address(text: &[u8]) -> Option<usize> {
    let mut at = digits(text);
    for _ in 0..3 {
        let [b'.', b'0'..=b'9', ..] = text[at..] else { return None };
        at += 1 + digits(&text[at + 1..]);
    }
    Some(at)
}

/// An address, a hash, or the name of a temporary file.
fn looks_random(word: &[u8]) -> bool {
    let is_hex = |text: &[u8]| text.iter().all(u8::is_ascii_hexdigit);
    let switches =
        || word.windows(2).filter(|two| two[0].is_ascii_digit() != two[1].is_ascii_digit()).count();
    word.strip_prefix(b"0x").is_some_and(is_hex)
        || word.len() >= SHORTEST_RANDOM && is_hex(word) && switches() > 0
        || word.len() >= 9 && (word.starts_with(b"tmp") || switches() >= 4)
}

/// The word before a few marks of punctuation.
fn last_word(before: &[u8]) -> &[u8] {
    let marks = before.iter().rev().take(3).take_while(|byte| b" :=#\"'([-".contains(byte)).count();
    let before = &before[..before.len() - marks];
    let start = before.iter().rposition(|byte| !byte.is_ascii_alphanumeric());
    &before[start.map_or(0, |at| at + 1)..]
}

/// `exit code 137`, `ERROR 1045` or `ORA-00942`.
fn is_code(before: &[u8]) -> bool {
    let word = last_word(before);
    is_one_of(BEFORE_A_CODE, word)
        || before.ends_with(b"-") && word.len() > 1 && word.iter().all(u8::is_ascii_uppercase)
}

/// `a.rs:4`, `a.ts(4,2)`, `line 4`, `sshd[4]`, or a source line's number in the margin.
fn is_position(before: &[u8], after: &[u8]) -> bool {
    let closes_a_pair = || after.starts_with(b")") && before.ends_with(b",");
    matches!(before, [.., last, b':' | b'(' | b'['] if last.is_ascii_alphanumeric() || b"]>".contains(last))
        || closes_a_pair()
        || after.starts_with(b" |")
        || is_one_of(BEFORE_AN_INCIDENTAL, last_word(before))
}
