//! A batch from its start to its report.

use super::admission::{Admission, AdmittedPlan, Survey};
use super::assignment::{Assignment, Work};
use super::branch::present_tip;
use super::course::Course;
use super::job::Job;
use super::labelled::read_issues;
use super::ports::{BatchPort, BatchRecords, Branches, Remote, Requests, UserFiles};
use super::publish::Outlet;
use super::request::BatchRequest;
use super::review::LastReview;
use super::schedule::{Schedule, Scheduled};
use crate::Progress;
use crate::batch::error::BatchError;
use crate::naming::batch_id;
use crate::record::batch::{BatchRecord, LeftOut, TaskRecord};
use crate::run::{BatchTask, Shared, Start};
use crate::settings::open_files::{files_for, runs_within};
use crate::tasks::{Task, positions};
use crate::text::start_of;

const MOST_SUMMARIES: usize = 16;
const LONGEST_SUMMARY: usize = 2 * 1024;

/// Carries assignments out side by side.
pub trait Workers {
    /// Has [`Assignment::carry_out`] called, and does not wait for it.
    fn assign(&mut self, number: usize, assignment: Assignment);
    /// Waits until any assignment is done, and returns its number. `None` if there is none left.
    fn wait(&mut self) -> Option<(usize, TaskRecord)>;
}

/// Runs the batch. An error means that no task has started.
pub fn run<P: UserFiles + Branches + Remote + Requests + BatchRecords>(
    port: &P,
    workers: &mut impl Workers,
    mut request: BatchRequest,
) -> Result<BatchRecord, P::Error> {
    let (shared, flags_for_each_task) = Shared::from_flags(request.flags, port.now().ms)?;
    port.shared(|own| *own = shared);
    request.flags = flags_for_each_task;
    if request.label.is_some() && request.is_a_plan() {
        return Err(BatchError::IssuesOnOneBranch.into());
    }
    if request.opens_requests {
        if !port.is_git() {
            return Err(BatchError::PushWithoutGit.into());
        }
        request.remote = Some(port.remote_for_requests()?);
        port.reach_github()?;
    }
    let issues = read_issues(port, &mut request)?;

    let admission = Admission::new(port, &request, &issues)?;
    if admission.is_dry_run() {
        return preview(port, &admission, &request);
    }
    let (survey, plan) = admit_and_claim(port, &admission)?;
    if let Some(plan) = &plan {
        plan.opening.carry_out(port)?;
    }
    port.begin_news(&survey.name)?;
    port.shared(|shared| shared.spent = survey.spent);

    let mut batch = Working { port, workers, request: &request, survey: &survey };
    Ok(batch.work_and_report(plan.map(|plan| plan.review)))
}

/// If another process takes the batch's name between the two, admission begins again. It then
/// finds that batch running, or chooses another name.
fn admit_and_claim<P: UserFiles + Branches + Remote + BatchRecords>(
    port: &P,
    admission: &Admission<P>,
) -> Result<(Survey, Option<AdmittedPlan>), P::Error> {
    loop {
        let mut survey = admission.survey()?;
        if survey.plan.is_none() {
            admission.fix_bases(&mut survey.jobs)?;
        }
        let plan = admission.admit_plan(&survey)?;
        let entry = &survey.identity.entry;
        if port.claim(&survey.name, |register| register.enter(entry, &survey.register))? {
            return Ok((survey, plan));
        }
    }
}

/// How the file is read, and which of its tasks earlier batches have done.
fn preview<P: UserFiles + Branches + Remote + BatchRecords>(
    port: &P,
    admission: &Admission<P>,
    request: &BatchRequest,
) -> Result<BatchRecord, P::Error> {
    let mut survey = admission.survey()?;
    if survey.plan.is_none() {
        admission.fix_bases(&mut survey.jobs)?;
    }
    admission.warn_of_plan(&survey);
    let row = |job: &Job| {
        let mut row = job.record();
        row.requirement = Some(job.draft.requirement.clone());
        row.run.clone_from(&job.latest);
        row.skipped = job.course.skips();
        if let Course::Hold(why) = &job.course {
            row.problem = Some(why.clone());
        }
        row
    };
    let tasks = survey.jobs.iter().map(row).collect();
    Ok(BatchRecord { tasks, usage: survey.spent, dry_run: true, ..outline(port, request, &survey) })
}

/// The batch's record, without its tasks.
fn outline(port: &impl BatchPort, request: &BatchRequest, survey: &Survey) -> BatchRecord {
    let masked = |it: &LeftOut| LeftOut { title: port.mask(&it.title), ..it.clone() };
    BatchRecord {
        id: batch_id(&survey.name),
        branch: survey.plan.as_ref().map(|plan| plan.branch.clone()),
        left_out: request.file.left_out.iter().map(masked).collect(),
        ..BatchRecord::default()
    }
}

/// A batch that has been admitted. Its port has no [`UserFiles`], and none of its steps can fail.
struct Working<'a, P, W> {
    port: &'a P,
    workers: &'a mut W,
    request: &'a BatchRequest,
    survey: &'a Survey,
}

impl<P: Branches + Remote + Requests + BatchRecords, W: Workers> Working<'_, P, W> {
    fn work_and_report(&mut self, review: Option<LastReview>) -> BatchRecord {
        let Self { port, survey, .. } = *self;
        let mut record = outline(port, self.request, survey);
        port.tell(Progress::Queued(survey.jobs.iter().map(Job::record).collect()));
        record.tasks = self.work_on(&survey.jobs);
        let has_a_branch = review.is_some();
        if let Some(review) = review
            && record.tasks.iter().all(TaskRecord::succeeded)
        {
            record.review = self.review(review);
        }
        if let Some(plan) = &survey.plan
            && has_a_branch
            && let Some(outlet) = Outlet::of(self.request)
        {
            outlet.publish_plan(port, plan, &mut record);
        }

        self.close(&mut record);
        match port.write_report(&survey.name, &record.markdown(&survey.name)) {
            Ok(path) => record.report = path,
            Err(error) => record.problem = Some(port.mask(&format!("no report: {error}"))),
        }
        port.end_news(&record);
        record
    }

    /// Enters the spend and the time, and what cut the batch short.
    fn close(&self, record: &mut BatchRecord) {
        let now = self.port.now();
        record.usage = self.port.shared(|shared| shared.spent);
        record.elapsed_ms = now.ms.saturating_sub(self.port.shared(|shared| shared.began_ms));
        record.interrupted = now.cancelled;
        record.cause = now.shared_cap.as_ref().map(|stop| stop.cause);
        record.cap_reached = now.shared_cap.map(|stop| stop.detail);
    }

    /// The review is scheduled as a task is, so that caps and interrupts hold for it too.
    fn review(&mut self, review: LastReview) -> Option<TaskRecord> {
        let not_started = review.record();
        match review.into_job(self.port, &self.survey.identity) {
            Ok(job) => self.work_on(&[job?]).pop(),
            Err(error) => {
                let problem = Some(self.port.mask(&error.to_string()));
                Some(TaskRecord { problem, ..not_started })
            }
        }
    }

    fn work_on(&mut self, jobs: &[Job]) -> Vec<TaskRecord> {
        let mut records: Vec<_> = jobs.iter().map(Job::record).collect();
        let after = positions(jobs.iter().map(|job| &job.task));
        let courses = jobs.iter().map(|job| job.course.clone()).collect();
        let mut schedule = Schedule::new(courses, &after, self.at_once(jobs));
        loop {
            match schedule.next(&self.port.now()) {
                Scheduled::Take(at, course) => {
                    let assignment = self.assignment(&jobs[at], course, &after[at], &records);
                    self.workers.assign(at, assignment);
                }
                Scheduled::Wait => {
                    let Some((at, mut record)) = self.workers.wait() else { return records };
                    if let Some(run) = &mut record.run {
                        schedule.learn_from(run, |task, agent| jobs[task].needs(agent));
                        run.steps = Vec::new();
                    }
                    schedule.finished(at, record.succeeded());
                    self.port.tell(Progress::TaskFinished(Box::new(record.clone())));
                    records[at] = record;
                }
                Scheduled::Finished => return records,
            }
        }
    }

    /// How many of the `jobs` may work at once.
    fn at_once(&self, jobs: &[Job]) -> usize {
        let wanted = self.request.jobs;
        let Some(limit) = self.request.open_file_limit else { return wanted };
        let widths = jobs.iter().map(|job| job.draft.settings.side_by_side() as usize);
        let runs_of_a_task = widths.max().unwrap_or(1);
        let fitting = (runs_within(limit) / runs_of_a_task).max(1);
        if fitting < wanted.min(jobs.len()) {
            self.port.tell(Progress::Warning(format!(
                "{fitting} tasks work at once, since only {limit} files may be open; \
                 `ulimit -n {}` makes room for {wanted}",
                files_for(wanted.saturating_mul(runs_of_a_task))
            )));
        }
        wanted.min(fitting)
    }

    /// `after` has the positions, in `records`, of the tasks that `job` comes after.
    fn assignment(
        &self,
        job: &Job,
        course: Course,
        after: &[usize],
        records: &[TaskRecord],
    ) -> Assignment {
        let mut record = job.record();
        record.skipped = course.skips();
        record.run.clone_from(&job.latest);
        let mut work = Work::Nothing;
        match (course, &job.latest) {
            (Course::Leave | Course::Landed, _) => {}
            (Course::Hold(why), _) => record.problem = Some(why),
            (Course::Blocked(by), _) => {
                record.blocked_by = by.iter().map(|&at| records[at].id.clone()).collect();
                record.problem = Some(format!("blocked by {}", record.blocked_by.join(", ")));
            }
            (Course::Resume, Some(run)) => {
                work = Work::Resume { run: run.id.clone(), limits: job.limits.clone() };
            }
            (Course::Start | Course::Resume, _) => {
                let earlier: Vec<_> = after.iter().map(|&at| &records[at]).collect();
                match self.start(job, &earlier) {
                    Ok(start) => {
                        work = Work::Start { start: Box::new(start), notes: job.notes.clone() }
                    }
                    Err(error) => record.problem = Some(self.port.mask(&error.to_string())),
                }
            }
        }
        let land_on = self.survey.plan.as_ref().map(|plan| plan.branch.clone());
        // A plan has one pull request, for the whole.
        let waits_for_the_plan = land_on.is_some() && self.request.opens_requests;
        let outlet = if waits_for_the_plan { None } else { Outlet::of(self.request) };
        Assignment { record, work, land_on, outlet, has_a_say: job.has_a_say() }
    }

    /// A plan's task starts from the branch's tip, which has the `earlier` tasks by now.
    fn start(&self, job: &Job, earlier: &[&TaskRecord]) -> Result<Start, P::Error> {
        let base = match (&job.base, &job.place) {
            (None, Some(place)) => present_tip(self.port, &place.branch)?,
            (base, _) => base.clone().unwrap_or_default(),
        };
        if let Some(review) = &job.review {
            let start = Start::plan_review(job.draft.clone(), base, review.clone());
            return Ok(start.also_told(job.told.clone()));
        }
        let task = BatchTask {
            id: job.task.id.clone(),
            batch: Some(self.survey.identity.entry.name.clone()),
            context: self.port.mask(&briefing(&job.task, earlier)),
            plan: job.place.clone(),
        };
        Ok(Start::task(job.draft.clone(), base, task))
    }
}

/// What the run of `task` is told beside its requirement, once the `earlier` tasks have landed.
fn briefing(task: &Task, earlier: &[&TaskRecord]) -> String {
    let mut text = task.context.to_string();
    let latest = &earlier[earlier.len().saturating_sub(MOST_SUMMARIES)..];
    for TaskRecord { id, title, run, .. } in latest {
        text += &format!("\n\nThe task {id} is done, and its work is in the folder: {title}");
        if let Some(summary) = run.as_ref().and_then(|run| run.summary.as_ref()) {
            text += &format!("\nIts implementer said: {}", start_of(summary, LONGEST_SUMMARY));
        }
    }
    text.trim().into()
}
