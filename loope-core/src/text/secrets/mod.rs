//! Which values of variables and copied files are secrets, and keeping those out of records,
//! output and pushes.

mod addresses;
mod choose;
#[cfg(test)]
mod choose_tests;
mod documents;
#[cfg(test)]
mod file_tests;
mod files;
mod finder;
mod fragments;
mod lines;
mod names;
mod shapes;
mod sightings;
mod stream;
mod table;
#[cfg(test)]
mod tests;
mod values;

pub use self::files::may_hold_secrets;
pub use self::sightings::{Seen, Sighting, Sightings, Span, Spot};
pub use self::stream::{MaskStream, Occurrence, SecretScanner};
pub use self::table::Secrets;
