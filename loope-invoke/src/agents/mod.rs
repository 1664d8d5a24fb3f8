//! Finding an agent, and calling it once.

mod around;
mod calling;
mod find;
mod handshake;
mod in_process;
mod installed;
mod program;
mod stub;

pub(crate) use around::project_settings;
pub(crate) use calling::Calling;
pub(crate) use find::{Agents, Callee, Supplied};
pub use in_process::{Agent, Turn};
pub(crate) use installed::Program;
pub(crate) use program::{left_by, replay};
pub(crate) use stub::Stub;
