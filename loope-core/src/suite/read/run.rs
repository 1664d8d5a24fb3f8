//! One run of one runner, as a parser fills it in.

use std::io::{BufRead, Read};

use super::error::ReadError;
use crate::suite::results::Status;
use crate::text::strip_colours;

const LONGEST_LINE: u64 = 64 << 10;
pub(super) const MOST_SILENT: usize = 1_000;

/// Takes a result's status, folder, group and name. It returns false for one that it has already.
pub(super) type Add<'a> = dyn FnMut(Status, &str, &str, &str) -> bool + 'a;

pub(super) struct Run<'a> {
    add: &'a mut Add<'a>,
    pub runner: String,
    /// The whole path of the folder that its groups are in. Empty if they are in none.
    pub folder: String,
    /// The file names of the test binaries that have `harness = false`.
    pub own_harnesses: Vec<String>,
    /// Groups that passed without running a test.
    pub silent: Vec<String>,
    pub has_failures: bool,
    pub is_finished: bool,
    /// It failed for more than its failing tests.
    pub failed_otherwise: bool,
    /// It was made to exit with 0.
    pub went_on: bool,
}

impl<'a> Run<'a> {
    pub(super) fn new(runner: &str, add: &'a mut Add<'a>) -> Self {
        Self {
            add,
            runner: runner.into(),
            folder: String::new(),
            own_harnesses: Vec::new(),
            silent: Vec::new(),
            has_failures: false,
            is_finished: false,
            failed_otherwise: false,
            went_on: false,
        }
    }

    pub(super) fn test(&mut self, status: Status, group: &str, name: &str) {
        let is_news = (self.add)(status, &self.folder, group, name);
        self.has_failures |= is_news && status == Status::Failed;
    }
}

/// Calls `line` with the start of each line, without colours.
pub(super) fn each_line(
    input: &mut dyn BufRead,
    mut line: impl FnMut(&str),
) -> Result<(), ReadError> {
    let mut bytes = Vec::new();
    while input.take(LONGEST_LINE).read_until(b'\n', &mut bytes)? > 0 {
        if !bytes.ends_with(b"\n") {
            input.skip_until(b'\n')?;
        }
        line(strip_colours(&String::from_utf8_lossy(&bytes)).trim_end());
        bytes.clear();
    }
    Ok(())
}

/// Results that wait for their group's name or its summary.
#[derive(Default)]
pub(super) struct Waiting {
    /// A digit for the status, the name, and a newline.
    lines: String,
    pub count: usize,
}

impl Waiting {
    const MOST_BYTES: usize = 64 << 20;

    pub(super) fn push(&mut self, status: Status, name: &str) {
        self.count += 1;
        if self.lines.len() < Self::MOST_BYTES {
            self.lines.extend([["0", "1", "2"][status as usize], name, "\n"]);
        }
    }

    pub(super) fn is_whole(&self) -> bool {
        self.lines.len() < Self::MOST_BYTES
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Status, &str)> {
        self.lines.split_terminator('\n').filter_map(|line| match line.split_at_checked(1)? {
            ("0", name) => Some((Status::Passed, name)),
            ("1", name) => Some((Status::Failed, name)),
            (_, name) => Some((Status::Skipped, name)),
        })
    }
}
