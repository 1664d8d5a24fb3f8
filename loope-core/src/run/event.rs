//! What the journal holds. This is a stored format: add to it, and never change a meaning.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::origins::{Earlier, Merge};
use crate::Role;
use crate::agent::AgentRef;
use crate::agent::answer::Ruling;
use crate::git::{Base, Branch, CommitId, TreeId};
use crate::host::Prepared;
use crate::project::Outline;
use crate::proof::{Baseline, Gate};
use crate::record::report::title;
use crate::record::{
    Cause, DiffStat, Finding, InPlan, Landed, PullRequest, Request, RunKind, StepStatus, StopReason,
};
use crate::settings::Settings;
use crate::step::{Outcome, Plan, Report, Retry};
use crate::text::head;

/// The newest format of `journal.jsonl` and `run.json`. A run is stored in the oldest that can hold
/// it, so that a release refuses just those runs that it would get wrong.
pub const FORMAT: u32 = 2;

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
        /// When the last process was last seen to work, if it did not stop the run itself.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        died_at_ms: Option<u64>,
        /// Whether the checks or `setup` are other ones, so that their results no longer count.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_reloaded: bool,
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
        /// The contract, if they have edited it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        contract: Option<String>,
    },
    /// A person wants another turn; the stages from `stage` on judge it.
    SentBack {
        finding: Finding,
        stage: usize,
        /// The contract, if they have edited it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        contract: Option<String>,
    },
    Rejected,
    /// The next message in the run's inbox. The implementer has to see it.
    Told {
        message: String,
    },
    Halting(Halt),
    Delivered(Delivery),
    /// What the run's agents proposed for the project's memory has been considered.
    Learned {
        notes: Vec<String>,
    },
    Stopped,
    /// What has become of a stopped run's result.
    Landed(Landed),
    Pushed(PullRequest),
    /// What follows needs a newer format than the run began in. Older readers stop at this line.
    Upgraded {
        format: u32,
    },
}

impl Start {
    /// Whether it begins with a turn of the implementer's, and not with the checks.
    pub(super) fn begins_with_a_turn(&self) -> bool {
        self.kind == RunKind::Run || self.merge.as_ref().is_some_and(|it| !it.conflicts.is_empty())
    }

    /// The branch that its result is meant for, if that is not just the current one.
    pub fn destination(&self) -> Option<&str> {
        let plan = self.plan.as_ref().filter(|_| self.kind == RunKind::Run);
        plan.map(|plan| &*plan.branch).or(self.reviewed.as_deref())
    }

    /// What the run's id is made from. With a task's id in it, its branch differs between shards.
    pub fn name(&self) -> String {
        let kind =
            matches!(self.kind, RunKind::Review | RunKind::Landing).then(|| self.kind.as_str());
        let has_front_matter =
            ["---", "+++", "<!--"].iter().any(|it| self.requirement.starts_with(it));
        let title = has_front_matter.then(|| title(&self.requirement));
        let words = title.as_deref().unwrap_or(head(&self.requirement, 1_000));
        let parts = self.task.as_deref().or(kind).into_iter().chain([words]);
        parts.collect::<Vec<_>>().join(" ")
    }
}

impl Event {
    /// The oldest format whose readers would carry this out rightly. An event that a release lacks
    /// gets an arm here.
    pub fn format(&self) -> u32 {
        match self {
            Self::Started(start) if start.given.is_some() || !start.earlier.is_empty() => 2,
            Self::Started(start) if start.plan.is_some() || !start.context.is_empty() => 2,
            Self::Started(start) if start.kind == RunKind::Split => 2,
            Self::Started(start) => start.settings.format(),
            Self::Resumed { is_reloaded: true, .. } | Self::Told { .. } => 2,
            Self::Landed(_) | Self::Pushed(_) => 2,
            Self::Redesign { contract: Some(_), .. } | Self::SentBack { contract: Some(_), .. } => {
                2
            }
            Self::Resumed { settings, .. } => settings.format(),
            Self::Gated(gate) if gate.untested().is_some() || gate.has_doubts_by_name() => 2,
            Self::AttemptEnded { report, .. } => match &report.outcome {
                Outcome::Checked(check) if report.tree.is_some() || check.excuse.is_some() => 2,
                Outcome::Answered(it) if it.next_part.is_some() || !it.unseen.is_empty() => 2,
                _ => 1,
            },
            _ => 1,
        }
    }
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
    /// Work that exists already: its tree, and the commit that the result goes on top of.
    pub given: Option<Base>,
    /// The local branch that it reviews.
    pub reviewed: Option<String>,
    /// Whether the implementer gets no turn unless a person asks for one.
    pub only_judges: bool,
    /// The runs that it builds on, oldest first.
    pub earlier: Vec<Earlier>,
    pub merge: Option<Merge>,
    /// The pull request that the earlier runs are in, and what its people and its CI have said.
    pub pull_request: Option<PullRequest>,
    pub feedback: String,
    /// With `signoff`, the user's name and address.
    pub signer: Option<String>,
    /// What its batch's file says around its task, and what the tasks before it did.
    pub context: String,
    pub plan: Option<InPlan>,
    /// Where the plan starts whose commits go wherever this run's result goes.
    pub plan_base: Option<CommitId>,
    /// The tests and files about which doubts were waived in the runs that it proves again.
    pub accepted: Vec<String>,
}

impl Start {
    pub fn outline(&self) -> Outline<'_> {
        let design_only = self.kind.only_designs();
        let agents = self.settings.agents(design_only);
        let mut outline = Outline::new(
            &self.settings,
            &self.requirement,
            agents,
            self.settings.readers(design_only),
        );
        outline.agents.retain(|agent| !self.only_judges || outline.readers.contains(agent));
        outline.commands.retain(|(what, _)| !design_only || *what != "check");
        Outline { folder: Some(&self.folder), ..outline }
    }
}

/// A project's change to one role's instructions.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Custom {
    pub extend: Option<String>,
    pub replace: Option<String>,
}

/// The decision to stop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Halt {
    pub reason: StopReason,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "Cause::if_known")]
    pub cause: Option<Cause>,
    pub detail: String,
    /// The tree to hand over.
    pub tree: TreeId,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Delivery {
    pub tree: TreeId,
    pub commit: Option<CommitId>,
    pub branch: Option<Branch>,
    pub stat: DiffStat,
    pub notes: Vec<String>,
}
