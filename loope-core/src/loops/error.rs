use crate::text::messages::no_room;
use crate::text::one_line;

/// Why something cannot be done with a standing loop.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum LoopError {
    /// A loop's name is that of a folder and part of a branch, so it has to be a plain word.
    #[error("`{}` cannot name a loop", one_line(name, 80))]
    BadName {
        /// The name as it was given.
        name: String,
    },
    /// The project has no git.
    #[error("a loop keeps its work on a git branch, and this folder has no git")]
    NoGit,
    /// The name of a new loop is taken.
    #[error("there is a loop {name} already")]
    Exists {
        /// The name.
        name: String,
    },
    /// The project has no loop of this name.
    #[error("there is no loop {}", one_line(name, 80))]
    NoSuchLoop {
        /// The name as it was given.
        name: String,
    },
    /// Another process is taking the loop's ticks.
    #[error("loop {name} is already running")]
    AlreadyRunning {
        /// The loop.
        name: String,
    },
    /// The loop has asked no question.
    #[error("loop {name} is not waiting for approval")]
    NotWaiting {
        /// The loop.
        name: String,
    },
    /// Every prompt carries all the answers that a loop was given, and there is no room for this one.
    #[error("loop {name} {}", no_room(*size, *left, *limit))]
    NoRoomForMessage {
        /// The loop.
        name: String,
        /// The bytes of the answer and its question.
        size: usize,
        /// The bytes that are left.
        left: usize,
        /// The most bytes of all its answers together.
        limit: usize,
    },
}

impl LoopError {
    /// Whether the request is at fault, rather than the state of things.
    pub fn is_usage(&self) -> bool {
        matches!(self, Self::BadName { .. } | Self::NoGit | Self::NoRoomForMessage { .. })
    }
}
