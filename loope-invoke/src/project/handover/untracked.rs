//! Files that a result only takes out of git, as `git rm --cached .env` does. The user's copy may
//! have values that no commit has, so it stays on disk.

use std::collections::BTreeSet;
use std::path::Path;

use loope_core::git::{ChangeKind, TreeId};

use crate::error::Result;
use crate::git::{Difference, Repository, fields, os_path, path_list};
use crate::workspace::Checkout;

/// Takes out of `changes` the deletions of the files that were `untracked`, and of those that git
/// ignores once the checkout holds `goal`. Returns their paths.
pub(super) fn spare_the_untracked(
    repo: &Repository,
    checkout: &Checkout,
    goal: &TreeId,
    untracked: &BTreeSet<String>,
    changes: &mut Vec<Difference>,
) -> Result<BTreeSet<String>> {
    let (deleted, written): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| change.kind == ChangeKind::Deleted);
    let deleted = BTreeSet::from_iter(deleted.iter().map(|change| change.path.clone()));
    if deleted.is_empty() {
        return Ok(BTreeSet::new());
    }
    let is_replaced = |path: &str| {
        let overlaps = |new: &Path| new.starts_with(path) || Path::new(path).starts_with(new);
        written.iter().any(|change| overlaps(Path::new(&change.path)))
    };
    let mut spared = &ignored_in(repo, checkout, goal, &deleted)? | &(&deleted & untracked);
    spared.retain(|path| !is_replaced(path));
    changes.retain(|change| !spared.contains(&change.path));
    Ok(spared)
}

/// Those of `paths` that git ignores, by the rules in `tree` and the user's own.
fn ignored_in(
    repo: &Repository,
    checkout: &Checkout,
    tree: &TreeId,
    paths: &BTreeSet<String>,
) -> Result<BTreeSet<String>> {
    let scratch = &checkout.scratch.dir;
    scratch.remove_all("ignore-rules")?;
    let folder = scratch.make("ignore-rules")?;
    let git = repo.git().with_work_tree(folder.path());
    let git = git.with_the_whole_tree().with_index(&scratch.path().join("ignore-rules-index"));
    git.run(&["read-tree", tree]).done()?;
    let mut rules = git.files(["--cached"])?;
    rules.retain(|path| os_path(path).ends_with(".gitignore"));
    git.run(&["checkout-index", "-f", "-z", "--stdin"]).input(path_list(&rules)).done()?;

    let asked = path_list(paths.iter().map(|path| format!("./{path}")));
    let ask = git.run(&["check-ignore", "--no-index", "-z", "--stdin"]);
    let ignored = ask.input(asked).capture()?.stdout;
    Ok(fields(&ignored).filter_map(|path| Some(path.strip_prefix("./")?.to_owned())).collect())
}
