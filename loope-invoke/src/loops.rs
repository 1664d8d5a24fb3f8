//! Standing loops: what a [`Loop`](crate::Loop) reports, and what a new one can be given.

#[doc(inline)]
pub use loope_core::loops::{LoopError, TEMPLATES, flags};
#[doc(inline)]
pub use loope_core::record::loops::{
    HaltReason, LoopRecord, LoopStatus, LoopStep, ScorePoint, TickOutcome, TickRecord,
};
