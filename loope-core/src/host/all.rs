//! All of the ports together.

use super::agents::Agents;
use super::clock::Clock;
use super::memory::Memory;
use super::records::Records;
use super::results::ResultCache;
use super::trees::{Diffs, RefWriter, Trees};
use super::workspace::Workspaces;

/// Everything that a run or a tick needs. Code that needs less names only the ports that it uses.
pub trait Host:
    Agents + Clock + Diffs + Memory + Records + RefWriter + ResultCache + Trees + Workspaces
{
}

impl<H> Host for H where
    H: Agents + Clock + Diffs + Memory + Records + RefWriter + ResultCache + Trees + Workspaces
{
}
