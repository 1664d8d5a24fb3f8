//! The places in which steps work: workspaces, and with `--in-place` the user's checkout.
//!
//! ```text
//! Places ──holding(tree)──▶ Place ──receive(visitor)──▶ Visit ──▶ run a command, then undo
//!        ╰─set_up_for(tree): runs `setup` too, if stale   └──begin_turn──▶ OpenTurn ──end──▶ edits
//! ```
//!
//! Each arrow gives a value that the next one needs, so a command cannot run in a place that does
//! not hold its tree. The checkout is one kind of [`Place`]: the layers above ask for a place that
//! holds a tree, and need not know which kind they get.
//!
//! A [`FreshClone`] is no such place. No agent works there, and it is made anew for each use.

mod build;
mod checkout;
mod clone;
mod links;
mod open;
mod setup;
mod staleness;
mod supplies;
mod timing;
mod turn;
mod visit;
mod workspace;

pub(crate) use clone::FreshClone;
pub use open::Places;
pub(crate) use open::Prepared;
pub(crate) use setup::Need;
pub(crate) use timing::{Limits, Timing};
pub(crate) use turn::TurnEnd;
pub(crate) use visit::{PlaceKind, StrayWrites, Visit};
