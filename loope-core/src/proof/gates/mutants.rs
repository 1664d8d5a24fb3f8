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
use crate::text::start_of;

const NAME: &str = "mutants";
const LONGEST_LINE: usize = 400;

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
        let is_untested_anyway = input.earlier.iter().any(|gate| gate.untested().is_some());
        if subject.settings.checks.is_empty() || is_untested_anyway {
            return Ok(Self::default());
        }
        let sources = Sources::of(checker.host, subject, input.change)?;
        let mutants = sources.mutants(subject.settings.mutants as usize);
        let shown = |line: &str| start_of(&checker.host.mask(line), LONGEST_LINE).into_owned();
        let faults = mutants.iter().map(|mutant| Fault {
            file: mutant.file.clone(),
            line: mutant.line,
            from: shown(&mutant.from),
            to: shown(&mutant.to),
            ..Fault::default()
        });
        let checks = subject.checks_that_test().map(|check| check.result);
        let time = Budget::new(checks, subject.settings);
        let mut tally = Tally { faults: faults.collect(), time, ..Tally::default() };
        if tally.faults.is_empty() {
            return Ok(Self { source: sources.paths(), ..Self::default() });
        }
        if self.tally.has_the_faults_of(&tally) {
            tally = self.tally.clone();
        }
        let mut save = |tally: &Tally| {
            save(Self { tally: tally.clone(), is_unfinished: true, ..Self::default() })
        };
        try_all(checker, input, (&sources, &mutants), &mut tally, &mut save)?;
        Ok(Self { source: sources.paths(), tally, is_unfinished: false })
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
        if self.tally.faults.iter().any(|fault| fault.fate == Fate::FailsACheck) {
            detail += " A check that names no tests shows only that it fails: a fault that breaks \
                       its build or its lints counts as caught too.";
        }
        let holds = match (record.caught, record.missed.len()) {
            (0, 1..) => Some(false),
            (1.., 0) => Some(true),
            _ => None,
        };
        let is_notable = !record.missed.is_empty();
        vec![Statement { is_notable, ..Statement::new(NAME, holds, detail) }]
    }

    fn outcome(&self) -> Option<String> {
        self.record().map(|record| record.sentence())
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
    pub(in crate::proof) fn record(&self) -> Option<record::Mutants> {
        self.tally.record()
    }
}
