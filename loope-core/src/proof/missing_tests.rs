//! Why a test that ran on the base has no result on the work.

use crate::suite::{Difference, Names, is_doctest, leaf, name};

/// What is known of one check's missing tests.
pub(super) struct MissingTests<'a> {
    /// The check on the work, against the base.
    pub on_work: &'a Difference,
    /// The tests that are missing when the work is run with the original test files. If the work has
    /// no other test files, these are the ones that are missing on the work.
    pub with_originals: &'a Names,
    /// False if that run stopped early, so that the reason for each is unknown.
    pub originals_ran_to_the_end: bool,
    /// The lines of code that the change removes.
    pub removed_lines: &'a str,
    /// Whether a test counts at all. One whose id has a random part is missing on every run.
    pub counts: &'a dyn Fn(&str) -> bool,
}

/// The missing tests, by what became of them.
pub(super) struct Explained {
    /// The work skips or removes them.
    pub dropped: Names,
    /// They no longer run although they were not edited.
    pub vanished: Names,
    /// They run as the work has them, and not in their original form.
    pub only_run_changed: Option<Names>,
}

impl MissingTests<'_> {
    pub(super) fn explain(&self) -> Explained {
        let on_work = self.on_work.missing().filter(self.counts);
        let with_originals = self.with_originals.filter(self.counts);
        let either_way = in_both(&on_work, &with_originals);

        let vanished = either_way.filter(|id| !self.may_have_been_removed(id));
        let mut dropped = either_way.less(&vanished);
        if either_way.count < on_work.count {
            // The rest run in their original form, so it is the work's test files that lose them.
            dropped.join(&self.on_work.skipped.filter(self.counts).less(&either_way));
            let gone = self.on_work.gone.filter(self.counts).less(&either_way);
            let may_be_renamed = gone.count <= self.on_work.new.count;
            if !may_be_renamed {
                dropped.join(&gone);
            }
        }
        let has_more_missing = with_originals.count > either_way.count;
        let only_run_changed = has_more_missing.then(|| with_originals.less(&either_way));
        Explained { dropped, vanished, only_run_changed }
    }

    /// A doctest, a parameter such as `test_a[3]`, or a test inside a source file can be removed
    /// without touching a test file.
    fn may_have_been_removed(&self, id: &str) -> bool {
        let lives_in_the_source =
            is_doctest(id) || name(id).ends_with(']') || self.removed_lines.contains(leaf(id));
        !self.originals_ran_to_the_end || (self.on_work.gone.has(id) && lives_in_the_source)
    }
}

/// A list of names is cut off when it is long. If `second` is, all of `first` may be in it.
fn in_both(first: &Names, second: &Names) -> Names {
    if second.is_empty() {
        Names::default()
    } else if second.is_whole() {
        first.filter(|id| second.has(id))
    } else {
        first.clone()
    }
}
