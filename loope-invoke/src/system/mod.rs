//! What comes from the machine: the environment, the clock and people's files.

mod added_worktrees;
mod clock;
mod environment;
mod site;
mod temp_folder;
mod text_file;
mod writable;

pub(crate) use added_worktrees::added_worktrees;
pub(crate) use clock::{day_of, now_ms, wait_until};
pub(crate) use environment::Environment;
pub(crate) use site::Site;
pub(crate) use temp_folder::{TempFolder, remove_the_temp_folder_around};
pub(crate) use text_file::read_file;
pub use text_file::read_text;
pub(crate) use writable::try_to_write;
