//! The work's results against the base's.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::names::{self, Names, is_doctest, leaf, stem};
use super::results::Status::{Failed, Passed, Skipped};
use super::results::{Endings, Results, Status};

/// What a change did to the tests: the results of the work, against those of its base.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Difference {
    /// How the work's runners ended.
    pub endings: Endings,
    /// How many tests pass in the work.
    pub passed: u64,
    /// Tests that failed on the base, and now pass.
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub fixed: Names,
    /// Tests that did not run on the base, and now pass.
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub new: Names,
    /// Tests that fail now, and did not fail on the base.
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub broken: Names,
    /// How many of the `broken` tests have no result on the base.
    pub uncovered: u64,
    /// Tests that fail on both.
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub known: Names,
    /// Tests that ran on the base, and are now skipped.
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub skipped: Names,
    /// Tests that ran on the base, and now have no result.
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub gone: Names,
    /// Tests that failed, and then passed on the same tree. A check that runs them again fills it.
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub(crate) flaky: Names,
    /// Whether there were results of the base to compare with.
    pub has_base: bool,
}

impl Difference {
    /// The tests that ran on the base and no longer do: `skipped` and `gone`.
    pub fn missing(&self) -> Names {
        [&self.skipped, &self.gone].into_iter().collect()
    }

    /// Whether all that is broken is only seen to fail now that it can run.
    pub(crate) fn only_uncovers(&self) -> bool {
        self.uncovered > 0 && self.uncovered == self.broken.count
    }

    /// The tests that fail in the work: `broken` and `known`.
    pub fn failing(&self) -> Names {
        [&self.broken, &self.known].into_iter().collect()
    }
}

/// The base's status and the work's, in the order in which results with one id are paired.
const PAIRS: [(Status, Status); 9] = [
    (Passed, Passed),
    (Failed, Failed),
    (Skipped, Skipped),
    (Failed, Passed),
    (Passed, Failed),
    (Passed, Skipped),
    (Failed, Skipped),
    (Skipped, Passed),
    (Skipped, Failed),
];

struct Pairing<'a> {
    /// The base, then the work, and the results of each that have no partner yet.
    sides: [&'a Results; 2],
    left: [Vec<u32>; 2],
    found: Difference,
}

/// Compares the results of some `work` with those of its `base`.
///
/// A test is still the same test if a number or a parameter in its name has changed, or if it passes
/// on both sides and has moved to another group. Without a `base`, no test counts as new, and every
/// failing one counts as broken.
pub fn compare(base: Option<&Results>, work: &Results) -> Difference {
    let nothing = Results::default();
    let sides = [base.unwrap_or(&nothing), work];
    let found = Difference {
        endings: work.endings.clone(),
        passed: work.count(Passed),
        has_base: base.is_some(),
        ..Difference::default()
    };
    let left = sides.map(|side| (0..side.len() as u32).collect());
    let mut pairing = Pairing { sides, left, found };
    pairing.pair(&PAIRS, |group, name| (group, name));
    // An id with a line number, a time or a random value in it is still the same test.
    let alike =
        |group: &str, name: &str| hash((group, name.is_empty(), Vec::from_iter(stem(name))));
    pairing.sort_and_pair(
        &Vec::from_iter(PAIRS.into_iter().filter(|it| *it != (Failed, Passed))),
        alike,
    );
    // But another case that passes does not fix one that failed.
    pairing.sort_and_pair(&[(Failed, Passed)], |group, name| {
        if is_doctest(name) { alike(group, name) } else { hash((group, name)) }
    });
    // A passing test may also have moved to another file, or be the doctest of a renamed item.
    pairing.sort_and_pair(&PAIRS[..1], |group, name| match name {
        "" => hash(group),
        _ if is_doctest(name) => 0,
        _ => hash(leaf(name)),
    });
    pairing.finish()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl<'a> Pairing<'a> {
    fn sort_and_pair(&mut self, pairs: &[(Status, Status)], key: impl Fn(&str, &str) -> u64) {
        if self.left.iter().any(Vec::is_empty) {
            return;
        }
        for (left, side) in self.left.iter_mut().zip(self.sides) {
            left.sort_by_cached_key(|&at| {
                let (group, name) = side.parts(at as usize);
                key(group, name)
            });
        }
        self.pair(pairs, key);
    }

    /// Pairs off results with the same `key`, by which those that are left must be sorted.
    fn pair<K: Ord>(&mut self, pairs: &[(Status, Status)], key: impl Fn(&'a str, &'a str) -> K) {
        let sides = self.sides;
        let left = std::mem::take(&mut self.left);
        let key_of = |side: usize, at: u32| {
            let (group, name) = sides[side].parts(at as usize);
            key(group, name)
        };
        let mut rest =
            [0, 1].map(|side| left[side].iter().map(move |&at| (key_of(side, at), at)).peekable());
        // By side and status.
        let mut same: [[Vec<u32>; 3]; 2] = Default::default();
        loop {
            let [base, work] = rest.each_mut().map(|side| side.peek().map(|(key, _)| key));
            let side = usize::from(base.is_none() || work.is_some() && work < base);
            let Some((least, at)) = rest[side].next() else { break };
            same[side][sides[side].status(at as usize) as usize].push(at);
            for side in [0, 1] {
                while let Some((_, at)) = rest[side].next_if(|(key, _)| *key == least) {
                    same[side][sides[side].status(at as usize) as usize].push(at);
                }
            }
            for &(before, now) in pairs {
                let [base, work] = &mut same;
                let base = &mut base[before as usize];
                let work = &mut work[now as usize];
                let count = base.len().min(work.len());
                base.drain(..count);
                work.drain(..count).for_each(|at| self.enter(Some(before), at));
            }
            for (left, same) in self.left.iter_mut().zip(&mut same) {
                same.iter_mut().for_each(|unpaired| left.append(unpaired));
            }
        }
    }

    /// Enters the work's result number `at`, which had the status `before` on the base.
    fn enter(&mut self, before: Option<Status>, at: u32) {
        let found = &mut self.found;
        let work = self.sides[1];
        let list = match (before, work.status(at as usize)) {
            (Some(Failed), Passed) => &mut found.fixed,
            (Some(Failed), Failed) => &mut found.known,
            (_, Failed) => &mut found.broken,
            (Some(Passed | Failed), Skipped) => &mut found.skipped,
            (None | Some(Skipped), Passed) if found.has_base => &mut found.new,
            _ => return,
        };
        let (group, name) = work.parts(at as usize);
        list.add(|| names::id(group, name));
    }

    fn finish(mut self) -> Difference {
        let [base, work] = self.sides;
        let [mut lost, mut added] = std::mem::take(&mut self.left);
        lost.sort_unstable();
        added.sort_unstable();
        let has_run = |&at: &usize| work.status(at) != Skipped;
        let groups: BTreeSet<_> =
            (0..work.len()).filter(has_run).map(|at| work.parts(at).0).collect();
        // A group that could not be loaded, and now runs, has its tests fixed.
        let mut mended = BTreeSet::new();
        // The groups that have lost a test.
        let mut thinned = BTreeSet::new();
        for at in lost.into_iter().map(|at| at as usize).filter(|&at| base.status(at) != Skipped) {
            match base.parts(at) {
                (group, "") if groups.contains(group) || group.is_empty() && !groups.is_empty() => {
                    if base.status(at) == Failed {
                        mended.insert(group);
                    }
                }
                (group, name) => {
                    thinned.insert(group);
                    self.found.gone.add(|| names::id(group, name));
                }
            }
        }
        for at in added {
            let (group, name) = work.parts(at as usize);
            let status = work.status(at as usize);
            // node:test takes a file that exits before its tests report for one test that passes.
            if name.is_empty() && status == Passed && thinned.contains(group) {
                self.found.passed -= 1;
                self.found.endings.unfinished += 1;
                continue;
            }
            self.found.uncovered += u64::from(status == Failed && !name.is_empty());
            self.enter((mended.contains(group) && status == Passed).then_some(Failed), at);
        }
        self.found
    }
}
