//! A fresh clone: a folder that holds one commit, and in which no agent has ever worked.

use super::place::{Listen, Output};
use super::port::Port;
use super::records::Files;
use super::setup::CheckoutLink;
use crate::suite::Results;

/// Nothing is undone in a clone. Dropping the handle gives the folder back, and whoever opens it
/// next finds none of what was written there.
pub trait CloneHandle: Port {
    /// Brings in its Python, and each of `paths` that the checkout has.
    fn copy_in(&mut self, paths: &[String]) -> Result<(), Self::Error>;

    /// Runs the `setup` command, and logs among `files`.
    fn run_setup(&mut self, command: &str, files: &Files) -> Result<Output, Self::Error>;

    /// The untracked links that lead into the user's checkout.
    fn links_into_the_checkout(&self) -> Result<Vec<CheckoutLink>, Self::Error>;

    /// Runs `command` with `sh`, once `check_jobs` lets it.
    fn run(
        &mut self,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Result<(Output, Results), Self::Error>;

    /// When a command's `output` says that `../common` is missing, links that beside the clone.
    /// Returns the new links.
    fn link_missed(&mut self, output: &str) -> Result<Vec<String>, Self::Error>;

    /// The links to paths beside the project.
    fn linked(&self) -> Vec<String>;
}
