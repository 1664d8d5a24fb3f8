//! Whole runs, loops and batches, driven against one simulated host.

mod batches;
mod cleanings;
mod handover;
mod host;
mod named;
mod replies;
mod runs;
mod seeds;
mod steps;
mod ticks;
