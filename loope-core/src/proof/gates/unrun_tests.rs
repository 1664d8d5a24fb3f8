//! Did the new tests run? One in `tests/check_more.py` looks like a test, and pytest never finds it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::host::Host;
use crate::proof::checker::{Abortable, Checker};
use crate::proof::doubt::{Doubt, DoubtKind};
use crate::proof::gate::{Gate, GateInput, Statement};
use crate::proof::roll_call::{self, Answer, Defined, Roll};
use crate::proof::subject::Subject;
use crate::settings::Settings;
use crate::step::prompt::Page;
use crate::step::{CheckResult, Command};
use crate::suite::{Names, Results};
use crate::text::files::only_inspects;
use crate::text::paths::listed;

const NAME: &str = "tests that did not run";
/// For further files, Loope does not look at the tests beside them.
const MOST_FILES: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UnrunTests {
    /// New tests that no check reported. Each is given as its file, `::` and its name.
    pub absent: Names,
    /// New tests that were skipped.
    pub skipped: Names,
    /// Each file with those had a skipped test before, as one with tests for another platform has.
    pub are_skips_usual: bool,
    /// Files with such tests, which the checks seem to leave out on purpose: the older tests beside
    /// them do not run either. With `pytest tests/unit`, that is so for `tests/integration`.
    pub left_out: Vec<String>,
    /// No test passes, since all that the checks have are skipped.
    pub are_all_skipped: bool,
}

impl Gate for UnrunTests {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        let subject = input.subject;
        let mut gate = Self { are_all_skipped: are_all_skipped(subject), ..Self::default() };
        let Some(roll) = Roll::of(subject) else { return Ok(gate) };
        let added = roll_call::added_tests(checker.host, subject, input.change)?;
        let mut unrun = BTreeMap::<_, Vec<_>>::new();
        for test in &added {
            let answer = roll.answer(test, &added);
            if answer != Answer::Ran {
                unrun.entry(&test.path).or_default().push((test, answer));
            }
        }
        if unrun.is_empty() {
            return Ok(gate);
        }

        let base = results_on_the_base(checker, input)?;
        let likely = roll_call::likely_files(checker.host, subject)?;
        for (path, tests) in unrun.into_iter().take(MOST_FILES) {
            let neighbours = roll_call::neighbours(checker.host, subject, &likely, path)?;
            let neighbours_are_left_out =
                !neighbours.is_empty() && !roll_call::any_ran(&base, &neighbours);
            if neighbours_are_left_out || may_run_unheard(subject, path) {
                gate.left_out.push(path.clone());
            } else {
                tests.into_iter().for_each(|(test, answer)| gate.enter(test, answer, &base));
            }
        }
        let has_skips = |path| roll_call::has_skipped_tests(&base, path);
        gate.are_skips_usual = files_of(&gate.skipped).into_iter().all(has_skips);
        Ok(gate)
    }

    fn statements(&self) -> Vec<Statement> {
        let sentences = self.sentences().into_iter();
        let mut statements: Vec<_> =
            sentences.map(|it| Statement::worth_a_look(NAME, it)).collect();
        if !self.left_out.is_empty() {
            let detail = format!(
                "The new tests in {} are outside what the checks report on.",
                listed(&self.left_out)
            );
            statements.push(Statement::new(NAME, None, detail));
        }
        if self.are_all_skipped {
            statements.push(Statement::new(NAME, Some(false), "Every test is skipped."));
        }
        statements
    }

    fn doubts(&self, _: &Settings) -> Vec<Doubt> {
        let mut kinds = vec![(DoubtKind::AbsentNewTests, &self.absent, "no check runs")];
        if !self.are_skips_usual {
            kinds.push((DoubtKind::SkippedNewTests, &self.skipped, "the checks skip"));
        }
        let found = kinds.into_iter().filter(|(_, tests, _)| !tests.is_empty());
        let doubt = |(kind, tests, lead): (_, &Names, _)| {
            Doubt::new(kind, format!("{lead} the new tests in {}", listed(&files_of(tests))))
        };
        found.map(doubt).collect()
    }

    fn untested(&self) -> Option<String> {
        self.are_all_skipped.then(|| "every test is skipped".into())
    }

    fn remarks_for_reviewers(&self) -> Vec<String> {
        let mut remarks = self.sentences();
        if !self.left_out.is_empty() {
            let files = listed(&self.left_out);
            remarks.push(format!("No check shows that the new tests in {files} pass."));
        }
        remarks
    }

    fn show_implementer(&self, page: &mut Page) {
        page.quote("New tests that no check ran", &self.absent.lines());
        page.quote("New tests that were skipped", &self.skipped.lines());
        if !self.absent.is_empty() || !self.skipped.is_empty() {
            page.say(
                "Have the checks run them: the name or place of their file may be wrong. If they \
                 are not meant to run here, leave them as they are and say why.",
            );
        }
    }
}

impl UnrunTests {
    fn enter(&mut self, test: &Defined, answer: Answer, base: &[Results]) {
        let id = || format!("{}::{}", test.path, test.name);
        if answer == Answer::Skipped {
            self.skipped.add(id);
        } else if !overrides_an_old_test(test, base) {
            self.absent.add(id);
        }
    }

    fn sentences(&self) -> Vec<String> {
        let lists = [(&self.absent, "did not run"), (&self.skipped, "were skipped")];
        let found = lists.into_iter().filter(|(tests, _)| !tests.is_empty());
        let sentence = |(tests, what): (&Names, _)| {
            format!("New tests in {} {what}: {}.", listed(&files_of(tests)), tests.sentence())
        };
        found.map(sentence).collect()
    }
}

fn files_of(tests: &Names) -> Vec<&str> {
    let mut files: Vec<_> = tests.listed.iter().filter_map(|id| id.split("::").next()).collect();
    files.dedup();
    files
}

/// A check that names no tests may have some that pass.
fn are_all_skipped(subject: &Subject) -> bool {
    let passes_none = subject.each_check().all(|check| match &check.result.tests {
        Some(tests) => tests.passed == 0,
        None => only_inspects(check.line),
    });
    subject.has_names() && passes_none
}

/// As `python tests/smoke.py` does, which names the file and reports no test.
fn may_run_unheard(subject: &Subject, path: &str) -> bool {
    let is_unheard = |result: &CheckResult| result.tests.is_none() && !result.finds_no_tests;
    let mut unheard = subject.each_check().filter(|check| is_unheard(check.result));
    unheard.any(|check| check.line.contains(subject.local(path)) && !only_inspects(check.line))
}

/// In Python, a subclass may override an inherited `test_x`. The method is new, but it runs under
/// the id that it had on the base.
fn overrides_an_old_test(test: &Defined, base: &[Results]) -> bool {
    test.path.ends_with(".py") && roll_call::any_ran(base, std::slice::from_ref(test))
}

fn results_on_the_base<H: Host>(
    checker: &mut Checker<H>,
    input: &GateInput,
) -> Abortable<Vec<Results>, H> {
    let Subject { settings, base, .. } = *input.subject;
    let mut all = Vec::new();
    for check in input.subject.each_check().filter(|check| check.result.tests.is_some()) {
        let files = &input.logs.of(&format!("unrun-tests-check-{}-base", check.number));
        let command = Command { settings, line: check.line, tree: base, files, purpose: None };
        let trial = checker.base(command)?;
        all.extend(trial.map(|trial| trial.results));
    }
    Ok(all)
}
