//! Reading the same runs again and again.

use std::collections::HashMap;
use std::sync::Arc;

use loope_core::record::Record;

use crate::error::StoreError;
use crate::runs::{RECORD, RUNS};
use crate::store::Store;

/// Which `run.json` a record was read from. A new one is a new file.
type Stamp = (u64, i64, i64, i64);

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
        let mut before = std::mem::take(&mut self.known);
        let mut read = |id: String| {
            let stat = runs.stat(format!("{id}/{RECORD}"))?;
            #[allow(clippy::unnecessary_cast, reason = "the types differ between platforms")]
            let stamp = stat.map(|s| {
                (s.st_ino as u64, s.st_size as i64, s.st_mtime as i64, s.st_mtime_nsec as i64)
            });
            let record = match before.remove(&id).filter(|(known, _)| Some(*known) == stamp) {
                Some((_, record)) => record,
                None => {
                    let Some(dir) = runs.sub(&id)? else { return Ok(None) };
                    let Some(mut record) =
                        (crate::runs::RunFolder { id: id.clone(), dir }).record()?
                    else {
                        return Ok(None);
                    };
                    if record.stop_reason.is_some() {
                        record.steps = Vec::new();
                    }
                    Arc::new(record)
                }
            };
            if let Some(stamp) = stamp.filter(|_| record.stop_reason.is_some()) {
                self.known.insert(id, (stamp, record.clone()));
            }
            Ok(Some(record))
        };
        Ok(self.store.run_ids()?.into_iter().filter_map(|id| read(id).transpose()).collect())
    }
}
