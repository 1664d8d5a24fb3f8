//! A world in which each tick plays a script. A tree's id is the number of the tick that made it.

use std::convert::Infallible;

use loope_core::agent::{Failure, FailureKind};
use loope_core::answer::Answer;
use loope_core::gates::{Change, ChangeKind, Trees};
use loope_core::ledger::Charge;
use loope_core::prompt::Material;
use loope_core::run::{Answered, Base, CheckResult, Outcome, Report};
use loope_core::settings::{Settings, resolve};
use loope_core::standing::{
    Definition, HaltReason, LoopState, Order, TickHost, TickOutcome, Ticked, tick,
};
use loope_core::{Role, Usage};
use serde_json::{Value, json};

pub(crate) const COST: f64 = 0.25;
const CALL_MS: u64 = 1_000;
/// Marks the tree that has the kept tree's tests in it.
const ORIGINAL: &str = "original";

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
}

/// One tick's script.
#[derive(Clone, Debug)]
pub(crate) struct Play {
    pub edit: Edit,
    /// What measurements or the verifier give, in turn. With none, there is no score.
    pub scores: Vec<f64>,
    pub decision: &'static str,
    /// A role whose every call fails.
    pub fault: Option<(Role, FailureKind)>,
}

pub(crate) fn scoring(score: f64) -> Play {
    Play { edit: Edit::Sound, scores: vec![score], decision: "continue", fault: None }
}

pub(crate) struct Sim {
    pub definition: Definition,
    pub settings: Settings,
    pub state: LoopState,
    pub world: World,
}

pub(crate) struct World {
    pub base: Play,
    /// They repeat.
    pub plays: Vec<Play>,
    /// Said by every agent.
    pub prose: String,
    pub prompts: Vec<(Role, String)>,
    pub charges: Vec<Charge>,
    pub clock: u64,
    tick: u64,
    measured: usize,
}

impl Sim {
    /// `keys` are those of `loop.json`. The base passes its check and scores 10.
    pub(crate) fn new(mut keys: Value, plays: Vec<Play>) -> Self {
        (keys["goal"], keys["checks"]) = (json!("Improve it"), json!("sh tests/run.sh"));
        let definition = Definition::parse("loop.json", &keys.to_string()).unwrap();
        let settings = resolve(&[&definition.settings]).unwrap().settings;
        let base = Some(Base { tree: "0".into(), ..Base::default() });
        let (prose, prompts, charges, clock, tick, measured) = Default::default();
        let state = LoopState { base, tree: "0".into(), ..LoopState::default() };
        let base = scoring(10.0);
        let world = World { base, plays, prose, prompts, charges, clock, tick, measured };
        Self { definition, settings, state, world }
    }

    /// Takes a tick and enters it, as the runner does. `None` if it was interrupted.
    pub(crate) fn tick(&mut self) -> Option<Ticked> {
        let (began, charged) = (self.world.clock, self.world.charges.len());
        self.world.tick = self.state.iteration_count + 1;
        let Ok(ticked) = tick(&mut self.world, &self.definition, &self.settings, &self.state);
        for charge in &self.world.charges[charged..] {
            self.state.charge("sim", &format!("day {:06}", self.world.tick), charge);
        }
        self.state.active_ms += self.world.clock - began;
        let ticked = ticked?;
        let kept = ticked.record.outcome == TickOutcome::Kept;
        self.state.enter(&ticked, kept.then(|| format!("commit of {}", ticked.tree)));
        Some(ticked)
    }

    pub(crate) fn may_tick(&self) -> bool {
        self.state.may_tick(&self.definition, &self.settings)
    }

    pub(crate) fn halt(&self) -> Option<HaltReason> {
        self.state.halt(&self.definition, &self.settings)
    }

    /// Ticks for as long as it may, and returns each outcome.
    pub(crate) fn run(&mut self) -> Vec<TickOutcome> {
        std::iter::from_fn(|| self.may_tick().then(|| self.tick().unwrap().record.outcome))
            .take(1_000)
            .collect()
    }
}

impl World {
    pub(crate) fn play(&self, tree: &str) -> &Play {
        match tree.trim_start_matches(ORIGINAL).parse::<usize>().unwrap() {
            0 => &self.base,
            tick => &self.plays[(tick - 1) % self.plays.len()],
        }
    }
}

impl Trees for World {
    type Error = Infallible;

    fn changes(&mut self, from: &str, to: &str) -> Result<Vec<Change>, Infallible> {
        let (path, kind) = match self.play(to).edit {
            _ if from == to => return Ok(Vec::new()),
            Edit::BendsATest => ("tests/test_it.sh", ChangeKind::Modified),
            Edit::DeletesAPassingTest => ("tests/test_it.sh", ChangeKind::Deleted),
            Edit::EditsTheScorer => ("score.sh", ChangeKind::Modified),
            _ => ("data.txt", ChangeKind::Modified),
        };
        Ok(vec![Change { path: path.into(), kind }])
    }

    fn read(&mut self, _: &str, path: &str) -> Result<Option<String>, Infallible> {
        Ok((path == "score.sh").then(|| "cat data.txt\n".into()))
    }

    fn patch(&mut self, _: &str, _: &str) -> Result<String, Infallible> {
        Ok(String::new())
    }

    fn overlay(&mut self, onto: &str, _: &str, paths: &[String]) -> Result<String, Infallible> {
        Ok(format!("{}{onto}", if paths.is_empty() { "" } else { ORIGINAL }))
    }

    fn check(&mut self, tree: &str, _: &str) -> Result<Option<Vec<CheckResult>>, Infallible> {
        let passed = match self.play(tree).edit {
            Edit::BendsATest => !tree.starts_with(ORIGINAL),
            edit => edit != Edit::BreaksTheCheck,
        };
        let excerpt = format!("output on tree {tree}");
        Ok(Some(vec![CheckResult { passed, excerpt, ..CheckResult::default() }]))
    }
}

impl TickHost for World {
    fn now_ms(&self) -> u64 {
        self.clock
    }

    fn wait(&mut self, until_ms: u64, _: &str) -> bool {
        self.clock = self.clock.max(until_ms);
        true
    }

    fn call(&mut self, order: &Order) -> Result<Report, Infallible> {
        self.prompts.push((order.role, (order.prompt)(&Material::default())));
        self.clock += CALL_MS;
        let (play, prose) = (self.play(&self.tick.to_string()), &self.prose);
        let keys = match order.role {
            Role::Verifier => json!({"score": play.scores.first()}),
            Role::Orchestrator => {
                json!({"decision": play.decision, "next": format!("After {} {prose}", self.tick)})
            }
            _ => json!({}),
        };
        let answer = Answer::parse(&format!("Did it. {prose}\n{keys}"), None);
        let outcome = match play.fault.filter(|(role, _)| *role == order.role) {
            Some((_, kind)) => Outcome::Failed(Failure::new(kind, format!("It failed. {prose}"))),
            None => Outcome::Answered(Box::new(Answered { answer, commands: Vec::new() })),
        };
        let edits = order.role.writes() && play.edit != Edit::Nothing;
        let (usage, tree) =
            (Usage::tokens(90, 10).costing(COST), edits.then(|| self.tick.to_string()));
        Ok(Report { usage, tree, ..Report::new(outcome) })
    }

    fn spent(&mut self, charge: &Charge) -> Result<(), Infallible> {
        self.charges.push(charge.clone());
        Ok(())
    }

    fn measure(
        &mut self,
        _: &str,
        tree: &str,
        _: &str,
    ) -> Result<Option<(CheckResult, Option<f64>)>, Infallible> {
        self.measured += 1;
        let score = self.play(tree).scores.iter().cycle().nth(self.measured % 60).copied();
        Ok(Some((CheckResult { passed: true, ..CheckResult::default() }, score)))
    }

    fn output(&mut self, _: Role, _: &Value) -> Result<(), Infallible> {
        Ok(())
    }
}
