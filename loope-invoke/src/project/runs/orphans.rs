//! Finding and rescuing the refs of runs whose records someone has deleted.

use std::collections::BTreeSet;

use loope_core::git::{Base, Branch, CommitId, TreeId};
use loope_core::only_copy::Pins;
use loope_core::run::cleaning::{self, OrphanRefs, Unclaimed};
use loope_store::journal;
use loope_store::store::Store;

use crate::error::{Error, Result};
use crate::git::{Git, Repository};
use crate::workspace::Pool;

/// The keys that have refs, and no run or loop in any of the repository's checkouts.
pub(in crate::project) fn orphans(repo: &Repository) -> Result<BTreeSet<String>> {
    let git = repo.git();
    let keys = if repo.is_git { git.pinned_keys()? } else { BTreeSet::new() };
    if keys.is_empty() {
        return Ok(keys);
    }
    let mut unclaimed = Unclaimed::among(keys);
    for top in BTreeSet::from_iter(git.checkouts()?.into_iter().chain([repo.root.clone()])) {
        // A checkout may be on a disk that is not mounted now, and any key could be its own.
        if !top.exists() {
            return Ok(BTreeSet::new());
        }
        let store = Store::new(&top);
        for id in store.all_run_ids()? {
            unclaimed.claim_for_run(&id, || key_in_journal(&store, &id))?;
        }
        for name in store.loop_names()? {
            unclaimed.claim_for_loop(&name);
        }
    }
    Ok(unclaimed.into_keys())
}

/// `None` if the journal of the run `id` cannot be read.
fn key_in_journal(store: &Store, id: &str) -> Result<Option<String>> {
    let Some(run) = store.run(id)? else { return Ok(None) };
    Ok(journal::replay(&run.dir).ok().flatten().map(|(state, _)| state.start.key))
}

/// Removes the refs of `key`, and returns the branches that got the work which only they held.
pub(in crate::project) fn rescue(repo: &Repository, pool: &Pool, key: &str) -> Result<Vec<Branch>> {
    if !repo.is_git {
        return Ok(Vec::new());
    }
    cleaning::rescue(&mut RealOrphan { git: repo.git(), pool, key }, key)
}

struct RealOrphan<'a> {
    git: Git,
    pool: &'a Pool,
    key: &'a str,
}

impl OrphanRefs for RealOrphan<'_> {
    type Error = Error;

    fn pins(&mut self) -> Result<Pins> {
        self.pool.salvage_all(self.key, "", false)?;
        self.git.pins(self.key)
    }

    fn read_commit(&mut self, id: &str) -> Result<Option<Base>> {
        self.git.base(id)
    }

    fn is_on_a_branch(&mut self, commit: &CommitId) -> Result<bool> {
        for (_, tip) in self.git.mainlines()? {
            if self.git.has_the_change(&tip, commit)? {
                return Ok(true);
            }
        }
        Ok(!self.git.branch_tips(&["--contains", commit])?.is_empty())
    }

    fn commit(
        &mut self,
        tree: &TreeId,
        parent: Option<&CommitId>,
        message: &str,
    ) -> Result<CommitId> {
        self.git.commit(tree, parent, message)
    }

    fn publish(&mut self, wanted: &Branch, commit: &CommitId) -> Result<Branch> {
        self.git.publish(self.key, wanted, commit)
    }

    fn unpin_all(&mut self) -> Result<()> {
        self.git.unpin_all(&[self.key])
    }
}
