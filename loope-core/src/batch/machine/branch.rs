//! Which branch a plan lands on, and where that branch starts.

use std::collections::HashSet;

use super::history::PlanHistory;
use super::job::Job;
use super::names::{Identity, PossibleName};
use super::plan::PlanBranch;
use super::ports::{Branches, StoredRuns};
use super::request::BatchRequest;
use crate::Progress;
use crate::batch::error::BatchError;
use crate::git::{Base, CommitId};
use crate::project::StartError;
use crate::record::Record;
use crate::text::paths::{is_within, listed};

/// The commit that `revision` names.
pub(super) fn commit_named<B: Branches>(git: &B, revision: &str) -> Result<Base, B::Error> {
    git.resolve(revision)?.ok_or_else(|| StartError::NoSuchBase { name: revision.into() }.into())
}

/// The tip of a branch that the batch has opened.
pub(super) fn present_tip<B: Branches>(git: &B, branch: &str) -> Result<Base, B::Error> {
    git.tip(branch)?.ok_or_else(|| BatchError::BranchGone { branch: branch.into() }.into())
}

/// The tip of the local branch, or else of the remotes' branch of that name.
pub(super) fn known_tip<B: Branches>(git: &B, branch: &str) -> Result<Option<CommitId>, B::Error> {
    if let Some(tip) = git.tip(branch)? {
        return Ok(Some(tip.commit));
    }
    let mut tips = git.fetched_tips(branch)?;
    if tips.len() > 1 {
        return Err(BatchError::RemotesDiffer { branch: branch.into() }.into());
    }
    Ok(tips.pop())
}

fn is_branch_name<B: Branches>(git: &B, name: &str) -> Result<bool, B::Error> {
    Ok(!name.starts_with('-') && name != "HEAD" && git.allows_branch_name(name)?)
}

/// What the choice of a plan's branch goes by.
pub(super) struct Choice<'a, B> {
    pub(super) git: &'a B,
    pub(super) request: &'a BatchRequest,
    pub(super) identity: &'a Identity,
    pub(super) stored: &'a StoredRuns,
    /// The revision that a new branch starts at.
    pub(super) base: &'a str,
}

impl<B: Branches> Choice<'_, B> {
    /// A plan stays where it has begun. A new one takes the shortest name that no other plan has.
    /// If the user named the branch, the name only makes the key that keeps plans apart on it.
    pub(super) fn among(&self, candidates: &[PossibleName]) -> Result<PlanBranch, B::Error> {
        if let Some(registered) = &self.identity.entry.plan {
            let plan = self.plan_called(&registered.name)?;
            if self.is_at(&plan, Some(registered)) {
                return Ok(plan);
            }
        }
        let mut options = Vec::new();
        for candidate in candidates {
            let plan = self.plan_called(&candidate.name)?;
            if !self.identity.namesakes.iter().any(|it| self.is_at(&plan, it.plan.as_ref())) {
                options.push((candidate, plan));
            }
        }
        // The longest name first: under a shorter one, a namesake may have an identical task.
        for (candidate, plan) in options.iter().rev() {
            if self.has_begun(plan, candidate.is_contested)? {
                return Ok(plan.clone());
            }
        }
        for (candidate, plan) in &options {
            if self.request.into.is_some() || !(candidate.is_contested || self.is_in_use(plan)?) {
                return Ok(plan.clone());
            }
        }
        // Opening the branch of the longest name then says what stands in the way.
        self.plan_called(candidates.last().map_or("", |candidate| &candidate.name))
    }

    fn plan_called(&self, name: &str) -> Result<PlanBranch, B::Error> {
        Ok(PlanBranch::new(self.branch_for(name)?, name, &self.request.file))
    }

    fn branch_for(&self, name: &str) -> Result<String, B::Error> {
        if let Some(named) = &self.request.into {
            return self.refuse_unusable(named).map(|()| named.clone());
        }
        // `v1.2.md` lands on `loope/v1.2`, although its report is `v1-2.md`.
        let as_given = format!("loope/{}", self.request.path.given_stem());
        if name == self.request.path.short_name() && is_branch_name(self.git, &as_given)? {
            return Ok(as_given);
        }
        Ok(format!("loope/{name}"))
    }

    fn refuse_unusable(&self, branch: &str) -> Result<(), B::Error> {
        if !is_branch_name(self.git, branch)? {
            return Err(BatchError::BadBranchName { branch: branch.into() }.into());
        }
        if self.git.resolve(&format!("refs/remotes/{branch}"))?.is_some() {
            return Err(BatchError::BranchOnRemote { branch: branch.into() }.into());
        }
        Ok(())
    }

    /// Whether a file that is `registered` there has the place of `plan`. A default branch is one
    /// file's alone, whereas a branch that the user named has room for a plan under each key.
    fn is_at(&self, plan: &PlanBranch, registered: Option<&PlanBranch>) -> bool {
        match registered {
            Some(registered) if self.request.into.is_some() => registered == plan,
            Some(registered) => registered.branch == plan.branch,
            None => false,
        }
    }

    /// Whether one of the file's tasks has a run or a commit there.
    ///
    /// That is not enough if the name `is_contested`. Two of Spec Kit's plans may both be titled
    /// "Tasks" and both open with "Create the structure". Then the latest task that was begun there
    /// has to be this file's too, unless all of this file's tasks are there.
    fn has_begun(&self, plan: &PlanBranch, is_contested: bool) -> Result<bool, B::Error> {
        let file = &self.request.file;
        let tasks = file.tasks.iter().chain(&file.done);
        let own: HashSet<_> = tasks.map(|task| plan.place_of(task).mark).collect();
        let begun = self.tasks_begun_at(plan)?;
        if !is_contested {
            return Ok(begun.iter().any(|mark| own.contains(mark)));
        }
        let has_the_latest = begun.first().is_some_and(|mark| own.contains(mark));
        Ok(has_the_latest || own.iter().all(|mark| begun.contains(mark)))
    }

    /// The marks with the key of `plan`: those of its runs and then of its commits, newest first.
    fn tasks_begun_at(&self, plan: &PlanBranch) -> Result<Vec<String>, B::Error> {
        let mut marks: Vec<_> = self.runs_for(plan).map(|(_, mark)| mark.to_owned()).collect();
        if let Some(tip) = self.any_tip(plan)? {
            let history = self.git.history(&tip, None)?;
            marks.extend(history.commits.into_iter().map(|commit| commit.mark));
        }
        marks.retain(|mark| plan.owns_as_a_task(mark));
        Ok(marks)
    }

    /// Whether another plan has unmerged commits there, or a run that has yet to land there.
    fn is_in_use(&self, plan: &PlanBranch) -> Result<bool, B::Error> {
        let Some(tip) = self.any_tip(plan)? else { return Ok(false) };
        let is_unlanded_task = |run: &Record| run.landed.is_none() && !run.is_whole_plan();
        if self.runs_for(plan).any(|(run, mark)| is_unlanded_task(run) && !plan.owns(mark)) {
            return Ok(true);
        }
        let base = self.git.resolve(self.base)?.map(|base| base.commit);
        Ok(plan.is_foreign(&self.git.history(&tip, base.as_ref())?))
    }

    /// The real runs that were made for the branch of `plan`, each with its mark.
    fn runs_for(&self, plan: &PlanBranch) -> impl Iterator<Item = (&Record, &str)> {
        self.stored.records.iter().filter(|run| !run.dry_run).filter_map(|run| {
            let place = run.plan.as_ref().filter(|place| place.branch == plan.branch)?;
            Some((run, &*place.mark))
        })
    }

    /// That remotes differ on a branch is no reason to refuse a plan that may not even use it.
    fn any_tip(&self, plan: &PlanBranch) -> Result<Option<CommitId>, B::Error> {
        match self.git.tip(&plan.branch)? {
            Some(tip) => Ok(Some(tip.commit)),
            None => Ok(self.git.fetched_tips(&plan.branch)?.pop()),
        }
    }
}

/// How a plan's branch is to be created or moved before the first task.
pub(super) struct Opening {
    branch: String,
    /// Where the local branch is, if it exists.
    local: Option<CommitId>,
    /// Where it is to be.
    pub(super) start: CommitId,
    /// Whether that is the base, and not where the branch already was here or on a remote.
    pub(super) is_fresh: bool,
    pub(super) warnings: Vec<String>,
}

impl Opening {
    /// A new branch starts at `base`, and one that exists is built on. If Loope chose its name and
    /// it is already merged into the base, it is first fast-forwarded to the base.
    pub(super) fn of<B: Branches>(
        git: &B,
        request: &BatchRequest,
        plan: &PlanBranch,
        base: &str,
        jobs: &[Job],
    ) -> Result<Self, B::Error> {
        let branch = plan.branch.clone();
        let base = commit_named(git, base)?.commit;
        let local = git.tip(&branch)?.map(|tip| tip.commit);
        if local.is_none() {
            refuse_clash(git, &branch)?;
        }
        let Some(tip) = known_tip(git, &branch)? else {
            if jobs.is_empty() {
                return Err(BatchError::NothingOpen.into());
            }
            return Ok(Self { branch, local, start: base, is_fresh: true, warnings: Vec::new() });
        };
        if jobs.iter().all(|job| job.landed.is_some()) {
            return Ok(Self { branch, local, start: tip, is_fresh: false, warnings: Vec::new() });
        }

        let is_default = request.into.is_none();
        let unmerged = git.history(&tip, Some(&base))?;
        if is_default && plan.is_foreign(&unmerged) {
            return Err(BatchError::AnotherPlan { branch }.into());
        }
        let is_fresh = is_default
            && tip != base
            && git.is_ancestor(&tip, &base)?
            && !git.is_checked_out(&branch)?;
        let warnings = Vec::from_iter(warn_of_reused_ids(&branch, &unmerged, jobs));
        Ok(Self { branch, local, start: if is_fresh { base } else { tip }, is_fresh, warnings })
    }

    pub(super) fn carry_out<B: Branches>(&self, git: &B) -> Result<(), B::Error> {
        let Self { branch, local, start, .. } = self;
        if local.as_ref() != Some(start) {
            git.move_branch(branch, local.as_ref(), start).map_err(|error| {
                BatchError::BranchNotMade { branch: branch.clone(), reason: error.to_string() }
            })?;
        }
        git.tell(Progress::Notice(if self.is_fresh {
            format!("the tasks land on {branch}, which starts at {:.12}", &**start)
        } else {
            format!("going on with the branch {branch}")
        }));
        self.warnings.iter().for_each(|warning| git.tell(Progress::Warning(warning.clone())));
        Ok(())
    }
}

/// Git cannot have both `main` and `main/x`.
fn refuse_clash<B: Branches>(git: &B, branch: &str) -> Result<(), B::Error> {
    let others = git.branches_under(branch.split('/').next().unwrap_or(branch))?;
    let clashes = |other: &&String| is_within(other, branch) || is_within(branch, other);
    let Some(other) = others.iter().find(clashes) else { return Ok(()) };
    let reason = format!("the branch {other} exists");
    Err(BatchError::BranchNotMade { branch: branch.into(), reason }.into())
}

/// A user who edits a task after it has landed may not expect to pay for it again.
fn warn_of_reused_ids(branch: &str, unmerged: &PlanHistory, jobs: &[Job]) -> Option<String> {
    let landed = unmerged.tasks();
    let open = jobs.iter().filter(|job| job.landed.is_none()).map(|job| job.task.id.clone());
    let reused: Vec<_> = open.filter(|id| landed.contains(&**id)).collect();
    if reused.is_empty() {
        return None;
    }
    let ids = listed(&reused);
    Some(format!(
        "{branch} has other tasks called {ids}, so these are new work; tick one that is done"
    ))
}
