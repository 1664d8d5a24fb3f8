//! `journal.jsonl`: one entry a line, only ever appended to.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::Path;

use loope_core::run::{Entry, Event, FORMAT, State};
use loope_core::settings::Settings;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::dir::Dir;
use crate::error::{Result, StoreError};

pub const NAME: &str = "journal.jsonl";

/// The state that the journal in `dir` adds up to, and the length of its whole lines.
///
/// A last line without its newline is from a write that was cut off, and does not count.
pub fn replay(dir: &Dir) -> Result<Option<(State, u64)>> {
    let mut state = State::default();
    let length = read_on(dir, &mut state, 0, |_, _| {})?;
    Ok((length > 0).then_some((state, length)))
}

/// Folds in the entries after the first `length` bytes, shows each to `seen`, and returns the new
/// length.
pub fn read_on(
    dir: &Dir,
    state: &mut State,
    mut length: u64,
    mut seen: impl FnMut(&State, &Event),
) -> Result<u64> {
    let Some(mut file) = dir.open_file(NAME)? else { return Ok(length) };
    file.seek(SeekFrom::Start(length)).map_err(|error| dir.failed(NAME, error))?;
    let path = dir.path().join(NAME);
    let mut reader = BufReader::new(file);
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        reader.read_until(b'\n', &mut line).map_err(|error| dir.failed(NAME, error))?;
        if !line.ends_with(b"\n") {
            break;
        }
        let damaged =
            |problem: String| StoreError::damaged(&path, format!("line {number}: {problem}"));
        let entry = serde_json::from_slice::<Entry>(&line);
        refuse_what_is_newer(&path, &line, &entry)?;
        let entry = entry.map_err(|error| damaged(error.to_string()))?;
        if matches!(entry.event, Event::Started(_)) != (length == 0) {
            return Err(damaged("a journal has one start, on its first line".into()));
        }
        state.fold(&entry);
        seen(state, &entry.event);
        length += line.len() as u64;
    }
    Ok(length)
}

/// Refuses a line with a format, a setting or an event from a later release. Skipping it could
/// loosen a guard: without its `sandbox` setting, a confined run would go on unconfined.
fn refuse_what_is_newer(path: &Path, line: &[u8], read: &serde_json::Result<Entry>) -> Result<()> {
    #[derive(Default, Deserialize)]
    struct Stored {
        settings: Value,
    }
    let unknown_setting = |known: &Settings| {
        let stored: Stored = serde_json::from_slice(line).unwrap_or_default();
        unknown_key(&stored.settings, &json!(known)).map(|key| format!("the setting `{key}`"))
    };
    let unknown = match read.as_ref().map(|entry| &entry.event) {
        Ok(Event::Started(start)) => unknown_setting(&start.settings),
        Ok(Event::Resumed { settings, .. }) => unknown_setting(settings),
        Ok(Event::Upgraded { .. }) => None,
        Ok(_) => return Ok(()),
        // An event, or a word in one such as a role.
        Err(error) => (error.to_string().strip_prefix("unknown variant "))
            .and_then(|rest| Some(rest.split_once(", expected")?.0.into())),
    };
    StoreError::refuse_newer(path, line, FORMAT)?;
    unknown.map_or(Ok(()), |what| Err(StoreError::Unknown { path: path.into(), what }))
}

/// A key of `stored`, at any depth, that did not survive being read as `known`.
fn unknown_key<'a>(stored: &'a Value, known: &Value) -> Option<&'a str> {
    match stored {
        Value::Object(table) => table.iter().find_map(|(key, value)| {
            known.get(key).map_or(Some(key.as_str()), |known| unknown_key(value, known))
        }),
        Value::Array(list) => (0..).zip(list).find_map(|(at, item)| unknown_key(item, &known[at])),
        _ => None,
    }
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

    pub fn length(&self) -> u64 {
        self.length
    }

    pub fn sync(&mut self) -> Result<()> {
        if self.synced < self.length {
            self.file.sync_data().map_err(|error| self.dir.failed(NAME, error))?;
            self.synced = self.length;
        }
        Ok(())
    }
}
