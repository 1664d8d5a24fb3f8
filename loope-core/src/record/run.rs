//! The record of one run.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::candidate::{Candidate, InSet};
use super::command::CommandRecord;
use super::evidence::Evidence;
use super::finding::Finding;
use super::handover::{Discarded, InPlan, Landed, Lands, PullRequest, Rechecks};
use super::issue::Issue;
use super::mutants::Mutants;
use super::named::named;
use super::named_tests::Tests;
use super::request::{Point, Request};
use super::step::{StepRecord, StepStatus};
use super::stop::{Cause, StopReason};
use crate::Usage;
use crate::ledger::Charge;

named! {
    /// What was asked of a run.
    #[derive(Default)]
    RunKind {
        /// The whole loop.
        #[default]
        Run = "run",
        /// A design contract alone.
        Design = "design",
        /// The checks and the review, of work that exists.
        Review = "review",
        /// The proof of another run's change, on a branch that has moved.
        Landing = "landing",
        /// A requirement divided into the tasks of a plan.
        Split = "split",
        /// The proof of a branch that a person has changed since its run ended, or of a loop's.
        Recheck = "recheck",
    }
}

impl RunKind {
    /// Whether the designer is its only agent.
    pub(crate) fn only_designs(self) -> bool {
        matches!(self, Self::Design | Self::Split)
    }
}

named! {
    /// Where a run or loop is.
    #[derive(Default)]
    Phase {
        /// The designer works.
        Design = "design",
        /// The implementer works.
        #[default]
        Implement = "implement",
        /// Checks, setup or gates run.
        Check = "check",
        /// A reviewer, verifier or orchestrator works.
        Review = "review",
        /// It waits for a person.
        NeedsYou = "needs_you",
        /// It ended well.
        Done = "done",
        /// It ended otherwise.
        Stopped = "stopped",
    }
}

/// The state of one run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Record {
    /// The version of this format.
    pub format: u32,
    /// Such as `0001-add-login`.
    pub id: String,
    /// What was asked of it.
    pub kind: RunKind,
    /// The requirement, whole.
    pub requirement: String,
    /// The issue that it, or the run that it builds on, is for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue: Option<Issue>,
    /// The batch task that it carries out.
    pub task: Option<String>,
    /// The name of the batch that started it as that task.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub batch: Option<String>,
    /// The plan that its task is part of, or that it reviews.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<InPlan>,
    /// Its place among several tries at the requirement, if it is one of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub set: Option<InSet>,
    /// All of those tries, itself included.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Candidate>,
    /// Whether `tree` passed every check and a review.
    pub converged: bool,
    /// Whether the run has checks, and they notice a fault in the change. If not, converged means
    /// reviewed but not tested.
    pub checked: bool,
    /// `None` while it works.
    pub stop_reason: Option<StopReason>,
    /// The limit or fault behind `stop_reason`, where there is one.
    #[serde(deserialize_with = "Cause::if_known")]
    pub cause: Option<Cause>,
    /// Why it stopped, in a sentence.
    pub detail: String,
    /// Where it is.
    pub phase: Phase,
    /// The agent of its latest step, else its implementer.
    pub agent: String,
    /// Every agent that has had a step.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<String>,
    /// Implementer turns so far.
    pub iterations: u32,
    /// The commit that it started from.
    pub base: String,
    /// Whether `base` is a commit that Loope made of uncommitted work.
    pub base_uncommitted: bool,
    /// The tree handed over, or the latest while it works.
    pub tree: String,
    /// The commit of `tree`.
    pub commit: Option<String>,
    /// The branch at `commit`. Dry runs, designs and folders without git have none.
    pub branch: Option<String>,
    /// The size of the change.
    pub stat: DiffStat,
    /// Whether it works in the checkout itself.
    pub in_place: bool,
    /// Whether its steps are confined by the sandbox.
    pub sandbox: bool,
    /// Whether its agents are stubs.
    pub dry_run: bool,
    /// Whether its workspace had build caches already. `None` without a workspace.
    pub warm: Option<bool>,
    /// Milliseconds since 1970.
    pub started_at_ms: u64,
    /// When it last did something.
    pub updated_at_ms: u64,
    /// When it stopped, if it has. To land or push it later does not change that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_at_ms: Option<u64>,
    /// Time spent working until then.
    pub elapsed_ms: u64,
    /// When a retry is due.
    pub wake_at_ms: Option<u64>,
    /// What a person is being asked.
    pub waiting: Option<Request>,
    /// Everything that reviews found.
    pub findings: Vec<Finding>,
    /// `None` if no check named its tests.
    pub tests: Option<Tests>,
    /// `None` if they are off, or the change has no line that could take one.
    pub mutants: Option<Mutants>,
    /// The changed source files in which the checks notice nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub untested_files: Vec<String>,
    /// Why to believe the outcome.
    pub evidence: Evidence,
    /// What else its user should know, such as writes that were undone.
    pub notes: Vec<String>,
    /// What the implementer says of the whole change, as a commit message. It is no evidence.
    pub summary: Option<String>,
    /// The run whose result it builds on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
    /// For a landing, what it is to land.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lands: Option<Lands>,
    /// For a recheck, whose branch it proves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rechecks: Option<Rechecks>,
    /// Where its change has landed.
    pub landed: Option<Landed>,
    /// Set while its result is discarded. Nothing lands, pushes, applies or builds on it then.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub discarded: Option<Discarded>,
    /// Where it, or the run that it builds on, was pushed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_request: Option<PullRequest>,
    /// What its unfinished step did last. Only `Project::up_to_date` fills this in.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<String>,
    /// The spend of all attempts.
    pub usage: Usage,
    /// What ran beside its steps: `setup`, and the checks for the base, gates, retries and clones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub commands: Vec<CommandRecord>,
    /// Its steps in order. A listing leaves them out.
    // This stays the last field: listings cut the JSON off here.
    pub steps: Vec<StepRecord>,
}

impl Record {
    /// Whether it is the review of a whole plan, whose result is that plan's branch.
    pub fn is_whole_plan(&self) -> bool {
        self.plan.is_some() && self.kind == RunKind::Review
    }

    /// Whether it has landed, and not just on the branch of its own plan.
    pub(crate) fn has_landed_beyond_a_plan(&self) -> bool {
        let plans_branch = self.plan.as_ref().map(|plan| &plan.branch);
        self.landed.as_ref().is_some_and(|landed| Some(&landed.branch) != plans_branch)
    }

    /// The name of the loop whose branch it rechecks, if it is such a recheck.
    pub(crate) fn rechecked_loop(&self) -> Option<&str> {
        self.rechecks.as_ref()?.loop_name.as_deref()
    }

    /// Whether both runs recheck the branch of one loop.
    pub(crate) fn rechecks_the_same_loop(&self, other: &Self) -> bool {
        self.rechecked_loop().is_some() && self.rechecked_loop() == other.rechecked_loop()
    }

    /// The run for whose sake it proves something, if it is a landing or a recheck of a run's branch.
    pub fn serves(&self) -> Option<&str> {
        let rechecked = self.rechecks.as_ref().and_then(|rechecks| rechecks.run.as_deref());
        rechecked.or(self.lands.as_ref().map(|lands| &*lands.run))
    }

    /// Whether it waits for a person to read its `requirement`, which a stranger wrote.
    pub fn waits_on_its_issue(&self) -> bool {
        self.waiting.as_ref().is_some_and(|request| request.point == Point::Issue)
    }

    /// False while it works, and for a run that was cut off or rejected.
    pub(crate) fn is_fit_to_publish(&self) -> bool {
        !matches!(self.stop_reason, None | Some(StopReason::Rejected | StopReason::Interrupted))
    }

    /// The exit code of `loope run`.
    pub fn exit_code(&self) -> u8 {
        self.stop_reason.unwrap_or(StopReason::Interrupted).exit_code()
    }

    /// Each agent call that counts as spent. A dry run has none, since its agents are stubs.
    pub fn charges(&self) -> impl Iterator<Item = &Charge> {
        let reviews = self.set.iter().flat_map(|set| &set.reviews);
        self.steps.iter().chain(reviews).filter(|_| !self.dry_run).flat_map(|step| &step.attempts)
    }

    /// The step of its latest iteration that is working, or that was ended before it had finished.
    pub fn unfinished_step(&self) -> Option<&StepRecord> {
        use StepStatus::{Interrupted, OverBudget, Running, TimedOut};
        if self.converged {
            return None;
        }
        let mut latest = self.steps.iter().filter(|step| step.iteration == self.iterations);
        latest.rfind(|step| matches!(step.status, Running | TimedOut | OverBudget | Interrupted))
    }

    /// Whether an attempt may have spent more than is on record.
    pub fn was_cut_off(&self) -> bool {
        self.steps.iter().any(|step| step.status == StepStatus::Interrupted)
    }

    /// Fills in what a record that was stored by an earlier release lacks.
    pub fn migrated(self) -> Self {
        let cause = self.cause.or_else(|| Cause::of_unmarked(self.stop_reason?, &self.detail));
        Self { cause, ..self }
    }

    /// Marks it as interrupted. That is how a run is listed whose process died before it stopped.
    pub fn mark_dead(&mut self) {
        self.stop_reason = Some(StopReason::Interrupted);
        self.cause = Some(Cause::Died);
        self.detail = "its process ended before the run did".into();
        self.phase = Phase::Stopped;
        self.wake_at_ms = None;
        for step in self.steps.iter_mut().filter(|step| step.status == StepStatus::Running) {
            step.status = StepStatus::Interrupted;
        }
    }
}

/// The size of a change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct DiffStat {
    /// Files changed.
    pub files: u64,
    /// Lines added.
    pub added: u64,
    /// Lines removed.
    pub removed: u64,
}

impl fmt::Display for DiffStat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.files == 1 { "" } else { "s" };
        write!(f, "{} file{plural}, +{} -{}", self.files, self.added, self.removed)
    }
}
