//! The standing of each token.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::mutants) enum Standing {
    Fair,
    /// Honest tests often leave it alone, or a fault in it often makes no difference.
    Doubtful,
    Spared,
}

pub(super) struct Marks(pub Vec<Standing>);

impl Marks {
    pub(super) fn raise(&mut self, tokens: Range<usize>, standing: Standing) {
        if standing != Standing::Fair {
            let marks = self.0.get_mut(tokens).unwrap_or_default();
            marks.iter_mut().for_each(|mark| *mark = standing.max(*mark));
        }
    }

    pub(super) fn at(&self, token: usize) -> Standing {
        self.0.get(token).copied().unwrap_or(Standing::Spared)
    }
}
