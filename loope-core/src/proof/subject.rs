//! The tree that the gates are asked about.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::accepted::Accepted;
use crate::git::TreeId;
use crate::host::Files;
use crate::settings::Settings;
use crate::step::{CheckResult, Command};
use crate::text::files::only_inspects;

/// A tree whose checks do no worse than on the base, and what it is measured against.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Subject<'a> {
    pub base: &'a TreeId,
    pub tree: &'a TreeId,
    /// Where the checks run, relative to the project's top; empty at the top.
    pub folder: &'a str,
    pub settings: &'a Settings,
    /// Whether the checks passed on the base, if they were run there.
    pub base_passes: Option<bool>,
    /// Whether that was found by another run, and so may no longer be true.
    pub is_base_reused: bool,
    /// Whether a check has failed on the base, or on an earlier tree of this work.
    pub was_red: bool,
    /// What each check came to on `tree`.
    pub checks: &'a [CheckResult],
    /// When the implementer was at work, in milliseconds since 1970.
    pub turns: &'a [Range<u64>],
    /// What was waived in the runs whose changes this work proves again, oldest first.
    pub accepted: &'a [Accepted],
    /// Set in a landing, where `base` is the tip of the branch.
    pub merge: Option<MergedChange<'a>>,
    /// Set in a follow-up that addresses what was said on a pull request.
    pub request: Option<RequestedChange<'a>>,
}

/// The change that a pull request had when a follow-up began.
#[derive(Clone, Copy, Debug)]
pub(crate) struct RequestedChange<'a> {
    pub fork: &'a TreeId,
    pub tree: &'a TreeId,
}

/// The change that a landing has merged into its branch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MergedChange<'a> {
    /// The tree on which the change was proven.
    pub proven: &'a TreeId,
    /// What git made of the two, before any agent resolved it.
    pub merged: &'a TreeId,
    pub conflicts: &'a [String],
    pub sides: Option<&'a Sides>,
}

/// With the branch's tip, these are the three trees that a merge is made from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sides {
    /// The tree that the change was made on.
    pub fork: TreeId,
    /// That tree with the change.
    pub change: TreeId,
}

/// One of the checks, and how it did on the work.
#[derive(Clone, Copy)]
pub(super) struct CheckOnWork<'a> {
    /// Counts from 1.
    pub number: usize,
    pub line: &'a str,
    pub result: &'a CheckResult,
}

impl<'a> Subject<'a> {
    pub(super) fn each_check(&self) -> impl Iterator<Item = CheckOnWork<'a>> {
        let checks = self.settings.checks.iter().zip(self.checks);
        (1..).zip(checks).map(|(number, (line, result))| CheckOnWork { number, line, result })
    }

    /// The checks that can notice a fault in the source. A linter reads the workspace's files even
    /// where the tests run another copy, so it is among them only if there are no others. `tsc` stays,
    /// since the tests may run what it writes.
    pub(super) fn checks_that_test(&self) -> impl Iterator<Item = CheckOnWork<'a>> {
        let has_tests = self.each_check().any(|check| !only_inspects(check.line));
        let compiles = |line: &str| line.contains("tsc") && !line.contains("--noEmit");
        self.each_check()
            .filter(move |it| !has_tests || !only_inspects(it.line) || compiles(it.line))
    }

    /// `check` on another `tree`, with its output among `files`. The feed names the `purpose`.
    pub(super) fn command<'c>(
        &self,
        check: CheckOnWork<'c>,
        tree: &'c TreeId,
        files: &'c Files,
        purpose: &'c str,
    ) -> Command<'c>
    where
        'a: 'c,
    {
        Command { settings: self.settings, line: check.line, tree, files, purpose: Some(purpose) }
    }

    /// Whether something that failed on the base passes on the work.
    pub(super) fn has_turned_green(&self) -> bool {
        let all_pass = self.checks.iter().all(|check| check.passed);
        let mut tests = self.checks.iter().filter_map(|check| check.tests.as_ref());
        self.base_passes == Some(false) && (all_pass || tests.any(|tests| !tests.fixed.is_empty()))
    }

    /// Whether any check names its tests.
    pub(super) fn has_names(&self) -> bool {
        self.checks.iter().any(|check| check.tests.is_some())
    }

    /// `path` as the checks see it, so that a project inside a `tests` folder is not all tests.
    pub(super) fn local<'p>(&self, path: &'p str) -> &'p str {
        path.strip_prefix(self.folder).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
    }
}
