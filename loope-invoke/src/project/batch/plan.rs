//! A plan's branch: making it, landing tasks on it, and reviewing it as a whole.

use std::collections::{BTreeSet, HashSet};

use loope_core::batch::{Course, History, INTERRUPTED, Plan, TaskRecord, review_of};
use loope_core::git::Base;
use loope_core::record::{Landed, RunKind};
use loope_core::run::{PlanReview, Start, TASK};
use loope_core::settings::Settings;
use loope_core::tasks::{NOTHING_OPEN, TaskFile};
use loope_core::text::paths::listed;

use super::builder::{Batch, name_for};
use super::jobs::{Job, without_steps};
use crate::error::{Error, Result};
use crate::session::{Controls, Session};

/// How far down its branch a plan looks for its tasks.
const DEPTH: &str = "--max-count=30000";

impl Batch {
    /// `None` if the tasks are to stay on their own branches.
    pub(super) fn plan(&self, file: &TaskFile) -> Result<Option<Plan>> {
        if self.into.is_none() && !file.has_order {
            return Ok(None);
        }
        self.project.repo.needs_git("a plan")?;
        let (git, name) = (self.project.repo.git(), name_for(&self.path));
        let stem = self.path.file_stem().map_or(name.clone(), |stem| stem.to_string_lossy().into());
        let usual = [stem, name.clone()].map(|name| format!("loope/{name}"));
        let names = self.into.as_ref().map_or(&usual[..], std::slice::from_ref);
        if let Some(name) = &self.into
            && git.resolve(&format!("refs/remotes/{name}"))?.is_some()
        {
            return Err(Error::usage(
                format!("{name} is on a remote"),
                "name a local branch, and pass --push",
            ));
        }
        for branch in names.iter().filter(|name| !name.starts_with('-') && *name != "HEAD") {
            if git.run(&["check-ref-format", &format!("refs/heads/{branch}")]).optional()?.is_some()
            {
                return Ok(Some(Plan::new(branch.clone(), &name, file)));
            }
        }
        Err(Error::usage(
            format!("{} is no name for a branch", names[0]),
            "give another with --into",
        ))
    }

    pub(super) fn present_tip(&self, plan: &Plan) -> Result<Base> {
        let gone = || Error::refused(format!("the branch {} is gone", plan.branch), "");
        self.project.repo.git().tip(&plan.branch)?.ok_or_else(gone)
    }

    /// The branch, or else that of its name on the only remote that has one.
    fn known_tip(&self, plan: &Plan) -> Result<Option<Base>> {
        let git = self.project.repo.git();
        if let Some(tip) = git.tip(&plan.branch)? {
            return Ok(Some(tip));
        }
        let pattern = format!("refs/remotes/*/{}", plan.branch);
        let tips = git.run(&["for-each-ref", "--format=%(objectname)", &pattern]).text()?;
        match Vec::from_iter(BTreeSet::from_iter(tips.lines()))[..] {
            [] => Ok(None),
            [tip] => git.base(tip),
            _ => Err(Error::usage(
                format!("remotes differ on {}", plan.branch),
                "make the local branch first",
            )),
        }
    }

    /// Of the commits that these arguments of `rev-list` pick.
    pub(super) fn history(&self, commits: &[&str]) -> Result<History> {
        let format = format!("--format=%H %(trailers:key={TASK},valueonly,separator=%x20)");
        let list = ["rev-list", "--first-parent", "--no-commit-header", DEPTH, &format];
        let lines = self.project.repo.git().run(&list).args(commits).arg("--").text()?;
        Ok(History::read(&lines))
    }

    /// Marks the jobs whose commits are on the branch.
    pub(super) fn find_landed(&self, plan: &Plan, jobs: &mut [Job]) -> Result<()> {
        let Some(tip) = self.known_tip(plan)? else { return Ok(()) };
        let history = self.history(&[&tip.commit])?;
        let commits = history.by_mark();
        for job in jobs {
            if let Some(commit) = job.mark().and_then(|mark| commits.get(mark)) {
                let mut landed = Landed::default();
                (landed.branch, landed.commit) = (plan.branch.clone(), commit.to_string());
                (job.course, job.landed) = (Course::Landed, Some(landed));
            }
        }
        Ok(())
    }

    /// Makes the branch if need be. One that Loope named, and that the base has all of, moves up to it.
    pub(super) fn open_branch(&self, session: &Session, plan: &Plan, jobs: &[Job]) -> Result<()> {
        let (git, branch) = (self.project.repo.git(), &plan.branch);
        git.identity()?;
        let base = self.project.commit_named(session.settings.base.as_deref().unwrap_or("HEAD"))?;
        let (local, known) = (git.tip(branch)?, self.known_tip(plan)?.map(|tip| tip.commit));
        let open = Vec::from_iter(jobs.iter().filter(|job| job.landed.is_none()));
        let mut start = known.clone().unwrap_or(base.commit.clone());
        if known.is_none() && jobs.is_empty() {
            return Err(Error::usage(NOTHING_OPEN, ""));
        } else if known.is_some() && !open.is_empty() {
            let unmerged = self.history(&[&start, &format!("^{}", base.commit)])?;
            if self.into.is_none() {
                plan.refuse_anothers(&unmerged)?;
                if git.is_ancestor(&start, &base.commit)? && git.checkout_of(branch)?.is_none() {
                    start = base.commit;
                }
            }
            let landed = unmerged.tasks();
            let again = Vec::from_iter(
                open.iter().map(|job| job.task.id.clone()).filter(|id| landed.contains(&**id)),
            );
            if !again.is_empty() {
                session.warn(format!("{branch} has other tasks called {}, so these are new work; tick one that is done", listed(&again)));
            }
        }
        let old = local.as_ref().map_or("", |tip| &tip.commit);
        if *start != *old {
            let update =
                ["update-ref", "-m", "loope batch", &format!("refs/heads/{branch}"), &start, old];
            git.run(&update).done().map_err(|error| {
                Error::usage(format!("cannot make {branch}: {error}"), "give another with --into")
            })?;
        }
        if known.as_ref() == Some(&start) {
            session.notice(format!("going on with the branch {branch}"));
            return Ok(());
        }
        session.notice(format!("the tasks land on {branch}, which starts at {:.12}", &*start));
        if session.settings.base.is_none()
            && self.project.base(&Settings::default(), &mut Vec::new())?.0.uncommitted
        {
            session.warn("your uncommitted changes are not on that branch, so no task sees them");
        }
        Ok(())
    }

    /// Lands the task's run if that has converged, and enters what came of it.
    pub(super) fn land_task(
        &self,
        plan: &Plan,
        task: &mut TaskRecord,
        controls: &Controls,
    ) -> Result<()> {
        let Some(run) = task.run.as_ref().filter(|_| task.is_to_land()) else { return Ok(()) };
        if controls.cancel.is_cancelled() {
            return Err(Error::refused(INTERRUPTED, ""));
        }
        let landing = self.project.land(&run.id, Some(&plan.branch), controls)?;
        match landing.unproven {
            Some(proof) => {
                task.problem =
                    Some(format!("it is not proven on the merged tree: {}", proof.detail));
                task.unproven = Some(without_steps(proof));
            }
            None => task.landed.clone_from(&landing.run.landed),
        }
        task.run = Some(landing.run);
        Ok(())
    }

    /// The job of reviewing the branch, on which all `tasks` have landed. `None` if they changed nothing.
    pub(super) fn review_job(
        &self,
        plan: &Plan,
        (file, jobs): (&TaskFile, &[Job]),
        controls: &Controls,
    ) -> Result<Option<Job>> {
        let tip = self.present_tip(plan)?;
        let history = self.history(&[&tip.commit])?;
        let on_the_branch = history.by_mark();
        let ticked =
            file.done.iter().filter_map(|task| Some((task, plan.place_of(task).ok()?.mark)));
        let ticked = Vec::from_iter(ticked.filter(|(_, mark)| on_the_branch.contains_key(&**mark)));
        let marks: HashSet<&str> = jobs
            .iter()
            .filter_map(Job::mark)
            .chain(ticked.iter().map(|(_, mark)| &**mark))
            .collect();
        let Some(base) = plan.base(&history, &marks) else { return Ok(None) };
        let task = review_of(
            &name_for(&self.path),
            file,
            &Vec::from_iter(ticked.iter().map(|(task, _)| *task).chain(&file.tasks)),
        );
        let mut accepted = Vec::new();
        // What a person or a reviewer accepted of a task is not asked about again.
        self.project.repo.store.each_run(|run| {
            let is_a_task = run.plan.as_ref().is_some_and(|it| marks.contains(&*it.mark));
            let lands_here = run.lands.as_ref().is_some_and(|it| it.branch == plan.branch);
            if run.converged && (is_a_task || lands_here) {
                accepted.extend(self.project.state(&run.id).iter().flat_map(|it| it.accepted()));
            }
        })?;
        let from = self.project.repo.git().base(base)?.unwrap_or(tip.clone());
        let review = PlanReview {
            task: task.id.clone(),
            plan: plan.place_of_review(&history),
            tip,
            plan_base: base.clone(),
            accepted,
        };
        let start = |draft| Start::plan_review(draft, from, review);
        let mut job = self.job(task, RunKind::Review, start, controls)?;
        let own = std::slice::from_mut(&mut job);
        self.find_earlier_runs(own)?;
        self.find_landed(plan, own)?;
        if job.course == Course::Start {
            job.course = Course::of_review(job.latest.as_ref());
        }
        Ok(Some(job))
    }
}
