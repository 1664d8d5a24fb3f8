//! The `loope` program, end to end, with scripted agents.

mod apply;
mod lab;
mod repositories;
mod runs;
mod settings;
