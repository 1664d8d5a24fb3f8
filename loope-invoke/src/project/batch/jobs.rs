//! Everything that a batch finds out, and may refuse, before its first task starts.

use std::collections::{HashMap, HashSet};

use loope_core::Usage;
use loope_core::batch::{self, Course, Plan, TaskRecord};
use loope_core::git::Base;
use loope_core::record::{Landed, Record, RunKind};
use loope_core::run::{BatchTask, Draft, Start};
use loope_core::settings::{Layer, SettingsError};
use loope_core::tasks::{self, Task, TaskFile};
use loope_store::dir::Dir;
use loope_store::journal;

use super::builder::Batch;
use crate::error::{Error, Result};
use crate::session::Controls;
use crate::system::read_file;

pub(super) struct Job {
    pub(super) task: Task,
    pub(super) start: Start,
    pub(super) notes: Vec<String>,
    pub(super) latest: Option<Record>,
    pub(super) course: Course,
    /// What a resumed run takes over from the settings as they are now.
    pub(super) limits: Layer,
    pub(super) landed: Option<Landed>,
}

impl Job {
    pub(super) fn mark(&self) -> Option<&str> {
        self.start.kind.plan().map(|plan| &*plan.mark)
    }

    /// Before the batch has dealt with it.
    pub(super) fn record(&self) -> TaskRecord {
        let mut record = self.task.record();
        record.landed.clone_from(&self.landed);
        record
    }

    pub(super) fn needs(&self, agent: &str) -> bool {
        self.start.settings.agents(false).iter().any(|own| own.name() == agent)
    }
}

pub(super) fn without_steps(mut record: Record) -> Record {
    record.steps = Vec::new();
    record
}

impl Batch {
    pub(super) fn read(&self) -> Result<TaskFile> {
        let name = self.path.display().to_string();
        if !self.path.is_dir() {
            return Ok(tasks::from_file(&name, &read_file(&self.path)?, self.tag.as_deref())?);
        }
        let names =
            Dir::open(&self.path)?.names()?.into_iter().filter(|name| tasks::is_task_file(name));
        let files = names.map(|file| read_file(&self.path.join(&file)).map(|text| (file, text)));
        Ok(tasks::from_folder(name.trim_end_matches('/'), files.collect::<Result<_>>()?)?)
    }

    /// Every task is checked, also those of other shards, so that all shards refuse a bad file.
    pub(super) fn jobs_for(
        &self,
        file: &mut TaskFile,
        plan: Option<&Plan>,
        controls: &Controls,
    ) -> Result<Vec<Job>> {
        let (mut jobs, mut branches) = (Vec::new(), HashMap::new());
        for task in &file.tasks {
            let place = plan.map(|plan| plan.place_of(task)).transpose()?;
            let own = BatchTask { id: task.id.clone(), context: String::new(), plan: place };
            let start = |draft| Start::task(draft, Base::default(), own.clone());
            let job = self.job(task.clone(), RunKind::Run, start, controls).map_err(|error| {
                // A fault that a plain task would have too is not this line's.
                let plain = Task { requirement: "task".into(), ..Task::default() };
                match self.job(plain, RunKind::Run, start, controls) {
                    Err(common) if common.to_string() == error.to_string() => error,
                    _ => at_place(task, error),
                }
            })?;
            if let Some(branch) = &job.start.settings.branch
                && let Some(other) = branches.insert(branch.clone(), &task.id)
            {
                let problem = format!("the task `{other}` has the branch {branch} too");
                return Err(SettingsError::new(&task.place, problem).into());
            }
            jobs.push(job);
        }
        self.shard.map(|shard| shard.keep_own(&mut file.tasks)).transpose()?;
        let own: HashSet<_> = file.tasks.iter().map(|task| &task.id).collect();
        jobs.retain(|job| own.contains(&job.task.id));
        Ok(jobs)
    }

    pub(super) fn job(
        &self,
        task: Task,
        kind: RunKind,
        start: impl FnOnce(Draft) -> Start,
        controls: &Controls,
    ) -> Result<Job> {
        let settings = self.project.config.settings(&[&self.flags, &task.settings])?;
        batch::admit(&self.flags, &settings)?;
        let (mut draft, notes) = self.project.draft(kind, &task.requirement, settings, controls)?;
        // Its branch may exist because the task has run before.
        let branch = draft.settings.branch.take();
        self.project.preflight(&draft.outline(kind), controls)?;
        draft.settings.branch = branch;
        let start = start(draft);
        let [user, project, variables] = self.project.config.layers()?;
        let limits =
            Layer::limits_among(&[&user, &project, &variables, &self.flags, &task.settings]);
        let task = Task { requirement: start.requirement.clone(), ..task };
        Ok(Job { task, start, notes, latest: None, course: Course::Start, limits, landed: None })
    }

    /// Gives each job the latest run of the same task and text. Returns what all such runs and
    /// their landings spent.
    pub(super) fn find_earlier_runs(&self, jobs: &mut [Job]) -> Result<Usage> {
        let mut by_id: HashMap<_, _> =
            jobs.iter_mut().map(|job| (job.task.id.clone(), job)).collect();
        let (mut spent, mut landings) = (Usage::default(), HashMap::<_, Usage>::new());
        let unread = self.project.repo.store.each_run(|record| {
            // A landing is newer than its run.
            if let Some(lands) = &record.lands {
                *landings.entry(lands.run.clone()).or_default() += record.usage;
            }
            let job = record.task.as_ref().and_then(|id| by_id.get_mut(id));
            if let Some(job) = job.filter(|job| batch::is_run_of(&job.start, &record)) {
                spent += record.usage + landings.remove(&record.id).unwrap_or_default();
                job.latest.get_or_insert(without_steps(record));
            }
        })?;
        for job in jobs {
            let own = unread
                .iter()
                .find(|(id, _)| batch::may_be_run_of(&job.start, job.latest.as_ref(), id));
            if let Some((id, why)) = own {
                job.course = Course::unread(id, why);
            }
        }
        Ok(spent)
    }

    pub(super) fn choose_courses(&self, jobs: &mut [Job], controls: &Controls) -> Result<()> {
        for job in jobs.iter_mut().filter(|job| job.course == Course::Start) {
            job.course = Course::after(job.latest.as_ref(), || self.is_set_alike(job));
            if job.course != Course::Start || job.start.settings.branch.is_none() {
                continue;
            }
            let Err(error) = self.project.preflight(&job.start.outline(), controls) else {
                continue;
            };
            if job.latest.is_none() {
                return Err(at_place(&job.task, error));
            }
            let branch = job.start.settings.branch.take().unwrap_or_default();
            job.notes.push(format!("{branch} holds an earlier try, so this one gets a new branch"));
        }
        Ok(())
    }

    /// A run whose journal cannot be read is resumed, which says so and pays for nothing.
    fn is_set_alike(&self, job: &Job) -> bool {
        let folder = job.latest.as_ref().and_then(|run| self.project.folder(&run.id).ok());
        let stored = folder.and_then(|folder| journal::replay(&folder.dir).ok()?);
        stored.is_none_or(|(run, _)| batch::is_set_alike(&job.start, run.settings(), &job.limits))
    }

    /// All tasks start from the checkout as it is now, however long they wait for their turn.
    pub(super) fn fix_bases(&self, jobs: &mut [Job]) -> Result<()> {
        let mut bases = HashMap::new();
        for job in jobs.iter_mut().filter(|job| job.course == Course::Start) {
            let revision = job.start.settings.base.clone();
            if !bases.contains_key(&revision) {
                let is_own = job.task.settings.get("base").is_some();
                let mut surprises = Vec::new();
                let (base, _) = (self.project.base(&job.start.settings, &mut surprises))
                    .map_err(|error| if is_own { at_place(&job.task, error) } else { error })?;
                bases.insert(revision.clone(), (base, surprises));
            }
            let (base, surprises) = bases[&revision].clone();
            job.start.base = base;
            job.notes.extend(surprises);
        }
        Ok(())
    }
}

/// `error`, naming the task's file and line.
fn at_place(task: &Task, error: Error) -> Error {
    match error {
        Error::Usage { problem, remedy } => {
            Error::usage(format!("{}: {problem}", task.place), remedy)
        }
        Error::Settings(error) if !error.place.starts_with(&task.place) => {
            SettingsError::new(&task.place, error.to_string()).into()
        }
        other => other,
    }
}
