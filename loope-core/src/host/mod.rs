//! The line between deciding and doing. A [`Host`] acts and reports what happened as data; the
//! layers above say what that means. `loope-invoke` has the real one, and the tests a simulated one.

mod data;
mod memory;
mod traits;

pub use data::{
    Call, Called, Dependencies, Edits, Exit, Extent, Files, Ignored, Installed, Listen, Now, Place,
    Prepared, Profile, Undone, Visitor,
};
pub use memory::{Learning, Proposed, Recall, fixes_block, rules_block, summary};
pub use traits::{Finished, Host, Trees};
