//! The pure rules of Loope.

pub mod agent;
pub mod answer;
pub mod detect;
pub mod excerpt;
pub mod naming;
pub mod secrets;
pub mod text;
pub mod usage;
