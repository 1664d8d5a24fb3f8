//! Carrying a batch out, as its schedule says.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;

use loope_core::Progress;
use loope_core::batch::{
    BatchRecord, Course, Next, Plan, Schedule, Shared, TaskRecord, briefing, files_for, jobs_within,
};
use loope_core::run::{Kind, Start};
use loope_core::tasks::{TaskFile, positions};
use rustix::process::{Resource, getrlimit};

use super::builder::Batch;
use super::jobs::{Job, without_steps};
use super::news::{BATCHES, News, Writer};
use crate::error::{Error, Result};
use crate::session::{Controls, Session};
use crate::system::now_ms;

impl Batch {
    /// Runs the tasks that have not converged, and resumes those that were cut off. In a plan it
    /// lands each, and then has the whole reviewed. A fault in the file is an error before anything
    /// starts.
    pub fn run(mut self, controls: &Controls) -> Result<BatchRecord> {
        let began_ms = now_ms();
        self.project = self.project.heeding(controls);
        let settings = self.project.settings(&self.flags)?;
        let mut shared;
        (shared, self.flags) = Shared::from_flags(self.flags, began_ms)?;
        let mut file = self.read()?;
        let mut record = BatchRecord::default();
        let plan = self.plan(&file)?;
        record.branch = plan.as_ref().map(|it| it.branch.clone());
        let mut jobs = self.jobs_for(&mut file, plan.as_ref(), controls)?;
        let plan = plan.filter(|_| self.shard.is_none() || !jobs.is_empty());
        let name = self.name();
        let reports = self.project.repo.store.make(BATCHES)?;
        let (news, _alone) = Writer::take(&reports, &name)?;
        shared.spent = self.find_earlier_runs(&mut jobs)?;
        self.choose_courses(&mut jobs, controls)?;
        plan.as_ref().map(|plan| self.find_landed(plan, &mut jobs)).transpose()?;
        let plan = plan.filter(|_| !settings.dry_run);
        if plan.is_none() {
            self.fix_bases(&mut jobs)?;
        }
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
        if let Some(plan) = &plan {
            self.open_branch(&session, plan, &jobs)?;
        }
        let work = Work { batch: &self, session: &session, plan: plan.as_ref() };
        record.tasks = work.all(&jobs);
        if record.exit_code() == 0 {
            record.review = work.review(&file, &jobs)?;
        }
        if let Some((remote, plan)) = self.remote.as_ref().zip(plan.as_ref()) {
            self.push_plan(&session, remote, plan, &mut record);
        }
        let left = usual_pool.trim().unwrap_or_else(|error| vec![error.to_string()]);
        left.into_iter().for_each(|why| session.warn(why));

        let now = session.now();
        controls.shared(|shared| shared.close(&mut record, &now));
        record.left_out = file.left_out;
        record.left_out.iter_mut().for_each(|it| it.title = self.project.mask(&it.title));
        let file = format!("{name}.md");
        record.report = reports.path().join(&file).to_string_lossy().into();
        reports.replace(&file, record.markdown(&name))?;
        news.add(&News::Ended(Box::new(record.clone())));
        Ok(record)
    }
}

#[derive(Clone, Copy)]
struct Work<'a> {
    batch: &'a Batch,
    session: &'a Session<'a>,
    plan: Option<&'a Plan>,
}

impl Work<'_> {
    fn at_once(self, tasks: usize) -> usize {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let (wanted, fitting) = (self.batch.jobs, jobs_within(limit));
        if fitting < wanted.min(tasks) {
            self.session.warn(format!(
                "{fitting} tasks work at once, since only {limit} files may be open; `ulimit -n {}` \
                 makes room for {wanted}",
                files_for(wanted)
            ));
        }
        wanted.min(fitting)
    }

    fn all(self, jobs: &[Job]) -> Vec<TaskRecord> {
        let mut records: Vec<_> = jobs.iter().map(Job::record).collect();
        self.session.tell(Progress::Queued(records.clone()));
        let after = positions(jobs.iter().map(|job| &job.task));
        let courses = jobs.iter().map(|job| job.course.clone()).collect();
        let mut schedule = Schedule::new(courses, &after, self.at_once(jobs.len()));
        let (sender, finished) = mpsc::channel();
        thread::scope(|scope| {
            loop {
                match schedule.next(&self.session.now()) {
                    Next::Take(at, course) => {
                        let mut record = records[at].clone();
                        if let Course::Blocked(by) = &course {
                            record.block(by.iter().map(|&by| records[by].id.clone()).collect());
                        }
                        let earlier = Vec::from_iter(after[at].iter().map(|&at| &records[at]));
                        let (told, sender) = (briefing(&jobs[at].task, &earlier), &sender);
                        let work = move || {
                            // A panic, as of an observer, must not leave the schedule waiting.
                            let done = || self.carry_out(&jobs[at], &course, record, &told);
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
                        self.session.tell(Progress::TaskFinished(Box::new(records[at].clone())));
                        schedule.finished(at, records[at].succeeded());
                    }
                    Next::Finished => break,
                }
            }
        });
        records
    }

    /// It goes through a schedule of its own, so that caps and interrupts hold for it too.
    fn review(self, file: &TaskFile, jobs: &[Job]) -> Result<Option<TaskRecord>> {
        let Some(plan) = self.plan else { return Ok(None) };
        let job = self.batch.review_job(plan, (file, jobs), self.session.controls)?;
        let Some(job) = job else { return Ok(None) };
        let earlier = job.latest.as_ref().map(|run| run.usage).unwrap_or_default();
        self.session.controls.shared(|shared| shared.spent += earlier);
        let mut schedule = Schedule::new(vec![job.course.clone()], &[], 1);
        let Next::Take(_, course) = schedule.next(&self.session.now()) else { return Ok(None) };
        let mut record = self.carry_out(&job, &course, job.record(), "");
        record.run = record.run.map(without_steps);
        self.session.tell(Progress::TaskFinished(Box::new(record.clone())));
        Ok(Some(record))
    }

    fn start(self, job: &Job, told: &str) -> Result<Start> {
        let mut start = job.start.clone();
        if let Kind::Task(task) = &mut start.kind {
            task.context = self.batch.project.mask(told);
            if let Some(plan) = self.plan {
                start.base = self.batch.present_tip(plan)?;
            }
        }
        Ok(start)
    }

    fn carry_out(
        self,
        job: &Job,
        course: &Course,
        mut record: TaskRecord,
        told: &str,
    ) -> TaskRecord {
        let (Self { batch, session, plan }, project) = (self, &self.batch.project);
        let (id, of_all) = (job.task.id.clone(), session.controls.clone());
        let controls = session.controls.clone().unobserved().observe(move |progress| {
            if !matches!(progress, Progress::Agent { .. }) {
                of_all.tell(&Progress::of_task(&id, progress.clone()));
            }
        });
        record.skipped = matches!(course, Course::Leave | Course::Landed);
        let ran = match (course, &job.latest) {
            (Course::Leave | Course::Landed | Course::Blocked(_), latest) => Ok(latest.clone()),
            (Course::Hold(why), latest) => {
                record.problem = Some(why.clone());
                Ok(latest.clone())
            }
            (Course::Resume, Some(run)) => {
                project.resume(&run.id, &job.limits, &controls).map(Some)
            }
            _ => (self.start(job, told))
                .and_then(|it| project.heeding(&controls).begin(it, job.notes.clone(), &controls))
                .map(Some),
        };
        record.run = ran.unwrap_or_else(|error| {
            record.problem = Some(project.mask(&error.to_string()));
            let Error::Halted { id, .. } = &error else { return None };
            project.record(id).ok()
        });
        if let Some(Err(error)) = plan.map(|it| batch.land_task(it, &mut record, &controls)) {
            record.problem = Some(project.mask(&format!("not landed: {error}")));
        }
        if let Some(remote) = batch.remote.as_ref().filter(|_| record.landed.is_none()) {
            match batch.push_result(session, remote, &record) {
                Ok(pushed) => record.pushed = pushed,
                Err(error) => record.problem = Some(project.mask(&format!("not pushed: {error}"))),
            }
        }
        record
    }
}
