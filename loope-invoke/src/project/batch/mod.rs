//! Many requirements side by side, each a normal run with its own branch, or as a plan.

mod builder;
mod jobs;
pub(super) mod news;
mod plan;
mod push;
mod status;
mod work;

pub use builder::Batch;
pub(super) use builder::name_for;
pub use loope_core::batch::{BatchRecord, LeftOut, Shard, ShardError, TaskRecord};
pub use status::BatchStatus;
