//! `events.jsonl`, and the live feed of the same events.

use std::fs::File;
use std::io::{self, BufWriter, Write};

use loope_core::Progress;
use loope_core::agent::AgentEvent;

use super::Call;
use crate::error::Result;
use crate::session::Session;

/// Past this the file stops growing; the transcript has everything.
const LARGEST: usize = 64 << 20;

pub(super) struct Events<'a> {
    session: &'a Session<'a>,
    step: u32,
    file: BufWriter<File>,
    line: Vec<u8>,
    written: usize,
    failure: Option<io::Error>,
}

impl<'a> Events<'a> {
    pub(super) fn create(session: &'a Session, call: &Call) -> Result<Self> {
        let file = call.files.dir.create(call.files.name("events.jsonl"))?;
        let file = BufWriter::with_capacity(64 << 10, file);
        Ok(Self { session, step: call.step, file, line: Vec::new(), written: 0, failure: None })
    }

    pub(super) fn add(&mut self, event: AgentEvent) {
        self.line.clear();
        if self.written < LARGEST && serde_json::to_writer(&mut self.line, &event).is_ok() {
            self.line.push(b'\n');
            self.written += self.line.len();
            self.failure = self.failure.take().or(self.file.write_all(&self.line).err());
        }
        self.session.tell(Progress::agent(self.step, event));
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.failure.take().map_or_else(|| self.file.flush(), Err)
    }
}
