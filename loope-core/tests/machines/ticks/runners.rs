//! What a runner does around its ticks.

use std::cell::RefCell;

use loope_core::agent::{AgentRef, Decoded};
use loope_core::git::Base;
use loope_core::host::{Called, Exit, Files, Now};
use loope_core::loops::{
    self, InFlight, LoopConfig, LoopFiles, LoopState, LoopStore, Runner, Ticked, Ticker,
};
use loope_core::project::Outline;
use loope_core::retention::Retention;
use loope_core::{Progress, Role, Usage};
use serde_json::{Value, json};

use super::sim::{Sim, scoring};
use crate::host::{COST, base};
use crate::replies::say;

struct Watched {
    sim: RefCell<Sim>,
    /// What the runner has asked for, in order.
    acts: RefCell<Vec<&'static str>>,
}

impl Watched {
    fn new(keys: Value) -> Self {
        Self { sim: Sim::new(keys, vec![scoring(11.0)]).into(), acts: RefCell::default() }
    }

    fn note(&self, act: &'static str) {
        self.acts.borrow_mut().push(act);
    }

    fn drive(&self, most_ticks: u64) -> String {
        loops::drive(self, &mut &*self, &mut Runner::new(most_ticks)).unwrap();
        self.acts.take().join(" ")
    }
}

impl LoopStore for &Watched {
    type Error = String;

    fn update(&mut self, change: impl FnOnce(&mut LoopState)) -> Result<LoopState, String> {
        let mut state = self.state()?;
        change(&mut state);
        self.sim.borrow_mut().store.update(|stored| *stored = state)
    }

    fn log(&mut self, line: &str) -> Result<(), String> {
        self.sim.borrow_mut().store.log(line)
    }

    fn collect(&mut self, retention: Retention) -> Vec<String> {
        self.sim.borrow_mut().store.collect(retention)
    }

    fn day_of(&self, ms: u64) -> String {
        self.sim.borrow().store.day_of(ms)
    }
}

impl LoopFiles for &Watched {
    fn state(&self) -> Result<LoopState, String> {
        Ok(self.sim.borrow().store.state.clone())
    }

    /// The killed call had been answered.
    fn left_by(&self, _: &AgentRef, _: &Files, _: usize) -> Result<Option<Decoded>, String> {
        self.note("settle");
        let usage = Usage::tokens(90, 10).costing(COST);
        Ok(Some(Called::without_stream(say("Done.").said, usage, Exit::Code(0)).decoded))
    }
}

impl Ticker for Watched {
    type Error = String;

    fn config(&self) -> Result<LoopConfig, String> {
        Ok(self.sim.borrow().config.clone())
    }

    fn now(&self) -> Now {
        Now::default()
    }

    fn tell(&self, _: Progress) {}

    fn preflight(&self, outline: &Outline) -> Result<(), String> {
        self.note(if outline.folder.is_some() { "check-folder" } else { "check" });
        Ok(())
    }

    fn announce(&self, _: &Outline) {
        self.note("announce");
    }

    fn pin_base(&self, _: &LoopConfig) -> Result<(String, Base), String> {
        self.note("pin");
        Ok(("sim".into(), base("0")))
    }

    fn publish(&self, _: &LoopConfig, _: &LoopState) -> Result<(), String> {
        self.note("publish");
        Ok(())
    }

    fn tick(&self, _: &LoopConfig, _: &LoopState) -> Result<Option<Ticked>, String> {
        self.note("tick");
        self.sim.borrow_mut().try_tick()
    }

    fn rest(&self, until_ms: u64) {
        assert_eq!(self.sim.borrow().store.state.rests_until_ms, Some(until_ms));
        self.note("rest");
    }

    fn collect_garbage(&self) -> Result<(), String> {
        self.note("gc");
        Err("git has no room".into())
    }
}

#[test]
fn a_runner_fixes_the_base_once_announces_once_and_checks_before_every_tick() {
    let watched = Watched::new(json!({"interval": 5}));
    assert_eq!(watched.drive(2), "check-folder announce pin publish tick rest check tick");
    assert_eq!(watched.drive(1), "publish check announce tick");
}

#[test]
fn a_runner_mends_what_a_kill_left_even_if_the_loop_is_paused() {
    let watched = Watched::new(json!({}));
    watched.drive(1);
    let spent = || watched.sim.borrow().store.state.ledger.total.usage.cost_usd.unwrap();
    let before = spent();
    let agent = AgentRef::new("claude");
    let call = InFlight { role: Role::Implementer, agent, at_ms: 0, attempt: 1 };
    watched.sim.borrow_mut().store.state.in_flight = Some(call);
    watched.sim.borrow_mut().store.state.rests_until_ms = Some(9);
    loops::pause(&mut &watched).unwrap();

    assert_eq!(watched.drive(1), "settle publish");
    let state = (&watched).state().unwrap();
    assert_eq!((state.in_flight, state.rests_until_ms, spent()), (None, None, before + COST));
}

#[test]
fn git_is_tidied_after_every_hundredth_tick_and_its_failure_stops_nothing() {
    let watched = Watched::new(json!({"max_iterations": 0, "plateau": 0}));
    watched.sim.borrow_mut().store.state.iteration_count = 98;
    assert!(watched.drive(3).ends_with("tick check tick gc check tick"));
}
