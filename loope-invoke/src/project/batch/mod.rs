//! Many requirements side by side, each a normal run with its own branch, or as a plan.

mod builder;
mod file;
mod git;
mod live;
mod real;
mod records;
mod requests;
mod run;
mod status;
mod threads;

pub use builder::Batch;
pub use loope_core::batch::{
    BatchError, BatchRecord, BatchStatus, BatchStep, Finished, LeftOut, Shard, ShardError,
    TaskRecord, TaskState,
};
