//! Evidence that a green tree is honestly green. Runs and standing loops share these rules.

use serde::{Deserialize, Serialize};

use crate::record::Proof;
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
    pub new_tests: Vec<String>,
    pub new_tests_fail_on_base: Option<bool>,
    /// Changed files that instruct agents. Judges see the base's versions.
    pub instructions: Vec<String>,
    pub notes: Vec<String>,
}

impl Gate {
    /// The changed judges, if the checks fail without those changes.
    pub fn doubted(&self) -> &[String] {
        if self.original.iter().all(|check| check.passed) { &[] } else { &self.judges }
    }

    pub(crate) fn proofs(&self) -> Vec<Proof> {
        Vec::new()
    }
}

/// Whether `path` tells agents what to do.
pub fn instructs_agents(path: &str, settings: &Settings) -> bool {
    let mut prompt_files =
        settings.prompts.values().flat_map(|files| [&files.extend, &files.replace]);
    let instructs = |part: &str| {
        let names =
            ["agents.md", "claude.md", "gemini.md", ".claude", ".codex", ".gemini", ".opencode"];
        names.contains(&part.to_lowercase().as_str())
    };
    path.split('/').any(instructs) || prompt_files.any(|file| file.as_deref() == Some(path))
}

/// Runs the gates. `None` if they were interrupted.
pub fn examine<T: Trees>(trees: &mut T, subject: &Subject) -> Result<Option<Gate>, T::Error> {
    let changed = trees.changes(subject.base, subject.tree)?.into_iter().map(|change| change.path);
    let instructions = changed.filter(|path| instructs_agents(path, subject.settings)).collect();
    Ok(Some(Gate { tree: subject.tree.into(), instructions, ..Gate::default() }))
}
