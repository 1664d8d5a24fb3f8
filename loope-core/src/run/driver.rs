//! Turns the crank: asks what is next, has it done, and writes down what came of it.

use super::event::{Baseline, Delivery, Entry, Event, Outcome, Prepared, Report};
use super::next::{Action, Next, Now, next};
use super::state::State;
use crate::Role;
use crate::agent::AgentRef;
use crate::gates::Gate;
use crate::ledger::{price_for, priced};

/// Where a run's entries go.
pub trait Journal {
    type Error;

    /// Stamps `event` with the time and appends it.
    fn append(&mut self, event: Event) -> Result<Entry, Self::Error>;
    /// `entry` is now part of `state`.
    fn folded(&mut self, entry: &Entry, state: &State);
    /// Makes all entries durable and brings the views up to date. Called before every action.
    fn commit(&mut self, state: &State) -> Result<(), Self::Error>;
}

/// The world that a run acts on. A method returns `None` when it was interrupted.
pub trait Host {
    type Error;

    fn now(&mut self, state: &State) -> Now;
    fn prepare(&mut self, state: &State) -> Result<Option<Prepared>, Self::Error>;
    fn baseline(&mut self, state: &State) -> Result<Option<Baseline>, Self::Error>;
    /// Makes the latest attempt of each of `steps`, and calls `ended` as each finishes.
    fn attempt(
        &mut self,
        state: &State,
        steps: &[u32],
        ended: &mut dyn FnMut(u32, Report) -> Result<(), Self::Error>,
    ) -> Result<(), Self::Error>;
    fn recover(&mut self, state: &State, step: u32) -> Result<Report, Self::Error>;
    /// Returns at `until_ms`, or earlier when the run is cancelled.
    fn wait(&mut self, until_ms: u64, reason: &str);
    fn gate(&mut self, state: &State) -> Result<Option<Gate>, Self::Error>;
    fn deliver(&mut self, state: &State, tree: &str) -> Result<Delivery, Self::Error>;
    fn learn(&mut self, state: &State) -> Vec<String>;
}

/// Appends `event` and folds it in.
pub fn record<J: Journal>(
    state: &mut State,
    journal: &mut J,
    event: Event,
) -> Result<(), J::Error> {
    let entry = journal.append(event)?;
    fold(state, journal, &entry);
    Ok(())
}

/// Drives the run until it stops. After an error, the journal still resumes.
pub fn drive<H, J>(state: &mut State, host: &mut H, journal: &mut J) -> Result<(), H::Error>
where
    H: Host,
    J: Journal<Error = H::Error>,
{
    loop {
        let event = match next(state, &host.now(state)) {
            Next::Finished => return journal.commit(state),
            Next::Decide(event) => Some(event),
            Next::Perform(action) => perform(action, state, host, journal)?,
        };
        if let Some(event) = event {
            record(state, journal, event)?;
        }
    }
}

fn perform<H: Host, J: Journal<Error = H::Error>>(
    action: Action,
    state: &mut State,
    host: &mut H,
    journal: &mut J,
) -> Result<Option<Event>, H::Error> {
    if let Action::Attempt(steps) = &action {
        for (step, agent) in steps.iter().cloned() {
            record(state, journal, Event::AttemptStarted { step, agent })?;
        }
    }
    journal.commit(state)?;
    Ok(match action {
        Action::Prepare => host.prepare(state)?.map(Event::Prepared),
        Action::Baseline => host.baseline(state)?.map(Event::BaselineTaken),
        Action::Attempt(steps) => {
            attempt(&steps, state, host, journal)?;
            None
        }
        Action::Recover(step) => Some(ended(state, step, host.recover(state, step)?)),
        Action::Wait { until_ms, reason } => {
            host.wait(until_ms, &reason);
            None
        }
        Action::Gate => host.gate(state)?.map(|gate| Event::Gated(Box::new(gate))),
        Action::Deliver => {
            let tree = state.halt.as_ref().map_or(&state.tree, |halt| &halt.tree);
            let mut delivery = host.deliver(state, tree)?;
            delivery.notes.extend((*tree != state.tree).then(|| set_aside(state)));
            Some(Event::Delivered(delivery))
        }
        Action::Learn => Some(Event::Learned { notes: host.learn(state) }),
    })
}

fn set_aside(state: &State) -> String {
    let place = if state.settings().in_place { "your checkout" } else { "its steps' diffs" };
    format!(
        "the latest revision has not passed the checks, so the result is the last tree that did; \
         the later work is in {place} and in the tree {}",
        state.tree
    )
}

/// Each result is journalled as it arrives, so that a crash does not lose a paid answer.
fn attempt<H: Host, J: Journal<Error = H::Error>>(
    steps: &[(u32, Option<AgentRef>)],
    state: &mut State,
    host: &mut H,
    journal: &mut J,
) -> Result<(), H::Error> {
    let ids: Vec<_> = steps.iter().map(|(id, _)| *id).collect();
    let mut entries = Vec::new();
    let outcome = host.attempt(state, &ids, &mut |step, report| {
        entries.push(journal.append(ended(state, step, report))?);
        Ok(())
    });
    entries.iter().for_each(|entry| fold(state, journal, entry));
    outcome
}

fn ended(state: &State, step: u32, mut report: Report) -> Event {
    if let Some(agent) = state.step(step).and_then(|step| step.agent()) {
        let answered = matches!(report.outcome, Outcome::Answered(_));
        report.usage = priced(report.usage, answered, price_for(agent, &state.settings().prices));
    }
    // The designer's answer is the contract, which is needed whole.
    if let Outcome::Answered(answered) = &mut report.outcome
        && state.step(step).is_some_and(|step| step.plan.role != Role::Designer)
    {
        answered.answer.abridge();
    }
    Event::AttemptEnded { step, report: Box::new(report) }
}

fn fold(state: &mut State, journal: &mut impl Journal, entry: &Entry) {
    state.fold(entry);
    journal.folded(entry, state);
}
