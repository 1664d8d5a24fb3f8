//! Holds the tests that a change defines against those that the checks reported.

use std::collections::BTreeSet;

use super::change::SortedChange;
use super::definitions::{LIKELY_LINES, Language, defined_in};
use super::patch::changed_lines;
use super::subject::Subject;
use crate::git::TreeId;
use crate::host::{Diffs, Trees};
use crate::suite::{Names, Results, Status, name};
use crate::text::files::split;

const MOST_FILES_READ: usize = 200;
const MOST_NEIGHBOURS: usize = 20;
/// Of each neighbour, this many tests are looked for.
const MOST_SAMPLED: usize = 3;

/// A test in the text of a file.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Defined {
    pub path: String,
    pub name: String,
}

/// What the checks said of a new test.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Answer {
    Ran,
    Skipped,
    Absent,
}

/// The tests that the change adds. One that only moves from file to file is not among them.
pub(super) fn added_tests<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    change: &SortedChange,
) -> Result<Vec<Defined>, T::Error> {
    let may_define_one = |text: &str| {
        ["test", "Test", "it(", "it.", "[Fact", "[Theory"].iter().any(|word| text.contains(word))
    };
    let lines = changed_lines(&change.patch).filter(|line| may_define_one(line.text));
    let paths: BTreeSet<_> = lines.map(|line| line.path).collect();
    let paths = paths.iter().filter(|path| Language::of(path).is_some());
    let mut added = Vec::new();
    let mut removed = Vec::new();
    for path in paths.take(MOST_FILES_READ) {
        let mut before = read_tests(trees, subject, subject.base, path)?;
        for name in read_tests(trees, subject, subject.tree, path)? {
            if !take_one(&mut before, &name) {
                added.push(Defined { path: path.to_string(), name });
            }
        }
        removed.extend(before);
    }
    added.retain(|test| !take_one(&mut removed, &test.name));
    Ok(added)
}

fn read_tests<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    tree: &TreeId,
    path: &str,
) -> Result<Vec<String>, T::Error> {
    let text = trees.read(tree, path)?.unwrap_or_default();
    Ok(defined_in(subject.local(path), &text))
}

/// The tests that the file at `path` defines in `tree`.
pub(super) fn tests_in<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    tree: &TreeId,
    path: &str,
) -> Result<Vec<Defined>, T::Error> {
    let names = read_tests(trees, subject, tree, path)?.into_iter();
    Ok(names.map(|name| Defined { path: path.into(), name }).collect())
}

fn take_one(names: &mut Vec<String>, name: &str) -> bool {
    names.iter().position(|it| it == name).map(|at| names.swap_remove(at)).is_some()
}

/// The ids that the work has, and the base has not.
pub(super) struct Roll {
    ran: Names,
    skipped: Names,
}

impl Roll {
    /// `None` if that is not known in full.
    pub(super) fn of(subject: &Subject) -> Option<Self> {
        let all: Vec<_> = subject.checks.iter().filter_map(|check| check.tests.as_ref()).collect();
        let ran = all.iter().flat_map(|it| [&it.new, &it.moved, &it.fixed, &it.broken, &it.known]);
        let roll = Self {
            ran: ran.collect(),
            skipped: all.iter().map(|tests| &tests.new_and_skipped).collect(),
        };
        let is_heard = !all.is_empty() || subject.checks.iter().any(|check| check.finds_no_tests);
        let has_a_base = all.iter().all(|tests| tests.has_base);
        (is_heard && has_a_base && roll.ran.is_whole() && roll.skipped.is_whole()).then_some(roll)
    }

    /// What became of `test`, which is one of all the `added` ones.
    pub(super) fn answer(&self, test: &Defined, added: &[Defined]) -> Answer {
        let namesakes: Vec<_> = added.iter().filter(|other| other.name == test.name).collect();
        // A test in a mixin reports under another file, so that alone does not rule an id out.
        let is_anothers = |id: &str| namesakes.iter().any(|other| may_be_from(id, &other.path));
        let is_it = |id: &String| {
            if may_be_from(id, &test.path) {
                mentions(id, &test.name) || was_cut_short(id)
            } else {
                mentions(id, &test.name) && !is_anothers(id)
            }
        };
        if self.ran.listed.iter().any(is_it) {
            Answer::Ran
        } else if self.skipped.listed.iter().any(is_it) {
            Answer::Skipped
        } else {
            Answer::Absent
        }
    }
}

/// Whether one of `tests` ran on the base, whose results for each check are in `base`.
pub(super) fn any_ran(base: &[Results], tests: &[Defined]) -> bool {
    let mut ran = base.iter().flat_map(Results::iter).filter(|(it, _)| *it != Status::Skipped);
    ran.any(|(_, id)| tests.iter().any(|it| mentions(&id, &it.name) && may_be_from(&id, &it.path)))
}

/// Whether the base skips a test that is known to be in the file at `path`.
pub(super) fn has_skipped_tests(base: &[Results], path: &str) -> bool {
    let mut all = base.iter().flat_map(Results::iter);
    all.any(|(status, id)| status == Status::Skipped && is_from(&id, path))
}

/// The files of the base that may define tests.
pub(super) fn likely_files<T: Diffs>(
    trees: &mut T,
    subject: &Subject,
) -> Result<BTreeSet<String>, T::Error> {
    Ok(trees.grep(subject.base, LIKELY_LINES)?.into_iter().map(|(path, _)| path).collect())
}

/// Some of the base's tests that are nearest to `path`, among the `likely` files in its language:
/// those in that file, or else in its folder, or else below the next folder up that has any.
pub(super) fn neighbours<T: Trees>(
    trees: &mut T,
    subject: &Subject,
    likely: &BTreeSet<String>,
    path: &str,
) -> Result<Vec<Defined>, T::Error> {
    let nearness = |other: &str| {
        let shared = path.split('/').zip(other.split('/')).take_while(|(a, b)| a == b).count();
        (shared, split(other).0 == split(path).0)
    };
    let mut files: Vec<_> =
        likely.iter().filter(|other| Language::of(other) == Language::of(path)).collect();
    files.sort_by_key(|other| std::cmp::Reverse(nearness(other)));
    let mut found = Vec::new();
    for ring in files.chunk_by(|a, b| nearness(a) == nearness(b)).take(MOST_NEIGHBOURS) {
        for file in ring.iter().step_by(ring.len().div_ceil(MOST_NEIGHBOURS)) {
            found.extend(
                tests_in(trees, subject, subject.base, file)?.into_iter().take(MOST_SAMPLED),
            );
        }
        if !found.is_empty() {
            break;
        }
    }
    Ok(found)
}

/// Whether `id` has `words` in it, and not as a part of a longer word.
pub(super) fn mentions(id: &str, words: &str) -> bool {
    let is_inner = |c: char| c.is_alphanumeric() || c == '_';
    id.match_indices(words).any(|(at, _)| {
        !id[..at].ends_with(is_inner) && !id[at + words.len()..].starts_with(is_inner)
    })
}

fn was_cut_short(id: &str) -> bool {
    name(id).contains('…')
}

/// Only the ids of Python and JavaScript say which file they are from.
pub(super) fn may_be_from(id: &str, path: &str) -> bool {
    !matches!(Language::of(path), Some(Language::Python | Language::JavaScript))
        || is_from(id, path)
}

/// Whether the group of `id` is the file at `path`, or its module.
pub(super) fn is_from(id: &str, path: &str) -> bool {
    fn parts(path: &str) -> Vec<&str> {
        let has_extension = Language::of(path).is_some();
        let mut parts: Vec<_> = path.split(['/', '.']).filter(|part| !part.is_empty()).collect();
        parts.truncate(parts.len().saturating_sub(usize::from(has_extension)));
        parts
    }
    let group = parts(id.split_once("::").map_or(id, |(group, _)| group));
    !group.is_empty() && parts(path).ends_with(&group)
}
