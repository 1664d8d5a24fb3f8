//! Whole runs, loops, sets and batches, driven against one simulated host.

mod batches;
mod candidates;
mod cleanings;
mod clones;
mod gates;
mod handover;
mod host;
mod mutated;
mod named;
mod places;
mod replies;
mod runs;
mod seeds;
mod steps;
mod ticks;
