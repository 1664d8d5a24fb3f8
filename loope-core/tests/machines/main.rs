//! Whole runs, loops and batches, driven against one simulated host.

mod batches;
mod cleanings;
mod host;
mod landings;
mod named;
mod replies;
mod runs;
mod seeds;
mod steps;
mod ticks;
