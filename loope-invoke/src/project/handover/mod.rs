//! Handing a result over: into the checkout, onto a branch, or in a pull request.

mod address;
mod apply;
mod chain;
mod checked_out;
mod gh;
mod land;
mod pull_request;
mod swap;

pub(super) use apply::APPLIED;
pub use apply::Applied;
pub use land::Landing;
