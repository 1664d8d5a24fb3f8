//! Which of a batch's tasks starts next.

use std::collections::VecDeque;

use super::course::Course;
use crate::batch::error::BatchError;
use crate::host::Now;
use crate::record::{Cause, Record, StepStatus};

/// Enough to say what a task waits for, and few enough to pass on in constant time.
const MOST_BLOCKERS: usize = 3;

/// Hands out each task once, when all that it comes after has finished, and at most `jobs` at a time.
#[derive(Clone, Debug)]
pub struct Schedule {
    tasks: Vec<Slot>,
    ready: VecDeque<usize>,
    working: usize,
    jobs: usize,
}

#[derive(Clone, Debug)]
struct Slot {
    course: Course,
    /// How many of the tasks that it comes after have yet to finish.
    unfinished: usize,
    /// The tasks that come right after it.
    followers: Vec<usize>,
    /// The tasks before it, directly or not, that finished without landing.
    blockers: Vec<usize>,
}

/// What a [`Schedule`] asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scheduled {
    /// Deal with the task at this index, then call [`Schedule::finished`].
    Take(usize, Course),
    /// Ask again once a task has finished.
    Wait,
    Finished,
}

impl Schedule {
    /// `after` has, for each task, the positions of those that it comes after. They form no circle.
    pub fn new(courses: Vec<Course>, after: &[Vec<usize>], jobs: usize) -> Self {
        let slot =
            |course| Slot { course, unfinished: 0, followers: Vec::new(), blockers: Vec::new() };
        let mut tasks: Vec<_> = courses.into_iter().map(slot).collect();
        for (task, earlier) in after.iter().enumerate() {
            tasks[task].unfinished = earlier.len();
            earlier.iter().for_each(|&other| tasks[other].followers.push(task));
        }
        let ready = (0..tasks.len()).filter(|&task| tasks[task].unfinished == 0).collect();
        Self { tasks, ready, working: 0, jobs: jobs.max(1) }
    }

    pub fn next(&mut self, now: &Now) -> Scheduled {
        if self.working == self.jobs {
            return Scheduled::Wait;
        }
        let Some(task) = self.ready.pop_front() else {
            return if self.working == 0 { Scheduled::Finished } else { Scheduled::Wait };
        };
        self.working += 1;
        Scheduled::Take(task, self.tasks[task].course_at(now))
    }

    /// If `run` stopped at an agent's login, holds back each task that `needs` that agent.
    pub(crate) fn learn_from(&mut self, run: &Record, needs: impl Fn(usize, &str) -> bool) {
        if run.cause != Some(Cause::Login) {
            return;
        }
        let of_its_set = run.set_outcome().and_then(|set| set.failed_step.as_ref());
        let own = run.steps.iter().rfind(|step| step.status == StepStatus::Failed);
        let Some(step) = of_its_set.or(own) else { return };
        let agent = step.agent.split(':').next().unwrap_or_default();
        for (task, Slot { course, .. }) in self.tasks.iter_mut().enumerate() {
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
            if follower.unfinished == 0 {
                self.ready.push_back(at);
            }
        }
    }
}

impl Slot {
    /// The task's course, unless an earlier task, a shared cap or an interrupt holds it back.
    fn course_at(&self, now: &Now) -> Course {
        if self.course == Course::Landed {
            Course::Landed
        } else if !self.blockers.is_empty() {
            Course::Blocked(self.blockers.clone())
        } else if self.course == Course::Leave {
            Course::Leave
        } else if let Some(cap) = &now.shared_cap {
            Course::Hold(cap.detail.clone())
        } else if now.cancelled {
            Course::Hold(BatchError::Interrupted.to_string())
        } else {
            self.course.clone()
        }
    }
}
