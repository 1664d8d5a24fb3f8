//! Many requirements, side by side.

mod course;
mod record;
mod shard;
mod tasks;

#[doc(hidden)]
pub use course::{Course, Pooled, SHARED_CAP, course};
pub use record::{BatchRecord, TaskRecord};
pub use shard::{Shard, ShardError};
#[doc(hidden)]
pub use tasks::{Task, from_file, from_folder};
