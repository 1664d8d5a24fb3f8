//! Evidence that a green tree is honestly green. Runs and standing loops share these rules.

mod conventions;
mod evidence;
mod examine;
mod instructions;
mod invocation;
mod manifests;
mod recipes;
mod scripts;
mod shell;
mod weakened;

use serde::{Deserialize, Serialize};

pub use self::examine::examine;
pub use self::instructions::instructs_agents;
pub use self::scripts::scripts_run_by;
use crate::run::CheckResult;
use crate::settings::Settings;

/// One path that differs between two trees. A rename is a deletion and an addition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: String,
    pub kind: ChangeKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Modified,
    Deleted,
}

/// What the gates need of git and of a workspace. Paths are relative to the project's top.
pub trait Trees {
    type Error;

    fn changes(&mut self, from: &str, to: &str) -> Result<Vec<Change>, Self::Error>;
    /// A quick look that saves a `read`: false only if a path that the change leaves alone is missing.
    fn may_have(&mut self, _path: &str) -> bool {
        true
    }
    /// A file's text in `tree`; `None` if it is missing, not a file, or over 1 MiB.
    fn read(&mut self, tree: &str, path: &str) -> Result<Option<String>, Self::Error>;
    /// The diff without context lines or binary files, cut off after a few MiB.
    fn patch(&mut self, from: &str, to: &str) -> Result<String, Self::Error>;
    /// The tree `onto`, with `paths` as `from` has them, or lacks them.
    fn overlay(&mut self, onto: &str, from: &str, paths: &[String]) -> Result<String, Self::Error>;
    /// Runs every check on `tree`, keeping the output under `name`. `None` if interrupted.
    fn check(&mut self, tree: &str, name: &str) -> Result<Option<Vec<CheckResult>>, Self::Error>;
}

/// A tree that has passed its checks, and what it is measured against.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    pub base: &'a str,
    pub tree: &'a str,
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
    pub tree: String,
    /// Changed files that judge the work.
    pub judges: Vec<String>,
    /// The checks with the base's versions of `judges`.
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
    /// Changed files that instruct agents. Judges see the base's versions.
    pub instructions: Vec<String>,
    /// Sentences for the run's output.
    pub notes: Vec<String>,
}

impl Gate {
    /// The changed judges, if the checks fail without those changes.
    pub fn doubted(&self) -> &[String] {
        if self.original.iter().all(|check| check.passed) { &[] } else { &self.judges }
    }
}
