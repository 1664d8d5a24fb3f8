//! What a runner does around its ticks: mending what a kill left, checking, resting and tidying.

use std::time::Duration;

use super::config::LoopConfig;
use super::runner::{Due, Runner, lift_refusal};
use super::state::{LoopState, LoopStore};
use super::ticked::Ticked;
use crate::Progress;
use crate::agent::{AgentRef, Decoded};
use crate::git::Base;
use crate::host::{Files, Now};
use crate::project::Outline;

/// Dropped ticks leave objects behind, and no other git command of a loop would collect them.
const TICKS_BETWEEN_GC: u64 = 100;

/// A loop's files, as anyone may read them.
pub trait LoopFiles: LoopStore {
    fn state(&self) -> Result<LoopState, Self::Error>;
    /// What `agent` had said in this `attempt` of a step, if that had begun.
    fn left_by(
        &self,
        agent: &AgentRef,
        files: &Files,
        attempt: usize,
    ) -> Result<Option<Decoded>, Self::Error>;
}

/// What a runner asks of the project.
pub trait Ticker {
    type Error;

    /// `loop.json` as it reads now, over the project's settings.
    fn config(&self) -> Result<LoopConfig, Self::Error>;
    fn now(&self) -> Now;
    fn tell(&self, progress: Progress);
    /// Fails if a tick with this outline could not begin.
    fn preflight(&self, outline: &Outline) -> Result<(), Self::Error>;
    /// Says what is about to run.
    fn announce(&self, outline: &Outline);
    /// Finds the commit to start from, and pins it. Returns the key of the loop's refs with it.
    fn pin_base(&self, config: &LoopConfig) -> Result<(String, Base), Self::Error>;
    /// Does [`publish`](super::publish) on a host.
    fn publish(&self, config: &LoopConfig, state: &LoopState) -> Result<(), Self::Error>;
    /// Does [`take_tick`](super::take_tick) on a host, with none of a killed try's files.
    fn tick(&self, config: &LoopConfig, state: &LoopState) -> Result<Option<Ticked>, Self::Error>;
    /// Returns early if the loop is paused or the runner is cancelled.
    fn rest(&self, until_ms: u64);
    fn collect_garbage(&self) -> Result<(), Self::Error>;
}

/// Enters in `state` what its call in flight had spent when the runner was killed.
pub fn settle<F: LoopFiles>(
    files: &F,
    state: &mut LoopState,
    config: &LoopConfig,
) -> Result<(), F::Error> {
    let Some(call) = state.in_flight.take() else { return Ok(()) };
    if let Some(said) = files.left_by(&call.agent, &call.files(state), call.attempt)? {
        state.charge(&config.name, &files.day_of(call.at_ms), &call.charge(said, config));
    }
    Ok(())
}

/// Takes ticks for as long as `runner` says.
pub fn drive<T, F>(ticker: &T, files: &mut F, runner: &mut Runner) -> Result<(), T::Error>
where
    T: Ticker<Error: std::fmt::Display>,
    F: LoopFiles<Error = T::Error> + Clone,
{
    let mut announced = None;
    loop {
        let config = ticker.config()?;
        let state = recover(files, &config)?;
        if !runner.has_ticked() && state.base.is_some() {
            ticker.publish(&config, &state)?;
        }
        match runner.next(&state, &config, &ticker.now()) {
            Due::Stop => return lift_refusal(files, &state),
            Due::Rest(interval) => rest(ticker, files, interval)?,
            Due::Tick => {
                let mut outline = config.outline();
                // Once the loop has its base, the checkout's folder no longer matters.
                if state.base.is_some() {
                    outline.folder = None;
                }
                ticker.preflight(&outline)?;
                if announced.as_ref() != Some(&outline.commands) {
                    ticker.tell(Progress::started(format!("loop {}", config.name)));
                    ticker.announce(&outline);
                    announced = Some(outline.commands);
                }
                tick(ticker, files, &config, state)?;
            }
        }
    }
}

/// The state, less the rest or the call that a runner was in when it last wrote that.
fn recover<F: LoopFiles + Clone>(
    files: &mut F,
    config: &LoopConfig,
) -> Result<LoopState, F::Error> {
    let state = files.state()?;
    if state.rests_until_ms.is_none() && state.in_flight.is_none() {
        return Ok(state);
    }
    let reader = files.clone();
    let mut settled = Ok(());
    let state = files.update(|state| {
        state.rests_until_ms = None;
        settled = settle(&reader, state, config);
    })?;
    settled.map(|()| state)
}

fn rest<S: LoopStore>(
    ticker: &impl Ticker,
    store: &mut S,
    interval: Duration,
) -> Result<(), S::Error> {
    let interval_ms = interval.as_millis().try_into().unwrap_or(u64::MAX);
    let until_ms = ticker.now().ms.saturating_add(interval_ms);
    ticker.tell(Progress::waiting(until_ms, "between ticks"));
    store.update(|state| state.rests_until_ms = Some(until_ms))?;
    ticker.rest(until_ms);
    Ok(())
}

fn tick<T: Ticker<Error: std::fmt::Display>>(
    ticker: &T,
    store: &mut impl LoopStore<Error = T::Error>,
    config: &LoopConfig,
    mut state: LoopState,
) -> Result<(), T::Error> {
    if state.base.is_none() {
        let (key, base) = ticker.pin_base(config)?;
        if base.uncommitted {
            let notice = "your uncommitted work is the first commit on the loop's branch";
            ticker.tell(Progress::Notice(notice.into()));
        }
        state = store.update(|state| state.begin(key, base))?;
        ticker.publish(config, &state)?;
    }
    lift_refusal(store, &state)?;
    let ticked = ticker.tick(config, &state)?;
    if ticked.is_some_and(|ticked| ticked.record.tick % TICKS_BETWEEN_GC == 0)
        && let Err(error) = ticker.collect_garbage()
    {
        ticker.tell(Progress::Warning(error.to_string()));
    }
    Ok(())
}
