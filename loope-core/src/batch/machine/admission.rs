//! All that a batch finds out, and may refuse, before its first task. Nothing here writes a run, a
//! report, a page or a ref.

use std::collections::{HashMap, HashSet};

use super::branch::{Choice, Opening, commit_named, known_tip};
use super::course::Course;
use super::earlier::{find_finished, find_runs, has_same_settings};
use super::job::{Job, draft_all, find_landed};
use super::labelled::KnownIssues;
use super::names::{Identity, PossibleName, Register};
use super::plan::PlanBranch;
use super::ports::{BatchRecords, Branches, Remote, Snapshot, UserFiles};
use super::request::BatchRequest;
use super::review::LastReview;
use super::trace::course_of_an_issue;
use crate::batch::error::BatchError;
use crate::record::RunKind;
use crate::settings::Settings;
use crate::{Progress, Usage};

/// A batch's tasks, and how far each has got.
pub(super) struct Survey {
    /// What its report, lock and page go by. Each shard has its own.
    pub(super) name: String,
    pub(super) identity: Identity,
    /// As it read when `identity` was chosen.
    pub(super) register: Register,
    /// This shard's, in the file's order.
    pub(super) jobs: Vec<Job>,
    pub(super) plan: Option<PlanBranch>,
    /// By earlier runs of these jobs.
    pub(super) spent: Usage,
}

/// What a plan needs besides its tasks.
pub(super) struct AdmittedPlan {
    pub(super) opening: Opening,
    pub(super) review: LastReview,
}

pub(super) struct Admission<'a, P> {
    port: &'a P,
    request: &'a BatchRequest,
    issues: &'a KnownIssues,
    /// Those of a task that has none of its own.
    settings: Settings,
}

impl<'a, P: UserFiles + Branches + Remote + BatchRecords> Admission<'a, P> {
    pub(super) fn new(
        port: &'a P,
        request: &'a BatchRequest,
        issues: &'a KnownIssues,
    ) -> Result<Self, P::Error> {
        Ok(Self { port, request, issues, settings: request.settings()? })
    }

    pub(super) fn is_dry_run(&self) -> bool {
        self.settings.dry_run
    }

    /// The revision that a plan's new branch starts at.
    fn base(&self) -> &str {
        self.settings.base.as_deref().unwrap_or("HEAD")
    }

    pub(super) fn survey(&self) -> Result<Survey, P::Error> {
        let Self { port, request, .. } = *self;
        if request.is_a_plan() && !port.is_git() {
            return Err(BatchError::PlanWithoutGit.into());
        }
        let mut jobs = self.own_share(draft_all(port, request)?)?;
        for job in &mut jobs {
            if let Some(known) = self.issues.get(&job.task.id) {
                job.draft.issue = Some(known.issue.clone());
                job.trace.clone_from(&known.trace);
                job.notes.extend_from_slice(&known.warnings);
            }
        }

        let candidates = self.candidate_names()?;
        let register = port.register()?;
        let mut identity =
            register.identify(&request.path, &request.file, &candidates, |it| port.has_file(it));
        let name = match request.shard {
            Some(shard) => format!("{}-{}", identity.entry.name, shard.in_words()),
            None => identity.entry.name.clone(),
        };
        // From here on no other process may work on these tasks, or what is read would go stale.
        if !self.is_dry_run() && !port.try_lock(&name)? {
            return Err(BatchError::AlreadyRunning { name }.into());
        }

        let stored = port.runs()?;
        let mut plan = None;
        if request.is_a_plan() {
            let base = self.base();
            let choice = Choice { git: port, request, identity: &identity, stored: &stored, base };
            plan = Some(choice.among(&candidates)?);
            identity.entry.plan.clone_from(&plan);
        }
        for job in &mut jobs {
            job.place = plan.as_ref().map(|plan| plan.place_of(&job.task));
            // A dry run was drafted with stub agents, and is to show what real ones have done.
            if self.is_dry_run() {
                job.draft.settings.dry_run = false;
            }
        }
        let spent = find_runs(&mut jobs, &stored, &identity);
        if let Some(plan) = &plan {
            // `clean` removes the branch of a plan that has landed, and the base has its tasks then.
            let tip = match known_tip(port, &plan.branch)? {
                Some(tip) => Some(tip),
                None => port.resolve(self.base())?.map(|base| base.commit),
            };
            if let Some(tip) = tip {
                find_landed(&mut jobs, &port.history(&tip, None)?);
            }
        } else if port.is_git() {
            find_finished(&mut jobs, &identity.entry.name, port.finished_tips()?, &stored);
        }
        for job in jobs.iter_mut().filter(|job| job.course == Course::Start) {
            let latest = job.latest.as_ref();
            let usual = Course::after(latest, || has_same_settings(port, job));
            job.course = match job.draft.issue {
                Some(_) => course_of_an_issue(usual, latest, job.trace.as_ref()),
                None => usual,
            };
            self.check_own_branch(job)?;
        }
        self.check_remote()?;
        Ok(Survey { name, identity, register, jobs, plan, spent })
    }

    fn own_share(&self, mut jobs: Vec<Job>) -> Result<Vec<Job>, P::Error> {
        // Of the issues, only the shard's own have been read.
        if let Some(shard) = self.request.shard
            && self.request.label.is_none()
        {
            let mut own = self.request.file.tasks.clone();
            shard.keep_own(&mut own)?;
            let ids: HashSet<_> = own.into_iter().map(|task| task.id).collect();
            jobs.retain(|job| ids.contains(&job.task.id));
        }
        Ok(jobs)
    }

    fn candidate_names(&self) -> Result<Vec<PossibleName>, P::Error> {
        let path = &self.request.path;
        if self.port.is_git() && path.is_in_a_subfolder() {
            Ok(path.candidates(&self.port.tracked_files()?))
        } else {
            Ok(path.candidates(&[]))
        }
    }

    /// A task may name the branch for its result. If an earlier try holds that name, the new try
    /// gets a default one. If anything else does, the batch is refused.
    fn check_own_branch(&self, job: &mut Job) -> Result<(), P::Error> {
        let Some(branch) = job.draft.settings.branch.clone() else { return Ok(()) };
        if job.course != Course::Start {
            return Ok(());
        }
        let mut draft = job.draft.clone();
        draft.settings.dry_run |= self.is_dry_run();
        let Err(error) = self.port.preflight(RunKind::Run, &draft) else { return Ok(()) };
        if job.latest.is_none() {
            return Err(self.port.blame(&job.task.place, error));
        }
        job.draft.settings.branch = None;
        job.notes.push(format!("{branch} holds an earlier try, so this one gets a new branch"));
        Ok(())
    }

    fn check_remote(&self) -> Result<(), P::Error> {
        let Some(remote) = &self.request.remote else { return Ok(()) };
        if !self.port.is_git() {
            return Err(BatchError::PushWithoutGit.into());
        }
        self.port.reach(remote).map_err(|error| {
            let remote = self.port.mask(remote);
            BatchError::RemoteUnreachable { remote, reason: error.to_string() }.into()
        })
    }

    /// Gives each new run of a list its base. All start from the checkout as it is now, however
    /// long they wait for their turn.
    pub(super) fn fix_bases(&self, jobs: &mut [Job]) -> Result<(), P::Error> {
        let mut new_runs: Vec<_> =
            jobs.iter_mut().filter(|job| job.course == Course::Start).collect();
        // Named bases first: they can be refused, and a snapshot leaves objects in git.
        new_runs.sort_by_key(|job| job.draft.settings.base.is_none());
        let mut by_revision = HashMap::new();
        for job in new_runs {
            let revision = job.draft.settings.base.clone();
            if !by_revision.contains_key(&revision) {
                by_revision.insert(revision.clone(), self.base_of(job)?);
            }
            let Snapshot { base, surprises } = by_revision[&revision].clone();
            if base.uncommitted && self.request.remote.is_some() {
                return Err(BatchError::UncommittedBase.into());
            }
            job.base = Some(base);
            job.notes.extend(surprises);
        }
        Ok(())
    }

    fn base_of(&self, job: &Job) -> Result<Snapshot, P::Error> {
        let Some(revision) = &job.draft.settings.base else {
            // A snapshot writes to the project, and a dry run starts nothing from it.
            return if self.is_dry_run() { Ok(Snapshot::default()) } else { self.port.snapshot() };
        };
        match commit_named(self.port, revision) {
            Ok(base) => Ok(Snapshot { base, surprises: Vec::new() }),
            Err(error) if job.task.settings.get("base").is_some() => {
                Err(self.port.blame(&job.task.place, error))
            }
            Err(error) => Err(error),
        }
    }

    /// `None` for a list, for a shard that was dealt none of a plan's tasks, and for a plan that has
    /// landed and lost its branch.
    pub(super) fn admit_plan(&self, survey: &Survey) -> Result<Option<AdmittedPlan>, P::Error> {
        let Self { port, request, .. } = *self;
        let Some(plan) = &survey.plan else { return Ok(None) };
        if request.shard.is_some() && survey.jobs.is_empty() {
            return Ok(None);
        }
        let is_done = !survey.jobs.is_empty() && survey.jobs.iter().all(|job| job.landed.is_some());
        if is_done && known_tip(port, &plan.branch)?.is_none() {
            port.tell(Progress::Notice("every task of this plan has landed already".into()));
            return Ok(None);
        }
        let mut opening = Opening::of(port, request, plan, self.base(), &survey.jobs)?;
        let history = port.history(&opening.start, None)?;
        let review = LastReview::draft(port, request, plan, &history, &survey.jobs)?;
        port.check_identity()?;
        let starts_at_head = opening.is_fresh && self.settings.base.is_none();
        if starts_at_head && !self.is_dry_run() && port.snapshot()?.base.uncommitted {
            let warning = "your uncommitted changes are not on that branch, so no task sees them";
            opening.warnings.push(warning.into());
        }
        Ok(Some(AdmittedPlan { opening, review }))
    }

    /// A dry run shows how the file is read even where the plan could not start, and says why not.
    pub(super) fn warn_of_plan(&self, survey: &Survey) {
        let warnings = match self.admit_plan(survey) {
            Ok(plan) => plan.map(|plan| plan.opening.warnings).unwrap_or_default(),
            Err(error) => vec![format!("this plan would be refused: {error}")],
        };
        warnings.into_iter().for_each(|warning| self.port.tell(Progress::Warning(warning)));
    }
}
