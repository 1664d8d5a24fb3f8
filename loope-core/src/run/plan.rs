//! `loope plan`: the machine's own path through a run in which everything passes.

use serde::Serialize;

use super::event::{Entry, Event};
use super::next::{Action, Next, next};
use super::prompt;
use super::start::Start;
use super::state::State;
use crate::Role;
use crate::agent::answer::Answer;
use crate::git::TreeId;
use crate::host::{Now, Prepared};
use crate::proof::Gate;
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
    let settings = &mut start.settings;
    (settings.no_baseline, settings.approve) = (true, Vec::new());
    (settings.max_cost, settings.max_tokens, settings.max_time) = (None, None, None);
    let (mut state, mut planned) = (State::default(), Vec::new());
    let mut events = vec![Event::Started(Box::new(start))];
    loop {
        events.drain(..).for_each(|event| state.fold(&Entry { at_ms: 0, event }));
        match next(&state, &Now::default()) {
            Next::Decide(event) => events.push(event),
            Next::Perform(Action::Prepare) => events.push(Event::Prepared(Prepared::default())),
            Next::Perform(Action::Gate) => {
                events.push(Event::Gated(Box::new(Gate {
                    tree: state.tree.clone(),
                    ..Gate::default()
                })));
            }
            Next::Perform(Action::Attempt(attempts)) => {
                for step in attempts.iter().filter_map(|id| state.step(*id)) {
                    planned.push(describe(&state, step));
                    let (agent, report) =
                        (step.plan.agent.clone(), Box::new(success(step.plan.role)));
                    events.push(Event::AttemptStarted { step: step.plan.id, agent });
                    events.push(Event::AttemptEnded { step: step.plan.id, report });
                }
            }
            _ => return planned,
        }
    }
}

fn describe(state: &State, step: &Step) -> PlannedStep {
    let record = state.step_record(step);
    let material = Material { diff: Some(Shown::whole("(the diff)")), ..Material::default() };
    PlannedStep {
        folder: step.plan.folder.clone(),
        role: record.role,
        agent: record.agent,
        command: record.command,
        prompt: step.plan.agent.as_ref().map(|_| prompt::for_step(state, step, &material)),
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
