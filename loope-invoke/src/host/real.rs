//! The host itself, with its clock and the opening of places.

use loope_core::git::{Change, TreeId};
use loope_core::host::{Clock, Now, OpenedWorkspace, Port, Sited, Workspaces};
use loope_store::StoreError;
use loope_store::lock::Lock;

use super::checkout::RealCheckout;
use super::owner::Owner;
use super::scratch::LazyScratch;
use super::workspace::RealWorkspace;
use crate::error::{Error, RepositoryError, Result, WorkspaceError};
use crate::git::Git;
use crate::session::Session;
use crate::system::{Site, wait_until};
use crate::workspace::Checkout;

/// The changes from one tree to another.
#[derive(Default)]
pub(super) struct Comparison {
    pub(super) from: TreeId,
    pub(super) to: TreeId,
    pub(super) changes: Vec<Change>,
}

pub(crate) struct RealHost<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) owner: Owner,
    pub(super) git: Git,
    pub(super) scratch: LazyScratch,
    /// The gates and then the reviewers' prompts ask for the same changes, so git is asked once.
    pub(super) last_comparison: Comparison,
    /// Held while this run finds results that others are waiting for.
    pub(super) reserved: Option<Lock>,
}

impl<'a> RealHost<'a> {
    pub(crate) fn new(session: &'a Session, owner: Owner) -> Self {
        Self {
            session,
            owner,
            git: session.repo.git(),
            scratch: LazyScratch::default(),
            last_comparison: Comparison::default(),
            reserved: None,
        }
    }

    /// A handle for work in `checkout`.
    pub(crate) fn open_checkout(&self, checkout: Checkout) -> Result<RealCheckout<'a>> {
        RealCheckout::new(self.session, self.owner.clone(), checkout)
    }
}

impl Port for RealHost<'_> {
    type Error = Error;
}

impl Sited for RealHost<'_> {
    type Site = Site;
}

impl Clock for RealHost<'_> {
    fn now(&mut self) -> Now {
        self.session.now()
    }

    fn wait(&mut self, until_ms: u64) {
        wait_until(until_ms, &self.session.cancel);
    }
}

impl<'a> Workspaces for RealHost<'a> {
    type Workspace = RealWorkspace<'a>;
    type Checkout = RealCheckout<'a>;

    fn open_workspace(&mut self, tree: &TreeId) -> Result<OpenedWorkspace<RealWorkspace<'a>>> {
        RealWorkspace::open(self.session, self.owner.clone(), tree)
    }

    fn setup_failed(detail: String) -> Error {
        WorkspaceError::SetupFailed { detail }.into()
    }

    fn is_the_projects_fault(error: &Error) -> bool {
        let is_about_the_project = matches!(
            error,
            Error::Workspace(
                WorkspaceError::CloneInTheWay { .. } | WorkspaceError::SetupFailed { .. }
            ) | Error::Repository(
                RepositoryError::Pipe { .. } | RepositoryError::Unremovable { .. }
            ) | Error::Git { .. }
                | Error::Store(StoreError::Link(_))
        );
        is_about_the_project && !error.is_disk_full()
    }

    fn salvage(&mut self, pin: &str) -> Result<Option<TreeId>> {
        for note in self.owner.pool.salvage_all(&self.owner.key)? {
            self.session.warn(note);
        }
        Ok(self.git.pinned(&self.owner.key, pin)?.map(TreeId::new))
    }
}
