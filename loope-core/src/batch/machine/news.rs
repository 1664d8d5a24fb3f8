//! What a working batch leaves for `watch` and the board: a line for each piece of news.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::Progress;
use crate::batch::status::BatchStatus;
use crate::naming::batch_id;
use crate::record::Record;
use crate::record::batch::{BatchRecord, TaskRecord};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    Queued(Vec<TaskRecord>),
    /// The task's run has begun, or after that another candidate or a landing.
    Began {
        task: String,
        run: String,
    },
    Finished(Box<TaskRecord>),
    Ended(Box<BatchRecord>),
}

impl News {
    pub fn of(progress: &Progress) -> Option<Self> {
        match progress {
            Progress::Queued(tasks) => Some(Self::Queued(tasks.clone())),
            Progress::TaskFinished(task) => Some(Self::Finished(task.clone())),
            Progress::Task { id: task, progress } => {
                let of_the_run = match &**progress {
                    Progress::Candidate { progress, .. } => progress,
                    _ => progress,
                };
                let Progress::Started { id } = &**of_the_run else { return None };
                Some(Self::Began { task: task.clone(), run: id.clone() })
            }
            _ => None,
        }
    }

    /// A line that cannot be read, such as one that a kill cut short, is passed over.
    pub fn read(lines: &[u8]) -> impl Iterator<Item = Self> {
        lines.split(|&byte| byte == b'\n').flat_map(serde_json::from_slice)
    }
}

/// The batch `name` as its `news` have it. `run_now` reads a run, since a person may have approved,
/// resumed or landed it after the news were written.
pub fn status_from(
    name: &str,
    news: impl Iterator<Item = News>,
    run_now: impl Fn(&str) -> Option<Record>,
) -> BatchStatus {
    let mut record = BatchRecord::default();
    let mut finished = HashMap::new();
    let mut first_runs = HashMap::new();
    for news in news {
        match news {
            News::Queued(tasks) => record.tasks = tasks,
            News::Began { task, run } => {
                first_runs.entry(task).or_insert(run);
            }
            News::Finished(task) => {
                finished.insert(task.id.clone(), *task);
            }
            News::Ended(ended) => {
                record = *ended;
                finished.clear();
                first_runs.clear();
            }
        }
    }
    for task in &mut record.tasks {
        if let Some(finished) = finished.remove(&task.id) {
            *task = finished;
        }
        catch_up(task, first_runs.remove(&task.id), &run_now);
    }
    // A run whose task was never queued is the review of the whole plan.
    if let Some((id, run)) = first_runs.into_iter().next() {
        let review = finished.remove(&id).unwrap_or(TaskRecord { id, ..TaskRecord::default() });
        catch_up(record.review.insert(review), Some(run), &run_now);
    } else if let Some(review) = &mut record.review {
        catch_up(review, None, &run_now);
    }
    if record.branch.is_none() {
        let place = record.tasks.iter().find_map(|task| task.run.as_ref()?.plan.as_ref());
        record.branch = place.map(|place| place.branch.clone());
    }
    record.id = batch_id(name);
    BatchStatus { name: name.into(), record, ..BatchStatus::default() }
}

fn catch_up(
    task: &mut TaskRecord,
    begun: Option<String>,
    run_now: impl Fn(&str) -> Option<Record>,
) {
    if task.landed.is_some() {
        return;
    }
    let id = task.run.as_ref().map(|run| run.id.clone()).or(begun);
    let Some(run) = id.and_then(|id| run_now(&id)) else { return };
    if run.plan.is_some() && run.landed.is_some() {
        task.landed.clone_from(&run.landed);
        task.problem = None;
    }
    task.run = Some(Record { steps: Vec::new(), ..run });
}
