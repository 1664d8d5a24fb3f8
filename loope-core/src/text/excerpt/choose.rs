//! Keeps the most telling lines of each kind, and fits them into a budget.

use std::collections::{BTreeMap, HashSet, VecDeque};

use super::classify::{Classifier, Kind};

/// Lines above a failure that may explain it, as in Go's verbose output.
const LINES_BEFORE: usize = 4;
/// Lines below a failure that nearly always belong to it, and that sometimes do.
const LINES_NEAR: usize = 8;
const LINES_FAR: usize = 40;
const CLOSING_LINES: usize = 6;

#[derive(Clone)]
struct Line {
    number: u64,
    text: Vec<u8>,
    kind: Kind,
}

impl Line {
    /// Whether it could be the lead-in to a failure.
    fn leads_in(&self) -> bool {
        matches!(self.kind, Kind::Other | Kind::Suspect) && !self.text.trim_ascii().is_empty()
    }
}

/// The first lines of one kind, up to the whole budget.
#[derive(Default)]
struct Shelf {
    lines: Vec<Line>,
    bytes: usize,
}

impl Shelf {
    fn offer(&mut self, line: &Line, budget: usize) {
        if self.bytes < budget {
            self.bytes += line.text.len() + 1;
            self.lines.push(line.clone());
        }
    }
}

pub(super) struct Chooser {
    budget: usize,
    classifier: Classifier,
    count: u64,
    since_failure: Option<usize>,
    under_heading: bool,
    seen_failures: HashSet<Vec<u8>>,
    failures: Shelf,
    details: Shelf,
    near: Shelf,
    far: Shelf,
    suspects: Shelf,
    opening: Shelf,
    latest: VecDeque<Line>,
    latest_bytes: usize,
    spare: Vec<u8>,
}

impl Chooser {
    pub(super) fn new(budget: usize) -> Self {
        Self {
            budget,
            classifier: Classifier::new(),
            count: 0,
            since_failure: None,
            under_heading: false,
            seen_failures: HashSet::new(),
            failures: Shelf::default(),
            details: Shelf::default(),
            near: Shelf::default(),
            far: Shelf::default(),
            suspects: Shelf::default(),
            opening: Shelf::default(),
            latest: VecDeque::new(),
            latest_bytes: 0,
            spare: Vec::new(),
        }
    }

    pub(super) fn push(&mut self, text: &[u8]) {
        let kind = self.classifier.kind(text);
        let mut line = Line { number: self.count, text: std::mem::take(&mut self.spare), kind };
        line.text.clear();
        // Buffers are reused, so one that held a long line must not stay large for a short one.
        line.text.shrink_to(2 * text.len() + 64);
        line.text.extend_from_slice(text);
        self.count += 1;
        self.shelve(&line);

        self.latest_bytes += line.text.len() + 1;
        self.latest.push_back(line);
        while self.latest_bytes > self.budget && self.latest.len() > CLOSING_LINES {
            self.spare = self.latest.pop_front().map(|line| line.text).unwrap_or_default();
            self.latest_bytes -= self.spare.len() + 1;
        }
    }

    fn shelve(&mut self, line: &Line) {
        let budget = self.budget;
        let kind = line.kind;
        match kind {
            Kind::Library => {}
            Kind::Routine => (self.since_failure, self.under_heading) = (None, false),
            Kind::Heading => {
                self.failures.offer(line, budget);
                self.details.offer(line, budget);
                self.since_failure = Some(0);
                self.under_heading = true;
            }
            // A line that repeats is only context, so that a flood of it crowds nothing out.
            Kind::Failure
                if self.failures.bytes < budget && !self.seen_failures.contains(&line.text) =>
            {
                self.seen_failures.insert(line.text.clone());
                self.failures.offer(line, budget);
                let before = self.latest.iter().rev().take(LINES_BEFORE);
                for earlier in before.take_while(|earlier| earlier.leads_in()) {
                    self.near.offer(earlier, budget);
                }
                if self.under_heading {
                    self.details.offer(line, budget);
                }
                self.since_failure = Some(0);
            }
            _ => {
                self.since_failure = self.since_failure.map(|n| n + 1).filter(|&n| n <= LINES_FAR);
                self.under_heading &= self.since_failure.is_some();
                let shelf = match self.since_failure {
                    Some(..=LINES_NEAR) if self.under_heading => &mut self.details,
                    Some(..=LINES_NEAR) => &mut self.near,
                    Some(_) if self.under_heading && kind == Kind::Failure => &mut self.details,
                    Some(_) => &mut self.far,
                    None if kind == Kind::Other => &mut self.opening,
                    None => &mut self.suspects,
                };
                shelf.offer(line, budget);
            }
        }
    }

    pub(super) fn finish(self) -> String {
        let mut page = Page::new(self.budget, self.count);
        let share = |percent: usize| self.budget / 100 * percent;
        let closing = self.latest.iter().rev().skip_while(|l| l.text.trim_ascii().is_empty());
        page.add(closing.clone().take(1), usize::MAX);
        page.add(closing.take(CLOSING_LINES), share(20));
        // Names first, but not so many that no failure is shown in detail.
        page.add(&self.failures.lines, share(35));
        page.add(&self.details.lines, share(35));
        page.add(&self.near.lines, share(25));
        for shelf in [&self.failures, &self.details, &self.near, &self.far] {
            page.add(&shelf.lines, usize::MAX);
        }
        if self.failures.lines.is_empty() {
            page.add(&self.suspects.lines, share(40));
            page.add(&self.opening.lines, share(15));
            page.add(self.latest.iter().rev(), usize::MAX);
        } else {
            page.add(&self.suspects.lines, share(10));
            // In case the real failure is of a form that is not known.
            page.add(
                self.latest.iter().rev().take_while(|line| line.kind != Kind::Routine),
                share(15),
            );
        }
        page.text()
    }
}

/// The chosen lines, and what they cost with a marker in each gap.
struct Page {
    lines: BTreeMap<u64, String>,
    count: u64,
    budget: usize,
    used: usize,
    marker_bytes: usize,
}

impl Page {
    fn new(budget: usize, count: u64) -> Self {
        let marker_bytes = marker(count.max(2)).len();
        Self { lines: BTreeMap::new(), count, budget, used: marker_bytes, marker_bytes }
    }

    /// Adds lines in order until one would overrun `allowance` or the budget.
    fn add<'a>(&mut self, lines: impl IntoIterator<Item = &'a Line>, allowance: usize) {
        let limit = self.used.saturating_add(allowance).min(self.budget);
        for &Line { number, ref text, .. } in lines {
            if self.lines.contains_key(&number) {
                continue;
            }
            let text = String::from_utf8_lossy(text);
            let gap_above = number > 0 && !self.lines.contains_key(&(number - 1));
            let gap_below = number + 1 < self.count && !self.lines.contains_key(&(number + 1));
            let gaps = usize::from(gap_above) + usize::from(gap_below);
            let used = self.used + text.len() + 1 + gaps * self.marker_bytes - self.marker_bytes;
            if used > limit {
                return;
            }
            self.used = used;
            self.lines.insert(number, text.into_owned());
        }
    }

    fn text(self) -> String {
        let mut text = String::new();
        let mut next = 0;
        for (number, line) in self.lines {
            text.extend([&marker(number - next), &line, "\n"]);
            next = number + 1;
        }
        text += &marker(self.count - next);
        [&text, "…", ""].into_iter().find(|t| t.len() <= self.budget).unwrap_or_default().into()
    }
}

fn marker(omitted: u64) -> String {
    match omitted {
        0 => String::new(),
        1 => "[1 line omitted]\n".into(),
        _ => format!("[{omitted} lines omitted]\n"),
    }
}
