//! Standing loops: one small step a tick, kept only if it helped.

#[doc(hidden)]
mod definition;
mod prompt;
#[doc(hidden)]
mod score;
#[doc(hidden)]
mod state;
mod status;
#[doc(hidden)]
mod tick;

pub use definition::TEMPLATES;
#[doc(hidden)]
pub use definition::{Definition, FORMAT};
#[doc(hidden)]
pub use score::{LastNumber, Score};
#[doc(hidden)]
pub use state::{Footing, InFlight, LoopState};
pub use status::{HaltReason, LoopRecord, LoopStatus, ScorePoint, TickOutcome, TickRecord};
#[doc(hidden)]
pub use tick::{Order, TickHost, Ticked, stem, tick};
