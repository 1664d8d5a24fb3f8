//! The shelf: work that an implementer left outside its files.
//!
//! Agents run `git stash`, the tests, and `git stash pop`. If the call ends in between, the work is
//! only in the workspace's `.git`, which is written anew for the next step. So each such commit is
//! pinned in the user's repository first, and is put back into `.git` for the next attempt.
//!
//! The pins are the whole state of the shelf: `shelf/3-7/stash` is the seventh entry, from turn 3.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::rule::{Fate, fate};
use crate::git::{CommitId, TreeId};

const LONGEST_BRANCH: usize = 100;

/// What is pinned for one run or loop: each object by its name.
pub type Pins = BTreeMap<String, String>;

/// What holds a commit in a workspace's `.git`, so that an agent can find it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeldBy {
    Stash,
    Branch(String),
}

impl HeldBy {
    /// The branch `name`. A commit on a detached `HEAD` has none, and gets one of Loope's choosing,
    /// as does a branch whose name git or a terminal might not take.
    pub fn branch(name: Option<&str>, commit: &CommitId) -> Self {
        let is_plain = |part: &str| {
            part.starts_with(char::is_alphanumeric)
                && part.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
                && !(part.contains("..") || part.ends_with('.') || part.ends_with(".lock"))
        };
        match name {
            Some(name) if name.len() <= LONGEST_BRANCH && name.split('/').all(is_plain) => {
                Self::Branch(name.into())
            }
            _ => Self::Branch(format!("saved-{commit:.12}")),
        }
    }
}

/// One entry of the shelf.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shelved {
    /// The number of the turn or tick that left it.
    pub turn: u64,
    /// Its place among the entries, the oldest being the lowest.
    order: u64,
    pub held_by: HeldBy,
    pub commit: CommitId,
}

impl Shelved {
    /// An entry that comes after all those on `shelf`.
    pub fn after(shelf: &[Self], turn: u64, held_by: HeldBy, commit: CommitId) -> Self {
        let order = shelf.iter().map(|entry| entry.order).max().unwrap_or(0).saturating_add(1);
        Self { turn, order, held_by, commit }
    }

    /// The name that it is pinned under.
    pub fn pin(&self) -> String {
        let Self { turn, order, .. } = self;
        match &self.held_by {
            HeldBy::Stash => format!("shelf/{turn}-{order}/stash"),
            HeldBy::Branch(name) => format!("shelf/{turn}-{order}/branch/{name}"),
        }
    }

    fn from_pin(name: &str, commit: &str) -> Option<Self> {
        let (numbers, held_by) = name.strip_prefix("shelf/")?.split_once('/')?;
        let (turn, order) = numbers.split_once('-')?;
        let held_by = match held_by {
            "stash" => HeldBy::Stash,
            _ => HeldBy::Branch(held_by.strip_prefix("branch/")?.into()),
        };
        let commit = CommitId::new(commit);
        Some(Self { turn: turn.parse().ok()?, order: order.parse().ok()?, held_by, commit })
    }

    /// The command that brings its changes into a checkout.
    pub fn command(&self) -> String {
        match self.held_by {
            HeldBy::Stash => format!("git stash apply {:.12}", self.commit),
            HeldBy::Branch(_) => format!("git merge {:.12}", self.commit),
        }
    }
}

impl std::fmt::Display for Shelved {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.held_by {
            HeldBy::Stash => write!(f, "the stash {:.12}", self.commit),
            HeldBy::Branch(name) => {
                write!(f, "the commit {:.12} on the branch {name}", self.commit)
            }
        }
    }
}

/// The shelf among `pins`, oldest first.
pub fn shelf_in(pins: &Pins) -> Vec<Shelved> {
    let entries = pins.iter().filter_map(|(name, commit)| Shelved::from_pin(name, commit));
    let mut shelf: Vec<_> = entries.collect();
    shelf.sort();
    shelf
}

/// What is noted beside a workspace while a turn is taken there. Should the process die, the next
/// one saves the turn by it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TurnNote {
    /// The number of the turn or tick.
    pub turn: u64,
    /// The entries of the shelf that the agent finds in its `.git`.
    pub given_back: Vec<Shelved>,
}

/// A commit of the agent's own in a workspace's `.git`, and how it compares with the turn's files.
#[derive(Clone, Debug)]
pub struct Left {
    pub held_by: HeldBy,
    pub commit: CommitId,
    pub standing: Standing,
    pub overlap: Overlap,
}

/// What the agent did with a commit last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    /// The files were checked out from it, or committed to it.
    Head,
    /// It is a stash, has a branch or a tag, or was left for another checkout.
    PutAside,
    /// `HEAD` was reset from it, and nothing else names it.
    ResetFrom,
}

/// How much of a commit's change the files have. That is its change since the last commit that is not
/// the agent's.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overlap {
    /// How many paths it changes.
    pub changed: usize,
    /// How many of those the files have in another form.
    pub differing: usize,
    /// How many of those the files do not change at all.
    pub undone: usize,
    /// How many lines it changes in the differing paths.
    pub lines: u64,
    /// How many lines the files change in the same paths.
    pub lines_in_the_files: u64,
}

impl Overlap {
    /// For a commit of which the files have nothing.
    pub const NONE: Self =
        Self { changed: 1, differing: 1, undone: 1, lines: 1, lines_in_the_files: 0 };

    /// Whether the files look like a later draft of the commit. One line that was added after a
    /// `git stash` does not replace the hundred that the stash has for the same file.
    fn is_an_earlier_draft(self) -> bool {
        self.undone == 0 && self.lines_in_the_files.saturating_mul(2) >= self.lines
    }
}

impl Left {
    /// Whether the files have its work, or the agent has itself replaced that. An agent that was cut
    /// off has replaced nothing: it may have meant to come back.
    fn is_dispensable(&self, has_answered: bool) -> bool {
        let Overlap { changed, differing, undone, .. } = self.overlap;
        let is_replaced = match self.standing {
            // Edits on top of `HEAD` replace what it has. But `git checkout main -- src` is another
            // way to stash.
            Standing::Head => undone == 0 || (has_answered && undone < changed),
            Standing::PutAside => has_answered && self.overlap.is_an_earlier_draft(),
            Standing::ResetFrom => has_answered,
        };
        differing == 0 || is_replaced
    }
}

/// A workspace's `.git` after a turn, and the repository in which the shelf is pinned.
pub trait AgentsGit<E> {
    /// The stashes, oldest first, and the agent's commits that no other of its commits builds on or
    /// that have a branch. They are compared with the tree `files`.
    fn left(&mut self, files: &TreeId) -> Result<Vec<Left>, E>;

    /// The pins of the run or loop that the turn belongs to.
    fn pins(&mut self) -> Result<Pins, E>;

    /// Copies the entry's commit into the user's repository, and pins it.
    fn save(&mut self, entry: &Shelved) -> Result<(), E>;
}

/// What a turn has done to the shelf.
#[derive(Debug)]
pub struct ShelfChange {
    pub saved: Vec<Shelved>,
    /// The entries that the agent has taken back or dropped. Unpin them only once the turn's files
    /// are pinned, since those have the work now.
    pub taken_back: Vec<Shelved>,
}

/// Saves what only the workspace's `.git` has, after a turn that left the tree `files`.
pub fn shelve<E>(
    git: &mut impl AgentsGit<E>,
    note: &TurnNote,
    files: &TreeId,
    has_answered: bool,
) -> Result<ShelfChange, E> {
    let mut only_copies = git.left(files)?;
    only_copies.retain(|left| fate(left.is_dispensable(has_answered), None) == Fate::Keep);
    let mut saved = Vec::new();
    if !only_copies.is_empty() {
        let mut shelf = shelf_in(&git.pins()?);
        for Left { held_by, commit, .. } in &only_copies {
            if shelf.iter().all(|entry| entry.commit != *commit) {
                let entry = Shelved::after(&shelf, note.turn, held_by.clone(), commit.clone());
                git.save(&entry)?;
                shelf.push(entry.clone());
                saved.push(entry);
            }
        }
    }
    let is_still_left = |entry: &Shelved| only_copies.iter().any(|it| it.commit == entry.commit);
    let taken_back = note.given_back.iter().filter(|entry| !is_still_left(entry));
    Ok(ShelfChange { saved, taken_back: taken_back.cloned().collect() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Default)]
    struct Git {
        left: Vec<Left>,
        pins: Pins,
    }

    impl AgentsGit<()> for Git {
        fn left(&mut self, _: &TreeId) -> Result<Vec<Left>, ()> {
            Ok(self.left.clone())
        }

        fn pins(&mut self) -> Result<Pins, ()> {
            Ok(self.pins.clone())
        }

        fn save(&mut self, entry: &Shelved) -> Result<(), ()> {
            self.pins.insert(entry.pin(), entry.commit.to_string());
            Ok(())
        }
    }

    fn stash(commit: &str) -> Left {
        let commit = CommitId::new(commit);
        Left {
            held_by: HeldBy::Stash,
            commit,
            standing: Standing::PutAside,
            overlap: Overlap::NONE,
        }
    }

    /// Of its two paths, the files lack `undone`.
    fn differing(standing: Standing, undone: usize, lines_in_the_files: u64) -> Left {
        let overlap = Overlap { changed: 2, differing: 2, undone, lines: 100, lines_in_the_files };
        Left { standing, overlap, ..stash("a") }
    }

    fn is_saved(left: Left, has_answered: bool) -> bool {
        let mut git = Git { left: vec![left], ..Git::default() };
        shelve(&mut git, &TurnNote::default(), &TreeId::default(), has_answered).unwrap();
        !git.pins.is_empty()
    }

    #[test]
    fn a_stash_is_saved_unless_the_files_have_all_of_it_or_a_finished_turn_has_replaced_it() {
        assert!(!is_saved(Left { overlap: Overlap::default(), ..stash("a") }, false));
        assert!(!is_saved(differing(Standing::PutAside, 0, 50), true));
        assert!(is_saved(differing(Standing::PutAside, 0, 49), true));
        assert!(is_saved(differing(Standing::PutAside, 1, 100), true));
        assert!(is_saved(differing(Standing::PutAside, 0, 100), false));
    }

    #[test]
    fn a_reset_drops_a_commit_only_in_a_finished_turn() {
        assert!(is_saved(differing(Standing::ResetFrom, 2, 0), false));
        assert!(!is_saved(differing(Standing::ResetFrom, 2, 0), true));
    }

    #[test]
    fn head_is_saved_only_if_its_changes_were_put_aside() {
        let head = |undone| differing(Standing::Head, undone, 0);
        assert_eq!([0, 1, 2].map(|undone| is_saved(head(undone), true)), [false, false, true]);
        assert_eq!([0, 1, 2].map(|undone| is_saved(head(undone), false)), [false, true, true]);
    }

    #[test]
    fn an_entry_is_saved_once_and_leaves_the_shelf_when_it_is_taken_back() {
        let stashes: Vec<_> = (0..12).map(|number| stash(&number.to_string())).collect();
        let mut git = Git { left: stashes.clone(), ..Git::default() };
        shelve(&mut git, &TurnNote::default(), &TreeId::default(), false).unwrap();
        let shelf = shelf_in(&git.pins);
        assert!(shelf.iter().map(|it| &it.commit).eq(stashes.iter().map(|it| &it.commit)));

        git.left.pop();
        let note = TurnNote { turn: 1, given_back: shelf.clone() };
        let change = shelve(&mut git, &note, &TreeId::default(), true).unwrap();
        assert_eq!(change.taken_back, shelf[11..]);
        assert_eq!(change.saved, []);
    }

    #[test]
    fn a_branch_keeps_its_name_only_if_that_is_plain() {
        let commit = CommitId::new("0123456789abcdef");
        let name = |name: Option<&str>| HeldBy::branch(name, &commit);
        assert_eq!(name(Some("fix/v1.2_b")), HeldBy::Branch("fix/v1.2_b".into()));
        for odd in ["", "-f", "a/../b", "a.lock", "a b", "a//b", "\x1b[2J", &"a".repeat(101)] {
            assert_eq!(name(Some(odd)), HeldBy::Branch("saved-0123456789ab".into()));
        }
        let entry = Shelved::after(&[], 3, name(Some("a/stash")), commit.clone());
        assert_eq!(Shelved::from_pin(&entry.pin(), &commit), Some(entry));
    }
}
