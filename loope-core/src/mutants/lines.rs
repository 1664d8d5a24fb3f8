//! Where the lines of a text start.

use std::ops::Range;

pub(super) struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub(super) fn of(text: &'a str) -> Self {
        let first = text.len() - text.strip_prefix('\u{feff}').unwrap_or(text).len();
        let others = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        Lines { text, starts: std::iter::once(first).chain(others).collect() }
    }

    pub(super) fn count(&self) -> usize {
        self.starts.len()
    }

    /// The line, from 0, that holds this byte.
    pub(super) fn at(&self, byte: usize) -> usize {
        self.starts.partition_point(|&start| start <= byte).saturating_sub(1)
    }

    /// The lines that these bytes touch.
    pub(super) fn around(&self, bytes: &Range<usize>) -> Range<usize> {
        self.at(bytes.start)..self.at(bytes.end.saturating_sub(1).max(bytes.start)) + 1
    }

    pub(super) fn bytes(&self, lines: Range<usize>) -> Range<usize> {
        self.starts[lines.start]..self.starts.get(lines.end).copied().unwrap_or(self.text.len())
    }

    /// Without its line break.
    pub(super) fn text(&self, line: usize) -> &'a str {
        self.text[self.bytes(line..line + 1)].trim_end_matches(['\r', '\n'])
    }
}
