//! Many requirements side by side, each a normal run with its own branch.

mod plan;
mod push;
mod work;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use loope_core::batch::Pooled;
pub use loope_core::batch::{BatchRecord, Shard, ShardError, TaskRecord};
use loope_core::record::Record;
use loope_core::settings::{self, Layer};

use crate::controls::Controls;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::session::Session;
use crate::world::now_ms;

/// As flags, these bound the batch as a whole.
const SHARED_CAPS: [&str; 3] = ["max_cost", "max_tokens", "max_time"];

/// A batch that is about to run. Get one from [`Project::batch`].
#[must_use]
pub struct Batch {
    project: Project,
    path: PathBuf,
    flags: Layer,
    jobs: usize,
    shard: Option<Shard>,
    remote: Option<String>,
}

// The flags and a remote's URL may hold secrets.
impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("path", &self.path)
            .field("jobs", &self.jobs)
            .field("shard", &self.shard)
            .finish_non_exhaustive()
    }
}

impl Project {
    /// The tasks at `path`: JSON Lines, a Markdown task list, or a folder of Markdown files.
    pub fn batch(&self, path: impl AsRef<Path>) -> Batch {
        let (project, path) = (self.clone(), path.as_ref().into());
        Batch { project, path, flags: Layer::default(), jobs: 1, shard: None, remote: None }
    }
}

impl Batch {
    /// Settings for every task. `max_cost`, `max_tokens` and `max_time` here are shared by all.
    pub fn flags(self, flags: Layer) -> Self {
        Self { flags, ..self }
    }

    /// How many tasks run at once. The default is one.
    pub fn jobs(self, jobs: usize) -> Self {
        Self { jobs: jobs.max(1), ..self }
    }

    /// Takes only this share of the tasks.
    pub fn shard(self, shard: Shard) -> Self {
        Self { shard: Some(shard), ..self }
    }

    /// Publishes each result's branch on this git remote.
    pub fn push(self, remote: impl Into<String>) -> Self {
        Self { remote: Some(remote.into()), ..self }
    }

    /// Runs the tasks that have not converged, and resumes those that were cut off. A fault in any
    /// task's line is an error before anything starts.
    pub fn run(mut self, controls: &Controls) -> Result<BatchRecord> {
        let began_ms = now_ms();
        let mut settings = self.project.settings(&self.flags)?;
        let caps = settings::resolve(&[&self.flags])?.settings.caps();
        self.flags = self.flags.without(&SHARED_CAPS);
        let mut jobs = self.jobs_for(self.tasks()?, controls)?;
        let name = self.name();
        let reports = self.project.store.make("batches")?;
        let running =
            || Error::refused(format!("the batch {name} is already running"), "wait for it");
        let _alone = loope_store::lock::Lock::try_take(&reports, &format!(".{name}.lock"))?
            .ok_or_else(running)?;
        let spent = self.find_earlier_runs(&mut jobs)?;
        self.choose_courses(&mut jobs, controls)?;
        self.fix_bases(&mut jobs)?;
        if let Some(remote) = &self.remote {
            self.check_remote(remote, &jobs, &controls.cancel)?;
        }

        let pooled = Arc::new(Mutex::new(Pooled::new(caps, spent, began_ms)));
        let controls = controls.clone().pooling(&pooled);
        let usual_pool = self.project.pool()?;
        self.project.kept_workspaces = self.project.kept_workspaces.max(self.jobs.min(jobs.len()));
        settings.dry_run |= jobs.iter().all(|job| job.start.settings.dry_run);
        let session = Session::new(&self.project, &controls, settings);
        let tasks = self.work(&session, &jobs);
        if let Err(error) = usual_pool.trim() {
            session.warn(format!("spare workspaces were left: {error}"));
        }

        let mut record = BatchRecord::default();
        (record.tasks, record.usage) =
            (tasks, controls.pooled(|pooled| pooled.spent).unwrap_or(spent));
        (record.elapsed_ms, record.interrupted) =
            (now_ms().saturating_sub(began_ms), session.cancel.is_cancelled());
        record.cap_reached = session.now().shared_cap;
        let file = format!("{name}.md");
        record.report = reports.path().join(&file).to_string_lossy().into();
        reports.replace(&file, record.markdown(&name))?;
        Ok(record)
    }

    fn name(&self) -> String {
        let path = self.path.canonicalize().unwrap_or(self.path.clone());
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let stem = loope_core::text::head(&stem, 100).replace(|c: char| !c.is_alphanumeric(), "-");
        self.shard.map_or(stem.clone(), |shard| {
            format!("{stem}-{}", shard.to_string().replace('/', "-of-"))
        })
    }
}

fn without_steps(mut record: Record) -> Record {
    record.steps = Vec::new();
    record
}
