//! The entries of a comparison of candidates, and what they add up to. They go into the journal of the
//! first candidate that is compared, after it has stopped, and are part of that journal's format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::agent::AgentRef;
use crate::git::TreeId;
use crate::host::Files;
use crate::proof::Crossing;
use crate::record::{CommandRecord, Disagreement, StepStatus};
use crate::step::{Report, Retry, Step, StepPlan};

/// In the folder of the run that keeps the comparison.
pub(crate) const FOLDER: &str = "comparison";

/// Where the reviewer's files go.
pub(crate) fn files_of(step: &Step) -> Files {
    Files::in_folder(format!("{FOLDER}/{}", step.plan.folder))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "part", rename_all = "snake_case")]
pub enum Comparing {
    /// These runs are compared, each with this tree. Nothing of an earlier comparison counts.
    Began {
        runs: Vec<(String, TreeId)>,
    },
    Crossed {
        crossed: Crossed,
        commands: Vec<CommandRecord>,
        /// With the time that it took to get the tree ready for them.
        elapsed_ms: u64,
    },
    /// A reviewer is to pick one. The entries up to `StepEnded` are about that step.
    Planned {
        step: StepPlan,
    },
    AttemptStarted {
        agent: Option<AgentRef>,
    },
    /// If `was_killed` is set, the process died during the attempt and `resume` wrote this entry. Its
    /// time then does not say how long the attempt took.
    AttemptEnded {
        report: Box<Report>,
        was_killed: bool,
    },
    Retrying {
        retry: Retry,
    },
    StepEnded {
        status: StepStatus,
        reason: String,
    },
    Decided(Choice),
}

/// What the tests of one run did on the source of another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Crossed {
    pub tests_of: String,
    pub source_of: String,
    pub found: Crossing,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choice {
    pub winner: String,
    /// Why it won, in a sentence.
    pub why: String,
    /// By run: the runs whose tests fail on its source.
    pub failed_by: BTreeMap<String, Vec<String>>,
    pub disagreements: Vec<Disagreement>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Comparison {
    pub runs: Vec<(String, TreeId)>,
    pub crossed: Vec<Crossed>,
    /// With those of earlier comparisons, since they were paid for.
    pub steps: Vec<Step>,
    earlier_steps: usize,
    pub choice: Option<Choice>,
    /// The time that its commands and its reviewers took.
    pub elapsed_ms: u64,
}

impl Comparison {
    /// The reviewer's step for the `runs` that are being compared.
    pub(crate) fn review(&self) -> Option<&Step> {
        self.steps.get(self.earlier_steps)
    }

    pub(super) fn fold(&mut self, part: &Comparing, at_ms: u64) {
        match (part, self.steps.last_mut()) {
            (Comparing::Began { runs }, _) => {
                self.runs.clone_from(runs);
                self.crossed.clear();
                self.earlier_steps = self.steps.len();
                self.choice = None;
            }
            (Comparing::Crossed { crossed, elapsed_ms, .. }, _) => {
                self.crossed.push(crossed.clone());
                self.elapsed_ms = self.elapsed_ms.saturating_add(*elapsed_ms);
            }
            (Comparing::Planned { step }, _) => self.steps.push(Step::new(step.clone())),
            (Comparing::AttemptStarted { agent }, Some(step)) => {
                step.begin_attempt(agent.clone(), at_ms);
            }
            (Comparing::AttemptEnded { report, was_killed }, Some(step)) => {
                let began_ms = step.attempts.last().map_or(at_ms, |it| it.started_at_ms);
                let ended_ms = if *was_killed { began_ms } else { at_ms };
                step.end_attempt((**report).clone(), ended_ms);
                self.elapsed_ms = self.elapsed_ms.saturating_add(ended_ms.saturating_sub(began_ms));
            }
            (Comparing::Retrying { retry }, Some(step)) => step.retry = Some(retry.clone()),
            (Comparing::StepEnded { status, reason }, Some(step)) => {
                step.status = Some(*status);
                step.reason.clone_from(reason);
            }
            (Comparing::Decided(choice), _) => self.choice = Some(choice.clone()),
            (_, None) => {}
        }
    }
}
