//! What only the index that an agent used shows: files that it took out of git and left on disk, with
//! `git rm --cached`, and tracked files that it moved to a path that git ignores.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::path::Path;
use std::time::SystemTime;

use loope_core::git::CommitId;
use loope_core::host::Untracked;
use loope_core::workspace::untracking::{Departure, Meaning, Turn};
use loope_store::dir::Dir;

use super::agents_commits::is_damage;
use super::ignored::LARGEST_KEPT;
use crate::error::Result;
use crate::git::{Git, WorkTree, os_path};

/// In a slot: a copy of the index that the agent left.
const AGENTS_INDEX: &str = "agents-index";
const LARGEST_REFS: u64 = 64 << 20;

/// What has left the index during a turn, and is still on disk.
#[derive(Default)]
pub(crate) struct Departures {
    pub(crate) said: Untracked,
    /// The files that have left the work and are as Loope last saw them. They are left out of
    /// snapshots, which would take them for new.
    pub(super) untouched: Vec<String>,
    /// The entries that the index had for `said.removed`, as `git ls-files --stage` lists them.
    pub(super) entries: Vec<String>,
}

/// Has a workspace's next snapshot go by the agent's index, which began as a copy of `before`. `base`
/// is where the agent found `HEAD`. After that snapshot, call [`count_as_ignored`].
pub(super) fn follow_in_a_workspace(
    files: &mut WorkTree,
    slot: &Dir,
    before: &Path,
    base: &CommitId,
) -> Result<Departures> {
    let root = Dir::open(files.git.dir())?;
    let Ok(Some(mut theirs)) = root.open_file(".git/index") else {
        return Ok(Departures::default());
    };
    let time_of = |file: std::io::Result<Metadata>| file.and_then(|it| it.modified()).ok();
    if time_of(theirs.metadata()) == time_of(before.metadata()) {
        return Ok(Departures::default());
    }
    std::io::copy(&mut theirs, &mut slot.create(AGENTS_INDEX)?)
        .map_err(|error| slot.failed(AGENTS_INDEX, error))?;
    let change = IndexChange::between(&files.git, before, &slot.path().join(AGENTS_INDEX))?;
    if change.is_empty() || !builds_on(&files.git, &root, base)? {
        return Ok(Departures::default());
    }
    let may_have_reset = root.has(".git/ORIG_HEAD");
    change.carry_out(files, base, may_have_reset, LARGEST_KEPT)
}

/// Has the edited files that left the work kept with the step and removed, as ignored files are.
pub(super) fn count_as_ignored(files: &mut WorkTree, untracked: &Untracked) {
    for path in &untracked.edited {
        files.left_out.remove(path);
        files.ignored.insert(path.clone());
    }
}

/// The same in the user's checkout, where the files stay. Their index was `before` and is `now`, and
/// `HEAD` was at `head`. Returns the files that stay in the work, since the intent is unclear.
pub(super) fn follow_in_the_checkout(
    files: &mut WorkTree,
    before: &Path,
    now: &Path,
    head: &CommitId,
) -> Result<Vec<String>> {
    let change = IndexChange::between(&files.git, before, now)?;
    if change.is_empty() || !files.git.is_ancestor(head, "HEAD")? {
        return Ok(Vec::new());
    }
    // The user shares this index, and may unstage their own work at any time.
    Ok(change.carry_out(files, head, true, u64::MAX)?.said.unclear)
}

/// After `git reset HEAD~3` or a new `git init`, the index lacks files that nobody meant to remove.
/// Git is never run on the `.git` that a step can write, so this reads its `HEAD` as a file.
fn builds_on(git: &Git, root: &Dir, base: &CommitId) -> Result<bool> {
    let read = |name: &str| root.read_text(format!(".git/{name}"), LARGEST_REFS).ok().flatten();
    let packed = |name: &str| {
        let refs = read("packed-refs")?;
        refs.lines().find_map(|line| Some(line.strip_suffix(name)?.strip_suffix(' ')?.to_owned()))
    };
    let mut head = read("HEAD").unwrap_or_default();
    if let Some(branch) = head.trim().strip_prefix("ref: ") {
        head = read(branch).or_else(|| packed(branch)).unwrap_or_default();
    }
    let head = head.trim();
    if head.is_empty() || !head.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(false);
    }
    git.clone().with_objects(&root.path().join(".git/objects")).is_ancestor(base, head)
}

/// Paths of an index, each with its mode, object and stage.
type Entries = BTreeMap<String, String>;

#[derive(Default)]
struct IndexChange {
    /// What has left the index, and is still on disk.
    gone: Entries,
    /// Ignored paths that have taken the place of others.
    moved: Entries,
    /// The whole index, as it is now.
    staying: Entries,
    /// Those of `gone` that `git mv` has taken elsewhere.
    renamed: BTreeSet<String>,
    /// When the earlier index was made.
    since: Option<SystemTime>,
}

impl IndexChange {
    /// An index that cannot be read says nothing, and nor does one that was emptied.
    fn between(git: &Git, before: &Path, now: &Path) -> Result<Self> {
        let list = |index, flags: &[&str]| -> Result<Entries> {
            let lines = match git.clone().with_index(index).files([&["--stage"], flags].concat()) {
                Err(error) if is_damage(&error) => Vec::new(),
                lines => lines?,
            };
            let entry = |line: &String| {
                let (entry, path) = line.split_once('\t')?;
                Some((path.to_owned(), entry.to_owned()))
            };
            Ok(lines.iter().filter_map(entry).collect())
        };
        let staying = list(now, &[])?;
        if staying.is_empty() {
            return Ok(Self::default());
        }
        let earlier = list(before, &[])?;
        let mut gone = earlier.clone();
        gone.retain(|path, _| !staying.contains_key(path));
        if gone.is_empty() {
            return Ok(Self::default());
        }
        let left = BTreeSet::from_iter(gone.values());
        let mut moved = list(now, &["--cached", "--ignored", "--exclude-standard"])?;
        moved.retain(|path, entry| !earlier.contains_key(path) && left.contains(entry));
        gone.retain(|path, _| git.dir().join(os_path(path)).symlink_metadata().is_ok());
        let arrived = staying.iter().filter(|(path, _)| !earlier.contains_key(*path));
        let arrived = BTreeSet::from_iter(arrived.map(|(_, entry)| entry));
        let renamed = gone.iter().filter(|(_, entry)| arrived.contains(entry));
        let renamed = renamed.map(|(path, _)| path.clone()).collect();
        let since = before.metadata().ok().and_then(|it| it.modified().ok().max(it.created().ok()));
        Ok(Self { gone, moved, staying, renamed, since })
    }

    fn is_empty(&self) -> bool {
        self.gone.is_empty() && self.moved.is_empty()
    }

    /// Changes the index of `files` likewise, and leaves the untracked files out of its snapshots. An
    /// edited one that is larger than `largest_edited` stays.
    fn carry_out(
        self,
        files: &mut WorkTree,
        base: &CommitId,
        may_have_reset: bool,
        largest_edited: u64,
    ) -> Result<Departures> {
        let git = files.git.clone();
        let listed = |args: &[&str]| git.paths(args).map(BTreeSet::from_iter);
        let ignored = listed(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"])?;
        let written = listed(&["diff-files", "-z", "--name-only", "--ignore-submodules=all"])?;
        let of_the_base = entries_of(&git, base)?;
        let turn = Turn {
            wrote_files: !written.is_empty() || files.has_new_files()?,
            may_have_reset,
            left_nothing_staged: self.staying == of_the_base,
        };
        let mut said = Untracked::default();
        let mut leaving = Vec::new();
        let mut untouched = Vec::new();
        let mut entries = Vec::new();
        for (path, entry) in self.gone {
            let on_disk = git.dir().join(os_path(&path));
            let Ok(file) = on_disk.symlink_metadata() else { continue };
            let is_older = |born: SystemTime| Some(born) <= self.since;
            let departure = Departure {
                is_ignored: ignored.contains(&path),
                is_in_the_base: of_the_base.contains_key(&path),
                is_written: written.contains(&path),
                is_the_same_file: file.created().is_ok_and(is_older),
                is_renamed: self.renamed.contains(&path) || file.is_dir(),
                can_be_kept: file.len() <= largest_edited,
            };
            match departure.meaning(turn) {
                Meaning::Stays => continue,
                Meaning::Unclear => {
                    said.unclear.push(path);
                    continue;
                }
                Meaning::Untracked => {}
            }
            if entry.starts_with("160000") {
                // Without its `.git`, a submodule has become plain files.
                if on_disk.join(".git").exists() {
                    files.left_out.insert(path.clone());
                }
            } else if !departure.is_written {
                files.left_out.insert(path.clone());
                untouched.push(path.clone());
            } else if !departure.is_ignored {
                files.left_out.insert(path.clone());
                said.edited.push(path.clone());
            }
            if !departure.is_ignored {
                entries.push(format!("{entry}\t{path}"));
                said.removed.push(path.clone());
            }
            leaving.push(path);
        }
        files.untrack(&leaving)?;
        files.track(self.moved.iter().map(|(path, entry)| format!("{entry}\t{path}")).collect())?;
        Ok(Departures { said, untouched, entries })
    }
}

/// The entries of an index that holds `commit`.
fn entries_of(git: &Git, commit: &CommitId) -> Result<Entries> {
    let entry = |line: &String| {
        let (entry, path) = line.split_once('\t')?;
        let (mode, object) = (entry.split(' ').next()?, entry.rsplit(' ').next()?);
        Some((path.to_owned(), format!("{mode} {object} 0")))
    };
    Ok(git.paths(&["ls-tree", "-r", "-z", commit])?.iter().filter_map(entry).collect())
}
