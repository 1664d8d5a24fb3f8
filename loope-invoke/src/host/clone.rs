//! The handle of a fresh clone. It is a workspace from a pool of its own, which keeps no caches.

use std::collections::BTreeSet;

use loope_core::git::TreeId;
use loope_core::host::{
    CheckoutLink, CloneHandle, CloneSupplies, Files, Listen, Output, PlaceHandle, Port,
    SetupHandle, Visitor, WorkspaceHandle,
};
use loope_core::suite::Results;
use loope_core::workspace::beside::Outside;
use loope_core::workspace::like_ci;

use super::owner::Owner;
use super::workspace::RealWorkspace;
use crate::error::{Error, Result};
use crate::session::Session;
use crate::system::{TempFolder, now_ms};
use crate::workspace::inspect;

pub(crate) struct RealClone<'a> {
    /// Its `TMPDIR`, which goes before the folder is given back. A confined command gets a new one anyway.
    _temp: Option<TempFolder>,
    inner: RealWorkspace<'a>,
}

impl<'a> RealClone<'a> {
    pub(super) fn open(
        session: &'a Session<'a>,
        owner: Owner,
        tree: &TreeId,
        supplies: &CloneSupplies,
    ) -> Result<Self> {
        let env = &session.repo.env;
        let pool = owner.pool.for_a_proof(&session.cancel)?;
        let opened = RealWorkspace::open(session, Owner { pool, ..owner }, tree)?;
        opened.notes.into_iter().for_each(|note| session.warn_once(note));
        let mut inner = opened.handle;
        inner.slot = supplies.slot;
        inner.more_variables =
            like_ci::variables(|name| env.var(name), now_ms(), supplies.is_like_ci);
        let mut temp = None;
        if !session.settings.sandbox {
            let folder = temp.insert(TempFolder::for_steps_in(env, inner.workspace.root(), 0)?);
            inner.more_variables.push(("TMPDIR".into(), folder.path().to_string_lossy().into()));
        }
        let outside: BTreeSet<_> =
            supplies.linked.iter().filter_map(|it| Outside::beside(it)).collect();
        inner.beside.link(outside)?;
        inner.receive(Visitor::Command)?;
        Ok(Self { _temp: temp, inner })
    }
}

impl Port for RealClone<'_> {
    type Error = Error;
}

impl CloneHandle for RealClone<'_> {
    fn copy_in(&mut self, paths: &[String]) -> Result<()> {
        self.inner.copy_in(paths, &[]).map(drop)
    }

    fn run_setup(&mut self, command: &str, files: &Files) -> Result<Output> {
        self.inner.run_setup(command, files)
    }

    fn links_into_the_checkout(&self) -> Result<Vec<CheckoutLink>> {
        let workspace = &self.inner.workspace;
        let untracked = workspace.files.git.files(["--others", "--directory"])?;
        let paths = self.inner.on_disk(&untracked);
        let checkout = &self.inner.session.repo.root;
        Ok(inspect(&paths, workspace.root(), checkout).links)
    }

    fn run(
        &mut self,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Result<(Output, Results)> {
        self.inner.run(command, files, listen)
    }

    fn link_missed(&mut self, output: &str) -> Result<Vec<String>> {
        self.inner.link_missed(output)
    }

    fn linked(&self) -> Vec<String> {
        let searched = self.inner.routes.searched_in_the_checkout(&self.inner.session.repo.env);
        [self.inner.linked(), searched].concat()
    }
}
