//! Reading and comparing scores.

use serde::{Deserialize, Serialize};

const KEPT_OUTPUT: usize = 64 << 10;

/// Finds the last number in a stream of any length.
#[derive(Clone, Debug, Default)]
pub(super) struct LastNumber {
    tail: Vec<u8>,
    earlier: Option<f64>,
}

impl LastNumber {
    pub(super) fn push(&mut self, bytes: &[u8]) {
        self.tail.extend_from_slice(bytes);
        if self.tail.len() > 2 * KEPT_OUTPUT {
            // Cut between words, so that no number is torn.
            let most = self.tail.len() - KEPT_OUTPUT;
            let cut = self.tail[..most]
                .iter()
                .rposition(u8::is_ascii_whitespace)
                .map_or(most, |at| at + 1);
            self.earlier = last_number(&self.tail[..cut]).or(self.earlier);
            self.tail.drain(..cut);
        }
    }

    pub(super) fn finish(self) -> Option<f64> {
        last_number(&self.tail).or(self.earlier)
    }
}

/// A number may have a unit after it (`12ms`, `87%`), but digits inside a name (`p99`) are none.
fn last_number(output: &[u8]) -> Option<f64> {
    let output = String::from_utf8_lossy(output);
    let output = crate::text::strip_colours(&output);
    let mut words = output.rsplit(|c: char| !c.is_alphanumeric() && !"+-.,_".contains(c));
    words.find_map(|word| {
        match word.trim_end_matches([',', '.']).split(',').collect::<Vec<_>>()[..] {
            [first, ref rest @ ..] if is_grouped(first, rest) => {
                leading_number(&word.replace(',', ""))
            }
            ref parts => parts.iter().rev().find_map(|part| leading_number(part)),
        }
    })
}

/// `1,234,567.8`, as against `3,14` or `10,20`.
fn is_grouped(first: &str, rest: &[&str]) -> bool {
    let digits = |part: &str| part.bytes().take_while(u8::is_ascii_digit).count();
    let first = first.trim_start_matches(['-', '+']);
    (1..=3).contains(&first.len())
        && digits(first) == first.len()
        && rest.iter().all(|part| digits(part) == 3)
}

fn leading_number(word: &str) -> Option<f64> {
    let length = word.bytes().take_while(|byte| b"0123456789+-.eE".contains(byte)).count().min(64);
    let number = (1..=length).rev().find_map(|end| word[..end].parse::<f64>().ok());
    number.filter(|number| number.is_finite())
}

/// A score, and how far repeated measurements of it lay apart.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    pub value: f64,
    pub noise: f64,
}

impl Score {
    pub(super) fn median(mut samples: Vec<f64>) -> Option<Self> {
        samples.sort_by(f64::total_cmp);
        let noise = (samples.last()? - samples.first()?).min(f64::MAX);
        let (low, high) = (samples[(samples.len() - 1) / 2], samples[samples.len() / 2]);
        Some(Self { value: low.midpoint(high), noise })
    }

    /// How much better this is than `best`; negative if it is worse.
    pub(super) fn gain(self, best: Self, minimize: bool) -> f64 {
        if minimize { best.value - self.value } else { self.value - best.value }
    }

    /// Whether this beats `best` by more than `min_gain`, and by more than the noise in either.
    pub(super) fn beats(self, best: Self, minimize: bool, min_gain: f64) -> bool {
        // Decimal fractions are not exact, and a gain of exactly `min_gain` is not more.
        let rounding = self.value.abs().max(best.value.abs()) * 4.0 * f64::EPSILON;
        self.gain(best, minimize) > min_gain.max(self.noise).max(best.noise) + rounding
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(chunks: &[&str]) -> Option<f64> {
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
            ("12 errors in x86_64-build", 12.0),
        ] {
            assert_eq!(read(&[output]), Some(number), "{output}");
        }
        assert_eq!(read(&["none - nan inf"]), None);
        assert_eq!(read(&["4", "2\n", &"words ".repeat(100_000), "end"]), Some(42.0));
    }

    #[test]
    fn a_gain_within_the_noise_or_the_minimum_is_none() {
        let score = |samples: &[f64]| Score::median(samples.into()).unwrap();
        assert_eq!(score(&[9.0, 1.0, 2.0]), Score { value: 2.0, noise: 8.0 });
        assert!(!score(&[11.0, 12.0, 14.0]).beats(score(&[10.0]), false, 0.0));
        assert!(score(&[12.0, 12.5]).beats(score(&[10.0]), false, 0.0));
        assert!(!score(&[0.8]).beats(score(&[0.7]), false, 0.1));
        assert!(score(&[5.0]).beats(score(&[7.0]), true, 1.0));
    }
}
