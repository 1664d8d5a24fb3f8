//! What the doctor finds.

use crate::agent::Dialect;

/// One thing that was looked at. `E` is the host's error.
#[derive(Clone, Debug, PartialEq)]
pub struct Examined<E> {
    pub name: String,
    /// Whether it is in order; `None` if it is only information.
    pub ok: Option<bool>,
    pub detail: String,
    pub symptom: Option<Symptom<E>>,
}

/// What is wrong, or could be better. `E` is the error of a thing that was tried.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Symptom<E> {
    /// Something was tried, and failed with this error.
    Failed(E),
    /// A program failed when it was asked for its version, or to shake hands.
    BrokenProgram,
    /// Git is older than Loope needs.
    OldGit,
    /// The project is a folder without git, so it has no branch to land on.
    NoRepository,
    /// Nothing can be written where the records go.
    RecordsNotWritable,
    /// Nothing can be written where the workspaces go.
    WorkspacesNotWritable,
    /// A built-in agent is not installed. That matters only if a run needs it.
    AgentNotInstalled,
    /// An agent is not logged in. That matters only if a run needs it.
    NotLoggedIn(Dialect),
    /// No check is set.
    NoChecks,
    /// A check calls a program that is not on `PATH`.
    MissingProgram(String),
    /// The project has dependencies, and no `setup` installs them.
    NoSetup {
        /// The command that the project's files suggest.
        suggested: String,
    },
    /// The sandbox does not work on this machine.
    NoSandbox,
    /// The sandbox works on this machine, and is switched off.
    SandboxOff,
}

impl<E> Examined<E> {
    pub(super) fn good(name: &str, detail: impl Into<String>) -> Self {
        Self { ok: Some(true), ..Self::note(name, detail) }
    }

    pub(super) fn bad(name: &str, detail: impl Into<String>, symptom: Symptom<E>) -> Self {
        Self { ok: Some(false), ..Self::remark(name, detail, symptom) }
    }

    /// Something that could be better, and keeps no run from starting.
    pub(super) fn remark(name: &str, detail: impl Into<String>, symptom: Symptom<E>) -> Self {
        Self { symptom: Some(symptom), ..Self::note(name, detail) }
    }

    pub(super) fn note(name: &str, detail: impl Into<String>) -> Self {
        Self { name: name.into(), ok: None, detail: detail.into(), symptom: None }
    }
}
