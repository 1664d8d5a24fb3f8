//! The `loope` program, end to end, with scripted agents.

mod apply;
mod approvals;
mod batches;
#[cfg(feature = "board")]
mod board;
mod delivered;
mod faults;
mod formats;
mod gates;
mod github;
mod hygiene;
mod knowledge;
mod lab;
mod landing;
mod loops;
mod plans;
mod pool;
mod pull_requests;
mod real_agents;
mod real_listening;
mod real_names;
mod real_projects;
mod real_quirks;
mod real_runners;
mod real_sandbox;
mod real_setups;
mod reports;
mod repositories;
mod resume;
mod reviews;
mod runs;
mod sandbox;
mod settings;
mod spend;
mod steering;
mod stress;
