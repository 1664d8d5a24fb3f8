//! The commits that an agent has made in a workspace: comparing them with its files, and copying
//! them into the user's repository.

use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use loope_core::git::{CommitId, TreeId};
use loope_core::only_copy::{AgentsGit, HeldBy, Left, Pins, Shelved};
use loope_store::dir::Dir;
use walkdir::WalkDir;

use super::agents_refs::AgentsRefs;
use crate::error::{Error, Result};
use crate::git::{Git, Repository, path_lines, path_text};

/// A workspace's `.git` after a turn. Git runs on the user's repository, and only reads objects there.
pub(crate) struct AgentsCommits<'a> {
    pub(super) repo: &'a Repository,
    pub(super) workspace: &'a Path,
    /// Of the run or loop that the turn belongs to.
    pub(super) key: &'a str,
    /// The commits of `HEAD` and the user's branches, as the agent found them.
    pub(super) found: &'a BTreeSet<CommitId>,
    pub(super) given_back: &'a [Shelved],
}

impl AgentsGit<Error> for AgentsCommits<'_> {
    fn left(&mut self, files: &TreeId) -> Result<Vec<Left>> {
        let refs = AgentsRefs::read(self.workspace);
        let mut branches: Vec<_> =
            refs.branches.iter().map(|(name, tip)| (Some(name), tip)).collect();
        branches.extend(refs.head.iter().chain(&refs.detached).map(|tip| (None, tip)));
        // One that was made from the branch that is checked out must not take its name.
        branches.sort_by_key(|(name, _)| name.is_none() || *name != refs.current.as_ref());
        let mut seen = self.found.clone();
        branches.retain(|(_, tip)| seen.insert((*tip).clone()));

        let mut left = Vec::new();
        // An agent that starts git anew has not dropped what it was given.
        for entry in self.given_back.iter().filter(|_| !refs.is_loopes) {
            left.push(not_compared(entry.held_by.clone(), &entry.commit));
        }
        if refs.stashes.is_empty() && branches.is_empty() {
            return Ok(left);
        }
        let Some(git) = self.with_the_agents_objects()? else { return Ok(left) };
        for stash in &refs.stashes {
            let compared = compare_a_stash(&git, stash, files);
            left.extend(self.intact(&git, compared.map(Some), HeldBy::Stash, stash)?);
        }
        for &(name, tip) in &branches {
            let is_head = refs.head.as_ref() == Some(tip);
            // `HEAD` stands for all that it builds on. So does any commit for one without a branch.
            let mut above: Vec<_> = refs.head.iter().collect();
            if name.is_none() {
                above.extend(branches.iter().map(|(_, other)| *other));
            }
            if !is_head && is_below_any(&git, tip, &above)? {
                continue;
            }
            let held_by = HeldBy::branch(name.map(String::as_str), tip);
            let compared = self.compare_a_branch(&git, &refs, (&held_by, tip), files);
            left.extend(self.intact(&git, compared, held_by, tip)?);
        }
        Ok(left)
    }

    fn pins(&mut self) -> Result<Pins> {
        self.repo.git().pins(self.key)
    }

    fn save(&mut self, entry: &Shelved) -> Result<()> {
        let Some(git) = self.with_the_agents_objects()? else { return Ok(()) };
        self.save_lfs_objects()?;
        // It comes over in a bundle, so that git checks each object against its id.
        let commit = &entry.commit;
        let scratch = self.repo.store.scratch()?;
        let mut bundle = scratch.dir.create("bundle")?;
        let format = if commit.len() == 64 { "sha256" } else { "sha1" };
        write!(bundle, "# v3 git bundle\n@object-format={format}\n{commit} refs/heads/work\n\n")
            .map_err(|error| scratch.dir.failed("bundle", error))?;
        let base = self.base()?.map(|base| format!("^{base}\n"));
        let pack = git.run(&["pack-objects", "--revs", "--local", "--quiet", "--stdout"]);
        let pack = pack.input(format!("{commit}\n{}", base.unwrap_or_default()));
        pack.stream(&mut |bytes| bundle.write_all(bytes).map(|()| true))?;
        let from = scratch.dir.path().join("bundle");
        let users = self.repo.git();
        let pin = entry.pin();
        let mut fetch = || {
            users.fetch_as_pin(&from, "refs/heads/work", self.key, &pin).map(|()| commit.clone())
        };
        users.pin_new_commit(self.key, &pin, None, &mut fetch).map(drop)
    }
}

impl AgentsCommits<'_> {
    /// `None` if the workspace has no objects.
    fn with_the_agents_objects(&self) -> Result<Option<Git>> {
        let Ok(Some(objects)) = Dir::open(self.workspace)?.sub(".git/objects") else {
            return Ok(None);
        };
        // Git would follow a link, and wait for ever on a pipe.
        let entries = WalkDir::new(objects.path()).into_iter().flatten();
        for odd in entries.filter(|it| !it.file_type().is_file() && !it.file_type().is_dir()) {
            objects.remove_file(odd.path().strip_prefix(objects.path()).unwrap_or(odd.path()))?;
        }
        // The project may have moved since, and a step may have named any other repository here.
        let own = path_text(self.repo.common_dir.join("objects").as_os_str().as_bytes());
        objects.remove_all("info")?;
        objects.write("info/alternates", path_lines([&own].into_iter()))?;
        Ok(Some(self.repo.git().with_objects(objects.path())))
    }

    /// `None` if the agent made none of the commits at `tip`.
    fn compare_a_branch(
        &self,
        git: &Git,
        refs: &AgentsRefs,
        (held_by, tip): (&HeldBy, &CommitId),
        files: &TreeId,
    ) -> Result<Option<Left>> {
        let others = self.found.iter().chain(&refs.remote_tips);
        let input: String = others.map(|other| format!("^{other}\n")).collect();
        let list = ["rev-list", "--boundary", "--ignore-missing", "--stdin", tip];
        let own = git.run(&list).args(["--not", "--branches", "--remotes"]).input(input).text()?;
        if own.is_empty() {
            return Ok(None);
        }
        // Where the agent has merged, the newest of the commits that it built on comes first.
        let fork = match own.lines().find_map(|line| line.strip_prefix('-')) {
            Some(fork) => fork.to_owned(),
            None => git.run(&["hash-object", "-t", "tree", "--stdin"]).text()?,
        };
        let is_head = refs.head.as_ref() == Some(tip);
        Ok(Some(Left { is_head, ..compare(git, held_by.clone(), (&fork, tip), files)? }))
    }

    /// What can be saved of `commit`, given how it has `compared` with the files. One that could not
    /// be compared counts as missing from them.
    fn intact(
        &self,
        git: &Git,
        compared: Result<Option<Left>>,
        held_by: HeldBy,
        commit: &CommitId,
    ) -> Result<Option<Left>> {
        let left = match compared {
            Err(error) if is_damage(&error) => Some(not_compared(held_by, commit)),
            compared => compared?,
        };
        if left.as_ref().is_none_or(|left| left.differing == 0) || is_whole(git, commit)? {
            return Ok(left);
        }
        // The user may have deleted, and pruned, a branch that the agent built on. But after
        // `rm -r .git/objects` there is nothing left to save.
        let tree = TreeId::new(format!("{commit}^{{tree}}"));
        if !is_whole(git, &tree)? {
            return Ok(None);
        }
        let alone = git.commit(&tree, self.base()?.as_ref(), "Work whose history is lost\n")?;
        Ok(Some(not_compared(HeldBy::branch(None, &alone), &alone)))
    }

    /// Git has only pointers to the LFS files of an agent's commit. Their content goes through the
    /// user's own LFS filter, which stores it under its hash.
    fn save_lfs_objects(&self) -> Result<()> {
        let Ok(Some(objects)) = Dir::open(self.workspace)?.sub(".git/lfs/objects") else {
            return Ok(());
        };
        let users = self.repo.common_dir.join("lfs/objects");
        let mut new = Vec::new();
        for file in WalkDir::new(objects.path()).into_iter().flatten() {
            let Ok(path) = file.path().strip_prefix(objects.path()) else { continue };
            if file.file_name() == ".gitattributes" {
                objects.remove_all(path)?;
            } else if file.file_type().is_file() && !users.join(path).exists() {
                new.push(path_text(path.as_os_str().as_bytes()));
            }
        }
        if new.is_empty() {
            return Ok(());
        }
        objects.write(".gitattributes", "* filter=lfs -text\n")?;
        let git = self.repo.git().with_work_tree(objects.path());
        git.run(&["hash-object", "--stdin-paths"]).input(path_lines(new.iter())).done()?;
        Ok(objects.remove_file(".gitattributes")?)
    }

    fn base(&self) -> Result<Option<CommitId>> {
        Ok(self.repo.git().pinned(self.key, "base")?.map(CommitId::new))
    }
}

/// Whether git has `object`, and all that it leads to.
fn is_whole(git: &Git, object: &str) -> Result<bool> {
    let walk = ["rev-list", "--objects", "--quiet", "--missing=allow-promisor", object];
    Ok(git.resolve(&format!("{object}^{{object}}"))?.is_some()
        && git.run(&walk).args(["--not", "--all"]).optional()?.is_some())
}

fn is_below_any(git: &Git, commit: &CommitId, others: &[&CommitId]) -> Result<bool> {
    for other in others.iter().filter(|other| **other != commit) {
        if git.is_ancestor(commit, other)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// For the change that leads from `fork` to `tip`.
fn compare(
    git: &Git,
    held_by: HeldBy,
    (fork, tip): (&str, &CommitId),
    files: &TreeId,
) -> Result<Left> {
    let paths = |from: &str, to: &str| {
        git.changed_paths(&TreeId::new(from), &TreeId::new(to)).map(BTreeSet::from_iter)
    };
    let changed = paths(fork, tip)?;
    Ok(Left {
        held_by,
        commit: tip.clone(),
        is_head: false,
        changed: changed.len(),
        differing: changed.intersection(&paths(tip, files)?).count(),
        undone: changed.difference(&paths(fork, files)?).count(),
    })
}

fn compare_a_stash(git: &Git, stash: &CommitId, files: &TreeId) -> Result<Left> {
    let mut left = compare(git, HeldBy::Stash, (&format!("{stash}^1"), stash), files)?;
    // `git stash -u` keeps the untracked files in a third parent.
    if let Some(untracked) = git.resolve(&format!("{stash}^3"))? {
        let lacking = ["diff-tree", "-r", "--name-only", "--diff-filter=DMT", &untracked, files];
        let count = git.run(&lacking).text()?.lines().count();
        left.changed += count;
        left.differing += count;
    }
    Ok(left)
}

fn not_compared(held_by: HeldBy, commit: &CommitId) -> Left {
    Left { held_by, commit: commit.clone(), is_head: false, changed: 1, differing: 1, undone: 1 }
}

fn is_damage(error: &Error) -> bool {
    matches!(error, Error::Git { .. }) && !error.is_disk_full()
}
