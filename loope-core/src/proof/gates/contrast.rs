//! Does any test tell the work from the base? If none does, the work is a refactoring, or what it
//! changes is untested. Mutants cannot tell which: the old tests catch most of them either way.

use serde::{Deserialize, Serialize};

use super::mutants::Mutants;
use super::new_tests::NewTests;
use super::original_tests::OriginalTests;
use crate::host::Host;
use crate::proof::checker::{Abortable, Checker};
use crate::proof::gate::{Gate, GateInput, Statement, result_of};

const SENTENCE: &str = "No test tells the work from the base: it is a refactoring, or untested";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Contrast {
    /// The work changes code, and all of its tests pass on the base too.
    pub is_lacking: bool,
}

impl Gate for Contrast {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        Ok(Self { is_lacking: applies(input) && base_passes_the_works_tests(checker, input)? })
    }

    fn statements(&self) -> Vec<Statement> {
        let say = |sentence| Statement::worth_a_look("contrast", format!("{sentence}."));
        Vec::from_iter(self.outcome().map(say))
    }

    fn outcome(&self) -> Option<String> {
        self.is_lacking.then(|| SENTENCE.into())
    }

    fn remarks_for_reviewers(&self) -> Vec<String> {
        Vec::from_iter(self.outcome().map(|sentence| format!("{sentence}.")))
    }
}

/// Work that is not tested at all has been called that, and a landing's has been judged in its run.
fn applies(input: &GateInput) -> bool {
    let changes_code = result_of::<Mutants>(&input.earlier).is_some_and(|it| !it.source.is_empty());
    let is_untested_anyway = input.earlier.iter().any(|gate| gate.untested().is_some());
    let subject = input.subject;
    changes_code && !is_untested_anyway && subject.merge.is_none() && subject.base_passes.is_some()
}

/// False also where that cannot be told.
fn base_passes_the_works_tests<H: Host>(
    checker: &mut Checker<H>,
    input: &GateInput,
) -> Abortable<bool, H> {
    let GateInput { subject, change, .. } = *input;
    let Some(originals) = result_of::<OriginalTests>(&input.earlier) else { return Ok(false) };
    let Some(new_tests) = result_of::<NewTests>(&input.earlier) else { return Ok(false) };
    let is_told_apart = subject.has_turned_green()
        || originals.needs_the_changes()
        || new_tests.fail_on_base == Some(true);
    if is_told_apart || !new_tests.inline.is_empty() {
        return Ok(false);
    }
    // The gate before has tried only the new tests, and an old one may have gained an assertion.
    let has_new_tests = subject.checks.iter().flat_map(|it| &it.tests).any(|it| !it.new.is_empty());
    let are_new_tests_untried = has_new_tests && new_tests.fail_on_base.is_none();
    let edits_tests = !change.edited_tests.is_empty() || !change.spliced.grafted.is_empty();
    let was_all_tried = !subject.has_names() && new_tests.fail_on_base.is_some();
    if was_all_tried || !(edits_tests || are_new_tests_untried) {
        return Ok(true);
    }
    let tree = new_tests.base_with_the_works_tests(checker.host, subject, change)?;
    let logs = &input.logs.of("edited-tests");
    Ok(!checker.does_worse(subject, &tree, logs, "edited tests on the base")?)
}
