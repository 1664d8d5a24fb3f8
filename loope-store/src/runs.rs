//! `.loope/runs/` and `.loope/archive/`: numbering, locking and reading run folders.

use std::fs::Metadata;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use loope_core::naming::{run_id, run_number};
use loope_core::only_copy::KeptFile;
use loope_core::record::Record;
use loope_core::run::FORMAT;

use crate::dir::Dir;
use crate::error::{Result, StoreError};
use crate::journal;
use crate::lock::Lock;
use crate::steps::TRANSCRIPT;
use crate::store::Store;

pub(crate) const RUNS: &str = "runs";
/// For old runs that can still land.
const ARCHIVE: &str = "archive";
pub(crate) const RECORD: &str = "run.json";
const LOCK: &str = ".lock";
const STOP: &str = ".stop";
/// The same for a whole set of candidates, in the folder of its oldest run.
const SET_LOCK: &str = ".set.lock";
const SET_STOP: &str = ".set.stop";
/// Its time of change is when a process was last at work on the run.
const ALIVE: &str = ".alive";
/// Remembers the highest number, so that cleaning up never lets one be used again.
const COUNTER: &str = ".counter";
/// How the last key of a `run.json` begins. No string in JSON can hold a line break.
const STEPS: &[u8] = b",\n  \"steps\": [";
/// How the names of the files end that have what a step printed.
const LOGS: [&str; 3] = [TRANSCRIPT, "events.jsonl", ".log"];
const RUNS_PER_THREAD: usize = 250;
const LARGEST_RECORD: u64 = 256 << 20;

/// A project's runs.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// Newest first, without their steps.
    pub records: Vec<Record>,
    /// A sentence for each run that could not be read.
    pub problems: Vec<String>,
    /// How many older or archived runs were left out.
    pub older: usize,
}

/// What a run's folder holds.
#[derive(Debug, Default)]
pub struct Contents {
    pub bytes: u64,
    /// The transcripts and logs of its steps, each from the run's folder and with its size.
    pub logs: Vec<(PathBuf, u64)>,
    /// The files that are the only copy of some work.
    pub kept_files: Vec<PathBuf>,
}

#[derive(Clone, Debug)]
pub struct RunFolder {
    pub id: String,
    pub dir: Dir,
}

impl Store {
    /// Makes and locks the folder of a new run, numbered above `floor` and all earlier runs.
    pub fn create_run(&self, requirement: &str, floor: u32) -> Result<(RunFolder, Lock)> {
        let runs = self.make(RUNS)?;
        let _numbering = Lock::wait(&runs, LOCK)?;
        let numbers = runs.names()?.into_iter().filter_map(|name| run_number(&name));
        let number = numbers.chain(self.last_run_number()).fold(floor, u32::max).saturating_add(1);
        runs.replace(COUNTER, number.to_string())?;
        let id = run_id(number, requirement);
        let dir = runs.make(&id)?;
        let lock = Lock::wait(&dir, LOCK)?;
        Ok((RunFolder { id, dir }, lock))
    }

    /// The number that the latest run got, even if that run is gone.
    pub fn last_run_number(&self) -> Option<u32> {
        self.find(RUNS).ok()??.read_text(COUNTER, 64).ok()??.trim().parse().ok()
    }

    /// Newest first.
    pub fn run_ids(&self) -> Result<Vec<String>> {
        self.ids_in(&[RUNS])
    }

    /// The same, with the archived runs.
    pub fn all_run_ids(&self) -> Result<Vec<String>> {
        self.ids_in(&[RUNS, ARCHIVE])
    }

    fn ids_in(&self, folders: &[&str]) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for folder in folders {
            ids.extend(self.find(folder)?.map_or(Ok(Vec::new()), |runs| runs.names())?);
        }
        ids.retain(|id| run_number(id).is_some());
        ids.sort_by_cached_key(|id| std::cmp::Reverse((run_number(id), id.clone())));
        Ok(ids)
    }

    /// A run's folder, archived or not.
    pub fn run(&self, id: &str) -> Result<Option<RunFolder>> {
        if run_number(id).is_none() || id.contains('/') {
            return Ok(None);
        }
        let dir = match self.find(&format!("{RUNS}/{id}"))? {
            Some(dir) => Some(dir),
            None => self.find(&format!("{ARCHIVE}/{id}"))?,
        };
        Ok(dir.map(|dir| RunFolder { id: id.into(), dir }))
    }

    pub fn archive_run(&self, id: &str) -> Result<()> {
        self.move_run(id, RUNS, ARCHIVE)
    }

    /// Has a run listed again, if it is archived.
    pub fn unarchive_run(&self, id: &str) -> Result<()> {
        self.move_run(id, ARCHIVE, RUNS)
    }

    fn move_run(&self, id: &str, from: &str, to: &str) -> Result<()> {
        match self.find(from)? {
            Some(from) if run_number(id).is_some() && from.has(id) => {
                from.rename(id, &self.make(to)?, id)
            }
            _ => Ok(()),
        }
    }

    /// Calls `each` with every run's record, archived or not, newest first. Returns the runs that
    /// could not be read, each with the reason.
    pub fn each_run(&self, mut each: impl FnMut(Record)) -> Result<Vec<(String, String)>> {
        let mut problems = Vec::new();
        for id in self.all_run_ids()? {
            match self.run(&id).and_then(|run| run.map_or(Ok(None), |run| run.record())) {
                Ok(record) => record.into_iter().for_each(&mut each),
                Err(error) => problems.push((id, error.to_string())),
            }
        }
        Ok(problems)
    }

    /// The newest `most` of the runs that are not archived.
    pub fn runs(&self, most: usize) -> Result<Listing> {
        let mut listing = self.list(RUNS, most)?;
        listing.older += self.ids_in(&[ARCHIVE])?.len();
        Ok(listing)
    }

    /// Every run, archived or not.
    pub fn all_runs(&self) -> Result<Listing> {
        let mut listing = self.list(RUNS, usize::MAX)?;
        let archived = self.list(ARCHIVE, usize::MAX)?;
        listing.records.extend(archived.records);
        listing.records.sort_by_cached_key(|run| std::cmp::Reverse(run_number(&run.id)));
        listing.problems.extend(archived.problems);
        Ok(listing)
    }

    fn list(&self, folder: &str, most: usize) -> Result<Listing> {
        let Some(runs) = self.find(folder)? else { return Ok(Listing::default()) };
        let ids = self.ids_in(&[folder])?;
        let (read, older) = ids.split_at(most.min(ids.len()));
        let mut records = Vec::with_capacity(read.len());
        let mut problems = Vec::new();
        for summary in in_parallel(read, |id| read_run(&runs, id, RunFolder::summary)) {
            match summary {
                Ok(record) => records.extend(record),
                Err(error) => problems.push(error.to_string()),
            }
        }
        Ok(Listing { records, problems, older: older.len() })
    }

    /// Locks the folders whose process died before it wrote a journal entry, if `is_old` holds for
    /// the time of their last change, in milliseconds since 1970.
    pub fn runs_never_begun(&self, is_old: impl Fn(u64) -> bool) -> Result<Vec<(RunFolder, Lock)>> {
        let Some(runs) = self.find(RUNS)? else { return Ok(Vec::new()) };
        // With this held, no folder is between being made and being locked.
        let _numbering = Lock::wait(&runs, LOCK)?;
        let mut found = Vec::new();
        for id in self.run_ids()? {
            let changed = runs.stat(&id)?.and_then(|stat| u64::try_from(stat.st_mtime).ok());
            let Ok(Some(dir)) = runs.sub(&id) else { continue };
            if changed.is_some_and(|seconds| is_old(seconds.saturating_mul(1000)))
                && !dir.has(RECORD)
                && let Some(lock) = Lock::try_take(&dir, LOCK)?
                && matches!(journal::replay(&dir), Ok(None))
            {
                found.push((RunFolder { id, dir }, lock));
            }
        }
        Ok(found)
    }

    pub fn remove_run(&self, id: &str) -> Result<()> {
        for folder in [RUNS, ARCHIVE] {
            self.find(folder)?.map_or(Ok(()), |runs| runs.remove_all(id))?;
        }
        Ok(())
    }
}

pub(crate) fn read_run(
    runs: &Dir,
    id: &str,
    read: fn(&RunFolder) -> Result<Option<Record>>,
) -> Result<Option<Record>> {
    runs.sub(id)?.map_or(Ok(None), |dir| read(&RunFolder { id: id.into(), dir }))
}

/// `read` of each of `ids`, in order. A long list is shared among threads.
pub(crate) fn in_parallel<T: Send>(
    ids: &[String],
    read: impl Fn(&str) -> T + Sync,
) -> impl Iterator<Item = T> {
    let part = |ids: &[String]| ids.iter().map(|id| read(id)).collect::<Vec<_>>();
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    let parts: Vec<_> = std::thread::scope(|scope| {
        let spawn = |ids| (ids, std::thread::Builder::new().spawn_scoped(scope, move || part(ids)));
        let chunks = ids.chunks(ids.len().div_ceil(threads).max(RUNS_PER_THREAD));
        let started: Vec<_> = chunks.map(spawn).collect();
        let finished = started.into_iter().map(|(ids, thread)| {
            thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(|| part(ids))
        });
        finished.collect()
    });
    parts.into_iter().flatten()
}

impl RunFolder {
    /// The right to work on the run, unless a process has it.
    pub fn claim(&self) -> Result<Option<Lock>> {
        self.take(LOCK, STOP)
    }

    /// The right to work on the set of candidates whose oldest run this is, unless a process has it.
    pub fn claim_set(&self) -> Result<Option<Lock>> {
        self.take(SET_LOCK, SET_STOP)
    }

    /// A request to stop that is there already was meant for the last process.
    fn take(&self, lock: &str, request_to_stop: &str) -> Result<Option<Lock>> {
        let lock = Lock::claim(&self.dir, lock)?;
        if lock.is_some() {
            self.dir.remove_file(request_to_stop)?;
        }
        Ok(lock)
    }

    pub fn is_set_live(&self) -> bool {
        Lock::is_held(&self.dir, SET_LOCK)
    }

    pub fn ask_set_to_stop(&self) -> Result<()> {
        self.dir.write(SET_STOP, "")
    }

    pub fn is_set_asked_to_stop(&self) -> bool {
        self.dir.has(SET_STOP)
    }

    pub fn is_live(&self) -> bool {
        Lock::is_held(&self.dir, LOCK)
    }

    pub fn ask_to_stop(&self) -> Result<()> {
        self.dir.write(STOP, "")
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.dir.has(STOP)
    }

    /// Should this fail, a killed run only loses some time from its record.
    pub fn show_life(&self) {
        let _ = self.dir.append(ALIVE).map(|file| file.set_modified(SystemTime::now()));
    }

    /// In milliseconds since 1970.
    pub fn last_sign_of_life(&self) -> Option<u64> {
        let changed = self.dir.open_file(ALIVE).ok()??.metadata().ok()?.modified().ok()?;
        changed.duration_since(UNIX_EPOCH).ok()?.as_millis().try_into().ok()
    }

    pub fn contents(&self) -> Contents {
        let mut contents = Contents::default();
        for entry in walkdir::WalkDir::new(self.dir.path()).into_iter().flatten() {
            let Some(file) = entry.metadata().ok().filter(Metadata::is_file) else { continue };
            let path = entry.path().strip_prefix(self.dir.path()).unwrap_or(entry.path());
            let name = path.to_string_lossy();
            contents.bytes += file.len();
            if KeptFile::of(&name).is_some() {
                contents.kept_files.extend((file.len() > 0).then(|| entry.path().into()));
            } else if LOGS.iter().any(|ending| name.ends_with(ending)) {
                contents.logs.push((path.into(), file.len()));
            }
        }
        contents
    }

    /// Frees most of its space, with no need to write anything.
    pub fn remove_logs(&self) -> Result<()> {
        self.contents().logs.iter().try_for_each(|(path, _)| self.dir.remove_file(path))
    }

    /// The run as it stands; `None` if it has not begun its journal.
    pub fn record(&self) -> Result<Option<Record>> {
        self.record_from(&self.dir.read(RECORD, LARGEST_RECORD)?.unwrap_or_default())
    }

    /// The record without its steps. They are most of the file, so they are not even parsed.
    pub(crate) fn summary(&self) -> Result<Option<Record>> {
        let mut view = self.dir.read(RECORD, LARGEST_RECORD)?.unwrap_or_default();
        if view.ends_with(b"]\n}\n")
            && let Some(start) = memchr::memmem::find(&view, STEPS)
        {
            view.truncate(start);
            view.push(b'}');
        }
        let mut record = self.record_from(&view)?;
        record.iter_mut().for_each(|record| record.steps = Vec::new());
        Ok(record)
    }

    fn record_from(&self, view: &[u8]) -> Result<Option<Record>> {
        match serde_json::from_slice::<Record>(view) {
            Ok(record) if (1..=FORMAT).contains(&record.format) => {
                let mut record = record.migrated();
                // A folder that was renamed or copied goes by its own name.
                record.id.clone_from(&self.id);
                if record.stop_reason.is_some() || self.is_live() {
                    return Ok(Some(record));
                }
            }
            _ => StoreError::refuse_newer(&self.dir.path().join(RECORD), view, FORMAT)?,
        }
        // The view is missing, damaged or behind. Looking at the lock first means that a run
        // which ends meanwhile is not taken for dead.
        let live = self.is_live();
        let replayed = journal::replay(&self.dir)?;
        if replayed.is_none() && !live && !view.is_empty() {
            return Err(StoreError::damaged(self.dir.path(), "it has a record, and no journal"));
        }
        Ok(replayed.map(|(mut state, _)| {
            if !state.stopped
                && !live
                && let Some(at_ms) = self.last_sign_of_life()
            {
                state.work_until(at_ms);
            }
            let mut record = state.record();
            record.id.clone_from(&self.id);
            if record.stop_reason.is_none() && !live {
                record.mark_dead();
            }
            record
        }))
    }

    pub fn write_record(&self, record: &Record) -> Result<()> {
        let mut json =
            serde_json::to_vec_pretty(record).map_err(|e| self.dir.failed(RECORD, e.into()))?;
        json.push(b'\n');
        self.dir.replace(RECORD, json)
    }
}
