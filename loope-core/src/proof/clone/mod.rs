//! The proof itself: `setup` and the checks in a fresh clone of the work.
//!
//! - `order` is what a run or tick asks for.
//! - `sequence` makes the clones: of the work, and after a failure also of the base.
//! - `rules` says what a result there means, beside the one in the workspace.
//! - `lack` says when a failure is no fault of the work.
//! - `verdict` is what the journal keeps, and its words.

mod lack;
mod order;
mod rules;
mod sequence;
mod verdict;

pub(crate) use order::CloneOrder;
pub use verdict::CloneProof;
pub(crate) use verdict::CloneVerdict;
