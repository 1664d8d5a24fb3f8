//! Cleaning a simulated disk, whose runs were driven on the simulated host.

mod disk;
mod only_copies;
mod runs;
