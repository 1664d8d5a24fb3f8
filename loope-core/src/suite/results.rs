//! All that one run of a check said of its tests, held compactly.

use std::collections::{BTreeSet, HashMap};
use std::io::{self, BufRead, Write};

use serde::{Deserialize, Serialize};

use super::names;
use crate::naming::stable_hash;
use crate::text::one_line;

/// Stands for any runner that is known by its reports.
pub(super) const JUNIT: &str = "JUnit XML";
const LONGEST_NAME: usize = 400;
/// With these, the base's results and the work's together stay under 200 MiB.
const MOST_RESULTS: usize = 2_000_000;
const MOST_BYTES: usize = 72 << 20;
const BYTES_OF_A_RESULT: usize = size_of::<Entry>();
const BYTES_OF_A_GROUP: usize = 96;

/// How one test ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// It ran and passed.
    Passed,
    /// It failed, or could not be loaded or set up.
    Failed,
    /// It was skipped or ignored, or is expected to fail.
    Skipped,
}

/// How the runners ended. Look here before you take a list without failures for a pass.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Endings {
    /// The runners' names, such as `cargo test`.
    pub runners: BTreeSet<String>,
    /// How many runners began and gave no final summary, as after a crash.
    pub unfinished: u32,
    /// Something failed that no failing test accounts for, such as a package's build.
    pub failed_otherwise: bool,
    /// A runner ended with failing tests, so in `pytest && mypy` the rest may not have run.
    pub(crate) held_back: bool,
    /// Go packages that passed without running a test, as when their `TestMain` returns early.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) silent: BTreeSet<String>,
    /// There were too many results to keep, so none was kept.
    pub(crate) too_many: bool,
}

impl Endings {
    /// Whether the runners can be asked for some tests alone.
    pub(crate) fn can_pick(&self) -> bool {
        !self.runners.contains(JUNIT)
    }
}

#[derive(Clone, Copy, Debug)]
struct Entry {
    group: u32,
    start: u32,
    length: u16,
    status: Status,
}

/// The results of one run of a test suite, sorted by id.
///
/// Tests with the same group and name stay in the order in which they ran, and their ids are numbered.
///
/// Get them from [`read`](fn@super::read), or build them with [`Results::of`].
#[derive(Clone, Debug, Default)]
pub struct Results {
    /// How the runners ended.
    pub endings: Endings,
    groups: Vec<String>,
    numbers: HashMap<String, u32>,
    names: String,
    entries: Vec<Entry>,
    bytes: usize,
}

/// One line of bounded length, which still tells long names apart.
fn fitted(text: &str) -> std::borrow::Cow<'_, str> {
    let is_plain = |byte: u8| byte == b' ' || byte.is_ascii_graphic();
    if text.len() <= LONGEST_NAME && text.bytes().all(is_plain) {
        return text.into();
    }
    let line = one_line(text, LONGEST_NAME / 4);
    if line.ends_with('…') {
        return format!("{line}{:08x}", stable_hash(text.as_bytes()) as u32).into();
    }
    line.into()
}

impl Results {
    /// Results from a runner that you read yourself: each test's status, group and name.
    pub fn of<'a>(tests: impl IntoIterator<Item = (Status, &'a str, &'a str)>) -> Self {
        let mut results = Self::default();
        tests.into_iter().for_each(|(status, group, name)| results.add(status, group, name));
        results.sorted()
    }

    pub(super) fn add(&mut self, status: Status, group: &str, name: &str) {
        self.keep(status, &fitted(group).replace("::", "/"), &fitted(name));
    }

    fn keep(&mut self, status: Status, group: &str, name: &str) {
        let is_last = |entry: &&Entry| self.groups[entry.group as usize] == group;
        let last = self.entries.last().filter(is_last).map(|entry| entry.group);
        let known = last.or_else(|| self.numbers.get(group).copied());
        self.bytes += BYTES_OF_A_RESULT + name.len();
        self.bytes += known.map_or(BYTES_OF_A_GROUP + 2 * group.len(), |_| 0);
        self.endings.too_many |= self.bytes > MOST_BYTES || self.entries.len() == MOST_RESULTS;
        if self.endings.too_many {
            self.endings.failed_otherwise |= status == Status::Failed;
            return;
        }
        let group = known.unwrap_or_else(|| {
            self.numbers.insert(group.into(), self.groups.len() as u32);
            self.groups.push(group.into());
            self.groups.len() as u32 - 1
        });
        let start = self.names.len() as u32;
        let length = name.len() as u16;
        self.names.push_str(name);
        self.entries.push(Entry { group, start, length, status });
    }

    pub(super) fn sorted(mut self) -> Self {
        if self.endings.too_many {
            self.endings.failed_otherwise |= self.count(Status::Failed) > 0;
            return Self { endings: self.endings, ..Self::default() };
        }
        let mut entries = std::mem::take(&mut self.entries);
        entries.sort_unstable_by_key(|entry| (self.id_of(entry), entry.start));
        Self { entries, numbers: HashMap::new(), ..self }
    }

    fn id_of(&self, entry: &Entry) -> (&str, &str) {
        let name = &self.names[entry.start as usize..][..entry.length as usize];
        (&self.groups[entry.group as usize], name)
    }

    /// How many results there are.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether no test reported.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// How many results have this status.
    pub fn count(&self, status: Status) -> u64 {
        self.entries.iter().filter(|entry| entry.status == status).count() as u64
    }

    /// The group and the name of result number `at`.
    pub(super) fn parts(&self, at: usize) -> (&str, &str) {
        self.id_of(&self.entries[at])
    }

    pub(super) fn status(&self, at: usize) -> Status {
        self.entries[at].status
    }

    /// Where the results with this group and name start.
    fn first(&self, wanted: (&str, &str)) -> usize {
        self.entries.partition_point(|entry| self.id_of(entry) < wanted)
    }

    /// The id of result number `at`.
    pub(super) fn id(&self, at: usize) -> String {
        let (group, name) = self.parts(at);
        let is_a_namesake = at > 0 && !name.is_empty() && self.parts(at - 1) == (group, name);
        let place = if is_a_namesake { at - self.first((group, name)) } else { 0 };
        names::numbered(names::id(group, name), place)
    }

    /// Each result's status and id.
    pub fn iter(&self) -> impl Iterator<Item = (Status, String)> {
        (0..self.len()).map(|at| (self.status(at), self.id(at)))
    }

    /// Whether the test `id` has a result with `status`.
    pub(crate) fn has(&self, id: &str, status: Status) -> bool {
        let is_at = |(id, place): (&str, usize)| {
            let wanted = id.split_once("::").unwrap_or((id, ""));
            let from_there = self.entries.iter().skip(self.first(wanted).saturating_add(place));
            let same = from_there.take_while(|entry| self.id_of(entry) == wanted);
            // A group that fails twice has no numbers.
            let most = if wanted.1.is_empty() { usize::MAX } else { 1 };
            same.take(most).any(|entry| entry.status == status)
        };
        is_at((id, 0)) || is_at(names::unnumbered(id))
    }

    /// Whether `group` has any result.
    pub(super) fn has_group(&self, group: &str) -> bool {
        self.entries.get(self.first((group, ""))).is_some_and(|it| self.id_of(it).0 == group)
    }

    /// Whether a whole group failed to load or to be set up.
    pub(crate) fn has_a_failed_group(&self) -> bool {
        self.entries.iter().any(|entry| entry.length == 0 && entry.status == Status::Failed)
    }

    pub(crate) fn write(&self, to: &mut dyn Write) -> io::Result<()> {
        writeln!(to, "{}", serde_json::json!([self.endings, self.len()]))?;
        self.entries.iter().try_for_each(|entry| {
            let (group, name) = self.id_of(entry);
            writeln!(to, "{}\t{group}\t{name}", entry.status as u8)
        })
    }

    /// What `write` wrote, if it is whole.
    pub(crate) fn read(from: &mut dyn BufRead) -> Option<Self> {
        let mut lines = from.lines();
        let (endings, count): (_, usize) = serde_json::from_str(&lines.next()?.ok()?).ok()?;
        let mut results = Self { endings, ..Self::default() };
        for line in lines {
            let line = line.ok().filter(|line| line.len() < 4 * LONGEST_NAME)?;
            let mut fields = line.split('\t');
            let statuses = [Status::Passed, Status::Failed, Status::Skipped];
            let status = *statuses.get(fields.next()?.parse::<usize>().ok()?)?;
            results.keep(status, fields.next()?, fields.next()?);
        }
        (results.len() == count).then(|| results.sorted())
    }
}
