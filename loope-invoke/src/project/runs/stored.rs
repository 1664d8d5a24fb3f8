//! Runs that exist: finding, reading, locking and stopping them.

use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use loope_core::ledger::Ledger;
use loope_core::naming::{RunOrLoop, batch_in, find_run, find_run_or_loop, lacks_a_later_run};
use loope_core::record::{Purpose, Record};
use loope_core::run::{self, Entry, Event, RunError, State};
use loope_core::settings::dialect_of;
use loope_core::step;
use loope_store::runs::RunFolder;
use loope_store::spend::PastSpend;
use loope_store::{Listing, journal};

use super::drive::Claimed;
use crate::agents::left_by;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::system::day_of;

/// Long enough for a step's processes to end in their grace period, and for the run to deliver.
const STOP_WAIT: Duration = Duration::from_secs(60);

impl Project {
    /// The id that `name` stands for: a run's number, or any unique prefix. `None` is the latest, or
    /// the candidate that stands for the latest one's set.
    pub fn find_run(&self, name: Option<&str>) -> Result<String> {
        let store = &self.repo.store;
        match name {
            Some(name) => Ok(find_run(name, &store.all_run_ids()?).map_err(RunError::from)?.into()),
            None => {
                let latest = store.run_ids()?.into_iter().next().ok_or(RunError::NoRuns)?;
                Ok(self.record_of_the_whole(&latest).map_or(latest, |lead| lead.id))
            }
        }
    }

    /// Like [`find_run`](Self::find_run), but `None` is the latest that fits, if any does.
    pub fn find_run_for(&self, name: Option<&str>, purpose: Purpose) -> Result<String> {
        if name.is_none()
            && let Some(run) = self.runs()?.records.into_iter().find(|run| purpose.fits(run))
        {
            let store = &self.repo.store;
            let is_archived = purpose.hands_over() && !store.run_ids()?.contains(&run.id);
            let last = store.last_run_number().unwrap_or(0);
            // The candidates that it has beaten are not missed.
            let newest = run.candidates.last().map_or(&run.id, |candidate| &candidate.id);
            if is_archived && lacks_a_later_run(newest, &store.all_run_ids()?, last) {
                return Err(RunError::NotTheLatest { id: run.id }.into());
            }
            return match self.set_of(&run)? {
                Some(stored) => Ok(purpose
                    .pick(&stored.set)
                    .map_err(RunError::from)?
                    .map_or(run.id, Into::into)),
                None => Ok(run.id),
            };
        }
        self.find_run(name)
    }

    /// The run or the loop that `name` stands for. If it fits both, it needs `run:` or `loop:` in front.
    pub fn find_run_or_loop(&self, name: &str) -> Result<RunOrLoop> {
        let store = &self.repo.store;
        let found = find_run_or_loop(name, &store.all_run_ids()?, &store.loop_names()?);
        Ok(found.map_err(RunError::from)?)
    }

    /// Every run, newest first.
    pub fn runs(&self) -> Result<Listing> {
        Ok(self.repo.store.all_runs()?)
    }

    /// The newest `most` runs, without reading the others. Those that `clean` has archived are left
    /// out.
    pub fn latest_runs(&self, most: usize) -> Result<Listing> {
        Ok(self.repo.store.runs(most)?)
    }

    /// For listing the runs again and again.
    pub fn watch_runs(&self) -> loope_store::RunWatch {
        loope_store::RunWatch::new(self.repo.store.clone())
    }

    /// One run, with its steps.
    pub fn record(&self, id: &str) -> Result<Record> {
        self.with_its_set(self.own_record(id)?)
    }

    /// The same, with only as much of its set as its own journal has.
    pub(super) fn own_record(&self, id: &str) -> Result<Record> {
        self.folder(id)?.record()?.ok_or_else(|| never_began(id))
    }

    /// The folder of a run.
    pub fn run_dir(&self, id: &str) -> PathBuf {
        match self.repo.store.run(id) {
            Ok(Some(folder)) => folder.dir.path().into(),
            _ => self.repo.store.path().join("runs").join(id),
        }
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
    pub(in crate::project) fn enter_spend(
        &self,
        ledger: &mut Ledger,
        name: &str,
        mut record: Record,
    ) {
        if record.was_cut_off()
            && let Ok(Some(fuller)) = self.with_killed_attempts(&record.id)
        {
            record = fuller;
        }
        record.charges().for_each(|charge| ledger.enter(name, &day_of(charge.at_ms), charge));
    }

    /// A run's record, with what its attempts had spent when its process died. Only `resume` puts
    /// that in the journal.
    fn with_killed_attempts(&self, id: &str) -> Result<Option<Record>> {
        let folder = self.folder(id)?;
        let Some((mut state, _)) = journal::replay(&folder.dir)? else { return Ok(None) };
        let mut endings = Vec::new();
        for step in state.steps.iter().filter(|step| step.is_in_flight()) {
            let Some(agent) = step.agent() else { continue };
            let dialect = dialect_of(agent.name(), &self.config.user.settings);
            let files = run::files_of(step);
            let attempt = step.attempts.len();
            if let Some(said) = left_by(dialect, &self.repo.secrets, &folder.dir, &files, attempt)?
            {
                let report = Box::new(step::killed(said, agent, state.settings()));
                endings.push(Event::AttemptEnded { step: step.plan.id, report });
            }
        }
        let at_ms = state.updated_at_ms;
        endings.into_iter().for_each(|event| state.fold(&Entry { at_ms, event }));
        Ok(Some(state.record()))
    }

    /// Stops a run that any process is working on, with the other candidates of its set, and returns
    /// once it has. False if none was.
    pub fn stop(&self, id: &str) -> Result<bool> {
        let folder = self.folder(id)?;
        let set = self.own_record(id).ok().map(|run| self.set_of(&run)).transpose()?.flatten();
        let home = set.map_or_else(|| folder.clone(), |set| set.home);
        if home.is_set_live() {
            home.ask_set_to_stop()?;
        } else if folder.is_live() {
            folder.ask_to_stop()?;
        } else {
            return Ok(false);
        }
        await_stop(id, || folder.is_live() || home.is_set_live()).map(|()| true)
    }

    /// A file for what this process prints from now on, kept with the run or the batch `id`.
    #[doc(hidden)]
    pub fn create_log(&self, id: &str) -> Result<File> {
        match batch_in(id) {
            Some(name) => Ok(self.repo.store.make_batches()?.create_log(name)?),
            None => Ok(self.folder(id)?.dir.append("detached.log")?),
        }
    }

    pub(in crate::project) fn folder(&self, id: &str) -> Result<RunFolder> {
        Ok(self.repo.store.run(id)?.ok_or_else(|| RunError::NoSuchRun { id: id.into() })?)
    }

    /// What a run's journal adds up to just now.
    pub(in crate::project) fn state(&self, id: &str) -> Result<State> {
        Ok(journal::replay(&self.folder(id)?.dir)?.ok_or_else(|| never_began(id))?.0)
    }

    /// Locks a run and replays its journal.
    pub(in crate::project) fn claim(&self, id: &str) -> Result<Claimed> {
        let folder = self.folder(id)?;
        let lock = folder.claim()?.ok_or_else(|| RunError::StillRunning { id: id.into() })?;
        let (state, length) = journal::replay(&folder.dir)?.ok_or_else(|| never_began(id))?;
        Ok(Claimed { folder, lock, state, length, inbox: None })
    }
}

/// Waits for the work `id`, which has been asked to stop.
pub(in crate::project) fn await_stop(id: &str, is_live: impl Fn() -> bool) -> Result<()> {
    let began = Instant::now();
    while is_live() {
        if began.elapsed() > STOP_WAIT {
            return Err(RunError::SlowToStop { id: id.into() }.into());
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    Ok(())
}

fn never_began(id: &str) -> Error {
    RunError::NeverBegan { id: id.into() }.into()
}
