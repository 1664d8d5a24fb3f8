//! A fault, and how much it would tell.

use std::ops::Range;

/// Best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::mutants) enum Worth {
    /// It undoes new behaviour and keeps the old, so only a new test can catch it.
    Undoing,
    /// It is in new code.
    New,
    /// It is in an edited statement, and likely breaks what old tests hold too.
    Edited,
    /// It may well make no difference.
    Doubtful,
    /// It is in code that only moved.
    Moved,
}

/// What a fault does. Of two with the same worth, the earlier here is tried first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::mutants) enum Manner {
    /// Puts back what the edit replaced, or takes out what it added.
    Restore,
    /// Makes a branch be never or always taken.
    FixBranch,
    DropStatement,
    /// Raises, throws or aborts.
    Fail,
    SwapOperator,
    /// Returns nothing, or returns early.
    Return,
    Negate,
    SwapConstant,
    MoveBoundary,
    DropClause,
    /// Assigns nothing in place of a value.
    DropValue,
}

pub(in crate::mutants) struct Fault {
    pub bytes: Range<usize>,
    pub replacement: String,
    pub manner: Manner,
    pub worth: Worth,
}

impl Fault {
    pub(super) fn at_best(self, worth: Worth) -> Self {
        Fault { worth: self.worth.max(worth), ..self }
    }

    pub(super) fn doubtful_if(self, is_doubtful: bool) -> Self {
        if is_doubtful { self.at_best(Worth::Doubtful) } else { self }
    }
}
