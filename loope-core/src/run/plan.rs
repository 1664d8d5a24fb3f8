//! The steps of a run in which everything passes. They come from playing the real rules through
//! with made-up results, so they cannot differ from what a run would do.

use serde::Serialize;

use super::event::{Entry, Event};
use super::prompt;
use super::rules::{Action, Move, next};
use super::start::Start;
use super::state::State;
use crate::Role;
use crate::agent::answer::Answer;
use crate::git::TreeId;
use crate::host::Now;
use crate::place::Prepared;
use crate::proof::GateEnded;
use crate::settings::Settings;
use crate::step::prompt::Material;
use crate::step::{Answered, CheckResult, Outcome, Report, Shown, Step};

/// A step that a run would take.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PlannedStep {
    /// Its folder under `agents/`.
    pub folder: String,
    /// Its part in the loop.
    pub role: Role,
    /// Its agent, or `shell`.
    pub agent: String,
    /// A check's command.
    pub command: Option<String>,
    /// An agent's prompt, with placeholders for what earlier steps produce.
    pub prompt: Option<String>,
}

pub fn steps(mut start: Start) -> Vec<PlannedStep> {
    remove_stops(&mut start.settings);
    start.issue = None;
    let mut state = State::default();
    let mut planned = Vec::new();
    let mut events = vec![Event::Started(Box::new(start))];
    loop {
        events.drain(..).for_each(|event| state.fold(&Entry { at_ms: 0, event }));
        match next(&state, &Now::default()) {
            Move::Decide(event) => events.push(event),
            Move::Perform(Action::Prepare) => events.push(Event::Prepared(Prepared::default())),
            Move::Perform(Action::Gates) => {
                for result in state.gates_on(&state.tree).missing() {
                    let tree = state.tree.clone();
                    events.push(Event::GateEnded(GateEnded { tree, result, notes: Vec::new() }));
                }
            }
            Move::Perform(Action::Attempt(attempts)) => {
                for step in attempts.iter().filter_map(|id| state.step(*id)) {
                    planned.push(describe(&state, step));
                    let agent = step.plan.agent.clone();
                    let report = Box::new(success(step.plan.role));
                    events.push(Event::AttemptStarted { step: step.plan.id, agent });
                    events.push(Event::AttemptEnded { step: step.plan.id, report });
                }
            }
            _ => return planned,
        }
    }
}

/// Takes out all that could end the run, or make it wait, before its last step.
fn remove_stops(settings: &mut Settings) {
    settings.no_baseline = true;
    settings.fresh_clone = false;
    settings.approve.clear();
    settings.max_cost = None;
    settings.max_tokens = None;
    settings.max_time = None;
}

fn describe(state: &State, step: &Step) -> PlannedStep {
    let record = state.step_record(step);
    let material = Material { diff: Some(Shown::whole("(the diff)")), ..Material::default() };
    PlannedStep {
        folder: step.plan.folder.clone(),
        role: record.role,
        agent: record.agent,
        command: record.command,
        prompt: step.plan.agent.is_some().then(|| prompt::for_step(state, step, &material)),
    }
}

fn success(role: Role) -> Report {
    let says = |text| {
        Outcome::Answered(Box::new(Answered {
            answer: Answer::parse(text, None),
            ..Answered::default()
        }))
    };
    match role {
        Role::Check => {
            Report::new(Outcome::Checked(CheckResult { passed: true, ..CheckResult::default() }))
        }
        Role::Designer => Report::new(says("(the design contract)")),
        Role::Implementer => {
            Report { tree: Some(TreeId::new("(the result)")), ..Report::new(says("(done)")) }
        }
        _ => Report::new(says("VERDICT: PASS")),
    }
}
