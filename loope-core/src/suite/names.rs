//! A test's id is its group, such as a file or package, then `::` and its name.
//!
//! Where two tests of one check have the same group and name, the second has ` (#2)` after it.

use serde::{Deserialize, Serialize};

use crate::text::one_line;

/// The most ids in one list of a record.
pub(super) const MOST_LISTED: usize = 1_000;
const MOST_IN_A_SENTENCE: usize = 10;
const MOST_IN_A_PROMPT: usize = 100;
pub(super) const DOCTEST: &str = " (doctest)";

/// A list of tests. It counts them all, and keeps the ids of the first 1,000.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Names {
    /// How many tests there are.
    pub count: u64,
    /// The ids of the first ones.
    pub listed: Vec<String>,
}

impl Names {
    /// Whether there is no test.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.count == self.listed.len() as u64
    }

    pub(crate) fn has(&self, id: &str) -> bool {
        self.listed.iter().any(|listed| listed == id)
    }

    pub(crate) fn add(&mut self, id: impl FnOnce() -> String) {
        self.count += 1;
        if self.listed.len() < MOST_LISTED {
            self.listed.push(id());
        }
    }

    /// Adds those of `other` that are not here yet.
    pub(crate) fn join(&mut self, other: &Self) {
        let added = other.less(self);
        self.count += added.count;
        let room = MOST_LISTED.saturating_sub(self.listed.len());
        self.listed.extend(added.listed.into_iter().take(room));
    }

    /// Those that are not listed stay, since nothing can be said of them.
    pub(crate) fn filter(&self, keep: impl Fn(&str) -> bool) -> Self {
        let listed: Vec<_> = self.listed.iter().filter(|id| keep(id)).cloned().collect();
        let dropped = (self.listed.len() - listed.len()) as u64;
        Self { count: self.count.saturating_sub(dropped), listed }
    }

    pub(crate) fn less(&self, other: &Self) -> Self {
        self.filter(|id| !other.has(id))
    }

    /// For a sentence: a few names without their groups, and how many more there are.
    pub(crate) fn sentence(&self) -> String {
        let shown = self.listed.iter().take(MOST_IN_A_SENTENCE);
        let shown =
            shown.map(|id| format!("`{}`", one_line(without_group(id), 120).replace('`', "'")));
        self.and_more(shown.collect(), ", ", " ")
    }

    /// For a prompt: an id on each line.
    pub(crate) fn lines(&self) -> String {
        self.and_more(self.listed.iter().take(MOST_IN_A_PROMPT).cloned().collect(), "\n", "\n")
    }

    fn and_more(&self, shown: Vec<String>, between: &str, last: &str) -> String {
        match self.count.saturating_sub(shown.len() as u64) {
            0 => shown.join(between),
            more if shown.is_empty() => format!("{more} tests"),
            more => format!("{}{last}and {more} more", shown.join(between)),
        }
    }
}

impl<'a> FromIterator<&'a Names> for Names {
    fn from_iter<I: IntoIterator<Item = &'a Names>>(lists: I) -> Self {
        let mut all = Self::default();
        lists.into_iter().for_each(|list| all.join(list));
        all
    }
}

/// A group that cannot be loaded or set up has a result with no name, and stands for itself.
pub(super) fn id(group: &str, name: &str) -> String {
    if name.is_empty() { group.into() } else { format!("{group}::{name}") }
}

/// The id of the test that is number `place`, from 0, among those that share `id`.
pub(super) fn numbered(id: String, place: usize) -> String {
    if place == 0 { id } else { format!("{id} (#{})", place + 1) }
}

/// The opposite of [`numbered`].
pub(super) fn unnumbered(id: &str) -> (&str, usize) {
    let parts = id.strip_suffix(')').and_then(|id| id.rsplit_once(" (#"));
    match parts.map(|(plain, number)| (plain, number.parse::<usize>())) {
        Some((plain, Ok(number @ 2..))) => (plain, number - 1),
        _ => (id, 0),
    }
}

fn without_group(id: &str) -> &str {
    id.split_once("::").map_or(id, |(_, name)| name)
}

/// What the runner calls the test.
pub(crate) fn name(id: &str) -> &str {
    without_group(unnumbered(id).0)
}

pub(crate) fn is_doctest(id: &str) -> bool {
    unnumbered(id).0.ends_with(DOCTEST)
}

/// The last part of an id or name, less its parameters: what the test is called in its file.
pub(crate) fn leaf(id: &str) -> &str {
    let id = unnumbered(id).0;
    if let Some((_, title)) = id.rsplit_once(" > ") {
        return title;
    }
    let plain = id.split_once('[').map_or(id, |(plain, _)| plain);
    let last = plain.rsplit("::").next().unwrap_or(plain);
    if last.contains(' ') {
        return last;
    }
    // Go's subtests come after a slash, and unittest's classes before a dot.
    last.split('/').next().and_then(|test| test.rsplit('.').next()).unwrap_or(last)
}

/// A name less its class, suite or module, which is what a test keeps when it moves.
pub(super) fn own_part(name: &str) -> &str {
    let leaf = leaf(name);
    let is_whole = |at: &usize| !name[..*at].ends_with(|c: char| c.is_alphanumeric() || c == '_');
    let before_parameters = name.find('[').filter(|_| !name.contains(" > ")).unwrap_or(name.len());
    let mut starts = name[..before_parameters].rmatch_indices(leaf).map(|(at, _)| at);
    &name[starts.find(is_whole).unwrap_or(0)..]
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// Such as `1700`, `0x7f1` or a part of a UUID, but not `md5` or `test_1700`.
fn is_a_number(word: &str) -> bool {
    let is_hex = word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let has_digits = word.bytes().any(|byte| byte.is_ascii_digit());
    word.starts_with(|c: char| c.is_ascii_digit())
        || (is_hex && has_digits && (word.len() == 4 || word.len() >= 8))
}

/// A name less its numbers.
pub(super) fn stem(name: &str) -> impl Iterator<Item = &str> {
    words(name).filter(|word| !is_a_number(word))
}

/// Whether a name has what no author would choose: a time, an address or a doctest's line.
pub(super) fn has_an_accidental_number(name: &str) -> bool {
    is_doctest(name) || words(name).any(|word| word.len() >= 6 && is_a_number(word))
}

#[test]
fn a_leaf_is_what_the_file_calls_the_test() {
    for (id, called) in [
        ("tests/test_a.py::Sums::test_one[a::b]", "test_one"),
        ("tests.test_a::Sums.test_one", "test_one"),
        ("calc::tests::one", "one"),
        ("a.test.js::sums > adds 1.5 to [x]", "adds 1.5 to [x]"),
        ("a.test.js::adds 1.5", "adds 1.5"),
        ("example.com/calc::TestOne/small", "TestOne"),
    ] {
        assert_eq!(leaf(id), called);
    }
}
