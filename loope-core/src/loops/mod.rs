//! Standing loops: one small step a tick, kept only if it helped.

mod config;
mod definition;
mod driver;
mod error;
mod prompt;
mod reading;
mod runner;
mod score;
mod shape;
mod state;
mod steering;
mod tick;
mod ticked;
mod unjudged;
mod wording;

pub use config::LoopConfig;
pub use definition::{Definition, FORMAT, TEMPLATES, flags};
pub use driver::{LoopFiles, Ticker, drive, settle};
pub use error::LoopError;
pub use runner::{Aftermath, Due, Runner, lift_refusal, publish, take_tick};
pub use state::{InFlight, LoopState, LoopStore};
pub use steering::{admit, approve, pause, resume};
pub use ticked::{Ticked, files_of_tick};

pub use crate::record::loops::{
    HaltReason, LoopRecord, LoopStatus, LoopStep, ScorePoint, TickOutcome, TickRecord,
};
