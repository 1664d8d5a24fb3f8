//! Bringing a run's result into the real checkout.

use loope_core::git::TreeId;
use loope_core::landing::{self, Applied, AppliedPaths, CheckoutFiles};
use loope_core::run::Start;

use super::real::Handover;
use super::swap::write_files;
use super::untracked::spare_the_untracked;
use crate::error::Result;
use crate::git::Difference;
use crate::project::Project;
use crate::project::runs::Claimed;
use crate::session::Controls;
use crate::workspace::Checkout;

/// A file of this name marks a run whose result was applied, for `clean`. It has that commit's id.
pub(in crate::project) const APPLIED: &str = ".applied";

impl Project {
    /// Merges a run's change, and those of the runs that it builds on, into the checkout, with
    /// whatever has been edited there since. Only files change: nothing is staged or committed. With
    /// a conflict, nothing changes at all.
    pub fn apply(&self, id: &str) -> Result<Applied> {
        landing::apply(&Handover::new(self, &Controls::default()), id)
    }
}

impl AsRef<TreeId> for Checkout {
    fn as_ref(&self) -> &TreeId {
        self.files.tree()
    }
}

impl CheckoutFiles for Handover<'_> {
    type Snapshot = Checkout;

    fn snapshot(&self) -> Result<Checkout> {
        Checkout::to_write(&self.project.repo)
    }

    fn back_up(&self, tree: &TreeId, run: &Start) -> Result<()> {
        let message = "The checkout before `loope apply`\n";
        let commit = self.git.commit(tree, Some(&run.base.commit), message)?;
        self.git.pin(&run.key, "before-apply", &commit)
    }

    fn write(&self, mut checkout: Checkout, tree: &TreeId, run: &str) -> Result<AppliedPaths> {
        let differences = self.git.differences(checkout.files.tree(), tree)?;
        let (submodules, mut files): (Vec<_>, Vec<_>) =
            differences.into_iter().partition(|change| change.is_submodule);
        let head = self.git.resolve("HEAD")?;
        let untracked = landing::untracked_by(self, run, head.as_deref());
        let spared =
            spare_the_untracked(&self.project.repo, &checkout, tree, &untracked, &mut files)?;
        write_files(&self.project.repo, &mut checkout, run, tree, &files, || Ok(()))?;
        let paths = |changes: Vec<Difference>| changes.into_iter().map(|it| it.path).collect();
        Ok(AppliedPaths {
            files: paths(files),
            submodules: paths(submodules),
            untracked: Vec::from_iter(spared),
        })
    }

    fn mark_applied(&self, run: &Claimed) -> Result<()> {
        Ok(run.folder.dir.replace(APPLIED, run.state.record().commit.unwrap_or_default())?)
    }
}
