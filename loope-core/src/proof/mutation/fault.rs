//! The mutants of one tree and what has become of each. Journals store this.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::budget::Budget;
use crate::record::{MissedMutant, Mutants};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// It has not been tried against all tests, and none has caught it so far.
    #[default]
    Open,
    /// A test failed or crashed.
    FailsATest,
    /// A check that names no tests failed. That may have been its build.
    FailsACheck,
    Hangs,
    /// It did not build or load.
    Invalid,
    Missed,
}

impl Fate {
    pub(in crate::proof) fn is_caught(self) -> bool {
        matches!(self, Self::FailsATest | Self::FailsACheck | Self::Hangs)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fault {
    pub file: String,
    pub line: u32,
    pub from: String,
    pub to: String,
    pub fate: Fate,
    /// How many rounds of tests it has got through.
    pub rounds_passed: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    pub faults: Vec<Fault>,
    pub time: Budget,
    /// The checks fail in a workspace without any fault, so no mutant can show anything.
    #[serde(skip_serializing_if = "Not::not")]
    pub fails_without_faults: bool,
}

impl Tally {
    /// Whether both are about the same mutants, however far each has got.
    pub(in crate::proof) fn has_the_faults_of(&self, other: &Self) -> bool {
        let texts = |tally: &Self| {
            Vec::from_iter(tally.faults.iter().map(|it| (it.file.clone(), it.line, it.to.clone())))
        };
        texts(self) == texts(other)
    }

    /// `None` if there is no mutant, or none could be tried.
    pub(in crate::proof) fn record(&self) -> Option<Mutants> {
        if self.faults.is_empty() || self.fails_without_faults {
            return None;
        }
        let mut record = Mutants::default();
        for Fault { file, line, from, to, fate, .. } in self.faults.iter().cloned() {
            match fate {
                Fate::FailsATest | Fate::FailsACheck | Fate::Hangs => record.caught += 1,
                Fate::Missed => record.missed.push(MissedMutant { file, line, from, to }),
                Fate::Invalid => record.invalid += 1,
                Fate::Open => record.not_tried += 1,
            }
        }
        Some(record)
    }

    /// Whether the tests caught a fault in the file at `path`. `None` if none there was caught or
    /// missed.
    pub(in crate::proof) fn notices(&self, path: &str) -> Option<bool> {
        let fates = self.faults.iter().filter(|it| it.file == path).map(|it| it.fate);
        fates.filter(|fate| fate.is_caught() || *fate == Fate::Missed).map(Fate::is_caught).max()
    }
}
