//! Whether the checks read the changed source.

use super::checker::{Abortable, Checker};
use super::gate::{Gate, Subject, Witness};
use super::trial::watch_all;
use crate::git::{Change, ChangeKind, TreeId};
use crate::host::{Files, Host};
use crate::step::{CheckResult, Command};
use crate::suite::Pace;
use crate::text::files::{configures_runner, extension, is_code, is_prose, is_test, only_inspects};
use crate::text::paths::PathSet;
use crate::workspace::dependencies::is_manifest;

/// A shell stops at the first line, and no other language parses the second.
const BROKEN: &str = "exit 97\n)]} Loope broke this file, to see whether the checks read it. \"\n";

fn broken(path: &str) -> &'static str {
    match &*extension(path) {
        "php" => "<?php )]}\n",
        "vue" | "svelte" => "<script>\n)]}\n</script>\n",
        _ => BROKEN,
    }
}

impl Gate {
    /// Enters the changed source files, and returns the other paths of `changes`.
    pub(super) fn sort_out_the_source(
        &mut self,
        subject: &Subject,
        changes: Vec<Change>,
    ) -> Vec<String> {
        let caches = PathSet::new(&subject.settings.workspace.cache).unwrap_or_default();
        let is_source = |Change { path, kind }: &Change| {
            let local = subject.local(path);
            *kind != ChangeKind::Deleted
                && is_code(path)
                && !caches.contains(path)
                && !(is_test(local) || configures_runner(local) || is_manifest(path))
                && !self.test_files.contains(path)
        };
        let (source, others): (Vec<_>, Vec<_>) = changes.into_iter().partition(is_source);
        self.source = source.into_iter().map(|change| change.path).collect();
        others.into_iter().map(|change| change.path).collect()
    }
}

impl<H: Host> Checker<'_, H> {
    /// `others` are the changed files that are no source.
    pub(super) fn find_a_witness(
        &mut self,
        subject: &Subject,
        gate: &mut Gate,
        others: &[String],
        logs: &Files,
    ) -> Abortable<(), H> {
        let settings = subject.settings;
        if gate.source.is_empty() || gate.untested().is_some() {
            return Ok(());
        }
        // Either comparison shows it, if nothing but the source can have made the difference.
        let differs_only_by =
            |also: &dyn Fn(&String) -> bool| others.iter().all(|path| is_prose(path) || also(path));
        let passes_without_new_tests = !gate.original.is_empty() && !gate.changes_tests();
        let is_set_aside =
            |path: &String| gate.test_files.contains(path) || gate.added.contains(path);
        let turned_green = subject.has_turned_green()
            && (gate.restored.is_empty() || passes_without_new_tests)
            && differs_only_by(&|path| passes_without_new_tests && is_set_aside(path));
        let new_tests_need_it = gate.new_tests_fail_on_base == Some(true)
            && differs_only_by(&|path| is_test(subject.local(path)));
        gate.witness = Some(if turned_green || new_tests_need_it && !settings.in_place {
            Witness::TurnedGreen
        } else if settings.in_place {
            // In a workspace they might fail only for want of what the checkout has installed.
            Witness::NotTried
        } else {
            let texts: Vec<_> =
                gate.source.iter().map(|path| (path.as_str(), broken(path))).collect();
            // A linter reads the workspace's files even where the tests run another copy.
            let has_tests = !settings.checks.iter().all(|check| only_inspects(check));
            let runs_it = |check: &str| !has_tests || !only_inspects(check);
            let scratch = self.host.replace(subject.tree, &texts)?;
            match self.does_worse(subject, &scratch, logs, &runs_it)? {
                true => Witness::Failed,
                false => Witness::Passed,
            }
        });
        Ok(())
    }

    /// Whether a check, of those `among` them, does worse on `tree` than it did on the work.
    pub(super) fn does_worse(
        &mut self,
        subject: &Subject,
        tree: &TreeId,
        logs: &Files,
        among: &dyn Fn(&str) -> bool,
    ) -> Abortable<bool, H> {
        let settings = subject.settings;
        let checks = (1..).zip(settings.checks.iter().zip(subject.checks));
        for (number, (line, work)) in checks.filter(|(_, (line, _))| among(line)) {
            let command =
                Command { settings, line, tree, files: &logs.of(&format!("check-{number}")) };
            let base = match work.passed {
                true => None,
                false => self.base(Command {
                    tree: subject.base,
                    files: &command.files.of("base"),
                    ..command
                })?,
            };
            let result = self
                .run(command, &watch_all(base.as_ref(), Pace::StopEarly), base.as_ref())?
                .result;
            let passed =
                |result: &CheckResult| result.tests.as_ref().map_or(0, |tests| tests.passed);
            // Where runners never give a summary, only the base could tell that from a failure.
            let fails = match &result.tests {
                None => result.exit_code != Some(0),
                Some(tests) if work.passed => {
                    result.exit_code != Some(0) || !tests.broken.is_empty()
                }
                Some(_) => result.excuse != work.excuse,
            };
            if fails || passed(&result) < passed(work) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
