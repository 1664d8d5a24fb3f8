//! `.loope/loops/<name>/`.

use std::io::Write;

use loope_core::loops::{FORMAT, LoopState};
use loope_core::naming::is_plain_word;
use loope_core::retention::Retention;

use crate::collect::{Collected, collect_in};
use crate::dir::Dir;
use crate::error::{Result, StoreError};
use crate::lock::Lock;
use crate::store::Store;

pub const DEFINITION: &str = "loop.json";
pub const OUTPUTS: &str = "outputs";
pub const LOG: &str = ".state.log";
const LOOPS: &str = "loops";
const STATE: &str = ".state.loop";
const STATE_LOCK: &str = ".state.lock";
const RUNNER_LOCK: &str = ".runner.lock";
const LARGEST_FILE: u64 = 16 << 20;
const LARGEST_LOG: i64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct LoopFolder {
    pub name: String,
    pub dir: Dir,
}

/// The state, read under its lock, which is held until this is dropped.
#[derive(Debug)]
pub struct Locked<'a> {
    pub state: LoopState,
    folder: &'a LoopFolder,
    _lock: Lock,
}

impl Store {
    /// `None` if there is such a loop already.
    pub fn create_loop(&self, name: &str, definition: &str) -> Result<Option<LoopFolder>> {
        let dir = self.make(&format!("{LOOPS}/{name}"))?;
        let _alone = Lock::wait(&dir, STATE_LOCK)?;
        if dir.has(DEFINITION) {
            return Ok(None);
        }
        dir.replace_durably(DEFINITION, definition)?;
        Ok(Some(LoopFolder { name: name.into(), dir }))
    }

    pub fn find_loop(&self, name: &str) -> Result<Option<LoopFolder>> {
        let dir = if is_plain_word(name) { self.find(&format!("{LOOPS}/{name}"))? } else { None };
        Ok(dir.filter(|dir| dir.has(DEFINITION)).map(|dir| LoopFolder { name: name.into(), dir }))
    }

    pub fn loop_names(&self) -> Result<Vec<String>> {
        let mut names = self.find(LOOPS)?.map_or(Ok(Vec::new()), |loops| loops.names())?;
        names.retain(|name| matches!(self.find_loop(name), Ok(Some(_))));
        names.sort();
        Ok(names)
    }
}

impl LoopFolder {
    pub fn definition(&self) -> Result<String> {
        Ok(self.dir.read_text(DEFINITION, LARGEST_FILE)?.unwrap_or_default())
    }

    pub fn state(&self) -> Result<LoopState> {
        let Some(json) = self.dir.read(STATE, LARGEST_FILE)? else {
            return Ok(LoopState::default());
        };
        let path = self.dir.path().join(STATE);
        StoreError::refuse_newer(&path, &json, FORMAT)?;
        serde_json::from_slice(&json).map_err(|error| StoreError::damaged(path, error))
    }

    /// Takes the short lock on the state, which is apart from the runner's.
    pub fn lock(&self) -> Result<Locked<'_>> {
        let lock = Lock::wait(&self.dir, STATE_LOCK)?;
        Ok(Locked { state: self.state()?, folder: self, _lock: lock })
    }

    /// The right to take ticks, unless a runner has it.
    pub fn claim(&self) -> Result<Option<Lock>> {
        Lock::claim(&self.dir, RUNNER_LOCK)
    }

    pub fn is_live(&self) -> bool {
        Lock::is_held(&self.dir, RUNNER_LOCK)
    }

    pub fn collect(&self, retention: Retention, dry_run: bool) -> Collected {
        collect_in(self.dir.sub(OUTPUTS), retention, dry_run)
    }

    /// Appends a line. A full log becomes `.state.log.1`, in place of the one before.
    pub fn log(&self, line: &str) -> Result<()> {
        let (dir, _alone) = (&self.dir, Lock::wait(&self.dir, STATE_LOCK)?);
        if dir.stat(LOG)?.is_some_and(|log| log.st_size >= LARGEST_LOG) {
            dir.rename(LOG, dir, format!("{LOG}.1"))?;
        }
        dir.append(LOG)?
            .write_all(format!("{line}\n").as_bytes())
            .map_err(|error| dir.failed(LOG, error))
    }
}

impl Locked<'_> {
    pub fn save(&mut self, now_ms: u64) -> Result<()> {
        (self.state.format, self.state.updated_at_ms) = (FORMAT, now_ms);
        let dir = &self.folder.dir;
        dir.replace_durably(
            STATE,
            serde_json::to_vec(&self.state).map_err(|e| dir.failed(STATE, e.into()))?,
        )
    }
}
