//! Many requirements, side by side or building on each other.

mod advice;
mod error;
#[doc(hidden)]
pub mod machine;
mod shard;
mod status;

pub use advice::BatchStep;
pub use error::BatchError;
pub use shard::{Shard, ShardError};
pub use status::{BatchStatus, TaskState};

pub use crate::record::batch::{BatchRecord, Finished, LeftOut, TaskRecord};
