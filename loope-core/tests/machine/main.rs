//! Whole runs, driven against a simulated host.

mod faults;
mod people;
mod prompts;
mod properties;
mod reviews;
mod sim;
