//! Where a batch stands, from the news that it has left.

use std::collections::HashMap;
use std::time::UNIX_EPOCH;

use loope_core::batch::{BatchRecord, TaskRecord};
use loope_store::lock::Lock;

use super::news::{BATCHES, News};
use crate::error::{Error, Result};
use crate::project::Project;

/// A batch, as far as it got the last time that it was run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BatchStatus {
    /// Its name, from its file's.
    pub name: String,
    /// Its tasks, each with its run as that is now.
    pub record: BatchRecord,
    /// Whether a process is working on it.
    pub is_live: bool,
    /// When a task last began or ended, in milliseconds since 1970.
    pub updated_at_ms: u64,
}

impl Project {
    /// The names of the batches that have been run here.
    pub fn batches(&self) -> Result<Vec<String>> {
        let files = self.repo.store.find(BATCHES)?.map_or(Ok(Vec::new()), |dir| dir.names())?;
        let name = |file: &String| Some(file.strip_prefix('.')?.strip_suffix(".jsonl")?.into());
        Ok(files.iter().filter_map(name).collect())
    }

    /// The batch called `name`.
    pub fn batch_status(&self, name: &str) -> Result<BatchStatus> {
        let missing = || Error::refused(format!("there is no batch {name}"), "");
        let dir = self.repo.store.find(BATCHES)?.ok_or_else(missing)?;
        let file = dir.open_file(News::file(name))?.ok_or_else(missing)?;
        let changed = file.metadata().and_then(|it| it.modified()).ok();
        let since = changed.and_then(|at| at.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
        let is_live = Lock::is_held(&dir, &News::lock(name));
        let lines = dir.read_on(&News::file(name), &mut 0, u64::MAX)?;

        let (mut record, mut finished, mut runs) =
            (BatchRecord::default(), HashMap::new(), HashMap::new());
        for news in lines.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice) {
            match news {
                News::Queued(tasks) => record.tasks = tasks,
                // A later one is its landing.
                News::Began { task, run } => drop(runs.entry(task).or_insert(run)),
                News::Finished(task) => drop(finished.insert(task.id.clone(), *task)),
                News::Ended(ended) => {
                    (record, finished, runs) = (*ended, HashMap::new(), HashMap::new())
                }
            }
        }
        for task in &mut record.tasks {
            *task = finished.remove(&task.id).unwrap_or(std::mem::take(task));
            self.catch_up(task, runs.remove(&task.id));
        }
        if let Some((id, run)) = runs.into_iter().next() {
            let review = record.review.insert(finished.remove(&id).unwrap_or_default());
            review.id = id;
            self.catch_up(review, Some(run));
        } else if let Some(review) = &mut record.review {
            self.catch_up(review, None);
        }
        let plan = record.tasks.iter().find_map(|task| task.run.as_ref()?.plan.as_ref());
        record.branch = record.branch.take().or(plan.map(|plan| plan.branch.clone()));
        Ok(BatchStatus {
            name: name.into(),
            record,
            is_live,
            updated_at_ms: since.as_millis() as u64,
        })
    }

    /// A person may have approved, resumed or landed its run since.
    fn catch_up(&self, task: &mut TaskRecord, begun: Option<String>) {
        let id = task.run.as_ref().map(|run| run.id.clone()).or(begun);
        if let Some(mut run) =
            id.filter(|_| task.landed.is_none()).and_then(|id| self.record(&id).ok())
        {
            task.landed = run.landed.clone().filter(|_| run.plan.is_some());
            task.problem.take_if(|_| task.landed.is_some());
            run.steps = Vec::new();
            task.run = Some(run);
        }
    }
}
