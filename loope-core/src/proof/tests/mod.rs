//! The gates, on trees held in memory: cheats and honest work alike.

mod accepted;
mod inline;
mod instructions;
mod linters;
mod memory;
mod scripts;
mod signs;
mod test_files;
