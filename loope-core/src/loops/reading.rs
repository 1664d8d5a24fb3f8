//! Reading a score from a command's output: whole, or not at all.

use super::shape::Shape;
use super::wording::{larger_whole, last_words, missing_number};
use crate::text::files::is_in;
use crate::text::{one_line, strip_colours};

const KEPT_OUTPUT: usize = 64 << 10;
/// In seconds. `m` counts only as part of a time such as `1m30s`.
const TIMES: [(&str, f64); 7] = [
    ("ns nsec nanosecond nanoseconds", 1e-9),
    ("us µs μs usec microsecond microseconds", 1e-6),
    ("ms msec millisecond milliseconds", 1e-3),
    ("s sec secs second seconds", 1.0),
    ("m min mins minute minutes", 60.0),
    ("h hr hrs hour hours", 3600.0),
    ("day days", 86_400.0),
];
/// These too mean another scale when they change, and may stand after a space.
const SCALES: &str = "k g t b kb mb gb tb kib mib gib tib thousand million billion";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Reading {
    pub value: f64,
    /// Empty unless it is one of the `TIMES` or `SCALES`.
    pub unit: String,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum Unreadable {
    #[error("no number")]
    NoNumber,
    #[error("`{0}`, which is not one plain number")]
    Unclear(String),
    #[error("`{0}`, which cannot be compared with earlier scores in `{1}`")]
    OtherUnit(String, String),
    #[error("`{0}`, where a number should be")]
    NotANumber(String),
    #[error("`{0}` last, where the earlier scores read `{1}`")]
    OtherShape(String, String),
}

impl Reading {
    fn new(value: f64, unit: &str) -> Self {
        Self { value, unit: unit.into(), shape: Shape::default() }
    }

    /// Fails unless it stands on its line as the `first` score did.
    pub(super) fn shaped_like(self, first: &Shape) -> Result<Self, Unreadable> {
        if self.shape.fits(first) {
            return Ok(self);
        }
        let found = self.shape.around(&self.value.to_string());
        Err(Unreadable::OtherShape(found, first.around("<number>")))
    }

    pub(super) fn in_unit(&self, unit: &str) -> Result<f64, Unreadable> {
        match (seconds_in(&self.unit), seconds_in(unit)) {
            _ if self.unit == unit => Ok(self.value),
            (Some(own), Some(wanted)) if self.unit != "m" && unit != "m" => {
                Ok(self.value * own / wanted)
            }
            _ => Err(Unreadable::OtherUnit(format!("{}{}", self.value, self.unit), unit.into())),
        }
    }
}

fn seconds_in(unit: &str) -> Option<f64> {
    TIMES.iter().find(|(names, _)| is_in(unit, names)).map(|(_, seconds)| *seconds)
}

/// Finds the last number in a stream of any length.
#[derive(Clone, Debug, Default)]
pub(super) struct LastNumber {
    tail: Vec<u8>,
    earlier: Option<Result<Reading, Unreadable>>,
}

impl LastNumber {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.tail.extend_from_slice(bytes);
        if self.tail.len() > 2 * KEPT_OUTPUT {
            // Cut between lines, or at least between words, so that no number is torn.
            let most = self.tail.len() - KEPT_OUTPUT;
            let old = &self.tail[..most];
            let line_end = memchr::memrchr(b'\n', old).filter(|at| *at > most / 2);
            let gap = line_end.or_else(|| old.iter().rposition(u8::is_ascii_whitespace));
            let cut = gap.map_or(most, |at| at + 1);
            self.earlier = last_number(&self.tail[..cut]).or(self.earlier.take());
            self.tail.drain(..cut);
        }
    }

    pub(super) fn finish(self) -> Result<Reading, Unreadable> {
        last_number(&self.tail).or(self.earlier).unwrap_or(Err(Unreadable::NoNumber))
    }
}

/// A number may have a unit after it (`12ms`, `87%`), but digits inside a name (`p99`) are none.
fn last_number(output: &[u8]) -> Option<Result<Reading, Unreadable>> {
    let output = String::from_utf8_lossy(output);
    let output = with_plain_signs(&strip_colours(&output));
    let lines = || output.rsplit(['\n', '\r']);
    let (later, found) =
        lines().enumerate().find_map(|(later, line)| Some((later, last_on_a_line(line)?)))?;
    Some(found.and_then(|reading| {
        match lines().take(later).find(|line| reading.shape.is_named_in(line)) {
            Some(line) => Err(Unreadable::NotANumber(last_words(line))),
            None => Ok(reading),
        }
    }))
}

/// Some locales have a minus of their own, and put a space that does not break between thousands.
fn with_plain_signs(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let is_among_digits = plain.ends_with(|it: char| it.is_ascii_digit())
            && chars.peek().is_some_and(char::is_ascii_digit);
        plain.push(match c {
            '\u{2212}' => '-',
            _ if is_among_digits && c.is_whitespace() && !c.is_ascii() => '_',
            '\u{2019}' if is_among_digits => '_',
            _ => c,
        });
    }
    plain
}

fn last_on_a_line(line: &str) -> Option<Result<Reading, Unreadable>> {
    let words: Vec<_> =
        line.split(|c: char| !c.is_alphanumeric() && !"+-.,_:/'".contains(c)).collect();
    let last = words.iter().enumerate().rev().find_map(|(at, word)| Some((at, number_in(word)?)));
    let offset_of = |part: &str| part.as_ptr().addr() - line.as_ptr().addr();
    let after = last.map_or(line, |(_, word)| &line[offset_of(word) + word.len()..]);
    if let Some(said) = missing_number(after) {
        return Some(Err(Unreadable::NotANumber(said)));
    }
    let (at, word) = last?;
    let mut start = offset_of(word);
    // Microsoft's C library prints `1.#INF` and `1.#QNAN`.
    if after.starts_with(".#") {
        return Some(Err(Unreadable::NotANumber(last_words(line))));
    }
    if let Some(whole) = larger_whole(&line[..start], word, after) {
        return Some(Err(Unreadable::Unclear(whole)));
    }

    let next = words.get(at + 1).copied().unwrap_or_default().trim_end_matches(['.', ',']);
    // `1m 30s` is one time, and so are `1 min 30 s` and `1 minute, and 30 seconds`.
    let unit = if time(word).is_some() { "" } else { next };
    let mut whole = word.to_owned();
    let mut before = &words[..at];
    while time(&format!("{word}{unit}")).is_some() {
        let joins = before.iter().rev().take_while(|word| ["", "and"].contains(word)).count();
        let earlier = &before[..before.len() - joins];
        let part_from = |at: usize| earlier[at..].concat().trim_end_matches(',').to_owned();
        let mut firsts = (1..=2).filter_map(|length| earlier.len().checked_sub(length));
        let Some(first) = firsts.find(|&at| is_in_minutes_or_more(&part_from(at))) else { break };
        let end = if whole == word { unit } else { "" };
        whole = format!("{}{whole}{end}", part_from(first));
        start = offset_of(earlier[first]);
        before = &earlier[..first];
    }
    let Some(reading) = read(&whole, next) else {
        return Some(Err(Unreadable::Unclear(one_line(&whole, 40))));
    };
    let less_its_unit = after.trim_start().strip_prefix(next).filter(|_| !reading.unit.is_empty());
    let shape = Shape::of(&line[..start], less_its_unit.unwrap_or(after));
    Some(Ok(Reading { shape, ..reading }))
}

/// Whether `word` is a time that a smaller one may follow.
fn is_in_minutes_or_more(word: &str) -> bool {
    let unit = &word[word.trim_end_matches(char::is_alphabetic).len()..];
    time(word).is_some() && seconds_in(unit).is_some_and(|seconds| seconds >= 60.0)
}

/// The part of `word` that starts as a number does: all of it, or what follows a label.
fn number_in(word: &str) -> Option<&str> {
    let word = word.trim_matches([',', ':', '\'']).trim_end_matches('.');
    let starts = |part: &str| {
        part.trim_start_matches(['+', '-', '.']).starts_with(|c: char| c.is_ascii_digit())
    };
    let last_field = word.rsplit_once([',', ':']).filter(|(label, _)| !starts(label));
    Some(last_field.map_or(word, |(_, last)| last)).filter(|part| starts(part))
}

fn read(word: &str, next: &str) -> Option<Reading> {
    let in_seconds = |value| Reading::new(value, "s");
    if word.contains(':') {
        return clock(word.trim_end_matches(char::is_alphabetic)).map(in_seconds);
    }
    let (value, rest) = leading_number(word)?;
    if rest.contains(|c: char| c.is_ascii_digit()) {
        return time(word).map(in_seconds);
    }
    let unit = if rest.is_empty() { next } else { rest }.split('/').next()?.to_lowercase();
    let is_a_scale = is_in(&unit, SCALES) || seconds_in(&unit).is_some();
    let unit = if is_a_scale { &unit } else { "" };
    (!rest.starts_with('x') || rest == "x").then(|| Reading::new(value, unit))
}

/// `1m1.5s`, or `2h`.
fn time(mut word: &str) -> Option<f64> {
    let mut seconds = None;
    while !word.is_empty() {
        let (value, rest) = leading_number(word)?;
        let (unit, rest) =
            rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
        *seconds.get_or_insert(0.0) += value * seconds_in(unit)?;
        word = rest;
    }
    seconds.filter(|seconds: &f64| seconds.is_finite())
}

/// `1:01.5`, or `1:02:03`.
fn clock(word: &str) -> Option<f64> {
    let parts: Vec<_> = word.split(':').collect();
    let is_sixtieth =
        |part: &&str| part.split('.').next().is_some_and(|whole| whole.len() == 2 && whole < "60");
    let seconds =
        parts.iter().try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?));
    seconds.filter(|it| it.is_finite() && parts.len() <= 3 && parts[1..].iter().all(is_sixtieth))
}

/// The number that `word` starts with, and the rest. Its digits may be in groups of three.
fn leading_number(word: &str) -> Option<(f64, &str)> {
    let length =
        word.bytes().take_while(|byte| b"0123456789+-.eE,_'".contains(byte)).count().min(64);
    let parse = |text: &str| {
        let mut groups = text.trim_start_matches(['+', '-']).split([',', '_', '\'']);
        let first = groups.next()?;
        let digits = |group: &str| group.bytes().take_while(u8::is_ascii_digit).count();
        let may_lead = (1..=3).contains(&first.len())
            && digits(first) == first.len()
            && !first.starts_with('0');
        groups
            .all(|group| may_lead && digits(group) == 3)
            .then(|| text.replace([',', '_', '\''], "").parse().ok())?
    };
    let (value, end) = (1..=length).rev().find_map(|end| Some((parse(&word[..end])?, end)))?;
    f64::is_finite(value).then_some((value, &word[end..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(chunks: &[&str]) -> Result<Reading, Unreadable> {
        let mut reader = LastNumber::default();
        chunks.iter().for_each(|chunk| reader.push(chunk.as_bytes()));
        reader.finish()
    }

    #[test]
    fn the_last_number_is_read_as_tools_print_it() {
        for (output, number) in [
            ("3 files\nTOTAL 120 15 87.5%\n", 87.5),
            ("\x1b[32m-1.5e3\x1b[0m\r\n", -1500.0),
            ("time: 1,234.5ms (p99)", 1234.5),
            ("a,10,20", 20.0),
            ("score=7.", 7.0),
            ("src/a.py:12", 12.0),
            ("12 errors in x86_64-build", 12.0),
            ("real\t1m1.5s", 61.5),
            ("took 1h 2m 3s", 3723.0),
            ("took 2 min 3 s.", 123.0),
            ("1 minute 5 seconds", 65.0),
            ("1 hour, 2 minutes and 5 seconds", 3725.0),
            ("1\u{2007}234", 1234.0),
            ("3 errors\nWarning: none", 3.0),
            ("1\u{202f}234 ops", 1234.0),
            ("1:01.50elapsed", 61.5),
            ("1_000 ops/s", 1000.0),
            ("250ns/op", 250.0),
            ("12\u{a0}345\u{a0}678", 12_345_678.0),
            ("gain: \u{2212}0.5", -0.5),
            ("TOTAL 120 0 100%", 100.0),
            ("1000 234", 234.0),
            ("p99 234", 234.0),
            ("12    345", 345.0),
            ("loss: nan\nloss: 2\nStatus: OK\nnone failed; see info", 2.0),
            ("10%\r20%\r", 20.0),
        ] {
            assert_eq!(read(&[output]).map(|it| it.value), Ok(number), "{output}");
        }
        assert_eq!(read(&["none - at all"]), Err(Unreadable::NoNumber));
        assert_eq!(read(&["4", "2\n", &"words ".repeat(100_000), "end"]).unwrap().value, 42.0);
    }

    #[test]
    fn what_may_mean_two_things_is_refused_by_name() {
        for word in [
            "12,5",
            "0,125",
            "1.234,5",
            "17/20",
            "1.2.3",
            "2026-12-25",
            "0x1F",
            "0xF",
            "1m5",
            "3:1",
        ] {
            assert_eq!(read(&["7 and ", word]), Err(Unreadable::Unclear(word.into())));
        }
    }

    #[test]
    fn a_part_of_a_number_is_no_score() {
        for (output, whole) in [
            ("took 1 234 ms", "1 234"),
            ("-12 345.6", "-12 345.6"),
            ("passed 17 of 20", "17 of 20"),
            ("17 / 20", "17 / 20"),
            ("1.5 × 10^3", "10^3"),
            ("mean: 12.3 ms ± 0.4 ms", "12.3 ms ± 0.4"),
            ("bench: 1,234 ns/iter (+/- 56)", "1,234 ns/iter (+/- 56"),
        ] {
            assert_eq!(read(&[output]), Err(Unreadable::Unclear(whole.into())));
        }
    }

    #[test]
    fn the_number_before_a_missing_one_is_no_score() {
        for end in
            ["loss: nan", "loss -inf.", "NaN%", "loss=None", "loss: N/A", r#"{"loss": null}"#]
        {
            for output in [format!("epoch 3\n{end}\nDone\n"), format!("epoch 3, {end}")] {
                let refusal = read(&[&output]).unwrap_err();
                assert!(matches!(refusal, Unreadable::NotANumber(_)), "{output}");
                assert!(refusal.to_string().contains(end), "{refusal}");
            }
        }
        let later =
            read(&["epoch 3\n", &"words\n".repeat(50_000), "nan\n", &"more\n".repeat(50_000)]);
        assert_eq!(later, Err(Unreadable::NotANumber("nan".into())));
    }

    fn follows(first: &str, later: &str) -> bool {
        let first = read(&[first]).unwrap();
        read(&[later]).and_then(|it| it.shaped_like(&first.shape)).is_ok()
    }

    #[test]
    fn a_number_that_stands_otherwise_than_the_first_score_is_none() {
        for (first, later) in [
            ("epoch 3\nloss: 7.5", "epoch 3\nloss: diverged"),
            ("epoch 3, loss=7.5", "epoch 3"),
            ("epoch 1 loss 7.5", "epoch 2 loss 9.0\nepoch 3"),
            ("epoch 1 loss 7.5", "epoch 3 loss"),
            ("loss: 7.5", "loss: 3\nloss: none"),
            ("7.5", "epoch 3\nloss:"),
            ("7.5", "epoch 3\nloss None"),
            ("7.5", "epoch 3\nloss: nanms"),
            ("7.5", "epoch 3\nTraceback: error at line 2"),
            ("7.5", "3\n1.#INF"),
            ("2000", "1  234"),
            ("size 2000", "size 1  234"),
            ("5 passed, 3 failed", "8 passed"),
            ("Found 3 errors", "Success: no issues found in 4 source files"),
        ] {
            assert!(!follows(first, later), "{later}");
        }
    }

    #[test]
    fn a_scores_line_may_change_as_tools_change_it() {
        for (first, later) in [
            ("epoch 3, loss=7.5", "epoch 40, loss = 2"),
            ("epoch 1 loss 7.5", "warming up\nepoch 12 loss -2e-3\nSaved."),
            ("Errors: 2", "error: 1"),
            ("Found 9 errors.", "Found 1 error (fixable)."),
            ("3 failed, 5 passed", "8 passed"),
            ("== 3 failed, 5 passed in 0.5s ==", "== 8 passed in 61.2s =="),
            ("TOTAL 120 15 87.5%", "TOTAL 1200 0 100%"),
            ("12:00:01 7.5", "13:10:00 7"),
            ("real 1m 30s", "real 59s"),
            ("90s", "1 minute 5 seconds"),
            ("900 ms", "1 second"),
            ("9", "3 errors\nWarning: none"),
            ("9 errors", "0"),
        ] {
            assert!(follows(first, later), "{later}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded::config(256))]

        #[test]
        fn a_grouped_number_is_read_whole_or_refused(
            groups in proptest::collection::vec(0..1000u32, 1..4),
            first in 1..1000u32,
            gap in "[ ,_'\u{a0}\u{2007}\u{2009}\u{202f}]",
            noise in "\\PC{0,20}",
        ) {
            let rest: String = groups.iter().map(|group| format!("{gap}{group:03}")).collect();
            let value = groups.iter().fold(f64::from(first), |sum, it| sum * 1e3 + f64::from(*it));
            let reading = read(&[&format!("{noise}\nscore: {first}{rest} ops\n")]);
            proptest::prop_assert_eq!(reading.ok().map(|it| it.value), (gap != " ").then_some(value));
            // No output makes it panic.
            let _ = read(&[&noise]);
        }
    }

    #[test]
    fn a_score_in_another_unit_is_converted_or_refused() {
        assert_eq!(read(&["1.5 s"]).unwrap().in_unit("ms"), Ok(1500.0));
        assert_eq!(read(&["1 error"]).unwrap().in_unit(""), Ok(1.0));
        assert!(read(&["1.1M"]).unwrap().in_unit("k").unwrap_err().to_string().contains("`1.1m`"));
    }
}
