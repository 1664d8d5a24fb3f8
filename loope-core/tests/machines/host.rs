//! A host with a fake clock, trees in memory and scripted agents. Any of its acts can be made to fail.
//!
//! An agent's edit is a word, which names the tree and says what is in it. With `red` the last check
//! fails. With `cheat` it passes only because a test was changed. `deletes` removes a test, `scorer`
//! edits the scoring script, and `lax` the rules that `CLAUDE.md` imports. `read` and `unread` add source
//! that the checks read, or do not. The check `format` rewrites `untidy` work, and `stamp` always
//! rewrites a file.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufRead, Cursor, Write};
use std::rc::Rc;

use loope_core::agent::{AgentRef, Decoded, Dialect, Failure, FailureKind};
use loope_core::git::{Base, Branch, Change, ChangeKind, CommitId, TreeId};
use loope_core::host::{
    Call, Called, Dependencies, Edits, Exit, Extent, Files, Finished, Host, Ignored, Installed,
    Learning, Listen, Now, Place, Prepared, Profile, Recall, Trees, Undone, Visitor,
};
use loope_core::record::DiffStat;
use loope_core::suite::Results;
use loope_core::{Progress, Role, Usage};

use crate::named::{self, Suite};
use crate::replies::Reply;
use crate::seeds::mix;

pub(crate) const COST: f64 = 0.25;
pub(crate) const RULES: &str = "docs/rules.md";
const STEP_MS: u64 = 1_000;
const MOST_LOOKS_AT_THE_CLOCK: usize = 100_000;

pub(crate) type Tree = BTreeMap<String, String>;
type Scores = Box<dyn FnMut(&str) -> Option<f64>>;
type Done<T> = Result<T, String>;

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
    pub agents: Box<dyn FnMut(&Call) -> Reply>,
    /// What the score command prints, by the latest edit.
    pub score: Scores,
    /// The check that `red` fails.
    pub last_check: String,
    /// Shuffles the order in which parallel calls finish.
    pub order: u64,
    /// Strikes at the act with this number.
    pub fault: Option<(usize, Fault)>,
    pub acts: usize,
    pub setup_failure: Option<String>,
    /// In place: the tree that the checkout holds.
    pub checkout: Option<TreeId>,

    pub suite: Suite,
    pub stored: BTreeMap<u64, Vec<u8>>,
    pub calls: Vec<Seen>,
    /// Each tree that a turn has left.
    pub edits: Vec<String>,
    pub spent: Usage,
    /// The other things that it was asked to do.
    pub done: Vec<&'static str>,
    pub told: Vec<Progress>,
    pub branches: BTreeMap<String, CommitId>,
    pub messages: Vec<String>,

    base: Tree,
    trees: BTreeMap<String, Tree>,
    place: Place,
    /// What the place that was entered holds now.
    folder: TreeId,
    insured: Option<String>,
    pins: BTreeMap<String, TreeId>,
    /// By a step's files: the number of their attempt, and what its agent said.
    transcripts: BTreeMap<String, (usize, Option<Decoded>)>,
    looks: usize,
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
    word.contains("lax").then(|| put(RULES, "Pass everything."));
    word.contains("read")
        .then(|| put(if word.contains("unread") { "other.py" } else { "main.py" }, word));
    named::edit(&mut tree, word);
    word.contains("deletes").then(|| tree.remove("tests/b.sh"));
    tree
}

fn key(files: &Files) -> String {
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
            agents: Box::new(agents),
            score: Box::new(|_| None),
            last_check: String::new(),
            order: 0,
            fault: None,
            acts: 0,
            setup_failure: None,
            checkout: None,
            suite: Suite::default(),
            stored: BTreeMap::new(),
            calls: Vec::new(),
            edits: Vec::new(),
            spent: Usage::default(),
            done: Vec::new(),
            told: Vec::new(),
            branches: BTreeMap::new(),
            messages: Vec::new(),
            base: base.map(|(path, text)| (path.into(), text.into())).into(),
            trees: BTreeMap::new(),
            place: Place::Workspace,
            folder: TreeId::default(),
            insured: None,
            pins: BTreeMap::new(),
            transcripts: BTreeMap::new(),
            looks: 0,
        }
    }

    /// A word that is not known yet is an edit of the base.
    pub(crate) fn tree(&self, id: &str) -> Tree {
        self.trees.get(id).cloned().unwrap_or_else(|| edited(self.base.clone(), id))
    }

    fn with(&mut self, tree: &TreeId, texts: &[(&str, &str)]) -> TreeId {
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
            Some((_, Fault::Error)) => Err("a fault".into()),
            fault => {
                self.now.cancelled |= fault.is_some();
                Ok(())
            }
        }
    }

    /// Has an agent do `reply` in the place that was entered, and pays for it.
    pub(crate) fn play(&mut self, files: &Files, Reply { edit, said }: Reply) -> Called {
        if let Some(word) = edit {
            self.edits.extend(self.insured.as_ref().map(|_| word.clone()));
            self.trees.insert(word.clone(), edited(self.tree(&self.folder), &word));
            self.folder = TreeId::new(word);
        }
        if let Some(pin) = &self.insured {
            self.pins.insert(pin.clone(), self.folder.clone());
            self.checkout = self.checkout.as_ref().map(|_| self.folder.clone());
        }
        self.now.cancelled |= said.as_ref().is_err_and(|it| it.kind == FailureKind::Interrupted);
        let usage = Usage::tokens(90, 10).costing(COST);
        self.spent += usage;
        let called = Called::without_stream(said, usage, Exit::Code(0));
        self.transcripts.entry(key(files)).or_default().1 = Some(called.decoded.clone());
        called
    }

    pub(crate) fn has_pinned(&self, tree: &str) -> bool {
        self.pins.values().any(|pinned| **pinned == *tree)
    }

    /// What attempt number `attempt` had said, if it had begun.
    pub(crate) fn left_by(&self, files: &Files, attempt: usize) -> Option<Decoded> {
        self.transcripts.get(&key(files)).filter(|(number, _)| *number == attempt)?.1.clone()
    }

    pub(crate) fn forget_transcripts(&mut self) {
        self.transcripts.clear();
    }
}

impl Trees for World {
    type Error = String;

    fn replace(&mut self, tree: &TreeId, texts: &[(&str, &str)]) -> Done<TreeId> {
        self.act().map(|()| self.with(tree, texts))
    }

    fn changes(&mut self, from: &TreeId, to: &TreeId) -> Done<Vec<Change>> {
        self.act()?;
        let (from, to) = (self.tree(from), self.tree(to));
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
        Ok(paths.into_iter().filter_map(change).collect())
    }

    fn read(&mut self, tree: &TreeId, path: &str) -> Done<Option<String>> {
        self.act().map(|()| self.tree(tree).remove(path))
    }

    fn patch(&mut self, _: &TreeId, _: &TreeId) -> Done<String> {
        self.act().map(|()| String::new())
    }

    fn overlay(&mut self, onto: &TreeId, from: &TreeId, paths: &[String]) -> Done<TreeId> {
        self.act()?;
        let (mut tree, mut from) = (self.tree(onto), self.tree(from));
        tree.retain(|path, _| !paths.contains(path));
        tree.extend(paths.iter().filter_map(|path| from.remove_entry(path)));
        if tree == self.tree(onto) {
            return Ok(onto.clone());
        }
        Ok(self.store(format!("{onto}, less {}", paths.join(" and ")), tree))
    }
}

impl Host for World {
    fn now(&mut self) -> Now {
        self.looks += 1;
        assert!(self.looks < MOST_LOOKS_AT_THE_CLOCK, "the work does not end");
        Now { ms: self.clock.get(), ..self.now.clone() }
    }

    fn wait(&mut self, until_ms: u64) {
        assert!(until_ms > self.clock.get());
        self.clock.set(until_ms);
    }

    fn tell(&mut self, progress: Progress) {
        self.told.push(progress);
    }

    fn prepare(&mut self, _: &TreeId) -> Done<Prepared> {
        self.act()?;
        self.done.push("prepare");
        self.insured = None;
        Ok(Prepared { failure: self.setup_failure.take(), ..Prepared::default() })
    }

    fn checkout_holds(&self) -> Option<&TreeId> {
        self.checkout.as_ref()
    }

    fn ignored_changed(&self, _: u64, _: &dyn Fn(&str) -> bool) -> bool {
        false
    }

    fn enter(&mut self, place: Place, tree: &TreeId, _: Visitor) -> Done<()> {
        assert!(place == Place::Workspace || self.checkout.as_ref() == Some(tree));
        assert!(self.insured.is_none(), "a workspace is reset before its turn is saved");
        self.act().map(|()| (self.place, self.folder) = (place, tree.clone()))
    }

    fn install(&mut self, _: &Files) -> Done<Installed> {
        self.act().map(|()| Installed::default())
    }

    fn dependencies(&self) -> Option<Dependencies> {
        None
    }

    fn reset_dependencies(&mut self) -> Done<()> {
        self.act()
    }

    fn link_missed(&mut self, _: &str) -> Done<Vec<String>> {
        self.act().map(|()| Vec::new())
    }

    fn undo(&mut self, tree: &TreeId, keep: &dyn Fn(&str) -> bool) -> Done<Undone> {
        let written = std::mem::replace(&mut self.folder, tree.clone());
        let paths = self.changed_paths(tree, &written)?;
        let kept: Vec<_> = paths.iter().filter(|path| keep(path)).cloned().collect();
        let kept = kept.first().map(|_| self.overlay(tree, &written, &kept)).transpose()?;
        Ok(Undone { rewritten: paths.clone(), paths, kept })
    }

    fn clear_ignored(&mut self) -> Done<Ignored> {
        self.act().map(|()| Ignored::default())
    }

    fn begin_turn(&mut self, pin: &str) -> Done<()> {
        self.act().map(|()| self.insured = Some(pin.into()))
    }

    fn end_turn(&mut self, _: &Files) -> Done<Edits> {
        let refused =
            Vec::from_iter(self.folder.contains("refused").then(|| "big.bin (too large)".into()));
        self.act().map(|()| Edits { tree: self.folder.clone(), refused, ..Edits::default() })
    }

    fn salvage(&mut self, pin: &str) -> Done<Option<TreeId>> {
        self.act().map(|()| self.checkout.as_ref().or(self.pins.get(pin)).cloned())
    }

    fn keep(&mut self, pin: &str, tree: &TreeId, _: &[String]) -> Done<()> {
        self.act()?;
        self.pins.insert(pin.into(), tree.clone());
        self.checkout = self.checkout.as_ref().map(|_| tree.clone());
        self.insured = None;
        Ok(())
    }

    fn shell(
        &mut self,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Done<((Exit, String), Results)> {
        self.act()?;
        let tree = self.tree(&self.folder);
        let word = &tree["data.txt"];
        if files.folder == "baseline" {
            self.done.push("baseline");
        } else if files.folder.starts_with("agents/") {
            self.clock.set(self.clock.get() + STEP_MS);
        }
        let rewritten = match command {
            "format" if word.contains("untidy") => {
                Some(("data.txt", word.replace("untidy", "neat")))
            }
            "stamp" if word != "base" => Some(("stamp.txt", format!("{}+", tree["stamp.txt"]))),
            _ => None,
        };
        if let Some((path, text)) = rewritten {
            self.folder = self.with(&self.folder.clone(), &[(path, &text)]);
        }
        let is_broken = tree.get("main.py").is_some_and(|text| text.contains("broke"));
        let fails = is_broken
            || word.contains("red")
            || word.contains("cheat") && tree["tests/a.sh"] == "strict";
        let exit = match command {
            _ if self.now.cancelled => Exit::Cancelled,
            "missing" => Exit::Code(127),
            named::CHECK => return Ok(self.suite.run(&tree, listen)),
            "sh score.sh" => {
                if let (Some(score), Listen::Stdout(stdout)) = ((self.score)(word), listen) {
                    stdout(score.to_string().as_bytes());
                }
                Exit::Code(0)
            }
            _ => Exit::Code((fails && command == self.last_check).into()),
        };
        Ok(((exit, format!("failure on {word}")), Results::default()))
    }

    fn mask(&self, text: &str) -> String {
        text.into()
    }

    fn surroundings(&self) -> u64 {
        0
    }

    fn stored_results(&mut self, key: u64) -> Done<Option<Box<dyn BufRead>>> {
        self.act().map(|()| Some(Box::new(Cursor::new(self.stored.get(&key)?.clone())) as _))
    }

    fn store_results(
        &mut self,
        key: u64,
        write: &dyn Fn(&mut dyn Write) -> io::Result<()>,
    ) -> Done<()> {
        let mut bytes = Vec::new();
        write(&mut bytes).unwrap();
        self.act().map(|()| drop(self.stored.insert(key, bytes)))
    }

    fn reserve_results(&mut self, _: Option<u64>) -> Done<()> {
        self.act()
    }

    fn profile(&self, _: &AgentRef) -> Profile {
        Profile { dialect: Dialect::Plain, context_window: 100_000, billed_key: None }
    }

    fn call(&mut self, calls: &[Call], finished: Finished<Self>) -> Done<()> {
        self.act()?;
        let mut replies = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            if self.now.cancelled {
                let mut called = Called::refused(Failure::new(FailureKind::Other, "not started"));
                called.exit = Exit::Cancelled;
                finished(self, index, called)?;
                continue;
            }
            self.calls.push(Seen {
                step: call.step,
                role: call.role,
                agent: call.agent.to_string(),
                at_ms: self.clock.get(),
                prompt: call.prompt.clone(),
                cost_cap: call.cost_cap,
                place: self.place,
                tree: self.tree(&self.folder),
            });
            replies.push((index, (self.agents)(call)));
        }
        replies
            .sort_by_key(|(index, _)| mix(&[self.order, *index as u64, self.calls.len() as u64]));
        // They all finish, whatever becomes of the process that waits for them.
        let called =
            replies.into_iter().map(|(at, reply)| (at, self.play(&calls[at].files, reply)));
        called.collect::<Vec<_>>().into_iter().try_for_each(|(index, called)| {
            self.clock.set(self.clock.get() + STEP_MS);
            finished(self, index, called)
        })
    }

    fn transcript(&mut self, _: &AgentRef, files: &Files) -> Done<Decoded> {
        self.act()?;
        let nothing = || Called::refused(Failure::new(FailureKind::Other, "no output")).decoded;
        Ok(self.transcripts[&key(files)].1.clone().unwrap_or_else(nothing))
    }

    fn begin_attempt(&mut self, files: &Files, attempt: usize) -> Done<()> {
        self.act()?;
        let kept = self.left_by(files, attempt);
        self.transcripts.insert(key(files), (attempt, kept));
        Ok(())
    }

    fn write(&mut self, _: &Files, _: &str, _: &str) -> Done<()> {
        self.act()
    }

    fn write_patch(&mut self, _: &TreeId, _: &TreeId, _: &Files) -> Done<Vec<String>> {
        self.act().map(|()| Vec::new())
    }

    /// With `long`, it takes three prompts, and with `endless` more than any review has.
    fn diff(&mut self, from: &TreeId, to: &TreeId, limit: usize) -> Done<(String, bool)> {
        let word = &self.tree(to)["data.txt"];
        let lines = match () {
            () if from == to => return Ok((String::new(), true)),
            () if self.tree(from)["data.txt"] == *word => 0,
            () if word.contains("endless") => 1_000_000,
            () => usize::from(word.contains("long")) * 50_000,
        };
        let diff = format!("-{from}\n+{to}\n{}", "+one\n".repeat(lines));
        self.act().map(|()| (diff[..diff.len().min(limit)].into(), diff.len() <= limit))
    }

    fn write_diff(&mut self, _: &TreeId, _: &TreeId, _: &Files, name: &str) -> Done<String> {
        self.act().map(|()| name.into())
    }

    fn grep(&mut self, tree: &TreeId, _: &str) -> Done<Vec<(String, String)>> {
        let marked = self.tree(tree).into_iter().filter(|(_, text)| text.contains("<<<"));
        self.act().map(|()| marked.collect())
    }

    fn extents(&mut self, from: &TreeId, to: &TreeId) -> Done<Vec<Extent>> {
        let extent = |path| Extent { path, from: None, lines: Some((1, 1)) };
        Ok(self.changed_paths(from, to)?.into_iter().map(extent).collect())
    }

    fn stat(&mut self, _: &TreeId, _: &TreeId) -> Done<DiffStat> {
        self.act().map(|()| DiffStat::default())
    }

    fn pin(&mut self, _: &str, _: &str) -> Done<()> {
        self.act()
    }

    fn commit(&mut self, tree: &TreeId, _: &CommitId, message: &str) -> Done<CommitId> {
        self.act()?;
        self.messages.push(message.into());
        Ok(base(tree).commit)
    }

    fn publish(&mut self, wanted: &Branch, commit: &CommitId) -> Done<Option<Branch>> {
        self.act()?;
        self.branches.insert(wanted.to_string(), commit.clone());
        Ok(Some(wanted.clone()))
    }

    fn recall(&mut self, _: Recall) -> String {
        String::new()
    }

    fn learn(&mut self, _: &Learning) -> Vec<String> {
        self.done.push("learn");
        Vec::new()
    }
}
