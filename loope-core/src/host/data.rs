//! What a host is asked, and what it reports.

use serde::{Deserialize, Serialize};

use crate::agent::{AgentRef, Decoded, Dialect, Failure, Reply};
use crate::git::{CommitId, TreeId};
use crate::record::Stop;
use crate::suite::Watch;
use crate::{Role, Usage};

/// The time, and what else comes from outside the work.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Now {
    pub ms: u64,
    pub cancelled: bool,
    /// Set once a cap that is shared with other runs is reached.
    pub shared_cap: Option<Stop>,
    /// US dollars that are left under a shared cap.
    pub shared_cost_left: Option<f64>,
    /// Agents that other runs found at their usage limit, and until when.
    pub limited: Vec<(AgentRef, u64)>,
}

/// Where a step works.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Checkout,
    Workspace,
}

/// Who is about to work in a place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Visitor {
    /// Finds the work so far staged, on top of the base.
    Agent,
    /// Finds it committed, as in a clone of the result.
    Command,
}

/// What a step that should only read has written.
#[derive(Clone, Debug, Default)]
pub struct Undone {
    pub paths: Vec<String>,
    /// The tracked files among them that have new content.
    pub rewritten: Vec<String>,
    /// The tree with those of the rewritten files that were to be kept, if there are any.
    pub kept: Option<TreeId>,
}

/// What came of bringing a workspace's dependencies and build up to its tree.
#[derive(Clone, Debug, Default)]
pub struct Installed {
    /// How `setup` ended and what it said, if it failed.
    pub failure: Option<(Exit, String)>,
    pub notes: Vec<String>,
}

/// Where the installed dependencies that checks find in a workspace came from, `setup` apart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dependencies {
    /// Folders that `copy` brought from the checkout.
    pub copied: Vec<String>,
    /// The other folders.
    pub cached: Vec<String>,
    /// The user's Python, whose packages the checks see.
    pub python: Option<String>,
    /// Paths outside the project that the workspace has links to.
    pub beside: Vec<String>,
    /// The files there that changed during a turn.
    pub edited_beside: Vec<String>,
    /// Whether an agent has added to them or edited them.
    pub touched: bool,
}

/// How much of a file a change touches.
#[derive(Clone, Debug, PartialEq)]
pub struct Extent {
    pub path: String,
    /// Where it was, if it was renamed.
    pub from: Option<String>,
    /// Lines added and removed; `None` if it is binary.
    pub lines: Option<(u64, u64)>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prepared {
    /// Whether build caches were there already. `None` in place.
    pub warm: Option<bool>,
    /// In place: the checkout's tree, if someone changed it while the run was not working.
    pub drifted_to: Option<TreeId>,
    /// Why the workspace is not fit for use.
    pub failure: Option<String>,
    pub strays: Vec<String>,
    pub notes: Vec<String>,
}

/// Where a step's files go.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Files {
    /// Relative to the run's or loop's folder.
    pub folder: String,
    /// Starts each file's name, where steps share a folder.
    pub prefix: String,
}

impl Files {
    pub fn in_folder(folder: impl Into<String>) -> Self {
        Self { folder: folder.into(), prefix: String::new() }
    }

    /// The same folder, with `word` added to the prefix.
    pub fn of(&self, word: &str) -> Self {
        Self { folder: self.folder.clone(), prefix: format!("{}{word}-", self.prefix) }
    }
}

/// What is wanted of a command, beside how it ends.
pub enum Listen<'a> {
    /// Its standard output.
    Stdout(&'a mut dyn FnMut(&[u8])),
    /// The results of the tests that it runs.
    Tests(&'a Watch),
}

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

/// What is known of an agent before it is called.
#[derive(Clone, Debug)]
pub struct Profile {
    pub dialect: Dialect,
    pub context_window: u64,
    /// A variable that is set, and can make it bill an API key instead of a subscription.
    pub billed_key: Option<&'static str>,
}

/// One call of an agent.
#[derive(Clone, Debug)]
pub struct Call {
    pub step: u32,
    pub role: Role,
    pub agent: AgentRef,
    pub read_only: bool,
    pub wants_verdict: bool,
    pub prompt: String,
    pub files: Files,
    pub cost_cap: Option<f64>,
}

/// What came of a [`Call`].
#[derive(Clone, Debug)]
pub struct Called {
    pub decoded: Decoded,
    pub exit: Exit,
    /// Whether the answer was complete while the agent was still running.
    pub answered_in_time: bool,
}

impl Called {
    /// For an agent that is no program, or a program that never started.
    pub fn without_stream(result: Result<Reply, Failure>, usage: Usage, exit: Exit) -> Self {
        let decoded = Decoded::new(result, usage);
        Self { decoded, exit, answered_in_time: false }
    }

    /// For a call that could not be made.
    pub fn refused(failure: Failure) -> Self {
        Self::without_stream(Err(failure), Usage::default(), Exit::Stopped)
    }
}

/// Ignored files that a step wrote.
#[derive(Clone, Debug, Default)]
pub struct Ignored {
    /// New ones. They have been taken out of a workspace, and stay in the checkout.
    pub made: Vec<String>,
    /// Copied ones whose edits were undone.
    pub restored: Vec<String>,
}

/// What an implementer's turn left.
#[derive(Clone, Debug, Default)]
pub struct Edits {
    pub tree: TreeId,
    pub ignored: Ignored,
    /// How the copies of the small ignored files are named, if there are any.
    pub ignored_kept_as: Option<String>,
    /// Submodules with edits, which no tree can hold.
    pub submodules: Vec<String>,
    /// The file that has those edits, once a workspace is rid of them.
    pub submodules_kept_in: String,
    /// Files that git cannot store, each with the reason.
    pub refused: Vec<String>,
    /// How their copies are named, once a workspace is rid of them.
    pub refused_kept_as: String,
    /// Entries that left the user's stash meanwhile.
    pub unstashed: Vec<CommitId>,
    /// Files in the checkout that changed while an agent in a workspace used the checkout's path.
    pub in_checkout: Vec<String>,
    /// Files beside the project that changed meanwhile, of those that the workspace has links to.
    pub beside: Vec<String>,
}
