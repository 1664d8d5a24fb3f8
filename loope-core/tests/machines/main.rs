//! Whole runs, loops and batches, driven against one simulated host.

mod batches;
mod host;
mod landings;
mod named;
mod runs;
mod steps;
mod ticks;
