//! No only copy is deleted: the one rule that `clean`, retention and every reset of a workspace go by.
//!
//! `rule` has the rule. `files` knows the files that hold work which git cannot store. `shelf` applies
//! the rule to the stashes and commits that an agent leaves in a workspace's `.git`. `excursion` tells
//! an agent's edits from the files of another commit that it has checked out.

mod excursion;
mod files;
mod rule;
mod shelf;

pub use excursion::Excursion;
pub use files::{IGNORED, KeptFile, REFUSED, SUBMODULES, is_a_tools_output};
pub use rule::{Fate, LetGo, fate};
pub use shelf::{
    AgentsGit, HeldBy, Left, Overlap, Pins, ShelfChange, Shelved, Standing, TurnNote, shelf_in,
    shelve,
};
