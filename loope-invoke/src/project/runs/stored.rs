//! Runs that exist: reading them, and taking them up again.

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use loope_core::Progress;
use loope_core::ledger::Ledger;
use loope_core::naming::find_run;
use loope_core::project::Refusal;
use loope_core::record::{Purpose, Record};
use loope_core::run::{self, Confinement, Entry, Event, Later, State};
use loope_core::settings::Layer;
use loope_core::step;
use loope_store::runs::RunFolder;
use loope_store::spend::PastSpend;
use loope_store::{Listing, journal};

use super::drive::{CONTRACT, Claimed, LARGEST_CONTRACT};
use crate::agents::left_by;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::sandbox;
use crate::session::Controls;
use crate::system::day_of;
use crate::workspace::Checkout;

/// The grace of a step's processes, and time to hand over the result.
const STOP_WAIT: Duration = Duration::from_secs(60);

impl Project {
    /// The id that `name` stands for: a run's number, or any unique prefix. `None` is the latest.
    pub fn find_run(&self, name: Option<&str>) -> Result<String> {
        let ids = self.repo.store.run_ids()?;
        let Some(name) = name else {
            let none = || {
                Error::refused("this project has no runs yet", "start one with `loope run \"…\"`")
            };
            return ids.into_iter().next().ok_or_else(none);
        };
        let found = find_run(name, &ids).map(Into::into);
        found.map_err(|error| Error::refused(error.to_string(), "`loope runs` lists them"))
    }

    /// Like [`find_run`](Self::find_run), but `None` is the latest that fits, if any does.
    pub fn find_run_for(&self, name: Option<&str>, purpose: Purpose) -> Result<String> {
        let runs = if name.is_none() { self.runs()?.records } else { Vec::new() };
        runs.into_iter()
            .find(|run| purpose.fits(run))
            .map_or_else(|| self.find_run(name), |run| Ok(run.id))
    }

    /// Every run, newest first.
    pub fn runs(&self) -> Result<Listing> {
        self.latest_runs(usize::MAX)
    }

    /// The newest `most` runs, without reading the others.
    pub fn latest_runs(&self, most: usize) -> Result<Listing> {
        Ok(self.repo.store.runs(most)?)
    }

    /// For listing the runs again and again.
    pub fn watch_runs(&self) -> loope_store::RunWatch {
        loope_store::RunWatch::new(self.repo.store.clone())
    }

    /// One run, with its steps.
    pub fn record(&self, id: &str) -> Result<Record> {
        self.folder(id)?.record()?.ok_or_else(|| never_began(id))
    }

    /// The folder of a run.
    pub fn run_dir(&self, id: &str) -> PathBuf {
        self.repo.store.path().join("runs").join(id)
    }

    /// A file in a run's folder, if it is there. No path or link leads out of that folder.
    pub fn open_run_file(&self, id: &str, path: &str) -> Result<Option<File>> {
        Ok(self.folder(id)?.dir.open_file(path)?)
    }

    /// What all runs and loops have spent, those that were cleaned up included.
    pub fn ledger(&self) -> Result<Ledger> {
        let past = self.repo.store.past_spend();
        let problem = past.as_ref().err().map(ToString::to_string);
        let PastSpend { mut ledger, entered, .. } = past.unwrap_or_default();
        let unread = self.repo.store.each_run(|record| {
            if !entered.contains(&record.id) {
                self.enter_spend(&mut ledger, &record.id.clone(), record);
            }
        })?;
        ledger.problems = unread.into_iter().map(|(_, why)| why).chain(problem).collect();
        for name in self.loops()? {
            match self.find_loop(&name)?.ledger() {
                Ok(more) => ledger.absorb(&more),
                Err(error) => ledger.problems.push(error.to_string()),
            }
        }
        Ok(ledger)
    }

    /// Enters what the run with this `record` has spent, under `name`.
    pub(in crate::project) fn enter_spend(&self, ledger: &mut Ledger, name: &str, record: Record) {
        let fuller = record.was_cut_off().then(|| self.with_killed_attempts(&record.id).ok()?);
        let record = fuller.flatten().unwrap_or(record);
        record.charges().for_each(|charge| ledger.enter(name, &day_of(charge.at_ms), charge));
    }

    /// A run's record, with what its attempts had spent when its process died. Only `resume` puts
    /// that in the journal.
    fn with_killed_attempts(&self, id: &str) -> Result<Option<Record>> {
        let folder = self.folder(id)?;
        let Some((mut state, _)) = journal::replay(&folder.dir)? else { return Ok(None) };
        let mut endings = Vec::new();
        for step in state.steps.iter().filter(|step| step.is_in_flight()) {
            if let Some(agent) = step.agent()
                && let Some(said) =
                    left_by(agent, &folder.dir, &run::files_of(step), step.attempts.len())?
            {
                let report = Box::new(step::killed(said, agent, state.settings()));
                endings.push(Event::AttemptEnded { step: step.plan.id, report });
            }
        }
        let at_ms = state.updated_at_ms;
        endings.into_iter().for_each(|event| state.fold(&Entry { at_ms, event }));
        Ok(Some(state.record()))
    }

    /// Goes on from the last finished step, and tries a failed one again. `limits` may change
    /// caps and timeouts. A run that cannot get any further is returned as it is.
    pub fn resume(&self, id: &str, limits: &Layer, controls: &Controls) -> Result<Record> {
        self.heeding(controls).take_up(id, controls, |state, folder| {
            let has_news = folder.inbox()?.get(state.told)?.is_some();
            Ok(run::resumption_with(state, limits.change_limits(state.settings())?, has_news))
        })
    }

    /// Lets a waiting run go on, with `design-contract.md` as it is now. `message` answers an
    /// agent's question, or guides the steps to come.
    pub fn approve(&self, id: &str, message: Option<&str>, controls: &Controls) -> Result<Record> {
        self.answer(id, message, controls, run::approval)
    }

    /// Ends a waiting run, or with a `message` sends that back, with the contract as it is now.
    pub fn reject(&self, id: &str, message: Option<&str>, controls: &Controls) -> Result<Record> {
        self.answer(id, message, controls, run::rejection)
    }

    fn answer(
        &self,
        id: &str,
        message: Option<&str>,
        controls: &Controls,
        decide: impl FnOnce(&State, Option<&str>, Option<&str>) -> std::result::Result<Event, Refusal>,
    ) -> Result<Record> {
        self.heeding(controls).take_up(id, controls, |state, folder| {
            let contract =
                folder.dir.read_text(CONTRACT, LARGEST_CONTRACT)?.map(|text| self.mask(&text));
            let message = message.map(|text| self.mask(text));
            decide(state, message.as_deref(), contract.as_deref()).map(Some).map_err(Error::not_now)
        })
    }

    /// Stops a run that any process is working on, and returns once it has. False if none was.
    pub fn stop(&self, id: &str) -> Result<bool> {
        let (folder, began) = (self.folder(id)?, Instant::now());
        if !folder.is_live() {
            return Ok(false);
        }
        folder.ask_to_stop()?;
        while folder.is_live() {
            if began.elapsed() > STOP_WAIT {
                return Err(Error::refused(
                    format!("run {id} has not stopped yet"),
                    "its process may be suspended",
                ));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(true)
    }

    pub(in crate::project) fn folder(&self, id: &str) -> Result<RunFolder> {
        let missing = || Error::refused(format!("there is no run {id}"), "`loope runs` lists them");
        self.repo.store.run(id)?.ok_or_else(missing)
    }

    /// What a run's journal adds up to just now.
    pub(in crate::project) fn state(&self, id: &str) -> Result<State> {
        Ok(journal::replay(&self.folder(id)?.dir)?.ok_or_else(|| never_began(id))?.0)
    }

    /// Locks a run and replays its journal.
    pub(in crate::project) fn claim(&self, id: &str) -> Result<Claimed> {
        let folder = self.folder(id)?;
        let live = || {
            Error::refused(
                format!("run {id} is still running"),
                format!("wait for it, or `loope stop {id}`"),
            )
        };
        let lock = folder.claim()?.ok_or_else(live)?;
        let (state, length) = journal::replay(&folder.dir)?.ok_or_else(|| never_began(id))?;
        Ok(Claimed { folder, lock, state, length })
    }

    pub(super) fn take_up(
        &self,
        id: &str,
        controls: &Controls,
        first: impl FnOnce(&State, &RunFolder) -> Result<Option<Event>>,
    ) -> Result<Record> {
        self.repo.refuse_inside_a_step()?;
        self.config.user.file()?;
        let claimed = self.claim(id)?;
        let start = &claimed.state.start;
        let mut settings = start.settings.clone();
        self.repo.adopt_private_run(&start.key)?;
        let mut event = first(&claimed.state, &claimed.folder)?;
        if let Some(Event::Resumed { settings: changed, died_at_ms, .. }) = &mut event {
            settings = (**changed).clone();
            *died_at_ms = claimed.folder.last_sign_of_life().filter(|_| !claimed.state.stopped);
        }
        let session = self.session(controls, settings.clone());
        let Some(event) = event else {
            claimed.mend_views(&session)?;
            if claimed.state.asking.is_none() {
                session.warn(format!("run {id} has ended, so there is nothing to resume"));
            }
            return Ok(claimed.state.record());
        };
        let works = event != Event::Rejected;
        let asked_for = self.config.asks_for_the_sandbox();
        let confinement = Confinement::of(Later::Resume, &settings, asked_for);
        if works && confinement.is_confined() {
            sandbox::try_it(&self.repo.env)?;
        } else if works && confinement == Confinement::Lacking {
            session.warn(format!("run {id} began without the sandbox, and goes on without it"));
        }
        let checkout = (settings.in_place && works).then(|| Checkout::to_write(&self.repo));
        let checkout = checkout.transpose()?;
        session.tell(Progress::started(id));
        if works {
            session.announce(&start.outline_with(&settings));
        }
        claimed.drive(&session, self.pool()?, event, checkout)
    }
}

fn never_began(id: &str) -> Error {
    Error::refused(
        format!("run {id} ended before it began, and has spent nothing"),
        "start it again with `loope run`",
    )
}
