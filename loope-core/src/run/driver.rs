//! Turns the crank: asks what is next, has it done, and writes down what came of it.

use super::event::{Entry, Event};
use super::rules::{Action, Move, next};
use super::start::FORMAT;
use super::state::State;
use super::view::files_of;
use super::{judge, person, prompt, result};
use crate::Progress;
use crate::host::{Files, Host};
use crate::place::Places;
use crate::proof::{self, Gate, Subject};
use crate::step::{self, CheckResult, Order, Scope, Step};
use crate::text::paths::listed;

/// Where a run's entries go.
pub trait Journal {
    type Error;

    /// Stamps `event` with the time and appends it.
    fn append(&mut self, event: Event) -> Result<Entry, Self::Error>;
    /// The message in the run's inbox after the first `taken`. Nobody can add one from now until the
    /// next `append` or `commit`, so that a run never halts over a message that it has not seen.
    fn message(&mut self, taken: usize) -> Result<Option<String>, Self::Error>;
    /// Makes all entries durable and brings the views up to date. Called before every action.
    fn commit(&mut self, state: &State) -> Result<(), Self::Error>;
}

/// Appends `event` and folds it in. Returns what to tell of it.
pub fn record<J: Journal>(
    state: &mut State,
    journal: &mut J,
    event: Event,
) -> Result<Vec<Progress>, J::Error> {
    if state.start.format < FORMAT {
        state.fold(&journal.append(Event::Upgraded { format: FORMAT })?);
    }
    let entry = journal.append(event)?;
    state.fold(&entry);
    Ok(state.progress(&entry.event))
}

/// The places for one process's work on the run. With `--in-place`, pass the user's `checkout`.
pub fn places<H: Host>(
    state: &State,
    host: &mut H,
    checkout: Option<H::Checkout>,
) -> Result<Places<H>, H::Error> {
    let settings = state.settings();
    let places = Places::in_workspace(settings, &state.start.folder, Files::default());
    match checkout {
        Some(handle) => places.with_checkout(host, settings, handle, &state.tree, &state.strays),
        None => Ok(places),
    }
}

/// Takes the run one decision or action further. False once it has stopped. After an error, the
/// journal still resumes.
pub fn advance<H, J>(
    state: &mut State,
    host: &mut H,
    places: &mut Places<H>,
    journal: &mut J,
) -> Result<bool, H::Error>
where
    H: Host,
    J: Journal<Error = H::Error>,
{
    let message = if state.halt.is_none() { journal.message(state.told)? } else { None };
    let told = message.map(|message| Move::Decide(person::told(state, message)));
    let event = match told.unwrap_or_else(|| next(state, &host.now())) {
        Move::Finished => return journal.commit(state).map(|()| false),
        Move::Decide(event) => Some(event),
        Move::Perform(action) => perform(action, state, host, places, journal)?,
    };
    if let Some(event) = event {
        record(state, journal, event)?.into_iter().for_each(|progress| host.tell(progress));
    }
    Ok(true)
}

/// The event that came of `action`; none if it was interrupted, or has recorded its own.
fn perform<H: Host, J: Journal<Error = H::Error>>(
    action: Action,
    state: &mut State,
    host: &mut H,
    places: &mut Places<H>,
    journal: &mut J,
) -> Result<Option<Event>, H::Error> {
    if let Action::Attempt(steps) = &action {
        for &step in steps {
            let agent = state.step(step).and_then(Step::next_agent);
            let told = record(state, journal, Event::AttemptStarted { step, agent })?;
            told.into_iter().for_each(|progress| host.tell(progress));
        }
    }
    journal.commit(state)?;
    let done = match action {
        Action::Attempt(steps) => {
            return attempt(&steps, state, host, places, journal).map(|()| None);
        }
        Action::Recover(step) => {
            let Some(order) = order(state, step) else { return Ok(None) };
            let report = Box::new(proof::recover(host, places, scope(state), &order)?);
            return Ok(Some(Event::AttemptEnded { step, report }));
        }
        Action::Deliver => {
            places.close_workspace();
            return Ok(Some(Event::Delivered(result::deliver(host, state)?)));
        }
        Action::Learn => {
            let notes = state.settings().remembers().then(|| host.learn(&result::learning(state)));
            return Ok(Some(Event::Learned { notes: notes.unwrap_or_default() }));
        }
        Action::Wait { until_ms, reason } => {
            step::wait(host, until_ms, &reason);
            return Ok(None);
        }
        Action::Prepare => step::prepare(host, places, state.settings(), &state.tree)
            .map(|done| done.map(Event::Prepared)),
        Action::Baseline => {
            host.tell(Progress::Notice("running the checks on the base".into()));
            let base = state.start.kind.given().map_or(&state.tree, |_| &state.start.base.tree);
            proof::baseline(host, places, state.settings(), base, &Files::in_folder("baseline"))
                .map(|done| done.map(Event::BaselineTaken))
        }
        Action::Gate => {
            gate(host, places, state).map(|done| done.map(|gate| Event::Gated(Box::new(gate))))
        }
    };
    // These can be done again at no cost, so a failure during an interrupt is only the interrupt.
    if done.is_err() && host.now().cancelled { Ok(None) } else { done }
}

fn gate<H: Host>(
    host: &mut H,
    places: &mut Places<H>,
    state: &State,
) -> Result<Option<Gate>, H::Error> {
    let logs = Files::in_folder(format!("gates/{}", state.iterations()));
    let gate = proof::gate(host, places, &subject(state, &state.results_on(&state.tree)), &logs)?;
    let (mut gate, merge) = match (gate, state.start.kind.merge()) {
        (Some(gate), Some(merge)) => (gate, merge),
        (gate, _) => return Ok(gate),
    };
    let tip = &state.start.base.tree;
    gate.markers = proof::markers(host, &state.tree, [tip, &merge.proven], &merge.conflicts)?;
    if !merge.conflicts.is_empty() {
        let (changed, mut dropped) =
            (host.changed_paths(tip, &state.tree)?, merge.conflicts.clone());
        dropped.retain(|path| !changed.contains(path) && proof::moved_aside(path).is_none());
        gate.notes.extend(dropped.first().map(|_| {
            format!("the resolution keeps nothing of this change's edits to {}", listed(&dropped))
        }));
    }
    Ok(Some(gate))
}

/// Each result is journalled as it arrives, so that a crash does not lose a paid answer.
fn attempt<H: Host, J: Journal<Error = H::Error>>(
    steps: &[u32],
    state: &mut State,
    host: &mut H,
    places: &mut Places<H>,
    journal: &mut J,
) -> Result<(), H::Error> {
    let orders: Vec<_> = steps.iter().filter_map(|&id| order(state, id)).collect();
    let mut entries = Vec::new();
    let outcome = proof::attempt(host, places, scope(state), &orders, &mut |step, report| {
        let event = Event::AttemptEnded { step, report: Box::new(report) };
        entries.push(journal.append(event)?);
        Ok(())
    });
    drop(orders);
    for entry in entries {
        state.fold(&entry);
        state.progress(&entry.event).into_iter().for_each(|progress| host.tell(progress));
    }
    outcome
}

fn scope(state: &State) -> Scope<'_> {
    Scope {
        settings: state.settings(),
        task: &state.start.requirement,
        folder: &state.start.folder,
        base: &state.start.base.tree,
        started_at_ms: state.started_at_ms,
        tree: &state.tree,
        strays: &state.strays,
        spent: state.usage,
        steps: state.steps.get(state.checks_after as usize..).unwrap_or_default(),
        baseline: state.baseline.as_deref(),
    }
}

fn order(state: &State, id: u32) -> Option<Order<'_>> {
    let step = state.step(id)?;
    Some(Order {
        step,
        owed: judge::owed(state, step.plan.role),
        files: files_of(step),
        pin: format!("step-{id}-{}", step.attempts.len()),
        changed_from: &state.start.base.tree,
        revised_from: prompt::revised_from(state, step),
        failing: prompt::failing_output(state, step),
        is_last_word: !state.has_turns_left(),
        may_become_base: state.start.kind.may_become_a_base(),
        prompt: Box::new(|material| prompt::for_step(state, step, material)),
    })
}

fn subject<'a>(state: &'a State, checks: &'a [CheckResult]) -> Subject<'a> {
    let Scope { settings, folder, base, tree, .. } = scope(state);
    let base_passes = state.baseline.as_ref().map(|all| all.iter().all(|check| check.passed));
    let is_base_reused = state.baseline.iter().flatten().any(|check| check.is_reused);
    Subject { base, tree, folder, settings, base_passes, is_base_reused, checks }
}
