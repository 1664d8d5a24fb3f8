//! The commits that an agent has made in a workspace: comparing them with its files, and copying
//! them into the user's repository.

use std::collections::BTreeSet;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use loope_core::git::{CommitId, TreeId};
use loope_core::only_copy::{AgentsGit, HeldBy, Left, Overlap, Pins, Shelved, Standing};
use loope_store::dir::Dir;
use walkdir::WalkDir;

use super::agents_refs::AgentsRefs;
use super::overlap::TurnsFiles;
use crate::error::{Error, Result};
use crate::git::{Git, Repository, path_lines, path_text};

/// The commits that an agent has left in a workspace's `.git`. The agent could have edited that folder's
/// config, so git runs with the user's repository, and takes only objects from the workspace.
pub(crate) struct AgentsCommits<'a> {
    pub(super) repo: &'a Repository,
    pub(super) workspace: &'a Path,
    /// Of the run or loop that the turn belongs to.
    pub(super) key: &'a str,
    /// Where the agent found `HEAD`.
    pub(super) head: Option<&'a CommitId>,
    /// What `HEAD` and the user's branches and tags pointed at then.
    pub(super) found: &'a BTreeSet<CommitId>,
    pub(super) given_back: &'a [Shelved],
}

/// A commit that something in a workspace's `.git` points at.
struct Tip<'a> {
    /// Of its branch.
    name: Option<&'a str>,
    commit: CommitId,
    standing: Standing,
}

impl AgentsGit<Error> for AgentsCommits<'_> {
    fn left(&mut self, files: &TreeId) -> Result<Vec<Left>> {
        let refs = AgentsRefs::read(self.workspace);
        let mut tips = self.new_tips(&refs);
        let mut left = Vec::new();
        // An agent that starts git anew has not dropped what it was given.
        for entry in self.given_back.iter().filter(|_| !refs.is_loopes) {
            left.push(not_compared(entry.held_by.clone(), &entry.commit));
        }
        if refs.stashes.is_empty() && tips.is_empty() {
            return Ok(left);
        }
        let Some(git) = self.with_the_agents_objects()? else { return Ok(left) };
        let files = TurnsFiles { git: &git, tree: files, base: self.head };
        for stash in &refs.stashes {
            let whole = not_compared(HeldBy::Stash, stash);
            left.extend(self.intact(&git, whole, files.overlap_with_a_stash(stash).map(Some))?);
        }
        for tip in tips.iter_mut().filter(|tip| refs.tags.contains(&tip.commit)) {
            let tagged = git.resolve(&format!("{}^{{commit}}", tip.commit))?;
            tip.commit = tagged.map_or(tip.commit.clone(), CommitId::new);
        }
        for tip in &tips {
            // `HEAD` stands for all that it builds on. So does any commit for one without a branch,
            // unless the agent may have dropped that commit.
            let mut above: Vec<_> = refs.head.iter().collect();
            if tip.name.is_none() {
                let is_as_safe =
                    |it: &&Tip| it.standing != Standing::ResetFrom || it.standing == tip.standing;
                above.extend(tips.iter().filter(is_as_safe).map(|other| &other.commit));
            }
            if tip.standing != Standing::Head && is_below_any(&git, &tip.commit, &above)? {
                continue;
            }
            let held_by = HeldBy::branch(tip.name, &tip.commit);
            let whole = Left { standing: tip.standing, ..not_compared(held_by, &tip.commit) };
            let overlap = self.overlap_with_a_branch(&files, &refs, &tip.commit);
            left.extend(self.intact(&git, whole, overlap)?);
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
    /// Those that the agent did not find there, each once.
    fn new_tips<'r>(&self, refs: &'r AgentsRefs) -> Vec<Tip<'r>> {
        let tip = |name, commit: &CommitId, standing| {
            let is_head = refs.head.as_ref() == Some(commit);
            let standing = if is_head { Standing::Head } else { standing };
            Tip { name, commit: commit.clone(), standing }
        };
        let mut tips = Vec::new();
        for (name, commit) in &refs.branches {
            tips.push(tip(Some(name.as_str()), commit, Standing::PutAside));
        }
        // One that was made from the branch that is checked out must not take its name.
        tips.sort_by_key(|tip| tip.name != refs.current.as_deref());
        let unnamed = refs.head.iter().chain(&refs.detached).chain(&refs.tags);
        let unnamed = unnamed.chain(refs.worktrees.values());
        tips.extend(unnamed.map(|commit| tip(None, commit, Standing::PutAside)));
        tips.extend(refs.reset_from.iter().map(|commit| tip(None, commit, Standing::ResetFrom)));
        let mut seen = self.found.clone();
        tips.retain(|tip| seen.insert(tip.commit.clone()));
        tips
    }

    /// `None` if the workspace has no objects.
    pub(super) fn with_the_agents_objects(&self) -> Result<Option<Git>> {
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
    fn overlap_with_a_branch(
        &self,
        files: &TurnsFiles,
        refs: &AgentsRefs,
        tip: &CommitId,
    ) -> Result<Option<Overlap>> {
        let git = files.git;
        let others = self.found.iter().chain(&refs.remote_tips);
        let input: String = others.map(|other| format!("^{other}\n")).collect();
        let list = ["rev-list", "--boundary", "--ignore-missing", "--stdin", tip];
        let own = git.run(&list).args(["--not", "--branches", "--remotes"]).input(input).text()?;
        if own.is_empty() {
            return Ok(None);
        }
        // Where the agent has merged, the newest of the commits that it built on comes first.
        let fork = own.lines().find_map(|line| line.strip_prefix('-'));
        files.overlap_with(fork, tip).map(Some)
    }

    /// What can be saved of `left`, given its `overlap` with the files. A commit that could not be
    /// compared counts as missing from them.
    fn intact(
        &self,
        git: &Git,
        mut left: Left,
        overlap: Result<Option<Overlap>>,
    ) -> Result<Option<Left>> {
        match overlap {
            Ok(Some(overlap)) => left.overlap = overlap,
            Ok(None) => return Ok(None),
            Err(error) if is_damage(&error) => {}
            Err(error) => return Err(error),
        }
        let commit = &left.commit;
        if left.overlap.differing == 0 || is_whole(git, commit)? {
            return Ok(Some(left));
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

fn not_compared(held_by: HeldBy, commit: &CommitId) -> Left {
    Left { held_by, commit: commit.clone(), standing: Standing::PutAside, overlap: Overlap::NONE }
}

pub(super) fn is_damage(error: &Error) -> bool {
    matches!(error, Error::Git { .. }) && !error.is_disk_full()
}
