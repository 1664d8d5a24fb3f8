//! What the journal holds. This is a stored format: add to it, and never change a meaning.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Role;
use crate::agent::{AgentRef, Failure};
use crate::answer::{Answer, Ruling};
use crate::gates::Gate;
use crate::prompt::Custom;
use crate::record::{DiffStat, Finding, Request, RunKind, StepStatus, StopReason};
use crate::retry::Retry;
use crate::settings::Settings;
use crate::usage::Usage;

/// The format of `journal.jsonl` and `run.json`.
pub const FORMAT: u32 = 1;

/// One line of the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at_ms: u64,
    #[serde(flatten)]
    pub event: Event,
}

/// A decision or a result. Each is whole, so that a journal cut after any line still makes sense.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Started(Box<Start>),
    /// Another process takes the run up, with these limits, and tries the `reopen` steps again.
    Resumed {
        settings: Box<Settings>,
        reopen: Vec<u32>,
    },
    Prepared(Prepared),
    BaselineTaken(Baseline),
    Planned {
        steps: Vec<Plan>,
    },
    AttemptStarted {
        step: u32,
        agent: Option<AgentRef>,
    },
    AttemptEnded {
        step: u32,
        report: Box<Report>,
    },
    Retrying {
        step: u32,
        retry: Retry,
    },
    StepEnded {
        step: u32,
        status: StepStatus,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        reason: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        raised: Vec<Finding>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        rulings: Vec<Ruling>,
    },
    Gated(Box<Gate>),
    StagePassed {
        stage: usize,
    },
    Asked(Request),
    /// A person let the run go on. `contract` is the design as they left it.
    Approved {
        message: Option<String>,
        contract: Option<String>,
    },
    /// A person wants the design done again.
    Redesign {
        message: String,
    },
    /// A person wants another turn; the stages from `stage` on judge it.
    SentBack {
        finding: Finding,
        stage: usize,
    },
    Rejected,
    Halting(Halt),
    Delivered(Delivery),
    /// What the run's agents proposed for the project's memory has been considered.
    Learned {
        notes: Vec<String>,
    },
    Stopped,
}

/// Everything that a run is given.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Start {
    pub format: u32,
    pub id: String,
    /// Names this run's refs, since ids repeat among a repository's worktrees.
    pub key: String,
    pub kind: RunKind,
    pub requirement: String,
    /// The batch task that the run carries out.
    pub task: Option<String>,
    pub settings: Settings,
    pub base: Base,
    /// Where agents and checks work, relative to the project's top.
    pub folder: String,
    /// The project's additions to the role prompts, as they read at the start.
    pub prompts: BTreeMap<Role, Custom>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Base {
    pub commit: String,
    pub tree: String,
    /// Whether `commit` was made to hold uncommitted work.
    pub uncommitted: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Prepared {
    /// Whether build caches were there already. `None` in place.
    pub warm: Option<bool>,
    /// In place: the checkout's tree, if someone changed it while the run was not working.
    pub drifted_to: Option<String>,
    /// Why the workspace is not fit for use.
    pub failure: Option<String>,
    pub strays: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Baseline {
    pub checks: Vec<CheckResult>,
    pub strays: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckResult {
    pub command: String,
    pub passed: bool,
    pub cannot_start: bool,
    /// How it ended: `exit 1`, `timed out after 5s`.
    pub ending: String,
    /// The part of a failure's output that says what failed.
    pub excerpt: String,
}

/// A step, before it starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub id: u32,
    pub role: Role,
    /// `None` for a check.
    pub agent: Option<AgentRef>,
    pub folder: String,
    pub iteration: u32,
    /// The tree that the step starts from.
    pub tree: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<usize>,
    /// A check's place among the run's checks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<usize>,
}

/// How an attempt went.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub outcome: Outcome,
    #[serde(default)]
    pub usage: Usage,
    /// The tree that an implementer left, also when it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<String>,
    /// In place: files that a check wrote. They stay in the checkout and out of the result.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub strays: Vec<String>,
    /// Ignored files whose making or editing by an implementer was undone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Report {
    pub fn new(outcome: Outcome) -> Self {
        let (usage, tree, strays, dropped, notes) = Default::default();
        Self { outcome, usage, tree, strays, dropped, notes }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Answered(Box<Answered>),
    Checked(CheckResult),
    Failed(Failure),
}

impl Outcome {
    pub fn succeeded_commands(&self) -> &[String] {
        match self {
            Self::Answered(answered) => &answered.commands,
            Self::Checked(check) if check.passed => std::slice::from_ref(&check.command),
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Answered {
    pub answer: Answer,
    /// Shell commands that the agent's stream showed to succeed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<String>,
}

/// The decision to stop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Halt {
    pub reason: StopReason,
    pub detail: String,
    /// The tree to hand over.
    pub tree: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Delivery {
    pub tree: String,
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub stat: DiffStat,
    pub notes: Vec<String>,
}
