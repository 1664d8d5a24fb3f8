//! Reads what test runners print and write, in bounded memory.

mod cargo;
mod error;
mod folders;
mod format;
mod go;
mod junit;
mod lines;
mod nextest;
mod reader;
mod repeats;
mod run;

pub use error::ReadError;
pub use folders::Folders;
pub use format::Format;
pub use reader::{Reader, read, read_all};
