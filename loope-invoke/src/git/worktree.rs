//! A folder seen through a private index, so that snapshots never touch the user's or the agent's.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use loope_core::git::TreeId;
use loope_store::StoreError;
use loope_store::dir::{Dir, unlock};
use walkdir::WalkDir;

use super::command::{Command, Git};
use super::disarm::disarm;
use super::folder_times::FolderTimes;
use super::gitlinks::Sightings;
use super::path::{fields, os_path, path_lines, path_text};
use super::refusals::{Refused, in_empty_submodules, unfit};
use crate::error::{Error, RepositoryError, Result};

/// Nested repositories within nested repositories need a round each.
const MOST_ROUNDS: usize = 8;
const PROBE: &str = ".loope-probe";
/// A larger file that a check rewrites is its data, and no formatter's or installer's work.
const LARGEST_KEPT: u64 = 8 << 20;
/// A look at a workspace that takes this much longer than usual may be waiting on a pipe.
const SUSPICIOUS: Duration = Duration::from_secs(3);
const DENIED: &str = "Permission denied";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// The user's own folder.
    Checkout,
    /// One of Loope's.
    Workspace,
}

pub(crate) struct WorkTree {
    pub(crate) git: Git,
    kind: Kind,
    /// The tree that the index holds; empty until it is known.
    tree: TreeId,
    /// Whether the index has been changed since, in a way that no look at the folder shows.
    is_ahead: bool,
    /// Untracked paths that never enter a snapshot.
    pub(crate) left_out: BTreeSet<String>,
    /// What git ignored at the last snapshot; a folder ends in `/`.
    pub(crate) ignored: BTreeSet<String>,
    /// Those among them that git does not ignore, but that hold a build, such as `target/`.
    pub(crate) build_folders: BTreeSet<String>,
    /// Submodules with changes that the last snapshot could not hold.
    pub(crate) edited_submodules: Vec<String>,
    /// Files whose changes it could not hold.
    pub(crate) refused: Vec<Refused>,
    passed_over: Vec<Refused>,
    longest_look: Duration,
    /// In the checkout: its folders as the last snapshot saw them.
    folder_times: FolderTimes,
}

/// What has changed in a folder.
#[derive(Default)]
pub(crate) struct Written {
    pub(crate) paths: Vec<String>,
    /// Those that are new, and the tracked plain files that have new content.
    pub(crate) added: Vec<String>,
    pub(crate) rewritten: Vec<String>,
    /// The earlier tree, with the rewritten files that were to be kept.
    pub(crate) kept: Option<TreeId>,
}

#[derive(Default)]
struct Status {
    added: Vec<String>,
    updated: Vec<String>,
    /// Plain files whose content git says has changed, with the object that the index has.
    edited: Vec<(String, String)>,
    removed: Vec<String>,
    repositories: Vec<String>,
}

impl Git {
    /// Removes every untracked or ignored file, but for `caches`.
    pub(crate) fn clean(&self, caches: &[String]) -> Result<()> {
        let spared = caches.iter().map(|cache| format!("--exclude={cache}"));
        self.run(&["clean", "-ffdxq"]).args(spared).done()
    }
}

impl WorkTree {
    /// `git` must have its private index.
    pub(crate) fn new(git: Git, kind: Kind) -> Self {
        let left_out = [loope_store::store::FOLDER.into()].into();
        let (tree, ignored, edited_submodules, refused, passed_over, longest_look) =
            Default::default();
        Self {
            git,
            kind,
            tree,
            is_ahead: false,
            left_out,
            ignored,
            build_folders: BTreeSet::new(),
            edited_submodules,
            refused,
            passed_over,
            longest_look,
            folder_times: FolderTimes::default(),
        }
    }

    /// The tree of the last snapshot or restore.
    pub(crate) fn tree(&self) -> &TreeId {
        &self.tree
    }

    /// Records the folder as it is now, and returns its tree.
    pub(crate) fn snapshot(&mut self) -> Result<TreeId> {
        let first = self.tree.is_empty();
        if !self.scan(first, None)?.paths.is_empty() || first || self.is_ahead {
            self.tree = self.git.write_tree_despite_gc()?;
            self.is_ahead = false;
        }
        if self.kind == Kind::Workspace {
            self.refused.extend(in_empty_submodules(self.git.dir(), &Self::submodules(&self.git)?));
        }
        Ok(self.tree.clone())
    }

    /// The same, for a checkout of which [`is_as_last_seen`](Self::is_as_last_seen) will be asked.
    pub(crate) fn snapshot_with_times(&mut self) -> Result<TreeId> {
        let began = SystemTime::now();
        let tree = self.snapshot()?;
        let mut times = std::mem::take(&mut self.folder_times);
        times.note(self.git.dir(), began, |folder| self.is_outside_snapshots(folder));
        self.folder_times = times;
        Ok(tree)
    }

    /// Whether another snapshot is sure to find nothing new. That takes half the time of making one.
    pub(crate) fn is_as_last_seen(&self) -> bool {
        // The index has neither of these, so it cannot show that they have changed.
        let has_it_all = self.refused.is_empty() && self.edited_submodules.is_empty();
        let no_file_is_edited = || {
            let edits = self.git.run(&["diff-files", "--quiet", "--ignore-submodules=none"]);
            edits.timeout(SUSPICIOUS + 3 * self.longest_look).done().is_ok()
        };
        has_it_all && self.folder_times.are_unchanged() && no_file_is_edited()
    }

    fn is_outside_snapshots(&self, folder: &Path) -> bool {
        let Ok(inside) = folder.strip_prefix(self.git.dir()) else { return false };
        let path = path_text(inside.as_os_str().as_encoded_bytes());
        inside.ends_with(".git")
            || self.leaves_out(&path)
            || self.ignored.contains(&format!("{path}/"))
    }

    /// Names what was written since the last snapshot or restore, and stores nothing but the
    /// rewritten files that are to be kept. Unless it finds nothing, a `restore` has to follow.
    pub(crate) fn written(&mut self, keep: &dyn Fn(&str) -> bool) -> Result<Written> {
        self.scan(false, Some(keep))
    }

    /// Brings the index up to the folder. With `only`, other files' content stays out of the
    /// repository.
    fn scan(&mut self, first: bool, only: Option<&dyn Fn(&str) -> bool>) -> Result<Written> {
        let mut written = Written::default();
        let add = ["--add", "--remove", "--replace", "--info-only"];
        for _ in 0..MOST_ROUNDS {
            let mut status = self.status()?;
            let is_the_users_own = first && self.kind == Kind::Checkout;
            if only.is_none() && !is_the_users_own {
                let followed = self.git.follow_submodules(Sightings {
                    removed: &status.removed,
                    repositories: &status.repositories,
                    is_a_workspace: self.kind == Kind::Workspace,
                })?;
                if !followed.is_empty() {
                    written.paths.extend(followed);
                    status = self.status()?;
                }
            }
            self.refuse_the_unfit(&mut status);
            let rewritten = self.really_edited(status.edited)?;
            if is_the_users_own {
                // The user's clones are not their uncommitted work.
                let clones = status.repositories.drain(..);
                self.left_out.extend(clones.map(|path| path.trim_end_matches('/').to_owned()));
            }
            if let Some(keep) = only.filter(|_| written.paths.is_empty()) {
                let is_small = |path: &&String| {
                    let file = self.git.dir().join(os_path(path)).metadata();
                    file.is_ok_and(|file| file.len() <= LARGEST_KEPT)
                };
                let kept: Vec<_> =
                    rewritten.iter().filter(|path| keep(path)).filter(is_small).cloned().collect();
                self.git.update_what_can_be(&[], &kept)?;
                written.kept =
                    kept.first().map(|_| self.git.write_tree_despite_gc()).transpose()?;
            }
            let updated = [&status.updated[..], &status.added, &rewritten].concat();
            self.git.update_index(&["--force-remove"], &status.removed)?;
            self.take_in(&add[..if only.is_some() { 4 } else { 3 }], &updated)?;
            if only.is_some() && self.kind == Kind::Workspace {
                written.paths.extend(self.remove_the_refused()?);
            }
            let removed = status.removed.iter().filter(|path| !path.ends_with(PROBE));
            written.paths.extend(removed.cloned().chain(updated));
            written.added.extend(status.added);
            written.rewritten.extend(rewritten);
            // A repository in a file's place is listed only once the file is out of the index.
            let is_repository =
                |path: &String| self.git.dir().join(os_path(path)).join(".git").exists();
            if !status.repositories.is_empty() {
                self.look_inside(&status.repositories)?;
            } else if !status.removed.iter().any(is_repository) {
                break;
            }
        }
        written.paths.sort();
        written.paths.dedup();
        Ok(written)
    }

    fn refuse_the_unfit(&mut self, Status { added, updated, edited, .. }: &mut Status) {
        self.refused = std::mem::take(&mut self.passed_over);
        let mut fits = |path: &String| {
            unfit(self.git.dir(), path).map(|refused| self.refused.push(refused)).is_none()
        };
        [added, updated].into_iter().for_each(|paths| paths.retain(&mut fits));
        edited.retain(|(path, _)| fits(path));
    }

    fn take_in(&mut self, flags: &[&str], paths: &[String]) -> Result<()> {
        let mut refused = self.git.update_what_can_be(flags, paths)?;
        if self.kind == Kind::Workspace && !refused.is_empty() {
            self.clear_the_way()?;
            let again: Vec<_> = refused.into_iter().map(|refused| refused.path).collect();
            refused = self.git.update_what_can_be(flags, &again)?;
        }
        self.refused.append(&mut refused);
        Ok(())
    }

    /// Returns their paths. A `restore` has to follow.
    pub(crate) fn remove_the_refused(&mut self) -> Result<Vec<String>> {
        let paths: Vec<_> = self.refused.drain(..).map(|refused| refused.path).collect();
        if !paths.is_empty() {
            self.clear_the_way()?;
            let root = Dir::open(self.git.dir())?;
            paths.iter().try_for_each(|path| root.remove_all(os_path(path)))?;
        }
        Ok(paths)
    }

    /// Takes from a workspace what stops git: modes that shut it out, and pipes in the place of its
    /// own files, such as `.gitignore`. In the user's checkout, such a pipe is only named.
    fn clear_the_way(&self) -> Result<()> {
        let top = self.git.dir();
        let is_ours = self.kind == Kind::Workspace;
        if is_ours {
            unlock(top);
        }
        for found in WalkDir::new(top).into_iter().flatten() {
            let path = found.path();
            let is_gits_own = found.file_name().as_encoded_bytes().starts_with(b".git");
            if !(is_gits_own && found.file_type().is_fifo()) {
                continue;
            }
            if !is_ours {
                return Err(RepositoryError::Pipe { path: path.into() }.into());
            }
            fs::remove_file(path).map_err(|error| StoreError::io(path, error))?;
        }
        Ok(())
    }

    /// The output of a command that reads the whole folder. What it cannot read is `passed_over`.
    pub(crate) fn look(&mut self, args: &[&str]) -> Result<Vec<u8>> {
        let mut patience = Some(SUSPICIOUS + 3 * self.longest_look);
        self.passed_over.clear();
        loop {
            let excluded =
                self.passed_over.iter().map(|it| format!(":(exclude,literal){}", it.path));
            let (began, command) = (Instant::now(), self.git.run(args).arg("--").args(excluded));
            let outcome = patience.into_iter().fold(command, Command::timeout).with_warnings();
            let is_stuck = matches!(outcome, Err(Error::GitUnfinished { .. }))
                || self.kind == Kind::Workspace && was_denied(&outcome);
            if patience.take_if(|_| is_stuck).is_some() {
                self.clear_the_way()?;
            } else if let Err(Error::Git { message, .. }) = &outcome
                && let Some(file) =
                    Refused::unfilterable(message).filter(|it| !self.passed_over.contains(it))
            {
                self.git.forget_the_time_of(&file.path)?;
                self.passed_over.push(file);
            } else {
                let (bytes, warnings) = outcome?;
                self.longest_look = self.longest_look.max(began.elapsed());
                self.passed_over.extend(Refused::shut_folders(&warnings));
                return Ok(bytes);
            }
        }
    }

    /// Takes new files out of the index and all later snapshots, and leaves them on disk.
    pub(crate) fn leave_out(&mut self, paths: &[String]) -> Result<()> {
        self.left_out.extend(paths.iter().cloned());
        self.git.update_index(&["--force-remove"], paths).map(drop)
    }

    /// Takes tracked files out of the index. The next snapshot sees those on disk as new.
    pub(crate) fn untrack(&mut self, paths: &[String]) -> Result<()> {
        self.is_ahead |= !paths.is_empty();
        self.git.update_index(&["--force-remove"], paths).map(drop)
    }

    /// Puts `entries` into the index, given as `git ls-files --stage` lists them.
    pub(crate) fn track(&mut self, entries: Vec<String>) -> Result<()> {
        self.is_ahead |= !entries.is_empty();
        self.git.enter(entries)
    }

    /// Whether the next snapshot would add a file.
    pub(crate) fn has_new_files(&mut self) -> Result<bool> {
        let status = self.status()?;
        Ok(!status.added.is_empty() || !status.repositories.is_empty())
    }

    fn leaves_out(&self, path: &str) -> bool {
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        folders.chain([path]).any(|part| self.left_out.contains(part))
    }

    fn status(&mut self) -> Result<Status> {
        let form = ["status", "--porcelain=v2", "-z", "--no-renames"];
        // To look into a submodule is to run git there, with the config that a step has left.
        let looks_in = self.kind == Kind::Checkout
            || !Self::disarmed_submodules(&self.git, self.git.dir())?.is_empty();
        let submodules =
            if looks_in { "--ignore-submodules=none" } else { "--ignore-submodules=dirty" };
        let extent = ["--untracked-files=all", "--ignored=matching", submodules];
        let output = self.look(&[&form[..], &extent].concat())?;
        let mut status = Status::default();
        (self.ignored, self.edited_submodules) = Default::default();
        for line in fields(&output) {
            let rest = |skipped: usize| {
                line.splitn(skipped + 1, ' ').last().unwrap_or_default().to_owned()
            };
            match line.as_bytes() {
                [b'?' | b'!', ..] if self.leaves_out(&line[2..]) => {}
                [b'!', ..] => drop(self.ignored.insert(rest(1))),
                [b'?', .., b'/'] => status.repositories.push(rest(1)),
                [b'?', ..] => status.added.push(rest(1)),
                [b'u', ..] => status.updated.push(rest(10)),
                [b'1', _, _, b'.', ..] => {}
                [b'1', _, _, b'D', ..] => status.removed.push(rest(8)),
                [b'1', _, _, b'T', ..]
                    if self.kind == Kind::Workspace && rest(5).starts_with("160000") =>
                {
                    status.removed.push(rest(8));
                }
                [b'1', _, _, b'M', _, b'S', commit, modified, untracked, ..] => {
                    // A commit made in a workspace's submodule exists nowhere else.
                    let moved = *commit == b'C' && self.kind == Kind::Checkout;
                    status.updated.extend(moved.then(|| rest(8)));
                    if !moved || [*modified, *untracked] != *b".." {
                        self.edited_submodules.push(rest(8));
                    }
                }
                [b'1', ..] => match line.splitn(9, ' ').collect::<Vec<_>>()[..] {
                    [.., mode @ ("100644" | "100755"), mode_now, _, object, path]
                        if mode == mode_now =>
                    {
                        status.edited.push((path.into(), object.into()));
                    }
                    _ => status.updated.push(rest(8)),
                },
                _ => {}
            }
        }
        self.ignore_build_folders(&mut status)?;
        Ok(status)
    }

    fn ignore_build_folders(&mut self, status: &mut Status) -> Result<()> {
        let new = [&status.added[..], &status.repositories].concat();
        self.build_folders = self.git.build_folders(&new, &status.removed)?;
        let is_outside = |path: &String| !is_within(path, &self.build_folders);
        status.added.retain(is_outside);
        status.repositories.retain(is_outside);
        self.ignored.retain(is_outside);
        self.ignored.extend(self.build_folders.iter().cloned());
        Ok(())
    }

    /// A file that was committed before its line-end or LFS rule looks edited to git for ever.
    /// It is not, while its bytes are those of its object.
    fn really_edited(&self, edited: Vec<(String, String)>) -> Result<Vec<String>> {
        if edited.is_empty() {
            return Ok(Vec::new());
        }
        let hash = self.git.run(&["hash-object", "--no-filters", "--stdin-paths"]);
        let objects = hash.input(path_lines(edited.iter().map(|(path, _)| path))).optional()?;
        let mut objects = objects.iter().flat_map(|objects| objects.lines());
        let differ = edited.into_iter().filter(|(_, object)| objects.next() != Some(object));
        Ok(differ.map(|(path, _)| path).collect())
    }

    /// Makes snapshots see files that are marked assume-unchanged or skip-worktree.
    pub(crate) fn reveal_hidden_edits(&self) -> Result<()> {
        let output = self.git.run(&["ls-files", "-v", "-z"]).bytes()?;
        let hidden: Vec<_> = fields(&output)
            .filter_map(|line| Some(line.strip_prefix(['h', 's', 'S'])?.get(1..)?.to_owned()))
            .filter(|path| self.git.dir().join(os_path(path)).symlink_metadata().is_ok())
            .collect();
        if !hidden.is_empty() {
            for flag in ["--no-assume-unchanged", "--no-skip-worktree"] {
                self.git.update_index(&[flag], &hidden)?;
            }
        }
        Ok(())
    }

    /// Makes git treat folders where an agent ran `git init` as plain ones, so that their files
    /// are kept. It does so once the index has an entry there, which the next round removes.
    fn look_inside(&self, repositories: &[String]) -> Result<()> {
        let empty = self.git.run(&["hash-object", "-w", "--stdin"]).text()?;
        let entries = repositories.iter().map(|path| format!("100644 {empty}\t{path}{PROBE}"));
        self.git.enter(entries.collect())
    }

    /// Makes the folder hold `tree`, changing only the files that differ. Whatever was in the
    /// last snapshot and is not in `tree` goes.
    pub(crate) fn restore(&mut self, tree: &TreeId) -> Result<()> {
        match self.kind {
            Kind::Workspace => self.reset(tree)?,
            // Refuses to touch a file that the user has edited since the snapshot.
            Kind::Checkout => self.git.run(&["read-tree", "-m", "-u", &self.tree, tree]).done()?,
        }
        self.tree = tree.clone();
        Ok(())
    }

    /// Git only warns of a file that it may not remove, which would then pass for the next turn's.
    fn reset(&mut self, tree: &TreeId) -> Result<()> {
        let reset = |git: &Git| git.run(&["read-tree", "--reset", "-u", tree]).with_warnings();
        let outcome = reset(&self.git);
        if !was_denied(&outcome) {
            return outcome.map(drop);
        }
        self.clear_the_way()?;
        let left = self.written(&|_| false)?.paths;
        let outcome = reset(&self.git);
        if was_denied(&outcome) {
            let folder = self.git.dir().into();
            return Err(RepositoryError::Unremovable { folder, paths: left }.into());
        }
        outcome.map(drop)
    }

    /// The submodules in the index, with their commits.
    pub(crate) fn submodules(git: &Git) -> Result<Vec<(String, String)>> {
        if !git.dir().join(".gitmodules").exists() {
            return Ok(Vec::new());
        }
        git.gitlinks()
    }

    /// The same in or below `workspace`, once git can safely be run in them.
    pub(crate) fn disarmed_submodules(
        git: &Git,
        workspace: &Path,
    ) -> Result<Vec<(String, String)>> {
        let submodules = Self::submodules(git)?;
        if !submodules.is_empty() {
            disarm(git, &Dir::open(workspace)?, submodules.clone())?;
        }
        Ok(submodules)
    }

    /// Copies an index with its time, by which git knows which entries it cannot trust.
    pub(crate) fn copy_index(from: &Path, to: &Path) -> Result<()> {
        let copy = || {
            let mut source = File::open(from)?;
            let draft = to.with_extension("new");
            let mut target = File::create(&draft)?;
            io::copy(&mut source, &mut target)?;
            target.set_modified(source.metadata()?.modified()?)?;
            fs::rename(draft, to)
        };
        match copy() {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(StoreError::io(to, error).into())
            }
            _ => Ok(()),
        }
    }
}

/// Whether `path` is one of `paths`, or lies in one of those that end in `/`.
fn is_within(path: &str, paths: &BTreeSet<String>) -> bool {
    let folders = path.match_indices('/').map(|(end, _)| &path[..=end]);
    folders.chain([path]).any(|part| paths.contains(part))
}

fn was_denied(outcome: &Result<(Vec<u8>, String)>) -> bool {
    matches!(outcome, Ok((_, said)) | Err(Error::Git { message: said, .. }) if said.contains(DENIED))
}
