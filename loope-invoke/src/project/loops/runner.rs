//! Taking ticks.

use std::time::Duration;

use loope_core::Progress;
use loope_core::loops::{
    self, Ending, LoopConfig, LoopRecord, LoopState, LoopStore, Next, Runner, files_of_tick,
};
use loope_core::project::Ended;
use loope_store::steps::StepFiles;

use super::handle::Loop;
use crate::error::{Error, Result};
use crate::host::{RealHost, Work};
use crate::session::{Controls, Session};
use crate::system::{now_ms, wait_until};

/// Dropped ticks leave objects behind, and no other git command here would collect them.
const TICKS_BETWEEN_GC: u64 = 100;

impl Loop {
    /// Takes ticks until the loop halts, asks, is paused or is cancelled.
    ///
    /// An error halts the loop, with `failures`. It is returned only if a setting is wrong, a
    /// program is missing, or the halt could not be stored; otherwise the record has it.
    pub fn run(&self, controls: &Controls) -> Result<LoopRecord> {
        self.take_ticks(controls, Runner::new(u64::MAX))
    }

    /// Takes one tick, if the loop may.
    pub fn tick(&self, controls: &Controls) -> Result<LoopRecord> {
        self.take_ticks(controls, Runner::new(1))
    }

    fn take_ticks(&self, controls: &Controls, mut runner: Runner) -> Result<LoopRecord> {
        let name = &self.folder.name;
        let lock = self.folder.claim()?.ok_or_else(|| {
            let remedy = format!("`loope loop pause {name}` stops it");
            Error::refused(format!("loop {name} is already running"), remedy)
        })?;
        let ran = self.drive(controls, &mut runner);
        let error = ran.as_ref().err().map(|error| self.project.mask(&error.to_string()));
        let is_usage = ran.as_ref().is_err_and(Error::is_usage);
        let Ending { is_news, is_error } =
            runner.end(&mut self.store(), error.as_deref(), is_usage);
        drop(lock);
        if is_news {
            let (config, state) =
                (self.config_or_default(), self.folder.state().unwrap_or_default());
            let record =
                LoopState { error: error.or(state.error.clone()), ..state }.record(&config, false);
            self.project.session(controls, config.settings).notify(Ended::Loop(&record));
        }
        ran.err().filter(|_| is_error).map_or_else(|| self.status(), Err)
    }

    fn drive(&self, controls: &Controls, runner: &mut Runner) -> Result<()> {
        let (mut store, mut announced) = (self.store(), None);
        loop {
            let (config, mut state) = (self.config()?, self.folder.state()?);
            let project = self.project.heeding(controls);
            let session = project.session(controls, config.settings.clone());
            // Here, and not after the rest, since a runner may have been killed in one.
            if state.rests_until_ms.is_some() {
                state = store.update(|state| state.rests_until_ms = None)?;
            }
            if state.in_flight.is_some() {
                let mut settled = Ok(());
                state = store.update(|state| settled = self.settle(state, &config))?;
                settled?;
            }
            if !runner.has_ticked() && state.base.is_some() {
                let mut host = self.host(&session, &config, &state)?;
                loops::publish(&mut host, &mut store, &config.name, &state)?;
            }
            match runner.next(&state, &config, &session.now()) {
                Next::Stop => return loops::lift_refusal(&mut store, &state),
                Next::Rest(interval) => self.rest(&session, interval)?,
                Next::Tick => {
                    let mut outline = config.outline();
                    outline.folder.take_if(|_| state.base.is_some());
                    outline.check(&session)?;
                    if announced.as_ref() != Some(&outline.commands) {
                        session.tell(Progress::started(format!("loop {}", config.name)));
                        session.announce(&outline);
                        announced = Some(outline.commands);
                    }
                    self.take_tick(&session, &config, state)?;
                }
            }
        }
    }

    fn rest(&self, session: &Session, interval: Duration) -> Result<()> {
        let until_ms = now_ms().saturating_add(interval.as_millis().try_into().unwrap_or(u64::MAX));
        session.tell(Progress::waiting(until_ms, "between ticks"));
        let paused = || self.folder.state().is_ok_and(|state| state.paused);
        self.store().update(|state| state.rests_until_ms = Some(until_ms))?;
        session.stoppable(paused, || wait_until(until_ms, &session.cancel));
        Ok(())
    }

    fn host<'a>(
        &self,
        session: &'a Session,
        config: &LoopConfig,
        state: &LoopState,
    ) -> Result<RealHost<'a>> {
        let work = Work {
            home: self.folder.dir.clone(),
            key: state.key.clone(),
            head: state.commit.clone(),
            folder: config.definition.folder.clone(),
            files: files_of_tick(state.next_tick()),
            pool: self.project.pool()?.heeding(&session.cancel),
        };
        Ok(RealHost::new(session, work))
    }

    /// Fixes the base, at the first tick.
    fn begin(&self, session: &Session, config: &LoopConfig) -> Result<LoopState> {
        let mut notes = Vec::new();
        let (base, _) = self.project.base(&config.settings, &mut notes)?;
        notes.into_iter().for_each(|note| session.warn(note));
        if base.uncommitted {
            session.notice("your uncommitted work is the first commit on the loop's branch");
        }
        let key =
            self.project.pin_base(&format!("loop-{}", config.name), &self.folder.dir, &base)?;
        let state = self.store().update(|state| state.begin(key, base))?;
        let mut host = self.host(session, config, &state)?;
        loops::publish(&mut host, &mut self.store(), &config.name, &state).map(|()| state)
    }

    fn take_tick(&self, session: &Session, config: &LoopConfig, state: LoopState) -> Result<()> {
        let state = if state.base.is_none() { self.begin(session, config)? } else { state };
        let mut host = self.host(session, config, &state)?;
        loops::lift_refusal(&mut self.store(), &state)?;
        // What a killed try at this tick left would pass for this one's.
        StepFiles::make(&self.folder.dir, &files_of_tick(state.next_tick()))?.remove_all()?;
        let ticked = loops::take_tick(&mut host, &mut self.store(), config, &state)?;
        if ticked.is_some_and(|ticked| ticked.record.tick % TICKS_BETWEEN_GC == 0) {
            let gc = ["-c", "gc.cruftPacks=true", "gc", "--auto", "--quiet"];
            if let Err(error) = session.repo.git().run(&gc).cancel(&session.cancel).done() {
                session.warn(error.to_string());
            }
        }
        Ok(())
    }
}
