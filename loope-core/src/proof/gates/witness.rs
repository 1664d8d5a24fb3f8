//! Do the checks read the changed files of which no mutant has shown anything?
//!
//! They may test an installed copy, or nothing may import a new file. Loope breaks each such file,
//! and expects a check to fail.

use serde::{Deserialize, Serialize};

use super::mutants::Mutants;
use super::new_tests::NewTests;
use super::original_tests::OriginalTests;
use crate::host::Host;
use crate::place::PlaceKind;
use crate::proof::checker::{Abortable, Checker};
use crate::proof::gate::{Gate, GateInput, Statement, result_of};
use crate::proof::mutation::LEAST_BUDGET_MS;
use crate::text::files::{extension, is_prose, is_test};
use crate::text::one_line;
use crate::text::paths::listed;

/// A shell stops at the first line, and no other language parses the second.
const BROKEN: &str = "exit 97\n)]} Loope broke this file, to see whether the checks read it. \"\n";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Witness {
    /// The files that `testimony` is about.
    pub source: Vec<String>,
    /// `None` if there was nothing to find out.
    pub testimony: Option<Testimony>,
    /// Files that the checks do not read, although they read or test others of the change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<String>,
    /// Files that were not broken one by one, for lack of time. The checks read at least one
    /// changed file.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub undecided: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Testimony {
    /// The checks went from failing to passing, and only the source can have done that.
    TurnedGreen,
    /// With the source broken, they failed.
    Failed,
    /// The same, where mutants were to show more than that.
    OnlyLoaded,
    /// With the source broken, they passed all the same. No mutant was caught either.
    Passed,
    NotTried,
}

impl Gate for Witness {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        let Some(mutants) = result_of::<Mutants>(&input.earlier) else {
            return Ok(Self::default());
        };
        let mut source = mutants.source.clone();
        source.retain(|path| mutants.tally.notices(path).is_none());
        if source.is_empty() || input.earlier.iter().any(|gate| gate.untested().is_some()) {
            return Ok(Self::default());
        }
        let is_the_only_source = input.change.source.len() == 1;
        let has_shown_something = source.len() < mutants.source.len();
        // Any other tree than the checkout's is tried in a workspace. There the checks might fail
        // only for want of what the user has installed, so only a pass would show anything.
        let can_trust_a_failure =
            checker.places.kind() == PlaceKind::Workspace || has_shown_something;
        let has_turned_green = source_turned_the_checks_green(input)
            || (can_trust_a_failure && new_tests_need_the_source(input));

        let testimony = if is_the_only_source && has_turned_green {
            Testimony::TurnedGreen
        } else if fails_with_broken(checker, input, &source, "witness")? {
            let failure = match (can_trust_a_failure, input.subject.settings.mutants) {
                (false, _) => Testimony::NotTried,
                (true, 0) => Testimony::Failed,
                (true, _) => Testimony::OnlyLoaded,
            };
            let gate = Self::file_by_file(checker, input, source)?;
            return Ok(Self { testimony: (!gate.source.is_empty()).then_some(failure), ..gate });
        } else if has_shown_something {
            return Ok(Self { unread: source, ..Self::default() });
        } else {
            Testimony::Passed
        };
        Ok(Self { source, testimony: Some(testimony), ..Self::default() })
    }

    fn statements(&self) -> Vec<Statement> {
        let say = |holds, detail: String| Statement::new("witness", holds, detail);
        let files = listed(&self.source);
        let mut statements = Vec::from_iter(match self.testimony {
            Some(Testimony::TurnedGreen | Testimony::Failed) => {
                Some(say(Some(true), format!("Your checks exercise the change to {files}.")))
            }
            Some(Testimony::OnlyLoaded) => Some(say(
                None,
                format!("The checks read {files}, but no fault shows that they test the change."),
            )),
            Some(Testimony::NotTried) => Some(say(
                None,
                format!("In place, it was not established that the checks read {files}."),
            )),
            Some(Testimony::Passed) | None => None,
        });
        let unread = self.untested_files();
        if !unread.is_empty() {
            let detail = format!(
                "The checks also pass with {} broken: no test uses that, or they read another copy.",
                listed(&unread)
            );
            statements.push(say(Some(false), detail));
        }
        if !self.undecided.is_empty() {
            let files = listed(&self.undecided);
            let detail = format!("There was no time to find out which of {files} the checks read.");
            statements.push(say(None, detail));
        }
        statements
    }

    fn untested(&self) -> Option<String> {
        if self.testimony != Some(Testimony::Passed) {
            return None;
        }
        Some(format!("the checks also pass with {} broken", listed(&self.source)))
    }

    fn untested_files(&self) -> Vec<String> {
        let is_all_unread = self.testimony == Some(Testimony::Passed);
        if is_all_unread { &self.source } else { &self.unread }.clone()
    }

    fn outcome(&self) -> Option<String> {
        let loaded = self.source.iter().filter(|_| self.testimony == Some(Testimony::OnlyLoaded));
        let files = Vec::from_iter(loaded.chain(&self.undecided));
        (!files.is_empty()).then(|| format!("No fault was tested in {}", listed(&files)))
    }

    fn remarks_for_reviewers(&self) -> Vec<String> {
        let mut remarks = Vec::from_iter(self.outcome().map(|sentence| format!("{sentence}.")));
        if !self.unread.is_empty() {
            remarks.push(format!(
                "No check reads {}, so that may not even parse.",
                listed(&self.unread)
            ));
        }
        remarks
    }
}

impl Witness {
    /// For `files` of which the checks read at least one. A broken file that is read fails at once,
    /// so many fit into the time of one suite. New files go first, since nothing may use them yet.
    fn file_by_file<H: Host>(
        checker: &mut Checker<H>,
        input: &GateInput,
        mut files: Vec<String>,
    ) -> Abortable<Self, H> {
        files.sort_by_key(|path| !input.change.adds(path));
        let suite_ms: u64 = input.subject.checks_that_test().map(|it| it.result.elapsed_ms).sum();
        let until_ms = checker.host.now().ms.saturating_add(suite_ms.max(LEAST_BUDGET_MS));
        let mut gate = Self::default();
        for (number, path) in (1..).zip(&files) {
            let is_the_only_one_left = gate.unread.len() + 1 == files.len();
            let log = format!("witness-{number}");
            let list = if is_the_only_one_left {
                &mut gate.source
            } else if checker.host.now().ms >= until_ms {
                &mut gate.undecided
            } else if fails_with_broken(checker, input, std::slice::from_ref(path), &log)? {
                &mut gate.source
            } else {
                &mut gate.unread
            };
            list.push(path.clone());
        }
        Ok(gate)
    }
}

/// Whether something that failed on the base passes now, and no other change can be the reason.
fn source_turned_the_checks_green(input: &GateInput) -> bool {
    if input.subject.is_base_reused || !input.subject.has_turned_green() {
        return false;
    }
    let Some(originals) = result_of::<OriginalTests>(&input.earlier) else { return false };
    let pass_with_original_tests = !originals.checks.is_empty() && !originals.needs_the_changes();
    if pass_with_original_tests {
        let was_put_back =
            |path: &String| originals.test_files.contains(path) || originals.added.contains(path);
        changes_only_source_and(input, was_put_back)
    } else {
        originals.restored.is_empty() && changes_only_source_and(input, |_| false)
    }
}

/// Whether the new tests fail on the base, which then differs from the work only in its source.
fn new_tests_need_the_source(input: &GateInput) -> bool {
    let new_tests = result_of::<NewTests>(&input.earlier);
    new_tests.is_some_and(|tests| tests.fail_on_base == Some(true))
        && changes_only_source_and(input, |path| is_test(input.subject.local(path)))
}

/// Whether each changed file is source, prose, or one that `also` allows.
fn changes_only_source_and(input: &GateInput, also: impl Fn(&String) -> bool) -> bool {
    input.change.other_than_source().all(|path| is_prose(path) || also(path))
}

/// Whether a check does worse with all of `files` broken. Its output goes to the `log` of this name.
fn fails_with_broken<H: Host>(
    checker: &mut Checker<H>,
    input: &GateInput,
    files: &[String],
    log: &str,
) -> Abortable<bool, H> {
    let texts: Vec<_> = files.iter().map(|path| (path.as_str(), broken_text(path))).collect();
    let broken = checker.host.replace(input.subject.tree, &texts)?;
    checker.does_worse(
        input.subject,
        &broken,
        &input.logs.of(log),
        &format!("witness for {}", one_line(&listed(files), 60)),
    )
}

/// PHP, Vue and Svelte take text outside their tags for markup.
fn broken_text(path: &str) -> &'static str {
    match &*extension(path) {
        "php" => "<?php )]}\n",
        "vue" | "svelte" => "<script>\n)]}\n</script>\n",
        _ => BROKEN,
    }
}
