//! The candidates machine's port onto simulated runs.

use std::fmt;
use std::rc::Rc;

use loope_core::Progress;
use loope_core::candidates::{self, CandidateRuns};
use loope_core::git::Branch;
use loope_core::host::Now;
use loope_core::run::{self, Entry, Event, RunError, Shared, Start, State};
use loope_core::settings::{Settings, SettingsError};

use super::process::KILLED;
use super::sim::{Candidate, SimSet};
use crate::runs::sim::{Moment, Sim};

#[derive(Debug, PartialEq)]
pub(super) struct Failed(pub String);

impl fmt::Display for Failed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl From<RunError> for Failed {
    fn from(error: RunError) -> Self {
        Self(error.to_string())
    }
}

impl From<SettingsError> for Failed {
    fn from(error: SettingsError) -> Self {
        Self(error.to_string())
    }
}

pub(super) struct Claim {
    index: usize,
    state: State,
    _lock: Rc<()>,
}

impl AsRef<State> for Claim {
    fn as_ref(&self) -> &State {
        &self.state
    }
}

impl SimSet {
    fn refuse_if_dead(&self) -> Result<(), Failed> {
        if self.process.is_dead.get() { Err(Failed(KILLED.into())) } else { Ok(()) }
    }

    /// Has one run do `work` from `began_ms` on, and takes over what that means for the others.
    fn in_run<T>(
        &self,
        index: usize,
        began_ms: u64,
        work: impl FnOnce(&mut Sim) -> Result<T, String>,
    ) -> Result<T, Failed> {
        let sim = &mut self.runs.borrow_mut()[index].sim;
        sim.world.clock.set(began_ms);
        sim.journal.inbox.clone_from(&self.inbox.borrow());
        let result = work(sim);
        self.clock.set(self.clock.get().max(sim.world.clock.get()));
        if sim.world.now.cancelled {
            self.process.is_cancelled.set(true);
        }
        result.map_err(Failed)
    }

    fn in_claimed<T>(
        &self,
        run: &mut Claim,
        work: impl FnOnce(&mut Sim) -> Result<T, String>,
    ) -> Result<T, Failed> {
        self.refuse_if_dead()?;
        self.in_run(run.index, self.clock.get(), |sim| {
            let result = work(sim);
            run.state = sim.state.clone();
            result
        })
    }
}

impl CandidateRuns for SimSet {
    type Error = Failed;
    type Claim = Claim;

    fn now(&self) -> Now {
        self.process.shown_in(Now { ms: self.clock.get(), ..Now::default() })
    }

    fn tell(&self, progress: Progress) {
        self.told.borrow_mut().push(progress);
    }

    fn share(&self, shared: Shared) {
        self.process.shared.replace(shared);
    }

    fn members(&self) -> Result<Vec<State>, Failed> {
        self.refuse_if_dead()?;
        Ok(self.runs.borrow().iter().map(|run| run.sim.state.clone()).collect())
    }

    fn messages(&self, taken: usize) -> Result<Vec<String>, Failed> {
        Ok(self.inbox.borrow().iter().skip(taken).cloned().collect())
    }

    fn add_message(&self, _: usize, message: &str) -> Result<(), Failed> {
        self.refuse_if_dead()?;
        self.inbox.borrow_mut().push(message.into());
        Ok(())
    }

    fn last_seen_ms(&self, _: &str) -> Option<u64> {
        None
    }

    fn create(&self, start: Start) -> Result<Claim, Failed> {
        self.refuse_if_dead()?;
        let id = format!("{:04}-make-it-42", self.runs.borrow().len() + 1);
        let event = Event::Started(Box::new(start.stored_as(id.clone(), id.clone())));
        let entry = Entry { at_ms: self.clock.get(), event };
        self.process.witness(&entry.event, Moment::BeforeItIsWritten).map_err(Failed)?;
        let sim = self.cast(Sim::from_lines(&[serde_json::to_string(&entry).unwrap()]));
        self.runs.borrow_mut().push(Candidate { sim, lock: Rc::default() });
        self.process.witness(&entry.event, Moment::AfterItIsWritten).map_err(Failed)?;
        self.claim(&id)
    }

    fn claim(&self, id: &str) -> Result<Claim, Failed> {
        self.refuse_if_dead()?;
        let runs = self.runs.borrow();
        let index = runs.iter().position(|run| run.sim.state.start.id == id).unwrap();
        let Candidate { sim, lock } = &runs[index];
        assert_eq!(Rc::strong_count(lock), 1, "run {id} is claimed twice");
        Ok(Claim { index, state: sim.state.clone(), _lock: lock.clone() })
    }

    fn enter(&self, run: &mut Claim, event: Event) -> Result<(), Failed> {
        self.in_claimed(run, |sim| run::record(&mut sim.state, &mut sim.journal, event).map(drop))
    }

    /// In rounds, in each of which every run makes one decision or action.
    fn work(&self, mut runs: Vec<Claim>) -> Vec<Failed> {
        let mut errors = Vec::new();
        while !runs.is_empty() && !self.process.is_dead.get() {
            let began_ms = self.clock.get();
            self.process.at_once(|| {
                runs.retain(|run| {
                    self.in_run(run.index, began_ms, Sim::advance).unwrap_or_else(|error| {
                        errors.push(error);
                        false
                    })
                });
            });
        }
        errors
    }

    fn compare(
        &self,
        keeper: &mut Claim,
        rivals: &[State],
        settings: &Settings,
    ) -> Result<(), Failed> {
        self.in_claimed(keeper, |sim| {
            sim.with_a_host(|state, host, journal| {
                candidates::compare(state, rivals, settings, host, journal)
            })
        })
    }

    fn learn(&self, run: &Claim) -> Result<Event, Failed> {
        self.refuse_if_dead()?;
        self.in_run(run.index, self.clock.get(), |sim| {
            Ok(sim.with_a_host(|state, host, _| run::learn(state, host)))
        })
    }

    fn rename_branch(&self, _: &Claim, wanted: &Branch) -> Result<Option<Branch>, Failed> {
        self.refuse_if_dead().map(|()| Some(wanted.clone()))
    }
}
