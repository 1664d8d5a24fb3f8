//! A project's workspaces: numbered slots at stable paths, each held by a lock. Its fresh clones
//! have a second such pool, inside the first.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use loope_core::git::CommitId;
use loope_core::only_copy::TurnNote;
use loope_core::workspace::pools;
use loope_store::StoreError;
use loope_store::dir::Dir;
use loope_store::lock::Lock;
use serde::{Deserialize, Serialize};

use super::ignored::Spared;
use crate::error::{Error, Result};
use crate::git::{Git, Kind, Repository, WorkTree};
use crate::process::Cancel;

/// Slots that stay when they are given back. More are made as needed, and removed after use.
pub(crate) const KEPT: usize = 4;
pub(super) const HOLDER: &str = "tenant.json";
/// The file in which a slot records its `Pool::shape`. It is reused only while that is the same.
pub(super) const SHAPE: &str = "shape";
/// The folder of the pool of clones.
pub(super) const CLONES: &str = "clones";
/// The file in which a pool has the path of its project. It is empty in a pool of no project.
pub(super) const PROJECT: &str = ".project-path";

#[derive(Clone)]
pub(crate) struct Pool {
    pub(super) git: Git,
    pub(super) repo: Repository,
    pub(super) path: PathBuf,
    /// The project folder's name, which some build tools go by.
    pub(super) name: OsString,
    pub(super) kept: usize,
    pub(super) is_of_clones: bool,
    /// Whether it is the pool of another project than `repo`.
    pub(super) is_anothers: bool,
}

/// Present while a slot is held, so that its next holder can tell that the last one died.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Holder {
    pub(super) salvage_as: Option<(String, String)>,
    pub(super) left_out: BTreeSet<String>,
    /// The ignored files that were there before the turn.
    pub(super) spared: Option<Spared>,
    /// Where the agent found `HEAD`.
    pub(super) head: Option<CommitId>,
    /// What `HEAD` and the user's branches and tags pointed at then.
    pub(super) found: BTreeSet<CommitId>,
    pub(super) note: TurnNote,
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
        let path = workspaces.join(label + &pools::ending(git.dir().as_os_str().as_bytes()));
        Self { git, repo: repo.clone(), path, name, kept, is_of_clones: false, is_anothers: false }
    }

    /// The pool in which no agent works, and whose slots keep no caches.
    pub(super) fn of_clones(&self) -> Self {
        Self { path: self.path.join(CLONES), is_of_clones: true, ..self.clone() }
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

    pub(super) fn dir(&self) -> Result<Dir> {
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
        self.repo.begin_work(interrupt.clone());
        Self { git: self.repo.git(), ..self }
    }

    /// Notes whose pool this is, so that another project can tell when that one is gone.
    pub(super) fn name_the_project(&self, pool: &Dir) -> Result<()> {
        if !self.is_of_clones && !pool.has(PROJECT) {
            let _alone = Lock::wait(pool, "project.lock")?;
            pool.replace(PROJECT, self.repo.root.as_os_str().as_bytes())?;
        }
        Ok(())
    }

    pub(super) fn slot(&self, pool: &Dir, number: usize) -> Result<Option<Slot>> {
        let Some(lock) = Lock::try_take(pool, &format!("{number}.lock"))? else { return Ok(None) };
        let (dir, keep) = (pool.make(number.to_string())?, number < self.kept);
        let mut name = self.name.clone();
        // In another project's pool, the workspace has that project's name. Beside it are only links.
        let is_folder =
            |name: &OsString| dir.sub(Path::new("tree").join(name)).is_ok_and(|it| it.is_some());
        if pool.path() != self.real_path() || self.is_anothers {
            let names = dir.sub("tree").ok().flatten().map_or(Ok(Vec::new()), |it| it.entries())?;
            name = names.into_iter().find(is_folder).unwrap_or(name);
        }
        Ok(Some(Slot { dir, number, keep, name, pool: pool.clone(), _lock: lock }))
    }
}

/// The top of the project that `pool` was made for. `None` if the folder does not say, and so may be
/// no pool at all.
pub(super) fn project_of(pool: &Path) -> Option<PathBuf> {
    let path = |bytes: &[u8]| PathBuf::from(OsStr::from_bytes(bytes));
    if let Ok(named) = fs::read(pool.join(PROJECT)) {
        return Some(path(&named));
    }
    // In a pool of an earlier release, each slot's shape starts with the project's git folder.
    let shape =
        (0..KEPT).find_map(|slot| fs::read(pool.join(slot.to_string()).join(SHAPE)).ok())?;
    let git_dir = path(shape.split(|&byte| byte == 0).next()?);
    let is_named_after = |top: &&Path| {
        let hash = pools::ending(top.as_os_str().as_bytes());
        pool.to_string_lossy().ends_with(&hash)
    };
    git_dir.ancestors().find(is_named_after).map(Into::into)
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
    pub(super) fn work_tree(&self, pool: &Pool) -> WorkTree {
        let git = pool.repo.on_a_steps_files(pool.git.clone(), &self.root());
        let git = git.with_index(&self.index());
        WorkTree::new(git, Kind::Workspace)
    }

    pub(super) fn sign(&self, holder: &Holder) -> Result<()> {
        Ok(self.dir.replace(HOLDER, serde_json::to_vec(holder).unwrap_or_default())?)
    }

    pub(super) fn empty(&self) -> Result<()> {
        Ok(self.dir.entries()?.iter().try_for_each(|name| self.dir.remove_all(name))?)
    }

    pub(super) fn remove(&self) -> Result<()> {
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
