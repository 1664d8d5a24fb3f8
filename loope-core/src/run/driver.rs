//! Driving a run: ask the rules what is next, have the host do it, and write down what came of it.

use super::event::{Entry, Event};
use super::orders::{order, scope, subject};
use super::rules::{Action, Move, next};
use super::start::FORMAT;
use super::state::State;
use super::{person, result};
use crate::host::{Files, Host, Memory, SecondThread};
use crate::place::Places;
use crate::proof::{self, CloneOrder, CloneVerdict, GateEnded};
use crate::step::{self, Step};
use crate::{Progress, Role};

/// Where a run's entries go.
pub trait Journal {
    type Error;

    /// Stamps `event` with the time and appends it. A kill does not lose it, but a power cut may.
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
    let mut driver = Driver { state, host, places, journal };
    match driver.next_move()? {
        Move::Decide(event) => driver.record(event)?,
        Move::Perform(action) => {
            driver.perform(action)?;
            driver.record_commands()?;
        }
        Move::Finished => {
            driver.commit()?;
            return Ok(false);
        }
    }
    Ok(true)
}

struct Driver<'a, H: Host, J> {
    state: &'a mut State,
    host: &'a mut H,
    places: &'a mut Places<H>,
    journal: &'a mut J,
}

impl<H: Host, J: Journal<Error = H::Error>> Driver<'_, H, J> {
    fn next_move(&mut self) -> Result<Move, H::Error> {
        if self.state.halt.is_none()
            && let Some(message) = self.journal.message(self.state.told)?
        {
            return Ok(Move::Decide(person::told(self.state, message)));
        }
        Ok(next(self.state, &self.host.now()))
    }

    fn record(&mut self, event: Event) -> Result<(), H::Error> {
        for progress in record(self.state, self.journal, event)? {
            self.host.tell(progress);
        }
        Ok(())
    }

    /// Writes down what has run beside the steps. The user was told of each as it ran.
    fn record_commands(&mut self) -> Result<(), H::Error> {
        let mut commands = std::mem::take(&mut self.places.commands);
        if commands.is_empty() {
            return Ok(());
        }
        let last_ended = self.state.steps.iter().rfind(|step| step.status.is_some());
        for command in &mut commands {
            command.after_step = last_ended.map_or(0, |step| step.plan.id);
        }
        record(self.state, self.journal, Event::Ran { commands }).map(drop)
    }

    fn commit(&mut self) -> Result<(), H::Error> {
        self.journal.commit(self.state)
    }

    /// Folds in entries that an action appended while it was reading the state.
    fn catch_up(&mut self, entries: Vec<Entry>) {
        for entry in entries {
            self.state.fold(&entry);
            for progress in self.state.progress(&entry.event) {
                self.host.tell(progress);
            }
        }
    }

    fn perform(&mut self, action: Action) -> Result<(), H::Error> {
        // The journal says that an agent is called before it is, so that no call goes uncounted.
        if let Action::Attempt(steps) | Action::Prove(steps) = &action {
            for &step in steps {
                let agent = self.state.step(step).and_then(Step::next_agent);
                self.record(Event::AttemptStarted { step, agent })?;
            }
        }
        self.commit()?;
        match action {
            Action::Attempt(steps) => self.attempt(&steps),
            Action::Prove(reviews) => self.prove(&reviews),
            Action::Recover(step) => self.recover(step),
            Action::Prepare => self.repeatable(Self::prepare),
            Action::Baseline => self.repeatable(Self::take_the_baseline),
            Action::Gates => self.repeatable(Self::run_the_gates),
            Action::Deliver => self.deliver(),
            Action::Learn => self.learn(),
            Action::Wait { until_ms, reason } => {
                step::wait(self.host, until_ms, &reason);
                Ok(())
            }
        }
    }

    /// For an action that can be done again at no cost. Ctrl-C also ends the git commands under
    /// way, so a failure during an interrupt is taken for just the interrupt.
    fn repeatable(
        &mut self,
        action: fn(&mut Self) -> Result<(), H::Error>,
    ) -> Result<(), H::Error> {
        match action(self) {
            Err(_) if self.host.now().cancelled => Ok(()),
            result => result,
        }
    }

    fn prepare(&mut self) -> Result<(), H::Error> {
        match step::prepare(self.host, self.places, &self.state.tree)? {
            Some(prepared) => self.record(Event::Prepared(prepared)),
            None => Ok(()),
        }
    }

    fn take_the_baseline(&mut self) -> Result<(), H::Error> {
        let state = &*self.state;
        // A review starts from work that exists. Any other run has not left its base yet, though
        // in place the user may have edited that.
        let has_work = state.start.kind.given().is_some();
        let base = if has_work { &state.start.base.tree } else { &state.tree };
        let logs = Files::in_folder("baseline");
        match proof::baseline(self.host, self.places, state.settings(), base, &logs)? {
            Some(baseline) => self.record(Event::BaselineTaken(baseline)),
            None => Ok(()),
        }
    }

    /// Each result is journalled as it arrives, so that a crash does not lose a paid answer.
    fn attempt(&mut self, steps: &[u32]) -> Result<(), H::Error> {
        let state = &*self.state;
        let orders: Vec<_> = steps.iter().filter_map(|&id| order(state, id)).collect();
        let mut entries = Vec::new();
        let mut ended = |step, report| {
            let event = Event::AttemptEnded { step, report: Box::new(report) };
            entries.push(self.journal.append(event)?);
            Ok(())
        };
        let outcome = proof::attempt(self.host, self.places, scope(state), &orders, &mut ended);
        drop(orders);
        self.catch_up(entries);
        outcome
    }

    /// Each gate and each mutant is journalled as it ends, so that a kill repeats only the one that was
    /// running.
    fn run_the_gates(&mut self) -> Result<(), H::Error> {
        let state = &*self.state;
        let checks = state.results_on(&state.tree);
        let logs = Files::in_folder(format!("gates/{}", state.iterations()));
        let mut entries = Vec::new();
        let mut ended = |gate: GateEnded| {
            let event = if gate.is_final() { Event::GateEnded } else { Event::GateAdvanced };
            entries.push(self.journal.append(event(gate))?);
            Ok(())
        };
        let mut gates = state.gates_on(&state.tree).clone();
        let turns = step::times_of_turns(&state.steps);
        let subject = subject(state, &checks, &turns);
        let outcome = gates.complete(self.host, self.places, &subject, &logs, &mut ended);
        self.catch_up(entries);
        outcome
    }

    /// Proves the latest tree in a fresh clone while `reviews` get their attempts.
    fn prove(&mut self, reviews: &[u32]) -> Result<(), H::Error> {
        let state = &*self.state;
        let checks = state.results_on(&state.tree);
        let turns = step::times_of_turns(&state.steps);
        let logs = Files::in_folder(format!("clone/{}", state.iterations()));
        let order = CloneOrder::new(&subject(state, &checks, &turns), self.places, logs);

        let mut reviewed = Ok(true);
        let cloned = self.host.second_thread().beside(order, &mut || {
            reviewed = self.review_meanwhile(reviews);
            matches!(reviewed, Ok(true))
        });
        reviewed?;
        let cloned = cloned?;
        self.places.commands.extend(cloned.commands);
        let Some(proof) = cloned.proof else { return Ok(()) };
        if proof.verdict != CloneVerdict::Passed {
            self.places.start_afresh()?;
        }
        self.record(Event::Cloned(proof))
    }

    /// Runs the review steps numbered `reviews` while the fresh clone is checked. Returns false if
    /// the clone's result no longer matters: the tree is about to be revised, or the run to end.
    fn review_meanwhile(&mut self, reviews: &[u32]) -> Result<bool, H::Error> {
        self.attempt(reviews)?;
        let next = loop {
            match self.next_move()? {
                Move::Decide(ended @ Event::StepEnded { .. }) => self.record(ended)?,
                next => break next,
            }
        };
        self.commit()?;
        Ok(match next {
            Move::Decide(Event::Planned { steps }) => {
                steps.iter().all(|step| step.role != Role::Implementer)
            }
            Move::Decide(Event::Halting(_) | Event::Told { .. }) => false,
            _ => true,
        })
    }

    fn recover(&mut self, step: u32) -> Result<(), H::Error> {
        let Some(order) = order(self.state, step) else { return Ok(()) };
        let report = proof::recover(self.host, self.places, scope(self.state), &order)?;
        drop(order);
        self.record(Event::AttemptEnded { step, report: Box::new(report) })
    }

    fn deliver(&mut self) -> Result<(), H::Error> {
        // Whoever sees this run end, and starts the next, should find the workspace free.
        self.places.close_workspace();
        let delivery = result::deliver(self.host, self.state)?;
        self.record(Event::Delivered(delivery))
    }

    fn learn(&mut self) -> Result<(), H::Error> {
        let learned = learn(self.state, self.host);
        self.record(learned)
    }
}

/// Offers the project's memory what the run's agents have proposed.
pub fn learn(state: &State, memory: &mut impl Memory) -> Event {
    let mut notes = Vec::new();
    if state.settings().remembers() {
        notes = memory.learn(&result::learning(state));
    }
    Event::Learned { notes }
}
