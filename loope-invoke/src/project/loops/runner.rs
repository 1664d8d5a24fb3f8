//! Taking ticks.

use loope_core::Progress;
use loope_core::git::Base;
use loope_core::host::Now;
use loope_core::loops::{
    self, LoopConfig, LoopError, LoopRecord, LoopState, Runner, Ticked, Ticker, files_of_tick,
};
use loope_core::project::{Ended, Outline};
use loope_core::settings::Settings;
use loope_store::steps::StepFiles;

use super::handle::Loop;
use crate::error::{Error, Result};
use crate::host::{Owner, RealHost};
use crate::session::{Controls, Session};
use crate::system::wait_until;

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
        let running = || LoopError::AlreadyRunning { name: self.folder.name.clone() };
        let lock = self.folder.claim()?.ok_or_else(running)?;
        let ticker = RealTicker { of: self, controls };
        let driven = loops::drive(&ticker, &mut self.store(), &mut runner);
        let error = driven.as_ref().err().map(|error| self.project.mask(&error.to_string()));
        let is_usage = driven.as_ref().is_err_and(Error::is_usage);
        let aftermath = runner.end(&mut self.store(), error.as_deref(), is_usage);
        drop(lock);
        if aftermath.is_news {
            self.notify(error, controls);
        }
        match driven {
            Err(error) if aftermath.is_error => Err(error),
            _ => self.status(),
        }
    }

    /// The state may lack the `error` that ended the runner, if the disk could not take it.
    fn notify(&self, error: Option<String>, controls: &Controls) {
        let config = self.config_or_default();
        let mut state = self.folder.state().unwrap_or_default();
        state.error = error.or(state.error);
        let record = state.record(&config, false);
        self.project.session(controls, config.settings).notify(Ended::Loop(&record));
    }

    fn host<'a>(
        &self,
        session: &'a Session,
        config: &LoopConfig,
        state: &LoopState,
    ) -> Result<RealHost<'a>> {
        let owner = Owner {
            home: self.folder.dir.clone(),
            key: state.key.clone(),
            head: state.commit.clone(),
            folder: config.definition.folder.clone(),
            pool: self.project.pool()?.heeding(&session.cancel),
        };
        Ok(RealHost::new(session, owner))
    }
}

struct RealTicker<'a> {
    of: &'a Loop,
    controls: &'a Controls,
}

impl RealTicker<'_> {
    /// Each session has a cancel of its own, so that to end a rest early does not end the runner.
    fn in_a_session<T>(&self, settings: &Settings, work: impl FnOnce(&Session) -> T) -> T {
        let project = self.of.project.heeding(self.controls);
        work(&project.session(self.controls, settings.clone()))
    }
}

impl Ticker for RealTicker<'_> {
    type Error = Error;

    fn config(&self) -> Result<LoopConfig> {
        let mut config = self.of.config()?;
        let project = &self.of.project;
        for (path, text) in project.ignored_texts(&config.paths_of_rules())? {
            config.local_rules.insert(path, project.mask(&text));
        }
        Ok(config)
    }

    fn now(&self) -> Now {
        self.in_a_session(&Settings::default(), |session| session.now())
    }

    fn tell(&self, progress: Progress) {
        self.in_a_session(&Settings::default(), |session| session.tell(progress));
    }

    fn preflight(&self, outline: &Outline) -> Result<()> {
        self.in_a_session(outline.settings, |session| outline.check(session))
    }

    fn announce(&self, outline: &Outline) {
        self.in_a_session(outline.settings, |session| session.announce(outline));
    }

    fn pin_base(&self, config: &LoopConfig) -> Result<(String, Base)> {
        let Loop { project, folder } = self.of;
        let mut notes = Vec::new();
        let (mut base, _) = project.base(&config.settings, &mut notes)?;
        notes.into_iter().for_each(|note| self.tell(Progress::Warning(note)));
        let key = project.pin_base(&format!("loop-{}", config.name), &folder.dir, &mut base)?;
        Ok((key, base))
    }

    fn publish(&self, config: &LoopConfig, state: &LoopState) -> Result<()> {
        self.in_a_session(&config.settings, |session| {
            let mut host = self.of.host(session, config, state)?;
            loops::publish(&mut host, &mut self.of.store(), &config.name, state)
        })
    }

    fn tick(&self, config: &LoopConfig, state: &LoopState) -> Result<Option<Ticked>> {
        self.in_a_session(&config.settings, |session| {
            let mut host = self.of.host(session, config, state)?;
            StepFiles::make(&self.of.folder.dir, &files_of_tick(state.next_tick()))?
                .remove_all()?;
            loops::take_tick(&mut host, &mut self.of.store(), config, state)
        })
    }

    fn rest(&self, until_ms: u64) {
        let is_paused = || self.of.folder.state().is_ok_and(|state| state.paused);
        self.in_a_session(&Settings::default(), |session| {
            session.stoppable(is_paused, || wait_until(until_ms, &session.cancel));
        });
    }

    fn collect_garbage(&self) -> Result<()> {
        let gc = ["-c", "gc.cruftPacks=true", "gc", "--auto", "--quiet"];
        self.in_a_session(&Settings::default(), |session| {
            session.repo.git().run(&gc).cancel(&session.cancel).done()
        })
    }
}
