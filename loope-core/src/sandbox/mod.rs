//! What a confined step may write and read.

mod denials;
mod homes;
mod policy;
mod seatbelt;
mod secrets;
#[cfg(test)]
mod tests;

pub use denials::advice;
pub use policy::{Access, Grants, Occupant, Paths, grants};
pub use seatbelt::profile;
