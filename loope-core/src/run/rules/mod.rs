//! What a run does next. `order` has the order in which the rules are tried.
//!
//! Each of the other files is one part of a run. Its `next` gives that part's move, or `None` if
//! the part has nothing more to do. What a finished attempt means is in [`super::judge`], and what
//! keeps a reviewed tree from converging is in [`super::doubts`].

mod checks;
mod clone;
mod finish;
mod moves;
mod open_steps;
mod opening;
mod order;
mod reviews;
#[cfg(test)]
mod tests;
mod turns;

pub(super) use moves::{Action, Move};
pub(super) use order::next;
