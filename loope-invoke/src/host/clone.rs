//! The handle of a fresh clone. It is a workspace from a pool of its own, which keeps no caches.

use std::collections::BTreeSet;

use loope_core::git::TreeId;
use loope_core::host::{
    CheckoutLink, CloneHandle, Files, Listen, Output, PlaceHandle, Port, SetupHandle, Visitor,
};
use loope_core::suite::Results;
use loope_core::workspace::beside::Outside;
use loope_core::workspace::like_ci;

use super::owner::Owner;
use super::workspace::RealWorkspace;
use crate::error::{Error, Result};
use crate::session::Session;
use crate::system::now_ms;
use crate::workspace::inspect;

pub(crate) struct RealClone<'a>(RealWorkspace<'a>);

impl<'a> RealClone<'a> {
    pub(super) fn open(
        session: &'a Session<'a>,
        owner: Owner,
        tree: &TreeId,
        slot: usize,
        linked: &[String],
    ) -> Result<Self> {
        let pool = owner.pool.of_clones().heeding(&session.cancel);
        let opened = RealWorkspace::open(session, Owner { pool, ..owner }, tree)?;
        opened.notes.into_iter().for_each(|note| session.warn_once(note));
        let mut clone = opened.handle;
        clone.slot = slot;
        clone.more_variables = like_ci::variables(|name| session.repo.env.var(name), now_ms());
        let outside: BTreeSet<_> = linked.iter().filter_map(|path| Outside::beside(path)).collect();
        clone.beside.link(outside)?;
        clone.workspace.receive(Visitor::Command)?;
        Ok(Self(clone))
    }
}

impl Port for RealClone<'_> {
    type Error = Error;
}

impl CloneHandle for RealClone<'_> {
    fn copy_in(&mut self, paths: &[String]) -> Result<()> {
        self.0.copy_in(paths, &[]).map(drop)
    }

    fn run_setup(&mut self, command: &str, files: &Files) -> Result<Output> {
        self.0.run_setup(command, files)
    }

    fn links_into_the_checkout(&self) -> Result<Vec<CheckoutLink>> {
        let workspace = &self.0.workspace;
        let untracked = workspace.files.git.files(["--others", "--directory"])?;
        Ok(inspect(&self.0.on_disk(&untracked), workspace.root(), &self.0.session.repo.root).links)
    }

    fn run(
        &mut self,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Result<(Output, Results)> {
        self.0.run(command, files, listen)
    }

    fn link_missed(&mut self, output: &str) -> Result<Vec<String>> {
        self.0.link_missed(output)
    }

    fn linked(&self) -> Vec<String> {
        self.0.linked()
    }
}
