//! Standing loops: making them, looking at them, steering them and taking their ticks.

mod handle;
mod runner;
mod store;

pub use handle::Loop;
