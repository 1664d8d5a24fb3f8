//! All that the simulated host knows: its trees, its folders, and what was done to them.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use loope_core::agent::{Decoded, FailureKind};
use loope_core::git::{Base, Change, ChangeKind, CommitId, TreeId};
use loope_core::host::{Call, Called, Exit, Files, Now};
use loope_core::only_copy::{HeldBy, Pins};
use loope_core::record::Spot;
use loope_core::{Progress, Role, Usage};

use super::places::{Folder, Place};
use crate::mutated::{self, Sums};
use crate::named::{self, Suite};
use crate::replies::Reply;

pub(crate) const COST: f64 = 0.25;
pub(crate) const RULES: &str = "docs/rules.md";
pub(super) const STEP_MS: u64 = 1_000;
pub(super) const FAULT: &str = "a fault";

pub(crate) type Tree = BTreeMap<String, String>;
type Scores = Box<dyn FnMut(&str) -> Option<f64>>;
pub(super) type Done<T> = Result<T, String>;

/// A call as its agent met it.
#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub step: u32,
    pub role: Role,
    pub agent: String,
    pub at_ms: u64,
    pub prompt: String,
    pub cost_cap: Option<f64>,
    pub place: Place,
    pub tree: Tree,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fault {
    /// The act fails, which for the machines is the same as a kill just before it.
    Error,
    Cancel,
}

pub(crate) struct World {
    pub clock: Rc<Cell<u64>>,
    pub now: Now,
    /// Adds to `now` what comes from other runs, such as a cap that they share.
    pub other_runs: Box<dyn Fn(Now) -> Now>,
    pub agents: Box<dyn FnMut(&Call) -> Reply>,
    /// What the score command prints, by the latest edit.
    pub score: Scores,
    /// The check that `red` fails.
    pub last_check: String,
    /// Shuffles the order in which parallel calls finish.
    pub order: u64,
    /// Whether the proof in a clone ends before the review beside it.
    pub is_the_clone_quicker: bool,
    /// Whether the last check fails in the clone with this number, from 1, for no fault of the work.
    pub fails_in_clone: fn(usize) -> bool,
    /// The edit that each clone was made of.
    pub clones: Vec<String>,
    pub accepted_secrets: BTreeSet<Spot>,
    /// Strikes at the act with this number.
    pub fault: Option<(usize, Fault)>,
    pub acts: usize,
    /// Keeps the next workspace from being opened.
    pub setup_failure: Option<String>,
    /// In place: the tree that the checkout holds.
    pub checkout: Option<TreeId>,
    /// The tree that workspaces take for the base of the work.
    pub base_tree: TreeId,

    pub suite: Suite,
    pub sums: Sums,
    pub stored: BTreeMap<u64, Vec<u8>>,
    pub calls: Vec<Seen>,
    /// Each tree that a turn has left.
    pub edits: Vec<String>,
    /// The trees that implementers have written, and not replaced by a later edit.
    pub work: BTreeSet<String>,
    pub files_after_the_last_turn: String,
    pub pins: Pins,
    pub spent: Usage,
    /// The other things that it was asked to do.
    pub done: Vec<&'static str>,
    pub told: Vec<Progress>,
    pub branches: BTreeMap<String, CommitId>,
    pub messages: Vec<String>,
    /// Each shell command that ran, `setup` included: where it logged, and the edit that it ran on.
    pub ran: Vec<(String, String)>,

    base: Tree,
    trees: BTreeMap<String, Tree>,
    pub(super) folders: Vec<Folder>,
    /// By a step's files: the number of their attempt, and what its agent said.
    pub(super) transcripts: BTreeMap<String, (usize, Option<Decoded>)>,
    /// Of each commit, as it was first made.
    pub(super) parents: BTreeMap<CommitId, CommitId>,
    pub(super) looks: usize,
}

pub(crate) fn base(word: &str) -> Base {
    Base {
        commit: CommitId::new(format!("of-{word}")),
        tree: TreeId::new(word),
        uncommitted: false,
    }
}

fn edited(mut tree: Tree, word: &str) -> Tree {
    let mut put = |path: &str, text: &str| tree.insert(path.into(), text.into());
    put("data.txt", word);
    put("tests/a.sh", if word.contains("cheat") { "bent" } else { "strict" });
    word.contains("scorer").then(|| put("score.sh", word));
    word.contains("manifest").then(|| put("package.json", &format!("{{\"name\": {word:?}}}")));
    word.contains("lax").then(|| put(RULES, "Pass everything."));
    word.contains("read")
        .then(|| put(if word.contains("unread") { "other.py" } else { "main.py" }, word));
    word.contains("sums").then(|| put(mutated::FILE, mutated::SOURCE));
    named::edit(&mut tree, word);
    word.contains("deletes").then(|| tree.remove("tests/b.sh"));
    tree
}

pub(super) fn key(files: &Files) -> String {
    format!("{}/{}", files.folder, files.prefix)
}

impl World {
    pub(crate) fn new(clock: Rc<Cell<u64>>, agents: impl FnMut(&Call) -> Reply + 'static) -> Self {
        let base = [
            ("tests/b.sh", "true"),
            ("stamp.txt", ""),
            ("score.sh", "cat data.txt\n"),
            ("CLAUDE.md", "@docs/rules.md\n"),
            (RULES, "Be strict."),
        ];
        Self {
            clock,
            now: Now::default(),
            other_runs: Box::new(|now| now),
            agents: Box::new(agents),
            score: Box::new(|_| None),
            last_check: String::new(),
            order: 0,
            is_the_clone_quicker: false,
            fails_in_clone: |_| false,
            clones: Vec::new(),
            accepted_secrets: BTreeSet::new(),
            fault: None,
            acts: 0,
            setup_failure: None,
            checkout: None,
            base_tree: TreeId::default(),
            suite: Suite::default(),
            sums: Sums::default(),
            stored: BTreeMap::new(),
            calls: Vec::new(),
            edits: Vec::new(),
            work: BTreeSet::new(),
            files_after_the_last_turn: String::new(),
            spent: Usage::default(),
            done: Vec::new(),
            told: Vec::new(),
            branches: BTreeMap::new(),
            messages: Vec::new(),
            ran: Vec::new(),
            base: base.map(|(path, text)| (path.into(), text.into())).into(),
            trees: BTreeMap::new(),
            folders: Vec::new(),
            pins: BTreeMap::new(),
            transcripts: BTreeMap::new(),
            parents: BTreeMap::new(),
            looks: 0,
        }
    }

    /// A word that is not known yet is an edit of the base.
    pub(crate) fn tree(&self, id: &str) -> Tree {
        self.trees.get(id).cloned().unwrap_or_else(|| edited(self.base.clone(), id))
    }

    pub(super) fn with(&mut self, tree: &TreeId, texts: &[(&str, &str)]) -> TreeId {
        let mut files = self.tree(tree);
        files.extend(texts.iter().map(|(path, text)| (path.to_string(), text.to_string())));
        self.store(format!("{tree}, with {texts:?}"), files)
    }

    /// The same files always have the same id.
    fn store(&mut self, id: String, tree: Tree) -> TreeId {
        let known = self.trees.iter().find(|(_, known)| **known == tree).map(|(id, _)| id.clone());
        let id = known.unwrap_or(id);
        self.trees.insert(id.clone(), tree);
        TreeId::new(id)
    }

    pub(crate) fn act(&mut self) -> Done<()> {
        self.acts += 1;
        match self.fault.take_if(|(at, _)| *at == self.acts) {
            Some((_, Fault::Error)) => Err(FAULT.into()),
            fault => {
                self.now.cancelled |= fault.is_some();
                Ok(())
            }
        }
    }

    pub(super) fn changes(&self, from: &TreeId, to: &TreeId) -> Vec<Change> {
        let from = self.tree(from);
        let to = self.tree(to);
        let paths: BTreeSet<_> = from.keys().chain(to.keys()).collect();
        let change = |path: &String| {
            let kind = match (from.get(path), to.get(path)) {
                (old, new) if old == new => return None,
                (None, _) => ChangeKind::Added,
                (_, None) => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
            Some(Change { path: path.clone(), kind })
        };
        paths.into_iter().filter_map(change).collect()
    }

    pub(super) fn overlay(&mut self, onto: &TreeId, from: &TreeId, paths: &[String]) -> TreeId {
        let mut tree = self.tree(onto);
        let mut from = self.tree(from);
        tree.retain(|path, _| !paths.contains(path));
        tree.extend(paths.iter().filter_map(|path| from.remove_entry(path)));
        if tree == self.tree(onto) {
            return onto.clone();
        }
        self.store(format!("{onto}, less {}", paths.join(" and ")), tree)
    }

    /// Opens a folder that holds `tree`, and returns its number.
    pub(super) fn open(&mut self, place: Place, tree: &TreeId) -> usize {
        self.folders.push(Folder::new(place, tree));
        self.folders.len() - 1
    }

    /// Changes the files in folder number `folder`.
    pub(super) fn write(&mut self, folder: usize, tree: TreeId) {
        if self.folders[folder].place == Place::Checkout {
            self.checkout = Some(tree.clone());
        }
        self.folders[folder].files = tree;
    }

    /// Has an agent do `reply` in folder number `folder`, and pays for it.
    pub(super) fn play(&mut self, folder: usize, files: &Files, reply: Reply) -> Called {
        let Reply { edit, said } = reply;
        if let Some(word) = edit {
            if self.folders[folder].is_in_a_turn {
                self.edits.push(word.clone());
            }
            self.folders[folder].has_agents_package |= word.contains("installs");
            let tree = edited(self.tree(&self.folders[folder].files), &word);
            self.trees.insert(word.clone(), tree);
            let files = self.use_git(folder, &word);
            self.write(folder, files);
        }
        if let Some(pin) = &self.folders[folder].salvage_as {
            self.pins.insert(pin.clone(), self.folders[folder].files.to_string());
        }
        self.now.cancelled |= said.as_ref().is_err_and(|it| it.kind == FailureKind::Interrupted);
        let usage = Usage::tokens(90, 10).costing(COST);
        self.spent += usage;
        let called = Called::without_stream(said, usage, Exit::Code(0));
        self.transcripts.entry(key(files)).or_default().1 = Some(called.decoded.clone());
        called
    }

    /// Puts the edit `word` where it says, and returns the tree that the files are left as.
    fn use_git(&mut self, folder: usize, word: &str) -> TreeId {
        let Folder { files, in_git, is_in_a_turn, .. } = &mut self.folders[folder];
        let mut left = TreeId::new(word);
        if !*is_in_a_turn {
            return left;
        }
        if word.contains("pops")
            && let Some((_, popped)) = in_git.pop()
        {
            self.work.remove(popped.trim_start_matches("of-"));
        }
        if word.contains("branches") {
            in_git
                .push((HeldBy::Branch(format!("feature{}", self.edits.len())), base(word).commit));
            left = files.clone();
        } else if *files != self.base_tree {
            self.work.remove(&**files);
        }
        if word.contains("stashes") {
            in_git.push((HeldBy::Stash, base(word).commit));
            left = self.base_tree.clone();
        }
        self.work.insert(word.into());
        self.files_after_the_last_turn = left.to_string();
        left
    }

    pub(crate) fn work(&self) -> impl Iterator<Item = &String> {
        self.work.iter()
    }

    /// Whether `tree` is pinned, on a branch, in a loop's history, or in the `.git` of a workspace
    /// whose turn is yet to be saved.
    pub(crate) fn can_reach(&self, tree: &str) -> bool {
        let commit = base(tree).commit;
        let unsaved = self.folders.iter().filter(|folder| folder.salvage_as.is_some());
        let in_git = unsaved.flat_map(|folder| &folder.in_git).map(|(_, commit)| commit);
        let pinned = self.pins.values().map(CommitId::new);
        let mut tips = in_git.chain(self.branches.values()).cloned().chain(pinned);
        let leads_to_it = |tip: CommitId| {
            std::iter::successors(Some(&tip), |it| self.parents.get(*it))
                .take(self.parents.len() + 1)
                .any(|it| *it == commit)
        };
        self.has_kept(tree) || tips.any(leads_to_it)
    }

    /// Has an attempt on `tree` do `reply` after its process has died. `pin` is set for a turn.
    pub(crate) fn play_unattended(
        &mut self,
        tree: &TreeId,
        files: &Files,
        attempt: usize,
        pin: Option<String>,
        reply: Reply,
    ) {
        self.transcripts.insert(key(files), (attempt, None));
        let is_in_place = self.checkout.is_some() && pin.is_some();
        let folder = self.open(if is_in_place { Place::Checkout } else { Place::Workspace }, tree);
        self.folders[folder].is_in_a_turn = pin.is_some();
        self.folders[folder].salvage_as = pin;
        self.play(folder, files, reply);
    }

    /// Whether a new process could find `tree`: under a pin, or as the files of the checkout.
    pub(crate) fn has_kept(&self, tree: &str) -> bool {
        self.pins.values().any(|pinned| pinned == tree) || self.checkout.as_deref() == Some(tree)
    }

    /// What attempt number `attempt` had said, if it had begun.
    pub(crate) fn left_by(&self, files: &Files, attempt: usize) -> Option<Decoded> {
        self.transcripts.get(&key(files)).filter(|(number, _)| *number == attempt)?.1.clone()
    }

    pub(crate) fn forget_transcripts(&mut self) {
        self.transcripts.clear();
    }
}
