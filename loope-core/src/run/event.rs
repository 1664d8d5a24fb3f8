//! What the journal holds.
//!
//! This is a stored format. To add what an older release must not skip, raise
//! [`FORMAT`](super::FORMAT). Never change what a stored event means.

use serde::{Deserialize, Serialize};

use super::candidacy::Standing;
use super::comparison::Comparing;
use super::flat_start;
use super::start::Start;
use crate::agent::AgentRef;
use crate::agent::answer::Ruling;
use crate::git::{Branch, CommitId, TreeId};
use crate::place::Prepared;
use crate::proof::{Baseline, CloneProof, FlatGates, GateEnded};
use crate::record::{
    Cause, CommandRecord, DiffStat, Discarded, Finding, Landed, PullRequest, Request, StepStatus,
    StopReason,
};
use crate::settings::Settings;
use crate::step::{Report, Retry, StepPlan};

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
    #[serde(deserialize_with = "flat_start::read_any")]
    Started(Box<Start>),
    /// Another process takes the run up, with these settings, and tries the `reopen` steps again.
    Resumed {
        settings: Box<Settings>,
        reopen: Vec<u32>,
        /// When the last process was last seen to work, if it did not stop the run itself.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        died_at_ms: Option<u64>,
        /// Whether the checks, or what they run with, are other ones, so that their results no longer count.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_reloaded: bool,
        /// Whether the checks' results on the base no longer count.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        drops_baseline: bool,
        /// Whether the question that the run waits with is taken back.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        withdraws_question: bool,
    },
    Prepared(Prepared),
    BaselineTaken(Baseline),
    Planned {
        steps: Vec<StepPlan>,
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
    GateEnded(GateEnded),
    /// A gate has made one more of its tries, such as a mutant. This takes the place of its last entry.
    GateAdvanced(GateEnded),
    /// All gates at once. Only formats 1 and 2 have this.
    Gated(Box<FlatGates>),
    Cloned(CloneProof),
    /// What the last action ran beside its steps, such as `setup`.
    Ran {
        commands: Vec<CommandRecord>,
    },
    StagePassed {
        stage: usize,
    },
    /// No review so far counts, and the stages begin again.
    ReviewsVoided,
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
        /// Whether the implementer gets a turn beyond `max_iters` for it.
        #[serde(default)]
        grants_a_turn: bool,
        /// The stages from this one on review the work afresh.
        #[serde(default)]
        stage: usize,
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
    Discarded(Discarded),
    /// The result is no longer discarded.
    Restored,
    /// A run that began on its own is from now on the first of several candidates.
    OpenedASet,
    /// A part of the comparison of its set's candidates. The first that is compared keeps these.
    Comparing(Comparing),
    /// How its set has ended.
    Settled(Box<Standing>),
    /// What follows is in a newer format than the run began in. Older releases stop at this line.
    Upgraded {
        format: u32,
    },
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
