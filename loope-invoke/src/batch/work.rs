//! The workers of a batch.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use loope_core::Progress;
use loope_core::batch::{Course, Task, TaskRecord};
use loope_core::record::Record;
use loope_core::run::Start;
use loope_core::settings::Layer;

use super::{Batch, without_steps};
use crate::error::{Error, Result};
use crate::session::Session;

pub(super) struct Job {
    pub(super) task: Task,
    pub(super) start: Start,
    pub(super) notes: Vec<String>,
    pub(super) latest: Option<Record>,
    pub(super) course: Course,
    /// What a resumed run takes over from the settings as they are now.
    pub(super) limits: Layer,
}

impl Batch {
    pub(super) fn work(&self, session: &Session, jobs: &[Job]) -> Vec<TaskRecord> {
        session.tell(Progress::Queued(jobs.iter().map(|job| TaskRecord::of(&job.task)).collect()));
        let (next, finished) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        let worker = || {
            let take = || {
                Some(next.fetch_add(1, Ordering::Relaxed)).and_then(|at| Some((at, jobs.get(at)?)))
            };
            while let Some((at, job)) = take() {
                let record = self.carry_out(session, job);
                session.tell(Progress::TaskFinished(Box::new(record.clone())));
                finished.lock().unwrap_or_else(PoisonError::into_inner).push((at, record));
            }
        };
        std::thread::scope(|scope| {
            // With fewer threads than asked for, the work still gets done.
            (1..self.jobs.min(jobs.len()))
                .for_each(|_| drop(std::thread::Builder::new().spawn_scoped(scope, worker)));
            worker();
        });
        let mut finished = finished.into_inner().unwrap_or_else(PoisonError::into_inner);
        finished.sort_by_key(|(at, _)| *at);
        finished.into_iter().map(|(_, record)| record).collect()
    }

    fn carry_out(&self, session: &Session, job: &Job) -> TaskRecord {
        let mut record = TaskRecord::of(&job.task);
        let now = session.now();
        let hindrance =
            now.shared_cap.or(now.cancelled.then(|| "the batch was interrupted".into()));
        match (job.course, hindrance) {
            (Course::Leave, _) => (record.run, record.skipped) = (job.latest.clone(), true),
            (_, Some(why)) => (record.run, record.problem) = (job.latest.clone(), Some(why)),
            (_, None) => match self.drive(session, job) {
                Ok(run) => record.run = Some(without_steps(run)),
                Err(error) => {
                    if let Error::Halted { id, .. } = &error {
                        record.run = self.project.record(id).ok().map(without_steps);
                    }
                    record.problem = Some(self.project.mask(&error.to_string()));
                }
            },
        }
        if let Some((remote, run)) =
            self.remote.as_ref().zip(record.run.as_ref()).filter(|_| record.problem.is_none())
        {
            match self.publish(session, remote, run) {
                Ok(pushed) => record.pushed = pushed,
                Err(error) => {
                    record.problem = Some(self.project.mask(&format!("not pushed: {error}")))
                }
            }
        }
        record
    }

    fn drive(&self, session: &Session, job: &Job) -> Result<Record> {
        let (id, batch) = (job.task.id.clone(), session.controls.clone());
        let controls = session.controls.clone().unobserved().observe(move |progress| {
            if !matches!(progress, Progress::Agent { .. }) {
                batch.tell(&Progress::of_task(&id, progress.clone()));
            }
        });
        match job.latest.as_ref().filter(|_| job.course == Course::Resume) {
            Some(run) => self.project.resume(&run.id, &job.limits, &controls),
            None => self.project.begin(job.start.clone(), &job.notes, &controls),
        }
    }
}
