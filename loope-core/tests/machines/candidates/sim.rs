//! One set, with a simulated run for each candidate, and what a person does with it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use loope_core::candidates::{self, CandidateRuns};
use loope_core::record::{Record, SetOutcome, StopReason};
use loope_core::run::{self, Event, Start, State};
use loope_core::settings::Settings;
use loope_core::step::Step;
use loope_core::{Progress, Role};

use super::port::Failed;
use super::process::Process;
pub(super) use crate::runs::sim::*;

/// What the agent of a step does, given the number of its candidate.
type Agents = Rc<dyn Fn(u32, &Step) -> Reply>;

pub(super) struct Candidate {
    pub sim: Sim,
    /// Each claim holds a clone.
    pub lock: Rc<()>,
}

/// A call that an agent was paid for.
#[derive(Clone, Debug)]
pub(super) struct Paid {
    /// `None` for the reviewer that picks among the candidates.
    pub candidate: Option<u32>,
    pub step: u32,
    pub role: Role,
    pub agent: String,
    pub prompt: String,
}

pub(super) struct SimSet {
    pub start: Start,
    pub runs: RefCell<Vec<Candidate>>,
    pub inbox: RefCell<Vec<String>>,
    pub clock: Cell<u64>,
    pub process: Rc<Process>,
    pub told: RefCell<Vec<Progress>>,
    agents: Agents,
    picker: Rc<dyn Fn(&str) -> Reply>,
    paid: Rc<RefCell<Vec<Paid>>>,
}

impl SimSet {
    /// Each candidate has one turn, in which it gets it right, and the reviewer picks none of them.
    pub(super) fn new(set: impl FnOnce(&mut Settings)) -> Self {
        let mut start = Start::run(draft(), base(BASE));
        start.settings.max_iters = 1;
        set(&mut start.settings);
        loope_core::settings::cast(&mut start.settings, false, &|_| true);
        start.settings.validate().unwrap();
        Self {
            start,
            runs: RefCell::default(),
            inbox: RefCell::default(),
            clock: Cell::default(),
            process: Rc::default(),
            told: RefCell::default(),
            agents: Rc::new(|number, step| turn_or_pass(step, edit(&format!("work{number}")))),
            picker: Rc::new(|_| say("They are all fine.")),
            paid: Rc::default(),
        }
    }

    /// With a check whose tests have names. `crate::named` says what an edit's word does to them.
    pub(super) fn with_named_tests(mut self, on: &str) -> Self {
        self.start.base = base(on);
        self.start.settings.checks = vec![crate::named::CHECK.into()];
        self
    }

    /// What each candidate's implementer does in all of its turns. The last stands for further ones.
    pub(super) fn turns(self, replies: impl Into<Vec<Reply>>) -> Self {
        let replies = replies.into();
        self.behaving(move |number, step| {
            turn_or_pass(step, replies[(number as usize).min(replies.len()) - 1].clone())
        })
    }

    pub(super) fn behaving(self, agents: impl Fn(u32, &Step) -> Reply + 'static) -> Self {
        Self { agents: Rc::new(agents), ..self }
    }

    /// What the reviewer of a comparison answers to its prompt.
    pub(super) fn picking(self, picker: impl Fn(&str) -> Reply + 'static) -> Self {
        Self { picker: Rc::new(picker), ..self }
    }

    /// Gives a new run the set's agents, and makes it part of the set's process.
    pub(super) fn cast(&self, sim: Sim) -> Sim {
        let number = sim.state.start.candidate.as_ref().map_or(1, |it| it.number);
        let agents = self.agents.clone();
        let mut sim = sim.behaving(move |_, step| agents(number, step));
        let mut own_agents = std::mem::replace(&mut sim.world.agents, Box::new(|_| unreachable!()));
        let picker = self.picker.clone();
        let paid = self.paid.clone();
        sim.world.agents = Box::new(move |call| {
            let is_a_pick = call.files.folder.starts_with("comparison/");
            paid.borrow_mut().push(Paid {
                candidate: (!is_a_pick).then_some(number),
                step: call.step,
                role: call.role,
                agent: call.agent.to_string(),
                prompt: call.prompt.clone(),
            });
            if is_a_pick { picker(&call.prompt) } else { own_agents(call) }
        });
        let process = self.process.clone();
        sim.world.other_runs = Box::new(move |now| process.shown_in(now));
        let process = self.process.clone();
        sim.journal.witness = Box::new(move |event, moment| process.witness(event, moment));
        sim
    }

    /// Does `work` in a process of its own. The next one begins ten minutes later.
    fn in_a_process<T>(&self, work: impl FnOnce() -> Result<T, Failed>) -> Result<T, Failed> {
        let result = work();
        self.process.end();
        self.runs.borrow_mut().iter_mut().for_each(|run| run.sim.end_the_process());
        self.clock.set(self.clock.get() + 600_000);
        result
    }

    pub(super) fn try_begin(&self) -> Result<String, Failed> {
        self.in_a_process(|| candidates::begin(self, self.start.clone()))
    }

    pub(super) fn begin(&self) -> StopReason {
        self.reported_on(&self.try_begin().unwrap())
    }

    /// Drives the first run as one that is in no set.
    pub(super) fn begin_alone(&self) -> StopReason {
        let drive = || Ok(self.work(vec![self.create(self.start.clone())?]));
        assert_eq!(self.in_a_process(drive), Ok(Vec::new()));
        self.record(1).stop_reason.unwrap()
    }

    /// Resumes the latest run.
    pub(super) fn try_resume(
        &self,
        message: Option<&str>,
        set: impl FnOnce(&mut Settings),
    ) -> Result<String, Failed> {
        let runs = self.states();
        let mut settings = candidates::latest_settings(&runs);
        set(&mut settings);
        let named = &runs.last().unwrap().start.id;
        self.in_a_process(|| candidates::resume(self, named, &settings, message))
    }

    pub(super) fn resume(&self, set: impl FnOnce(&mut Settings)) -> StopReason {
        self.reported_on(&self.try_resume(None, set).unwrap())
    }

    /// Gives the `answer` to the candidate that the set waits with.
    fn answer(&self, answer: impl FnOnce(&State) -> Event) -> StopReason {
        let runs = self.states();
        let named = candidates::to_answer(&runs, &self.outcome().lead);
        let event = answer(runs.iter().find(|run| run.start.id == named).unwrap());
        self.reported_on(&self.in_a_process(|| candidates::answer(self, &named, event)).unwrap())
    }

    pub(super) fn approve(&self, message: Option<&str>) -> StopReason {
        self.answer(|run| run::approval(run, message, None).unwrap())
    }

    pub(super) fn reject(&self, message: Option<&str>) -> StopReason {
        self.answer(|run| run::rejection(run, message, None).unwrap())
    }

    fn reported_on(&self, lead: &str) -> StopReason {
        let outcome = self.outcome();
        assert_eq!(outcome.lead, lead);
        outcome.stop_reason
    }

    /// From the journals' text, as another process would read them.
    pub(super) fn states(&self) -> Vec<State> {
        let runs = self.runs.borrow();
        runs.iter().map(|run| State::replay(&read(&run.sim.journal.lines))).collect()
    }

    pub(super) fn records(&self) -> Vec<Record> {
        self.runs.borrow().iter().map(|run| run.sim.record()).collect()
    }

    pub(super) fn record(&self, number: usize) -> Record {
        self.runs.borrow()[number - 1].sim.record()
    }

    pub(super) fn endings(&self) -> Vec<StopReason> {
        self.records().iter().map(|run| run.stop_reason.unwrap()).collect()
    }

    /// The outcome, if every candidate has been given the same.
    pub(super) fn settled(&self) -> Option<SetOutcome> {
        let records = self.records();
        let first = records.first()?.set_outcome()?;
        records.iter().all(|run| run.set_outcome() == Some(first)).then(|| first.clone())
    }

    pub(super) fn outcome(&self) -> SetOutcome {
        self.settled().expect("the candidates have no common outcome")
    }

    /// The tree of the candidate that stands for the set.
    pub(super) fn lead(&self) -> String {
        let lead = self.outcome().lead;
        self.records().into_iter().find(|run| run.id == lead).unwrap().tree
    }

    pub(super) fn paid(&self) -> Vec<Paid> {
        self.paid.borrow().clone()
    }

    pub(super) fn paid_turns(&self) -> Vec<Paid> {
        self.paid().into_iter().filter(|call| call.role == Role::Implementer).collect()
    }

    pub(super) fn paid_picks(&self) -> Vec<Paid> {
        self.paid().into_iter().filter(|call| call.candidate.is_none()).collect()
    }
}

pub(super) fn turn_or_pass(step: &Step, turn: Reply) -> Reply {
    if step.plan.role.judges() { pass() } else { turn }
}

/// Picks the candidate whose diff leads to the tree `word`.
pub(super) fn pick(prompt: &str, word: &str) -> Reply {
    let (before, _) = prompt.split_once(&format!("\n+{word}\n")).expect("no such diff is shown");
    let (_, label) = before.rsplit_once("Candidate ").unwrap();
    say(&format!("It is the plainest.\n{{\"pick\": \"{}\"}}", &label[..1]))
}
