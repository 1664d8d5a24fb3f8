//! The gates, on trees held in memory: cheats and honest work alike.

mod inline;
mod memory;
mod scripts;
mod signs;
mod test_files;
