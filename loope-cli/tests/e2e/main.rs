//! The `loope` program, end to end, with scripted agents.

mod lab;
mod runs;
