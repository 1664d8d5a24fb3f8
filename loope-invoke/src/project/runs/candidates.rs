//! The candidates machine's port onto a real project.

use std::panic::resume_unwind;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;

use loope_core::Progress;
use loope_core::candidates::{self, CandidateRuns};
use loope_core::git::Branch;
use loope_core::host::Now;
use loope_core::project::Ended;
use loope_core::record::Record;
use loope_core::run::{self, Event, RunError, Shared, Start, State};
use loope_core::settings::Settings;
use loope_store::lock::Lock;
use loope_store::runs::RunFolder;

use super::drive::Claimed;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::session::{Controls, Session};

pub(super) struct RealSet<'a> {
    project: &'a Project,
    /// They share the set's caps, and `loope stop` cancels them.
    controls: &'a Controls,
    session: &'a Session<'a>,
    shared: Arc<Mutex<Shared>>,
    /// A new set has it from when its first run has a folder.
    held: OnceLock<Held>,
}

/// The right to work on a set.
struct Held {
    id: String,
    /// The folder of its oldest run.
    home: RunFolder,
    _lock: Lock,
}

impl Project {
    /// Has the candidates machine do `work`, which returns the run to report on.
    pub(super) fn work_on_a_set(
        &self,
        controls: &Controls,
        work: impl FnOnce(&RealSet) -> Result<String>,
    ) -> Result<Record> {
        let shared = Arc::default();
        let cancel = controls.cancel.child();
        let controls = &controls.clone().cancel(&cancel).sharing(&shared);
        let mut project = self.clone();
        project.repo.begin_work(cancel);
        let session = &project.session(controls, Settings::default());
        let set = RealSet { project: &project, controls, session, shared, held: OnceLock::new() };

        let held = &set.held;
        let is_asked_to_stop = || held.get().is_some_and(|it| it.home.is_set_asked_to_stop());
        let reported = session.stoppable(is_asked_to_stop, || work(&set));
        let id = set.held.into_inner().map(|held| held.home.id);
        let record = match &reported {
            Ok(run) => project.record_to_report(run),
            Err(_) => project.record_of_the_whole(&id.unwrap_or_default()),
        };
        let has_worked = matches!(reported, Ok(_) | Err(Error::Halted { .. }));
        if has_worked && let Ok(record) = &record {
            session.notify(Ended::Run(record));
        }
        reported.and(record)
    }

    /// A candidate that has gone on after another had won speaks for itself.
    fn record_to_report(&self, id: &str) -> Result<Record> {
        let record = self.record(id)?;
        if record.has_lost() { Ok(record) } else { self.record_of_the_whole(id) }
    }
}

impl RealSet<'_> {
    /// Takes the right to work on the set of `run`, and returns what its journals add up to then.
    pub(super) fn hold(&self, run: &State) -> Result<Vec<State>> {
        let id = run.start.set_id();
        let project = self.project;
        let members = project.states_in_set(id)?;
        for member in &members {
            project.repo.store.unarchive_run(&member.start.id)?;
            project.repo.adopt_private_run(&member.start.key)?;
        }
        let oldest = members.first().map_or(id, |oldest| &oldest.start.id);
        self.lock(id, project.folder(oldest)?)?;
        self.members()
    }

    fn lock(&self, id: &str, home: RunFolder) -> Result<()> {
        let lock = home.claim_set()?.ok_or_else(|| RunError::StillRunning { id: id.into() })?;
        self.held.get_or_init(|| Held { id: id.into(), home, _lock: lock });
        Ok(())
    }

    fn held(&self) -> Result<&Held> {
        Ok(self.held.get().ok_or(RunError::NoRuns)?)
    }

    /// Drives one candidate, and tells its progress as its own.
    fn drive(&self, mut run: Claimed) -> Result<()> {
        let id = run.folder.id.clone();
        let of_the_set = self.controls.clone();
        let controls = &self.controls.clone().unobserved().observe(move |progress| {
            of_the_set.tell(&Progress::of_candidate(&id, progress.clone()));
        });
        let project = self.project.heeding(controls);
        let session = project.session(controls, run.state.settings().clone());
        session.tell(Progress::started(&run.folder.id));
        if !run.state.is_rejected() {
            project.announce(&session, &run.state.start);
        }
        run.inbox = Some(self.held()?.home.clone());
        run.drive(&session, project.pool()?, None, None).map(drop)
    }
}

impl CandidateRuns for RealSet<'_> {
    type Error = Error;
    type Claim = Claimed;

    fn now(&self) -> Now {
        self.session.now()
    }

    fn tell(&self, progress: Progress) {
        self.session.tell(progress);
    }

    fn share(&self, shared: Shared) {
        *self.shared.lock().unwrap_or_else(PoisonError::into_inner) = shared;
    }

    fn members(&self) -> Result<Vec<State>> {
        self.project.states_in_set(&self.held()?.id)
    }

    fn messages(&self, taken: usize) -> Result<Vec<String>> {
        Ok(self.held()?.home.inbox()?.waiting(taken)?)
    }

    fn add_message(&self, taken: usize, message: &str) -> Result<()> {
        Ok(self.held()?.home.inbox()?.add(taken, message)?)
    }

    fn last_seen_ms(&self, run: &str) -> Option<u64> {
        self.project.folder(run).ok()?.last_sign_of_life()
    }

    fn create(&self, start: Start) -> Result<Claimed> {
        let (mut run, start) = self.project.make_room_for(start)?;
        if self.held.get().is_none() {
            self.lock(&start.id, run.folder.clone())?;
        }
        run.enter(self.session, Event::Started(Box::new(start)))?;
        Ok(run)
    }

    fn claim(&self, run: &str) -> Result<Claimed> {
        self.project.claim(run)
    }

    fn enter(&self, run: &mut Claimed, event: Event) -> Result<()> {
        if event.takes_the_run_up() {
            self.project.get_ready(&event, &run.state, self.controls)?;
        }
        run.enter(self.session, event).map(drop)
    }

    fn work(&self, runs: Vec<Claimed>) -> Vec<Error> {
        thread::scope(|scope| {
            let threads: Vec<_> =
                runs.into_iter().map(|run| scope.spawn(|| self.drive(run))).collect();
            let ended = threads.into_iter().map(|thread| thread.join());
            ended
                .filter_map(|ended| ended.unwrap_or_else(|panic| resume_unwind(panic)).err())
                .collect()
        })
    }

    fn compare(&self, keeper: &mut Claimed, rivals: &[State], settings: &Settings) -> Result<()> {
        let session = self.project.session(self.controls, settings.clone());
        let compared =
            keeper.with_a_host(&session, self.project.pool()?, |state, host, journal| {
                candidates::compare(state, rivals, settings, host, journal)
            });
        compared
            .map_err(|error| Error::Halted { id: keeper.folder.id.clone(), source: error.into() })
    }

    fn learn(&self, run: &Claimed) -> Result<Event> {
        let session = self.project.session(self.controls, run.state.settings().clone());
        Ok(run::learn(&run.state, &mut run.host(&session, self.project.pool()?)))
    }

    fn rename_branch(&self, run: &Claimed, wanted: &Branch) -> Result<Option<Branch>> {
        let git = self.project.repo.git();
        let Some(delivery) = &run.state.delivery else { return Ok(None) };
        let Some((own, commit)) = delivery.branch.as_ref().zip(delivery.commit.as_ref()) else {
            return Ok(None);
        };
        // After a kill, it may be gone already.
        let tip = git.tip(own)?.map(|tip| tip.commit);
        if tip.as_ref().is_some_and(|tip| tip != commit) || git.checkout_of(own)?.is_some() {
            return Ok(None);
        }
        let branch = git.publish(&run.state.start.key, wanted, commit)?;
        if tip.is_some() && branch != *own {
            git.delete_branches([(&**own, &**commit)].into_iter())?;
        }
        Ok(Some(branch))
    }
}
