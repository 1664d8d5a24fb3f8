//! What every open place can do, be it a workspace or the user's checkout.

use super::port::Sited;
use super::records::Files;
use crate::git::TreeId;
use crate::suite::{Results, Watch};

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    Idle,
    OutputLimit,
    /// Loope ended it, since its output had said all that matters.
    Stopped,
    Cancelled,
}

/// What came of a shell command.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub exit: Exit,
    /// The part of its output that says most, such as the first error.
    pub excerpt: String,
}

impl Output {
    pub fn succeeded(&self) -> bool {
        self.exit == Exit::Code(0)
    }
}

/// What is wanted of a command, beside how it ends.
pub enum Listen<'a> {
    /// Its standard output.
    Stdout(&'a mut dyn FnMut(&[u8])),
    /// The results of the tests that it runs.
    Tests(&'a Watch),
}

/// What a step that should only read has written.
#[derive(Clone, Debug, Default)]
pub struct Undone {
    pub paths: Vec<String>,
    /// The tracked files among them that have new content.
    pub rewritten: Vec<String>,
    /// The tree with those rewritten files that the caller asked to keep, if there are any.
    pub kept: Option<TreeId>,
}

/// A folder in which steps work. Dropping the handle gives the folder back.
pub trait PlaceHandle: Sited {
    /// The tree that the folder held when Loope last looked.
    fn tree(&self) -> &TreeId;

    /// Where an agent's process starts.
    fn site(&mut self) -> Result<Self::Site, Self::Error>;

    /// Runs `command` with `sh`, once `check_jobs` lets it. The results are empty unless `listen`
    /// asks for them.
    fn run(
        &mut self,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Result<(Output, Results), Self::Error>;

    /// Puts the repositories that the `clone` setting names into the folder, outside the work.
    fn clone_references(&mut self) -> Result<(), Self::Error>;
}
