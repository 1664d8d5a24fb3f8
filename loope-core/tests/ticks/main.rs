//! The tick machine and a loop's state, against a simulated host.

mod properties;
mod rules;
mod sim;
