//! Which tests a mutant meets first. Most fall to the tests that came with the change, so only those
//! that get through the earlier rounds cost a whole suite.

use std::collections::BTreeSet;

use crate::host::Trees;
use crate::mutants::Mutant;
use crate::proof::change::SortedChange;
use crate::proof::definitions::defined_in;
use crate::proof::roll_call::{is_from, may_be_from};
use crate::proof::subject::{CheckOnWork, Subject};
use crate::suite::{Difference, Names, Pace, Results, Status, Watch, leaf};
use crate::text::files::{is_code, is_in, split};

const MOST_FILES_READ: usize = 50;
/// A file with such a name is known by its folder.
const PLAIN_STEMS: &str = "index init lib main mod src";
const SHORTEST_WORD: usize = 3;
/// A round has at most one in this many tests. Old tests catch less, so they have to cost less.
const SHARE_OF_OWN_TESTS: u64 = 2;
const SHARE_OF_NEAR_TESTS: u64 = 5;

/// What each round asks of one check.
pub(super) struct Rounds<'a> {
    pub check: CheckOnWork<'a>,
    /// The tests and groups that fail on the work, or have failed there once.
    pub failing: Names,
    /// For the tests that came with the change, and then for the old ones that are nearest to it.
    /// `None` where those are too many of the tests.
    pub early: [Option<Watch>; 2],
    pub whole: Watch,
}

impl<'a> Rounds<'a> {
    /// `base` has the check's results on the base, if there are any.
    pub(super) fn of(check: CheckOnWork<'a>, base: &Results, clues: &Clues) -> Self {
        let no_names = Difference::default();
        let tests = check.result.tests.as_deref().unwrap_or(&no_names);
        let failing: Names = [&tests.failing(), &tests.flaky].into_iter().collect();
        // A runner that stops at an old failure would never get to the other tests.
        let pace = if tests.failing().is_empty() { Pace::StopEarly } else { Pace::GoOn };

        let old = |is_wanted: &dyn Fn(&str) -> bool| {
            let mut names = Names::default();
            for (status, id) in base.iter() {
                if status == Status::Passed && is_wanted(&id) {
                    names.add(|| id);
                }
            }
            names
        };
        let watch = |names: &Names, share: u64| {
            let are_few = names.count.saturating_mul(share) <= tests.passed;
            let watch = Watch::only(names).filter(|_| are_few && tests.endings.can_pick())?;
            Some(Watch { pace, ..watch })
        };
        let own: Names = [&tests.new, &tests.fixed].into_iter().collect();
        let widest_first: [&dyn Fn(&str) -> bool; 3] = [
            &|id| {
                clues.is_in_a_changed_file(id)
                    || clues.names_a_function(id)
                    || clues.names_a_file(id)
            },
            &|id| clues.is_in_a_changed_file(id) || clues.names_a_function(id),
            &|id| clues.is_in_a_changed_file(id),
        ];
        let near =
            widest_first.into_iter().find_map(|is_near| watch(&old(is_near), SHARE_OF_NEAR_TESTS));
        Self {
            check,
            failing,
            early: [watch(&own, SHARE_OF_OWN_TESTS), near],
            whole: Watch::all(pace),
        }
    }

    pub(super) fn has_names(&self) -> bool {
        self.check.result.tests.is_some()
    }
}

/// What tells that an old test is about the change.
#[derive(Default)]
pub(super) struct Clues {
    /// The changed files, each with the names of the tests in it.
    changed: Vec<(String, BTreeSet<String>)>,
    /// Of the mutants, in [`plain`] form.
    functions: BTreeSet<String>,
    stems: BTreeSet<String>,
}

impl Clues {
    pub(super) fn of<T: Trees>(
        trees: &mut T,
        subject: &Subject,
        change: &SortedChange,
        mutants: &[Mutant],
    ) -> Result<Self, T::Error> {
        let mut clues = Self::default();
        let mutated = BTreeSet::from_iter(mutants.iter().map(|mutant| &mutant.file));
        let edited_tests = change.edited_tests.iter().filter(|path| is_code(path));
        for path in edited_tests.chain(mutated).take(MOST_FILES_READ) {
            let text = trees.read(subject.tree, path)?.unwrap_or_default();
            let tests = BTreeSet::from_iter(defined_in(subject.local(path), &text));
            clues.changed.push((path.clone(), tests));
        }
        let is_telling = |word: &String| word.len() >= SHORTEST_WORD && !is_in(word, PLAIN_STEMS);
        for mutant in mutants {
            clues.functions.extend(mutant.function.as_deref().map(plain).filter(is_telling));
            let (folder, name) = split(&mutant.file);
            let stem = name.split('.').next().unwrap_or(name);
            clues.stems.extend([stem, split(folder).1].map(plain).into_iter().find(is_telling));
        }
        Ok(clues)
    }

    fn is_in_a_changed_file(&self, id: &str) -> bool {
        let test = leaf(id);
        let has_it = |(path, tests): &(String, BTreeSet<String>)| {
            is_from(id, path) || (tests.contains(test) && may_be_from(id, path))
        };
        self.changed.iter().any(has_it)
    }

    fn names_a_function(&self, id: &str) -> bool {
        let id = plain(id);
        self.functions.iter().any(|function| id.contains(function))
    }

    fn names_a_file(&self, id: &str) -> bool {
        let id = plain(id);
        self.stems.iter().any(|stem| id.contains(stem))
    }
}

/// So that `parse_url` is found in `TestParseURL`.
fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::step::CheckResult;

    const OLD: [(&str, &str); 8] = [
        ("tests/test_cart.py", "test_empty"),
        ("tests/test_cart.py", "test_parse_url"),
        ("tests/test_tax.py", "test_rates"),
        ("tests/test_user.py", "test_a"),
        ("tests/test_user.py", "test_b"),
        ("tests/test_user.py", "test_c"),
        ("tests/test_user.py", "test_d"),
        ("tests/test_view.py", "test_e"),
    ];

    fn names(ids: &[&str]) -> Names {
        Names { count: ids.len() as u64, listed: ids.iter().map(ToString::to_string).collect() }
    }

    fn rounds(tests: Difference, clues: &Clues) -> ([Vec<String>; 2], Pace) {
        let base = Results::of(OLD.map(|(file, name)| (Status::Passed, file, name)));
        let tests = Some(Box::new(Difference { passed: 15, ..tests }));
        let result = &CheckResult { tests, ..CheckResult::default() };
        let rounds = Rounds::of(CheckOnWork { number: 1, line: "pytest", result }, &base, clues);
        let leaves = |watch: Watch| watch.only.iter().map(|id| leaf(id).to_owned()).collect();
        (rounds.early.map(|watch| watch.map_or(Vec::new(), leaves)), rounds.whole.pace)
    }

    fn clues(stem: &str) -> Clues {
        Clues {
            changed: vec![("tests/test_view.py".into(), BTreeSet::new())],
            functions: [plain("parseURL")].into(),
            stems: [stem.into()].into(),
        }
    }

    #[test]
    fn the_new_tests_come_first_and_then_those_near_the_change() {
        let tests =
            Difference { new: names(&["tests/test_new.py::test_new"]), ..Difference::default() };
        let (early, pace) = rounds(tests, &clues("tax"));
        assert_eq!(early, [vec!["test_new"], vec!["test_parse_url", "test_rates", "test_e"]]);
        assert_eq!(pace, Pace::StopEarly);
    }

    #[test]
    fn a_clue_that_fits_most_tests_is_passed_over() {
        let (early, _) = rounds(Difference::default(), &clues("user"));
        assert_eq!(early, [vec![], vec!["test_parse_url", "test_e"]]);
    }

    #[test]
    fn the_runner_goes_on_past_an_old_failure() {
        let tests =
            Difference { known: names(&["tests/test_db.py::test_up"]), ..Difference::default() };
        assert_eq!(rounds(tests, &Clues::default()).1, Pace::GoOn);
    }
}
