//! Which stored runs are a task's own.

use std::collections::{HashMap, HashSet};

use super::course::Course;
use super::job::Job;
use super::names::Identity;
use super::ports::{BatchRecords, StoredRuns};
use crate::Usage;
use crate::git::Base;
use crate::naming::{run_id, run_number};
use crate::record::batch::Finished;
use crate::record::{Issue, Record, RunKind, Set};
use crate::run::{BatchTask, Start, mark_in_a_list};
use crate::settings::Settings;

/// Whether `run` was made for another file that has this batch's file name. A run that names no
/// batch was stored by an earlier release, and belongs to any file that has its task.
fn is_a_namesakes(run: &Record, identity: &Identity) -> bool {
    run.batch.as_ref().is_some_and(|name| identity.is_a_namesake(name))
}

/// Gives each job its latest run. Returns what all runs of these jobs, and their landings, spent.
pub(super) fn find_runs(jobs: &mut [Job], stored: &StoredRuns, identity: &Identity) -> Usage {
    let mut spent_on_landing: HashMap<&str, Usage> = HashMap::new();
    let mut runs_by_task: HashMap<&str, Vec<&Record>> = HashMap::new();
    for run in &stored.records {
        if let Some(served) = run.serves() {
            *spent_on_landing.entry(served).or_default() += run.usage;
        }
        if let Some(task) = &run.task
            && !is_a_namesakes(run, identity)
        {
            runs_by_task.entry(task).or_default().push(run);
        }
    }

    let mut spent = Usage::default();
    for job in jobs {
        let mut runs = match &job.draft.issue {
            Some(issue) => stored.records.iter().filter(|run| is_for(issue, run)).collect(),
            None => runs_by_task.remove(&*job.task.id).unwrap_or_default(),
        };
        runs.retain(|run| is_run_of(job, run));
        // A label gets new issues for ever, so what the earlier ones cost must not use up the caps.
        if job.draft.issue.is_none() {
            for run in &runs {
                spent += run.spent() + spent_on_landing.remove(&*run.id).unwrap_or_default();
            }
        }
        // To discard a task's result is to ask for it to be done again.
        job.latest = latest_among(&runs).filter(|run| run.discarded.is_none());
        if let Some((id, why)) = stored.unreadable.iter().find(|(id, _)| may_be_latest(job, id)) {
            job.course = Course::after_unreadable(id, why);
        }
    }
    spent
}

/// The first of `runs`, or if that is a candidate, the record that stands for its whole set.
fn latest_among(runs: &[&Record]) -> Option<Record> {
    let latest = *runs.first()?;
    let set = latest.set_id().and_then(|id| Set::among(runs.iter().copied(), id, false));
    Some(set.map_or_else(|| latest.clone(), |set| set.as_a_whole(set.lead().clone())))
}

/// Finds the results of the tasks of the list `batch` whose runs are gone, as after `git clean -x`.
/// Only a run's own branch counts, so that a task is new again once `loope clean` has removed that.
pub(super) fn find_finished(
    jobs: &mut [Job],
    batch: &str,
    mut tips: Vec<(String, Finished)>,
    stored: &StoredRuns,
) {
    // A candidate that lost has that trailer too. It does not stand in for a winner that was discarded.
    let candidates = stored.records.iter().filter(|run| run.set.is_some());
    let of_candidates: HashSet<_> = candidates.filter_map(|run| run.branch.as_ref()).collect();
    tips.retain(|(_, tip)| !of_candidates.contains(&tip.branch));
    let is_unknown = |job: &&mut Job| job.latest.is_none() && job.course == Course::Start;
    for job in jobs.iter_mut().filter(is_unknown).filter(|job| !job.draft.settings.dry_run) {
        let own_mark =
            mark_in_a_list(batch, &job.task.id, &job.draft.requirement, job.draft.issue.as_ref());
        let is_a_runs_own = |branch: &String| {
            let is_named_by_loope = branch.starts_with("loope/") || branch.starts_with("loope-");
            is_named_by_loope || job.draft.settings.branch.as_ref() == Some(branch)
        };
        let found =
            tips.iter().rfind(|(mark, tip)| *mark == own_mark && is_a_runs_own(&tip.branch));
        if let Some((_, finished)) = found {
            job.finished = Some(finished.clone());
            job.course = Course::Leave;
        }
    }
}

/// Under any label, or by `loope run --issue`. A follow-up is a person's own work.
fn is_for(issue: &Issue, run: &Record) -> bool {
    let is_a_first_run = run.kind == RunKind::Run && run.after.is_none();
    is_a_first_run && run.issue.as_ref().is_some_and(|own| own.reference == issue.reference)
}

/// Whether `run`, which has the job's task id, did the same work. A task whose text was edited is
/// new work, and stub agents have done none.
fn is_run_of(job: &Job, run: &Record) -> bool {
    // A plan's mark already stands for the text, less its ticks. An issue stays the same task
    // whatever people add to it.
    let has_same_text =
        run.plan.is_some() || job.draft.issue.is_some() || run.requirement == job.draft.requirement;
    let is_as_real = run.dry_run == job.draft.settings.dry_run;
    run.plan == job.place && has_same_text && is_as_real
}

/// Whether the run `id`, of which only that is known, may be the job's and newer than its `latest`.
fn may_be_latest(job: &Job, id: &str) -> bool {
    let Some(number) = run_number(id) else { return false };
    let is_newer = job.latest.as_ref().is_none_or(|latest| run_number(&latest.id) < Some(number));
    let task = BatchTask { id: job.task.id.clone(), ..BatchTask::default() };
    is_newer && run_id(number, &Start::task(job.draft.clone(), Base::default(), task).name()) == id
}

/// Whether the job's latest run would, once resumed with the job's limits, have the settings of a
/// new run. If its journal cannot be read the answer is yes: resuming says so, and costs nothing.
pub(super) fn has_same_settings(records: &impl BatchRecords, job: &Job) -> bool {
    let Some(stored) = job.latest.as_ref().and_then(|run| records.settings_of(&run.id)) else {
        return true;
    };
    let Ok(resumed) = job.limits.change_limits(&stored) else { return false };
    let wanted = &job.draft.settings;
    // A run that began unconfined goes on so. To be confined now would cure nothing.
    let sandbox = resumed.sandbox || wanted.sandbox;
    // Each candidate has its own of the `implementers`.
    let from_a_list = if wanted.implementers.is_empty() { &resumed } else { wanted };
    let implementer = from_a_list.implementer.clone();
    Settings { branch: wanted.branch.clone(), sandbox, implementer, ..resumed } == *wanted
}
