use std::fmt;
use std::path::Path;

use loope_core::batch::Shard;
use loope_core::settings::Layer;

use super::file::Source;
use crate::project::Project;

/// A batch that is about to run. Get one from [`Project::batch`].
#[must_use]
pub struct Batch {
    pub(super) project: Project,
    pub(super) source: Source,
    pub(super) flags: Layer,
    pub(super) jobs: usize,
    pub(super) shard: Option<Shard>,
    pub(super) remote: Option<String>,
    pub(super) opens_requests: bool,
    pub(super) into: Option<String>,
    pub(super) tag: Option<String>,
}

// The flags and a remote's URL may hold secrets.
impl fmt::Debug for Batch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Batch")
            .field("source", &self.source.name())
            .field("jobs", &self.jobs)
            .field("shard", &self.shard)
            .finish_non_exhaustive()
    }
}

impl Project {
    /// The tasks at `path`: JSON Lines, a Markdown list or plan, a folder of Markdown files, or a
    /// `prd.json` or `tasks.json`.
    pub fn batch(&self, path: impl AsRef<Path>) -> Batch {
        self.batch_from(Source::File(path.as_ref().into()))
    }

    /// The tasks in `text`, as a file would have them. The batch goes by `name`.
    pub fn batch_of_text(&self, name: &str, text: impl Into<String>) -> Batch {
        self.batch_from(Source::Text { name: name.into(), text: text.into() })
    }

    /// A task for each open issue that has `label`, as [`run_issue`](Self::run_issue) reads it. An
    /// issue that has had a run is left alone, also if only GitHub or the remote shows that.
    pub fn batch_of_issues(&self, label: impl Into<String>) -> Batch {
        self.batch_from(Source::Label(label.into()))
    }

    fn batch_from(&self, source: Source) -> Batch {
        Batch {
            project: self.clone(),
            source,
            flags: Layer::default(),
            jobs: 1,
            shard: None,
            remote: None,
            opens_requests: false,
            into: None,
            tag: None,
        }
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

    /// How many open files its jobs may need. With a lower limit, fewer tasks run at once.
    pub fn open_files(&self) -> u64 {
        let at_once = self.project.settings(&self.flags).map_or(1, |it| it.side_by_side());
        loope_core::batch::machine::files_for(self.jobs.saturating_mul(at_once as usize))
    }

    /// Takes only this share of the tasks.
    pub fn shard(self, shard: Shard) -> Self {
        Self { shard: Some(shard), ..self }
    }

    /// Publishes each result's branch on this git remote.
    pub fn push(self, remote: impl Into<String>) -> Self {
        Self { remote: Some(remote.into()), ..self }
    }

    /// Opens a [pull request](Project::pull_request) for each result as its task ends, or for a
    /// plan one for the whole. That takes the place of [`push`](Self::push).
    pub fn pull_requests(self) -> Self {
        Self { opens_requests: true, ..self }
    }

    /// Lands each task on this branch, which is made from the base if need be. Tasks that come
    /// after each other land on `loope/<the file's name>` without it.
    pub fn land_on(self, branch: impl Into<String>) -> Self {
        Self { into: Some(branch.into()), ..self }
    }

    /// Takes the tasks under this tag of a Task Master file.
    pub fn tag(self, tag: impl Into<String>) -> Self {
        Self { tag: Some(tag.into()), ..self }
    }
}
