//! One tick: implement, verify, orchestrate. A tick that is cut off is done again from its start.

mod ask;
mod verify;

use serde_json::Value;

use super::definition::Definition;
use super::prompt::Context;
use super::state::{Footing, LoopState};
use super::status::{TickOutcome, TickRecord};
use crate::agent::AgentRef;
use crate::answer::{Answer, TickDecision};
use crate::gates::{Gate, Trees};
use crate::ledger::Charge;
use crate::lessons::Proposed;
use crate::prompt::Material;
use crate::run::{CheckResult, Report};
use crate::settings::Settings;
use crate::text::{head, one_line};
use crate::{Role, Usage};

const LONGEST_FOCUS: usize = 2_000;

/// The name that a role's output files carry.
pub fn stem(role: Role) -> &'static str {
    match role {
        Role::Implementer => "implement",
        Role::Orchestrator => "orchestrate",
        _ => "verify",
    }
}

/// An agent call to make.
pub struct Order<'a> {
    pub role: Role,
    pub agent: &'a AgentRef,
    /// From 1.
    pub attempt: usize,
    /// The last kept tree.
    pub kept: &'a str,
    /// The tree with this tick's work so far.
    pub work: &'a str,
    /// The tree to put before the agent.
    pub view: &'a str,
    /// Output to find lessons for.
    pub failing: &'a str,
    pub cost_cap: Option<f64>,
    pub prompt: &'a dyn Fn(&Material) -> String,
}

pub trait TickHost: Trees {
    fn now_ms(&self) -> u64;
    /// False if the wait was interrupted.
    fn wait(&mut self, until_ms: u64, reason: &str) -> bool;
    fn call(&mut self, order: &Order) -> Result<Report, Self::Error>;
    /// Stores spend at once, so that it counts even if the tick never ends.
    fn spent(&mut self, charge: &Charge) -> Result<(), Self::Error>;
    /// Runs the score command once. `None` if it was interrupted.
    fn measure(
        &mut self,
        command: &str,
        tree: &str,
        name: &str,
    ) -> Result<Option<(CheckResult, Option<f64>)>, Self::Error>;
    /// Writes what a role came to.
    fn output(&mut self, role: Role, result: &Value) -> Result<(), Self::Error>;
}

/// What a tick came to.
#[derive(Clone, Debug, PartialEq)]
pub struct Ticked {
    pub record: TickRecord,
    /// The implementer's tree.
    pub tree: String,
    pub footing: Option<Footing>,
    /// The kept tree's score, if this tick had to measure it.
    pub base_score: Option<f64>,
    pub better: bool,
    /// A step failed. The work may have been kept before that.
    pub failed: bool,
    /// Another tick would fail in the same way.
    pub hopeless: bool,
    pub decision: TickDecision,
    pub question: String,
    pub next: Option<String>,
    pub broken: Vec<CheckResult>,
    pub gate: Option<Gate>,
    /// For the project's memory, if the tick is kept.
    pub answers: Vec<Answer>,
    pub succeeded: Vec<String>,
    pub fixed_output: String,
    pub notes: Vec<String>,
}

impl Ticked {
    /// The lessons that its implementer proposed, with the failures that a kept tick has fixed.
    pub fn lessons(&self) -> Vec<Proposed<'_>> {
        let work = self.answers.first().filter(|work| !work.lessons.is_empty());
        let failed_before = self.fixed_output.clone();
        let proposed = work.map(|work| Proposed {
            lessons: &work.lessons,
            failed_before,
            ..Proposed::default()
        });
        proposed.into_iter().collect()
    }
}

/// Why a tick ends early.
enum Cut<E> {
    Interrupted,
    Capped(String),
    Failed(String),
    Hopeless(String),
    Host(E),
}

type Step<T, H> = Result<T, Cut<<H as Trees>::Error>>;

fn done<T, E>(result: Result<Option<T>, E>) -> Result<T, Cut<E>> {
    result.map_err(Cut::Host)?.ok_or(Cut::Interrupted)
}

/// Takes the next tick. `None` if it was interrupted.
pub fn tick<H: TickHost>(
    host: &mut H,
    definition: &Definition,
    settings: &Settings,
    state: &LoopState,
) -> Result<Option<Ticked>, H::Error> {
    let (outcome, tick) = (TickOutcome::Failed, state.iteration_count.saturating_add(1));
    let ticked = Ticked {
        record: TickRecord {
            tick,
            outcome,
            reason: String::new(),
            score: None,
            summary: String::new(),
        },
        tree: state.tree.clone(),
        footing: state.footing.clone(),
        base_score: None,
        better: false,
        failed: false,
        hopeless: false,
        decision: TickDecision::Continue,
        question: String::new(),
        next: None,
        broken: Vec::new(),
        gate: None,
        answers: Vec::new(),
        succeeded: Vec::new(),
        fixed_output: String::new(),
        notes: Vec::new(),
    };
    let (began_ms, spent) = (host.now_ms(), state.ledger.total.usage);
    let mut machine = Machine {
        host,
        context: Context { definition, settings, state },
        ticked,
        began_ms,
        spent,
        verifier_said: None,
    };
    let cut = machine.steps().err();
    let mut ticked = machine.ticked;
    let why = match cut {
        None => return Ok(Some(ticked)),
        Some(Cut::Host(error)) => return Err(error),
        Some(Cut::Interrupted) => return Ok(None),
        Some(Cut::Capped(why)) => why,
        Some(Cut::Failed(why)) => {
            ticked.failed = true;
            why
        }
        Some(Cut::Hopeless(why)) => {
            (ticked.failed, ticked.hopeless) = (true, true);
            why
        }
    };
    let reasons =
        [ticked.record.reason.as_str(), &why].into_iter().filter(|reason| !reason.is_empty());
    ticked.record.reason = one_line(&reasons.collect::<Vec<_>>().join("; then "), 600);
    Ok(Some(ticked))
}

struct Machine<'a, H> {
    host: &'a mut H,
    context: Context<'a>,
    ticked: Ticked,
    began_ms: u64,
    spent: Usage,
    /// The verifier's last call, which shares its file with the verdict.
    verifier_said: Option<Value>,
}

impl<H: TickHost> Machine<'_, H> {
    fn steps(&mut self) -> Step<(), H> {
        self.find_footing()?;
        self.ticked.fixed_output = self.context.failing_output(&self.ticked);
        let work = self.ask(Role::Implementer, self.context.settings.implementer())?;
        self.ticked.record.summary = one_line(work.prose(), 300);
        if let Some(question) = &work.question {
            (self.ticked.decision, self.ticked.question) =
                (TickDecision::Ask, head(question, LONGEST_FOCUS).into());
            self.ticked.record.outcome = TickOutcome::Reverted;
            self.ticked.record.reason = "the implementer has a question".into();
            return Ok(());
        }

        self.verify()?;
        if self.ticked.failed {
            return Ok(());
        }
        let plan = self
            .ask(Role::Orchestrator, self.context.definition.orchestrator(self.context.settings))?;
        self.decide(&plan);
        Ok(())
    }

    fn decide(&mut self, plan: &Answer) {
        let ticked = &mut self.ticked;
        ticked.next = plan.next.as_deref().map(|next| head(next, LONGEST_FOCUS).into());
        let green = ticked.broken.is_empty()
            && ticked.footing.as_ref().is_some_and(|f| f.failing.is_empty());
        ticked.decision = match plan.decision {
            Some(TickDecision::Done) if !green => {
                ticked.notes.push("the orchestrator says done, but the checks do not pass".into());
                TickDecision::Continue
            }
            None if plan.question.is_some() => TickDecision::Ask,
            decision => decision.unwrap_or(TickDecision::Continue),
        };
        let asked = plan.question.as_deref().or(plan.next.as_deref()).unwrap_or(plan.prose());
        ticked.question =
            head(if asked.is_empty() { "Go on?" } else { asked }, LONGEST_FOCUS).into();
    }
}
