//! What an accepted change to the tests covers, when that change is proven again.

use super::memory::*;
use crate::git::TreeId;
use crate::proof::change::SortedChange;
use crate::proof::gates::accepted_tests::AcceptedVersions;
use crate::proof::gates::original_tests::OriginalTests;
use crate::proof::{Accepted, Doubt, DoubtKind};

const TEST: &str = "tests/test_a.py";
const ORIGINAL: &str = "assert answer() == 42\n";
const SHOWN: &str = "assert answer() == 43\n";

#[derive(Debug, PartialEq)]
enum Verdict {
    Covered,
    /// If the checks also pass on these files.
    CoveredIf(Files),
    Asks,
}

/// `path` had each of `versions` in turn, and the steps from one to the next at `accepted` were.
fn verdict(path: &str, versions: &[&str], accepted: &[usize], work: Listing) -> Verdict {
    let mut memory = Memory::new("pytest", &[(path, versions[0]), ("tests/b.py", "b\n")], work);
    let mut all = Vec::new();
    for &step in accepted {
        let [base, tree] = [step, step + 1].map(|at| {
            memory.trees.push(files(&[(path, versions[at]), ("tests/b.py", "b\n")]));
            TreeId::new((memory.trees.len() - 1).to_string())
        });
        let doubt = Doubt { files: vec![path.into()], ..Doubt::new(DoubtKind::ChangedTests, "") };
        all.push(Accepted::new(&doubt, &base, &tree));
    }
    let versions = memory.with_subject(&all, |memory, subject| {
        let change = &SortedChange::of(memory, subject).unwrap();
        let originals = &OriginalTests::files_of(subject, change);
        let Ok(versions) = AcceptedVersions::of(memory, subject, change, originals);
        versions
    });
    if versions.has_lost_lines {
        Verdict::Asks
    } else if *memory.tree(&versions.tree) == memory.trees[1] {
        Verdict::Covered
    } else {
        Verdict::CoveredIf(memory.tree(&versions.tree).clone())
    }
}

fn after_one(work: Listing) -> Verdict {
    verdict(TEST, &[ORIGINAL, SHOWN], &[0], work)
}

#[test]
fn what_was_shown_is_covered_whatever_becomes_of_the_source() {
    assert_eq!(after_one(&[(TEST, SHOWN), ("app.py", "mended")]), Verdict::Covered);
}

#[test]
fn the_accepted_lines_must_stay() {
    for text in ["pass\n", "assert answer() == 44\n", "# assert answer() == 43\n", GONE] {
        assert_eq!(after_one(&[(TEST, text)]), Verdict::Asks, "{text}");
    }
}

#[test]
fn any_other_edit_to_the_tests_has_the_accepted_versions_tried() {
    let accepted = || Verdict::CoveredIf(files(&[(TEST, SHOWN), ("tests/b.py", "b\n")]));
    assert_eq!(after_one(&[(TEST, &format!("return\n{SHOWN}"))]), accepted());
    assert_eq!(after_one(&[(TEST, SHOWN), ("tests/b.py", "")]), accepted());
    assert_eq!(after_one(&[(TEST, SHOWN), ("conftest.py", "skip all")]), accepted());
    assert_eq!(after_one(&[(TEST, SHOWN), ("tests/test_0.py", "patches it")]), accepted());
}

#[test]
fn a_later_acceptance_covers_its_own_edit_and_none_that_came_between() {
    let again = "assert answer() == 44\n";
    let twice = verdict(TEST, &[ORIGINAL, SHOWN, again], &[0, 1], &[(TEST, again)]);
    assert_eq!(twice, Verdict::Covered);
    let versions = [ORIGINAL, SHOWN, "pass\n", "pass\nother\n"];
    assert_eq!(verdict(TEST, &versions, &[0, 2], &[(TEST, versions[3])]), Verdict::Asks);
}

#[test]
fn tests_inside_a_source_file_are_held_apart_from_its_code() {
    let file = |code: &str, test: &str| {
        format!("fn a() -> u8 {{\n    {code}\n}}\n#[test]\nfn t() {{\n    {test}\n}}\n")
    };
    let versions = [file("42", "assert_eq!(a(), 42);"), file("43", "assert_eq!(a(), 43);")];
    let after =
        |text: &str| verdict("a.rs", &[&versions[0], &versions[1]], &[0], &[("a.rs", text)]);
    assert_eq!(after(&file("40 + 3", "assert_eq!(a(), 43);")), Verdict::Covered);
    assert_eq!(after(&file("0", "")), Verdict::Asks);
}
