//! What is left of a run whose records someone has deleted, as `git clean -xfd` does.

use std::collections::BTreeSet;

use loope_core::git::{Branch, TreeId};
use loope_core::naming::run_number;
use loope_core::run::cleaning::last_turn;
use loope_store::journal;
use loope_store::store::Store;

use crate::error::Result;
use crate::git::Repository;
use crate::workspace::Pool;

/// The keys that have refs, and no run or loop in any of the repository's checkouts.
pub(in crate::project) fn orphans(repo: &Repository) -> Result<BTreeSet<String>> {
    let git = repo.git();
    let mut keys = if repo.is_git { git.pinned_keys()? } else { BTreeSet::new() };
    if keys.is_empty() {
        return Ok(keys);
    }
    for top in BTreeSet::from_iter(git.checkouts()?.into_iter().chain([repo.root.clone()])) {
        // A checkout may be on a disk that is not mounted now, and any key could be its own.
        if !top.exists() {
            return Ok(BTreeSet::new());
        }
        let store = Store::new(&top);
        for id in store.run_ids()? {
            let mut own = labelled(&keys, &format!("{:04}", run_number(&id).unwrap_or(0)));
            // Numbers start again once the records are gone, so an orphan may have this run's number
            // too. Only the journal says which key is the run's.
            if own.len() > 1
                && let Some(Ok(Some((state, _)))) =
                    store.run(&id)?.map(|run| journal::replay(&run.dir))
            {
                own = vec![state.start.key];
            }
            own.iter().for_each(|key| _ = keys.remove(key));
        }
        for name in store.loop_names()? {
            labelled(&keys, &format!("loop-{name}")).iter().for_each(|key| _ = keys.remove(key));
        }
    }
    Ok(keys)
}

/// Those of `keys` that were made for the run number or loop `label`.
fn labelled(keys: &BTreeSet<String>, label: &str) -> Vec<String> {
    let start = format!("{label}-");
    keys.range(start.clone()..).take_while(|key| key.starts_with(&start)).cloned().collect()
}

/// Removes the refs of `key`. If only they keep its last turn or its base, that work is first put
/// on a branch, which is returned.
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
    let base = pinned("base")?;
    let result = pinned("result")?;
    let is_safe = |tree: &TreeId| base.iter().chain(&result).any(|commit| commit.tree == *tree);
    let turn = last_turn(pins.keys()).map(|name| TreeId::new(&pins[name]));
    let name = Branch::new(format!("loope/{key}-rescued"));
    let mut branch = None;
    if let Some(tree) = turn.filter(|tree| !is_safe(tree)) {
        let message =
            "The last turn of a Loope run whose records were deleted\n\nIt is not proven.\n";
        let commit = git.commit(&tree, base.as_ref().map(|base| &base.commit), message)?;
        branch = Some(git.publish(key, &name, &commit)?);
    }
    // Its base may hold uncommitted work, which the checkout may have lost with the records.
    if let Some(base) = base
        .filter(|base| git.branch_tips(&["--contains", &base.commit]).is_ok_and(|it| it.is_empty()))
    {
        branch = Some(git.publish(key, &name, &base.commit)?);
    }
    git.unpin_all(&[key]).map(|()| branch)
}
