//! Stashes and branches that a turn has made inside submodules. Like its edits there, they cannot be
//! part of a result, and are kept as patches.

use std::io::Write;

use loope_core::only_copy::SUBMODULES;
use loope_store::steps::StepFiles;

use crate::error::Result;
use crate::git::{Git, WorkTree, os_path};

/// What one submodule has in git alone.
pub(super) struct SubmoduleRefs {
    pub(super) path: String,
    git: Git,
    /// The commit that the workspace's tree names.
    commit: String,
    stashes: Vec<String>,
    /// Each with its name.
    branches: Vec<(String, String)>,
}

impl SubmoduleRefs {
    /// For each submodule of `files` that has any, after a snapshot.
    pub(super) fn find(files: &WorkTree) -> Result<Vec<Self>> {
        let mut found = Vec::new();
        for (path, commit) in WorkTree::disarmed_submodules(&files.git, files.git.dir())? {
            let git = files.git.in_submodule(&path);
            if !files.git.dir().join(os_path(&path)).join(".git").exists() {
                continue;
            }
            // A submodule whose git does not work is cloned anew, and has nothing to read.
            let Ok(tips) = git.branch_tips(&["--no-merged", "HEAD", "--no-merged", &commit]) else {
                continue;
            };
            let mut branches = Vec::new();
            for (name, tip) in tips {
                if git.find_commit(&[&tip, "--not", "--remotes", "--tags"])?.is_some() {
                    branches.push((name, tip));
                }
            }
            let stashes: Vec<_> = git.stashes()?.iter().map(ToString::to_string).collect();
            if !stashes.is_empty() || !branches.is_empty() {
                found.push(Self { path, git, commit, stashes, branches });
            }
        }
        Ok(found)
    }

    /// Moves each to a patch of its own among `to`.
    pub(super) fn keep(&self, to: &StepFiles) -> Result<()> {
        let keep = |diff: &[&str]| {
            let mut patch = to.create_kept(SUBMODULES)?;
            let path = &self.path;
            let prefixes = [format!("--src-prefix=a/{path}/"), format!("--dst-prefix=b/{path}/")];
            let diff =
                self.git.run(diff).args(["-p", "--binary", "--no-ext-diff", "--no-textconv"]);
            diff.args(prefixes).stream(&mut |bytes| patch.write_all(bytes).map(|()| true))
        };
        for stash in &self.stashes {
            keep(&["stash", "show", "--include-untracked", stash])?;
        }
        for (name, tip) in &self.branches {
            keep(&["diff-tree", "-r", &self.commit, tip])?;
            self.git.run(&["update-ref", "-d", &format!("refs/heads/{name}")]).done()?;
        }
        self.git.run(&["stash", "clear"]).done()
    }
}
