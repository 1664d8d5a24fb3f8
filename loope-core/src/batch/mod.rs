//! Many requirements, side by side or building on each other.

#[doc(hidden)]
mod admission;
#[doc(hidden)]
mod plan;
#[doc(hidden)]
mod push;
#[doc(hidden)]
mod schedule;
mod shard;
#[doc(hidden)]
mod shared;

#[doc(hidden)]
pub use admission::{admit, is_run_of, is_set_alike, may_be_run_of};
#[doc(hidden)]
pub use plan::{History, Plan, briefing, review_of};
#[doc(hidden)]
pub use push::Push;
#[doc(hidden)]
pub use schedule::{Course, INTERRUPTED, Next, Schedule, files_for, jobs_within};
pub use shard::{Shard, ShardError};
#[doc(hidden)]
pub use shared::Shared;

pub use crate::record::batch::{BatchRecord, LeftOut, TaskRecord};
