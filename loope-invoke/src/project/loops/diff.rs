//! Reading a loop's work.

use loope_core::git::{Base, CommitId, TreeId};
use loope_core::landing::LANDED;
use loope_core::loops::LoopError;

use super::handle::Loop;
use crate::error::Result;
use crate::git::Git;
use crate::project::Diff;

/// For how many of the newest commits a squash is looked for. Each takes some trial merges.
const MOST_TRIED_AS_SQUASHED: usize = 30;

impl Loop {
    /// What its branch has now, and has not been landed or merged into the current or the default
    /// branch.
    pub fn diff(&self) -> Result<Diff> {
        let name = &self.folder.name;
        let state = self.folder.state()?;
        let git = self.project.repo.git();
        let not_begun = || LoopError::NotBegun { name: name.clone() };
        let base = state.base.as_ref().ok_or_else(not_begun)?;
        let on_its_branch = state.branch.as_ref().map(|branch| git.tip(branch)).transpose()?;
        let tip = match on_its_branch.flatten() {
            Some(tip) => tip,
            None => git.base(&state.commit)?.ok_or_else(not_begun)?,
        };
        let mut targets: Vec<_> = git.mainlines()?.into_iter().map(|(_, tip)| tip).collect();
        if let Some(current) = git.current_branch()?
            && Some(&*current) != state.branch.as_deref()
            && let Some(head) = git.tip(&current)?
            && !targets.contains(&head.commit)
        {
            targets.push(head.commit);
        }
        let from = handed_over(&git, base, &tip.commit, &targets)?;
        self.project.diff_between(name, &from, &tip.tree)
    }
}

/// The newest tree between `base` and `tip` that one of the `targets` has got.
fn handed_over(git: &Git, base: &Base, tip: &CommitId, targets: &[CommitId]) -> Result<TreeId> {
    let tree_of = |commit: &str| Ok(git.base(commit)?.map_or(base.tree.clone(), |it| it.tree));
    let list = git.run(&["rev-list", "--first-parent", tip, "--not", &base.commit]);
    let unmerged = list.args(targets.iter().map(|target| &**target)).arg("--").text()?;

    // Only a target that has gained commits of its own can have a copy or a squash.
    let mut moved = Vec::new();
    let mut landed = String::new();
    for target in targets {
        if !git.is_ancestor(target, tip)? {
            let format = format!("--format=%(trailers:key={LANDED},valueonly)");
            let log = ["rev-list", "--no-commit-header", &format, target, "--not", tip, "--"];
            landed += &git.run(&log).text()?;
            moved.push(target);
        }
    }
    for (index, commit) in unmerged.lines().enumerate() {
        if landed.contains(commit) {
            return tree_of(commit);
        }
        for target in &moved {
            if index < MOST_TRIED_AS_SQUASHED && git.has_the_change(target, commit)? {
                return tree_of(commit);
            }
        }
    }

    let fork = git.run(&["merge-base", tip, &base.commit]);
    match fork.args(targets.iter().map(|target| &**target)).optional()? {
        Some(fork) => tree_of(&fork),
        None => Ok(base.tree.clone()),
    }
}
