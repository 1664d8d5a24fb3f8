//! Picks the failing tests and errors out of a check's output.

mod choose;
mod classify;

use loope_knowledge::ColourFilter;

use self::choose::Chooser;
use self::classify::{Classifier, Kind};

/// The line of an excerpt that best says what is wrong, such as `KeyError: 'DATABASE_URL'`.
pub(crate) fn first_error(excerpt: &str) -> Option<&str> {
    let classifier = Classifier::new();
    let failures = || excerpt.lines().filter(|it| classifier.kind(it.as_bytes()) == Kind::Failure);
    // Runners put the name of the failing test, or a traceback, ahead of the error.
    let has_a_message = |line: &&str| line.starts_with("E   ") || line.contains("Error: ");
    let line = excerpt.lines().find(has_a_message);
    let line = line.or_else(|| failures().find(|line| !line.contains("FAIL")));
    line.or_else(|| failures().next()).map(|line| line.trim_start_matches("E   ").trim())
}

/// Reads output of any size as it arrives, in memory proportional to the budget.
pub struct Excerpter {
    colours: ColourFilter,
    lines: Lines,
}

impl Excerpter {
    /// An excerpter whose result is at most `budget_bytes` long.
    pub fn new(budget_bytes: usize) -> Self {
        let lines = Lines {
            budget: budget_bytes,
            whole: Some(Vec::new()),
            current: ClippedLine::new((budget_bytes / 10).clamp(20, 400)),
            after_return: false,
            chooser: Chooser::new(budget_bytes),
        };
        Self { colours: ColourFilter::default(), lines }
    }

    /// Takes the next chunk. Where the chunks are cut makes no difference.
    pub fn push(&mut self, chunk: &[u8]) {
        self.colours.push(chunk, |plain| self.lines.push(plain));
    }

    /// The output without colours: whole if it fits, else its failures and closing lines, with
    /// each omission marked.
    pub fn finish(self) -> String {
        let Lines { budget, whole, mut current, mut chooser, .. } = self.lines;
        let whole = whole.as_deref().map(String::from_utf8_lossy);
        if let Some(whole) = whole.filter(|whole| whole.len() <= budget) {
            return whole.into_owned();
        }
        if !current.start.is_empty() {
            current.end_with(|line| chooser.push(line));
        }
        chooser.finish()
    }
}

/// Splits output at LF, CRLF and the lone CR of a progress bar.
struct Lines {
    budget: usize,
    /// All of the output, for as long as it fits.
    whole: Option<Vec<u8>>,
    current: ClippedLine,
    after_return: bool,
    chooser: Chooser,
}

impl Lines {
    fn push(&mut self, bytes: &[u8]) {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', bytes) {
            self.extend(&bytes[start..end]);
            if !(self.after_return && bytes[end] == b'\n') {
                self.keep_whole(b"\n");
                self.current.end_with(|line| self.chooser.push(line));
            }
            self.after_return = bytes[end] == b'\r';
            start = end + 1;
        }
        self.extend(&bytes[start..]);
    }

    fn extend(&mut self, bytes: &[u8]) {
        self.after_return &= bytes.is_empty();
        self.keep_whole(bytes);
        self.current.extend(bytes);
    }

    fn keep_whole(&mut self, bytes: &[u8]) {
        match &mut self.whole {
            Some(whole) if whole.len() + bytes.len() <= self.budget => whole.extend(bytes),
            _ => self.whole = None,
        }
    }
}

/// The start and end of a line that may be endless.
struct ClippedLine {
    keep: usize,
    start: Vec<u8>,
    end: Vec<u8>,
    omitted: u64,
}

impl ClippedLine {
    fn new(keep: usize) -> Self {
        Self { keep, start: Vec::new(), end: Vec::new(), omitted: 0 }
    }

    fn extend(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(self.keep - self.start.len()));
        self.start.extend(first);
        if !rest.is_empty() {
            let skipped = rest.len().saturating_sub(self.keep);
            self.end.extend(&rest[skipped..]);
            let surplus = self.end.len().saturating_sub(self.keep);
            self.end.drain(..surplus);
            self.omitted += (skipped + surplus) as u64;
        }
    }

    fn end_with(&mut self, each: impl FnOnce(&[u8])) {
        if self.omitted > 0 {
            // Drop the halves of any character that the cut runs through.
            let torn_start = self.start.utf8_chunks().last().map_or(0, |c| c.invalid().len());
            let torn_end = self.end.iter().take(3).take_while(|&&b| b & 0xc0 == 0x80).count();
            self.start.truncate(self.start.len() - torn_start);
            self.end.drain(..torn_end);
            let omitted = self.omitted + (torn_start + torn_end) as u64;
            self.start.extend(format!(" [{omitted} bytes omitted] ").bytes());
        }
        self.start.append(&mut self.end);
        each(&self.start);
        self.start.clear();
        self.omitted = 0;
    }
}
