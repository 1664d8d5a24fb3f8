//! A project's workspaces: numbered slots at stable paths, each held by a lock. Its fresh clones
//! have a second such pool, inside the first.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use loope_core::naming::stable_hash;
use loope_store::StoreError;
use loope_store::dir::Dir;
use loope_store::lock::Lock;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::git::{Git, Kind, Repository, WorkTree};
use crate::process::Cancel;
use crate::sandbox::remove_idle_homes;

/// Slots that stay when they are given back. More are made as needed, and removed after use.
pub(crate) const KEPT: usize = 4;
pub(super) const HOLDER: &str = "tenant.json";

#[derive(Clone)]
pub(crate) struct Pool {
    pub(super) git: Git,
    pub(super) repo: Repository,
    pub(super) path: PathBuf,
    /// The project folder's name, which some build tools go by.
    pub(super) name: OsString,
    pub(super) kept: usize,
    pub(super) is_of_clones: bool,
}

/// Present while a slot is held, so that its next holder can tell that the last one died.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Holder {
    pub(super) salvage_as: Option<(String, String)>,
    pub(super) left_out: BTreeSet<String>,
}

pub(super) struct Slot {
    pub(super) dir: Dir,
    pub(super) number: usize,
    pub(super) keep: bool,
    pub(super) name: OsString,
    pool: Dir,
    _lock: Lock,
}

impl Pool {
    /// The pool of the repository's checkout, below the user's `workspaces` folder.
    pub(crate) fn new(repo: &Repository, workspaces: &Path, kept: usize) -> Self {
        let git = repo.git();
        let name = git.dir().file_name().unwrap_or("project".as_ref()).to_owned();
        let label: String =
            name.to_string_lossy().chars().filter(char::is_ascii_alphanumeric).take(24).collect();
        let hash = stable_hash(git.dir().as_os_str().as_bytes());
        let path = workspaces.join(format!("{label}-{hash:016x}"));
        Self { git, repo: repo.clone(), path, name, kept, is_of_clones: false }
    }

    /// The pool in which no agent works, and whose slots keep no caches.
    fn of_clones(&self) -> Self {
        Self { path: self.path.join("clones"), is_of_clones: true, ..self.clone() }
    }

    /// The same, for a proof that `cancel` may end at any point.
    pub(crate) fn for_a_proof(&self, cancel: &Cancel) -> Result<Self> {
        let mut git = self.git.clone().with_cancel(cancel);
        if !self.are_clones_sparse()? {
            git = git.with_the_whole_tree();
        }
        Ok(Self { git, ..self.of_clones() })
    }

    /// To check out the whole of a partial clone would download all that its user has left out.
    pub(crate) fn are_clones_sparse(&self) -> Result<bool> {
        if !self.repo.git_dir.join("info/sparse-checkout").exists() {
            return Ok(false);
        }
        let is_sparse =
            self.git.run(&["config", "--type=bool", "core.sparseCheckout"]).optional()?;
        let promisors =
            self.git.run(&["config", "--get-regexp", r"^remote\..*\.promisor$"]).optional()?;
        Ok(is_sparse.as_deref() == Some("true") && promisors.is_some())
    }

    /// Its folder, as the steps in it see that.
    pub(crate) fn real_path(&self) -> PathBuf {
        self.path.canonicalize().unwrap_or_else(|_| self.path.clone())
    }

    /// The folder with the homes of its confined steps. The clones have their own, in which no agent has been.
    pub(crate) fn homes(&self) -> PathBuf {
        self.real_path().join("homes")
    }

    fn dir(&self) -> Result<Dir> {
        use std::os::unix::fs::DirBuilderExt;
        let made = fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.path);
        let path = made.and_then(|()| self.path.canonicalize());
        let dir = Dir::open(&path.map_err(|error| StoreError::io(&self.path, error))?)?;
        if dir.path().starts_with(self.git.dir()) && !dir.has(".gitignore") {
            dir.write(".gitignore", "*\n")?;
        }
        Ok(dir)
    }

    /// The same pool, for work whose git calls answer `interrupt`.
    pub(crate) fn heeding(mut self, interrupt: &Cancel) -> Self {
        self.repo.env.interrupt = Some(interrupt.clone());
        Self { git: self.repo.git(), ..self }
    }

    /// The first from number `first` on that nobody holds, and whose work is saved.
    pub(super) fn free_slot(&self, first: usize, notes: &mut Vec<String>) -> Result<Slot> {
        let (pool, mut number) = (self.dir()?, first);
        loop {
            if let Some(slot) = self.slot(&pool, number)? {
                match self.salvage(&slot) {
                    Ok(()) => return Ok(slot),
                    Err(error) if error.is_disk_full() => return Err(error),
                    Err(error) => notes.push(slot.left_because(&error)),
                }
            }
            number += 1;
        }
    }

    pub(super) fn slot(&self, pool: &Dir, number: usize) -> Result<Option<Slot>> {
        let Some(lock) = Lock::try_take(pool, &format!("{number}.lock"))? else { return Ok(None) };
        let (dir, keep) = (pool.make(number.to_string())?, number < self.kept);
        let name = self.name.clone();
        Ok(Some(Slot { dir, number, keep, name, pool: pool.clone(), _lock: lock }))
    }

    /// Calls `each` with every slot from number `first` on that exists and that nobody holds, those
    /// of clones too. Returns a sentence for each on which that fails.
    fn each_idle(
        &self,
        first: usize,
        each: &mut dyn FnMut(&Slot) -> Result<()>,
    ) -> Result<Vec<String>> {
        if !self.path.exists() {
            return Ok(Vec::new());
        }
        let (pool, mut left) = (self.dir()?, Vec::new());
        let numbers = pool.names()?.into_iter().filter_map(|name| name.parse().ok());
        for number in numbers.filter(|&number| number >= first) {
            let Some(slot) = self.slot(&pool, number)? else { continue };
            left.extend(each(&slot).err().map(|error| slot.left_because(&error)));
        }
        if !self.is_of_clones {
            left.extend(self.of_clones().each_idle(first, each)?);
        }
        Ok(left)
    }

    /// Removes the idle slots beyond those that are kept: a batch's, or a killed run's. Returns a
    /// sentence for each that has to stay.
    pub(crate) fn trim(&self) -> Result<Vec<String>> {
        self.each_idle(self.kept, &mut |slot| self.salvage(slot).and_then(|()| slot.remove()))
    }

    /// Removes the idle workspaces, and tells `removed` each one's path and size. Returns a sentence
    /// for each that has to stay.
    pub(crate) fn remove_idle(
        &self,
        dry_run: bool,
        mut removed: impl FnMut(PathBuf, u64),
    ) -> Result<Vec<String>> {
        for pool in [self.clone(), self.of_clones()] {
            let homes = remove_idle_homes(&pool.homes(), dry_run)?;
            homes.into_iter().for_each(|(path, size)| removed(path, size));
        }
        self.each_idle(0, &mut |slot| {
            let size = slot.root().exists().then(|| slot.dir.size(""));
            if !dry_run {
                self.salvage(slot)?;
                slot.remove()?;
            }
            size.into_iter().for_each(|size| removed(slot.root(), size));
            Ok(())
        })
    }
}

impl Slot {
    pub(super) fn root(&self) -> PathBuf {
        self.dir.path().join("tree").join(&self.name)
    }

    pub(super) fn left_because(&self, error: &Error) -> String {
        format!("the workspace {} is left as it is: {error}", self.root().display())
    }

    pub(super) fn make_root(&self) -> Result<Dir> {
        Ok(self.dir.make(Path::new("tree").join(&self.name))?)
    }

    pub(super) fn index(&self) -> PathBuf {
        self.dir.path().join("index")
    }

    /// Loope's own view: through the checkout's git folder, and never the one that steps can write.
    pub(super) fn work_tree(&self, checkout: &Git) -> WorkTree {
        let git = checkout.clone().with_work_tree(&self.root()).with_index(&self.index());
        WorkTree::new(git, Kind::Workspace)
    }

    pub(super) fn sign(&self, holder: &Holder) -> Result<()> {
        Ok(self.dir.replace(HOLDER, serde_json::to_vec(holder).unwrap_or_default())?)
    }

    pub(super) fn empty(&self) -> Result<()> {
        Ok(self.dir.entries()?.iter().try_for_each(|name| self.dir.remove_all(name))?)
    }

    fn remove(&self) -> Result<()> {
        self.empty()?;
        Ok(self.pool.remove_empty(self.dir.path().file_name().unwrap_or_default())?)
    }

    pub(super) fn vacate(&self) -> Result<()> {
        if !self.keep {
            return self.remove();
        }
        self.dir.remove_all("aside")?;
        Ok(self.dir.remove_file(HOLDER)?)
    }
}
