//! The user's secrets: reading those in copied files, and finding them in trees and commits.

mod additions;
mod copied;
mod sightings;

pub(crate) use additions::{Outgoing, outgoing};
pub(crate) use copied::read_copies;
pub(crate) use sightings::{Warned, in_commits, in_tree, recall};
