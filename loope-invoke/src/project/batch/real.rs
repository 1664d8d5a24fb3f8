//! The batch machine's ports onto a real project: its checkout and its runs.

use std::fs::File;
use std::io::Write;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use loope_core::Progress;
use loope_core::batch::machine::{BatchPort, Drafted, News, Snapshot, TaskRuns, UserFiles};
use loope_core::host::Now;
use loope_core::landing::Landing;
use loope_core::naming::batch_id;
use loope_core::record::{Record, RunKind};
use loope_core::run::{Draft, RunError, Shared, Start};
use loope_core::settings::{Layer, Settings, SettingsError};
use loope_store::lock::Lock;

use crate::error::{Error, Result};
use crate::project::Project;
use crate::session::{Controls, Session};

pub(super) struct RealBatch {
    pub(super) project: Project,
    /// The caller's. They also share the batch's caps, and add to its news.
    pub(super) controls: Controls,
    shared: Arc<Mutex<Shared>>,
    pub(super) news: NewsWriter,
    /// Set once the batch has been admitted.
    pub(super) name: Arc<OnceLock<String>>,
    /// The right to run the batch.
    pub(super) lock: Mutex<Option<Lock>>,
}

/// A panic elsewhere leaves none of a batch's values half changed.
pub(super) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes nothing until it is given its file.
#[derive(Clone, Default)]
pub(super) struct NewsWriter(Arc<OnceLock<Mutex<File>>>);

impl NewsWriter {
    pub(super) fn begin(&self, file: File) {
        self.0.get_or_init(|| Mutex::new(file));
    }

    /// The batch matters more than its watchers, so a failure is passed over.
    pub(super) fn add(&self, news: &News) {
        let Some(file) = self.0.get() else { return };
        let line = serde_json::to_string(news).unwrap_or_default() + "\n";
        let _ = locked(file).write_all(line.as_bytes());
    }
}

impl RealBatch {
    pub(super) fn new(project: Project, controls: &Controls) -> Self {
        let shared = Arc::default();
        let news = NewsWriter::default();
        let writer = news.clone();
        let name: Arc<OnceLock<String>> = Arc::default();
        let admitted = Arc::clone(&name);
        let callers = controls.clone();
        let controls = controls.clone().once_begun(move |_run| {
            if let Some(name) = admitted.get() {
                callers.has_begun(&batch_id(name));
            }
        });
        let controls = controls.sharing(&shared).observe(move |progress| {
            if let Some(news) = News::of(progress) {
                writer.add(&news);
            }
        });
        Self { project, controls, shared, news, name, lock: Mutex::default() }
    }

    /// A push can take as long as its hook, so it begins the work as a run does.
    pub(super) fn begin_to_publish(&self, branch_or_run: &str) {
        self.controls.has_begun(branch_or_run);
    }

    pub(super) fn is_asked_to_stop(&self) -> bool {
        let Some(name) = self.name.get() else { return false };
        matches!(self.project.repo.store.find_batches(), Ok(Some(all)) if all.is_asked_to_stop(name))
    }

    pub(super) fn session(&self) -> Session<'_> {
        self.project.session(&self.controls, Settings::default())
    }

    /// Controls that tell a run's progress as that of `task`, less its agents' own events.
    pub(super) fn controls_of(&self, task: &str) -> Controls {
        let task = task.to_owned();
        let of_the_batch = self.controls.clone();
        self.controls.clone().unobserved().observe(move |progress| {
            if !progress.is_an_agents_event() {
                of_the_batch.tell(&Progress::of_task(&task, progress.clone()));
            }
        })
    }
}

impl BatchPort for RealBatch {
    type Error = Error;

    fn now(&self) -> Now {
        self.session().now()
    }

    fn tell(&self, progress: Progress) {
        self.session().tell(progress);
    }

    fn mask(&self, text: &str) -> String {
        self.project.mask(text)
    }

    fn shared<T>(&self, work: impl FnOnce(&mut Shared) -> T) -> T {
        work(&mut locked(&self.shared))
    }
}

impl UserFiles for RealBatch {
    fn is_git(&self) -> bool {
        self.project.repo.is_git
    }

    fn tracked_files(&self) -> Result<Vec<String>> {
        self.project.repo.git().files(["--cached"])
    }

    fn has_file(&self, path: &str) -> bool {
        self.project.root().join(path).exists()
    }

    fn draft(&self, kind: RunKind, requirement: &str, settings: Settings) -> Result<Drafted> {
        let (draft, notes) = self.project.draft(kind, requirement, settings, &self.controls)?;
        Ok(Drafted { draft, notes })
    }

    fn preflight(&self, kind: RunKind, draft: &Draft) -> Result<()> {
        self.project.preflight(&draft.outline(kind), &self.controls)
    }

    fn snapshot(&self) -> Result<Snapshot> {
        let mut surprises = Vec::new();
        let (base, _) = self.project.base(&Settings::default(), &mut surprises)?;
        Ok(Snapshot { base, surprises })
    }

    fn check_identity(&self) -> Result<()> {
        self.project.repo.git().identity().map(drop)
    }

    fn blame(&self, place: &str, error: Error) -> Error {
        match error {
            Error::Settings(error) if error.place.starts_with(place) => error.into(),
            Error::Settings(error) => SettingsError::new(place, error.to_string()).into(),
            other => Error::InTask { place: place.into(), source: Box::new(other) },
        }
    }
}

impl TaskRuns for RealBatch {
    fn start(&self, task: &str, start: Start, notes: Vec<String>) -> Result<Record> {
        let controls = self.controls_of(task);
        self.project.heeding(&controls).launch(start, notes, None, &controls)
    }

    fn resume(&self, task: &str, run: &str, limits: &Layer) -> Result<Record> {
        self.project.resume(run, limits, &self.controls_of(task))
    }

    fn cut_off_by(&self, error: &Error) -> Option<Record> {
        let Error::Halted { id, .. } = error else { return None };
        self.project.record_of_the_whole(id).ok()
    }

    fn deleted_the_records(&self, error: &Error) -> bool {
        matches!(error, Error::Run(RunError::RecordsDeleted { .. }))
    }

    fn land(&self, task: &str, run: &str, branch: &str) -> Result<Landing> {
        self.project.land(run, Some(branch), &self.controls_of(task))
    }
}
