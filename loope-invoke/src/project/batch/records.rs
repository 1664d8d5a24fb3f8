//! The batch machine's port onto `.loope/`.

use loope_core::batch::BatchRecord;
use loope_core::batch::machine::{BatchRecords, News, Register, StoredRuns};
use loope_core::run::Accepted;
use loope_core::settings::Settings;

use super::real::{RealBatch, locked};
use crate::error::Result;

impl BatchRecords for RealBatch {
    fn runs(&self) -> Result<StoredRuns> {
        let mut records = Vec::new();
        let store = &self.project.repo.store;
        let unreadable = store.each_run(|mut run| {
            run.steps = Vec::new();
            records.push(run);
        })?;
        Ok(StoredRuns { records, unreadable })
    }

    fn settings_of(&self, run: &str) -> Option<Settings> {
        Some(self.project.state(run).ok()?.settings().clone())
    }

    fn accepted_in(&self, run: &str) -> Vec<Accepted> {
        self.project.state(run).map(|state| state.accepted()).unwrap_or_default()
    }

    fn told_to(&self, run: &str) -> Vec<String> {
        self.project.state(run).map(|state| state.all_it_was_told()).unwrap_or_default()
    }

    fn register(&self) -> Result<Register> {
        match self.project.repo.store.find_batches()? {
            Some(batches) => Ok(batches.register()?),
            None => Ok(Register::default()),
        }
    }

    fn try_lock(&self, name: &str) -> Result<bool> {
        let mut lock = locked(&self.lock);
        *lock = None;
        match self.project.repo.store.find_batches()? {
            Some(batches) if batches.has_lock(name) => {
                *lock = batches.claim(name)?;
                Ok(lock.is_some())
            }
            _ => Ok(true),
        }
    }

    fn claim(&self, name: &str, enter: impl FnOnce(&mut Register) -> bool) -> Result<bool> {
        let batches = self.project.repo.store.make_batches()?;
        let _only_writer = batches.lock_register()?;
        let mut register = batches.register()?;
        if !enter(&mut register) {
            return Ok(false);
        }
        let mut lock = locked(&self.lock);
        if lock.is_none() && !batches.has_lock(name) {
            *lock = batches.claim(name)?;
        }
        if lock.is_some() {
            batches.write_register(register)?;
        }
        Ok(lock.is_some())
    }

    fn begin_news(&self, name: &str) -> Result<()> {
        self.news.begin(self.project.repo.store.make_batches()?.create_news(name)?);
        self.name.get_or_init(|| name.into());
        Ok(())
    }

    fn end_news(&self, record: &BatchRecord) {
        self.news.add(&News::Ended(Box::new(record.clone())));
    }

    fn write_report(&self, name: &str, markdown: &str) -> Result<String> {
        // The folder is made again, since `git clean -x` may have removed it meanwhile.
        let path = self.project.repo.store.make_batches()?.write_report(name, markdown)?;
        Ok(path.to_string_lossy().into())
    }
}
