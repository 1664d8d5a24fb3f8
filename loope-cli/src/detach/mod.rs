//! Leaves work to a second `loope` process, the worker, which outlives the one that starts it.
//! `--detach` and the board's buttons both go this way.
//!
//! The worker runs the same command as a person would, so it refuses the same things in the same
//! words. Its stdin is a socket to its starter, on which each message is a line of JSON:
//!
//! ```text
//! starter                        worker
//!   the input, or null   ──▶
//!                        ◀──     Begun(id), with --detach; or Failed(why)
//!   leave to go on       ──▶     prints to a log from now on
//! ```
//!
//! If the socket closes before the starter has given its leave, the worker stops as at Ctrl-C. So
//! no work goes on whose id nobody has been told.

mod log;
mod message;
mod starter;
mod worker;

pub(crate) use starter::Starter;
pub(crate) use worker::{News, WORKER_FLAG, Worker};
