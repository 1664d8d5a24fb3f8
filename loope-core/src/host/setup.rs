//! What a workspace holds beside its tree: copied files, and what `setup` installs and builds.

use serde::{Deserialize, Serialize};

use super::place::Output;
use super::port::Port;
use super::records::Files;
use crate::git::TreeId;

/// What a workspace's dependencies were installed from. It is kept beside the workspace for the
/// next run, but only while no agent may have touched them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub tree: TreeId,
    pub setup: Option<String>,
    pub python: Option<String>,
    /// `setup` also installs into the home of confined steps, and this tells that home from another.
    #[serde(default)]
    pub home_made_at_ms: Option<u64>,
}

/// A link that `setup` made, from a workspace into the user's checkout.
#[derive(Clone, Debug, PartialEq)]
pub struct CheckoutLink {
    pub path: String,
    /// The tracked file or folder that it leads to, if it leads to one.
    pub source: Option<String>,
}

/// What was found in a workspace after `setup` had run.
#[derive(Clone, Debug, Default)]
pub struct LeftBySetup {
    /// Tracked files that it changed. They have been put back.
    pub rewritten: Vec<String>,
    /// Whether it installed a copy of the project, as `pip install .` does.
    pub has_installed_a_copy: bool,
    pub links: Vec<CheckoutLink>,
    /// The text of `package.json` in the working folder; empty if there is none.
    pub package_json: String,
}

/// Where the installed dependencies that checks find in a workspace came from, `setup` apart.
/// Journals store this.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dependencies {
    /// Folders that `copy` brought from the checkout.
    pub copied: Vec<String>,
    /// The other folders.
    pub cached: Vec<String>,
    /// The user's Python, whose packages the checks see.
    pub python: Option<String>,
    /// Paths outside the project that the workspace has links to.
    pub beside: Vec<String>,
    /// The files there that changed during a turn.
    pub edited_beside: Vec<String>,
}

/// The part of a workspace's handle that deals with files that git does not track.
pub trait SetupHandle: Port {
    fn read_stamp(&self) -> Option<Stamp>;

    /// `None` removes the stamp.
    fn write_stamp(&mut self, stamp: Option<&Stamp>) -> Result<(), Self::Error>;

    /// The user's Python, if the workspace has an environment that is made from it.
    fn python(&self) -> Option<String>;

    /// When the home of its steps was made. `None` if they are not confined, and have the user's.
    fn home_made_at_ms(&self) -> Result<Option<u64>, Self::Error>;

    /// The untracked files and folders, less those that `copy` and `clone` brought.
    fn untracked(&self) -> Vec<String>;

    /// The paths that `copy` brought.
    fn copied(&self) -> Vec<String>;

    /// The links to paths beside the project.
    fn linked(&self) -> Vec<String>;

    /// A hash that changes when a file at or below `paths`, or in the workspace's Python, does.
    fn fingerprint(&self, paths: &[String]) -> u64;

    /// The files at or below `paths`. `None` if they are too many or too large to copy quickly.
    fn files_in(&self, paths: &[String]) -> Option<Vec<String>>;

    /// Keeps a copy of `paths` beside the workspace, in place of any earlier one with this `name`.
    fn save_build(&mut self, name: &str, paths: &[String]) -> Result<(), Self::Error>;

    /// Copies what was saved as `name` back into the workspace.
    fn put_back_build(&mut self, name: &str) -> Result<(), Self::Error>;

    /// Removes untracked files and folders.
    fn remove(&mut self, paths: &[String]) -> Result<(), Self::Error>;

    fn remove_python(&mut self) -> Result<(), Self::Error>;

    /// Brings in what the workspace lacks: its Python, each of `paths` in the checkout, and each of
    /// `if_ignored` that git ignores there. Returns those of `paths` that the checkout lacks.
    fn copy_in(
        &mut self,
        paths: &[String],
        if_ignored: &[String],
    ) -> Result<Vec<String>, Self::Error>;

    /// When a command's `output` says that `../common` is missing, links that beside the workspace.
    /// Returns the new links.
    fn link_missed(&mut self, output: &str) -> Result<Vec<String>, Self::Error>;

    /// Runs the `setup` command, and logs among `files`.
    fn run_setup(&mut self, command: &str, files: &Files) -> Result<Output, Self::Error>;

    /// Keeps the files that `setup` made out of the work, and puts back those that it changed.
    fn tidy_after_setup(&mut self) -> Result<LeftBySetup, Self::Error>;

    /// Has later steps find the git config and refs as `setup` left them, such as a hooks path.
    fn keep_git_settings(&mut self);

    /// From now on, clearing the ignored files spares those that are there now.
    fn spare_ignored(&mut self) -> Result<(), Self::Error>;
}
