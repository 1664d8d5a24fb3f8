//! All work with git, which goes through its program.

mod command;
mod objects;
mod path;
mod refs;
mod repository;
mod worktree;

pub(crate) use command::Git;
pub(crate) use objects::Difference;
pub(crate) use path::{os_path, path_list};
pub(crate) use refs::DYING;
pub(crate) use repository::Repository;
pub(crate) use worktree::{Kind, WorkTree};
