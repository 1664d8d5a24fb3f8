//! Many requirements side by side, each a normal run with its own branch.

mod builder;
mod plan;
mod push;
mod work;

pub use builder::Batch;
pub use loope_core::batch::{BatchRecord, Shard, ShardError, TaskRecord};
