//! The line between deciding and doing.
//!
//! Each file has one small port: a trait, and the data that crosses it. A port acts and reports
//! what happened, and the layers above say what that means. A [`Host`] is all of the ports
//! together. `loope-invoke` has the real one, and the tests have a simulated one.

mod agents;
mod all;
mod checkout;
mod clock;
mod clone;
mod memory;
mod place;
mod port;
mod records;
mod results;
mod secrets;
mod setup;
mod trees;
mod workspace;

pub use agents::{Agents, Call, Called, Finished, Profile};
pub use all::{Host, SecondThread, SideWork, Threads};
pub use checkout::{CheckoutHandle, Unstored};
pub use clock::{Clock, Now};
pub use clone::{CloneHandle, CloneSupplies};
pub use memory::{Learning, Memory, Proposed, Recall, fixes_block, rules_block, summary};
pub use place::{Exit, Listen, Output, PlaceHandle, Undone, exit_text};
pub use port::{Port, Sited};
pub use records::{Files, Records};
pub use results::ResultCache;
pub use secrets::SecretFinder;
pub use setup::{CheckoutLink, Dependencies, LeftBySetup, SetupHandle, Stamp};
pub use trees::{Diffs, Extent, RefWriter, TRIAL, Trees};
pub use workspace::{
    Edits, Ignored, OpenedWorkspace, OwnPaths, Untracked, Visitor, WorkspaceHandle, Workspaces,
    untracked_pin,
};
