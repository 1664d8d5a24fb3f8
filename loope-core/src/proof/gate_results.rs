//! All that the gates have found on one tree: running those that are left, and adding them up.

use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use super::accepted::Accepted;
use super::change::SortedChange;
use super::checker::{Checker, unless_interrupted};
use super::doubt::{Doubt, DoubtKind, Waiver, WorkKind};
use super::gate::{Gate, GateInput, Statement, result_of};
use super::gates::GateResult;
use super::gates::accepted_tests::AcceptedTests;
use super::gates::mutants::Mutants;
use super::subject::Subject;
use super::summary::Summary;
use crate::git::TreeId;
use crate::host::{Files, Host};
use crate::place::{Need, Places};
use crate::record::{self, MissedMutant, Proof, ProofKind};
use crate::settings::Settings;
use crate::step::CheckResult;
use crate::step::prompt::Page;
use crate::text::paths::listed;

/// One gate has ended on one tree, or has got one try further. Journals store this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GateEnded {
    pub tree: TreeId,
    pub result: GateResult,
    /// What the user was told of it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl GateEnded {
    /// False if its gate has more to try.
    pub(crate) fn is_final(&self) -> bool {
        self.result.as_gate().has_ended()
    }
}

/// What the gates have found on one tree so far.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GateResults {
    results: Vec<GateResult>,
    /// How far the gate has got that is running, or was when its process died.
    unfinished: Option<GateResult>,
    notes: Vec<String>,
}

impl GateResults {
    pub(crate) const NONE: Self = Self { results: Vec::new(), unfinished: None, notes: Vec::new() };

    /// Runs the gates that have no result yet, with their checks' output among `logs`. It calls
    /// `ended` after each, and after each mutant, so that a kill loses only what was running. It returns
    /// early if it is interrupted.
    pub(crate) fn complete<H: Host>(
        &mut self,
        host: &mut H,
        places: &mut Places<H>,
        subject: &Subject,
        logs: &Files,
        ended: &mut dyn FnMut(GateEnded) -> Result<(), H::Error>,
    ) -> Result<(), H::Error> {
        let change = &SortedChange::of(host, subject)?;
        let mut checker = Checker::new(host, places);
        for blank in self.missing() {
            let input = GateInput { subject, change, logs, earlier: self.gates().collect() };
            let so_far =
                self.unfinished.as_ref().filter(|it| discriminant(*it) == discriminant(&blank));
            let mut save =
                |result| ended(GateEnded { tree: subject.tree.clone(), result, notes: Vec::new() });
            let result = so_far.unwrap_or(&blank).run_its_gate(&mut checker, &input, &mut save);
            let result = unless_interrupted(result)?;
            let Some(result) = result else { return Ok(()) };
            let notes = result.as_gate().warnings();
            let entry = GateEnded { tree: subject.tree.clone(), result, notes };
            self.add(&entry);
            ended(entry)?;
        }
        // A reviewer may run the tests, and must not get what `setup` built from a mutant.
        checker
            .places
            .set_up_for(checker.host, subject.tree, Need::Work, &logs.of("work"))
            .map(drop)
    }

    pub(crate) fn add(&mut self, ended: &GateEnded) {
        self.unfinished = None;
        if ended.is_final() {
            self.results.push(ended.result.clone());
        } else {
            self.unfinished = Some(ended.result.clone());
        }
        self.notes.extend_from_slice(&ended.notes);
    }

    /// Whether every gate has a result.
    pub(crate) fn are_complete(&self) -> bool {
        self.missing().is_empty()
    }

    /// A blank result for each gate that has not ended, in the order in which they run.
    pub(crate) fn missing(&self) -> Vec<GateResult> {
        let has_ended = |blank: &GateResult| {
            self.results.iter().any(|result| discriminant(result) == discriminant(blank))
        };
        GateResult::all_blank().into_iter().filter(|blank| !has_ended(blank)).collect()
    }

    pub(crate) fn results(&self) -> &[GateResult] {
        &self.results
    }

    /// What the user was told of them.
    pub(crate) fn notes(&self) -> &[String] {
        &self.notes
    }

    pub(crate) fn doubts(&self, settings: &Settings) -> Vec<Doubt> {
        let mut doubts: Vec<_> = self.gates().flat_map(|gate| gate.doubts(settings)).collect();
        // Whoever is asked about the same test again should hear why.
        if let Some(why) = self.accepted_tests().and_then(AcceptedTests::sentence) {
            for doubt in doubts.iter_mut().filter(|it| it.kind == DoubtKind::ChangedTests) {
                doubt.question = format!("{why} {}", doubt.question);
            }
        }
        doubts
    }

    /// Whether `doubt` is about nothing but what earlier runs had `accepted`. `is_edited` says that
    /// an agent has changed the work since.
    pub(crate) fn was_accepted(
        &self,
        doubt: &Doubt,
        accepted: &[Accepted],
        is_edited: bool,
    ) -> bool {
        let is_the_same_content = match doubt.kind {
            DoubtKind::ChangedTests => self.accepted_tests().is_some_and(|gate| gate.suffice),
            // These tests are not edited, or there would be a doubt about that.
            DoubtKind::MissingTests | DoubtKind::OldFailures => true,
            // Its gate has left out what was accepted.
            DoubtKind::Secret => false,
            // Old failures that may hide other faults would hide those of the new edits too.
            _ => !is_edited,
        };
        is_the_same_content && Accepted::name_the_tests_of(accepted, doubt)
    }

    fn accepted_tests(&self) -> Option<&AcceptedTests> {
        result_of(&Vec::from_iter(self.gates()))
    }

    /// The first doubt that, in this kind of `work`, has the given `waiver`.
    pub(crate) fn doubt_for(
        &self,
        waiver: Waiver,
        settings: &Settings,
        work: WorkKind,
    ) -> Option<Doubt> {
        self.doubts(settings).into_iter().find(|doubt| doubt.kind.waiver(settings, work) == waiver)
    }

    /// Why the checks say nothing about the tree, although they passed.
    pub(crate) fn untested(&self) -> Option<String> {
        self.gates().find_map(|gate| gate.untested())
    }

    /// The changed source files in which the checks notice nothing.
    pub(crate) fn untested_files(&self) -> Vec<String> {
        self.gates().flat_map(|gate| gate.untested_files()).collect()
    }

    /// `None` if no mutant was tried.
    pub(crate) fn mutants(&self) -> Option<record::Mutants> {
        result_of::<Mutants>(&Vec::from_iter(self.gates()))?.record()
    }

    pub(crate) fn missed_mutants(&self) -> Vec<MissedMutant> {
        self.mutants().unwrap_or_default().missed
    }

    /// What the outcome of accepted work says of how well it is tested, each sentence without its full
    /// stop.
    pub(crate) fn outcome(&self) -> Vec<String> {
        let mut sentences = Vec::from_iter(self.gates().filter_map(|gate| gate.outcome()));
        let files = self.untested_files();
        if self.untested().is_none() && !files.is_empty() {
            sentences
                .push(format!("Partly tested: the tests notice nothing in {}", listed(&files)));
        }
        sentences
    }

    /// What the tests came to over these `checks` and all gates. `None` if no check names its tests.
    pub(crate) fn summary<'a>(
        &self,
        checks: impl IntoIterator<Item = &'a CheckResult>,
    ) -> Option<Summary> {
        let mut summary = Summary::of(checks)?;
        for gate in self.gates() {
            gate.correct(&mut summary);
        }
        Some(summary)
    }

    /// Their lines in the evidence.
    pub(crate) fn proofs(&self) -> Vec<Proof> {
        let proof = |statement: Statement| Proof {
            kind: ProofKind::Gate,
            name: statement.name.into(),
            holds: statement.holds,
            detail: statement.detail,
            step: None,
            output: statement.output,
        };
        self.gates().flat_map(|gate| gate.statements()).map(proof).collect()
    }

    /// Adds what a reviewer or verifier should weigh, of these `checks` and of the gates, to its
    /// prompt.
    pub(crate) fn show_reviewers(&self, page: &mut Page, checks: &[CheckResult]) {
        if let Some(tests) = self.summary(checks) {
            tests.show_reviewers(page);
        }
        let mut remarks = Vec::new();
        for check in checks.iter().filter(|check| check.is_flaky) {
            remarks.push(format!("Flaky: `{}` failed, then passed.", check.command));
        }
        remarks
            .extend(self.untested().map(|why| format!("Nothing has tested this change: {why}.")));
        remarks.extend(self.gates().flat_map(|gate| gate.remarks_for_reviewers()));
        page.quote("What Loope's own gates saw", &remarks.join("\n"));
        for gate in self.gates() {
            gate.show_reviewers(page);
        }
    }

    /// Adds what the implementer has to mend to its prompt.
    pub(crate) fn show_implementer(&self, page: &mut Page) {
        for gate in self.gates() {
            gate.show_implementer(page);
        }
    }

    fn gates(&self) -> impl Iterator<Item = &dyn Gate> {
        self.results.iter().map(GateResult::as_gate)
    }
}
