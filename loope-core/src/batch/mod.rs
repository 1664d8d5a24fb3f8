//! Many requirements, side by side.

#[doc(hidden)]
mod course;
mod record;
mod shard;
#[doc(hidden)]
mod tasks;

#[doc(hidden)]
pub use course::{Course, Pooled, course};
pub use record::{BatchRecord, TaskRecord};
pub use shard::{Shard, ShardError};
#[doc(hidden)]
pub use tasks::{Task, from_file, from_folder};
