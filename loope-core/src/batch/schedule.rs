//! Which of a batch's tasks starts next.

use std::collections::VecDeque;

use crate::host::Now;
use crate::record::{Cause, Record, StepStatus, StopReason};

pub const INTERRUPTED: &str = "the batch was interrupted";

/// What to do about a task.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Course {
    Start,
    Resume,
    /// It has converged, or it is in a person's or another process's hands.
    Leave,
    /// It needs work, which may not begin for this reason.
    Hold(String),
    /// It is on the plan's branch.
    Landed,
    /// The tasks at these positions have not landed, and it comes after them, directly or not.
    Blocked(Vec<usize>),
}

impl Course {
    /// `latest` is the task's latest run. A run keeps its settings, so one that failed is only
    /// worth resuming while `is_set_alike` holds: the new settings may be the cure.
    pub fn after(latest: Option<&Record>, is_set_alike: impl Fn() -> bool) -> Self {
        use StopReason::{Budget, Interrupted, MaxIters, NoChange, Stalled, StepFailed, TimedOut};
        match latest.map(|record| record.stop_reason) {
            None | Some(Some(MaxIters | Stalled | NoChange)) => Self::Start,
            Some(Some(StepFailed | TimedOut)) if !is_set_alike() => Self::Start,
            Some(Some(Interrupted | Budget | StepFailed | TimedOut)) => Self::Resume,
            Some(_) => Self::Leave,
        }
    }

    /// The review of a whole plan is bought once. If it ended badly, a person has to go on with it.
    pub fn of_review(latest: Option<&Record>) -> Self {
        match Self::after(latest, || true) {
            Self::Start if latest.is_some() => Self::Leave,
            course => course,
        }
    }

    /// For a task whose latest run cannot be read: to start it again might pay for it twice.
    pub fn unread(run: &str, why: &str) -> Self {
        Self::Hold(format!("its run {run} cannot be read; mend or delete that folder: {why}"))
    }
}

/// Enough to say what a task waits for, and few enough to pass on in constant time.
const MOST_BLOCKERS: usize = 3;

/// Hands out each task once, when all that it comes after has finished, and at most `jobs` at a time.
#[derive(Clone, Debug)]
pub struct Schedule {
    tasks: Vec<Place>,
    ready: VecDeque<usize>,
    working: usize,
    jobs: usize,
}

#[derive(Clone, Debug)]
struct Place {
    course: Course,
    /// How many of the tasks that it comes after have yet to finish.
    unfinished: usize,
    followers: Vec<usize>,
    blockers: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// Deal with the task at this index, then call [`Schedule::finished`].
    Take(usize, Course),
    /// Ask again once a task has finished.
    Wait,
    Finished,
}

impl Schedule {
    /// `after` has, for each task, the positions of those that it comes after. They form no circle.
    pub fn new(courses: Vec<Course>, after: &[Vec<usize>], jobs: usize) -> Self {
        let place =
            |course| Place { course, unfinished: 0, followers: Vec::new(), blockers: Vec::new() };
        let mut tasks: Vec<_> = courses.into_iter().map(place).collect();
        for (task, earlier) in after.iter().enumerate() {
            tasks[task].unfinished = earlier.len();
            earlier.iter().for_each(|&other| tasks[other].followers.push(task));
        }
        let ready = (0..tasks.len()).filter(|&task| tasks[task].unfinished == 0).collect();
        Self { tasks, ready, working: 0, jobs: jobs.max(1) }
    }

    pub fn next(&mut self, now: &Now) -> Next {
        if self.working == self.jobs {
            return Next::Wait;
        }
        let Some(task) = self.ready.pop_front() else {
            return if self.working == 0 { Next::Finished } else { Next::Wait };
        };
        self.working += 1;
        let Place { course, blockers, .. } = &self.tasks[task];
        let capped = now.shared_cap.as_ref().map(|stop| stop.detail.clone());
        let course = match capped.or(now.cancelled.then(|| INTERRUPTED.into())) {
            _ if *course == Course::Landed => Course::Landed,
            _ if !blockers.is_empty() => Course::Blocked(blockers.clone()),
            Some(why) if *course != Course::Leave => Course::Hold(why),
            _ => course.clone(),
        };
        Next::Take(task, course)
    }

    /// If `run` stopped at an agent's login, holds back each task that `needs` that agent.
    pub fn learn_from(&mut self, run: &Record, needs: impl Fn(usize, &str) -> bool) {
        let is_refused = run.cause == Some(Cause::Login);
        let mut failed = run.steps.iter().filter(|step| step.status == StepStatus::Failed);
        let Some(step) = failed.next_back().filter(|_| is_refused) else { return };
        let agent = step.agent.split(':').next().unwrap_or_default();
        for (task, Place { course, .. }) in self.tasks.iter_mut().enumerate() {
            if matches!(course, Course::Start | Course::Resume) && needs(task, agent) {
                *course = Course::Hold(format!("{agent} is not logged in: {}", step.reason));
            }
        }
    }

    pub fn finished(&mut self, task: usize, has_landed: bool) {
        self.working = self.working.saturating_sub(1);
        let mut blockers = std::mem::take(&mut self.tasks[task].blockers);
        if blockers.is_empty() && !has_landed {
            blockers.push(task);
        }
        for at in std::mem::take(&mut self.tasks[task].followers) {
            let follower = &mut self.tasks[at];
            follower.blockers.extend(&blockers);
            follower.blockers.sort_unstable();
            follower.blockers.dedup();
            follower.blockers.truncate(MOST_BLOCKERS);
            follower.unfinished -= 1;
            self.ready.extend((follower.unfinished == 0).then_some(at));
        }
    }
}

/// What a task may have open at once, with three reviewers, and what the batch itself has.
const FILES_OF_A_TASK: u64 = 56;
const FILES_OF_THE_BATCH: u64 = 32;

/// The open files that a batch may need to work on `jobs` tasks at once.
pub fn files_for(jobs: usize) -> u64 {
    FILES_OF_A_TASK.saturating_mul(jobs as u64).saturating_add(FILES_OF_THE_BATCH)
}

/// How many tasks can work at once within a `limit` on open files.
pub fn jobs_within(limit: u64) -> usize {
    usize::try_from(limit.saturating_sub(FILES_OF_THE_BATCH) / FILES_OF_A_TASK)
        .unwrap_or(usize::MAX)
        .max(1)
}
