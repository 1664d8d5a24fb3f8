//! What is left of a run whose records someone has deleted, as `git clean -xfd` does.

use std::collections::BTreeSet;

use loope_core::git::{Branch, TreeId};
use loope_core::naming::run_number;
use loope_core::run::cleaning::last_turn;
use loope_store::store::Store;

use crate::error::Result;
use crate::git::Repository;
use crate::workspace::Pool;

/// The keys that have refs, and no run or loop in any of the repository's checkouts.
pub(in crate::project) fn orphans(repo: &Repository) -> Result<BTreeSet<String>> {
    let (git, mut owners) = (repo.git(), BTreeSet::new());
    let mut keys = if repo.is_git { git.pinned_keys()? } else { BTreeSet::new() };
    if keys.is_empty() {
        return Ok(keys);
    }
    for top in git.checkouts()?.into_iter().chain([repo.root.clone()]) {
        // It may be on a disk that is not there now.
        if !top.exists() {
            return Ok(BTreeSet::new());
        }
        let store = Store::new(&top);
        owners.extend(
            store.run_ids()?.iter().filter_map(|id| run_number(id)).map(|it| format!("{it:04}")),
        );
        owners.extend(store.loop_names()?.iter().map(|name| format!("loop-{name}")));
    }
    keys.retain(|key| key.rsplit_once('-').is_some_and(|(owner, _)| !owners.contains(owner)));
    Ok(keys)
}

/// Removes the refs of `key`. If its last turn is on no branch, that gets one, which is returned.
pub(in crate::project) fn rescue(
    repo: &Repository,
    pool: &Pool,
    key: &str,
) -> Result<Option<Branch>> {
    if !repo.is_git {
        return Ok(None);
    }
    pool.salvage_all(key)?;
    let git = repo.git();
    let pins = git.pins(key)?;
    let pinned = |name: &str| pins.get(name).map_or(Ok(None), |commit| git.base(commit));
    let (base, result) = (pinned("base")?, pinned("result")?);
    let is_safe = |tree: &TreeId| base.iter().chain(&result).any(|commit| commit.tree == *tree);
    let turn = last_turn(pins.keys()).map(|name| TreeId::new(&pins[name]));
    let mut branch = None;
    if let Some(tree) = turn.filter(|tree| !is_safe(tree)) {
        let message =
            "The last turn of a Loope run whose records were deleted\n\nIt is not proven.\n";
        let commit = git.commit(&tree, base.as_ref().map(|base| &base.commit), message)?;
        branch = Some(git.publish(key, &Branch::new(format!("loope/{key}-rescued")), &commit)?);
    }
    git.unpin_all(&[key]).map(|()| branch)
}
