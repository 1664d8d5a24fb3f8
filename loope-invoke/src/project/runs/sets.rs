//! Finding the candidates of a set, and reading them as one piece of work.

use loope_core::naming::may_be_in_set;
use loope_core::record::{Record, Set};
use loope_core::run::{RunError, State};
use loope_store::journal;
use loope_store::runs::RunFolder;

use crate::error::Result;
use crate::project::Project;

/// A set as its runs' folders have it.
pub(in crate::project) struct StoredSet {
    /// The folder of its oldest run, which has its lock and its inbox.
    pub(in crate::project) home: RunFolder,
    pub(in crate::project) set: Set,
}

impl Project {
    /// The record that stands for the whole work of the run `id`. If that run is one of several
    /// candidates, this is the winner's, or else that of the one that got furthest.
    pub fn record_of_the_whole(&self, id: &str) -> Result<Record> {
        let record = self.own_record(id)?;
        let Some(StoredSet { set, .. }) = self.set_of(&record)? else { return Ok(record) };
        Ok(set.as_a_whole(set.lead().clone()))
    }

    /// `record`, with its set as that is now.
    pub(in crate::project) fn with_its_set(&self, record: Record) -> Result<Record> {
        Ok(match self.set_of(&record)? {
            Some(stored) => stored.set.shown_in(record),
            None => record,
        })
    }

    /// `None` for a run that is on its own. A candidate that cannot be read is left out.
    pub(in crate::project) fn set_of(&self, record: &Record) -> Result<Option<StoredSet>> {
        let Some(id) = record.set_id() else { return Ok(None) };
        let mut home = None;
        let mut is_live = false;
        let mut records = Vec::new();
        for folder in self.folders_that_may_be_in(id)? {
            // The lock first, so that a set which ends meanwhile is not taken for dead.
            let is_held = folder.is_set_live();
            if let Ok(Some(member)) = folder.record()
                && member.set_id() == Some(id)
            {
                is_live |= is_held;
                records.push(member);
                home.get_or_insert(folder);
            }
        }
        Ok(home.zip(Set::among(&records, id, is_live)).map(|(home, set)| StoredSet { home, set }))
    }

    /// Whether `run` is a candidate of a set that a process is working on.
    pub(in crate::project) fn is_in_a_live_set(&self, run: &State) -> Result<bool> {
        let Some(candidate) = &run.start.candidate else { return Ok(false) };
        // The first candidate has the lock, unless it was removed. To ask it saves listing all runs.
        Ok(match self.repo.store.run(&candidate.set)? {
            Some(first) => first.is_set_live(),
            None => self.folders_that_may_be_in(&candidate.set)?.iter().any(RunFolder::is_set_live),
        })
    }

    /// What the journals of the set `id` add up to, oldest first. The run `id` is among them also if
    /// it is yet to become a candidate.
    pub(in crate::project) fn states_in_set(&self, id: &str) -> Result<Vec<State>> {
        let mut states = Vec::new();
        for folder in self.folders_that_may_be_in(id)? {
            // To leave out a candidate that cannot be read might pay for it twice.
            let Some((state, _)) = journal::replay(&folder.dir)? else { continue };
            if state.start.set_id() == id {
                states.push(state);
            }
        }
        if states.is_empty() {
            return Err(RunError::NoSuchRun { id: id.into() }.into());
        }
        Ok(states)
    }

    /// Oldest first.
    fn folders_that_may_be_in(&self, set: &str) -> Result<Vec<RunFolder>> {
        let store = &self.repo.store;
        let mut folders = Vec::new();
        for id in store.all_run_ids()?.iter().rev().filter(|id| may_be_in_set(id, set)) {
            folders.extend(store.run(id)?);
        }
        Ok(folders)
    }
}
