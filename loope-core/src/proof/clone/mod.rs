//! The proof itself: `setup` and the checks in a fresh clone of the work.
//!
//! - `sequence` makes the clones: of the work, and after a failure also of the base.
//! - `rules` says what a result there means, beside the one in the workspace.
//! - `verdict` is what the journal keeps, and its words.

mod rules;
mod sequence;
mod verdict;

pub(crate) use sequence::CloneOrder;
pub use verdict::CloneProof;
pub(crate) use verdict::CloneVerdict;
