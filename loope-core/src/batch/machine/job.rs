//! A task, with all that is needed to run it.

use std::collections::HashMap;

use super::course::Course;
use super::history::PlanHistory;
use super::ports::{Drafted, UserFiles};
use super::request::BatchRequest;
use super::trace::Trace;
use crate::batch::error::BatchError;
use crate::git::Base;
use crate::record::batch::{Finished, TaskRecord};
use crate::record::{InPlan, Landed, Record, RunKind};
use crate::run::{Draft, PlanReview};
use crate::settings::{Layer, SettingsError, resolve};
use crate::tasks::Task;

pub(super) struct Job {
    pub(super) task: Task,
    /// What a new run of it starts with.
    pub(super) draft: Draft,
    /// What to tell the user when that run begins.
    pub(super) notes: Vec<String>,
    /// The commit that the run starts from. `None` is the tip of the plan's branch at that time.
    pub(super) base: Option<Base>,
    pub(super) place: Option<InPlan>,
    /// Set if it is no task of the file, but the review of them all.
    pub(super) review: Option<PlanReview>,
    /// What people told the runs and landings of the plan's tasks. Only the plan's review is given it.
    pub(super) told: Vec<String>,
    /// What a resumed run takes over from the settings as they are now.
    pub(super) limits: Layer,
    pub(super) latest: Option<Record>,
    pub(super) landed: Option<Landed>,
    pub(super) finished: Option<Finished>,
    /// What GitHub and the remote show of work on its issue.
    pub(super) trace: Option<Trace>,
    pub(super) course: Course,
}

impl Job {
    /// Resolves the task's settings, reads its prompt files, and checks that it could start.
    pub(super) fn draft<C: UserFiles>(
        checkout: &C,
        request: &BatchRequest,
        kind: RunKind,
        task: &Task,
    ) -> Result<Self, C::Error> {
        let layers = request.layers(&task.settings);
        let settings = resolve(&layers)?.settings;
        if settings.in_place && kind == RunKind::Run {
            return Err(BatchError::InPlace.into());
        }
        let Drafted { mut draft, notes } = checkout.draft(kind, &task.requirement, settings)?;
        // The task's own branch may exist because the task has run before. It is checked later,
        // and only if the task gets a new run.
        let own_branch = draft.settings.branch.take();
        checkout.preflight(kind, &draft)?;
        draft.settings.branch = own_branch;
        Ok(Self {
            task: task.clone(),
            draft,
            notes,
            base: None,
            place: None,
            review: None,
            told: Vec::new(),
            limits: Layer::limits_among(&layers),
            latest: None,
            landed: None,
            finished: None,
            trace: None,
            course: Course::Start,
        })
    }

    /// Its record before the batch has dealt with it.
    pub(super) fn record(&self) -> TaskRecord {
        // The draft's requirement has the user's secrets masked.
        let masked = Task { requirement: self.draft.requirement.clone(), ..self.task.clone() };
        let trace = self.trace.as_ref();
        TaskRecord {
            issue: self.draft.issue.clone(),
            earlier: trace.filter(|_| self.course == Course::Leave).map(|trace| trace.work),
            pull_request: trace.and_then(|trace| trace.url.clone()),
            landed: self.landed.clone(),
            finished: self.finished.clone(),
            ..masked.record()
        }
    }

    /// False if the remote has work on its issue that is not its run's to change.
    pub(super) fn has_a_say(&self) -> bool {
        self.trace.as_ref().is_none_or(|trace| trace.leaves_room_for(self.latest.as_ref()))
    }

    pub(super) fn needs(&self, agent: &str) -> bool {
        self.draft.settings.agents(false).iter().any(|own| own.name() == agent)
    }
}

/// A job for each task in the file. Other shards' tasks are among them, so that all shards refuse
/// a bad file.
pub(super) fn draft_all<C: UserFiles>(
    checkout: &C,
    request: &BatchRequest,
) -> Result<Vec<Job>, C::Error> {
    if request.flags.get("branch").is_some() {
        return Err(BatchError::OneBranchForAll.into());
    }
    let mut jobs = Vec::new();
    let mut task_by_branch = HashMap::new();
    for task in &request.file.tasks {
        let job = Job::draft(checkout, request, RunKind::Run, task)
            .map_err(|error| blame_if_its_own(checkout, request, task, error))?;
        if let Some(branch) = &job.draft.settings.branch
            && let Some(other) = task_by_branch.insert(branch.clone(), &task.id)
        {
            let problem = format!("the task `{other}` has the branch {branch} too");
            return Err(SettingsError::new(&task.place, problem).into());
        }
        if request.is_a_plan() && task.settings.get("base").is_some() {
            let problem = "a task of a plan starts from the plan's branch, so it takes no `base`";
            return Err(SettingsError::new(&task.place, problem).into());
        }
        jobs.push(job);
    }
    Ok(jobs)
}

/// Names the task's line in `error`, unless a task with no settings of its own fails too, as it
/// does when a flag is at fault.
fn blame_if_its_own<C: UserFiles>(
    checkout: &C,
    request: &BatchRequest,
    task: &Task,
    error: C::Error,
) -> C::Error {
    let plain = Task { requirement: "task".into(), ..Task::default() };
    if Job::draft(checkout, request, RunKind::Run, &plain).is_ok() {
        checkout.blame(&task.place, error)
    } else {
        error
    }
}

/// Marks the jobs whose commits are in `history`, which is that of their plan's branch.
pub(super) fn find_landed(jobs: &mut [Job], history: &PlanHistory) {
    let commits = history.by_mark();
    for job in jobs {
        if let Some(place) = &job.place
            && let Some(commit) = commits.get(&*place.mark)
        {
            job.landed = Some(Landed { branch: place.branch.clone(), commit: commit.to_string() });
            job.course = Course::Landed;
        }
    }
}
