//! Handing a result over: into the checkout, onto a branch, or in a pull request. The core's
//! `landing` decides; this is the real repository, checkout and GitHub behind its ports.

mod apply;
mod checked_out;
mod discard;
mod gh;
mod github;
mod issues;
mod land;
mod pull_request;
mod real;
mod swap;
mod untracked;

pub(super) use apply::APPLIED;
pub(super) use issues::GhIssues;
pub(super) use real::Handover;
