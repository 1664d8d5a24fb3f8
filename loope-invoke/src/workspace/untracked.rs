//! What only the index that an agent used shows: files that it took out of git and left on disk, with
//! `git rm --cached`, and tracked files that it moved to a path that git ignores.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use loope_core::git::CommitId;
use loope_store::dir::Dir;

use crate::error::Result;
use crate::git::{Git, WorkTree, os_path};

/// In a slot: a copy of the index that the agent left.
const AGENTS_INDEX: &str = "agents-index";
const LARGEST_REFS: u64 = 64 << 20;

/// Has a workspace's next snapshot go by the agent's index. `slot` has Loope's own, of which the
/// agent got a copy, and `base` is where the agent found `HEAD`.
pub(super) fn follow_in_a_workspace(
    files: &mut WorkTree,
    slot: &Dir,
    base: &CommitId,
) -> Result<()> {
    let root = Dir::open(files.git.dir())?;
    let Ok(Some(mut theirs)) = root.open_file(".git/index") else { return Ok(()) };
    let ours = slot.path().join("index");
    let time_of = |file: std::io::Result<std::fs::Metadata>| file.and_then(|it| it.modified()).ok();
    if time_of(theirs.metadata()) == time_of(ours.metadata()) {
        return Ok(());
    }
    std::io::copy(&mut theirs, &mut slot.create(AGENTS_INDEX)?)
        .map_err(|error| slot.failed(AGENTS_INDEX, error))?;
    let change = IndexChange::between(&files.git, &ours, &slot.path().join(AGENTS_INDEX));
    if change.is_empty() || !builds_on(&files.git, &root, base)? {
        return Ok(());
    }
    // The tree before this turn has these files, so they are no loss.
    let untouched = change.carry_out(files, base)?;
    Ok(untouched.iter().try_for_each(|path| root.remove_all(os_path(path)))?)
}

/// The same in the user's checkout, where the files stay. Their index was `before` and is `now`, and
/// `HEAD` was at `head`.
pub(super) fn follow_in_the_checkout(
    files: &mut WorkTree,
    before: &Path,
    now: &Path,
    head: &CommitId,
) -> Result<()> {
    let change = IndexChange::between(&files.git, before, now);
    if change.is_empty() || !files.git.is_ancestor(head, "HEAD")? {
        return Ok(());
    }
    let untouched = change.carry_out(files, head)?;
    files.left_out.extend(untouched);
    Ok(())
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
}

impl IndexChange {
    /// An index that cannot be read says nothing, and nor does one that was emptied.
    fn between(git: &Git, before: &Path, now: &Path) -> Self {
        let list = |index, flags: &[&str]| -> Entries {
            let lines = git.clone().with_index(index).files([&["--stage"], flags].concat());
            let entry = |line: &String| {
                let (entry, path) = line.split_once('\t')?;
                Some((path.to_owned(), entry.to_owned()))
            };
            lines.unwrap_or_default().iter().filter_map(entry).collect()
        };
        let staying = list(now, &[]);
        if staying.is_empty() {
            return Self::default();
        }
        let earlier = list(before, &[]);
        let mut gone = earlier.clone();
        gone.retain(|path, _| !staying.contains_key(path));
        if gone.is_empty() {
            return Self::default();
        }
        let left = BTreeSet::from_iter(gone.values());
        let mut moved = list(now, &["--cached", "--ignored", "--exclude-standard"]);
        moved.retain(|path, entry| !earlier.contains_key(path) && left.contains(entry));
        gone.retain(|path, _| git.dir().join(os_path(path)).symlink_metadata().is_ok());
        Self { gone, moved }
    }

    fn is_empty(&self) -> bool {
        self.gone.is_empty() && self.moved.is_empty()
    }

    /// Changes the index of `files` likewise. Returns the files that were untracked and are as Loope
    /// last saw them, which a snapshot would take for new.
    ///
    /// A path also leaves the index when new work is only unstaged, or when it is removed or moved
    /// and then written anew, as generated code is. Such a file stays in the work, unless git ignores it.
    fn carry_out(self, files: &mut WorkTree, base: &CommitId) -> Result<Vec<String>> {
        let git = files.git.clone();
        let listed = |args: &[&str]| git.paths(args).map(BTreeSet::from_iter);
        let ignored = listed(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"])?;
        let written = listed(&["diff-files", "-z", "--name-only", "--ignore-submodules=all"])?;
        let of_the_base = listed(&["ls-tree", "-r", "-z", "--name-only", base])?;
        let mut untracked = Vec::new();
        let mut untouched = Vec::new();
        for (path, entry) in self.gone {
            let is_untouched = !written.contains(&path);
            let is_meant = ignored.contains(&path) || (is_untouched && of_the_base.contains(&path));
            if !is_meant {
                continue;
            }
            let is_a_submodule = entry.starts_with("160000");
            if !is_a_submodule && is_untouched {
                untouched.push(path.clone());
            } else if is_a_submodule && git.dir().join(os_path(&path)).join(".git").exists() {
                // Without its `.git`, it has become plain files.
                files.left_out.insert(path.clone());
            }
            untracked.push(path);
        }
        files.untrack(&untracked)?;
        files.track(self.moved.iter().map(|(path, entry)| format!("{entry}\t{path}")).collect())?;
        Ok(untouched)
    }
}
