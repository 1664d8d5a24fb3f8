//! Snapshots that outlast a `git gc --prune=now`.
//!
//! Git knows nothing of Loope's indexes, so until a tree is pinned, such a gc deletes its new
//! objects. The files are still on disk, so they are stored again.

use std::collections::HashSet;
use std::path::Path;
use std::time::{Duration, Instant};

use loope_core::git::{ChangeKind, CommitId, TreeId};
use loope_core::host::TRIAL;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

use super::command::Git;
use super::path::{fields, os_path, path_list};
use super::refs::pin_ref;
use crate::error::{Error, Result};

/// A gc that is run again and again can hit several tries in a row.
pub(super) const MOST_TRIES: usize = 20;
/// A killed gc leaves its lock, and another process may come to have that id.
const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// A line of `git ls-files --stage`.
struct Entry<'a> {
    line: &'a str,
    object: &'a str,
    path: &'a str,
}

impl<'a> Entry<'a> {
    /// `None` for a submodule, whose commit is in another repository.
    fn of_a_file(line: &'a str) -> Option<Self> {
        let (header, path) = line.split_once('\t')?;
        let object = header.split(' ').nth(1)?;
        (!header.starts_with("160000")).then_some(Self { line, object, path })
    }
}

impl Git {
    /// The tree that the index holds, also if some of its objects have just been pruned.
    pub(super) fn write_tree_despite_gc(&self) -> Result<TreeId> {
        self.again_after_a_gc(&mut || self.write_tree())
    }

    /// Pins `tree`, which the index holds, and returns once no gc can take any part of it. `safe` is
    /// an earlier tree that is pinned.
    pub(crate) fn pin_snapshot(
        &self,
        key: &str,
        name: &str,
        tree: &TreeId,
        safe: Option<&TreeId>,
    ) -> Result<()> {
        self.pin_new_tree(key, name, safe, &mut || Ok(tree.clone())).map(drop)
    }

    /// The same for the tree that `make` gives, which is asked again if a gc has taken that.
    pub(crate) fn pin_new_tree(
        &self,
        key: &str,
        name: &str,
        mut safe: Option<&TreeId>,
        make: &mut dyn FnMut() -> Result<TreeId>,
    ) -> Result<TreeId> {
        self.again_after_a_gc(&mut || {
            let tree = make()?;
            // After a failure, nothing is taken on trust.
            self.pin_and_verify(key, name, &tree, safe.take())?;
            Ok(tree)
        })
    }

    /// The same for a commit.
    pub(crate) fn pin_new_commit(
        &self,
        key: &str,
        name: &str,
        mut safe: Option<&TreeId>,
        make: &mut dyn FnMut() -> Result<CommitId>,
    ) -> Result<CommitId> {
        self.again_after_a_gc(&mut || {
            let commit = make()?;
            self.pin_and_verify(key, name, &commit, safe.take())?;
            Ok(commit)
        })
    }

    /// The same for a tree that is only tried out, such as the work with its original tests. `base`
    /// is a commit that is pinned.
    pub(crate) fn pin_trial(
        &self,
        key: &str,
        base: &CommitId,
        make: &mut dyn FnMut() -> Result<TreeId>,
    ) -> Result<TreeId> {
        let safe = TreeId::new(format!("{base}^{{tree}}"));
        self.again_after_a_gc(&mut || {
            let tree = make()?;
            self.pin_and_verify(key, &format!("{TRIAL}{tree}"), &tree, Some(&safe))?;
            Ok(tree)
        })
    }

    /// Repeats an `attempt` that fails, each time after storing what the index needs.
    pub(crate) fn again_after_a_gc<T>(&self, attempt: &mut dyn FnMut() -> Result<T>) -> Result<T> {
        let mut outcome = attempt();
        for _ in 0..MOST_TRIES {
            if !may_be_a_gcs_doing(&outcome) || self.is_interrupted() {
                break;
            }
            outcome = self.store_again().and_then(|()| attempt());
        }
        outcome
    }

    fn pin_and_verify(
        &self,
        key: &str,
        name: &str,
        object: &str,
        safe: Option<&TreeId>,
    ) -> Result<()> {
        self.pin(key, name, object)?;
        // A gc that began before the pin goes by the refs as they were. Later ones see it.
        self.wait_for_a_gc();
        let verified = self.verify(object, safe);
        if may_be_a_gcs_doing(&verified) {
            // A ref to what is gone would make the user's `git gc` and `git fetch` fail.
            self.run(&["update-ref", "-d", &pin_ref(key, name)]).done()?;
        }
        verified
    }

    /// Whether the repository has `tree`, and all that is in it.
    pub(crate) fn has_all_of(&self, tree: &str) -> Result<bool> {
        let verified = self.verify(tree, None);
        if may_be_a_gcs_doing(&verified) { Ok(false) } else { verified.map(|()| true) }
    }

    /// Fails if the repository lacks some of the tree of `object`. What `safe` has is not looked for.
    fn verify(&self, object: &str, safe: Option<&TreeId>) -> Result<()> {
        // Even with `safe`, `rev-list` reads every folder of the project.
        if let Some(safe) = safe
            && self.is_all_loose_since(safe, object)?
        {
            return Ok(());
        }
        let walk = self.run(&["rev-list", "--objects", "--quiet", "--missing=allow-promisor"]);
        // Given the bare id of an object that is gone, `rev-list --missing` would pass over it.
        let walk = walk.arg(format!("{object}^{{tree}}")).args(safe.map(|safe| format!("^{safe}")));
        walk.arg("--").done()
    }

    /// Whether each file that the tree of `object` has changed since `safe` is a loose object, as new
    /// ones are. It fails if a folder on the way to them is gone.
    fn is_all_loose_since(&self, safe: &TreeId, object: &str) -> Result<bool> {
        let Some(common_dir) = self.common_dir() else { return Ok(false) };
        let objects = common_dir.join("objects");
        let is_loose = |id: &str| {
            id.split_at_checked(2)
                .is_some_and(|(start, rest)| objects.join(start).join(rest).exists())
        };
        // Among a step's files, git could come upon a pipe and wait for ever.
        let git = self.clone().with_work_tree(&common_dir);
        let changes = git.differences(safe, &TreeId::new(format!("{object}^{{tree}}")))?;
        Ok(changes.iter().all(|it| it.kind == ChangeKind::Deleted || is_loose(&it.object)))
    }

    /// Writes those objects of the index that the repository lacks.
    fn store_again(&self) -> Result<()> {
        // Without one of Loope's own, git would use the user's index.
        let Some(index) = self.index() else { return Ok(()) };
        let listing = self.run(&["ls-files", "--stage", "-z"]).bytes()?;
        let lines: Vec<_> = fields(&listing).collect();
        let mut entries: Vec<_> = lines.iter().filter_map(|line| Entry::of_a_file(line)).collect();
        // To ask for a file outside a sparse checkout could make a partial clone download it.
        entries.retain(|entry| self.dir().join(os_path(entry.path)).symlink_metadata().is_ok());
        let objects: String = entries.iter().flat_map(|entry| [entry.object, "\n"]).collect();
        let found = self.run(&["cat-file", "--batch-check=%(objectname)"]).input(objects).text()?;
        let missing: HashSet<_> =
            found.lines().filter_map(|line| line.strip_suffix(" missing")).collect();
        entries.retain(|entry| missing.contains(entry.object));

        // Git reads a file again only once its entry has no time.
        let enter = ["update-index", "-z", "--index-info"];
        self.run(&enter).input(path_list(entries.iter().map(|entry| entry.line))).done()?;
        let paths: Vec<_> = entries.iter().map(|entry| entry.path.to_owned()).collect();
        self.update_index(&[], &paths)?;

        // An index remembers its trees, and does not write one below a tree that exists.
        let scratch = index.with_extension("trees");
        let _ = std::fs::remove_file(scratch.with_extension("trees.lock"));
        let git = self.clone().with_scratch_index(&scratch);
        git.run(&["read-tree", "--empty"]).done()?;
        git.run(&enter).input(listing).done()?;
        git.run(&["write-tree", "--missing-ok"]).done()
    }

    /// Waits for the `git gc` that is running now, if there is one.
    fn wait_for_a_gc(&self) {
        let Some(lock) = self.common_dir().map(|dir| dir.join("gc.pid")) else { return };
        let Some(gc) = holder_of(&lock) else { return };
        let began = Instant::now();
        let is_running =
            || holder_of(&lock) == Some(gc) && test_kill_process(gc) != Err(Errno::SRCH);
        while is_running() && began.elapsed() < LONGEST_WAIT && !self.is_interrupted() {
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

/// Git itself takes a lock of more than 12 hours for a dead one's.
fn holder_of(lock: &Path) -> Option<Pid> {
    let age = lock.metadata().ok()?.modified().ok()?.elapsed().unwrap_or_default();
    if age > Duration::from_secs(12 * 3600) {
        return None;
    }
    let text = std::fs::read_to_string(lock).ok()?;
    Pid::from_raw(text.split(' ').next()?.parse().ok().filter(|&pid| pid > 0)?)
}

/// Git words a lost object in many ways, so any failure of its own counts, but for a full disk.
fn may_be_a_gcs_doing<T>(outcome: &Result<T>) -> bool {
    matches!(outcome, Err(error @ Error::Git { .. }) if !error.is_disk_full())
}
