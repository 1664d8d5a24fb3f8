//! The diff of two lists, and of two texts.

use std::hash::Hash;
use std::ops::Range;

use imara_diff::{Algorithm, Diff, InternedInput, Interner};

use crate::mutants::lines::Lines;

/// Longer lists count as replaced whole, since their diff can take seconds.
const LONGEST: usize = 4000;

/// Each stretch of `old` that gave way, with the stretch of `new` that took its place.
pub(super) fn hunks<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<(Range<usize>, Range<usize>)> {
    if old.len().min(new.len()) > LONGEST {
        return vec![(0..old.len(), 0..new.len())];
    }
    let interner = Interner::new(old.len() + new.len());
    let mut input = InternedInput { before: Vec::new(), after: Vec::new(), interner };
    input.update_before(old.iter());
    input.update_after(new.iter());
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    let widen = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|hunk| (widen(hunk.before), widen(hunk.after))).collect()
}

/// For each line of `new`, whether it was added or changed.
pub(super) fn added_lines(old: &Lines, new: &Lines) -> Vec<bool> {
    let mut input = InternedInput::default();
    input.update_before((0..old.count()).map(|line| old.text(line)));
    input.update_after((0..new.count()).map(|line| new.text(line)));
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_lines(&input);
    (0..).take(new.count()).map(|line| diff.is_added(line)).collect()
}
