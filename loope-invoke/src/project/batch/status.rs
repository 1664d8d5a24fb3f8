//! The batches that have been run in a project.

use std::time::UNIX_EPOCH;

use loope_core::batch::machine::{News, status_from};
use loope_core::batch::{BatchError, BatchStatus};

use crate::error::Result;
use crate::project::Project;

impl Project {
    /// The names of the batches that have been run here.
    pub fn batches(&self) -> Result<Vec<String>> {
        match self.repo.store.find_batches()? {
            Some(batches) => Ok(batches.names()?),
            None => Ok(Vec::new()),
        }
    }

    /// The batch called `name`.
    pub fn batch_status(&self, name: &str) -> Result<BatchStatus> {
        let missing = || BatchError::NoSuchBatch { name: name.into() };
        let batches = self.repo.store.find_batches()?.ok_or_else(missing)?;
        let changed = batches.news_changed(name)?.ok_or_else(missing)?;
        // The lock first, so that a batch which ends meanwhile is not taken for dead.
        let is_live = batches.is_live(name);
        let lines = batches.read_news(name, &mut 0)?;
        let mut status =
            status_from(name, News::read(&lines), |run| self.record_of_the_whole(run).ok());
        status.is_live = is_live;
        status.updated_at_ms =
            changed.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
        Ok(status)
    }
}
