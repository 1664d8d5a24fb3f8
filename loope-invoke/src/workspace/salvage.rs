//! Saving the turn of a holder that died. No workspace is reset before that has succeeded.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use loope_core::git::{CommitId, TreeId};
use loope_core::host::Files;
use loope_store::StoreError;
use loope_store::dir::Dir;
use loope_store::steps::StepFiles;
use loope_store::store::UNSAVED;

use super::pool::{HOLDER, Holder, Pool, Slot};
use super::unsaved;
use crate::error::{Result, WorkspaceError};
use crate::git::{DYING, Kind, WorkTree};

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
    /// Pins the unsaved turn of the run or loop with this `key`, wherever it is. If another process
    /// is just doing so, it waits for that. Returns what to say of the files that no tree can hold.
    pub(crate) fn salvage_all(&self, key: &str) -> Result<Vec<String>> {
        let began = Instant::now();
        for (pool, number) in self.slots_with_work_of(key) {
            let pool = Dir::open(&pool)?;
            while has_work_of(&pool.path().join(number.to_string()), key) {
                if let Some(slot) = self.slot(&pool, number)? {
                    self.take_over(slot, pool.path())?;
                    break;
                } else if began.elapsed() > LONGEST_WAIT {
                    return Err(WorkspaceError::TurnHeld.into());
                }
                std::thread::sleep(Duration::from_millis(20));
            }
        }
        let mut kept = self.repo.store.unsaved()?;
        kept.retain(|folder| {
            folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with(key))
        });
        let note = |folder: PathBuf| {
            format!("what git could not store of the last turn is in {}", folder.display())
        };
        Ok(kept.into_iter().map(note).collect())
    }

    /// The unsaved turn of the run with this `key`, as it is now. Its workspace is only read.
    pub(crate) fn look_at_turn(&self, key: &str) -> Result<Option<TreeId>> {
        let Some((pool, number)) = self.slots_with_work_of(key).pop() else { return Ok(None) };
        let (slot, scratch) =
            (Dir::open(&pool.join(number.to_string()))?, self.repo.store.scratch()?);
        let (root, index) =
            (slot.path().join("tree").join(&self.name), scratch.dir.path().join("index"));
        WorkTree::copy_index(&slot.path().join("index"), &index)?;
        let git = self.git.clone().with_work_tree(&root).with_scratch_index(&index);
        let mut files = WorkTree::new(git, Kind::Checkout);
        files.left_out.extend(holder_of(&slot)?.unwrap_or_default().left_out);
        files.snapshot().map(Some)
    }

    /// Each by its pool and number. A project that was moved has left its workspaces in another pool.
    fn slots_with_work_of(&self, key: &str) -> Vec<(PathBuf, usize)> {
        let inside =
            |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
        let slots = self.path.parent().into_iter().flat_map(inside).flat_map(|pool| inside(&pool));
        let place = |slot: PathBuf| {
            Some((slot.parent()?.canonicalize().ok()?, slot.file_name()?.to_str()?.parse().ok()?))
        };
        slots.filter(|slot| has_work_of(slot, key)).filter_map(place).collect()
    }

    fn take_over(&self, mut slot: Slot, pool: &Path) -> Result<()> {
        let names = slot.dir.sub("tree")?.map_or(Ok(Vec::new()), |tree| tree.entries())?;
        // Beside the workspace there are only links.
        let is_folder = |name: &_| slot.dir.sub(Path::new("tree").join(name)).is_ok();
        if !slot.root().exists() {
            slot.name = names.into_iter().find(is_folder).unwrap_or(slot.name.clone());
        }
        if let Err(error) = self.salvage(&slot) {
            if error.is_disk_full() {
                return Err(error);
            }
            return Err(WorkspaceError::TurnNotSaved {
                root: slot.root(),
                slot: slot.dir.path().into(),
                source: Box::new(error),
            }
            .into());
        }
        // The project may have been copied, and not moved.
        if self.path.canonicalize().is_ok_and(|own| own == pool) { slot.vacate() } else { Ok(()) }
    }

    pub(super) fn salvage(&self, slot: &Slot) -> Result<()> {
        let Some(Holder { salvage_as, left_out }) = holder_of(&slot.dir)? else { return Ok(()) };
        wait_until_unused(&slot.root());
        slot.dir.remove_file("index.lock")?;
        let has_files = slot.dir.has("index") && slot.root().exists();
        let Some((key, name)) = salvage_as.filter(|_| has_files) else { return Ok(()) };
        if self.git.pinned(&key, &name)?.is_some() {
            return Ok(());
        }
        let mut files = slot.work_tree(&self.git);
        files.left_out.extend(left_out);
        let tree = files.snapshot()?;
        if !files.refused.is_empty() || !files.edited_submodules.is_empty() {
            let folder = Files::in_folder(format!("{key}-{name}"));
            let to = StepFiles::make(&self.repo.store.make(UNSAVED)?, &folder)?;
            unsaved::keep(&files, &to, &self.repo.secrets)?;
        }
        // As a commit, a person finds it with `git log --all`, should they not resume.
        let base = self.git.pinned(&key, "base")?.map(CommitId::new);
        let commit =
            self.git.commit(&tree, base.as_ref(), "An unfinished turn that Loope saved\n")?;
        self.git.pin(&key, "salvaged", &commit)?;
        self.git.pin(&key, &name, &tree)
    }
}

fn has_work_of(slot: &Path, key: &str) -> bool {
    let holder = Dir::open(slot).ok().and_then(|slot| holder_of(&slot).ok()?);
    holder.and_then(|holder| holder.salvage_as).is_some_and(|(whose, _)| whose == key)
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
