//! Workspaces, kept warm from one run to the next.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use loope_core::git::{CommitId, TreeId};
use loope_core::host::{Undone, Visitor};
use loope_core::only_copy::TurnNote;
use loope_core::text::paths::PathSet;
use loope_core::text::secrets::Secrets;
use loope_store::dir::Dir;
use loope_store::steps::StepFiles;

use super::agents_commits::AgentsCommits;
use super::agents_refs::{AgentsRefs, give_back};
use super::disposable::Disposable;
use super::excursion::MovedBack;
use super::ignored::Spared;
use super::pool::{Holder, Pool, SHAPE, Slot};
use super::submodule_refs::SubmoduleRefs;
use super::turn_end::TurnSnapshot;
use super::wipe;
use super::{submodules, unsaved};
use crate::error::Result;
use crate::git::{Repository, WorkTree, Written, os_path, path_list};

/// A workspace that this process holds. Dropping it gives it back.
pub(crate) struct Workspace {
    pub(crate) files: WorkTree,
    /// Whether build caches were there when it was taken.
    pub(crate) warm: bool,
    pub(crate) repository: Disposable,
    checkout: PathBuf,
    caches: Vec<String>,
    slot: Slot,
    /// What the slot says of the turn that is being taken, if one is.
    holder: Holder,
}

impl Pool {
    /// A workspace that holds `tree` and nothing else but build caches, for work on top of `commit`.
    /// In a pool of clones, no cache stays. Also returns its tracked files. Slots that could not be
    /// used are named in `notes`.
    pub(crate) fn take(
        &self,
        commit: &CommitId,
        tree: &TreeId,
        caches: &[String],
        fresh: bool,
        notes: &mut Vec<String>,
    ) -> Result<(Workspace, Vec<String>)> {
        let caches = if self.is_of_clones { &[] } else { caches };
        notes.extend(self.trim()?);
        let mut first = if fresh { self.kept } else { 0 };
        let (slot, (files, tracked)) = loop {
            let slot = self.free_slot(first, notes)?;
            slot.sign(&Holder::default())?;
            let fits =
                slot.keep && slot.dir.read(SHAPE, 16 << 20).ok().flatten() == Some(self.shape());
            match fits.then(|| self.reuse(&slot, tree, caches)) {
                Some(Ok(filled)) => break (slot, filled),
                // The slot is sound, and its next holder finishes what was begun.
                Some(Err(error)) if self.git.is_interrupted() => return Err(error),
                Some(Err(_)) | None => {}
            }
            match slot.empty() {
                Ok(()) => break self.build(&slot, tree).map(|filled| (slot, filled))?,
                Err(error) => notes.push(slot.left_because(&error)),
            }
            first = slot.number + 1;
        };
        submodules::populate(&files.git, self.git.dir(), caches)?;
        let mut repository = Disposable::new(&self.repo, slot.root(), slot.index(), commit)?;
        if self.git.is_whole() {
            repository.forget_the_sparse_checkout();
        }
        let cached = PathSet::new(caches).unwrap_or_default();
        let warm = files.ignored.iter().any(|path| cached.contains(path));
        let (checkout, caches) = (self.git.dir().into(), caches.to_vec());
        let workspace = Workspace {
            files,
            warm,
            repository,
            checkout,
            caches,
            slot,
            holder: Holder::default(),
        };
        Ok((workspace, tracked))
    }

    /// What decides which files a workspace has, beside its tree.
    fn shape(&self) -> Vec<u8> {
        let git_dir = &self.repo.git_dir;
        let files = ["config.worktree", "info/sparse-checkout"].map(|name| git_dir.join(name));
        let files = files.map(|file| fs::read(file).unwrap_or_default());
        [git_dir.as_os_str().as_bytes(), &files.join(&0)].join(&0)
    }

    fn build(&self, slot: &Slot, tree: &TreeId) -> Result<(WorkTree, Vec<String>)> {
        slot.sign(&Holder::default())?;
        slot.make_root()?;
        let mut files = slot.work_tree(self);
        files.restore(tree)?;
        slot.dir.write(SHAPE, self.shape())?;
        let tracked = files.git.files(["--cached"])?;
        Ok((files, tracked))
    }

    fn reuse(
        &self,
        slot: &Slot,
        tree: &TreeId,
        caches: &[String],
    ) -> Result<(WorkTree, Vec<String>)> {
        slot.make_root()?.remove_all(".git")?;
        let mut files = slot.work_tree(self);
        if self.is_of_clones {
            let tracked = wipe::to_a_clone_of(slot, &mut files, tree)?;
            return Ok((files, tracked));
        }
        files.restore(tree)?;
        files.git.clean(caches)?;
        let tracked = files.git.files(["--cached"])?;
        wipe::remove_inner_repositories(&files.git, &tracked)?;
        // A cache that this tree does not ignore would become part of the result.
        if !files.written(&|_| false)?.paths.is_empty() {
            files.restore(tree)?;
        }
        Ok((files, tracked))
    }
}

impl Workspace {
    pub(crate) fn root(&self) -> &Path {
        self.files.git.dir()
    }

    /// A folder beside the worktree, on the same file system.
    pub(crate) fn aside(&self) -> Result<Dir> {
        Ok(self.slot.dir.make("aside")?)
    }

    /// The slot's folder, for what lasts from one holder to the next.
    pub(crate) fn home(&self) -> &Dir {
        &self.slot.dir
    }

    /// No other live workspace of the project has it. The checkout has 0.
    pub(crate) fn number(&self) -> usize {
        self.slot.number + 1
    }

    /// Gives the next step a repository that fits the tree which the workspace holds.
    pub(crate) fn receive(&mut self, visitor: Visitor) -> Result<()> {
        self.repository.reset(self.files.tree(), visitor)
    }

    /// Gives the tracked files with one of these `names` the present time, as a new checkout has it.
    pub(crate) fn touch(&self, names: &[&str]) -> Result<()> {
        let git = &self.files.git;
        let patterns = names.iter().map(|name| format!(":(glob)**/{name}"));
        let root = Dir::open(self.root())?;
        let mut touched = Vec::new();
        for path in git.files(["--cached".into(), "--".into()].into_iter().chain(patterns))? {
            // A link, or a file outside the sparse checkout, cannot be opened.
            if let Ok(Some(file)) = root.open_file(os_path(&path)) {
                file.set_modified(SystemTime::now()).map_err(|error| root.failed(&path, error))?;
                touched.push(path);
            }
        }
        if touched.is_empty() {
            return Ok(());
        }
        // Otherwise `git diff-index` in a check would take them for edited.
        let refresh = [
            "--literal-pathspecs",
            "add",
            "--refresh",
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ];
        git.run(&refresh).input(path_list(&touched)).done()
    }

    /// Removes all that its tree does not have, the caches too.
    pub(crate) fn wipe(&mut self) -> Result<()> {
        let git = &self.files.git;
        wipe::all_but_the_tree(&self.slot, git, &git.files(["--cached"])?)
    }

    /// Makes the workspace hold `tree`.
    pub(crate) fn restore(&mut self, tree: &TreeId) -> Result<()> {
        let before = WorkTree::submodules(&self.files.git)?;
        self.files.restore(tree)?;
        submodules::remove_the_former(&self.files.git, &before)?;
        submodules::populate(&self.files.git, &self.checkout, &self.caches)
    }

    /// Records what a turn has left, and changes none of its files.
    pub(crate) fn snapshot_of_a_turn(&mut self) -> Result<TurnSnapshot> {
        let head = Some(self.repository.head());
        TurnSnapshot::take(&mut self.files, &self.slot, head, &self.checkout)
    }

    /// Pins the turn under the name that it is insured with, and only then removes what its
    /// snapshot does not hold, ignored files aside. `before` is the tree that the turn began with.
    pub(crate) fn pin_and_tidy(
        &mut self,
        repo: &Repository,
        snapshot: &TurnSnapshot,
        before: &TreeId,
        has_answered: bool,
    ) -> Result<Option<MovedBack>> {
        let Some((key, name)) = &self.holder.salvage_as else { return Ok(None) };
        let commits = self.agents_commits(repo, key);
        let moved = snapshot.pin(&self.files, &commits, name, Some(before), has_answered)?;

        let root = Dir::open(self.root())?;
        for path in &snapshot.departures.untouched {
            root.remove_all(os_path(path))?;
            self.files.left_out.remove(path);
        }
        if !self.files.remove_the_refused()?.is_empty() {
            self.files.restore(&snapshot.tree)?;
        }
        self.reset_submodules()?;
        Ok(moved)
    }

    /// Undoes whatever was written since the workspace last held a known tree, and names it.
    pub(crate) fn undo(&mut self, keep: &dyn Fn(&str) -> bool) -> Result<Undone> {
        let tree = &self.files.tree().clone();
        let mut undone = Undone::default();
        // Undoing an edit to `.gitignore` can bring more files to light.
        for _ in 0..3 {
            let Written { paths, rewritten, kept, .. } = self.files.written(keep)?;
            undone.paths.extend(self.reset_submodules()?);
            if paths.is_empty() {
                break;
            }
            self.restore(tree)?;
            let settled = !paths.iter().any(|path| path.ends_with(".gitignore"));
            undone.paths.extend(paths);
            undone.rewritten.extend(rewritten);
            undone.kept = undone.kept.or(kept);
            if settled {
                break;
            }
        }
        Ok(undone)
    }

    /// Copies the edits that the last snapshot could not hold to `to`.
    pub(crate) fn keep_the_unsaved(&self, to: &StepFiles, secrets: &Secrets) -> Result<()> {
        unsaved::keep(&self.files, to, secrets)
    }

    /// Moves the stashes and branches that a turn has made in submodules to `to`, and returns those
    /// submodules.
    pub(crate) fn set_aside_refs_of_submodules(&self, to: &StepFiles) -> Result<Vec<String>> {
        let all = SubmoduleRefs::find(&self.files)?;
        all.into_iter().map(|refs| refs.keep(to).map(|()| refs.path)).collect()
    }

    /// Undoes edits inside submodules, and returns the submodules.
    pub(crate) fn reset_submodules(&mut self) -> Result<Vec<String>> {
        let edited = std::mem::take(&mut self.files.edited_submodules);
        if !edited.is_empty() {
            submodules::populate(&self.files.git, &self.checkout, &self.caches)?;
        }
        Ok(edited)
    }

    /// Gives back the entries of `note` that git has room for, and takes the others out of it. Then
    /// it says under which key and name to pin the files, should this process die before it has.
    pub(crate) fn begin_turn(
        &mut self,
        (key, name): (&str, &str),
        note: &mut TurnNote,
        spared: Option<Spared>,
    ) -> Result<()> {
        let found = AgentsRefs::read(self.root()).tips();
        if !note.given_back.is_empty() {
            give_back(self.root(), &note.given_back)?;
            let refs = AgentsRefs::read(self.root());
            note.given_back.retain(|entry| refs.has(entry));
        }
        self.slot.keep_the_index()?;
        let salvage_as = Some((key.into(), name.into()));
        let left_out = self.files.left_out.clone();
        let head = Some(self.repository.head().clone());
        self.holder = Holder { salvage_as, left_out, spared, head, found, note: note.clone() };
        self.slot.sign(&self.holder)
    }

    /// The commits that the agent has made in this turn, for the run or loop with this `key`.
    pub(crate) fn agents_commits<'a>(
        &'a self,
        repo: &'a Repository,
        key: &'a str,
    ) -> AgentsCommits<'a> {
        let Holder { head, found, note, .. } = &self.holder;
        AgentsCommits {
            repo,
            workspace: self.root(),
            key,
            head: head.as_ref(),
            found,
            given_back: &note.given_back,
        }
    }

    /// Says that the turn is saved.
    pub(crate) fn settle(&mut self) -> Result<()> {
        self.holder = Holder::default();
        self.slot.sign(&self.holder)?;
        self.slot.forget_the_kept_index()
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // Work that is not pinned yet stays for the next holder to salvage.
        if self.holder.salvage_as.is_some() {
            return;
        }
        // All else is saved, and the next holder clears whatever is left.
        let _ = self.slot.make_root().map(|root| root.remove_all(".git"));
        let _ = self.slot.vacate();
    }
}
