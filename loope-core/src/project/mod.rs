//! What surrounds any work on a project: where it happens, what is checked and said before it
//! starts, and who is told when it ends.

mod caller;
pub mod detect;
pub mod doctor;
mod enclosure;
mod folder;
mod notify;
mod preflight;
mod setup;
pub mod skill;
mod start_error;
pub mod watching;

pub use caller::forget_the_caller;
pub use enclosure::{Enclosure, FirstProcess};
pub use folder::working_folder;
pub use notify::{Ended, notification};
pub use preflight::{Location, Outline, Surroundings};
pub use setup::{Commands, first_commands};
pub use start_error::StartError;
