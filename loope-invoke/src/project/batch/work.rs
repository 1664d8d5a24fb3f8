//! Carrying a batch out, as its schedule says.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use loope_core::Progress;
use loope_core::batch::{
    BatchRecord, Course, Next, Schedule, Shared, TaskRecord, files_for, jobs_within,
};
use rustix::process::{Resource, getrlimit};

use super::builder::Batch;
use super::news::{BATCHES, News, Writer};
use super::plan::Job;
use crate::error::{Error, Result};
use crate::session::{Controls, Session};
use crate::system::now_ms;

impl Batch {
    /// Runs the tasks that have not converged, and resumes those that were cut off. A fault in any
    /// task's line is an error before anything starts.
    pub fn run(mut self, controls: &Controls) -> Result<BatchRecord> {
        let began_ms = now_ms();
        self.project = self.project.heeding(controls);
        let settings = self.project.settings(&self.flags)?;
        let mut shared;
        (shared, self.flags) = Shared::from_flags(self.flags, began_ms)?;
        let mut jobs = self.jobs_for(self.tasks()?, controls)?;
        let name = self.name();
        let reports = self.project.repo.store.make(BATCHES)?;
        let (news, _alone) = Writer::take(&reports, &name)?;
        shared.spent = self.find_earlier_runs(&mut jobs)?;
        self.choose_courses(&mut jobs, controls)?;
        self.fix_bases(&mut jobs)?;
        if let Some(remote) = &self.remote {
            self.check_remote(remote, &jobs, &controls.cancel)?;
        }

        let controls = controls.clone().sharing(&Arc::new(Mutex::new(shared)));
        let writer = news.clone();
        let controls = controls
            .observe(move |progress| News::of(progress).iter().for_each(|it| writer.add(it)));
        let usual_pool = self.project.pool()?;
        self.project.kept_workspaces = self.project.kept_workspaces.max(self.jobs.min(jobs.len()));
        let session = self.project.session(&controls, settings);
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let fitting = jobs_within(limit);
        if fitting < self.jobs.min(jobs.len()) {
            session.warn(format!(
                "{fitting} tasks work at once, since only {limit} files may be open; `ulimit -n {}` \
                 makes room for {}",
                files_for(self.jobs),
                self.jobs
            ));
        }
        let mut record = BatchRecord::default();
        record.tasks = self.work(&session, &jobs, self.jobs.min(fitting));
        let left = usual_pool.trim().unwrap_or_else(|error| vec![error.to_string()]);
        left.into_iter().for_each(|why| session.warn(why));

        let now = session.now();
        controls.shared(|shared| shared.close(&mut record, &now));
        let file = format!("{name}.md");
        record.report = reports.path().join(&file).to_string_lossy().into();
        reports.replace(&file, record.markdown(&name))?;
        news.add(&News::Ended(record.clone()));
        Ok(record)
    }

    fn work(&self, session: &Session, jobs: &[Job], at_once: usize) -> Vec<TaskRecord> {
        let mut records: Vec<_> = jobs.iter().map(|job| job.task.record()).collect();
        session.tell(Progress::Queued(records.clone()));
        let courses = jobs.iter().map(|job| job.course.clone());
        let mut schedule = Schedule::new(courses.collect(), at_once);
        let (sender, finished) = mpsc::channel();
        thread::scope(|scope| {
            loop {
                match schedule.next(&session.now()) {
                    Next::Take(at, course) => {
                        let sender = &sender;
                        let work = move || {
                            // A panic, as of an observer, must not leave the schedule waiting.
                            let done = || self.carry_out(session, &jobs[at], &course);
                            let _ = sender.send((at, catch_unwind(AssertUnwindSafe(done))));
                        };
                        // Without another thread, the work still gets done.
                        if thread::Builder::new().spawn_scoped(scope, work.clone()).is_err() {
                            work();
                        }
                    }
                    Next::Wait => {
                        let Ok((at, record)) = finished.recv() else { break };
                        records[at] = record.unwrap_or_else(|panic| resume_unwind(panic));
                        if let Some(run) = &mut records[at].run {
                            schedule.learn_from(run, |task, agent| jobs[task].needs(agent));
                            run.steps = Vec::new();
                        }
                        session.tell(Progress::TaskFinished(Box::new(records[at].clone())));
                        schedule.finished();
                    }
                    Next::Finished => break,
                }
            }
        });
        records
    }

    fn carry_out(&self, session: &Session, job: &Job, course: &Course) -> TaskRecord {
        let (id, batch) = (job.task.id.clone(), session.controls.clone());
        let controls = session.controls.clone().unobserved().observe(move |progress| {
            if !matches!(progress, Progress::Agent { .. }) {
                batch.tell(&Progress::of_task(&id, progress.clone()));
            }
        });
        let mut record = job.task.record();
        record.skipped = *course == Course::Leave;
        let ran = match (course, &job.latest) {
            (Course::Leave, latest) => Ok(latest.clone()),
            (Course::Hold(why), latest) => {
                record.problem = Some(why.clone());
                Ok(latest.clone())
            }
            (Course::Resume, Some(run)) => {
                self.project.resume(&run.id, &job.limits, &controls).map(Some)
            }
            _ => {
                let (start, notes) = (job.start.clone(), job.notes.clone());
                self.project.heeding(&controls).begin(start, notes, &controls).map(Some)
            }
        };
        let run = ran.unwrap_or_else(|error| {
            record.problem = Some(self.project.mask(&error.to_string()));
            let Error::Halted { id, .. } = &error else { return None };
            self.project.record(id).ok()
        });
        record.run = run;
        if let Some(remote) = &self.remote {
            match self.push_result(session, remote, &record) {
                Ok(pushed) => record.pushed = pushed,
                Err(error) => {
                    record.problem = Some(self.project.mask(&format!("not pushed: {error}")))
                }
            }
        }
        record
    }
}
