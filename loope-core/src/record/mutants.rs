//! The small faults that were put into a change, and whether its tests noticed them.

use serde::{Deserialize, Serialize};

use crate::text::first_of;

const MOST_PLACES_IN_A_SENTENCE: usize = 8;

/// What came of the mutants of a run's `tree`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Mutants {
    /// How many made a test fail or hang.
    pub caught: u32,
    /// Those with which every test passes.
    pub missed: Vec<MissedMutant>,
    /// How many did not build, load or pass a lint, and so show nothing.
    pub invalid: u32,
    /// How many were not tried against all tests, for lack of time.
    pub not_tried: u32,
}

/// A fault that no test noticed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct MissedMutant {
    /// Relative to the project's top.
    pub file: String,
    /// From 1.
    pub line: u32,
    /// The line as the work has it.
    pub from: String,
    /// The line with the fault.
    pub to: String,
}

impl MissedMutant {
    /// `file:line`.
    pub fn place(&self) -> String {
        format!("{}:{}", self.file, self.line)
    }

    /// For a prompt: each one's place, and its line without and with the fault.
    pub(crate) fn listed(missed: &[Self]) -> String {
        let describe = |it: &Self| format!("{}\n- {}\n+ {}", it.place(), it.from, it.to);
        missed.iter().map(describe).collect::<Vec<_>>().join("\n\n")
    }
}

impl Mutants {
    /// Such as "Your tests catch 7 of 8 faults put into the change; missed: tax.py:12".
    pub(crate) fn sentence(&self) -> String {
        let decided = self.caught as usize + self.missed.len();
        let faults = if decided == 1 { "fault" } else { "faults" };
        let mut parts = vec![match decided {
            0 => "No fault in the change could be tested".into(),
            _ => format!(
                "Your tests catch {} of {decided} {faults} put into the change",
                self.caught
            ),
        }];
        if !self.missed.is_empty() {
            parts.push(format!("missed: {}", self.missed_places().join(", ")));
        }
        if self.invalid > 0 {
            parts.push(format!("{} did not build, load or pass a lint", self.invalid));
        }
        if self.not_tried > 0 {
            parts.push(format!("{} not tried, for lack of time", self.not_tried));
        }
        parts.join("; ")
    }

    fn missed_places(&self) -> Vec<String> {
        let mut missed = Vec::from_iter(&self.missed);
        missed.sort_by_key(|it| (&it.file, it.line));
        missed.dedup_by_key(|it| (&it.file, it.line));
        first_of(missed.into_iter().map(MissedMutant::place), MOST_PLACES_IN_A_SENTENCE)
    }
}

#[test]
fn the_sentence_counts_only_what_was_caught_or_missed() {
    let at = |line| MissedMutant { file: "tax.py".into(), line, ..MissedMutant::default() };
    let one_missed = Mutants { caught: 7, missed: vec![at(12)], ..Mutants::default() };
    assert_eq!(
        one_missed.sentence(),
        "Your tests catch 7 of 8 faults put into the change; missed: tax.py:12"
    );
    let mixed =
        Mutants { caught: 1, missed: vec![at(12), at(3), at(12)], invalid: 2, not_tried: 1 };
    assert_eq!(
        mixed.sentence(),
        "Your tests catch 1 of 4 faults put into the change; missed: tax.py:3, tax.py:12; \
         2 did not build, load or pass a lint; 1 not tried, for lack of time"
    );
}
