//! The stashes and branches in a workspace's `.git`, read and written as plain files. A step can
//! write that folder's config, so Loope never runs git on it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use loope_core::git::CommitId;
use loope_core::only_copy::{HeldBy, Shelved};
use loope_store::dir::Dir;
use walkdir::WalkDir;

use crate::error::Result;
use crate::git::OWNER;

const LARGEST_FILE: u64 = 256 << 20;
const STASH: &str = "refs/stash";
const STASH_LOG: &str = "logs/refs/stash";
/// Where `--autostash` keeps its stash while a merge or a rebase has stopped at a conflict.
const AUTOSTASHES: [&str; 3] =
    ["MERGE_AUTOSTASH", "rebase-merge/autostash", "rebase-apply/autostash"];

/// What the refs in a workspace's `.git` point at.
#[derive(Default)]
pub(super) struct AgentsRefs {
    /// Whether this is still the `.git` that Loope made.
    pub(super) is_loopes: bool,
    pub(super) head: Option<CommitId>,
    /// The branch that is checked out.
    pub(super) current: Option<String>,
    pub(super) branches: BTreeMap<String, CommitId>,
    pub(super) remote_tips: BTreeSet<CommitId>,
    /// Oldest first.
    pub(super) stashes: Vec<CommitId>,
    /// Each is a commit, or an annotated tag's own object.
    pub(super) tags: Vec<CommitId>,
    /// Where a detached `HEAD` was when the agent checked something else out.
    pub(super) detached: Vec<CommitId>,
    /// Where `HEAD` was before each reset, and before the last merge or rebase.
    pub(super) reset_from: Vec<CommitId>,
    /// Where the last checkout that changed the commit led.
    pub(super) checked_out: Option<CommitId>,
    pub(super) is_rebasing: bool,
    /// The `HEAD` of each worktree that the agent has added, by the worktree's name.
    pub(super) worktrees: BTreeMap<String, CommitId>,
}

impl AgentsRefs {
    /// Whatever cannot be read is taken to be missing.
    pub(super) fn read(workspace: &Path) -> Self {
        let Ok(Some(dir)) = Dir::open(workspace).and_then(|root| root.sub(".git")) else {
            return Self::default();
        };
        let mut refs = Self { is_loopes: dir.has(OWNER), ..Self::default() };
        let mut all = all_refs(&dir);
        let logged = text(&dir, STASH_LOG);
        refs.stashes.extend(logged.lines().filter_map(|line| commit(line.split(' ').nth(1)?)));
        refs.stashes.extend(all.remove(STASH).filter(|top| !logged.contains(&**top)));
        refs.stashes.extend(AUTOSTASHES.iter().filter_map(|name| commit(&text(&dir, name))));
        for (name, tip) in all {
            if let Some(branch) = name.strip_prefix("refs/heads/") {
                refs.branches.insert(branch.into(), tip);
            } else if name.starts_with("refs/remotes/") {
                refs.remote_tips.insert(tip);
            } else if name.starts_with("refs/tags/") {
                refs.tags.push(tip);
            }
        }

        let head = text(&dir, "HEAD");
        refs.current = head.trim().strip_prefix("ref: refs/heads/").map(Into::into);
        refs.head = refs.commit_of(&head);
        refs.is_rebasing = dir.has("rebase-merge") || dir.has("rebase-apply");
        refs.reset_from.extend(commit(&text(&dir, "ORIG_HEAD")));
        text(&dir, "logs/HEAD").lines().filter_map(Move::read).for_each(|it| refs.follow(it));
        let worktrees = dir.sub("worktrees").ok().flatten();
        for name in worktrees.and_then(|it| it.names().ok()).unwrap_or_default() {
            let head = refs.commit_of(&text(&dir, &format!("worktrees/{name}/HEAD")));
            refs.worktrees.extend(head.map(|head| (name, head)));
        }
        refs
    }

    /// For the text of a `HEAD` file.
    fn commit_of(&self, head: &str) -> Option<CommitId> {
        match head.trim().strip_prefix("ref: refs/heads/") {
            Some(branch) => self.branches.get(branch).cloned(),
            None => commit(head),
        }
    }

    fn follow(&mut self, Move { from, to, message }: Move) {
        if let Some(names) = message.strip_prefix("checkout: moving from ") {
            // It names a branch, unless `HEAD` was detached.
            self.detached.extend(names.split(' ').next().and_then(commit));
            self.checked_out = Some(to);
        } else if message.starts_with("reset:") {
            self.reset_from.push(from);
        } else {
            // The agent came back to that commit, and has amended, rebased or built on it.
            self.detached.retain(|left| *left != from);
        }
    }

    /// What `HEAD`, the local branches and the tags point at.
    pub(super) fn tips(&self) -> BTreeSet<CommitId> {
        self.branches.values().chain(&self.head).chain(&self.tags).cloned().collect()
    }

    pub(super) fn has(&self, entry: &Shelved) -> bool {
        match &entry.held_by {
            HeldBy::Stash => self.stashes.contains(&entry.commit),
            HeldBy::Branch(name) => self.branches.get(name) == Some(&entry.commit),
        }
    }
}

/// Writes `shelf` into the workspace's `.git`, oldest first.
pub(super) fn give_back(workspace: &Path, shelf: &[Shelved]) -> Result<()> {
    let dir = Dir::open(workspace)?.make(".git")?;
    let mut log = String::new();
    let mut top = None;
    for Shelved { turn, held_by, commit, .. } in shelf {
        match held_by {
            HeldBy::Stash => {
                let below =
                    top.replace(commit).map_or("0".repeat(commit.len()), |it| it.to_string());
                let who = "Loope <loope@localhost> 1 +0000";
                log += &format!("{below} {commit} {who}\tSaved by Loope from turn {turn}\n");
            }
            // Git has no room for `a/b` beside `a`. Such an entry stays on the shelf.
            HeldBy::Branch(name) => {
                drop(dir.write(format!("refs/heads/{name}"), format!("{commit}\n")))
            }
        }
    }
    if let Some(top) = top {
        dir.write(STASH_LOG, log)?;
        dir.write(STASH, format!("{top}\n"))?;
    }
    Ok(())
}

fn text(dir: &Dir, name: &str) -> String {
    let bytes = dir.read(name, LARGEST_FILE).ok().flatten();
    String::from_utf8_lossy(&bytes.unwrap_or_default()).into()
}

fn commit(word: &str) -> Option<CommitId> {
    let word = word.trim();
    let is_an_id = matches!(word.len(), 40 | 64) && word.bytes().all(|it| it.is_ascii_hexdigit());
    is_an_id.then(|| CommitId::new(word))
}

/// By their full names. A ref's own file comes before its line in `packed-refs`.
fn all_refs(dir: &Dir) -> BTreeMap<String, CommitId> {
    let mut refs = BTreeMap::new();
    for (id, name) in text(dir, "packed-refs").lines().filter_map(|line| line.split_once(' ')) {
        refs.extend(commit(id).map(|id| (name.to_owned(), id)));
    }
    let files = WalkDir::new(dir.path().join("refs")).follow_root_links(false);
    for file in files.into_iter().flatten().filter(|it| it.file_type().is_file()) {
        let Ok(name) = file.path().strip_prefix(dir.path()) else { continue };
        let content = dir.read_text(name, 1024).ok().flatten().unwrap_or_default();
        refs.extend(commit(&content).map(|id| (name.to_string_lossy().into(), id)));
    }
    refs
}

/// A line of `logs/HEAD`, such as `OLD NEW who when<tab>checkout: moving from OLD to main`.
struct Move<'a> {
    from: CommitId,
    to: CommitId,
    message: &'a str,
}

impl<'a> Move<'a> {
    /// `None` if `HEAD` stayed at its commit, as it does for `git checkout -b` and `git stash`.
    fn read(line: &'a str) -> Option<Self> {
        let (ids, message) = line.split_once('\t')?;
        let mut ids = ids.split(' ');
        let from = commit(ids.next()?)?;
        let to = commit(ids.next()?)?;
        (from != to).then_some(Self { from, to, message })
    }
}
