//! The files of a step: in a folder of its own for a run, and under a prefix for a tick.

use std::fs::File;

use loope_core::host::Files;
use loope_core::naming::stable_hash;
use loope_core::only_copy::KeptFile;
use loope_core::text::head;

use crate::dir::Dir;
use crate::error::Result;

pub const TRANSCRIPT: &str = "transcript.jsonl";
/// It leaves room for a prefix and an ending.
const LONGEST_KEPT_NAME: usize = 180;
/// What an agent's attempt writes. The last to be set aside shows that all are.
const OF_AN_ATTEMPT: [&str; 6] =
    [TRANSCRIPT, "stderr.log", "events.jsonl", "result.md", "changes.diff", "prompt.md"];

#[derive(Clone, Debug)]
pub struct StepFiles {
    pub dir: Dir,
    prefix: String,
}

impl StepFiles {
    /// `home` is the run's or loop's folder.
    pub fn make(home: &Dir, files: &Files) -> Result<Self> {
        Ok(Self { dir: home.make(&files.folder)?, prefix: files.prefix.clone() })
    }

    /// Whether other steps have files in the same folder. Only plain files may then be made,
    /// since retention deletes no folder.
    pub fn is_shared(&self) -> bool {
        !self.prefix.is_empty()
    }

    pub fn name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    /// The name for a copy of the workspace's file at `path`. Under its own, a test runner or an
    /// agent in the checkout might pick it up.
    pub fn kept_name(&self, kind: &str, path: &str) -> String {
        let name = format!("{kind}/{path}");
        let name = if self.is_shared() { name.replace('/', "-") } else { name };
        let last = name.rsplit('/').next().unwrap_or_default();
        match last.len().saturating_sub(LONGEST_KEPT_NAME) {
            0 => format!("{name}.kept"),
            over => format!(
                "{}-{:x}.kept",
                head(&name, name.len() - over),
                stable_hash(last.as_bytes())
            ),
        }
    }

    pub fn create(&self, name: &str) -> Result<File> {
        self.dir.create(self.name(name))
    }

    /// Creates a file for the only copy of some work. One of that name, from an earlier attempt at a
    /// tick, is renamed first.
    pub fn create_kept(&self, name: &str) -> Result<File> {
        if self.dir.has(self.name(name)) {
            let mut names = (1..).map(|number| self.name(&format!("earlier{number}-{name}")));
            let free = names.find(|name| !self.dir.has(name)).unwrap_or_default();
            self.dir.rename(self.name(name), &self.dir, free)?;
        }
        self.create(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.dir.write(self.name(name), bytes)
    }

    /// Removes the files that have the prefix, only copies aside. A folder or a file that resists is left.
    pub fn remove_all(&self) -> Result<()> {
        let own = self.dir.names()?.into_iter().filter(|name| name.starts_with(&self.prefix));
        own.filter(|name| KeptFile::of(name).is_none())
            .for_each(|name| drop(self.dir.remove_file(name)));
        Ok(())
    }

    /// The files, if attempt number `attempt` got as far as taking them over. Nothing is made.
    pub fn of_attempt(home: &Dir, files: &Files, attempt: usize) -> Result<Option<Self>> {
        let found = home.sub(&files.folder)?.map(|dir| Self { dir, prefix: files.prefix.clone() });
        Ok(found.filter(|found| found.has_begun(attempt)))
    }

    fn has_begun(&self, attempt: usize) -> bool {
        attempt <= 1 || self.dir.has(self.set_aside_as(attempt - 1, "prompt.md"))
    }

    fn set_aside_as(&self, attempt: usize, name: &str) -> String {
        match self.is_shared() {
            true => self.name(&format!("attempt{attempt}-{name}")),
            false => format!("attempt-{attempt}"),
        }
    }

    /// Sets aside the files of the attempt before number `attempt`. A second time it does nothing.
    pub fn begin_attempt(&self, attempt: usize) -> Result<()> {
        let dir = &self.dir;
        if self.has_begun(attempt) {
            return Ok(());
        }
        if self.is_shared() {
            let mut there = OF_AN_ATTEMPT.into_iter().filter(|name| dir.has(self.name(name)));
            return there.try_for_each(|name| {
                dir.rename(self.name(name), dir, self.set_aside_as(attempt - 1, name))
            });
        }
        // The folder gets its name only once it is complete.
        let moving = dir.make("attempt-moving")?;
        for name in dir.names()?.iter().filter(|name| !name.starts_with("attempt-")) {
            dir.rename(name, &moving, name)?;
        }
        dir.rename("attempt-moving", dir, self.set_aside_as(attempt - 1, ""))
    }
}
