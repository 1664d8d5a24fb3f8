//! Submodules in a workspace. They are cloned from the user's checkout, never from the network.

use std::path::Path;

use loope_store::dir::Dir;

use crate::error::Result;
use crate::git::{Git, WorkTree, os_path};

/// Checks out, clean, each submodule that `checkout` has, at the commit that `git`'s index names.
pub(super) fn populate(git: &Git, checkout: &Path, caches: &[String]) -> Result<()> {
    populate_within(git.dir(), git, checkout, caches)
}

fn populate_within(workspace: &Path, git: &Git, checkout: &Path, caches: &[String]) -> Result<()> {
    for (path, commit) in WorkTree::disarmed_submodules(git, workspace)? {
        let (path, root) = (os_path(&path), Dir::open(git.dir())?);
        let source = checkout.join(&path);
        if !source.join(".git").exists() {
            continue;
        }
        let check_out = || {
            let dir = root.make(&path)?;
            if !dir.has(".git") {
                let clone = ["clone", "--quiet", "--shared", "--no-checkout", "--"];
                git.at(git.dir()).run(&clone).arg(&source).arg(dir.path()).done()?;
            }
            let inner = inside(git, dir.path());
            inner.run(&["checkout", "--quiet", "--force", "--detach", &commit]).done()?;
            inner.clean(caches)?;
            populate_within(workspace, &inner, &source, caches)
        };
        check_out().or_else(|_| {
            root.remove_all(&path)?;
            check_out()
        })?;
    }
    Ok(())
}

/// Names the git folder, so that a damaged one cannot make git act on the repository around it.
pub(super) fn inside(git: &Git, submodule: &Path) -> Git {
    git.at(submodule).with_git_dir(&submodule.join(".git"))
}
