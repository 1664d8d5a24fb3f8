//! Work that a turn has done on another commit than the base, or in a worktree that the agent added.

use std::collections::BTreeSet;
use std::path::Path;

use loope_core::git::{CommitId, TreeId};
use loope_core::only_copy::Excursion;
use loope_store::dir::Dir;

use super::agents_commits::{AgentsCommits, is_damage};
use super::agents_refs::AgentsRefs;
use crate::error::Result;
use crate::git::{Git, Kind, WorkTree};
use crate::system::{added_worktrees, remove_the_temp_folder_around};

/// A turn's edits, once they are on the base again.
pub(crate) struct MovedBack {
    /// The user's commit that they were made on.
    pub(crate) from: CommitId,
    pub(crate) tree: TreeId,
}

impl AgentsCommits<'_> {
    /// `None` if `files` are the turn's work as they are. Edits that conflict with the base become a
    /// branch in the workspace's `.git`, and so go on the shelf.
    pub(crate) fn move_back(
        &self,
        files: &TreeId,
        has_answered: bool,
    ) -> Result<Option<MovedBack>> {
        let refs = AgentsRefs::read(self.workspace);
        let Some((base, head)) = self.head.zip(refs.head.as_ref()) else { return Ok(None) };
        if head == base {
            return Ok(None);
        }
        let from = match self.excursion(&refs, (base, head), files) {
            Ok(Some((from, excursion))) if excursion.is_to_be_undone(has_answered) => from,
            Err(error) if !is_damage(&error) => return Err(error),
            _ => return Ok(None),
        };
        let git = self.repo.git();
        let Some(base) = git.base(base)? else { return Ok(None) };
        let change = git.commit(files, Some(&from), "Edits on another commit\n")?;
        let merged = git.replay(&base.tree, (&from, &change), false)?;
        if merged.conflicts.is_empty() {
            return Ok(Some(MovedBack { from, tree: merged.tree }));
        }
        let name = format!(".git/refs/heads/edits-on-{from:.7}-{change:.7}");
        Dir::open(self.workspace)?.write(name, format!("{change}\n"))?;
        let scratch = self.repo.store.scratch()?;
        let index = scratch.dir.path().join("index");
        let tree = git.overlay(&merged.tree, &base.tree, &merged.conflicts, &index)?;
        Ok(Some(MovedBack { from, tree }))
    }

    /// The user's commit that `head` builds on, unless that is `base`, and how the agent got there.
    fn excursion(
        &self,
        refs: &AgentsRefs,
        (base, head): (&CommitId, &CommitId),
        files: &TreeId,
    ) -> Result<Option<(CommitId, Excursion)>> {
        let Some(git) = self.with_the_agents_objects()? else { return Ok(None) };
        let Some(other) = self.users_commit_under(&git, head)?.filter(|other| other != base) else {
            return Ok(None);
        };
        let checked_out = match &refs.checked_out {
            Some(commit) => self.users_commit_under(&git, commit)?,
            None => None,
        };
        let tree = TreeId::new(&*other);
        let edited = git.changed_paths(&tree, files)?;
        let different = git.changed_paths(&tree, &TreeId::new(&**base))?;
        let edited = BTreeSet::from_iter(edited);
        let excursion = Excursion {
            is_by_checkout: checked_out.as_ref() == Some(&other),
            is_rebasing: refs.is_rebasing,
            has_changed_the_files: different.iter().any(|path| !edited.contains(path)),
            has_the_base: git.is_ancestor(base, head)?,
        };
        Ok(Some((other, excursion)))
    }

    /// Follows first parents from `tip` to the first commit that is not the agent's.
    fn users_commit_under(&self, git: &Git, tip: &CommitId) -> Result<Option<CommitId>> {
        let input: String = self.found.iter().map(|other| format!("^{other}\n")).collect();
        let list = ["rev-list", "--first-parent", "--parents", "--ignore-missing", "--stdin", tip];
        let own = git.run(&list).args(["--not", "--branches", "--remotes"]).input(input).text()?;
        Ok(match own.lines().last() {
            Some(oldest) => oldest.split(' ').nth(1).map(CommitId::new),
            None => Some(tip.clone()),
        })
    }

    /// Commits what is uncommitted in each worktree that the agent has added, and moves that
    /// worktree's `HEAD` there. From then on it is saved like any other commit.
    pub(crate) fn commit_in_added_worktrees(&self) -> Result<()> {
        for (name, folder) in added_worktrees(self.workspace) {
            match self.commit_in(&name, &folder) {
                Err(error) if !is_damage(&error) => return Err(error),
                _ => remove_the_temp_folder_around(&folder, self.workspace),
            }
        }
        Ok(())
    }

    fn commit_in(&self, name: &str, folder: &Path) -> Result<()> {
        let refs = AgentsRefs::read(self.workspace);
        let Some(head) = refs.worktrees.get(name) else { return Ok(()) };
        let Some(git) = self.with_the_agents_objects()? else { return Ok(()) };
        let scratch = self.repo.store.scratch()?;
        let git = self
            .repo
            .on_a_steps_files(git, folder)
            .with_scratch_index(&scratch.dir.path().join("index"));
        git.run(&["read-tree", head]).done()?;
        let before = git.write_tree()?;
        let tree = WorkTree::new(git.clone(), Kind::Workspace).snapshot()?;
        // A sparse checkout lacks files, and no work is lost with those.
        let written = ["diff-tree", "-r", "--name-only", "--diff-filter=d", &before, &tree];
        if git.run(&written).text()?.is_empty() {
            return Ok(());
        }
        let commit = git.commit(&tree, Some(head), "Uncommitted work in a worktree\n")?;
        let file = format!(".git/worktrees/{name}/HEAD");
        Ok(Dir::open(self.workspace)?.write(file, format!("{commit}\n"))?)
    }
}
