//! The `loope` program, end to end, with scripted agents.

mod apply;
mod batches;
mod faults;
mod hygiene;
mod knowledge;
mod lab;
mod pool;
mod real_agents;
mod repositories;
mod resume;
mod runs;
mod settings;
mod spend;
