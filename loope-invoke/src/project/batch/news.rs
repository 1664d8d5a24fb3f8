//! What a batch leaves for `watch`: a line for each piece of news, until it is run again.

use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex, PoisonError};

use loope_core::Progress;
use loope_core::batch::{BatchRecord, TaskRecord};
use loope_store::dir::Dir;
use loope_store::lock::Lock;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

pub(in crate::project) const BATCHES: &str = "batches";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(in crate::project) enum News {
    Queued(Vec<TaskRecord>),
    Began { task: String, run: String },
    Finished(Box<TaskRecord>),
    Ended(Box<BatchRecord>),
}

impl News {
    pub(in crate::project) fn file(batch: &str) -> String {
        format!(".{batch}.jsonl")
    }

    pub(in crate::project) fn lock(batch: &str) -> String {
        format!(".{batch}.lock")
    }

    pub(super) fn of(progress: &Progress) -> Option<Self> {
        match progress {
            Progress::Queued(tasks) => Some(Self::Queued(tasks.clone())),
            Progress::TaskFinished(task) => Some(Self::Finished(task.clone())),
            Progress::Task { id: task, progress, .. } => match &**progress {
                Progress::Started { id, .. } => {
                    Some(Self::Began { task: task.clone(), run: id.clone() })
                }
                _ => None,
            },
            _ => None,
        }
    }
}

#[derive(Clone)]
pub(super) struct Writer(Arc<Mutex<File>>);

impl Writer {
    /// With the right to run the batch.
    pub(super) fn take(batches: &Dir, name: &str) -> Result<(Self, Lock)> {
        let running = || {
            Error::refused(
                format!("the batch {name} is already running"),
                format!("`loope watch {name}` follows it"),
            )
        };
        let lock = Lock::claim(batches, &News::lock(name))?.ok_or_else(running)?;
        Ok((Self(Arc::new(Mutex::new(batches.create(News::file(name))?))), lock))
    }

    /// The batch matters more than its watchers, so a failure is passed over.
    pub(super) fn add(&self, news: &News) {
        let line = serde_json::to_string(news).unwrap_or_default() + "\n";
        let _ = self.0.lock().unwrap_or_else(PoisonError::into_inner).write_all(line.as_bytes());
    }
}
