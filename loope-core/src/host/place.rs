//! What every open place can do, be it a workspace or the user's checkout.

use std::time::Duration;

use super::port::Sited;
use super::records::Files;
use crate::git::TreeId;
use crate::suite::{Results, Watch};
use crate::text::bytes_text;

/// The most bytes that a step may print.
const OUTPUT_LIMIT: u64 = 1 << 30;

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

/// How a process with these limits ended, for a person.
pub fn exit_text(exit: Exit, timeout: Option<Duration>, idle: Option<Duration>) -> String {
    let seconds = |limit: Option<Duration>| limit.unwrap_or_default().as_secs_f64();
    match exit {
        Exit::Code(code) => format!("exit {code}"),
        Exit::Signal(signal) => format!("killed by signal {signal}"),
        Exit::TimedOut => format!("timed out after {}s", seconds(timeout)),
        Exit::Idle => format!("timed out after {}s without any output", seconds(idle)),
        Exit::OutputLimit => format!("printed more than {}", bytes_text(OUTPUT_LIMIT)),
        Exit::Stopped | Exit::Cancelled => "interrupted".into(),
    }
}

/// What came of a shell command.
#[derive(Clone, Debug, PartialEq)]
pub struct Output {
    pub exit: Exit,
    /// The part of its output that says most, such as the first error.
    pub excerpt: String,
    /// If its output shows that the sandbox denied it something: a sentence that names the path, and the
    /// setting that would allow it.
    pub denial: Option<String>,
    /// How long it ran, which leaves out its wait for other runs' checks.
    pub elapsed: Duration,
}

impl Output {
    pub fn new(exit: Exit, excerpt: String) -> Self {
        Self { exit, excerpt, denial: None, elapsed: Duration::ZERO }
    }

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

    /// Its `LOOPE_SLOT`, by which steps choose a port or a database.
    fn slot(&self) -> usize;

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
