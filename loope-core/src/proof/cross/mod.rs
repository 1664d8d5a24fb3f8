//! One candidate's new and changed tests, run on another's source.
//!
//! `author` finds those tests and puts them onto the other tree, and `trying` runs them there. Two
//! honest solutions differ in their helpers' names, so `missing` tells a test that is about such a
//! name from one that has found a fault. `items` follows such a name through a file of tests, and
//! `pruning` takes out what uses it.

mod author;
mod items;
mod missing;
mod pruning;
mod rust;
mod trying;

pub(crate) use author::Author;
pub use trying::Crossing;
pub(crate) use trying::cross;
