//! `pytest --junitxml` tells of each test twice: to the probe, and in its report.

use std::hash::{DefaultHasher, Hash, Hasher};

use crate::suite::names::DOCTEST;
use crate::suite::results::{Results, Status};

/// The results that came from probes and shims, by each name that a report may give them.
pub(super) struct Probed {
    /// The hash of a name and the number of its result, sorted.
    by_name: Vec<(u32, u32)>,
}

impl Probed {
    /// The `results` must not be sorted while this is in use.
    pub(super) fn of(results: &Results) -> Self {
        let mut by_name = Vec::new();
        for at in 0..results.len() {
            by_name.extend(spellings(results.parts(at).1).map(|name| (hash(name), at as u32)));
        }
        by_name.sort_unstable();
        Self { by_name }
    }

    /// Whether a report's test is one of these. Its name alone does not settle that: its class has to
    /// be found in the id as well, and a failure is always news unless the probe saw it.
    pub(super) fn has(&self, results: &Results, status: Status, class: &str, name: &str) -> bool {
        let wanted = hash(name);
        let first = self.by_name.partition_point(|(hash, _)| *hash < wanted);
        let mut namesakes = self.by_name[first..].iter().take_while(|(hash, _)| *hash == wanted);
        namesakes.any(|&(_, at)| {
            let (group, whole) = results.parts(at as usize);
            let is_in_the_id = |word| words(group).chain(words(whole)).any(|it| it == word);
            // node:test calls every class `test`.
            let has_the_class = class == "test" || words(class).all(is_in_the_id);
            let fails_too = status != Status::Failed || results.status(at as usize) == status;
            has_the_class && fails_too && spellings(whole).any(|it| words(it).eq(words(name)))
        })
    }
}

/// A report may leave out the classes and suites around a test.
fn spellings(name: &str) -> impl Iterator<Item = &str> {
    let name = name.strip_suffix(DOCTEST).unwrap_or(name);
    let after = move |sign| name.match_indices(sign).map(|(at, sign)| &name[at + sign.len()..]);
    let outside_parameters = after(".").filter(|_| !name.contains(['[', ' ']));
    [name].into_iter().chain(after(" > ")).chain(after("::")).chain(outside_parameters).take(8)
}

/// Reporters join the parts of a name each in their own way.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn hash(name: &str) -> u32 {
    let mut hasher = DefaultHasher::new();
    words(name).for_each(|word| word.hash(&mut hasher));
    hasher.finish() as u32
}
