//! What a tick came to, and where its files are.

use serde::{Deserialize, Serialize};

use super::score::Score;
use super::shape::Shape;
use crate::Role;
use crate::agent::answer::TickDecision;
use crate::git::TreeId;
use crate::host::Files;
use crate::proof::GateResults;
use crate::record::commit_message::commit_text;
use crate::record::loops::{TickOutcome, TickRecord};
use crate::step::{CheckResult, Step};
use crate::suite::Names;

/// How the last kept tree does. It is measured again when the commands change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Measured {
    pub checks: Vec<String>,
    pub score_cmd: Option<String>,
    pub failing: Vec<CheckResult>,
    pub best: Option<Score>,
    /// What followed the number in the score command's output, such as `ms`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// What stood around the number on its line, such as `loss`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<Shape>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Ticked {
    pub record: TickRecord,
    pub steps: Vec<Step>,
    /// The implementer's tree.
    pub tree: TreeId,
    pub measured: Option<Measured>,
    /// The kept tree's score, if this tick had to measure it.
    pub base_score: Option<f64>,
    pub better: bool,
    /// A step failed. The work may have been kept before that.
    pub failed: bool,
    /// Another tick would fail in the same way.
    pub hopeless: bool,
    /// If a cap cut it short: how long the loop would have worked before it could go on.
    pub needs_ms: u64,
    pub decision: TickDecision,
    pub question: String,
    pub next: Option<String>,
    /// What each check came to on `tree`, and those that do worse than on the kept tree.
    pub checked: Vec<CheckResult>,
    pub broken: Vec<CheckResult>,
    pub gates: GateResults,
    /// Why the checks that passed in a fresh clone say nothing about the work.
    pub(super) untested_in_a_clone: Option<String>,
    /// The failures that the implementer was shown.
    pub failing_output: String,
    pub notes: Vec<String>,
}

impl Ticked {
    /// Tick number `tick`, before its first step.
    pub(super) fn new(tick: u64, tree: TreeId, measured: Option<Measured>) -> Self {
        let (reason, summary) = Default::default();
        Self {
            record: TickRecord { tick, outcome: TickOutcome::Failed, reason, score: None, summary },
            steps: Vec::new(),
            tree,
            measured,
            base_score: None,
            better: false,
            failed: false,
            hopeless: false,
            needs_ms: 0,
            decision: TickDecision::Continue,
            question: String::new(),
            next: None,
            checked: Vec::new(),
            broken: Vec::new(),
            gates: GateResults::default(),
            untested_in_a_clone: None,
            failing_output: String::new(),
            notes: Vec::new(),
        }
    }

    /// What the implementer gave as the message for its commit.
    pub(super) fn summary(&self) -> Option<String> {
        commit_text(self.steps.first()?.answer()?.summary.as_ref()?)
    }

    /// The checks that fail on the kept tree.
    pub(super) fn failing(&self) -> impl Iterator<Item = &CheckResult> {
        self.measured.iter().flat_map(|measured| &measured.failing)
    }

    /// The tests that the work makes pass, in their original form.
    pub(super) fn fixed(&self) -> Names {
        let mut fixed = self.gates.summary(&self.checked).unwrap_or_default().fixed;
        // Where the kept tree's tests do not even build, each that passes now is fixed.
        let tests = self.checked.iter().filter_map(|check| check.tests.as_deref());
        tests.filter(|tests| tests.only_uncovers()).for_each(|tests| fixed.join(&tests.new));
        fixed
    }

    pub(super) fn best(&self) -> Option<Score> {
        self.measured.as_ref()?.best
    }
}

/// `outputs/tick<N>-…`.
pub fn files_of_tick(tick: u64) -> Files {
    Files::in_folder("outputs").of(&format!("tick{tick}"))
}

/// The word that a role's files carry.
pub(super) fn stem(role: Role) -> &'static str {
    match role {
        Role::Implementer => "implement",
        Role::Orchestrator => "orchestrate",
        _ => "verify",
    }
}
