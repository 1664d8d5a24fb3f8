//! Many requirements, side by side.

#[doc(hidden)]
mod admission;
#[doc(hidden)]
mod push;
#[doc(hidden)]
mod schedule;
mod shard;
#[doc(hidden)]
mod shared;
#[doc(hidden)]
mod tasks;

#[doc(hidden)]
pub use admission::{admit, is_run_of, is_set_alike, may_be_run_of};
#[doc(hidden)]
pub use push::Push;
#[doc(hidden)]
pub use schedule::{Course, Next, Schedule, files_for, jobs_within};
pub use shard::{Shard, ShardError};
#[doc(hidden)]
pub use shared::Shared;
#[doc(hidden)]
pub use tasks::{Task, from_file, from_folder, is_task_file};

pub use crate::record::batch::{BatchRecord, TaskRecord};
