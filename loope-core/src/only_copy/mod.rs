//! No only copy is deleted: the one rule that `clean`, retention and every reset of a workspace go by.
//!
//! `rule` has the rule. `files` knows the files that hold work which git cannot store. `shelf` applies
//! the rule to the stashes and commits that an agent leaves in a workspace's `.git`.

mod files;
mod rule;
mod shelf;

pub use files::{IGNORED, KeptFile, REFUSED, SUBMODULES};
pub use rule::{Fate, LetGo, fate};
pub use shelf::{AgentsGit, HeldBy, Left, Pins, ShelfChange, Shelved, TurnNote, shelf_in, shelve};
