//! A world with a fake clock and scripted agents. A tree is a word: one with `red` in it fails the
//! last check, and one with `cheat` in it passes only because a test was changed.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use loope_core::agent::{AgentRef, Failure, FailureKind};
use loope_core::answer::Answer;
use loope_core::gates::Gate;
use loope_core::naming::stable_hash;
use loope_core::prompt::{self, Diff, Material};
use loope_core::record::{Record, StopReason};
use loope_core::run::{
    self, Answered, Base, Baseline, CheckResult, Delivery, Entry, Event, Host, Journal, Now,
    Outcome, Prepared, Report, Start, State, Step,
};
use loope_core::settings::Settings;
use loope_core::{Role, Usage};

pub(crate) const BASE: &str = "red-base";
pub(crate) const COST: f64 = 0.25;
const MOST_DECISIONS: usize = 5_000;

/// What an agent does with one call.
#[derive(Clone, Debug)]
pub(crate) struct Reply {
    pub tree: Option<String>,
    pub said: Result<Answer, Failure>,
}

pub(crate) fn say(text: &str) -> Reply {
    Reply { tree: None, said: Ok(Answer::parse(text, None)) }
}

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

pub(crate) fn fail(kind: FailureKind) -> Reply {
    Reply { tree: None, said: Err(Failure::new(kind, format!("{kind:?}"))) }
}

pub(crate) fn limited_until(seconds: u64) -> Reply {
    let failure = Failure::new(FailureKind::UsageLimit, "limit").resetting_at(seconds);
    Reply { tree: None, said: Err(failure) }
}

impl Reply {
    pub(crate) fn leaving(self, tree: &str) -> Self {
        Self { tree: Some(tree.into()), ..self }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub step: u32,
    pub role: Role,
    pub agent: String,
    pub at_ms: u64,
    pub prompt: String,
}

pub(crate) type Behaviour = Rc<dyn Fn(&State, &Step) -> Reply>;

#[derive(Default)]
pub(crate) struct World {
    pub clock: Rc<Cell<u64>>,
    /// By agent. The last reply repeats.
    pub scripts: BTreeMap<String, Vec<Reply>>,
    /// Takes the place of `scripts`.
    pub behaviour: Option<Behaviour>,
    /// Shuffles the order in which parallel attempts finish.
    pub order: u64,
    /// Whether an attempt whose process died turns out to have finished.
    pub recovers: bool,
    pub now: Now,
    pub prepared: Prepared,
    pub calls: Vec<Call>,
    pub spent: Usage,
    /// The other things that it was asked to do.
    pub done: Vec<&'static str>,
    decisions: usize,
}

impl World {
    fn reply(&self, state: &State, step: &Step) -> Reply {
        if let Some(behaviour) = &self.behaviour {
            return behaviour(state, step);
        }
        let attempts = state.steps.iter().flat_map(|step| &step.attempts);
        let earlier = attempts.filter(|a| a.report.is_some() && a.agent.as_ref() == step.agent());
        let script = &self.scripts[step.agent().unwrap().name()];
        script[earlier.count().min(script.len() - 1)].clone()
    }

    fn report(&mut self, state: &State, step: &Step) -> Report {
        if let Some(index) = step.plan.check {
            return Report::new(Outcome::Checked(check(state, index, &step.plan.tree)));
        }
        let Reply { tree, said } = self.reply(state, step);
        let outcome = match said {
            Ok(answer) => Outcome::Answered(Box::new(Answered { answer, commands: Vec::new() })),
            Err(failure) => {
                self.now.cancelled |= failure.kind == FailureKind::Interrupted;
                Outcome::Failed(failure)
            }
        };
        let usage = Usage::tokens(90, 10).costing(COST);
        self.spent += usage;
        let tree = step.plan.role.writes().then(|| tree.unwrap_or_else(|| state.tree.clone()));
        Report { usage, tree, ..Report::new(outcome) }
    }
}

fn check(state: &State, index: usize, tree: &str) -> CheckResult {
    let checks = &state.settings().checks;
    let (command, is_last) = (checks[index].clone(), index + 1 == checks.len());
    let cannot_start = command == "missing";
    let passed = !(cannot_start || is_last && tree.contains("red"));
    let excerpt = if passed { String::new() } else { format!("failure on {tree}") };
    let ending = format!("exit {}", u8::from(!passed));
    CheckResult { command, passed, cannot_start, ending, excerpt }
}

impl Host for World {
    type Error = String;

    fn now(&mut self, _: &State) -> Now {
        self.decisions += 1;
        assert!(self.decisions < MOST_DECISIONS, "the run does not end");
        Now { ms: self.clock.get(), ..self.now.clone() }
    }

    fn prepare(&mut self, _: &State) -> Result<Option<Prepared>, String> {
        self.done.push("prepare");
        Ok(Some(std::mem::take(&mut self.prepared)))
    }

    fn baseline(&mut self, state: &State) -> Result<Option<Baseline>, String> {
        assert!(state.prepared);
        self.done.push("baseline");
        let checks = (0..state.settings().checks.len()).map(|at| check(state, at, BASE)).collect();
        Ok(Some(Baseline { checks, ..Baseline::default() }))
    }

    fn attempt(
        &mut self,
        state: &State,
        steps: &[u32],
        ended: &mut dyn FnMut(u32, Report) -> Result<(), String>,
    ) -> Result<(), String> {
        assert!(state.prepared && !self.now.cancelled);
        let mut steps: Vec<_> = steps.iter().map(|&id| state.step(id).unwrap()).collect();
        for step in &steps {
            let Some(agent) = step.agent().map(ToString::to_string) else { continue };
            let diff = |from: &str| Diff::Whole(format!("-{from}\n+{}\n", step.plan.tree));
            let revision = prompt::revised_from(state, step).map(diff);
            let material = Material { diff: Some(diff(BASE)), revision, memory: Vec::new() };
            let (prompt, at_ms) = (prompt::for_step(state, step, &material), self.clock.get());
            self.calls.push(Call {
                step: step.plan.id,
                role: step.plan.role,
                agent,
                at_ms,
                prompt,
            });
        }
        steps.sort_by_key(|step| mix(&[self.order, step.plan.id.into(), self.calls.len() as u64]));
        steps.into_iter().try_for_each(|step| {
            self.clock.set(self.clock.get() + 1_000);
            ended(step.plan.id, self.report(state, step))
        })
    }

    fn recover(&mut self, state: &State, step: u32) -> Result<Report, String> {
        Ok(match self.recovers {
            true => self.report(state, state.step(step).unwrap()),
            false => Report::new(Outcome::Failed(Failure::new(FailureKind::Interrupted, "died"))),
        })
    }

    fn wait(&mut self, until_ms: u64, _: &str) {
        assert!(until_ms > self.clock.get());
        self.clock.set(until_ms);
    }

    fn gate(&mut self, state: &State) -> Result<Option<Gate>, String> {
        assert!(state.prepared && state.passes_checks(&state.tree));
        let mut gate = Gate { tree: state.tree.clone(), ..Gate::default() };
        if state.tree.contains("cheat") && !state.settings().checks.is_empty() {
            gate.notes = vec!["A test was changed.".into()];
            (gate.judges, gate.original) =
                (vec!["tests/a.sh".into()], vec![CheckResult::default()]);
        }
        Ok(Some(gate))
    }

    fn deliver(&mut self, _: &State, tree: &str) -> Result<Delivery, String> {
        Ok(Delivery {
            tree: tree.into(),
            commit: Some(format!("of-{tree}")),
            ..Delivery::default()
        })
    }

    fn learn(&mut self, _: &State) -> Vec<String> {
        self.done.push("learn");
        Vec::new()
    }
}

pub(crate) fn mix(numbers: &[u64]) -> u64 {
    let bytes: Vec<_> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
    stable_hash(&bytes) >> 24
}

pub(crate) struct Lines {
    clock: Rc<Cell<u64>>,
    pub lines: Vec<String>,
}

impl Journal for Lines {
    type Error = String;

    fn append(&mut self, event: Event) -> Result<Entry, String> {
        let entry = Entry { at_ms: self.clock.get(), event };
        self.lines.push(serde_json::to_string(&entry).map_err(|error| error.to_string())?);
        Ok(entry)
    }

    fn folded(&mut self, _: &Entry, _: &State) {}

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
        let base = Base { tree: BASE.into(), ..Base::default() };
        let mut start = Start { requirement: "Make it 42".into(), base, ..Start::default() };
        start.settings.checks = vec!["make test".into()];
        set(&mut start);
        start.settings.validate().unwrap();
        let mut sim = Self::from_lines(&[]).agent("claude", [edit("a")]).agent("codex", [pass()]);
        run::record(&mut sim.state, &mut sim.journal, Event::Started(Box::new(start))).unwrap();
        sim
    }

    pub(crate) fn from_lines(lines: &[String]) -> Self {
        let (world, state) = (World::default(), State::replay(&read(lines)));
        world.clock.set(state.updated_at_ms);
        Self { journal: Lines { clock: world.clock.clone(), lines: lines.to_vec() }, world, state }
    }

    pub(crate) fn agent(mut self, name: &str, replies: impl Into<Vec<Reply>>) -> Self {
        self.world.scripts.insert(name.into(), replies.into());
        self
    }

    pub(crate) fn drive(&mut self) -> StopReason {
        run::drive(&mut self.state, &mut self.world, &mut self.journal).unwrap();
        let record = self.record();
        assert_eq!(
            record.commit,
            Some(format!("of-{}", record.tree)),
            "another tree was delivered"
        );
        record.stop_reason.unwrap()
    }

    /// Takes the run up as another process would, ten minutes later.
    pub(crate) fn take_up(&mut self, event: Event) -> StopReason {
        assert_eq!(State::replay(&read(&self.journal.lines)), self.state);
        self.world.clock.set(self.world.clock.get() + 600_000);
        self.world.now.cancelled = false;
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
        self.take_up(run::rejection(&self.state, message).unwrap())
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

    pub(crate) fn calls(&self, role: Role) -> Vec<&Call> {
        self.world.calls.iter().filter(|call| call.role == role).collect()
    }

    pub(crate) fn prompt(&self, role: Role, nth: usize) -> &str {
        &self.calls(role)[nth].prompt
    }
}
