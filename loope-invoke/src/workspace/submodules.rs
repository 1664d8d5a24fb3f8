//! Submodules in a workspace. They are cloned from the user's checkout, never from the network.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use loope_core::git::TreeId;
use loope_store::dir::Dir;

use crate::error::Result;
use crate::git::{Git, WorkTree, os_path};

/// Where the user's checkout has the submodules of a workspace.
struct Sources<'a> {
    checkout: &'a Path,
    /// For each that the work has moved, its path in the checkout.
    moved: BTreeMap<String, String>,
}

impl<'a> Sources<'a> {
    fn of(git: &Git, checkout: &'a Path) -> Result<Self> {
        let mut moved = BTreeMap::new();
        let file = |top: &Path| Dir::open(top).ok()?.read(".gitmodules", 1 << 20).ok()?;
        if file(git.dir()) != file(checkout) {
            let mut theirs = git.at(checkout).submodule_paths()?;
            for (name, path) in git.submodule_paths()? {
                moved.extend(theirs.remove(&name).map(|source| (path, source)));
            }
        }
        Ok(Self { checkout, moved })
    }

    /// `None` if the user has not initialised it.
    fn find(&self, path: &str) -> Option<PathBuf> {
        let source = self.checkout.join(os_path(self.moved.get(path).map_or(path, |it| it)));
        source.join(".git").exists().then_some(source)
    }
}

/// Checks out, clean, each submodule that `checkout` has, at the commit that `git`'s index names.
pub(super) fn populate(git: &Git, checkout: &Path, caches: &[String]) -> Result<()> {
    populate_within(git.dir(), git, checkout, caches)
}

fn populate_within(workspace: &Path, git: &Git, checkout: &Path, caches: &[String]) -> Result<()> {
    let submodules = WorkTree::disarmed_submodules(git, workspace)?;
    if submodules.is_empty() {
        return Ok(());
    }
    let sources = Sources::of(git, checkout)?;
    let root = Dir::open(git.dir())?;
    for (path, commit) in submodules {
        let inner = git.in_submodule(&path);
        let reset = || {
            inner.run(&["checkout", "--quiet", "--force", "--detach", &commit]).done()?;
            inner.clean(caches)
        };
        let Some(source) = sources.find(&path) else {
            // A turn or `setup` may have cloned it. If that clone is of no use, it is empty again.
            if root.has(os_path(&path).join(".git")) && reset().is_err() {
                root.remove_all(os_path(&path))?;
                root.make(os_path(&path))?;
            }
            continue;
        };
        let check_out = || {
            let dir = root.make(os_path(&path))?;
            if !dir.has(".git") {
                let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--"];
                git.at(git.dir()).run(&clone).arg(&source).arg(dir.path()).done()?;
            }
            reset()?;
            populate_within(workspace, &inner, &source, caches)
        };
        check_out().or_else(|_| {
            root.remove_all(os_path(&path))?;
            check_out()
        })?;
    }
    Ok(())
}

/// Git leaves the folder of a submodule that a tree does not have, and its files would then pass for
/// a step's. This removes those among `before` that the index no longer has anything in.
pub(super) fn remove_the_former(git: &Git, before: &[(String, String)]) -> Result<()> {
    if before.is_empty() {
        return Ok(());
    }
    let root = Dir::open(git.dir())?;
    let tracked = git.files(["--cached"])?;
    for (path, _) in before.iter().filter(|(path, _)| !tracked.contains(path)) {
        let folder = format!("{path}/");
        if tracked.iter().any(|file| file.starts_with(&folder)) {
            root.remove_all(os_path(path).join(".git"))?;
        } else {
            root.remove_all(os_path(path))?;
        }
    }
    Ok(())
}

/// A snapshot that names the commits that a turn has checked out in submodules, where the user's
/// checkout has them too. Any other exists only in the workspace, so no result can name it.
pub(super) fn snapshot_with_commits(files: &mut WorkTree, checkout: &Path) -> Result<TreeId> {
    let tree = files.snapshot()?;
    if files.edited_submodules.is_empty() {
        return Ok(tree);
    }
    let git = files.git.clone();
    let sources = Sources::of(&git, checkout)?;
    let mut has_taken_one = false;
    for (path, commit) in WorkTree::submodules(&git)? {
        let Some(source) = sources.find(&path) else { continue };
        if files.edited_submodules.contains(&path)
            && let Some(head) = git.in_submodule(&path).resolve("HEAD")?
            && head != commit
            && git.at(&source).reaches("refs", &head)?
        {
            files.track(vec![format!("160000 {head} 0\t{path}")])?;
            has_taken_one = true;
        }
    }
    if has_taken_one { files.snapshot() } else { Ok(tree) }
}
