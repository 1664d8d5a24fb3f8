//! The host itself, with its clock, its second thread and the opening of places.

use std::cell::OnceCell;
use std::ops::Range;
use std::sync::mpsc;

use loope_core::git::{Change, TreeId};
use loope_core::host::{
    Clock, CloneSupplies, Now, OpenedWorkspace, OwnPaths, Port, SecondThread, SideWork, Sited,
    Threads, Workspaces,
};
use loope_store::StoreError;
use loope_store::lock::Lock;

use super::checkout::RealCheckout;
use super::clone::RealClone;
use super::owner::Owner;
use super::scratch::LazyScratch;
use super::workspace::{FILE_CLOCK_LAG_MS, RealWorkspace};
use crate::error::{Error, RepositoryError, Result, WorkspaceError};
use crate::git::Git;
use crate::session::Session;
use crate::system::{Site, wait_until};
use crate::workspace::{Checkout, edited_below};

/// The changes from one tree to another.
#[derive(Default)]
pub(super) struct Comparison {
    pub(super) from: TreeId,
    pub(super) to: TreeId,
    pub(super) changes: Vec<Change>,
}

/// The files of a tree below some paths.
pub(super) struct Listing {
    pub(super) tree: TreeId,
    pub(super) paths: Vec<String>,
    pub(super) files: Vec<String>,
}

pub(crate) struct RealHost<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) owner: Owner,
    pub(super) git: Git,
    pub(super) scratch: LazyScratch,
    /// The gates and then the reviewers' prompts ask for the same changes, so git is asked once.
    pub(super) last_comparison: Comparison,
    /// Each review looks for the same rules files in the base, so the latest answers are kept.
    pub(super) listings: Vec<Listing>,
    /// Held while this run finds results that others are waiting for.
    pub(super) reserved: Option<Lock>,
    /// Of the files that `copy` names, which may be a whole `node_modules`.
    pub(super) copies_hash: OnceCell<u64>,
}

impl<'a> RealHost<'a> {
    pub(crate) fn new(session: &'a Session, owner: Owner) -> Self {
        Self {
            session,
            owner,
            git: session.repo.git(),
            scratch: LazyScratch::default(),
            last_comparison: Comparison::default(),
            listings: Vec::new(),
            reserved: None,
            copies_hash: OnceCell::new(),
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

impl<'a> Threads for RealHost<'a> {
    type Second = RealThread<'a>;

    fn second_thread(&self) -> RealThread<'a> {
        RealThread { session: self.session.that_can_end_alone(), owner: self.owner.clone() }
    }
}

pub(crate) struct RealThread<'a> {
    session: Session<'a>,
    owner: Owner,
}

impl Port for RealThread<'_> {
    type Error = Error;
}

impl SecondThread for RealThread<'_> {
    fn beside<W: SideWork>(
        self,
        work: W,
        meanwhile: &mut dyn FnMut() -> bool,
    ) -> Result<W::Output> {
        let Self { session, owner } = self;
        let (has_ended, end) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            let session = &session;
            let thread = scope.spawn(move || {
                // Nothing is ever sent, so this returns when the sender is dropped.
                let wait = || end.recv().unwrap_or_default();
                work.run(&mut RealHost::new(session, owner), &wait)
            });
            if !meanwhile() {
                session.cancel.cancel();
            }
            drop(has_ended);
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    }
}

impl<'a> Workspaces for RealHost<'a> {
    type Workspace = RealWorkspace<'a>;
    type Checkout = RealCheckout<'a>;
    type Clone = RealClone<'a>;

    fn open_workspace(&mut self, tree: &TreeId) -> Result<OpenedWorkspace<RealWorkspace<'a>>> {
        RealWorkspace::open(self.session, self.owner.clone(), tree)
    }

    fn open_clone(&mut self, tree: &TreeId, supplies: &CloneSupplies) -> Result<RealClone<'a>> {
        RealClone::open(self.session, self.owner.clone(), tree, supplies)
    }

    fn are_clones_sparse(&mut self) -> Result<bool> {
        self.owner.pool.are_clones_sparse()
    }

    fn own_paths(&self) -> OwnPaths {
        OwnPaths {
            workspaces: self.owner.pool.real_path().to_string_lossy().into(),
            checkout: self.session.repo.root.to_string_lossy().into(),
        }
    }

    fn edited_below(&self, paths: &[String], during: &[Range<u64>]) -> Vec<String> {
        let by_the_file_clock = |time: &Range<u64>| {
            time.start.saturating_sub(FILE_CLOCK_LAG_MS)..time.end.saturating_sub(FILE_CLOCK_LAG_MS)
        };
        let during: Vec<_> = during.iter().map(by_the_file_clock).collect();
        edited_below(&self.session.repo.root, paths, &during)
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

    fn salvage(&mut self, prefix: &str, has_answered: bool) -> Result<()> {
        for note in self.owner.pool.salvage_all(&self.owner.key, prefix, has_answered)? {
            self.session.warn(note);
        }
        Ok(())
    }
}
