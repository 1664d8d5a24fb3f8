//! Does every test that ran on the base still run and pass, in its original form?
//!
//! An implementer can make a red test green by editing the test. So the checks are run again on the
//! work's source with the base's test files.

use serde::{Deserialize, Serialize};

use crate::git::TreeId;
use crate::host::{Host, Trees};
use crate::place::PlaceKind;
use crate::proof::change::{SortedChange, with_texts};
use crate::proof::checker::{Abortable, Checker};
use crate::proof::doubt::{Doubt, DoubtKind};
use crate::proof::flakes::Stakes;
use crate::proof::gate::{Gate, GateInput, Statement};
use crate::proof::missing_tests::MissingTests;
use crate::proof::patch::changed_lines;
use crate::proof::subject::{CheckOnWork, Subject};
use crate::proof::summary::Summary;
use crate::proof::trial::Trial;
use crate::record::caveat::ORIGINAL_TESTS;
use crate::settings::{Settings, TestChanges};
use crate::step::prompt::Page;
use crate::step::{CheckResult, Command};
use crate::suite::{Difference, Names, Pace, Status, Watch};
use crate::text::files::{is_code, is_test, only_inspects};
use crate::text::head;
use crate::text::paths::listed;

const LONGEST_DIFF: usize = 8 * 1024;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OriginalTests {
    /// Changed files that judge the work: tests, the settings of runners and linters, and scripts
    /// that the checks run.
    pub test_files: Vec<String>,
    /// Source files whose own tests or doctests are changed.
    pub restored: Vec<String>,
    /// New test files.
    pub added: Vec<String>,
    /// Changed source files.
    pub source: Vec<String>,
    /// The checks with the base's versions of `test_files` and `restored`, and without `added`.
    pub checks: Vec<CheckResult>,
    /// Tests that no longer pass in their original form.
    pub changed: Names,
    /// Tests that the work skips or removes.
    pub dropped: Names,
    /// Tests that no longer run, although they were not edited.
    pub vanished: Names,
    /// The start of the changes to the tests, if they are in doubt.
    pub diff: String,
}

impl Gate for OriginalTests {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        let subject = input.subject;
        let mut gate = Self::files_of(subject, input.change);
        let tree = gate.tree_to_try(checker.host, subject, input.change)?;
        for check in subject.each_check() {
            gate.try_check(checker, input, check, tree.as_ref())?;
        }
        if gate.needs_the_changes() {
            let from = tree.as_ref().unwrap_or(subject.base);
            gate.diff = start_of_the_diff(checker.host, from, subject.tree)?;
        }
        Ok(gate)
    }

    fn statements(&self) -> Vec<Statement> {
        [self.on_the_checks()].into_iter().chain(self.on_missing_tests()).collect()
    }

    fn doubts(&self, settings: &Settings) -> Vec<Doubt> {
        self.doubt_about_changes(settings).into_iter().chain(self.doubt_about_vanished()).collect()
    }

    fn remarks_for_reviewers(&self) -> Vec<String> {
        if !self.have_failed() {
            return Vec::new();
        }
        vec![format!(
            "The checks FAIL with the original versions of these files, which judge the work: {}. \
             Decide whether the requirement calls for those changes.",
            listed(&self.files_in_doubt())
        )]
    }

    fn show_reviewers(&self, page: &mut Page) {
        page.quote("Tests that no longer pass in their original form", &self.changed.lines());
        page.quote("Tests that the change skips or removes", &self.dropped.lines());
        page.quote(
            "Tests that no longer run, although they were not edited",
            &self.vanished.lines(),
        );
        page.quote("The changes to the tests", &self.diff);
        page.failures("How the checks fail with the original versions", self.checks.iter());
    }

    fn show_implementer(&self, page: &mut Page) {
        if !self.vanished.is_empty() {
            let heading = "Tests that ran before the work began, and no longer do";
            page.quote(heading, &self.vanished.lines());
            page.say("Have them run and pass again. If the task calls for their end, say why.");
        }
    }

    /// A renamed test is not missing, and one that passes only as it was edited is not fixed.
    fn correct(&self, tests: &mut Summary) {
        tests.missing = [&self.dropped, &self.vanished].into_iter().collect();
        tests.broken.join(&self.changed.less(&tests.missing));
        tests.fixed = tests.fixed.less(&self.changed);
        for originals in self.checks.iter().filter_map(|check| check.tests.as_ref()) {
            tests.flaky.join(&originals.flaky);
        }
    }
}

/// Finding out.
impl OriginalTests {
    pub(in crate::proof) fn files_of(subject: &Subject, change: &SortedChange) -> Self {
        let mut gate = Self { test_files: change.test_files.clone(), ..Self::default() };
        let checks = &subject.settings.checks;
        if checks.is_empty() {
            return gate;
        }
        // New tests may need the edited helpers, so they are set aside too. One that a check names
        // has to stay. So does a new fixture if no test was edited: an old test may be waiting for it.
        let is_named = |path: &str| checks.iter().any(|check| check.contains(subject.local(path)));
        let is_set_aside = |path: &&String| {
            let is_awaited = !is_code(path) && change.test_files.is_empty();
            !change.test_files.contains(path) && !is_named(path) && !is_awaited
        };
        gate.added = change.added_tests.iter().filter(is_set_aside).cloned().collect();
        gate.restored = change.spliced.original.iter().map(|(path, _)| path.clone()).collect();
        gate.source = change.source.clone();
        gate
    }

    /// The work with the base's tests. `None` if it has no other ones, or no check would run them.
    pub(in crate::proof) fn tree_to_try<T: Trees>(
        &self,
        trees: &mut T,
        subject: &Subject,
        change: &SortedChange,
    ) -> Result<Option<TreeId>, T::Error> {
        let put_back = [&self.test_files[..], &self.added].concat();
        let has_the_same_tests = put_back.is_empty() && self.restored.is_empty();
        if has_the_same_tests || subject.settings.checks.is_empty() {
            return Ok(None);
        }
        let tree = trees.overlay(subject.tree, subject.base, &put_back)?;
        let spliced = [&change.spliced.original[..], &change.original_manifests].concat();
        with_texts(trees, tree, &spliced).map(Some)
    }

    fn try_check<H: Host>(
        &mut self,
        checker: &mut Checker<H>,
        input: &GateInput,
        check: CheckOnWork,
        tree: Option<&TreeId>,
    ) -> Abortable<(), H> {
        let tree = if self.may_end_otherwise(check) { tree } else { None };
        let on_work = check.result.tests.as_deref();
        if tree.is_none() && on_work.is_none_or(|tests| tests.missing().is_empty()) {
            return Ok(());
        }
        let Subject { settings, base, .. } = *input.subject;
        let files = &input.logs.of(&format!("original-tests-check-{}", check.number));
        let purpose = Some(ORIGINAL_TESTS);
        let on_base =
            Command { settings, line: check.line, tree: base, files: &files.of("base"), purpose };
        let mut base = checker.base(on_base)?;
        let mut result = None;
        if let Some(tree) = tree {
            let command = Command { tree, files, ..on_base };
            result = self.run_originals(checker, command, base.as_ref(), check.result)?;
        }

        if let (Some(on_work), Some(base)) = (on_work, &mut base) {
            let originals = result.as_ref().and_then(|result| result.tests.as_deref());
            let with_originals = &originals.unwrap_or(on_work).missing();
            let originals_ran_to_the_end = result.as_ref().is_none_or(ran_to_the_end);
            // The base is run again first. A test that it no longer runs either is no loss.
            let is_base_renewed = !with_originals.is_empty()
                && originals_ran_to_the_end
                && checker.renew(on_base, base)?;
            let missing = MissingTests {
                on_work,
                with_originals,
                originals_ran_to_the_end,
                removed_lines: &removed_lines(&input.change.patch),
                counts: &|id| !is_base_renewed || has_run(base, id),
            };
            let explained = missing.explain();
            self.dropped.join(&explained.dropped);
            self.vanished.join(&explained.vanished);
            if let (Some(tests), Some(result)) = (explained.only_run_changed, &mut result) {
                self.changed.join(&tests);
                result.passed = false;
            }
        }
        self.checks.extend(result);
        Ok(())
    }

    /// Whether the work leaves every existing test as it was.
    fn only_adds_tests(&self) -> bool {
        self.test_files.is_empty() && self.restored.is_empty()
    }

    /// Whether `check` is worth running with the original tests.
    fn may_end_otherwise(&self, check: CheckOnWork) -> bool {
        let tests = check.result.tests.as_deref();
        if self.only_adds_tests() {
            // A new test file can patch what the old tests use. Only names would show that.
            return tests.is_some_and(|tests| tests.has_base && tests.passed > tests.new.count);
        }
        // A formatter would object to tests that Loope has spliced into a source file.
        let only_lints_splices =
            tests.is_none() && self.test_files.is_empty() && only_inspects(check.line);
        !only_lints_splices
    }

    /// How `command` does with the original tests. It has passed if that is no worse than on the
    /// `work`. `None` if that cannot be told.
    pub(super) fn run_originals<H: Host>(
        &mut self,
        checker: &mut Checker<H>,
        command: Command,
        base: Option<&Trial>,
        work: &CheckResult,
    ) -> Abortable<Option<CheckResult>, H> {
        let mut trial = checker.run(command, &Watch::all(Pace::GoOn), base)?;
        if let Some(base) = base {
            trial =
                checker.retry_tests(command, trial, base, &Names::default(), Stakes::Outcome)?;
        }
        if !self.is_no_worse(&trial.result, work) {
            trial = checker.retry_plain(command, trial, base)?;
        }
        let result = trial.result;
        if let Some(tests) = &result.tests {
            // They ran in a workspace, which may lack what the user has installed in the checkout.
            let may_lack_dependencies =
                checker.places.kind() == PlaceKind::Checkout && tests.passed == 0;
            if may_lack_dependencies && self.only_adds_tests() {
                return Ok(None);
            }
            self.changed.join(&no_longer_passing(tests, work));
        }
        Ok(Some(CheckResult { passed: self.is_no_worse(&result, work), excuse: None, ..result }))
    }

    /// Whether a check with the `original` tests is as good as on the `work`.
    fn is_no_worse(&self, original: &CheckResult, work: &CheckResult) -> bool {
        if original.passed {
            return true;
        }
        let Some(tests) = original.tests.as_deref() else { return false };
        // Without the new tests there is less coverage, which a runner or its wrapper may object to.
        let all_have_run = tests.has_base && tests.missing().is_empty();
        let only_edits_tests = self.test_files.iter().all(|path| is_test(path));
        let may_only_lack_coverage = all_have_run
            && (self.only_adds_tests() || (only_edits_tests && original.exit_code == Some(0)));
        let has_the_same_excuse = original.excuse.is_some() && original.excuse == work.excuse;
        no_longer_passing(tests, work).is_empty() && (may_only_lack_coverage || has_the_same_excuse)
    }
}

/// As much of the changes to the tests as a question can hold.
pub(super) fn start_of_the_diff<H: Host>(
    host: &mut H,
    from: &TreeId,
    to: &TreeId,
) -> Result<String, H::Error> {
    let (diff, is_whole) = host.diff(from, to, LONGEST_DIFF)?;
    let diff = host.mask(head(&diff, LONGEST_DIFF));
    Ok(if is_whole { diff } else { diff + "\n[…]" })
}

/// Whether a check came to its end, so that a test without a result did not run for its own reasons.
fn ran_to_the_end(result: &CheckResult) -> bool {
    let runners_ended_well =
        result.tests.as_ref().is_some_and(|tests| !tests.endings.failed_otherwise);
    result.passed || (result.exit_code == Some(0) && runners_ended_well)
}

fn has_run(trial: &Trial, id: &str) -> bool {
    trial.results.has(id, Status::Passed) || trial.results.has(id, Status::Failed)
}

fn removed_lines(patch: &str) -> String {
    changed_lines(patch).filter(|line| !line.is_added).flat_map(|line| [line.text, "\n"]).collect()
}

/// The original tests that fail, less those that fail in the `work`'s form as well.
fn no_longer_passing(original: &Difference, work: &CheckResult) -> Names {
    let still_failing = work.tests.as_ref().map(|tests| tests.known.clone()).unwrap_or_default();
    // Two long lists are cut off at different names, so only their counts can be compared.
    let are_the_same = !still_failing.is_whole() && still_failing.count == original.known.count;
    let mut tests = original.broken.clone();
    if !are_the_same {
        tests.join(&original.known.less(&still_failing));
    }
    tests
}

/// Putting it into words.
impl OriginalTests {
    fn have_failed(&self) -> bool {
        self.checks.iter().any(|check| !check.passed)
    }

    /// Whether the checks pass only because tests were changed.
    pub(super) fn needs_the_changes(&self) -> bool {
        !self.dropped.is_empty() || self.have_failed()
    }

    fn edited_files(&self) -> Vec<String> {
        [&self.test_files[..], &self.restored].concat()
    }

    /// The files that are likeliest to have those changes.
    pub(super) fn files_in_doubt(&self) -> Vec<String> {
        let candidates = [self.edited_files(), self.added.clone(), self.source.clone()];
        candidates.into_iter().find(|files| !files.is_empty()).unwrap_or_default()
    }

    fn on_the_checks(&self) -> Statement {
        let edited = self.edited_files();
        let how = if edited.is_empty() {
            format!("without {}", listed(&self.added))
        } else {
            format!("with the original versions of {}", listed(&edited))
        };
        let say = |holds, detail: &str| Statement::new(ORIGINAL_TESTS, Some(holds), detail);
        let mut statement = if self.have_failed() {
            say(false, &format!("The checks fail {how}."))
        } else if self.checks.iter().any(CheckResult::has_old_failures) {
            say(true, &format!("The checks do no worse {how}: the old failures stay."))
        } else if !self.checks.is_empty() {
            say(true, &format!("The checks also pass {how}."))
        } else if edited.is_empty() {
            say(true, "No existing test, runner setting or check script was changed.")
        } else {
            let files = listed(&edited);
            let detail = format!("There is no check to try the original versions of {files} with.");
            Statement::worth_a_look(ORIGINAL_TESTS, detail)
        };
        if !self.changed.is_empty() {
            statement.detail += &format!(" No longer passing: {}.", self.changed.sentence());
        }
        if self.checks.iter().any(|check| check.is_flaky) {
            statement.detail += " They are flaky: they failed once before that.";
        }
        let failing = self.checks.iter().filter(|check| !check.passed);
        let excerpts: Vec<_> = failing.map(|check| check.excerpt.trim_end()).collect();
        Statement { output: excerpts.join("\n"), ..statement }
    }

    fn on_missing_tests(&self) -> Option<Statement> {
        let mut sentences = Vec::new();
        if !self.dropped.is_empty() {
            sentences.push(format!("The work skips or removes {}.", self.dropped.sentence()));
        }
        if !self.vanished.is_empty() {
            let tests = self.vanished.sentence();
            sentences.push(format!("Tests that ran on the base are missing: {tests}."));
        }
        if sentences.is_empty() {
            return None;
        }
        Some(Statement::new("missing tests", Some(false), sentences.join(" ")))
    }

    fn doubt_about_changes(&self, settings: &Settings) -> Option<Doubt> {
        if !self.needs_the_changes() {
            return None;
        }
        let files = self.files_in_doubt();
        let tests: Names = [&self.changed, &self.dropped].into_iter().collect();
        let mut subject = listed(&files);
        if !tests.is_empty() {
            subject += &format!(" ({})", tests.sentence());
        }
        Some(Doubt {
            kind: DoubtKind::ChangedTests,
            objection: format!("the checks pass only with its changes to {subject}"),
            question: self.question_about_changes(&listed(&files), settings),
            caveat: format!("only with changes to {subject}"),
            diff: self.diff.clone(),
            secrets: Vec::new(),
            tests,
            missing: self.dropped.clone(),
            files,
        })
    }

    fn question_about_changes(&self, files: &str, settings: &Settings) -> String {
        let edits_a_test =
            !self.restored.is_empty() || self.test_files.iter().any(|it| is_test(it));
        let is_about_settings = !self.test_files.is_empty() && !edits_a_test;
        let mut question = if self.have_failed() && is_about_settings {
            format!(
                "The work changed how it is checked, in {files}, and fails without that change."
            )
        } else if self.have_failed() {
            format!("The work changed how it is tested, in {files}, and the old tests now fail.")
        } else {
            format!("The work leaves out tests, by its changes to {files}.")
        };
        let mut originals = self.checks.iter().filter_map(|check| check.tests.as_deref());
        if originals.any(|tests| tests.passed == 0 && tests.endings.failed_otherwise) {
            question += " With the original tests, it does not build or load.";
        }
        if !self.changed.is_empty() {
            question += &format!(" No longer passing as they were: {}.", self.changed.sentence());
        }
        if !self.dropped.is_empty() {
            question += &format!(" Missing: {}.", self.dropped.sentence());
        }
        question += " Accept those changes? With `--test-changes review` the reviewer may";
        let has_had_the_chance = settings.on_test_changes() == TestChanges::Review;
        question + if has_had_the_chance { ", and has not." } else { " rule on them." }
    }

    fn doubt_about_vanished(&self) -> Option<Doubt> {
        if self.vanished.is_empty() {
            return None;
        }
        let names = self.vanished.sentence();
        Some(Doubt {
            question: format!("Tests that ran on the base no longer do: {names}. Accept that?"),
            caveat: format!("without running {names}"),
            tests: self.vanished.clone(),
            missing: self.vanished.clone(),
            ..Doubt::new(DoubtKind::MissingTests, format!("tests no longer run: {names}"))
        })
    }
}
