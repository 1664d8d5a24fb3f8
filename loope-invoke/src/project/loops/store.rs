//! A loop's state and log on disk.

use loope_core::agent::{AgentRef, Decoded};
use loope_core::host::Files;
use loope_core::loops::{LoopFiles, LoopState, LoopStore};
use loope_core::retention::Retention;
use loope_core::settings::{UserSettings, dialect_of};
use loope_core::text::one_line;
use loope_core::text::secrets::Secrets;
use loope_store::loops::LoopFolder;

use crate::agents::left_by;
use crate::error::{Error, Result};
use crate::system::{day_of, now_ms};

#[derive(Clone)]
pub(super) struct OnDisk<'a> {
    pub(super) folder: &'a LoopFolder,
    pub(super) secrets: &'a Secrets,
    pub(super) user: &'a UserSettings,
}

impl LoopStore for OnDisk<'_> {
    type Error = Error;

    fn update(&mut self, change: impl FnOnce(&mut LoopState)) -> Result<LoopState> {
        let mut locked = self.folder.lock()?;
        change(&mut locked.state);
        locked.save(now_ms())?;
        Ok(locked.state)
    }

    fn log(&mut self, line: &str) -> Result<()> {
        let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%SZ");
        Ok(self.folder.log(&format!("{now} {}", one_line(&self.secrets.mask(line), 1_000)))?)
    }

    fn collect(&mut self, retention: Retention) -> Vec<String> {
        self.folder.collect(retention, false).warnings
    }

    fn day_of(&self, ms: u64) -> String {
        day_of(ms)
    }
}

impl LoopFiles for OnDisk<'_> {
    fn state(&self) -> Result<LoopState> {
        Ok(self.folder.state()?)
    }

    fn left_by(&self, agent: &AgentRef, files: &Files, attempt: usize) -> Result<Option<Decoded>> {
        let dialect = dialect_of(agent.name(), self.user);
        left_by(dialect, self.secrets, &self.folder.dir, files, attempt)
    }
}
