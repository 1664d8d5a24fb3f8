//! What a confined step may write and read, and the home that it works in.

mod access;
mod denials;
#[cfg(test)]
mod fake;
pub mod home;
mod logins;
mod machine;
mod policy;
mod seatbelt;
mod secrets;
mod sockets;
#[cfg(test)]
mod tests;

pub use access::Access;
pub use denials::advice;
pub use machine::{Disk, Entry, FileKind, Machine};
pub use policy::{Grants, Occupant, Paths, grants};
pub use seatbelt::profile;
pub use secrets::hidden_places;
