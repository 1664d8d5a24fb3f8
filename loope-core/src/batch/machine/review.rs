//! A plan's last run, which holds the whole branch to the whole plan.

use std::collections::HashSet;
use std::slice;

use super::branch::{commit_named, present_tip};
use super::course::Course;
use super::earlier::find_runs;
use super::history::PlanHistory;
use super::job::{Job, find_landed};
use super::names::Identity;
use super::plan::{PlanBranch, REVIEW};
use super::ports::{BatchRecords, Branches, StoredRuns, UserFiles};
use super::request::BatchRequest;
use crate::record::batch::{LeftOut, TaskRecord};
use crate::record::report::title;
use crate::record::{Record, RunKind};
use crate::run::PlanReview;
use crate::tasks::{Task, TaskFile};
use crate::text::{first_of, start_of};

const LONGEST_PLAN: usize = 96 * 1024;
const MOST_LEFT_OUT: usize = 100;

/// The review as it is drafted before the first task, with its settings and its prompts. It lacks
/// only the commits that it is to look at.
pub(super) struct LastReview {
    job: Job,
    plan: PlanBranch,
    /// Of the tasks that it covers.
    marks: HashSet<String>,
}

impl LastReview {
    /// It covers the batch's `jobs`, and the tasks that landed in `history` and were ticked since.
    pub(super) fn draft<C: UserFiles>(
        checkout: &C,
        request: &BatchRequest,
        plan: &PlanBranch,
        history: &PlanHistory,
        jobs: &[Job],
    ) -> Result<Self, C::Error> {
        let landed = history.by_mark();
        let has_landed = |task: &&Task| landed.contains_key(&*plan.place_of(task).mark);
        let ticked = request.file.done.iter().filter(has_landed);
        let tasks: Vec<_> = ticked.chain(jobs.iter().map(|job| &job.task)).collect();
        let task = task_of_reviewing(&request.path.short_name(), &request.file, &tasks);
        let marks = tasks.iter().map(|task| plan.place_of(task).mark).collect();
        let job = Job::draft(checkout, request, RunKind::Review, &task)?;
        Ok(Self { job, plan: plan.clone(), marks })
    }

    /// Its row in the report, if it could not even be set up.
    pub(super) fn record(&self) -> TaskRecord {
        self.job.record()
    }

    /// The job of reviewing the branch as it is now. `None` if the tasks changed nothing.
    pub(super) fn into_job<P: Branches + BatchRecords>(
        self,
        port: &P,
        identity: &Identity,
    ) -> Result<Option<Job>, P::Error> {
        let tip = present_tip(port, &self.plan.branch)?;
        let history = port.history(&tip.commit, None)?;
        let Some(base) = self.plan.base(&history, &self.marks) else { return Ok(None) };
        let stored = port.runs()?;
        let runs = self.runs_that_landed(&stored);
        // What a person or a reviewer accepted in a task or its landing is not asked about again.
        let accepted = runs.iter().flat_map(|run| port.accepted_in(&run.id)).collect();
        let place = self.plan.place_of_review(&history);

        let mut job = self.job;
        job.base = Some(commit_named(port, base)?);
        job.place = Some(place.clone());
        job.told = told_to(port, &runs);
        job.review = Some(PlanReview {
            task: REVIEW.into(),
            plan: place,
            tip,
            plan_base: base.clone(),
            accepted,
        });
        let spent = find_runs(slice::from_mut(&mut job), &stored, identity);
        port.shared(|shared| shared.spent += spent);
        find_landed(slice::from_mut(&mut job), &history);
        if job.course == Course::Start {
            job.course = Course::of_review(job.latest.as_ref());
        }
        Ok(Some(job))
    }

    /// The runs of the plan's tasks and their landings, oldest first.
    fn runs_that_landed<'a>(&self, stored: &'a StoredRuns) -> Vec<&'a Record> {
        let is_part_of_the_plan = |run: &&Record| {
            let is_a_task = run.plan.as_ref().is_some_and(|it| self.plan.owns(&it.mark));
            let lands_here = run.lands.as_ref().is_some_and(|it| it.branch == self.plan.branch);
            run.converged
                && run.landed.is_some()
                && run.discarded.is_none()
                && (is_a_task || lands_here)
        };
        stored.records.iter().rev().filter(is_part_of_the_plan).collect()
    }
}

/// What people said to the `runs`, each under the task that it was about. Without that, the review
/// would hold a task to a text that they have since corrected.
fn told_to(records: &impl BatchRecords, runs: &[&Record]) -> Vec<String> {
    let mut told = Vec::new();
    for run in runs {
        // A landing has the requirement of its task, and repeats what that was told.
        let task = title(&run.requirement);
        for words in records.told_to(&run.id) {
            let words = format!("About the task \"{task}\": {words}");
            if !told.contains(&words) {
                told.push(words);
            }
        }
    }
    told
}

/// The most bytes that one task may have, so that tasks of these `sizes` fit the plan's text. What
/// the short ones do not need goes to the long ones.
fn room_for_each(mut sizes: Vec<usize>) -> usize {
    sizes.sort_unstable();
    let mut room = LONGEST_PLAN;
    for (left, size) in (1..=sizes.len()).rev().zip(sizes) {
        if size > room / left {
            return room / left;
        }
        room -= size;
    }
    LONGEST_PLAN
}

/// The whole plan as one requirement.
fn task_of_reviewing(name: &str, file: &TaskFile, tasks: &[&Task]) -> Task {
    let has_a_title = !file.goal.is_empty() && !file.title.is_empty();
    let opening = if has_a_title { title(&file.goal) } else { format!("The plan {name}") };
    let mut text = format!("{opening}\n\n{}\n", file.goal);
    let room = room_for_each(tasks.iter().map(|task| task.requirement.len()).collect());
    for Task { id, requirement, .. } in tasks {
        text += &format!("\n## Task {id}: {}\n", start_of(requirement, room));
    }
    let set_aside = file.left_out.iter().filter(|it| !it.is_done());
    let line =
        |LeftOut { title, why, .. }: &LeftOut| format!("Not asked of this work ({why}): {title}");
    for line in first_of(set_aside.map(line), MOST_LEFT_OUT) {
        text += &format!("\n{line}");
    }
    Task { id: REVIEW.into(), requirement: text, place: name.into(), ..Task::default() }
}
