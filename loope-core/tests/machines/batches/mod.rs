//! Batches and plans, driven by the same machine as real ones.

mod faults;
mod landing;
mod lists;
mod names;
mod plans;
mod ports;
mod schedule;
mod sim;
