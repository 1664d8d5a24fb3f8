//! What was waived in one run, for a later run that proves the same change again.

use serde::{Deserialize, Serialize};

use super::doubt::{Doubt, DoubtKind};
use crate::git::TreeId;

/// A doubt that was waived, and the change in which it was. Journals store this.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Accepted {
    pub base: TreeId,
    pub tree: TreeId,
    pub(super) kind: DoubtKind,
    pub(super) tests: Vec<String>,
    /// Those of `tests` that no longer ran.
    pub(super) missing: Vec<String>,
    pub(super) files: Vec<String>,
}

impl Accepted {
    pub(crate) fn new(doubt: &Doubt, base: &TreeId, tree: &TreeId) -> Self {
        Self {
            base: base.clone(),
            tree: tree.clone(),
            kind: doubt.kind,
            tests: doubt.tests.listed.clone(),
            missing: doubt.missing.listed.clone(),
            files: doubt.files.clone(),
        }
    }

    /// Whether `all` name every test of `doubt`, and for the same reason. A person who accepted an
    /// edit to `test_x` is still asked if `test_x` is later skipped, or fails.
    pub(crate) fn name_the_tests_of(all: &[Self], doubt: &Doubt) -> bool {
        // Whoever accepts old failures that may hide more also accepts them if they do not.
        let is_alike = |it: &&Self| {
            it.kind == doubt.kind
                || (it.kind == DoubtKind::ForAPerson && doubt.kind == DoubtKind::OldFailures)
        };
        let is_named = |test: &String| {
            if doubt.missing.has(test) {
                all.iter().any(|it| it.missing.contains(test))
            } else {
                all.iter().filter(is_alike).any(|it| it.tests.contains(test))
            }
        };
        let is_about_something = !doubt.tests.is_empty() || !doubt.files.is_empty();
        is_about_something && doubt.tests.is_whole() && doubt.tests.listed.iter().all(is_named)
    }
}

#[test]
fn a_test_is_accepted_only_for_the_reason_that_was_shown() {
    use DoubtKind::*;
    let about = |kind, is_missing: bool| {
        let mut doubt = Doubt::new(kind, "");
        doubt.tests.add(|| "test_a".into());
        if is_missing {
            doubt.missing = doubt.tests.clone();
        }
        doubt
    };
    let doubts = [
        about(ChangedTests, false),
        about(ChangedTests, true),
        about(MissingTests, true),
        about(OldFailures, false),
        about(ForAPerson, false),
    ];
    let covered_by = |shown: &Doubt| {
        let accepted = [Accepted::new(shown, &TreeId::default(), &TreeId::default())];
        doubts.each_ref().map(|doubt| Accepted::name_the_tests_of(&accepted, doubt))
    };
    assert_eq!(covered_by(&doubts[0]), [true, false, false, false, false]);
    assert_eq!(covered_by(&doubts[2]), [false, true, true, false, false]);
    assert_eq!(covered_by(&doubts[3]), [false, false, false, true, false]);
    assert_eq!(covered_by(&doubts[4]), [false, false, false, true, true]);
}
