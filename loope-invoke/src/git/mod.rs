//! All work with git, which goes through its program.

mod build_folders;
mod command;
mod contents;
mod disarm;
mod folder_times;
mod gitlinks;
mod history;
mod objects;
mod path;
mod pruned;
mod push;
mod refs;
mod refusals;
mod replace;
mod repository;
mod secrets;
mod worktree;

pub(crate) use command::Git;
pub(crate) use objects::Difference;
pub(crate) use path::{fields, os_path, path_lines, path_list, path_text};
pub(crate) use push::Push;
pub(crate) use refs::DYING;
pub(crate) use refusals::LARGEST_FILE;
pub(crate) use repository::{OWNER, Repository};
pub(crate) use worktree::{Kind, WorkTree, Written};
