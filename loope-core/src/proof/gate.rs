//! What the gates look at, and what they find.

use serde::{Deserialize, Serialize};

use crate::git::TreeId;
use crate::settings::Settings;
use crate::step::CheckResult;

/// A tree that has passed its checks, and what it is measured against.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub base: &'a TreeId,
    pub tree: &'a TreeId,
    /// Where the checks run, relative to the project's top; empty at the top.
    pub folder: &'a str,
    pub settings: &'a Settings,
    /// Whether the checks passed on the base, if they were run there.
    pub base_passes: Option<bool>,
}

/// What the gates found on one tree. It is stored in the journal.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Gate {
    pub tree: TreeId,
    /// Changed test files: tests, runners' settings, and scripts that the checks run.
    #[serde(rename = "judges")]
    pub test_files: Vec<String>,
    /// The checks with the base's versions of `test_files`.
    pub original: Vec<CheckResult>,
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
    /// Sentences for the run's output.
    pub notes: Vec<String>,
}

impl Gate {
    /// The changed test files, if the checks fail without those changes.
    pub fn doubted(&self) -> &[String] {
        if self.original.iter().all(|check| check.passed) { &[] } else { &self.test_files }
    }
}
