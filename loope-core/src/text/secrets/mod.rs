//! Keeps the values of secret-looking environment variables out of records and output.

mod choose;
mod stream;
mod table;
#[cfg(test)]
mod tests;

pub use self::stream::{MaskStream, SecretScanner};
pub use self::table::Secrets;
use self::table::{Spelling, Table};
