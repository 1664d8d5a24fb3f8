//! A project in memory, whose batches run each task as a whole run on the simulated host.
//!
//! A tree is a set of words, and a task adds the last word of its title: "Add a" adds `a`. The
//! checks fail with `red`, and the implementer of `nothing` changes nothing.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

use loope_core::agent::FailureKind;
use loope_core::batch::machine::{self, Assignment, BatchRequest, Register, TaskPath, Workers};
use loope_core::batch::{BatchError, BatchRecord, TaskRecord};
use loope_core::git::{Base, CommitId, TreeId};
use loope_core::issue::IssueError;
use loope_core::landing::{Commit, HandoverError};
use loope_core::naming::run_id;
use loope_core::project::StartError;
use loope_core::record::{EarlierWork, Record};
use loope_core::run::{self, Event, Kind, RunError, Shared, Start, State};
use loope_core::settings::{Layer, SettingsError};
use loope_core::step::Step;
use loope_core::{Progress, tasks};

use super::github::Hub;
use crate::runs::sim::*;

#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Failed {
    #[error(transparent)]
    Batch(#[from] BatchError),
    #[error(transparent)]
    Settings(#[from] SettingsError),
    #[error(transparent)]
    Start(#[from] StartError),
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Handover(#[from] HandoverError),
    #[error(transparent)]
    Issue(#[from] IssueError),
    #[error("{0}: {1}")]
    InTask(String, Box<Failed>),
    #[error("run {0} had to stop")]
    Halted(String),
    #[error("refused before the start")]
    Preflight,
    #[error("a fault")]
    Fault,
}

pub(super) type Done<T> = Result<T, Failed>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Strike {
    /// This act fails.
    Error,
    /// This act fails, and so do all later ones.
    Kill,
    Cancel,
}

/// What the agents do beyond the words in their tasks.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Mood {
    #[default]
    Content,
    /// The review of a whole plan blocks until its implementer adds `glue`.
    WantsGlue,
    /// That review always blocks.
    NeverContent,
    /// The implementer of a landing changes nothing.
    MendsNoMerge,
    /// `codex` fails with a login error.
    LoggedOut,
}

/// All that outlives a batch's process, apart from its runs.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Stored {
    pub commits: BTreeMap<String, Commit>,
    pub branches: BTreeMap<String, CommitId>,
    /// The remote's branches, which are always fetched.
    pub remote: BTreeMap<String, CommitId>,
    /// The state of the pull request from each branch that has one.
    pub requests: BTreeMap<String, EarlierWork>,
    pub register: Register,
    pub locks: BTreeSet<String>,
    pub news: BTreeSet<String>,
    pub reports: BTreeMap<String, String>,
}

#[derive(Default)]
pub(super) struct Project {
    pub stored: RefCell<Stored>,
    pub hub: RefCell<Hub>,
    /// Oldest first. `None` once it has been cleaned away.
    runs: RefCell<Vec<Option<Rc<RefCell<Sim>>>>>,
    /// By path. Git tracks them if `tracks_files` is set.
    pub files: RefCell<BTreeMap<String, String>>,
    pub tracks_files: bool,
    pub has_uncommitted_work: Cell<bool>,
    pub mood: Cell<Mood>,
    /// The batch that another process is running.
    pub busy: RefCell<Option<String>>,
    /// What another process does between the next batch's admission and its claim.
    pub before_the_claim: Cell<Option<fn(&Project)>>,
    /// Shuffles the order in which tasks take their steps.
    pub seed: u64,
    /// Strikes at the act with this number. Those of the runs' hosts count too.
    pub fault: Cell<Option<(usize, Strike)>>,
    pub acts: Cell<usize>,
    /// The numbers of the acts that were the batch's or a landing's, and not a run's.
    pub own_acts: RefCell<Vec<usize>>,
    /// How often an agent has been called.
    pub calls: Cell<usize>,
    pub told: RefCell<Vec<Progress>>,

    pub is_cancelled: Cell<bool>,
    pub is_landing: Cell<bool>,
    pub shared: RefCell<Shared>,
    assigned: RefCell<Vec<(usize, Assignment)>>,
    finished: RefCell<VecDeque<(usize, TaskRecord)>>,
}

pub(super) fn words(tree: &str) -> BTreeSet<&str> {
    tree.split('+').collect()
}

pub(super) fn tree<'a>(words: impl IntoIterator<Item = &'a str>) -> TreeId {
    TreeId::new(Vec::from_iter(BTreeSet::from_iter(words)).join("+"))
}

/// A plan whose `tasks` are like `c:a,b`: an id, and those that it comes after.
pub(super) fn plan(title: &str, tasks: &str) -> String {
    let task = |task: &str| {
        let (id, after) = task.split_once(':').unwrap_or((task, "none"));
        format!("## Task {id}: Add {id}\nAfter: {after}\n")
    };
    format!("# {title}\nSell things.\n{}", tasks.split(' ').map(task).collect::<String>())
}

/// JSON Lines with a task for each of `ids`.
pub(super) fn list(ids: &str) -> String {
    ids.split(' ')
        .map(|id| format!("{{\"id\": \"{id}\", \"requirement\": \"Add {id}\"}}\n"))
        .collect()
}

fn behave(mood: Mood, state: &State, step: &Step) -> Reply {
    let has = words(&step.plan.tree);
    let is_last_review = matches!(state.start.kind, Kind::PlanReview(_));
    if !step.plan.role.writes() {
        return match mood {
            Mood::LoggedOut if step.agent().unwrap().name() == "codex" => fail(FailureKind::Login),
            Mood::WantsGlue if is_last_review && !has.contains("glue") => block("no glue"),
            Mood::NeverContent if is_last_review => block("no glue"),
            _ => pass(),
        };
    }
    let title = state.start.requirement.lines().next().unwrap();
    let own = title.rsplit(' ').next().unwrap();
    if state.start.kind.is_landing() && mood != Mood::MendsNoMerge {
        edit(&tree(has.into_iter().filter(|word| *word != "red").chain(["mended"])))
    } else if state.start.kind.is_landing() || own == "nothing" {
        say("No.")
    } else {
        edit(&tree(has.into_iter().chain([if is_last_review { "glue" } else { own }])))
    }
}

impl Project {
    /// Its `main` has the tree `0`.
    pub(super) fn with(path: &str, text: &str) -> Self {
        let project = Self::default();
        let root = project.commit(Base::default(), tree(["0"]), "Start");
        project.stored.borrow_mut().branches.insert("main".into(), root);
        project.write(path, text);
        project
    }

    pub(super) fn write(&self, path: &str, text: &str) {
        self.files.borrow_mut().insert(path.into(), text.into());
    }

    pub(super) fn batch(&self, path: &str) -> Done<BatchRecord> {
        self.batch_with(path, |_| ())
    }

    /// One `loope batch`, with three jobs and one check.
    pub(super) fn batch_with(
        &self,
        path: &str,
        set: impl FnOnce(&mut BatchRequest),
    ) -> Done<BatchRecord> {
        let mut request = BatchRequest {
            path: TaskPath { resolved: path.into(), given: path.into() },
            file: tasks::from_file(path, &self.files.borrow()[path], None).unwrap(),
            configured: vec![Layer::default().with("checks", "make test")],
            jobs: 3,
            ..BatchRequest::default()
        };
        set(&mut request);
        self.told.take();
        let record = machine::run(self, &mut &*self, request);
        self.fault.take();
        self.is_cancelled.take();
        record
    }

    /// Does one act that may fail.
    pub(super) fn act<T>(&self, act: impl FnOnce(&mut Stored) -> T) -> Done<T> {
        self.acts.set(self.acts.get() + 1);
        self.own_acts.borrow_mut().push(self.acts.get());
        match self.fault.get() {
            Some((at, Strike::Error)) if at == self.acts.get() => return Err(Failed::Fault),
            Some((at, Strike::Kill)) if at <= self.acts.get() => return Err(Failed::Fault),
            Some((at, Strike::Cancel)) if at == self.acts.get() => self.is_cancelled.set(true),
            _ => {}
        }
        Ok(act(&mut self.stored.borrow_mut()))
    }

    pub(super) fn commit(&self, parent: Base, tree: TreeId, message: &str) -> CommitId {
        let commits = &mut self.stored.borrow_mut().commits;
        let id = CommitId::new(format!("c{}", commits.len()));
        commits.insert(
            id.to_string(),
            Commit { id: id.clone(), tree, message: message.into(), parent, ..Commit::default() },
        );
        id
    }

    pub(super) fn base_at(&self, commit: &CommitId) -> Base {
        let tree = self.stored.borrow().commits[&**commit].tree.clone();
        Base { commit: commit.clone(), tree, uncommitted: false }
    }

    pub(super) fn tip_of(&self, branch: &str) -> Option<Base> {
        let commit = self.stored.borrow().branches.get(branch)?.clone();
        Some(self.base_at(&commit))
    }

    /// `commit` and those below it.
    pub(super) fn log(&self, commit: &CommitId) -> Vec<Commit> {
        let commits = &self.stored.borrow().commits;
        let parent = |commit: &&Commit| commits.get(&*commit.parent.commit);
        std::iter::successors(commits.get(&**commit), parent).cloned().collect()
    }

    /// The tree at the tip of `branch`, and how many commits it has above the first.
    pub(super) fn work_on(&self, branch: &str) -> (String, usize) {
        let tip = self.tip_of(branch).unwrap();
        (tip.tree.to_string(), self.log(&tip.commit).len() - 1)
    }

    pub(super) fn run(&self, id: &str) -> Rc<RefCell<Sim>> {
        let number: usize = id[..4].parse().unwrap();
        self.runs.borrow()[number - 1].clone().unwrap()
    }

    /// Newest first.
    pub(super) fn records(&self) -> Vec<Record> {
        let runs = self.runs.borrow();
        runs.iter().rev().flatten().map(|sim| self.record(&sim.borrow().state.start.id)).collect()
    }

    pub(super) fn record(&self, id: &str) -> Record {
        let mut record = self.run(id).borrow().record();
        if record.stop_reason.is_none() {
            record.mark_dead();
        }
        record
    }

    pub(super) fn clean(&self) {
        self.runs.borrow_mut().fill(None);
    }

    pub(super) fn begin(&self, start: Start) -> Done<Record> {
        self.act(|_| ())?;
        let id = run_id(self.runs.borrow().len() as u32 + 1, &start.name());
        let sim = Sim::starting(|own| *own = start.stored_as(id.clone(), id.clone()));
        self.runs.borrow_mut().push(Some(Rc::new(RefCell::new(sim))));
        self.drive(&id)
    }

    pub(super) fn enter(&self, id: &str, event: Event) {
        let run = self.run(id);
        let sim = &mut *run.borrow_mut();
        run::record(&mut sim.state, &mut sim.journal, event).unwrap();
    }

    pub(super) fn take_up(&self, id: &str, limits: &Layer) -> Done<Record> {
        self.act(|_| ())?;
        let state = self.run(id).borrow().state.clone();
        if let Some(event) = run::resumption(&state, limits.change_limits(state.settings())?) {
            self.enter(id, event);
        }
        self.drive(id)
    }

    pub(super) fn drive(&self, id: &str) -> Done<Record> {
        let run = self.run(id);
        let mood = self.mood.get();
        let sim = run.replace(Sim::from_lines(&[]));
        run.replace(sim.behaving(move |state, step| behave(mood, state, step)));
        loop {
            // Another task may do all of its work between two steps of this one.
            if !self.is_landing.get() && self.roll(6) == 0 {
                self.carry_out_any();
            }
            let goes_on = self.advance(&mut run.borrow_mut());
            self.keep_result(&mut run.borrow_mut());
            if !goes_on.map_err(|_| Failed::Halted(id.into()))? {
                return Ok(self.record(id));
            }
        }
    }

    /// One step of a run, under the batch's caps and its fault.
    fn advance(&self, sim: &mut Sim) -> Result<bool, String> {
        let acts_before = sim.world.acts;
        let calls_before = sim.world.calls.len();
        let lines_before = sim.journal.lines.len();
        sim.world.fault = match self.fault.get() {
            Some((at, Strike::Kill)) if at <= self.acts.get() => return Err("killed".into()),
            Some((at, strike)) if at > self.acts.get() => {
                let fault = if strike == Strike::Cancel { Fault::Cancel } else { Fault::Error };
                Some((acts_before + at - self.acts.get(), fault))
            }
            _ => None,
        };
        sim.world.now = machine::BatchPort::now(self);
        let goes_on = sim.advance();
        self.is_cancelled.set(sim.world.now.cancelled);
        self.acts.set(self.acts.get() + sim.world.acts - acts_before);
        self.calls.set(self.calls.get() + sim.world.calls.len() - calls_before);
        for entry in read(&sim.journal.lines[lines_before..]) {
            self.shared.borrow_mut().see(&entry.event);
        }
        goes_on
    }

    /// Stores the commit that the run has made, under the run's id. The host names a commit by its
    /// tree alone, so two runs' results could share a name.
    fn keep_result(&self, sim: &mut Sim) {
        let Some(message) = sim.world.messages.last() else { return };
        let start = &sim.state.start;
        let parent = if start.kind.is_landing() { &start.base } else { start.parent() };
        let commit = Commit {
            id: CommitId::new(&*start.id),
            tree: TreeId::new(sim.record().tree),
            message: message.clone(),
            parent: parent.clone(),
            ..Commit::default()
        };
        if let Some(delivery) = &mut sim.state.delivery {
            delivery.commit = Some(commit.id.clone());
        }
        self.stored.borrow_mut().commits.insert(commit.id.to_string(), commit);
    }

    fn roll(&self, sides: usize) -> usize {
        mix(&[self.seed, self.acts.get() as u64]) as usize % sides
    }

    fn carry_out_any(&self) {
        let waiting = self.assigned.borrow().len();
        if waiting > 0 {
            let (number, assignment) = self.assigned.borrow_mut().remove(self.roll(waiting));
            let record = assignment.carry_out(self);
            self.finished.borrow_mut().push_back((number, record));
        }
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        let warning = |progress: &Progress| match progress {
            Progress::Warning(text) => Some(text.clone()),
            _ => None,
        };
        self.told.borrow().iter().filter_map(warning).collect()
    }
}

impl Workers for &Project {
    fn assign(&mut self, number: usize, assignment: Assignment) {
        self.assigned.borrow_mut().push((number, assignment));
    }

    fn wait(&mut self) -> Option<(usize, TaskRecord)> {
        if self.finished.borrow().is_empty() {
            self.carry_out_any();
        }
        self.finished.borrow_mut().pop_front()
    }
}

/// Each row's outcome, such as `Landed, Blocked`.
pub(super) fn outcomes(batch: &BatchRecord) -> String {
    Vec::from_iter(batch.rows().map(TaskRecord::headline)).join(", ")
}

/// Sets a flag.
pub(super) fn flag(
    key: &str,
    value: impl Into<serde_json::Value>,
) -> impl FnOnce(&mut BatchRequest) {
    move |request| request.flags = Layer::default().with(key, value)
}
