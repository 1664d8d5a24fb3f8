//! Handing a result over: onto a branch, into the checkout, or in a pull request.
//!
//! None of these keeps any state of its own. Branches and journals show what has been done, so
//! after a kill the same call starts from the top and does the rest.

mod apply;
mod branch;
mod branch_settings;
mod chain;
mod commit;
mod copies;
mod destination;
mod discard;
mod discard_error;
mod error;
mod foundation;
mod link;
mod loop_work;
mod machine;
mod marks;
mod notes;
mod omissions;
mod ports;
mod presence;
mod proofs;
mod proving;
pub mod pull_request;
mod recheck;
mod survey;

pub use apply::{Applied, apply};
pub use branch::edited_change;
pub use branch_settings::BranchSettings;
pub use chain::untracked_by;
pub use commit::{Commit, LANDED};
pub use destination::{destination, refuse_unfinished_plan};
pub use discard::{BranchEditor, discard, restore};
pub use discard_error::DiscardError;
pub use error::{HandoverError, HandoverFailure};
pub use foundation::foundation;
pub use loop_work::{change_of_a_loop, prove_a_loop};
pub use machine::{Landing, land};
pub use ports::{
    AppliedPaths, CheckoutFiles, HandoverPort, History, Merged, MovedFolders, NewCommit, Runs,
    Target,
};
