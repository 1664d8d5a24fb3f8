//! A fresh clone: a folder that holds one commit, and in which no agent has ever worked.

use super::place::{Listen, Output};
use super::port::Port;
use super::records::Files;
use super::setup::CheckoutLink;
use crate::suite::Results;

/// What a clone's commands get beside its files.
#[derive(Clone, Debug)]
pub struct CloneSupplies {
    /// The `LOOPE_SLOT` of the place where the work was done. The clone's checks use the same ports
    /// and databases, which no other run has meanwhile.
    pub slot: usize,
    /// The paths beside the project, such as `../common`, that the checks are known to need.
    pub linked: Vec<String>,
    /// Whether `CI=true` is set.
    pub is_like_ci: bool,
}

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

    /// The paths that lead out of it, relative to the checkout: its links such as `../common`, and
    /// the checkout's ignored folders on a search path such as `PATH`.
    fn linked(&self) -> Vec<String>;
}
