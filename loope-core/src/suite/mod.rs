//! Reads test results by name, and compares those of two runs.
//!
//! An exit code says only that something failed. Names say which tests a change broke or fixed,
//! which failed already, and which quietly stopped running:
//!
//! ```
//! use loope_core::suite::{self, Format};
//!
//! let before = r#"<testsuite name="cart">
//!     <testcase name="adds"/> <testcase name="rounds"><failure/></testcase> <testcase name="empties"/>
//! </testsuite>"#;
//! let after = r#"<testsuite name="cart">
//!     <testcase name="adds"/> <testcase name="rounds"/>
//! </testsuite>"#;
//!
//! let base = suite::read(Format::Junit, before.as_bytes())?;
//! let work = suite::read(Format::Junit, after.as_bytes())?;
//! let difference = suite::compare(Some(&base), &work);
//! assert_eq!(difference.fixed.listed, ["cart::rounds"]);
//! assert_eq!(difference.gone.listed, ["cart::empties"]);
//! assert!(difference.broken.is_empty());
//! # Ok::<(), suite::ReadError>(())
//! ```
//!
//! A test's id is its group, such as a file, class or package, then `::` and its name. A group that
//! could not be loaded has one result, whose id is the group alone. Of two tests with the same group
//! and name, the second has ` (#2)` after its id.

mod compare;
mod names;
#[doc(hidden)]
pub mod probes;
mod read;
mod results;
#[cfg(test)]
mod tests;

pub use compare::{Difference, compare};
pub use names::Names;
pub(crate) use names::{is_doctest, leaf, name};
pub(crate) use probes::{Pace, Watch};
pub use read::{Format, ReadError, read, read_all};
pub use results::{Endings, Results, Status};
