//! What the steps of one run or loop have in common: settings, controls and the user's commands.

mod controls;
mod shell;
mod state;
mod surroundings;
mod turns;

pub use controls::Controls;
pub(crate) use state::Session;
