//! Landing, applying and pushing results, in a simulated repository.

mod applying;
mod discarding;
mod github;
mod interleavings;
mod landings;
mod people;
mod ports;
mod pull_requests;
mod repository;
mod shared_requests;
