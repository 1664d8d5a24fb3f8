//! Do the tests notice small faults in the change? `proof/mutation/` tries them.

use std::collections::BTreeSet;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::host::Host;
use crate::proof::checker::{Abortable, Checker};
use crate::proof::gate::{Gate, GateInput, Statement};
use crate::proof::mutation::{Budget, Fate, Fault, Sources, Tally, try_all};
use crate::record::{self, MissedMutant};
use crate::step::prompt::Page;
use crate::text::paths::listed;

const NAME: &str = "mutants";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mutants {
    /// The files whose code the work changes. It is filled once the gate has ended.
    pub source: Vec<String>,
    pub tally: Tally,
    #[serde(skip_serializing_if = "Not::not")]
    pub is_unfinished: bool,
}

impl Gate for Mutants {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        Self::default().go_on(checker, input, &mut |_| Ok(()))
    }

    fn go_on<H: Host>(
        &self,
        checker: &mut Checker<H>,
        input: &GateInput,
        save: &mut dyn FnMut(Self) -> Result<(), H::Error>,
    ) -> Abortable<Self, H> {
        let subject = input.subject;
        if subject.settings.checks.is_empty() {
            return Ok(Self::default());
        }
        let sources = Sources::of(checker.host, subject, input.change)?;
        let mutants = sources.mutants(subject.settings.mutants as usize);
        let faults = mutants.iter().map(|mutant| Fault::of(mutant, checker.host)).collect();
        let checks = subject.checks_that_test().map(|check| check.result);
        let time = Budget::new(checks, subject.settings);
        let mut tally = Tally::new(faults, time);
        if tally.faults.is_empty() {
            return Ok(Self { source: sources.paths(), ..Self::default() });
        }
        if self.tally.choice == tally.choice {
            tally = self.tally.clone();
        }
        let mut save = |tally: &Tally| {
            save(Self { tally: tally.clone(), is_unfinished: true, ..Self::default() })
        };
        try_all(checker, input, (&sources, &mutants), &mut tally, &mut save)?;
        let mut source = sources.paths();
        source.retain(|path| !tally.is_generated(path));
        Ok(Self { source, tally, is_unfinished: false })
    }

    fn has_ended(&self) -> bool {
        !self.is_unfinished
    }

    fn statements(&self) -> Vec<Statement> {
        if self.tally.fails_without_faults {
            let detail = "No mutant was tried: the checks fail in a workspace even without one. \
                          `[workspace] setup` or `copy` can give it what your checkout has.";
            return vec![Statement::worth_a_look(NAME, detail)];
        }
        let Some(record) = self.record() else { return Vec::new() };
        let mut detail = format!("{}.", record.sentence());
        let unnoticed = self.untested_files();
        if record.caught > 0 && !unnoticed.is_empty() {
            detail += &format!(" They notice nothing in {}.", listed(&unnoticed));
        }
        if self.goes_by_an_exit_code() {
            detail += " A check that names no tests shows only that it fails: a fault that breaks \
                       its build or its lints counts as caught too.";
        }
        let holds = match (record.caught, record.missed.len()) {
            (0, 1..) => Some(false),
            (1.., 0) if !self.goes_by_an_exit_code() => Some(true),
            _ => None,
        };
        let is_notable = !record.missed.is_empty();
        vec![Statement { is_notable, ..Statement::new(NAME, holds, detail) }]
    }

    fn outcome(&self) -> Option<String> {
        let limit = if self.goes_by_an_exit_code() { "; by exit code only" } else { "" };
        self.record().map(|record| record.sentence() + limit)
    }

    fn untested(&self) -> Option<String> {
        let record = self.record().filter(|it| it.caught == 0 && !it.missed.is_empty());
        record.map(|_| format!("the tests notice no fault in {}", listed(&self.untested_files())))
    }

    fn untested_files(&self) -> Vec<String> {
        let files = BTreeSet::from_iter(self.tally.faults.iter().map(|fault| &fault.file));
        files.into_iter().filter(|path| self.tally.notices(path) == Some(false)).cloned().collect()
    }

    fn show_reviewers(&self, page: &mut Page) {
        let Some(record) = self.record().filter(|record| !record.missed.is_empty()) else { return };
        let heading = "Faults that Loope put into the change, one at a time, and no test noticed";
        page.quote(heading, &MissedMutant::listed(&record.missed));
        page.say(
            "None of them is in the work. Read those lines with care, since nothing else vouches for \
             them. That a fault was missed is no defect by itself.",
        );
    }
}

impl Mutants {
    fn goes_by_an_exit_code(&self) -> bool {
        self.tally.faults.iter().any(|fault| fault.fate == Fate::FailsACheck)
    }

    pub(in crate::proof) fn record(&self) -> Option<record::Mutants> {
        self.tally.record()
    }
}
