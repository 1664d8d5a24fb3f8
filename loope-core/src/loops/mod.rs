//! Standing loops: one small step a tick, kept only if it helped.

#[doc(hidden)]
mod config;
#[doc(hidden)]
mod definition;
mod prompt;
mod reading;
pub mod retention;
#[doc(hidden)]
mod runner;
#[doc(hidden)]
mod score;
#[doc(hidden)]
mod state;
mod tick;
#[doc(hidden)]
mod ticked;

#[doc(hidden)]
pub use config::LoopConfig;
#[doc(hidden)]
pub use definition::{Definition, FORMAT};
pub use definition::{TEMPLATES, flags};
#[doc(hidden)]
pub use runner::{Ending, Next, Runner, lift_refusal, publish, take_tick};
#[doc(hidden)]
pub use state::{InFlight, LoopState, LoopStore};
#[doc(hidden)]
pub use ticked::{Ticked, files_of_tick};

pub use crate::record::loops::{
    HaltReason, LoopRecord, LoopStatus, LoopStep, ScorePoint, TickOutcome, TickRecord,
};
