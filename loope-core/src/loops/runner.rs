//! Tick after tick: when one is due, what is done with it, and how a runner ends.

use std::time::Duration;

use super::config::LoopConfig;
use super::state::{LoopState, LoopStore};
use super::tick::{Cut, tick};
use super::ticked::Ticked;
use super::unjudged::{shelve_if_unjudged, tidy};
use crate::git::{Branch, CommitId};
use crate::host::{Host, Learning, Now, Proposed};
use crate::record::commit_message::{commit_message, made_up_summary};
use crate::record::loops::TickOutcome;
use crate::{Progress, step};

/// One process's share of a loop's ticks.
#[derive(Clone, Debug)]
pub struct Runner {
    most: u64,
    taken: u64,
    has_rested: bool,
}

/// What a runner is to do now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Due {
    Tick,
    Rest(Duration),
    Stop,
}

impl Runner {
    pub fn new(most: u64) -> Self {
        Self { most, taken: 0, has_rested: true }
    }

    /// `state` and `config` are read anew each time, since people change them between ticks.
    pub fn next(&mut self, state: &LoopState, config: &LoopConfig, now: &Now) -> Due {
        if now.cancelled || self.taken == self.most || !state.may_tick(config) {
            return Due::Stop;
        }
        let interval = config.definition.interval;
        if !self.has_rested && !interval.is_zero() {
            self.has_rested = true;
            return Due::Rest(interval);
        }
        self.taken += 1;
        self.has_rested = false;
        Due::Tick
    }

    pub fn has_ticked(&self) -> bool {
        self.taken > 0
    }
}

/// What kind of error ended a runner.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// A wrong setting or a missing program. To look again costs nothing, so each runner does.
    Refusal,
    /// Anything else. It may strike after agents were paid, so a person has to resume the loop.
    Failure,
}

/// What is left to do when a runner has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Aftermath {
    /// Whether to `notify`.
    pub is_news: bool,
    /// Whether the caller gets the error, and not only a record that has it.
    pub is_error: bool,
}

impl Runner {
    /// Halts the loop, if the runner ended with an `error`. `is_usage` says whether a wrong setting
    /// or a missing program caused that.
    pub fn end(
        &self,
        store: &mut impl LoopStore,
        error: Option<&str>,
        is_usage: bool,
    ) -> Aftermath {
        let Some(error) = error else {
            return Aftermath { is_news: self.has_ticked(), is_error: false };
        };
        let halted = halt(store, if is_usage { Fault::Refusal } else { Fault::Failure }, error);
        Aftermath { is_error: is_usage || halted.is_err(), is_news: halted.unwrap_or(true) }
    }
}

/// Halts the loop with `error`. False if that is no news.
fn halt<S: LoopStore>(store: &mut S, fault: Fault, error: &str) -> Result<bool, S::Error> {
    let mut is_news = false;
    store.update(|state| {
        // The reason why it gave up is still the one to put right.
        if fault == Fault::Refusal && state.has_given_up() {
            return;
        }
        is_news = state.error.replace(error.into()).is_none_or(|earlier| earlier != error);
        if fault == Fault::Failure {
            state.give_up();
        }
    })?;
    if is_news {
        store.log(&format!("halted: failures: {error}"))?;
    }
    Ok(is_news)
}

/// Forgets an earlier runner's refusal, once this one has found nothing to refuse.
pub fn lift_refusal<S: LoopStore>(store: &mut S, state: &LoopState) -> Result<(), S::Error> {
    if state.error.is_some() && !state.has_given_up() {
        store.update(|state| state.error = None)?;
    }
    Ok(())
}

/// Takes the next tick and enters it. `None` if it was interrupted, or could not begin.
pub fn take_tick<H: Host, S: LoopStore<Error = H::Error>>(
    host: &mut H,
    store: &mut S,
    config: &LoopConfig,
    before: &LoopState,
) -> Result<Option<Ticked>, H::Error> {
    let began_ms = host.now().ms;
    let ticked = tick(host, store, config, before);
    let now = host.now();
    let work_for = |state: &mut LoopState| {
        state.active_ms = state.active_ms.saturating_add(now.ms.saturating_sub(began_ms));
    };
    let mut ticked = match ticked {
        Ok(ticked) => ticked,
        Err(Cut::Host(error)) if !now.cancelled => return Err(error),
        Err(Cut::Stopped(stop)) => return halt(store, Fault::Failure, &stop.detail).map(|_| None),
        Err(_) => return store.update(work_for).map(|_| None),
    };
    let pins = shelve_if_unjudged(host, before, &mut ticked)?;
    let record = &ticked.record;
    let mut commit = None;
    if record.outcome == TickOutcome::Kept {
        let message = message_of(config, before, &ticked);
        let kept = host.commit(&ticked.tree, &before.commit, &message)?;
        host.pin("kept", commit.insert(kept))?;
    }
    let state = store.update(|state| {
        state.enter(&ticked, commit.clone());
        work_for(state);
    })?;

    let retention = config.definition.retention;
    let mut collected = store.collect(retention);
    // The tick stands even if its pins stay, and the next one tries again.
    collected.extend(tidy(host, &pins, retention).unwrap_or_else(|error| vec![error.to_string()]));
    let mut warnings = [&config.definition.warnings[..], &ticked.notes, &collected].concat();
    let mut lines: Vec<_> = warnings.iter().map(|text| format!("WARNING {text}")).collect();
    lines.push(format!("tick {} {}: {}", record.tick, record.outcome, record.reason));
    lines.extend(state.question.as_ref().map(|question| format!("asks: {question}")));
    lines.extend(state.halt(config).map(|reason| format!("halted: {reason}")));
    // The tick stands even if the log cannot be written.
    warnings.extend(lines.iter().try_for_each(|line| store.log(line)).err().map(|e| e.to_string()));
    warnings.into_iter().for_each(|warning| host.tell(Progress::Warning(warning)));

    if commit.is_some() {
        publish(host, store, &config.name, &state)?;
        let learned =
            config.settings.remembers().then(|| host.learn(&learning(&before.commit, &ticked)));
        learned.into_iter().flatten().for_each(|told| host.tell(Progress::Notice(told)));
    }
    host.tell(Progress::Ticked(record.clone()));
    Ok(Some(ticked))
}

/// Brings the branch to the last kept commit. The state is written first, so a crash between the
/// two is mended by the next runner, even if the loop has halted.
pub fn publish<H: Host, S: LoopStore<Error = H::Error>>(
    host: &mut H,
    store: &mut S,
    name: &str,
    state: &LoopState,
) -> Result<(), H::Error> {
    let wanted = state.branch.clone().unwrap_or_else(|| Branch::of_a_loop(name));
    let branch = host.publish(&wanted, &state.commit)?;
    let moved = branch.as_ref().and_then(|branch| wanted.instead(branch));
    moved.into_iter().for_each(|note| host.tell(Progress::Warning(note)));
    if branch != state.branch {
        store.update(|state| state.branch = branch)?;
    }
    Ok(())
}

/// Without a summary, the message says what the tick was asked to do.
fn message_of(config: &LoopConfig, before: &LoopState, ticked: &Ticked) -> String {
    let task = if before.focus.trim().is_empty() { &config.definition.goal } else { &before.focus };
    let summary = ticked.summary().unwrap_or_else(|| made_up_summary(task));
    let tick = format!("{} ({})", ticked.record.tick, ticked.record.reason);
    commit_message(&summary, &[("Loope-Loop", config.name.clone()), ("Loope-Tick", tick)])
}

fn learning<'a>(base: &'a CommitId, ticked: &'a Ticked) -> Learning<'a> {
    let work = ticked.steps.first().and_then(|turn| turn.answer());
    let turn = work.filter(|work| !work.lessons.is_empty()).map(|work| Proposed {
        lessons: &work.lessons,
        failed_before: ticked.failing_output.clone(),
        failed_after: ticked.failing().map(|check| &*check.excerpt).collect(),
        ..Proposed::default()
    });
    Learning { turns: Vec::from_iter(turn), ..step::learning(&ticked.steps, base, &ticked.tree) }
}
