//! The gates, on trees held in memory: cheats and honest work alike.

mod judges;
mod memory;
mod scripts;
mod signs;
