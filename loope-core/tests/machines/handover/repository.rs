//! A repository in memory, whose runs are whole runs on the simulated host.
//!
//! A tree is a set of words, and a change adds its own. `a` fails beside `x`, and `b` conflicts with
//! `y`, until the implementer adds `mended`.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use loope_core::Progress;
use loope_core::git::{Base, CommitId, TreeId};
use loope_core::landing::{
    self, AppliedPaths, BranchSettings, CheckoutFiles, Commit, HandoverError, HandoverFailure,
    HandoverPort, History, LANDED, Landing, Merged, MovedFolders, NewCommit, Runs, Target,
};
use loope_core::record::Record;
use loope_core::run::{self, Event, Feedback, Foundation, RunError, Start, State};
use loope_core::settings::Settings;

use super::github::Remote;
use crate::runs::sim::{self, Reply, Sim, block, draft, edit, pass, say};

pub(super) const MAIN: &str = "main";
pub(super) const STRICT: &str = "strict";
const ROOT: &str = "root";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Error {
    Handover(Box<HandoverError>),
    Run(Box<RunError>),
    Injected,
}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        Self::Run(error.into())
    }
}

impl From<HandoverError> for Error {
    fn from(error: HandoverError) -> Self {
        Self::Handover(error.into())
    }
}

pub(super) type Done<T> = Result<T, Error>;

/// Why a call was refused, before it moved any branch.
#[track_caller]
pub(super) fn refusal<T: std::fmt::Debug>(
    result: Result<T, HandoverFailure<Error>>,
) -> HandoverError {
    match result {
        Err(HandoverFailure::Early(Error::Handover(error))) => *error,
        other => panic!("it was not refused: {other:?}"),
    }
}

pub(super) fn words(tree: &str) -> BTreeSet<&str> {
    tree.split('+').collect()
}

pub(super) fn tree<'a>(words: impl IntoIterator<Item = &'a str>) -> TreeId {
    TreeId::new(Vec::from_iter(BTreeSet::from_iter(words)).join("+"))
}

pub(super) fn with_word(old: &str, word: &str) -> TreeId {
    tree(words(old).into_iter().chain([word]))
}

/// What can happen just before an act, or just after it.
#[derive(Clone, Copy, Debug)]
pub(super) enum Meanwhile {
    Nothing,
    /// The act returns an error. Later acts work.
    Fail,
    /// This act and all later ones fail, until the command is given again.
    Kill,
    /// Someone commits this word to `main`.
    Commit(&'static str),
    /// Someone else lands this run.
    Land(&'static str),
    /// The next run dies at this act of its host's.
    KillRun(usize),
    /// The implementer of the next landing behaves like this.
    Resolve(Resolver),
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Resolver {
    #[default]
    Mends,
    ChangesNothing,
    DropsTheChange,
}

#[derive(Default)]
pub(super) struct Repository {
    commits: RefCell<BTreeMap<String, Commit>>,
    /// For a copy: the commit whose author it has kept.
    pub authors: RefCell<BTreeMap<CommitId, CommitId>>,
    pub branches: RefCell<BTreeMap<String, Base>>,
    pub is_detached: bool,
    /// The files in the checkout.
    pub files: RefCell<TreeId>,
    /// A word that the user has edited in the checkout, so that no landing may bring it.
    pub edited: Cell<Option<&'static str>>,
    pub runs: RefCell<BTreeMap<String, Sim>>,
    started: Cell<usize>,
    pub applied: RefCell<Vec<String>>,
    /// The checkout's settings, and how often they were read.
    pub settings: Settings,
    pub settings_read: Cell<usize>,
    pub warnings: RefCell<Vec<String>>,
    pub remote: RefCell<Remote>,

    /// What happens before and after each act, last first.
    pub script: RefCell<Vec<Meanwhile>>,
    /// Two for each act so far.
    pub moments: Cell<usize>,
    is_killed: Cell<bool>,
    pub run_dies_at: Cell<Option<usize>>,
    pub resolver: Cell<Resolver>,
}

impl Repository {
    pub(super) fn new() -> Self {
        let repository = Self { settings: draft().settings, ..Self::default() };
        repository.branches.borrow_mut().insert(MAIN.into(), root());
        repository.files.replace(root().tree);
        repository
    }

    /// Run 0002 builds on run 0001. Run 0003 stands alone. They add `a`, `c` and `b`.
    pub(super) fn with_three_runs() -> Self {
        // Hundreds of cases start from here, so the runs are driven only once.
        type Built = (BTreeMap<String, Commit>, BTreeMap<String, Base>, Vec<State>);
        static BUILT: LazyLock<Built> = LazyLock::new(|| {
            let repository = Repository::new();
            repository.run("a");
            repository.run_after("0001", "c");
            repository.run("b");
            let states = repository.runs.take().into_values().map(|sim| sim.state).collect();
            (repository.commits.take(), repository.branches.take(), states)
        });
        let (commits, branches, states) = BUILT.clone();
        let repository = Self::new();
        repository.commits.replace(commits);
        repository.branches.replace(branches);
        repository.started.set(states.len());
        for state in states {
            let mut sim = Sim::from_lines(&[]);
            sim.state = state;
            repository.runs.borrow_mut().insert(sim.state.start.id.clone(), sim);
        }
        repository
    }

    /// Has `fault` strike at this moment from now. The even moments are those before an act.
    pub(super) fn strike_at(&self, moment: usize, fault: Meanwhile) {
        let mut script = vec![fault];
        script.extend(vec![Meanwhile::Nothing; moment]);
        self.script.replace(script);
    }

    /// Gives one command, in a process of its own.
    pub(super) fn command<T>(&self, work: impl FnOnce(&Self) -> T) -> T {
        let result = work(self);
        self.is_killed.set(false);
        result
    }

    pub(super) fn land(&self, id: &str) -> Result<Landing, HandoverFailure<Error>> {
        self.command(|host| landing::land(host, id, None))
    }

    pub(super) fn act<T>(&self, act: impl FnOnce() -> T) -> Done<T> {
        self.pass_a_moment()?;
        let done = act();
        self.pass_a_moment()?;
        Ok(done)
    }

    fn pass_a_moment(&self) -> Done<()> {
        if self.is_killed.get() {
            return Err(Error::Injected);
        }
        self.moments.set(self.moments.get() + 1);
        let next = self.script.borrow_mut().pop();
        match next.unwrap_or(Meanwhile::Nothing) {
            Meanwhile::Nothing => {}
            Meanwhile::Fail => return Err(Error::Injected),
            Meanwhile::Kill => {
                self.is_killed.set(true);
                return Err(Error::Injected);
            }
            Meanwhile::Commit(word) => _ = self.commit_word(MAIN, word),
            Meanwhile::Land(id) => _ = self.land(id),
            Meanwhile::KillRun(act) => self.run_dies_at.set(Some(act)),
            Meanwhile::Resolve(resolver) => self.resolver.set(resolver),
        }
        Ok(())
    }

    pub(super) fn top(&self, branch: &str) -> Base {
        self.branches.borrow()[branch].clone()
    }

    pub(super) fn create_branch(&self, name: &str) {
        let top = self.top(MAIN);
        self.branches.borrow_mut().insert(name.into(), top);
    }

    pub(super) fn store(&self, parent: &Base, tree: TreeId, message: &str) -> Base {
        let mut commits = self.commits.borrow_mut();
        let id = CommitId::new(format!("commit-{}", commits.len()));
        let commit =
            Commit { id, tree, message: message.into(), parent: parent.clone(), is_merge: false };
        commits.insert(commit.id.to_string(), commit.clone());
        commit.as_base()
    }

    /// A person's commit.
    pub(super) fn commit_word(&self, branch: &str, word: &str) -> Base {
        let top = self.top(branch);
        let new = self.store(&top, with_word(&top.tree, word), &format!("Theirs: {word}"));
        self.branches.borrow_mut().insert(branch.into(), new.clone());
        new
    }

    /// `commit` and all below it but the root, oldest first.
    pub(super) fn log(&self, commit: &str) -> Vec<Commit> {
        let commits = self.commits.borrow();
        let below = |commit: &&Commit| commits.get(&*commit.parent.commit);
        let mut log: Vec<_> = std::iter::successors(commits.get(commit), below).cloned().collect();
        log.reverse();
        log
    }

    pub(super) fn has(&self, tip: &str, commit: &str) -> bool {
        commit == ROOT || self.log(tip).iter().any(|it| *it.id == *commit)
    }

    pub(super) fn record_of(&self, id: &str) -> Record {
        let mut record = self.runs.borrow()[id].record();
        if record.stop_reason.is_none() {
            record.mark_dead();
        }
        record
    }

    pub(super) fn state_of(&self, id: &str) -> State {
        self.runs.borrow()[id].state.clone()
    }

    /// A run from `main` that adds `word`, and converges.
    pub(super) fn run(&self, word: &str) -> Record {
        self.build(Start::run(draft(), self.top(MAIN)), word)
    }

    /// The same, with a reviewer who is never content.
    pub(super) fn unproven_run(&self, word: &str) -> Record {
        let mut start = Start::run(draft(), self.top(MAIN));
        start.settings.max_iters = 1;
        let turn = edit(&with_word(&start.base.tree, word));
        self.start(start, turn, vec![block("It is wrong")]).unwrap()
    }

    pub(super) fn run_after(&self, id: &str, word: &str) -> Record {
        let earlier = self.state_of(id);
        let foundation = landing::foundation(self, &earlier).unwrap();
        let start = Start::follow_up(draft(), &earlier, foundation, None);
        self.build(start.unwrap(), word)
    }

    pub(super) fn build(&self, start: Start, word: &str) -> Record {
        let turn = edit(&with_word(&start.parent().tree, word));
        self.start(start, turn, vec![pass()]).unwrap()
    }

    pub(super) fn start(&self, start: Start, turn: Reply, reviews: Vec<Reply>) -> Done<Record> {
        self.started.set(self.started.get() + 1);
        let id = format!("{:04}", self.started.get());
        let start = start.stored_as(id.clone(), id.clone());
        let sim = Sim::starting(|own| *own = start).agent("claude", [turn]).agent("codex", reviews);
        self.runs.borrow_mut().insert(id.clone(), sim);
        self.drive(&id)
    }

    fn drive(&self, id: &str) -> Done<Record> {
        {
            let mut runs = self.runs.borrow_mut();
            let sim = runs.get_mut(id).unwrap();
            let dies_at = self.run_dies_at.take().map(|act| sim.world.acts + act);
            sim.world.fault = dies_at.map(|act| (act, sim::Fault::Error));
            let messages = sim.world.messages.len();
            let driven = advance_to_the_end(sim);
            self.store_the_result(sim, messages);
            driven?;
        }
        Ok(self.record_of(id))
    }

    /// If the run has made a commit, beyond its first `known` ones, that becomes one of ours. The
    /// simulated host names a commit after its tree alone, and here that would not be unique.
    fn store_the_result(&self, sim: &mut Sim, known: usize) {
        let Some(message) = sim.world.messages[known..].last() else { return };
        let start = &sim.state.start;
        let parent = self.find(&start.parent().commit).unwrap();
        if let Some(delivery) = &mut sim.state.delivery {
            let result = self.store(&parent, delivery.tree.clone(), message);
            delivery.commit = Some(result.commit.clone());
            if let Some(branch) = &delivery.branch {
                self.branches.borrow_mut().insert(branch.to_string(), result);
            }
        }
    }

    fn newest_saying(&self, words: &str, tip: &str) -> Option<CommitId> {
        self.log(tip).into_iter().rfind(|it| it.message.contains(words)).map(|commit| commit.id)
    }

    fn find(&self, id: &str) -> Option<Base> {
        if id == ROOT { Some(root()) } else { self.commits.borrow().get(id).map(Commit::as_base) }
    }

    /// The steps of each landing, by their first letters.
    pub(super) fn proofs(&self) -> Vec<String> {
        let runs = self.runs.borrow();
        runs.values().filter(|sim| sim.state.start.kind.is_landing()).map(Sim::steps).collect()
    }

    pub(super) fn agent_calls(&self) -> usize {
        self.runs.borrow().values().map(|sim| sim.world.calls.len()).sum()
    }
}

fn root() -> Base {
    Base { commit: CommitId::new(ROOT), tree: TreeId::new("0"), uncommitted: false }
}

fn advance_to_the_end(sim: &mut Sim) -> Done<()> {
    while sim.advance().map_err(|_| Error::Injected)? {}
    Ok(())
}

impl HandoverPort for Repository {
    type Error = Error;
}

impl History for Repository {
    fn adopt(&self, _: &Start) -> Done<()> {
        self.act(|| ())
    }

    fn current_branch(&self) -> Done<Option<String>> {
        self.act(|| if self.is_detached { None } else { Some(MAIN.into()) })
    }

    fn tip(&self, branch: &str) -> Done<Option<Base>> {
        self.act(|| self.branches.borrow().get(branch).cloned())
    }

    fn resolve(&self, revision: &str) -> Done<Option<Base>> {
        self.act(|| if revision == "HEAD" { Some(self.top(MAIN)) } else { self.find(revision) })
    }

    fn commit(&self, id: &str) -> Done<Option<Commit>> {
        self.act(|| self.commits.borrow().get(id).cloned())
    }

    fn is_ancestor(&self, commit: &str, of: &str) -> Done<bool> {
        self.act(|| self.has(of, commit))
    }

    fn line(&self, top: &str, bounds: &[&str]) -> Done<Vec<Commit>> {
        let is_above = |commit: &Commit| !bounds.iter().any(|bound| self.has(bound, &commit.id));
        self.act(|| self.log(top).into_iter().filter(is_above).collect())
    }

    fn mainlines(&self) -> Done<Vec<CommitId>> {
        self.act(|| vec![self.top(MAIN).commit])
    }

    fn has_merged(&self, tip: &str, commit: &str) -> Done<bool> {
        let [tip, commit] = [tip, commit].map(|id| self.find(id).unwrap().tree);
        self.act(|| words(&tip).is_superset(&words(&commit)))
    }

    fn merge_base(&self, one: &str, other: &str) -> Done<Option<Base>> {
        let shared = self.log(one).into_iter().rfind(|commit| self.has(other, &commit.id));
        self.act(|| Some(shared.map_or(root(), |commit| commit.as_base())))
    }

    fn find_by_trailer(&self, result: &str, _: &str, tip: &str) -> Done<Option<CommitId>> {
        self.act(|| self.newest_saying(&format!("{LANDED}: {result}\n"), tip))
    }

    fn find_revert(&self, commit: &str, tip: &str) -> Done<Option<CommitId>> {
        self.act(|| self.newest_saying(&format!("This reverts commit {commit}."), tip))
    }

    fn messages(&self, from: &str, to: &str) -> Done<String> {
        self.act(|| {
            let gained = self.log(to).into_iter().filter(|commit| !self.has(from, &commit.id));
            gained.map(|commit| commit.message).collect()
        })
    }

    fn merge(
        &self,
        onto: &TreeId,
        from: &CommitId,
        to: &CommitId,
        _: MovedFolders,
    ) -> Done<Merged> {
        let before = self.find(from).unwrap().tree;
        let after = self.find(to).unwrap().tree;
        let added = &words(&after) - &words(&before);
        let removed = &words(&before) - &words(&after);
        let mut all = &(&words(onto) | &added) - &removed;
        let meet = |one, other| all.contains(one) && all.contains(other) && !all.contains("mended");
        let fails = meet("a", "x");
        let mut conflicts = Vec::new();
        if meet("b", "y") {
            all.insert("<<<");
            conflicts.push("file".into());
        }
        if fails {
            all.insert("red");
        }
        self.act(|| Merged { tree: tree(all), conflicts, ..Merged::default() })
    }
}

pub(super) struct Claim(State);

impl AsRef<State> for Claim {
    fn as_ref(&self) -> &State {
        &self.0
    }
}

impl Runs for Repository {
    type Claim = Claim;

    fn state(&self, id: &str) -> Done<State> {
        self.act(|| self.state_of(id))
    }

    fn record(&self, id: &str) -> Done<Record> {
        if !self.runs.borrow().contains_key(id) {
            return Err(Error::Injected);
        }
        self.act(|| self.record_of(id))
    }

    fn runs_after(&self, id: Option<&str>) -> Done<Vec<Record>> {
        self.act(|| {
            let runs = self.runs.borrow();
            let newer = runs.keys().rev().take_while(|other| Some(other.as_str()) != id);
            newer.map(|id| self.record_of(id)).collect()
        })
    }

    fn all_runs(&self) -> Done<Vec<Record>> {
        self.runs_after(None)
    }

    fn claim(&self, id: &str) -> Done<Claim> {
        self.state(id).map(Claim)
    }

    fn enter(&self, run: &mut Claim, event: Event) -> Done<()> {
        self.act(|| {
            let mut runs = self.runs.borrow_mut();
            let sim = runs.get_mut(&run.0.start.id).unwrap();
            run::record(&mut sim.state, &mut sim.journal, event).unwrap();
            run.0 = sim.state.clone();
        })
    }

    fn mend_views(&self, _: &Claim) -> Done<()> {
        self.act(|| ())
    }

    fn resume(&self, id: &str) -> Done<Record> {
        self.act(|| {
            if let Some(sim) = self.runs.borrow_mut().get_mut(id)
                && let Some(event) = run::resumption(&sim.state, sim.state.settings().clone())
            {
                run::record(&mut sim.state, &mut sim.journal, event).unwrap();
            }
            self.drive(id)
        })?
    }

    fn follow_up(
        &self,
        earlier: &State,
        _: &str,
        on: Foundation,
        feedback: Feedback,
    ) -> Done<Record> {
        self.act(|| {
            let start = Start::follow_up(draft(), earlier, on, Some(feedback));
            let start = start.unwrap();
            let word = format!("answer{}", self.started.get());
            let turn = edit(&with_word(&start.parent().tree, &word));
            self.start(start, turn, vec![pass()])
        })?
    }

    fn prove(&self, start: Start, notes: Vec<String>) -> Done<Record> {
        self.act(|| {
            self.warnings.borrow_mut().extend(notes);
            let merged = start.parent().tree.clone();
            let sound = words(&merged).into_iter().filter(|word| !["red", "<<<"].contains(word));
            let turn = match self.resolver.take() {
                Resolver::Mends => edit(&tree(sound.chain(["mended"]))),
                Resolver::ChangesNothing => say("No."),
                Resolver::DropsTheChange => edit(&start.base.tree),
            };
            let review = if words(&merged).contains("ugly") { block("It is ugly") } else { pass() };
            self.start(start, turn, vec![review])
        })?
    }

    fn asks_for_the_sandbox(&self) -> bool {
        self.current_settings().is_some_and(|settings| settings.sandbox)
    }

    fn tell(&self, progress: Progress) {
        if let Progress::Warning(text) = progress {
            self.warnings.borrow_mut().push(text);
        }
    }

    fn mask(&self, text: &str) -> String {
        text.replace("hunter2", "[masked]")
    }
}

impl Target for Repository {
    type Lock = ();

    fn check_identity(&self) -> Done<()> {
        self.act(|| ())
    }

    fn wait_for_other_landings(&self) -> Done<()> {
        self.act(|| ())
    }

    fn current_settings(&self) -> Option<Settings> {
        self.settings_read.set(self.settings_read.get() + 1);
        Some(self.settings.clone())
    }

    /// A tree with the word `strict` has a `loope.toml`, which asks for one more check.
    fn settings_in(&self, commit: &Base, _: &str) -> Done<Option<BranchSettings>> {
        let mut branch = BranchSettings::default();
        branch.settings.checks = vec![STRICT.into()];
        self.act(|| words(&commit.tree).contains(STRICT).then_some(branch))
    }

    fn check_the_way(&self, _: &str, _: &Base, tree: &TreeId) -> Done<()> {
        match self.act(|| self.edited.get())? {
            Some(word) if words(tree).contains(word) => {
                Err(HandoverError::EditsInTheWay { paths: vec![word.into()] }.into())
            }
            _ => Ok(()),
        }
    }

    fn overlay(&self, onto: &TreeId, from: &TreeId, _: &[String]) -> Done<TreeId> {
        let resolution = words(from).into_iter().filter(|word| *word == "mended");
        self.act(|| tree(words(onto).into_iter().filter(|word| *word != "<<<").chain(resolution)))
    }

    fn commit_as_user(&self, new: NewCommit) -> Done<CommitId> {
        let parent = self.find(new.parents[0]).unwrap();
        let commit = self.act(|| self.store(&parent, new.tree.clone(), new.message).commit)?;
        self.authors.borrow_mut().extend(new.author_of.map(|of| (commit.clone(), of.clone())));
        Ok(commit)
    }

    fn move_branch(&self, branch: &str, from: &Base, to: &Base, _: &str) -> Done<bool> {
        self.check_the_way(branch, from, &to.tree)?;
        self.act(|| {
            if self.top(branch) != *from {
                return false;
            }
            assert!(self.has(&to.commit, &from.commit), "a branch only moves forward");
            self.branches.borrow_mut().insert(branch.into(), to.clone());
            true
        })
    }
}

pub(super) struct Snapshot(TreeId);

impl AsRef<TreeId> for Snapshot {
    fn as_ref(&self) -> &TreeId {
        &self.0
    }
}

impl CheckoutFiles for Repository {
    type Snapshot = Snapshot;

    fn snapshot(&self) -> Done<Snapshot> {
        self.act(|| Snapshot(self.files.borrow().clone()))
    }

    fn back_up(&self, _: &TreeId, _: &Start) -> Done<()> {
        self.act(|| ())
    }

    fn write(&self, snapshot: Snapshot, tree: &TreeId, _: &str) -> Done<AppliedPaths> {
        let files = (&words(tree) ^ &words(&snapshot.0)).into_iter().map(String::from).collect();
        self.act(|| self.files.replace(tree.clone()))?;
        Ok(AppliedPaths { files, ..AppliedPaths::default() })
    }

    fn mark_applied(&self, run: &Claim) -> Done<()> {
        self.act(|| self.applied.borrow_mut().push(run.0.start.id.clone()))
    }
}
