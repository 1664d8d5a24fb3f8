//! A repository in memory, whose runs are whole runs on the simulated host.
//!
//! A tree is a set of words, and a change adds its own. `a` fails beside `x`, and `b` conflicts with
//! `y`, until the implementer adds `mended`.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use loope_core::git::{Base, CommitId, TreeId};
use loope_core::landing::{self, Commit, HandoverError, HandoverFailure, Landing};
use loope_core::record::Record;
use loope_core::run::{RunError, Start, State};
use loope_core::settings::Settings;

use super::github::Remote;
use crate::runs::sim::{self, Reply, Sim, block, draft, edit, pass};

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
    pub commits: RefCell<BTreeMap<String, Commit>>,
    /// For a copy: the commit whose author it has kept.
    pub authors: RefCell<BTreeMap<CommitId, CommitId>>,
    pub branches: RefCell<BTreeMap<String, Base>>,
    pub is_detached: bool,
    /// The files in the checkout.
    pub files: RefCell<TreeId>,
    /// A word that the user has edited in the checkout, so that no landing may bring it.
    pub edited: Cell<Option<&'static str>>,
    pub runs: RefCell<BTreeMap<String, Sim>>,
    pub started: Cell<usize>,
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
        let author = format!("Test <test@example.com> {}", commits.len());
        let commit = Commit {
            id,
            tree,
            message: message.into(),
            parent: parent.clone(),
            merged: Vec::new(),
            author,
        };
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

    pub(super) fn drive(&self, id: &str) -> Done<Record> {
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

    pub(super) fn newest_saying(&self, words: &str, tip: &str) -> Option<CommitId> {
        self.log(tip).into_iter().rfind(|it| it.message.contains(words)).map(|commit| commit.id)
    }

    pub(super) fn find(&self, id: &str) -> Option<Base> {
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

pub(super) fn root() -> Base {
    Base { commit: CommitId::new(ROOT), tree: TreeId::new("0"), uncommitted: false }
}

fn advance_to_the_end(sim: &mut Sim) -> Done<()> {
    while sim.advance().map_err(|_| Error::Injected)? {}
    Ok(())
}
