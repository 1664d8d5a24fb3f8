//! The mutants of one tree and what has become of each. Journals store this.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::budget::Budget;
use crate::host::Records;
use crate::mutants::Mutant;
use crate::naming::stable_hash;
use crate::record::{MissedMutant, Mutants};
use crate::text::start_of;

const LONGEST_LINE: usize = 400;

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
    /// A check wrote its file anew, so that is generated, and no source.
    Overwritten,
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
    /// How many rounds of tests it has got through, or has left out.
    pub rounds_passed: usize,
    /// It has taken the place of an invalid mutant: see [`Mutant::fallback`].
    #[serde(skip_serializing_if = "Not::not")]
    pub is_a_fallback: bool,
    /// It was caught, and is tried a second time to rule out chance.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_repeated: bool,
}

impl Fault {
    /// `host` masks the secrets in its lines.
    pub(in crate::proof) fn of(mutant: &Mutant, host: &impl Records) -> Self {
        let shown = |line: &str| start_of(&host.mask(line), LONGEST_LINE).into_owned();
        Self {
            file: mutant.file.clone(),
            line: mutant.line,
            from: shown(&mutant.from),
            to: shown(&mutant.to),
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tally {
    /// Stands for the mutants as they were chosen. Another release may choose others.
    pub choice: u64,
    pub faults: Vec<Fault>,
    pub time: Budget,
    /// The checks fail in a workspace without any fault, so no mutant can show anything.
    #[serde(skip_serializing_if = "Not::not")]
    pub fails_without_faults: bool,
}

impl Tally {
    /// Of `faults` that have not been tried yet.
    pub(in crate::proof) fn new(faults: Vec<Fault>, time: Budget) -> Self {
        let choice = stable_hash(serde_json::json!(faults).to_string().as_bytes());
        Self { choice, faults, time, fails_without_faults: false }
    }

    /// `None` if there is no mutant, or none could be tried.
    pub(in crate::proof) fn record(&self) -> Option<Mutants> {
        if self.faults.iter().all(|it| self.is_generated(&it.file)) || self.fails_without_faults {
            return None;
        }
        let mut record = Mutants::default();
        let of_source = self.faults.iter().filter(|it| !self.is_generated(&it.file));
        for Fault { file, line, from, to, fate, is_a_fallback, .. } in of_source.cloned() {
            record.invalid += u32::from(is_a_fallback);
            match fate {
                Fate::FailsATest | Fate::FailsACheck | Fate::Hangs => record.caught += 1,
                Fate::Missed => record.missed.push(MissedMutant { file, line, from, to }),
                Fate::Invalid | Fate::Overwritten => record.invalid += 1,
                Fate::Open => record.not_tried += 1,
            }
        }
        Some(record)
    }

    /// Whether the checks write the file at `path` anew, as they may a `dist/` that is committed.
    pub(in crate::proof) fn is_generated(&self, path: &str) -> bool {
        self.faults.iter().any(|it| it.file == path && it.fate == Fate::Overwritten)
    }

    /// The only mutant that is caught, if a flaky test may have done that. The work's own tests, which
    /// are those of the first round, have just been seen to pass without it.
    pub(super) fn lone_catch(&self) -> Option<usize> {
        let mut caught = self.faults.iter().enumerate().filter(|(_, it)| it.fate.is_caught());
        let (index, fault) = caught.next()?;
        let is_in_doubt =
            fault.rounds_passed > 0 && fault.fate != Fate::Hangs && !fault.is_repeated;
        (is_in_doubt && caught.next().is_none()).then_some(index)
    }

    /// Whether the tests caught a fault in the file at `path`. `None` if none there was caught or
    /// missed.
    pub(in crate::proof) fn notices(&self, path: &str) -> Option<bool> {
        let fates = self.faults.iter().filter(|it| it.file == path).map(|it| it.fate);
        fates.filter(|fate| fate.is_caught() || *fate == Fate::Missed).map(Fate::is_caught).max()
    }
}
