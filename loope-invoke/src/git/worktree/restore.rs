//! Making a folder hold a tree.

use loope_core::git::TreeId;

use super::look::was_denied;
use super::state::{Kind, WorkTree};
use crate::error::{RepositoryError, Result};
use crate::git::command::Git;

impl Git {
    /// Removes every untracked or ignored file, but for `caches`.
    pub(crate) fn clean(&self, caches: &[String]) -> Result<()> {
        let spared = caches.iter().map(|cache| format!("--exclude={cache}"));
        self.run(&["clean", "-ffdxq"]).args(spared).done()
    }
}

impl WorkTree {
    /// Makes the folder hold `tree`, changing only the files that differ. Whatever was in the
    /// last snapshot and is not in `tree` goes.
    pub(crate) fn restore(&mut self, tree: &TreeId) -> Result<()> {
        match self.kind {
            Kind::Workspace => self.reset(tree)?,
            // Refuses to touch a file that the user has edited since the snapshot.
            Kind::Checkout => self.git.run(&["read-tree", "-m", "-u", &self.tree, tree]).done()?,
        }
        self.tree = tree.clone();
        Ok(())
    }

    /// Git only warns of a file that it may not remove, which would then pass for the next turn's.
    fn reset(&mut self, tree: &TreeId) -> Result<()> {
        let reset = |git: &Git| git.run(&["read-tree", "--reset", "-u", tree]).with_warnings();
        let outcome = reset(&self.git);
        if !was_denied(&outcome) {
            return outcome.map(drop);
        }
        self.clear_the_way()?;
        let left = self.written(&|_| false)?.paths;
        let outcome = reset(&self.git);
        if was_denied(&outcome) {
            let folder = self.git.dir().into();
            return Err(RepositoryError::Unremovable { folder, paths: left }.into());
        }
        outcome.map(drop)
    }
}
