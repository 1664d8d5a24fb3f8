//! Files that a turn took out of git and left on disk, with `git rm --cached`. Only the index that
//! the agent used shows that.

use std::collections::BTreeSet;
use std::path::Path;

use loope_core::git::CommitId;
use loope_store::dir::Dir;

use super::agents_refs::AgentsRefs;
use crate::error::Result;
use crate::git::{Git, WorkTree, os_path};

/// In a slot: a copy of the index that the agent left.
const AGENTS_INDEX: &str = "agents-index";

/// Takes what the agent has untracked out of a workspace. `slot` has Loope's own index, of which the
/// agent got a copy, and `base` is where the agent found `HEAD`.
pub(super) fn drop_from_a_workspace(
    files: &mut WorkTree,
    slot: &Dir,
    base: &CommitId,
) -> Result<()> {
    let root = Dir::open(files.git.dir())?;
    let Ok(Some(mut theirs)) = root.open_file(".git/index") else { return Ok(()) };
    let time_of = |file: std::io::Result<std::fs::Metadata>| file.and_then(|it| it.modified()).ok();
    if time_of(theirs.metadata()) == time_of(slot.path().join("index").metadata()) {
        return Ok(());
    }
    std::io::copy(&mut theirs, &mut slot.create(AGENTS_INDEX)?)
        .map_err(|error| slot.failed(AGENTS_INDEX, error))?;
    let gone = gone_from(&files.git, &slot.path().join("index"), &slot.path().join(AGENTS_INDEX));
    if gone.is_empty() || !builds_on(&files.git, &root, base)? {
        return Ok(());
    }
    let untracked = Untracked::among(gone, &files.git, base)?;
    // The tree before this turn has these. The others are ignored, and go as ignored files do.
    untracked.untouched.iter().try_for_each(|path| root.remove_all(os_path(path)))?;
    files.untrack(&untracked.untouched)?;
    files.untrack(&untracked.edited)?;
    files.untrack(&untracked.submodules)?;
    files.left_out.extend(untracked.repositories(&files.git));
    Ok(())
}

/// The same in the user's checkout, where the files stay. Their index was `before` and is `now`, and
/// `HEAD` was at `head`.
pub(super) fn drop_from_the_checkout(
    files: &mut WorkTree,
    before: &Path,
    now: &Path,
    head: &CommitId,
) -> Result<()> {
    let gone = gone_from(&files.git, before, now);
    if gone.is_empty() || !files.git.is_ancestor(head, "HEAD")? {
        return Ok(());
    }
    let untracked = Untracked::among(gone, &files.git, head)?;
    files.untrack(&untracked.untouched)?;
    files.untrack(&untracked.edited)?;
    files.untrack(&untracked.submodules)?;
    files.left_out.extend(untracked.repositories(&files.git));
    files.left_out.extend(untracked.untouched);
    Ok(())
}

/// The paths on disk that the index `before` has and the index `now` lacks. An index that cannot be
/// read says nothing, and nor does one that was emptied.
fn gone_from(git: &Git, before: &Path, now: &Path) -> BTreeSet<String> {
    let list = |index| git.clone().with_index(index).files(["--cached"]).unwrap_or_default();
    let staying = BTreeSet::from_iter(list(now));
    let mut gone = BTreeSet::new();
    if !staying.is_empty() {
        gone.extend(list(before).into_iter().filter(|path| !staying.contains(path)));
    }
    gone.retain(|path| git.dir().join(os_path(path)).symlink_metadata().is_ok());
    gone
}

/// After `git reset HEAD~3` or a new `git init`, the index lacks files that nobody meant to remove.
fn builds_on(git: &Git, root: &Dir, base: &CommitId) -> Result<bool> {
    let Some(head) = AgentsRefs::read(root.path()).head else { return Ok(false) };
    git.clone().with_objects(&root.path().join(".git/objects")).is_ancestor(base, &head)
}

/// The paths that were taken out of git on purpose.
#[derive(Default)]
struct Untracked {
    /// Files that are as Loope last saw them.
    untouched: Vec<String>,
    /// Files that were written since, and that git now ignores.
    edited: Vec<String>,
    submodules: Vec<String>,
}

impl Untracked {
    /// A path also leaves the index when new work is only unstaged, or when it is removed or moved
    /// and then written anew, as generated code is. Those files stay in the work, unless git
    /// ignores them.
    fn among(gone: BTreeSet<String>, git: &Git, base: &CommitId) -> Result<Self> {
        let listed = |args: &[&str]| git.paths(args).map(BTreeSet::from_iter);
        let ignored = listed(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"])?;
        let written = listed(&["diff-files", "-z", "--name-only", "--ignore-submodules=all"])?;
        let of_the_base = listed(&["ls-tree", "-r", "-z", "--name-only", base])?;
        let submodules = BTreeSet::from_iter(git.gitlinks()?.into_iter().map(|(path, _)| path));
        let mut untracked = Self::default();
        for path in gone {
            let is_ignored = ignored.contains(&path);
            if submodules.contains(&path) {
                untracked.submodules.extend(of_the_base.contains(&path).then_some(path));
            } else if written.contains(&path) {
                untracked.edited.extend(is_ignored.then_some(path));
            } else if is_ignored || of_the_base.contains(&path) {
                untracked.untouched.push(path);
            }
        }
        Ok(untracked)
    }

    /// The former submodules that are still repositories. The others have become plain files.
    fn repositories(&self, git: &Git) -> Vec<String> {
        let is_a_repository = |path: &&String| git.dir().join(os_path(path)).join(".git").exists();
        self.submodules.iter().filter(is_a_repository).cloned().collect()
    }
}
