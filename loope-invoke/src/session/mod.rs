//! What the steps of one run or loop have in common: settings, controls and the user's commands.

mod controls;
mod enclosure;
mod shell;
mod slots;
mod state;
mod surroundings;

pub use controls::Controls;
pub(crate) use enclosure::enclosure;
pub(crate) use state::Session;
