//! Reading the same runs again and again.

use std::collections::HashMap;
use std::sync::Arc;

use loope_core::record::Record;

use crate::dir::Dir;
use crate::error::StoreError;
use crate::runs::{RECORD, RUNS, RunFolder, in_parallel, read_run};
use crate::store::Store;

/// Which `run.json` a record was read from. A new one is a new file.
type Stamp = (u64, i64, i64, i64);
type Stamped = (Option<Stamp>, Arc<Record>);

/// A project's runs, for a view that keeps itself up to date. A stopped run is read again only
/// when it has changed.
#[derive(Debug)]
pub struct RunWatch {
    store: Store,
    known: HashMap<String, (Stamp, Arc<Record>)>,
}

impl RunWatch {
    #[doc(hidden)]
    pub fn new(store: Store) -> Self {
        Self { store, known: HashMap::new() }
    }

    /// Every run as it stands, newest first, or why it cannot be read. Only those that are working
    /// have their steps.
    pub fn refresh(&mut self) -> Result<Vec<Result<Arc<Record>, StoreError>>, StoreError> {
        let Some(runs) = self.store.find(RUNS)? else { return Ok(Vec::new()) };
        let ids = self.store.run_ids()?;
        let read: Vec<_> =
            in_parallel(&ids, |id| self.read(&runs, id)).filter_map(Result::transpose).collect();
        let stopped = read.iter().flatten().filter(|(_, record)| record.stop_reason.is_some());
        let known = stopped
            .filter_map(|(stamp, record)| Some((record.id.clone(), ((*stamp)?, record.clone()))));
        self.known = known.collect();
        Ok(read.into_iter().map(|run| run.map(|(_, record)| record)).collect())
    }

    fn read(&self, runs: &Dir, id: &str) -> Result<Option<Stamped>, StoreError> {
        #[allow(clippy::unnecessary_cast, reason = "the types differ between platforms")]
        let stamp = runs.stat(format!("{id}/{RECORD}"))?.map(|s| {
            (s.st_ino as u64, s.st_size as i64, s.st_mtime as i64, s.st_mtime_nsec as i64)
        });
        if let Some((_, record)) = self.known.get(id).filter(|(known, _)| Some(*known) == stamp) {
            return Ok(Some((stamp, record.clone())));
        }
        let record = match read_run(runs, id, RunFolder::summary)? {
            Some(working) if working.stop_reason.is_none() => {
                read_run(runs, id, RunFolder::record)?
            }
            stopped => stopped,
        };
        Ok(record.map(|record| (stamp, Arc::new(record))))
    }
}
