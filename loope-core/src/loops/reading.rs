//! Reading a score from a command's output: whole, or not at all.

use super::wording::{label, larger_whole, missing_number};
use crate::text::{one_line, strip_colours};

const KEPT_OUTPUT: usize = 64 << 10;
/// In seconds. `m` counts only as part of a time such as `1m30s`.
#[rustfmt::skip]
const TIMES: [(&str, f64); 11] = [
    ("ns", 1e-9), ("us", 1e-6), ("µs", 1e-6), ("μs", 1e-6), ("ms", 1e-3), ("s", 1.0), ("sec", 1.0),
    ("seconds", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0),
];
/// Units that mean another scale when they change, and may stand after a space.
const SCALES: &str = "ns us µs μs ms s sec seconds min h k m g t b kb mb gb tb kib mib gib tib \
                      thousand million billion";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Reading {
    pub value: f64,
    /// Empty unless it is one of the `SCALES`.
    pub unit: String,
    /// What the output calls it, such as `loss`. It may be empty.
    pub label: String,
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
    #[error("a last number, {0}, that is not called `{1}` as the earlier scores are")]
    OtherLabel(f64, String),
}

impl Reading {
    /// If the line with the score is missing, the last number is another one, such as an epoch's.
    pub(super) fn called(self, label: &str) -> Result<Self, Unreadable> {
        // `errors: 2` may become `error: 1`.
        if label.is_empty() || self.label.trim_end_matches('s') == label.trim_end_matches('s') {
            return Ok(self);
        }
        Err(Unreadable::OtherLabel(self.value, label.into()))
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
    TIMES.iter().find(|(name, _)| *name == unit).map(|(_, seconds)| *seconds)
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
    output.rsplit(['\n', '\r']).find_map(last_on_a_line)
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
            '\u{a0}' | '\u{2009}' | '\u{202f}' if is_among_digits => '_',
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
    if let Some(whole) = larger_whole(&line[..start], word, after) {
        return Some(Err(Unreadable::Unclear(whole)));
    }

    let next = words.get(at + 1).copied().unwrap_or_default();
    // `1m 30s` is one time, and so is `1 min 30 s`.
    let unit = if time(word).is_some() { "" } else { next.trim_end_matches(['.', ',']) };
    let mut whole = word.to_owned();
    let mut before = &words[..at];
    while time(&format!("{word}{unit}")).is_some() {
        let is_larger = |part: &String| part.ends_with(['h', 'm', 'n']) && time(part).is_some();
        let mut firsts = (1..=2).filter_map(|length| before.len().checked_sub(length));
        let Some(first) = firsts.find(|&at| is_larger(&before[at..].concat())) else { break };
        let end = if whole == word { unit } else { "" };
        whole = format!("{}{whole}{end}", before[first..].concat());
        start = offset_of(before[first]);
        before = &before[..first];
    }
    let reading = read(&whole, next).map(|it| Reading { label: label(&line[..start]), ..it });
    Some(reading.ok_or_else(|| Unreadable::Unclear(one_line(&whole, 40))))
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
    let in_seconds = |value| Reading { value, unit: "s".into(), label: String::new() };
    if word.contains(':') {
        return clock(word.trim_end_matches(char::is_alphabetic)).map(in_seconds);
    }
    let (value, rest) = leading_number(word)?;
    if rest.contains(|c: char| c.is_ascii_digit()) {
        return time(word).map(in_seconds);
    }
    let unit = if rest.is_empty() { next } else { rest }.split('/').next()?.to_lowercase();
    let unit = if SCALES.split(' ').any(|scale| scale == unit) { unit } else { String::new() };
    (!rest.starts_with('x') || rest == "x").then_some(Reading { value, unit, label: String::new() })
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

    #[test]
    fn a_score_keeps_the_name_that_the_first_one_had() {
        let follows = |first: &str, later: &str| {
            read(&[later]).unwrap().called(&read(&[first]).unwrap().label).is_ok()
        };
        assert!(!follows("epoch 3\nloss: 7.5", "epoch 3\nloss: diverged"));
        assert!(!follows("epoch 3, loss=7.5", "epoch 3"));
        assert!(!follows("Found 3 errors", "Success: no issues found in 4 source files"));
        assert!(follows("epoch 3, loss=7.5", "epoch 40, loss = 2"));
        assert!(follows("Errors: 2", "error: 1"));
        assert!(follows("3 failed 5 passed", "8 passed"));
        assert!(follows("real 1m 30s", "real 59s"));
        assert!(follows("7", "score: 8"));
    }

    proptest::proptest! {
        #![proptest_config(proptest::prelude::ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn a_grouped_number_is_read_whole_or_refused(
            groups in proptest::collection::vec(0..1000u32, 1..4),
            first in 1..1000u32,
            gap in "[ ,_'\u{a0}\u{2009}\u{202f}]",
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
