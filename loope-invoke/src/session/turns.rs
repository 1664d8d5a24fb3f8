//! The checks of one project take turns, in all of its runs and loops.

use std::time::{Duration, Instant};

use loope_store::lock::Lock;

use super::state::Session;
use crate::error::Result;

const PAUSE: Duration = Duration::from_millis(10);
const WORTH_TELLING: Duration = Duration::from_secs(5);
const MOST_JOBS: u32 = 1024;

impl Session<'_> {
    /// Waits until no other run is finding the results for `key`. There is no lock if the work is
    /// cancelled, or if the step that called this Loope may be that other run's.
    pub(crate) fn reserve_results(&self, key: u64) -> Result<Option<Lock>> {
        let results = self.repo.store.results()?;
        loop {
            let lock = results.try_reserve(key)?;
            if lock.is_some()
                || self.repo.refuse_inside_a_step().is_err()
                || self.cancel.wait(PAUSE)
            {
                return Ok(lock);
            }
        }
    }

    /// Waits for a turn, which lasts as long as the lock. There is none if the work is cancelled.
    pub(crate) fn wait_for_a_turn(&self) -> Result<Option<Lock>> {
        // The step that called this Loope may have the only turn.
        if self.repo.refuse_inside_a_step().is_err() {
            return Ok(None);
        }
        let (dir, began) = (self.repo.store.make("turns")?, Instant::now());
        let (mut first_in_line, mut has_told) = (None, false);
        loop {
            // Without a line, a run with many checks would take each next turn itself.
            if first_in_line.is_none() {
                first_in_line = Lock::try_take(&dir, "next.lock")?;
            }
            for number in
                (0..self.settings.check_jobs.min(MOST_JOBS)).filter(|_| first_in_line.is_some())
            {
                if let Some(turn) = Lock::try_take(&dir, &format!("{number}.lock"))? {
                    return Ok(Some(turn));
                }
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
}
