//! Standing loops: one small step a tick, kept only if it helped.

mod definition;
mod prompt;
mod score;
mod state;
mod status;
mod tick;

#[doc(hidden)]
pub use definition::{Definition, FORMAT, TEMPLATES};
#[doc(hidden)]
pub use score::{LastNumber, Score};
#[doc(hidden)]
pub use state::{Footing, InFlight, LoopState};
pub use status::{HaltReason, LoopRecord, LoopStatus, ScorePoint, TickOutcome, TickRecord};
#[doc(hidden)]
pub use tick::{Order, TickHost, Ticked, stem, tick};
