//! Which candidates a person's `resume`, message or answer is for.

use super::members::{Members, has_converged, latest_settings, waits_at, was_cut_off};
use crate::record::{Point, StopReason};
use crate::run::{Event, RunError, State};
use crate::settings::Settings;
use crate::text::start_of;

const LONGEST_RELAYED: usize = 8 * 1024;

/// A run that will read a message which is put into the inbox of a set that is working. For a try that
/// has yet to start, it is the latest run.
pub fn reader_of_a_message(runs: Vec<State>) -> Result<State, RunError> {
    let settings = latest_settings(&runs);
    let members = Members::new(runs, &settings, 0);
    let last = members.runs.last().ok_or(RunError::NoRuns)?;
    let working = members.runs.iter().find(|run| run.halt.is_none());
    let will_try_again = members.has_tries_left()
        && members.winner().is_none()
        && members.runs.iter().all(|run| run.halt.as_ref().is_some_and(|it| it.reason.is_stuck()));
    if let Some(reader) = working.or(will_try_again.then_some(last)) {
        return Ok(reader.clone());
    }
    let has_a_result =
        |run: &&State| run.halt.as_ref().is_some_and(|it| it.reason == StopReason::Converged);
    Err(match members.runs.iter().find(has_a_result) {
        Some(_) => RunError::BeingCompared { id: last.start.id.clone() },
        None => RunError::NotWorking { id: last.start.id.clone() },
    })
}

/// The run that an approval or rejection of the run `named` is for: itself if it waits, and otherwise
/// the candidate that the set waits with.
pub fn to_answer(runs: &[State], named: &str) -> String {
    let waits = |id: &str| runs.iter().any(|run| run.start.id == id && run.asking.is_some());
    let outcomes = runs.iter().filter_map(|run| Some(&run.standing.as_ref()?.outcome));
    let lead = outcomes.map(|outcome| &*outcome.lead).find(|lead| waits(lead));
    lead.filter(|_| !waits(named)).unwrap_or(named).into()
}

impl Members<'_> {
    /// What the `event` of a person's answer to `answered` means for the `other` candidate. One answer
    /// serves all that have asked something, and a rejection ends all that wait.
    pub(super) fn passed_on(
        &self,
        event: &Event,
        answered: &State,
        other: &State,
    ) -> Option<Event> {
        let asked = answered.asking.as_ref()?;
        if self.winner().is_some() || other.asking.is_none() || !other.stopped {
            return None;
        }
        match event {
            Event::Rejected => Some(Event::Rejected),
            Event::Approved { message, .. }
                if asked.point == Point::Question && waits_at(other, Point::Question) =>
            {
                let is_the_same = other.asking.as_ref().is_some_and(|it| it.text == asked.text);
                let relayed = |reply: &String| {
                    let question = start_of(&asked.text, LONGEST_RELAYED);
                    format!(
                        "Another try at this task asked: {question}\nThe answer to that: {reply}\n\
                         If that leaves your own question open, ask it again."
                    )
                };
                let message =
                    if is_the_same { message.clone() } else { message.as_ref().map(relayed) };
                Some(Event::Approved { message, contract: None })
            }
            _ => None,
        }
    }

    /// The runs that `resume` takes up before any other is thought of: those that something else than
    /// their own work has stopped.
    pub(super) fn held_up(&self, has_a_message: bool) -> Vec<&State> {
        // The choice is among those that have converged, so a failed step is not paid for again.
        let has_a_result = self.contenders().iter().any(|run| has_converged(run));
        // After a kill, the person has not been told of a failure, so the set goes on to report it.
        let wants_a_retry = self.has_ended() || self.is_given_more(has_a_message);
        let is_held_up = |run: &&State| match run.stop_reason() {
            _ if run.discarded.is_some() => false,
            Some(StopReason::StepFailed) => !has_a_result && wants_a_retry,
            Some(StopReason::Budget) => !has_a_result,
            // New limits may settle what it asks about.
            Some(StopReason::AwaitingApproval) => !has_a_result,
            _ => was_cut_off(run),
        };
        self.runs.iter().filter(is_held_up).collect()
    }

    /// The stuck runs that get another turn: those of the same try as the run `named`. They get it if
    /// the person has given them something, or has seen the set end with no try left. After a kill
    /// they get none, and the next try starts.
    pub(super) fn stuck_with(&self, named: &State, has_a_message: bool) -> Vec<&State> {
        let is_the_last_chance =
            self.has_ended() && self.due(false).is_none() && !self.has_more_tries();
        let is_wanted =
            has_a_message || is_the_last_chance || gives_more(self.settings, named.settings());
        let is_stuck = |run: &&State| {
            self.try_of(run) == self.try_of(named)
                && run.stop_reason().is_some_and(StopReason::is_stuck)
                && run.discarded.is_none()
        };
        let has_a_result = !self.contenders().is_empty();
        self.runs.iter().filter(is_stuck).filter(|_| is_wanted && !has_a_result).collect()
    }

    /// Whether the set's settings now allow more candidates than they did.
    pub(super) fn has_more_tries(&self) -> bool {
        self.settings.most_candidates() > latest_settings(&self.runs).most_candidates()
    }

    /// Once a set has a winner, another candidate goes on only if it is named and given something.
    pub(super) fn goes_on_alone(&self, named: &State, has_a_message: bool) -> bool {
        let is_beaten = self.winner().is_some_and(|winner| winner != named.start.id);
        let was_going_on = named.standing.is_some() && was_cut_off(named);
        is_beaten && (self.is_given_more(has_a_message) || was_going_on)
    }

    /// Whether a `resume` comes with a message or with other settings.
    fn is_given_more(&self, has_a_message: bool) -> bool {
        has_a_message || *self.settings != latest_settings(&self.runs)
    }
}

/// Whether `new` gives a stuck run more turns, more time or other checks than it had with `old`.
fn gives_more(new: &Settings, old: &Settings) -> bool {
    new.max_iters > old.max_iters
        || (new.timeout, new.idle_timeout) != (old.timeout, old.idle_timeout)
        || (&new.checks, &new.workspace) != (&old.checks, &old.workspace)
}
