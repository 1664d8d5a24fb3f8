//! The `.git` that steps find in a workspace. It borrows the user's objects and copies their refs,
//! so that git works as in a clone, and nothing that a step does with it reaches the user's own.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use loope_core::git::{Base, CommitId, TreeId};
use loope_core::host::Visitor;
use loope_core::workspace::{git_config, push_guard};
use loope_store::dir::Dir;
use walkdir::WalkDir;

use super::pruned::PruneWatch;
use crate::error::{Error, Result};
use crate::git::{Git, OWNER, Repository, WorkTree, os_path, path_lines, path_text};

/// What `setup` or a step may have fetched or installed. The rest is written anew for each step.
const LASTING: [&str; 4] = ["objects", "modules", "lfs", "hooks"];
const ALTERNATES: &str = "objects/info/alternates";

pub(crate) struct Disposable {
    root: PathBuf,
    /// Loope's own index of the workspace.
    index: PathBuf,
    /// The checkout's git, writing its objects here.
    git: Git,
    files: BTreeMap<PathBuf, Vec<u8>>,
    pub(crate) push_guard: Vec<(String, String)>,
    base: Base,
    /// The last commit that was made for a tree under test.
    tested: Base,
    prunes: PruneWatch,
}

impl Disposable {
    pub(super) fn new(
        repo: &Repository,
        root: PathBuf,
        index: PathBuf,
        base: &CommitId,
    ) -> Result<Self> {
        let git = repo.git();
        let prunes = PruneWatch::new(repo);
        let base = git.base(base)?.ok_or_else(|| {
            let message = format!("the commit {base} is no longer in the repository");
            Error::Git { command: "cat-file".into(), message }
        })?;
        let objects = path_text(repo.common_dir.join("objects").as_os_str().as_bytes());
        // Only git itself reads quotes there, and not even its `clone` does.
        let alternates = match objects.contains('\n') {
            true => path_lines([&objects].into_iter()),
            false => [os_path(&objects).as_os_str().as_bytes(), b"\n"].concat(),
        };
        let config = repo.git_config()?;
        let push_guard = push_guard::settings(config, &repo.root.to_string_lossy(), false);
        let mut files = BTreeMap::from([
            ("config".into(), git_config::for_workspace(config, &push_guard).into_bytes()),
            (ALTERNATES.into(), alternates),
            (OWNER.into(), repo.shared_dir.as_os_str().as_bytes().into()),
        ]);
        files.extend(refs(&git)?);
        for name in ["shallow", "info/exclude", "info/attributes"] {
            files.extend(read_below(&repo.common_dir, name));
        }
        for name in ["info/sparse-checkout", "git-crypt/keys"] {
            files.extend(read_below(&repo.git_dir, name));
        }
        let git = git.with_objects(&root.join(".git/objects"));
        Ok(Self { root, index, git, files, push_guard, tested: base.clone(), base, prunes })
    }

    pub(super) fn forget_the_sparse_checkout(&mut self) {
        self.files.remove(Path::new("info/sparse-checkout"));
    }

    /// The tree of the commit that the work builds on.
    pub(crate) fn base(&self) -> &TreeId {
        &self.base.tree
    }

    /// The commit at which an agent finds `HEAD`.
    pub(super) fn head(&self) -> &CommitId {
        &self.base.commit
    }

    /// Has later steps find the refs and the config as `setup` has just left them.
    pub(crate) fn remember(&mut self) {
        let git_dir = self.root.join(".git");
        for name in ["config", "packed-refs", "refs", "shallow", "info"] {
            self.files.retain(|path, _| !path.starts_with(name));
            self.files.extend(read_below(&git_dir, name));
        }
    }

    pub(super) fn reset(&mut self, tree: &TreeId, visitor: Visitor) -> Result<()> {
        let root = Dir::open(&self.root)?;
        let dir = root.make(".git").or_else(|_| root.remove_all(".git").and(root.make(".git")))?;
        for name in dir.entries()? {
            let is_lasting = LASTING.iter().any(|lasting| name == *lasting);
            if !is_lasting || dir.sub(&name).is_err() {
                dir.remove_all(name)?;
            }
        }
        // The commit for the last tree may have gone with a step's `git gc` or `rm`.
        if visitor == Visitor::Agent || !dir.has(ALTERNATES) {
            self.tested = self.base.clone();
        }
        for folder in ["refs/heads", "refs/tags", "hooks", "info"] {
            dir.make(folder)?;
        }
        dir.remove_all(ALTERNATES)?;
        self.files.iter().try_for_each(|(path, bytes)| dir.write(path, bytes))?;
        if let Some(packed) = self.files.get_mut(Path::new("packed-refs"))
            && self.prunes.drop_pruned_refs(&self.git, packed)?
        {
            dir.write("packed-refs", packed)?;
        }
        if visitor == Visitor::Command && self.tested.tree != *tree {
            let commit = match self.base.tree == *tree {
                true => self.base.commit.clone(),
                false => {
                    self.git.commit(tree, Some(&self.base.commit), "chore: test the work\n")?
                }
            };
            self.tested = Base { commit, tree: tree.clone(), uncommitted: false };
        }
        dir.write("HEAD", format!("{}\n", self.tested.commit))?;
        WorkTree::copy_index(&self.index, &dir.path().join("index"))
    }
}

/// The checkout's branches, tags and remote branches, as files.
fn refs(git: &Git) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    let list = git.run(&["for-each-ref", "--format=%(objectname) %(refname) %(symref)"]);
    let list = list.args(["refs/heads", "refs/tags", "refs/remotes", "refs/notes"]).bytes()?;
    let (mut files, mut packed) = (BTreeMap::new(), Vec::new());
    for line in list.split(|&byte| byte == b'\n') {
        match line.split(|&byte| byte == b' ').collect::<Vec<_>>()[..] {
            [object, name, []] => packed.extend([object, b" ", name, b"\n"].concat()),
            [_, name, target] => {
                let name = std::ffi::OsStr::from_bytes(name);
                files.insert(name.into(), [b"ref: ", target, b"\n"].concat());
            }
            _ => {}
        }
    }
    files.insert("packed-refs".into(), packed);
    Ok(files)
}

/// The plain files at or below `name`, by their path from `top`.
fn read_below(top: &Path, name: &str) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = WalkDir::new(top.join(name)).into_iter().flatten();
    let read = |entry: walkdir::DirEntry| {
        let path = Some(entry.path()).filter(|path| path.is_file())?;
        Some((path.strip_prefix(top).ok()?.into(), fs::read(path).ok()?))
    };
    entries.filter_map(read).collect()
}
