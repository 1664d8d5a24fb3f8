//! How the runs and loops of one project share the machine: only `check_jobs` checks run at once,
//! and only one run checks a base that several need.

use std::time::{Duration, Instant};

use loope_store::dir::Dir;
use loope_store::lock::Lock;

use super::state::Session;
use crate::error::Result;

const PAUSE: Duration = Duration::from_millis(10);
const WORTH_TELLING: Duration = Duration::from_secs(5);
const MOST_JOBS: u32 = 1024;

impl Session<'_> {
    /// Waits until no other run is finding the results for `key`. There is no lock if the work is
    /// cancelled.
    pub(crate) fn reserve_results(&self, key: u64) -> Result<Option<Lock>> {
        let results = self.repo.store.results()?;
        loop {
            let lock = results.try_reserve(key)?;
            if lock.is_some() || self.is_inside_a_step() || self.cancel.wait(PAUSE) {
                return Ok(lock);
            }
        }
    }

    /// Waits for one of the `check_jobs` slots, which is held for as long as the lock. There is none
    /// if the work is cancelled.
    pub(crate) fn wait_for_a_slot(&self) -> Result<Option<Lock>> {
        if self.is_inside_a_step() {
            return Ok(None);
        }
        let dir = self.repo.store.make("turns")?;
        let began = Instant::now();
        let mut first_in_line = None;
        let mut has_told = false;
        loop {
            // Without a line, a run with many checks would take each slot that it gives back.
            if first_in_line.is_none() {
                first_in_line = Lock::try_take(&dir, "next.lock")?;
            }
            if first_in_line.is_some()
                && let Some(slot) = self.free_slot(&dir)?
            {
                return Ok(Some(slot));
            }
            if self.cancel.wait(PAUSE) {
                return Ok(None);
            }
            if !has_told && began.elapsed() > WORTH_TELLING {
                self.notice("waiting for another run's check; check_jobs lets several run at once");
                has_told = true;
            }
        }
    }

    fn free_slot(&self, dir: &Dir) -> Result<Option<Lock>> {
        for number in 0..self.settings.check_jobs.min(MOST_JOBS) {
            if let Some(slot) = Lock::try_take(dir, &format!("{number}.lock"))? {
                return Ok(Some(slot));
            }
        }
        Ok(None)
    }

    /// A check may itself run `loope`. That one must not wait for a lock, since its caller may be
    /// holding it.
    fn is_inside_a_step(&self) -> bool {
        self.repo.refuse_inside_a_step().is_err()
    }
}
