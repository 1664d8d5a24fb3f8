//! Many requirements side by side, each a normal run with its own branch.

mod builder;
pub(super) mod news;
mod plan;
mod push;
mod work;

pub use builder::Batch;
pub(super) use builder::name_for;
pub use loope_core::batch::{BatchRecord, Shard, ShardError, TaskRecord};
