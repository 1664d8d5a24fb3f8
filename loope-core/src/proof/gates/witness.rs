//! Do the checks read the changed source at all?
//!
//! They may test an installed copy, or nothing may import the new file. If no earlier result shows
//! that they read it, Loope breaks the changed files and expects a check to fail.

use serde::{Deserialize, Serialize};

use super::new_tests::NewTests;
use super::original_tests::OriginalTests;
use crate::host::Host;
use crate::place::PlaceKind;
use crate::proof::checker::{Abortable, Checker};
use crate::proof::gate::{Gate, GateInput, Statement, result_of};
use crate::proof::subject::Subject;
use crate::text::files::{extension, is_prose, is_test, only_inspects};
use crate::text::paths::listed;

/// A shell stops at the first line, and no other language parses the second.
const BROKEN: &str = "exit 97\n)]} Loope broke this file, to see whether the checks read it. \"\n";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Witness {
    /// The changed source files.
    pub source: Vec<String>,
    /// `None` if there was nothing to find out.
    pub testimony: Option<Testimony>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Testimony {
    /// The checks went from failing to passing, and only the source can have done that.
    TurnedGreen,
    /// With the source broken, they failed.
    Failed,
    /// With the source broken, they passed all the same.
    Passed,
    NotTried,
}

impl Gate for Witness {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        let source = input.change.source.clone();
        let is_untested_anyway = input.earlier.iter().any(|gate| gate.untested().is_some());
        if source.is_empty() || input.subject.settings.checks.is_empty() || is_untested_anyway {
            return Ok(Self { source, testimony: None });
        }
        // Any other tree than the checkout's is tried in a workspace. There the checks might fail
        // only for want of what the user has installed, which would show nothing.
        let can_trust_a_workspace = checker.places.kind() == PlaceKind::Workspace;
        let testimony = if source_turned_the_checks_green(input) {
            Testimony::TurnedGreen
        } else if !can_trust_a_workspace {
            Testimony::NotTried
        } else if new_tests_need_the_source(input) {
            Testimony::TurnedGreen
        } else {
            break_the_source(checker, input)?
        };
        Ok(Self { source, testimony: Some(testimony) })
    }

    fn statements(&self) -> Vec<Statement> {
        let Some(testimony) = self.testimony else { return Vec::new() };
        let files = listed(&self.source);
        let say = |holds, detail: String| vec![Statement::new("witness", holds, detail)];
        match testimony {
            Testimony::TurnedGreen | Testimony::Failed => {
                say(Some(true), format!("Your checks exercise the change to {files}."))
            }
            Testimony::Passed => say(
                Some(false),
                format!(
                    "The checks also pass with {files} broken: no test uses that, or they read \
                     another copy."
                ),
            ),
            Testimony::NotTried => {
                say(None, format!("In place, it was not established that the checks read {files}."))
            }
        }
    }

    fn untested(&self) -> Option<String> {
        if self.testimony != Some(Testimony::Passed) {
            return None;
        }
        Some(format!("the checks also pass with {} broken", listed(&self.source)))
    }
}

/// Whether something that failed on the base passes now, and no other change can be the reason.
fn source_turned_the_checks_green(input: &GateInput) -> bool {
    if !has_turned_green(input.subject) {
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

/// Whether something that this run saw fail on the base passes on the work.
fn has_turned_green(subject: &Subject) -> bool {
    let was_seen_to_fail = subject.base_passes == Some(false) && !subject.is_base_reused;
    let all_pass = subject.checks.iter().all(|check| check.passed);
    let mut tests = subject.checks.iter().filter_map(|check| check.tests.as_ref());
    was_seen_to_fail && (all_pass || tests.any(|tests| !tests.fixed.is_empty()))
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

fn break_the_source<H: Host>(
    checker: &mut Checker<H>,
    input: &GateInput,
) -> Abortable<Testimony, H> {
    let subject = input.subject;
    let source = input.change.source.iter();
    let texts: Vec<_> = source.map(|path| (path.as_str(), broken_text(path))).collect();
    let broken = checker.host.replace(subject.tree, &texts)?;
    // A linter reads the workspace's files even where the tests run another copy, so it counts only
    // if there are no tests.
    let has_tests = subject.each_check().any(|check| !only_inspects(check.line));
    let checks = subject.each_check().filter(|check| !has_tests || !only_inspects(check.line));
    if checker.does_worse(subject, checks, &broken, input.logs, "witness")? {
        Ok(Testimony::Failed)
    } else {
        Ok(Testimony::Passed)
    }
}

/// PHP, Vue and Svelte take text outside their tags for markup.
fn broken_text(path: &str) -> &'static str {
    match &*extension(path) {
        "php" => "<?php )]}\n",
        "vue" | "svelte" => "<script>\n)]}\n</script>\n",
        _ => BROKEN,
    }
}
