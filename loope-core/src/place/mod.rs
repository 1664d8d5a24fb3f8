//! The places in which steps work: workspaces, and with `--in-place` the user's checkout.
//!
//! ```text
//! Places ──holding(tree)──▶ Place ──receive(visitor)──▶ Visit ──▶ run a command, then undo
//!                             │                           └──begin_turn──▶ OpenTurn ──end──▶ edits
//!                             └─install: runs `setup` again if it is stale
//! ```
//!
//! Each arrow gives a value that the next one needs, so a command cannot run in a place that does
//! not hold its tree. The checkout is one kind of [`Place`]: the layers above ask for a place that
//! holds a tree, and need not know which kind they get.

mod checkout;
mod links;
mod open;
mod setup;
mod staleness;
mod supplies;
mod turn;
mod visit;
mod workspace;

pub use open::Places;
pub(crate) use open::Prepared;
pub(crate) use turn::TurnEnd;
pub(crate) use visit::{PlaceKind, StrayWrites, Visit};
