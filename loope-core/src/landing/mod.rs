//! Handing a result over: onto a branch, into the checkout, or in a pull request.
//!
//! None of these keeps any state of its own. Branches and journals show what has been done, so
//! after a kill the same call starts from the top and does the rest.

mod apply;
mod branch_settings;
mod chain;
mod destination;
mod error;
mod link;
mod machine;
mod ports;
mod proving;
pub mod pull_request;

pub use apply::{Applied, apply};
pub use branch_settings::BranchSettings;
pub use chain::landed_form;
pub use chain::untracked_by;
pub use destination::{destination, refuse_unfinished_plan};
pub use error::{HandoverError, HandoverFailure};
pub use link::{Commit, LANDED, Link};
pub use machine::{Landing, land};
pub use ports::{
    AppliedPaths, CheckoutFiles, HandoverPort, History, Merged, MovedFolders, Runs, Target,
};
