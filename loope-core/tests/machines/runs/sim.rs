//! One run on the simulated host.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use loope_core::Role;
use loope_core::agent::{AgentRef, FailureKind};
use loope_core::record::{Record, StopReason};
use loope_core::run::{self, Draft, Entry, Event, Journal, Places, Start, State};
use loope_core::settings::Settings;
use loope_core::step::{Attempt, Step};

pub(crate) use crate::host::*;
pub(crate) use crate::replies::*;
pub(crate) use crate::seeds::*;

pub(crate) const BASE: &str = "red-base";

pub(crate) fn edit(tree: &str) -> Reply {
    say("Edited.").leaving(tree)
}

pub(crate) fn pass() -> Reply {
    say("VERDICT: PASS")
}

pub(crate) fn block(finding: &str) -> Reply {
    say(&serde_json::json!({"verdict": "block", "findings": [finding]}).to_string())
}

pub(crate) fn ask(question: &str) -> Reply {
    say(&serde_json::json!({"question": question}).to_string())
}

pub(crate) fn dispute() -> Reply {
    say(r#"{"disputes": [{"id": "F1", "reason": "it is checked upstream"}]}"#)
}

/// Whether an attempt came to an end of its own.
pub(crate) fn is_finished(attempt: &&Attempt) -> bool {
    attempt.report.is_some() && attempt.failure().is_none_or(|f| f.kind != FailureKind::Interrupted)
}

/// When a [`Witness`] is shown an event.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Moment {
    BeforeItIsWritten,
    AfterItIsWritten,
}

/// Sees each event on its way into the journal. Its error stands for a kill at that moment.
type Witness = Box<dyn Fn(&Event, Moment) -> Result<(), String>>;

pub(crate) struct Lines {
    clock: Rc<Cell<u64>>,
    pub lines: Vec<String>,
    pub inbox: Vec<String>,
    pub witness: Witness,
    /// What the lines add up to, for the agents to go by.
    state: Rc<RefCell<State>>,
}

impl Journal for Lines {
    type Error = String;

    fn append(&mut self, event: Event) -> Result<Entry, String> {
        (self.witness)(&event, Moment::BeforeItIsWritten)?;
        let entry = Entry { at_ms: self.clock.get(), event };
        self.lines.push(serde_json::to_string(&entry).map_err(|error| error.to_string())?);
        self.state.borrow_mut().fold(&entry);
        (self.witness)(&entry.event, Moment::AfterItIsWritten)?;
        Ok(entry)
    }

    fn message(&mut self, taken: usize) -> Result<Option<String>, String> {
        Ok(self.inbox.get(taken).cloned())
    }

    fn commit(&mut self, _: &State) -> Result<(), String> {
        Ok(())
    }
}

pub(crate) fn read(lines: &[String]) -> Vec<Entry> {
    lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub(crate) struct Sim {
    pub world: World,
    pub journal: Lines,
    pub state: State,
    scripts: BTreeMap<String, Vec<Reply>>,
    host: SimHost,
    /// Those of the process that is working on the run, if one is.
    places: Option<Places<SimHost>>,
}

/// A requirement with one check.
pub(crate) fn draft() -> Draft {
    let mut draft = Draft { requirement: "Make it 42".into(), ..Draft::default() };
    draft.settings.checks = vec!["make test".into()];
    draft
}

pub(crate) fn agents(names: &[&str]) -> Vec<AgentRef> {
    names.iter().map(|name| AgentRef::new(name)).collect()
}

impl Sim {
    /// A run with one check, in which `claude` gets it right at once and `codex` passes it.
    pub(crate) fn new(set: impl FnOnce(&mut Settings)) -> Self {
        Self::starting(|start| set(&mut start.settings))
    }

    pub(crate) fn starting(set: impl FnOnce(&mut Start)) -> Self {
        let mut start = Start::run(draft(), base(BASE));
        set(&mut start);
        start.settings.validate().unwrap();
        let mut sim = Self::from_lines(&[]).agent("claude", [edit("a")]).agent("codex", [pass()]);
        run::record(&mut sim.state, &mut sim.journal, Event::Started(Box::new(start))).unwrap();
        sim.fit_the_world();
        sim
    }

    pub(crate) fn from_lines(lines: &[String]) -> Self {
        let state = State::replay(&read(lines));
        let clock = Rc::new(Cell::new(state.updated_at_ms));
        let journal = Lines {
            clock,
            lines: lines.to_vec(),
            inbox: Vec::new(),
            witness: Box::new(|_, _| Ok(())),
            state: RefCell::new(state.clone()).into(),
        };
        let world = World::new(journal.clock.clone(), |_| unreachable!());
        let mut sim = Self {
            world,
            journal,
            state,
            scripts: BTreeMap::new(),
            host: SimHost::default(),
            places: None,
        };
        sim.fit_the_world();
        sim
    }

    fn fit_the_world(&mut self) {
        let settings = self.state.settings();
        self.world.last_check = settings.checks.last().cloned().unwrap_or_default();
        self.world.base_tree = self.state.start.base.tree.clone();
        self.world.checkout = settings.in_place.then(|| self.state.tree.clone());
    }

    /// The agent's replies, in turn. The last repeats.
    pub(crate) fn agent(mut self, name: &str, replies: impl Into<Vec<Reply>>) -> Self {
        self.scripts.insert(name.into(), replies.into());
        let scripts = self.scripts.clone();
        self.behaving(move |state, step| {
            let attempts = state.steps.iter().flat_map(|step| &step.attempts);
            let paid =
                |a: &&Attempt| a.report.as_ref().is_some_and(|it| it.usage.total_tokens() > 0);
            let earlier = attempts.filter(paid).filter(|a| a.agent.as_ref() == step.agent());
            let script = &scripts[step.agent().unwrap().name()];
            script[earlier.count().min(script.len() - 1)].clone()
        })
    }

    pub(crate) fn behaving(mut self, behave: impl Fn(&State, &Step) -> Reply + 'static) -> Self {
        let state = self.journal.state.clone();
        self.world.agents = Box::new(move |call| {
            let state = state.borrow();
            behave(&state, state.step(call.step).unwrap())
        });
        self
    }

    /// Does `work` with the run's host, outside of any of the run's own steps.
    pub(crate) fn with_a_host<T>(
        &mut self,
        work: impl FnOnce(&mut State, &mut SimHost, &mut Lines) -> T,
    ) -> T {
        self.host.with(&mut self.world, |host| work(&mut self.state, host, &mut self.journal))
    }

    /// Keeps only what the next process would find.
    pub(crate) fn end_the_process(&mut self) {
        self.state = self.journal.state.borrow().clone();
        self.world.now.cancelled = false;
        self.places = None;
    }

    /// One decision or action. False once the run has stopped.
    pub(crate) fn advance(&mut self) -> Result<bool, String> {
        self.host.with(&mut self.world, |host| {
            let mut places = match self.places.take() {
                Some(places) => places,
                None => {
                    let checkout = host.open_checkout();
                    run::places(&self.state, host, checkout)?
                }
            };
            let goes_on = run::advance(&mut self.state, host, &mut places, &mut self.journal)?;
            if goes_on {
                self.places = Some(places);
            }
            Ok(goes_on)
        })
    }

    pub(crate) fn try_drive(&mut self) -> Result<StopReason, String> {
        while self.advance()? {}
        let record = self.record();
        let delivered = (record.iterations > 0).then(|| format!("of-{}", record.tree));
        assert_eq!(record.commit, delivered, "another tree was delivered");
        Ok(record.stop_reason.unwrap())
    }

    pub(crate) fn drive(&mut self) -> StopReason {
        self.try_drive().unwrap()
    }

    /// Takes the run up as another process would, ten minutes later.
    pub(crate) fn take_up(&mut self, event: Event) -> StopReason {
        assert_eq!(State::replay(&read(&self.journal.lines)), self.state);
        self.world.clock.set(self.world.clock.get() + 600_000);
        self.world.now.cancelled = false;
        self.places = None;
        run::record(&mut self.state, &mut self.journal, event).unwrap();
        self.drive()
    }

    pub(crate) fn resume(&mut self, set: impl FnOnce(&mut Settings)) -> StopReason {
        let mut settings = self.state.settings().clone();
        set(&mut settings);
        self.take_up(run::resumption(&self.state, settings).expect("it cannot be resumed"))
    }

    pub(crate) fn approve(&mut self, message: Option<&str>) -> StopReason {
        self.take_up(run::approval(&self.state, message, None).unwrap())
    }

    pub(crate) fn reject(&mut self, message: Option<&str>) -> StopReason {
        self.take_up(run::rejection(&self.state, message, None).unwrap())
    }

    pub(crate) fn record(&self) -> Record {
        self.state.record()
    }

    /// The steps' roles by their first letters: `icr` is implementer, check, reviewer.
    pub(crate) fn steps(&self) -> String {
        self.state.steps.iter().map(|step| &step.plan.role.as_str()[..1]).collect()
    }

    /// Such as `F1 defect open`.
    pub(crate) fn findings(&self) -> Vec<String> {
        self.state.findings.iter().map(|f| format!("{} {} {}", f.id, f.severity, f.state)).collect()
    }

    pub(crate) fn calls(&self, role: Role) -> Vec<&Seen> {
        self.world.calls.iter().filter(|call| call.role == role).collect()
    }

    pub(crate) fn prompt(&self, role: Role, nth: usize) -> &str {
        &self.calls(role)[nth].prompt
    }
}
