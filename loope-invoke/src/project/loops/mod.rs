//! Standing loops: making them, looking at them, steering them and taking their ticks.

mod handle;
mod runner;
mod store;
mod work;

pub use handle::Loop;
