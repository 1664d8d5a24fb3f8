//! From a result to a branch or a pull request.

mod chain;
mod machine;
pub mod pull_request;

pub use chain::{Commit, LANDED, Link, chain, refusal};
pub use machine::{Ending, Merged, Target, land};
