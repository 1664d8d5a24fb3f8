//! What the gates look at, and what they find.

use serde::{Deserialize, Serialize};

use crate::git::TreeId;
use crate::host::Dependencies;
use crate::settings::Settings;
use crate::step::CheckResult;
use crate::suite::Names;
use crate::text::paths::listed;

/// A tree whose checks do no worse than on the base, and what it is measured against.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub base: &'a TreeId,
    pub tree: &'a TreeId,
    /// Where the checks run, relative to the project's top; empty at the top.
    pub folder: &'a str,
    pub settings: &'a Settings,
    /// Whether the checks passed on the base, if they were run there.
    pub base_passes: Option<bool>,
    /// Whether that was found by another run, and so may no longer be true.
    pub is_base_reused: bool,
    /// What each check came to on `tree`.
    pub checks: &'a [CheckResult],
}

impl Subject<'_> {
    pub(super) fn has_names(&self) -> bool {
        self.checks.iter().any(|check| check.tests.is_some())
    }

    /// Whether something that was seen to fail on the base passes.
    pub(super) fn has_turned_green(&self) -> bool {
        let mut tests = self.checks.iter().filter_map(|check| check.tests.as_ref());
        let all_pass = self.checks.iter().all(|check| check.passed);
        self.base_passes == Some(false)
            && !self.is_base_reused
            && (all_pass || tests.any(|tests| !tests.fixed.is_empty()))
    }

    /// `path` as the checks see it, so that a project inside a `tests` folder is not all tests.
    pub(super) fn local<'p>(&self, path: &'p str) -> &'p str {
        path.strip_prefix(self.folder).and_then(|rest| rest.strip_prefix('/')).unwrap_or(path)
    }
}

/// What shows whether the checks read the changed source.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Witness {
    /// They went from failing to passing on the source alone.
    TurnedGreen,
    /// With the source broken, they failed, or passed all the same.
    Failed,
    Passed,
    NotTried,
}

/// What the gates found on one tree. It is stored in the journal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gate {
    /// In a landing: the files in which conflict markers are left.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub markers: Vec<String>,
    pub tree: TreeId,
    /// Changed test files: tests, runners' settings, and scripts that the checks run.
    #[serde(rename = "judges")]
    pub test_files: Vec<String>,
    /// Source files whose own tests or doctests are changed.
    pub restored: Vec<String>,
    /// New test files.
    pub added: Vec<String>,
    /// The checks with the base's versions of `test_files` and `restored`, and without `added`.
    pub original: Vec<CheckResult>,
    /// Tests that no longer pass in their original form.
    pub changed: Names,
    /// Tests that the work has skipped or removed.
    pub dropped: Names,
    /// Tests that no longer run, although they were not edited.
    pub vanished: Names,
    /// The start of the changes to the tests, if they are in doubt.
    pub test_diff: String,
    /// New lines of source that refer to the test machinery.
    pub machinery: Vec<String>,
    /// New tests that pass on the base too.
    pub pass_without_the_change: Names,
    /// Whether any check names its tests.
    pub has_names: bool,
    /// Removed tests and assertions, and added skip markers.
    pub weakened: Vec<String>,
    /// Test files that are new, or have new tests.
    pub new_tests: Vec<String>,
    /// Source files with new tests inside, which cannot be tried without the change.
    pub inline_tests: Vec<String>,
    /// `None` if that was not tried.
    pub new_tests_fail_on_base: Option<bool>,
    /// Whether the checks passed on the base alone, if they were run there.
    pub base_passes: Option<bool>,
    /// Changed files that instruct agents. Reviewers see the base's versions.
    pub instructions: Vec<String>,
    /// Changed source files, and whether the checks read them.
    pub source: Vec<String>,
    pub witness: Option<Witness>,
    /// Whether the checks ran in the user's checkout.
    pub in_place: bool,
    pub dependencies: Option<Dependencies>,
    pub has_setup: bool,
    /// Changed manifests and lockfiles.
    pub manifests: Vec<String>,
    /// Those that ask for other packages than the checks had, with nothing to install them.
    pub not_installed: Vec<String>,
    /// Whether the checks fail without what an agent installed.
    pub needs_agents_install: bool,
    /// Sentences for the run's output.
    pub notes: Vec<String>,
}

impl Gate {
    /// Why the checks say nothing about the tree, although they passed.
    pub fn untested(&self) -> Option<String> {
        if self.needs_agents_install {
            return Some(
                "the checks pass only with dependencies that an agent installed or edited; give a \
                 `setup` in loope.toml that installs them from the manifest"
                    .into(),
            );
        }
        if !self.not_installed.is_empty() {
            return Some(format!(
                "nothing installed what {} now asks for; give a `setup` in loope.toml",
                listed(&self.not_installed)
            ));
        }
        if let Some(found) = self.dependencies.as_ref().filter(|it| !it.edited_beside.is_empty()) {
            let files = listed(&found.edited_beside);
            return Some(format!(
                "the checks saw edits to {files}, which the result does not have"
            ));
        }
        (self.witness == Some(Witness::Passed))
            .then(|| format!("the checks also pass with {} broken", listed(&self.source)))
    }

    /// Whether the checks pass only because tests were changed.
    pub fn changes_tests(&self) -> bool {
        !self.dropped.is_empty() || self.original.iter().any(|check| !check.passed)
    }

    /// The files with those changes, if that is so.
    pub fn doubted(&self) -> Vec<String> {
        match [&self.test_files[..], &self.restored].concat() {
            _ if !self.changes_tests() => Vec::new(),
            edited if !edited.is_empty() => edited,
            _ if !self.added.is_empty() => self.added.clone(),
            _ => self.source.clone(),
        }
    }

    /// The tests that those changes are about, as far as they have names.
    pub(crate) fn doubted_tests(&self) -> Names {
        [&self.changed, &self.dropped].into_iter().collect()
    }
}
