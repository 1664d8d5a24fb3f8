//! What one call of an agent has to hand, and the record of its events.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use loope_core::Progress;
use loope_core::agent::AgentEvent;
use loope_core::host::Call;
use loope_core::settings::Settings;
use loope_store::dir::Dir;
use loope_store::steps::StepFiles;

use crate::error::Result;
use crate::git::Repository;
use crate::process::{Cancel, Job};
use crate::sandbox::Sandbox;
use crate::system::Site;

/// Past this `events.jsonl` stops growing; the transcript has everything.
const LARGEST: usize = 64 << 20;

pub(crate) struct Calling<'a> {
    pub(crate) call: &'a Call,
    pub(crate) repo: &'a Repository,
    pub(crate) site: &'a Site,
    pub(crate) files: StepFiles,
    /// For the agent's policy files and isolated home.
    pub(crate) scratch: Dir,
    pub(crate) settings: &'a Settings,
    pub(crate) cancel: &'a Cancel,
    pub(crate) sandbox: Option<Sandbox<'a>>,
    /// Tells it from the calls that are made beside it.
    pub(crate) seat: usize,
    /// A step's process, for this program.
    pub(crate) job: &'a (dyn Fn(&Path) -> Job + Sync),
    pub(crate) tell: &'a (dyn Fn(Progress) + Sync),
}

impl Calling<'_> {
    pub(super) fn keep_prompt(&self, prompt: &str) -> Result<()> {
        Ok(self.files.write("prompt.md", self.repo.secrets.mask(prompt).as_bytes())?)
    }
}

/// `events.jsonl`, and the live feed of the same events.
pub(super) struct Events<'a> {
    calling: &'a Calling<'a>,
    file: BufWriter<File>,
    line: Vec<u8>,
    written: usize,
    failure: Option<io::Error>,
}

impl<'a> Events<'a> {
    pub(super) fn create(calling: &'a Calling) -> Result<Self> {
        let file = calling.files.create("events.jsonl")?;
        let file = BufWriter::with_capacity(64 << 10, file);
        Ok(Self { calling, file, line: Vec::new(), written: 0, failure: None })
    }

    pub(super) fn add(&mut self, event: AgentEvent) {
        self.line.clear();
        if self.written < LARGEST && serde_json::to_writer(&mut self.line, &event).is_ok() {
            self.line.push(b'\n');
            self.written += self.line.len();
            self.failure = self.failure.take().or(self.file.write_all(&self.line).err());
        }
        (self.calling.tell)(Progress::agent(self.calling.call.step, event));
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.failure.take().map_or_else(|| self.file.flush(), Err)
    }
}
