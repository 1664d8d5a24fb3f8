//! `journal.jsonl`: one entry a line, only ever appended to.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};

use loope_core::run::{Entry, Event, FORMAT, State};

use crate::dir::Dir;
use crate::error::{Result, StoreError};

pub const NAME: &str = "journal.jsonl";

/// The state that the journal in `dir` adds up to, and the length of its whole lines.
///
/// A last line without its newline is from a write that was cut off, and does not count.
pub fn replay(dir: &Dir) -> Result<Option<(State, u64)>> {
    let Some(file) = dir.open_file(NAME)? else { return Ok(None) };
    let path = dir.path().join(NAME);
    let (mut reader, mut line) = (BufReader::new(file), Vec::new());
    let (mut state, mut length) = (State::default(), 0);
    for number in 1.. {
        line.clear();
        reader.read_until(b'\n', &mut line).map_err(|error| dir.failed(NAME, error))?;
        if !line.ends_with(b"\n") {
            break;
        }
        if number == 1 {
            StoreError::refuse_newer(&path, &line, FORMAT)?;
        }
        let damaged =
            |problem: String| StoreError::damaged(&path, format!("line {number}: {problem}"));
        let entry: Entry = serde_json::from_slice(&line).map_err(|e| damaged(e.to_string()))?;
        if matches!(entry.event, Event::Started(_)) != (number == 1) {
            return Err(damaged("a journal has one start, on its first line".into()));
        }
        state.fold(&entry);
        length += line.len() as u64;
    }
    Ok((length > 0).then_some((state, length)))
}

/// Appends to a journal. Whoever has one holds the run's lock.
#[derive(Debug)]
pub struct Writer {
    dir: Dir,
    file: File,
    length: u64,
    synced: u64,
}

impl Writer {
    /// Opens the journal, dropping whatever follows its first `length` bytes.
    pub fn open(dir: &Dir, length: u64) -> Result<Self> {
        let file = dir.append(NAME)?;
        file.set_len(length).map_err(|error| dir.failed(NAME, error))?;
        Ok(Self { dir: dir.clone(), file, length, synced: length })
    }

    pub fn append(&mut self, entry: &Entry) -> Result<()> {
        let mut line = serde_json::to_vec(entry).map_err(|e| self.dir.failed(NAME, e.into()))?;
        line.push(b'\n');
        if let Err(error) = self.file.write_all(&line) {
            // Else a later entry would join the half-written one.
            let _ = self.file.set_len(self.length);
            return Err(self.dir.failed(NAME, error));
        }
        self.length += line.len() as u64;
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        if self.synced < self.length {
            self.file.sync_data().map_err(|error| self.dir.failed(NAME, error))?;
            self.synced = self.length;
        }
        Ok(())
    }
}
