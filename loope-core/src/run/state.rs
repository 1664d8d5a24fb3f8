//! What a run's journal adds up to. `fold` builds it, and `questions` and `by_tree` read it.

use std::collections::BTreeMap;

use super::candidacy::Standing;
use super::comparison::Comparison;
use super::event::{Delivery, Halt};
use super::start::Start;
use crate::Usage;
use crate::git::TreeId;
use crate::proof::{CloneProof, GateResults};
use crate::record::{CommandRecord, Discarded, Finding, Landed, PullRequest, Request};
use crate::step::{CheckResult, Step};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// Its `settings` and `format` are those of the latest process that took the run up.
    pub start: Start,
    pub started_at_ms: u64,
    pub updated_at_ms: u64,
    /// When it got the settings that it has now.
    pub(crate) settings_at_ms: u64,
    /// Time spent working, less the gaps between processes.
    pub active_ms: u64,
    /// The latest tree.
    pub tree: TreeId,
    pub steps: Vec<Step>,
    /// What ran beside the steps, such as `setup`.
    pub(super) commands: Vec<CommandRecord>,
    pub findings: Vec<Finding>,
    pub usage: Usage,
    pub notes: Vec<String>,
    /// For a run in place: the files that checks have left in the checkout.
    pub strays: Vec<String>,

    /// Whether this process has its workspace.
    pub(super) prepared: bool,
    pub(super) setup_failure: Option<String>,
    pub(super) warm: Option<bool>,
    /// For a run in place: someone has edited the checkout, and no decision has followed yet.
    pub(super) has_drifted: bool,
    pub baseline: Option<Vec<CheckResult>>,
    /// Nothing that is established about one tree counts for another.
    pub(super) evidence: BTreeMap<TreeId, TreeEvidence>,
    /// The last step before the checks were reloaded. No check up to it counts.
    pub(super) checks_after: u32,

    pub(super) stages_passed: usize,
    /// The last step before the reviews were voided.
    pub(super) voided_after: u32,
    /// The last step before the latest message.
    pub(super) told_after: u32,

    /// What a person is being asked.
    pub asking: Option<Request>,
    /// What people have said yes to.
    pub granted: Vec<Request>,
    pub(super) said: Vec<Said>,
    /// How many messages it has taken from its inbox.
    pub told: usize,
    /// Whether a message has come since the implementer was last called.
    pub(super) has_unseen_message: bool,
    /// Whether a person has sent the work back since the latest turn was planned.
    pub(super) sent_back: bool,
    /// How many turns people have asked for, by sending the work back or by a message.
    pub(super) turns_asked_for: u32,
    pub(super) rejected: bool,

    /// The contract, if a person has written or edited it.
    pub(super) edited_contract: Option<String>,
    /// The last step before a person rejected the design. No design up to it counts.
    pub(super) design_after: u32,
    pub(super) rejected_design: Option<RejectedDesign>,

    pub halt: Option<Halt>,
    pub delivery: Option<Delivery>,
    /// Whether `delivery` answers the current `halt`.
    pub delivered: bool,
    pub(crate) learned: bool,
    pub stopped: bool,
    pub(super) stopped_at_ms: u64,
    pub landed: Option<Landed>,
    pub discarded: Option<Discarded>,
    pub pull_request: Option<PullRequest>,

    /// For a candidate: how its set has ended, unless the run has been taken up since.
    pub(crate) standing: Option<Standing>,
    /// The comparison of its set's candidates, if this run keeps that.
    pub(crate) comparison: Comparison,
}

/// What has been established about one tree, since the checks were last reloaded.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct TreeEvidence {
    /// The ids of the steps that check it, oldest first.
    pub(super) check_steps: Vec<u32>,
    pub(super) gates: GateResults,
    pub(super) clone: Option<CloneProof>,
}

/// Something that a person said to the run.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Said {
    /// A message, or the words that came with an approval.
    Message(String),
    /// They let an agent go on after its `question`, with or without a `reply`.
    Answer { question: String, reply: Option<String> },
    /// Why they wanted the design done again.
    AgainstADesign(String),
    /// Why they sent the work back. The run itself has that as a finding.
    AgainstTheWork(String),
}

/// The design that a person has had done again.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct RejectedDesign {
    pub(super) text: String,
    /// Whether `text` has that person's own edits.
    pub(super) is_edited: bool,
}
