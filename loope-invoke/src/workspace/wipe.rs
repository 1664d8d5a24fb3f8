//! Emptying a used slot of all but its tree, which is much quicker than to check a large tree out again.

use std::collections::BTreeSet;

use loope_core::git::TreeId;
use loope_store::dir::Dir;

use super::pool::{HOLDER, SHAPE, Slot};
use super::third_party;
use crate::error::Result;
use crate::git::{Git, WorkTree, os_path};

/// Removes all but the `tracked` files in the index of `git`: in the work tree, and beside it the slot's
/// Python, builds and stamp. Only compiled third-party crates stay.
pub(super) fn all_but_the_tree(slot: &Slot, git: &Git, tracked: &[String]) -> Result<()> {
    let crates = third_party::set_aside(slot, tracked)?;
    git.clean(&[])?;
    let stays = ["tree", "index", SHAPE, HOLDER, third_party::ASIDE];
    for name in slot.dir.entries()? {
        if !stays.iter().any(|kept| name == *kept) {
            slot.dir.remove_all(name)?;
        }
    }
    crates.put_back(slot)
}

/// Makes `files` what a new checkout of `tree` would be. Git writes anew each file whose size or
/// times have changed, which includes a change of its mode. Returns the tracked files.
pub(super) fn to_a_clone_of(
    slot: &Slot,
    files: &mut WorkTree,
    tree: &TreeId,
) -> Result<Vec<String>> {
    let root = Dir::open(files.git.dir())?;
    // A submodule has a git folder of its own, to which a check may have written.
    for (path, _) in WorkTree::submodules(&files.git)? {
        root.remove_all(os_path(&path))?;
    }
    // Attributes decide how every other file is written, such as with which line ends.
    let attributes =
        ["diff-index", "--cached", "--name-only", tree, "--", ":(glob)**/.gitattributes"];
    if !files.git.run(&attributes).bytes()?.is_empty() {
        slot.dir.remove_file("index")?;
    }
    files.restore(tree)?;
    let tracked = files.git.files(["--cached"])?;
    all_but_the_tree(slot, &files.git, &tracked)?;
    remove_inner_repositories(&files.git, &tracked)?;
    Ok(tracked)
}

/// `git clean` does not see a `.git` in a folder that has `tracked` files.
pub(super) fn remove_inner_repositories(git: &Git, tracked: &[String]) -> Result<()> {
    let mut folders = BTreeSet::new();
    for path in tracked {
        // The folders above one that is known are known too.
        for (end, _) in path.rmatch_indices('/') {
            if !folders.insert(&path[..end]) {
                break;
            }
        }
    }
    let root = Dir::open(git.dir())?;
    let inner = folders.into_iter().map(|folder| os_path(folder).join(".git"));
    let mut found = inner.filter(|path| git.dir().join(path).exists());
    Ok(found.try_for_each(|path| root.remove_all(path))?)
}
