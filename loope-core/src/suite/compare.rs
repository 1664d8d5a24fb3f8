//! The work's results against the base's.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};

use super::names::{Names, has_an_accidental_number, is_doctest, own_part, stem};
use super::results::Status::{Failed, Passed, Skipped};
use super::results::{Endings, Results, Status};
use crate::text::paths::is_within;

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
    /// Tests that have another id on the base, and are in no list above.
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub(crate) moved: Names,
    /// Tests that are skipped, and have no result on the base.
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub(crate) new_and_skipped: Names,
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

/// The base's status and the work's, in the order in which results with alike ids are paired. None
/// goes from failed to passed, since another case that passes does not fix one that failed.
const PAIRS: [(Status, Status); 8] = [
    (Passed, Passed),
    (Failed, Failed),
    (Skipped, Skipped),
    (Passed, Failed),
    (Passed, Skipped),
    (Failed, Skipped),
    (Skipped, Passed),
    (Skipped, Failed),
];
const BOTH_PASS: [(Status, Status); 1] = [(Passed, Passed)];

struct Pairing<'a> {
    /// The base, then the work, and the results of each that have no partner yet.
    sides: [&'a Results; 2],
    left: [Vec<u32>; 2],
    found: Difference,
}

/// Compares the results of some `work` with those of its `base`.
///
/// A test is still the same test if a time or an address in its name has changed. One that passes on
/// both sides may also have another number in its name, or have moved to another group. Without a
/// `base`, no test counts as new, and every failing one counts as broken.
pub fn compare(base: Option<&Results>, work: &Results) -> Difference {
    let nothing = Results::default();
    let sides = [base.unwrap_or(&nothing), work];
    let found = Difference {
        endings: work.endings.clone(),
        passed: work.count(Passed),
        has_base: base.is_some(),
        ..Difference::default()
    };
    let mut pairing = Pairing { sides, left: Default::default(), found };
    pairing.pair_equal_ids();
    let alike =
        |group: &str, name: &str| hash((group, name.is_empty(), Vec::from_iter(stem(name))));
    pairing.pair(&PAIRS, |group, name| has_an_accidental_number(name).then(|| alike(group, name)));
    pairing.pair(&[(Failed, Passed)], |group, name| is_doctest(name).then(|| alike(group, name)));
    pairing.pair(&BOTH_PASS, |group, name| Some(alike(group, name)));
    // A passing test may also have moved to another file, or be the doctest of a renamed item.
    pairing.pair(&BOTH_PASS, |group, name| match name {
        "" => Some(hash(group)),
        _ if is_doctest(name) => Some(0),
        _ => Some(hash(own_part(name))),
    });
    pairing.finish()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

impl Pairing<'_> {
    /// Of several results with one group and name, the first is paired with the first, and so on.
    fn pair_equal_ids(&mut self) {
        let [base, work] = self.sides;
        let mut in_base = 0;
        let mut in_work = 0;
        while in_base < base.len() && in_work < work.len() {
            let order = base.parts(in_base).cmp(&work.parts(in_work));
            match order {
                Ordering::Less => self.left[0].push(in_base as u32),
                Ordering::Equal => self.enter(Some(base.status(in_base)), in_work as u32),
                Ordering::Greater => self.left[1].push(in_work as u32),
            }
            in_base += usize::from(order.is_le());
            in_work += usize::from(order.is_ge());
        }
        self.left[0].extend(in_base as u32..base.len() as u32);
        self.left[1].extend(in_work as u32..work.len() as u32);
    }

    /// Pairs off results that have the same `key`, if their statuses are among `pairs`.
    fn pair(&mut self, pairs: &[(Status, Status)], key: impl Fn(&str, &str) -> Option<u64>) {
        if self.left.iter().any(Vec::is_empty) {
            return;
        }
        let mut keyed = Vec::new();
        for side in [0, 1] {
            let results = self.sides[side];
            self.left[side].retain(|&at| {
                let (group, name) = results.parts(at as usize);
                let key = key(group, name);
                keyed.extend(key.map(|key| (key, side as u8, at)));
                key.is_none()
            });
        }
        keyed.sort_unstable();
        for alike in keyed.chunk_by(|a, b| a.0 == b.0) {
            // By side and status.
            let mut same: [[Vec<u32>; 3]; 2] = Default::default();
            for &(_, side, at) in alike {
                let side = usize::from(side);
                same[side][self.sides[side].status(at as usize) as usize].push(at);
            }
            for &(before, now) in pairs {
                let [base, work] = &mut same;
                let base = &mut base[before as usize];
                let work = &mut work[now as usize];
                let count = base.len().min(work.len());
                base.drain(..count);
                for at in work.drain(..count) {
                    self.enter(Some(before), at);
                    if (before, now) == (Passed, Passed) {
                        self.found.moved.add(|| self.sides[1].id(at as usize));
                    }
                }
            }
            for (left, same) in self.left.iter_mut().zip(same) {
                left.extend(same.into_iter().flatten());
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
            (None, Skipped) if found.has_base => &mut found.new_and_skipped,
            _ => return,
        };
        list.add(|| work.id(at as usize));
    }

    fn finish(mut self) -> Difference {
        let [base, work] = self.sides;
        let [mut lost, mut added] = std::mem::take(&mut self.left);
        lost.sort_unstable();
        added.sort_unstable();
        let has_run = |&at: &usize| work.status(at) != Skipped;
        let groups: BTreeSet<_> =
            (0..work.len()).filter(has_run).map(|at| work.parts(at).0).collect();
        // A file or folder that could not be loaded, and now runs, has its tests fixed.
        let mut mended = BTreeSet::new();
        // The groups that have lost a test.
        let mut thinned = BTreeSet::new();
        for at in lost.into_iter().map(|at| at as usize).filter(|&at| base.status(at) != Skipped) {
            let (group, name) = base.parts(at);
            let from_there = groups.range(group..).take_while(|inner| inner.starts_with(group));
            let inside = from_there.filter(|inner| group.is_empty() || is_within(inner, group));
            if !name.is_empty() || inside.clone().next().is_none() {
                thinned.insert(group);
                self.found.gone.add(|| base.id(at));
            } else if base.status(at) == Failed {
                mended.extend(inside.copied());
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
        // A package that did not build on the base has no tests there that could go missing. So it
        // must not get by with an `os.Exit(0)` ahead of them.
        if base.endings.failed_otherwise {
            let mut newly_silent = work.endings.silent.difference(&base.endings.silent);
            self.found.endings.unfinished += u32::from(newly_silent.any(|it| !base.has_group(it)));
        }
        self.found
    }
}
