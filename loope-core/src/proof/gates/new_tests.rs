//! Do the new tests need the change? They are run on the base, where they should fail.

use std::collections::BTreeMap;
use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::git::TreeId;
use crate::host::{Host, Trees};
use crate::proof::change::{SortedChange, with_texts};
use crate::proof::checker::{Abortable, Checker};
use crate::proof::gate::{Gate, GateInput, Statement};
use crate::proof::patch::changed_lines;
use crate::proof::roll_call::{added_tests, is_from, may_be_from, mentions};
use crate::proof::subject::{CheckOnWork, Subject};
use crate::step::Command;
use crate::suite::{Names, Pace, Status, Watch};
use crate::text::files::{configures_runner, is_code, only_inspects};
use crate::text::paths::listed;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewTests {
    /// Files that are new tests, or have new tests. Where the checks name their tests, only those
    /// with a new test that ran.
    pub files: Vec<String>,
    /// Source files with new tests inside, which cannot be tried without the change.
    pub inline: Vec<String>,
    /// `None` if that was not tried.
    pub fail_on_base: Option<bool>,
    /// The new tests that pass there.
    pub pass_on_base: Names,
    /// Whether any check names its tests.
    pub have_names: bool,
    /// Whether the checks passed on the base alone, if they were run there.
    pub base_passes: Option<bool>,
    /// They were tried with other test files, by a check that does not say which of those it reads.
    #[serde(skip_serializing_if = "Not::not")]
    pub are_not_told_apart: bool,
}

impl Gate for NewTests {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        let subject = input.subject;
        let mut gate = Self::files_of(subject, input.change);
        let Some(tree) = &gate.tree_to_try(checker.host, subject, input.change)? else {
            return Ok(gate);
        };
        // Whether a check that names its tests, and one that does not, fails with them.
        let mut by_name = None;
        let mut by_exit_code = None;
        for check in subject.each_check() {
            let files = &input.logs.of(&format!("new-tests-check-{}", check.number));
            let command = subject.command(check, tree, files, "new tests on the base");
            let fails = gate.fails(checker, command, check)?;
            let has_names = check.result.tests.as_ref().is_some_and(|tests| tests.has_base);
            let outcome = if has_names { &mut by_name } else { &mut by_exit_code };
            *outcome = fails.max(*outcome);
        }
        gate.fail_on_base = by_name.max(by_exit_code);
        if gate.have_names && by_name >= by_exit_code {
            gate.keep_files_that_ran(checker.host, input)?;
        } else {
            let tried = input.change.added_tests.len() + input.change.edited_tests.len();
            gate.are_not_told_apart = tried + gate.grafted(input.change).len() > 1;
        }
        Ok(gate)
    }

    fn statements(&self) -> Vec<Statement> {
        let mut statements = Vec::new();
        if !self.files.is_empty() || self.fail_on_base.is_some() {
            statements.push(self.on_the_files());
        }
        if !self.inline.is_empty() {
            let detail = format!(
                "The new tests inside {} cannot be tried on the base without the change.",
                listed(&self.inline)
            );
            statements.push(Statement::new("new inline tests", None, detail));
        }
        statements
    }

    fn remarks_for_reviewers(&self) -> Vec<String> {
        if self.fail_on_base != Some(false) {
            return Vec::new();
        }
        vec![format!("With the {} but without the change, the checks pass too.", self.subject())]
    }
}

impl NewTests {
    pub(in crate::proof) fn files_of(subject: &Subject, change: &SortedChange) -> Self {
        let is_a_test = |path: &&String| is_code(path) && !configures_runner(path);
        let mut gate = Self {
            files: change.added_tests.iter().filter(is_a_test).cloned().collect(),
            have_names: subject.has_names(),
            base_passes: subject.base_passes,
            ..Self::default()
        };
        for path in files_with_more_tests(&change.patch) {
            let is_grafted = gate.grafted(change).iter().any(|(file, _)| *file == path);
            if change.edited_tests.contains(&path) || is_grafted {
                gate.files.push(path);
            } else if !change.added_tests.contains(&path) {
                gate.inline.push(path);
            }
        }
        gate
    }

    /// The base's source files with the work's tests inside. Such a file often does not compile,
    /// and only names can tell that from a failing test.
    fn grafted<'a>(&self, change: &'a SortedChange) -> &'a [(String, String)] {
        if self.have_names { &change.spliced.grafted } else { &[] }
    }

    /// The base with the work's tests. `None` if none is new, or no check would run them.
    pub(in crate::proof) fn tree_to_try<T: Trees>(
        &self,
        trees: &mut T,
        subject: &Subject,
        change: &SortedChange,
    ) -> Result<Option<TreeId>, T::Error> {
        if self.files.is_empty() || subject.settings.checks.is_empty() {
            return Ok(None);
        }
        self.base_with_the_works_tests(trees, subject, change).map(Some)
    }

    pub(super) fn base_with_the_works_tests<T: Trees>(
        &self,
        trees: &mut T,
        subject: &Subject,
        change: &SortedChange,
    ) -> Result<TreeId, T::Error> {
        let tests = [&change.added_tests[..], &change.edited_tests].concat();
        let tree = trees.overlay(subject.base, subject.tree, &tests)?;
        with_texts(trees, tree, self.grafted(change))
    }

    /// Whether the new tests make `command` fail. `None` if it cannot show that, and was not run.
    fn fails<H: Host>(
        &mut self,
        checker: &mut Checker<H>,
        command: Command,
        check: CheckOnWork,
    ) -> Abortable<Option<bool>, H> {
        let Some(tests) = check.result.tests.as_deref().filter(|tests| tests.has_base) else {
            let fails_anyway = self.base_passes == Some(false);
            let only_lints = self.have_names && only_inspects(check.line);
            if fails_anyway || only_lints {
                return Ok(None);
            }
            return Ok(Some(!checker.run(command, &Watch::default(), None)?.result.passed));
        };
        if tests.new.is_empty() {
            return Ok(None);
        }
        let watch = Watch::only(&tests.new).unwrap_or(Watch::all(Pace::GoOn));
        let trial = checker.run(command, &watch, None)?;
        let passing = tests.new.filter(|id| trial.results.has(id, Status::Passed));
        self.pass_on_base.join(&passing);
        Ok(Some(passing.count < tests.new.count && !trial.result.passed))
    }

    /// A helper, or a file that no runner finds, has no part in what the new tests show.
    fn keep_files_that_ran<T: Trees>(
        &mut self,
        trees: &mut T,
        input: &GateInput,
    ) -> Result<(), T::Error> {
        let results = input.subject.checks.iter().filter_map(|check| check.tests.as_ref());
        let new: Names = results.map(|tests| &tests.new).collect();
        let added = added_tests(trees, input.subject, input.change)?;
        self.files.retain(|path| {
            let defines = |id: &str| {
                let mut own = added.iter().filter(|test| test.path == *path);
                may_be_from(id, path) && own.any(|test| mentions(id, &test.name))
            };
            new.listed.iter().any(|id| is_from(id, path) || defines(id))
        });
        Ok(())
    }

    /// Such as "new tests (tests/test_a.py)".
    fn subject(&self) -> String {
        if self.files.is_empty() {
            return "new tests".into();
        }
        format!("new tests ({})", listed(&self.files))
    }

    fn on_the_files(&self) -> Statement {
        if self.are_not_told_apart && self.fail_on_base == Some(true) {
            let holds = (self.base_passes == Some(true)).then_some(true);
            let detail = "With the work's test files, the checks fail on the base. They name no \
                          tests, so it is not known which of those files they read.";
            return Statement::new("new tests", holds, detail);
        }
        let (holds, outcome) = match (self.fail_on_base, self.base_passes) {
            (Some(false), _) => (
                Some(false),
                "prove nothing about the change: the checks pass on the base with them",
            ),
            (Some(true), _) if self.have_names => (Some(true), "fail on the base"),
            (Some(true), Some(true)) => (Some(true), "make the checks fail on the base"),
            (Some(true), _) => {
                (None, "leave the checks failing on the base, which was not tried alone")
            }
            (None, _) if self.have_names => (None, "did not run"),
            (None, Some(false)) => {
                (None, "were not tried on the base, where the checks fail anyway")
            }
            (None, _) => (None, "were not run, since there is no check"),
        };
        let mut detail = format!("The {} {outcome}.", self.subject());
        if holds == Some(true) && !self.pass_on_base.is_empty() {
            detail += &format!(" These pass there: {}.", self.pass_on_base.sentence());
        }
        Statement::new("new tests", holds, detail)
    }
}

/// The files to which `patch` adds more tests than it removes.
fn files_with_more_tests(patch: &str) -> Vec<String> {
    let mut gained = BTreeMap::<_, i64>::new();
    for line in changed_lines(patch).filter(|line| line.begins_a_test()) {
        *gained.entry(line.path).or_default() += if line.is_added { 1 } else { -1 };
    }
    gained.into_iter().filter(|(_, count)| *count > 0).map(|(path, _)| path.to_string()).collect()
}
