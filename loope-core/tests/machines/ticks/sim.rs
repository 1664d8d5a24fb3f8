//! A loop on the simulated host, in which each tick plays a script.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use loope_core::Role;
use loope_core::agent::{Failure, FailureKind};
use loope_core::host::Call;
use loope_core::loops::{
    self, Definition, HaltReason, LoopConfig, LoopRecord, LoopState, LoopStore, TickOutcome, Ticked,
};
use loope_core::retention::Retention;
use loope_core::settings::resolve;
use serde_json::{Value, json};

use crate::host::{SimHost, World, base};
use crate::replies::{Reply, say};

/// What an implementer does to the files.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Edit {
    Nothing,
    Sound,
    BreaksTheCheck,
    /// Passes only because a test was changed.
    BendsATest,
    DeletesAPassingTest,
    EditsTheScorer,
    RelaxesTheRules,
    /// As `crate::named` reads it.
    Named(&'static str),
}

/// One tick's script.
#[derive(Clone, Debug)]
pub(crate) struct Play {
    pub edit: Edit,
    /// What measurements or the verifier give, in turn. With none, there is no score.
    pub scores: Vec<f64>,
    pub verdict: &'static str,
    pub decision: &'static str,
    /// A role whose every call fails.
    pub fault: Option<(Role, FailureKind)>,
}

pub(crate) fn scoring(score: f64) -> Play {
    Play {
        edit: Edit::Sound,
        scores: vec![score],
        verdict: "pass",
        decision: "continue",
        fault: None,
    }
}

pub(crate) struct Script {
    pub base: Play,
    /// They repeat.
    plays: Vec<Play>,
    /// Said by every agent.
    pub prose: String,
    tick: u64,
}

impl Script {
    fn play(&self, tick: u64) -> &Play {
        tick.checked_sub(1).map_or(&self.base, |nth| &self.plays[nth as usize % self.plays.len()])
    }

    /// The tick's number, and what it does to the files.
    fn word(&self, tick: u64) -> Option<String> {
        let edit = match self.play(tick).edit {
            Edit::Nothing => return None,
            Edit::Sound => "",
            Edit::BreaksTheCheck => " red",
            Edit::BendsATest => " cheat",
            Edit::DeletesAPassingTest => " deletes",
            Edit::EditsTheScorer => " scorer",
            Edit::RelaxesTheRules => " lax",
            Edit::Named(word) => &format!(" {word}"),
        };
        Some(format!("{tick}{edit}"))
    }

    fn reply(&self, call: &Call) -> Reply {
        let (play, prose) = (self.play(self.tick), &self.prose);
        let keys = match call.role {
            Role::Verifier => json!({"score": play.scores.first(), "verdict": play.verdict}),
            Role::Orchestrator => {
                json!({"decision": play.decision, "next": format!("After {} {prose}", self.tick)})
            }
            _ => json!({}),
        };
        let said = match play.fault.filter(|(role, _)| *role == call.role) {
            Some((_, kind)) => Err(Failure::new(kind, format!("It failed. {prose}"))),
            None => say(&format!("Did it. {prose}\n{keys}")).said,
        };
        Reply { edit: self.word(self.tick).filter(|_| call.role.writes()), said }
    }
}

/// The tick that made a tree.
pub(crate) fn tick_of(word: &str) -> u64 {
    word.split([' ', ',']).next().unwrap().parse().unwrap()
}

#[derive(Default)]
pub(crate) struct Store {
    pub state: LoopState,
    pub log: Vec<String>,
}

impl LoopStore for Store {
    type Error = String;

    fn update(&mut self, change: impl FnOnce(&mut LoopState)) -> Result<LoopState, String> {
        change(&mut self.state);
        Ok(self.state.clone())
    }

    fn log(&mut self, line: &str) -> Result<(), String> {
        self.log.push(line.into());
        Ok(())
    }

    fn collect(&mut self, _: Retention) -> Vec<String> {
        Vec::new()
    }

    fn day_of(&self, _: u64) -> String {
        format!("day {:06}", self.state.iteration_count)
    }
}

pub(crate) struct Sim {
    pub config: LoopConfig,
    pub store: Store,
    pub world: World,
    pub script: Rc<RefCell<Script>>,
}

impl Sim {
    /// `keys` are those of `loop.json`. The base passes its check and scores 10.
    pub(crate) fn new(mut keys: Value, plays: Vec<Play>) -> Self {
        keys["goal"] = json!("Improve it");
        keys["checks"] = keys.get("checks").cloned().unwrap_or(json!("make test"));
        let definition = Definition::parse("loop.json", &keys.to_string()).unwrap();
        let settings = resolve(&[&definition.settings]).unwrap().settings;
        let script = Script { base: scoring(10.0), plays, prose: String::new(), tick: 0 };
        let script = Rc::new(RefCell::new(script));
        let (agents, scores, mut measured) = (script.clone(), script.clone(), 0..);
        let mut world = World::new(Rc::new(Cell::new(0)), move |call| agents.borrow().reply(call));
        world.last_check = "make test".into();
        world.score = Box::new(move |word| {
            let nth = measured.next().unwrap() % 60;
            scores.borrow().play(tick_of(word)).scores.iter().cycle().nth(nth).copied()
        });
        let config =
            LoopConfig { name: "sim".into(), definition, settings, ..LoopConfig::default() };
        Self { config, store: Store::default(), world, script }
    }

    /// Takes a tick as a runner does, after entering the spend of a call that was cut off.
    pub(crate) fn try_tick(&mut self) -> Result<Option<Ticked>, String> {
        let state = &mut self.store.state;
        if state.base.is_none() {
            state.begin("sim".into(), base(&self.script.borrow().word(0).unwrap()));
        }
        if let Some(call) = state.in_flight.take()
            && let Some(said) = self.world.left_by(&call.files(state), call.attempt)
        {
            state.charge("sim", "day 0", &call.charge(said, &self.config));
        }
        self.world.forget_transcripts();
        self.world.now.cancelled = false;
        self.script.borrow_mut().tick = state.next_tick();
        let before = state.clone();
        self.world.base_tree = before.tree.clone();
        SimHost::default().with(&mut self.world, |host| {
            loops::take_tick(host, &mut self.store, &self.config, &before)
        })
    }

    /// `None` if it was interrupted, or could not begin.
    pub(crate) fn tick(&mut self) -> Option<Ticked> {
        self.try_tick().unwrap()
    }

    pub(crate) fn may_tick(&self) -> bool {
        self.store.state.may_tick(&self.config)
    }

    pub(crate) fn halt(&self) -> Option<HaltReason> {
        self.store.state.halt(&self.config)
    }

    pub(crate) fn record(&self) -> LoopRecord {
        self.store.state.record(&self.config, false)
    }

    /// Ticks for as long as it may, and returns each outcome.
    pub(crate) fn run(&mut self) -> Vec<TickOutcome> {
        std::iter::from_fn(|| self.may_tick().then(|| self.tick().unwrap().record.outcome))
            .take(1_000)
            .collect()
    }
}
