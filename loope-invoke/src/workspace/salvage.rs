//! Saving the turn of a holder that died. No workspace is reset before that has succeeded.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use loope_core::git::{CommitId, TreeId};
use loope_core::host::Files;
use loope_core::only_copy::{Shelved, shelve};
use loope_store::StoreError;
use loope_store::dir::Dir;
use loope_store::steps::StepFiles;
use loope_store::store::UNSAVED;

use super::agents_commits::AgentsCommits;
use super::ignored::IgnoredFiles;
use super::pool::{HOLDER, Holder, Pool, Slot, project_of};
use super::submodule_refs::SubmoduleRefs;
use super::turn_end::TurnSnapshot;
use super::unsaved;
use crate::config::SETTINGS_FILE;
use crate::error::{Result, WorkspaceError};
use crate::git::{DYING, Kind, Repository, WorkTree};

const LARGEST_HOLDER: u64 = 256 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(60);

fn holder_of(slot: &Dir) -> Result<Option<Holder>> {
    let holder = slot.read(HOLDER, LARGEST_HOLDER)?.map(|json| serde_json::from_slice(&json));
    // After a power cut it may be empty, and its turn with it.
    let holder = holder
        .map(|holder| holder.or_else(|error| error.is_eof().then(Holder::default).ok_or(error)));
    Ok(holder.transpose().map_err(|error| StoreError::damaged(slot.path().join(HOLDER), error))?)
}

impl Pool {
    /// Saves the unsaved turn of the run or loop with this `key`, wherever it is, if its pin starts
    /// with `prefix`. Returns what to say of the files that no tree can hold.
    pub(crate) fn salvage_all(
        &self,
        key: &str,
        prefix: &str,
        has_answered: bool,
    ) -> Result<Vec<String>> {
        self.each_turn_of(key, prefix, |slot, pool| {
            self.save_the_turn_that(slot, has_answered).map_err(|error| {
                if error.is_disk_full() {
                    return error;
                }
                let (root, slot) = (slot.root(), slot.dir.path().into());
                WorkspaceError::TurnNotSaved { root, slot, source: Box::new(error) }.into()
            })?;
            self.release(slot, pool, key)
        })?;
        let note = |folder: PathBuf| {
            format!("what git could not store of the last turn is in {}", folder.display())
        };
        Ok(self.unsaved_folders(key, prefix)?.into_iter().map(note).collect())
    }

    /// Gives up the unsaved turn of the run with this `key`, and the files that were kept of one.
    pub(crate) fn discard_all(&self, key: &str) -> Result<()> {
        self.each_turn_of(key, "", |slot, pool| self.release(slot, pool, key))?;
        for folder in self.unsaved_folders(key, "")? {
            self.repo.store.make(UNSAVED)?.remove_all(folder.file_name().unwrap_or_default())?;
        }
        Ok(())
    }

    /// The unsaved turn of the run with this `key`, as it is now. Its workspace is only read.
    pub(crate) fn look_at_turn(&self, key: &str) -> Result<Option<TreeId>> {
        let Some((pool, number)) = self.slots_with_work_of(key, "").pop() else { return Ok(None) };
        let (slot, scratch) =
            (Dir::open(&pool.join(number.to_string()))?, self.repo.store.scratch()?);
        let (root, index) =
            (slot.path().join("tree").join(&self.name), scratch.dir.path().join("index"));
        WorkTree::copy_index(&slot.path().join("index"), &index)?;
        let git = self.repo.on_a_steps_files(self.git.clone(), &root).with_scratch_index(&index);
        let mut files = WorkTree::new(git, Kind::Checkout);
        files.left_out.extend(holder_of(&slot)?.unwrap_or_default().left_out);
        files.snapshot().map(Some)
    }

    /// If the slot has the unsaved turn of another repository, the key of that turn's run or loop.
    /// A project may have been moved, and a new clone put in its place.
    pub(super) fn foreign_turn(&self, slot: &Slot) -> Result<Option<String>> {
        let turn = holder_of(&slot.dir)?.and_then(|holder| holder.salvage_as);
        let Some((key, _)) = turn.filter(|_| has_files(slot)) else { return Ok(None) };
        Ok(if knows(&self.repo, &key)? { None } else { Some(key) })
    }

    /// Saves the turn in `slot`, if it has one. That must be this repository's. Only its own run can
    /// tell whether the agent had answered, so it counts as cut off, of which more is saved.
    pub(super) fn save_the_turn(&self, slot: &Slot) -> Result<()> {
        self.save_the_turn_that(slot, false)
    }

    fn save_the_turn_that(&self, slot: &Slot, has_answered: bool) -> Result<()> {
        let Some(holder) = holder_of(&slot.dir)? else { return Ok(()) };
        let root = slot.root();
        wait_until_unused(&root);
        slot.dir.remove_file("index.lock")?;
        let Some((key, name)) = holder.salvage_as.as_ref().filter(|_| has_files(slot)) else {
            return Ok(());
        };
        let mut commits = AgentsCommits {
            repo: &self.repo,
            workspace: &root,
            key,
            head: holder.head.as_ref(),
            found: &holder.found,
            given_back: &holder.note.given_back,
        };
        commits.commit_in_added_worktrees()?;
        // A gc may have pruned some of it, if the holder died before it had verified its pin.
        let tree = match self.git.pinned(key, name)? {
            Some(tree) if self.git.has_all_of(&tree)? => TreeId::new(tree),
            _ => self.save_the_files(slot, &holder, &commits, name, has_answered)?,
        };
        // As a commit, a person finds it with `git log --all`, should they not resume.
        let base = self.git.pinned(key, "base")?.map(CommitId::new);
        let mut commit =
            || self.git.commit(&tree, base.as_ref(), "An unfinished turn that Loope saved\n");
        self.git.pin_new_commit(key, "salvaged", Some(&tree), &mut commit)?;
        let taken_back = shelve(&mut commits, &holder.note, &tree, has_answered)?.taken_back;
        self.git.unpin(key, &taken_back.iter().map(Shelved::pin).collect::<Vec<_>>())
    }

    fn save_the_files(
        &self,
        slot: &Slot,
        holder: &Holder,
        commits: &AgentsCommits,
        name: &str,
        has_answered: bool,
    ) -> Result<TreeId> {
        let key = commits.key;
        // In an index of its own, this depends neither on how far the holder or an earlier try has
        // got, nor on a git of theirs that is still running.
        let scratch = self.repo.store.scratch()?;
        let index = scratch.dir.path().join("index");
        WorkTree::copy_index(&slot.index_before_the_turn(), &index)?;
        let git = self.repo.on_a_steps_files(self.git.clone(), &slot.root());
        let mut files = WorkTree::new(git.with_scratch_index(&index), Kind::Workspace);
        files.left_out.extend(holder.left_out.iter().cloned());

        let snapshot = TurnSnapshot::take(&mut files, slot, commits.head, self.git.dir())?;
        let ignored = match &holder.spared {
            Some(spared) => IgnoredFiles::sparing(&files, spared)?
                .small_strays(&files, &snapshot.untouched())?,
            None => Vec::new(),
        };
        let in_submodules = SubmoduleRefs::find(&files)?;
        let is_all_in_the_tree = files.refused.is_empty()
            && files.edited_submodules.is_empty()
            && in_submodules.is_empty()
            && ignored.is_empty();
        if !is_all_in_the_tree {
            let folder = Files::in_folder(format!("{key}-{name}"));
            let to = StepFiles::make(&self.repo.store.make(UNSAVED)?, &folder)?;
            in_submodules.iter().try_for_each(|refs| refs.keep(&to))?;
            unsaved::keep(&files, &to, &self.repo.secrets)?;
            for (path, bytes) in &ignored {
                unsaved::keep_ignored(path, bytes, &to, &self.repo.secrets)?;
            }
        }
        let moved = snapshot.pin(&files, commits, name, None, has_answered)?;
        Ok(moved.map_or(snapshot.tree, |moved| moved.tree))
    }

    /// Locks each slot that has such a turn, and calls `each` with it and its pool. If another process
    /// is just saving that turn, it waits for that.
    fn each_turn_of(
        &self,
        key: &str,
        prefix: &str,
        each: impl Fn(&Slot, &Path) -> Result<()>,
    ) -> Result<()> {
        let began = Instant::now();
        let mut done = Vec::new();
        // Another process may move the slot meanwhile, so it is looked for anew each time.
        while let Some((pool, number)) =
            self.slots_with_work_of(key, prefix).into_iter().find(|it| !done.contains(it))
        {
            if let Some(slot) = self.slot(&Dir::open(&pool)?, number)? {
                if has_work_of(slot.dir.path(), key, prefix) {
                    each(&slot, &pool)?;
                }
                done.push((pool, number));
            } else if began.elapsed() > LONGEST_WAIT {
                return Err(WorkspaceError::TurnHeld.into());
            } else {
                std::thread::sleep(Duration::from_millis(20));
            }
        }
        Ok(())
    }

    /// Each by its pool and number. A project that was moved has left its workspaces in another pool.
    fn slots_with_work_of(&self, key: &str, prefix: &str) -> Vec<(PathBuf, usize)> {
        let inside =
            |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
        let slots = self.path.parent().into_iter().flat_map(inside).flat_map(|pool| inside(&pool));
        let place = |slot: PathBuf| {
            Some((slot.parent()?.canonicalize().ok()?, slot.file_name()?.to_str()?.parse().ok()?))
        };
        let slots = slots.filter_map(place);
        slots
            .filter(|(pool, number): &(PathBuf, usize)| {
                has_work_of(&pool.join(number.to_string()), key, prefix)
            })
            .collect()
    }

    /// Lets the slot be reset, unless a copy of this project still counts on the turn in it.
    pub(super) fn release(&self, slot: &Slot, pool: &Path, key: &str) -> Result<()> {
        if pool != self.real_path() && self.is_needed_by_its_own_project(pool, key) {
            return Ok(());
        }
        slot.vacate()
    }

    fn is_needed_by_its_own_project(&self, pool: &Path, key: &str) -> bool {
        let Some(project) = project_of(pool) else { return true };
        if !project.exists() {
            return false;
        }
        let Repository { env, secrets, .. } = self.repo.clone();
        let other = Repository::find(env, &project, SETTINGS_FILE, secrets);
        other.and_then(|other| knows(&other, key)).unwrap_or(true)
    }

    fn unsaved_folders(&self, key: &str, prefix: &str) -> Result<Vec<PathBuf>> {
        let start = format!("{key}-{prefix}");
        let mut folders = self.repo.store.unsaved()?;
        folders.retain(|folder| {
            folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&start))
        });
        Ok(folders)
    }
}

/// Whether the run or loop with this `key` is one of `repo`.
fn knows(repo: &Repository, key: &str) -> Result<bool> {
    Ok(repo.git_dir.exists() && repo.git().pinned(key, "base")?.is_some())
}

fn has_files(slot: &Slot) -> bool {
    slot.dir.has("index") && slot.root().exists()
}

fn has_work_of(slot: &Path, key: &str, prefix: &str) -> bool {
    let holder = Dir::open(slot).ok().and_then(|slot| holder_of(&slot).ok()?);
    let turn = holder.and_then(|holder| holder.salvage_as);
    turn.is_some_and(|(whose, pin)| whose == key && pin.starts_with(prefix))
}

/// Waits for a dead holder's processes to go, where the system can say which work in `root`.
fn wait_until_unused(root: &Path) {
    let began = Instant::now();
    let in_use = || {
        let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
        processes
            .filter_map(|p| fs::read_link(p.path().join("cwd")).ok())
            .any(|cwd| cwd.starts_with(root))
    };
    while in_use() && began.elapsed() < DYING {
        std::thread::sleep(Duration::from_millis(20));
    }
}
