//! Reads what probes, shims and other runners left, in bounded memory.

mod cargo;
mod go;
mod junit;
mod lines;
mod nextest;
mod reader;
mod run;

pub use reader::Reader;
