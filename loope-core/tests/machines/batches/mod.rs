//! Batches and plans, driven by the same machine as real ones.

mod faults;
mod github;
mod issues;
mod landing;
mod lists;
mod names;
mod plans;
mod ports;
mod schedule;
mod sim;
