//! What a person can do next about a run. The terminal and the board both ask here.

use super::{Cause, Point, ProofKind, Record, RunKind, StepRecord, StepStatus, StopReason};
use crate::Usage;

/// Something to do about a run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum NextStep {
    /// Stop it.
    Stop,
    /// Look at its steps.
    Show,
    /// Read its changes.
    ShowDiff,
    /// Look at the step with this id.
    ShowStep(u32),
    /// Resume it as it is.
    Resume,
    /// Resume it with a higher limit.
    ResumeWith(Raise),
    /// Resume it with this many `tries`, so that another candidate starts from the base.
    TryAfresh(u32),
    /// Bring its result into the checkout.
    Apply,
    /// Merge this branch.
    Merge(String),
    /// Read or change its design contract.
    EditContract,
    /// Start a run on its design contract.
    BuildContract,
    /// Let it go on.
    Approve,
    /// Answer its question.
    Answer,
    /// Send it back with a message.
    SendBack,
    /// End it.
    Reject,
    /// Start another run.
    RunAgain,
    /// Give the project its checks.
    Init,
    /// See whether real agents are ready.
    Doctor,
    /// Follow it as it works.
    Watch,
    /// Tell it something as it works.
    Tell,
    /// Resume it with a message, which grants a turn.
    Steer,
    /// Land it, or go on with the landing that it is for.
    Land,
    /// Open or update its pull request.
    PullRequest,
    /// Act on the comments and failed checks of its pull request.
    Address,
    /// Start a run from its result.
    FollowUp,
    /// Give the plan that it wrote to a batch.
    BuildPlan,
    /// Bring back its result, which was discarded.
    Restore,
}

/// A higher limit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Raise {
    /// The limit that was reached. Its name is that of the setting.
    pub limit: Cause,
    /// The new value, as a flag or a file takes it.
    pub value: String,
}

impl Raise {
    /// Twice what was used of `limit`, if that is a cap.
    pub(super) fn cap(limit: Cause, spent: &Usage, elapsed_ms: u64) -> Option<Self> {
        let value = match limit {
            Cause::MaxCost => (spent.cost_usd.unwrap_or(0.0) * 2.0).ceil().max(1.0).to_string(),
            Cause::MaxTokens => spent.total_tokens().saturating_mul(2).max(100_000).to_string(),
            Cause::MaxTime => doubled(elapsed_ms),
            _ => return None,
        };
        Some(Self { limit, value })
    }
}

/// Twice `ms`, in whole minutes.
fn doubled(ms: u64) -> String {
    format!("{}m", (ms / 1000).div_ceil(30).max(1))
}

/// Steps, each with a few words on what it is for.
type Steps = Vec<(NextStep, &'static str)>;

const DIFF: (NextStep, &str) = (NextStep::ShowDiff, "read the changes");
const FOLLOW_UP: (NextStep, &str) = (NextStep::FollowUp, "ask for more");
const PULL_REQUEST: (NextStep, &str) = (NextStep::PullRequest, "or in a pull request");

impl Record {
    /// What to do now, the likeliest first, each with a few words on what it is for.
    pub fn next_steps(&self) -> Vec<(NextStep, &'static str)> {
        use NextStep::{Restore, Stop, Tell, Watch};
        let is_its_set_working = self.set.as_ref().is_some_and(|set| set.outcome.is_none());
        let Some(reason) = self.stop_reason.filter(|_| !is_its_set_working) else {
            return vec![
                (Watch, "follow it"),
                (Tell, "steer it"),
                (Stop, "stop it; it can be resumed"),
            ];
        };
        if self.discarded.is_some() {
            return vec![(Restore, "bring it back")];
        }
        if let Some(steps) = self.to_get_its_set_going() {
            return steps;
        }
        let mut steps = self.after_stopping(reason);
        steps.extend(self.fresh_start().filter(|_| reason.is_stuck()));
        steps
    }

    fn after_stopping(&self, reason: StopReason) -> Steps {
        use NextStep::*;
        match reason {
            StopReason::Converged => self.after_converging(),
            StopReason::AwaitingApproval => self.while_waiting(),
            StopReason::Blocked => vec![(Steer, "have the implementer mend it"), DIFF],
            StopReason::Designed if self.kind == RunKind::Split => {
                vec![(EditContract, "read or change the plan"), (BuildPlan, "build it")]
            }
            StopReason::Designed => vec![(BuildContract, "build it")],
            StopReason::MaxIters => vec![(self.resumption(), "give it two more turns"), DIFF],
            StopReason::Budget => vec![(self.resumption(), "go on with a higher cap"), DIFF],
            StopReason::TimedOut => {
                let mut steps = vec![(self.resumption(), "try the step again with more time")];
                steps.extend(self.inspection("see how far it got"));
                steps
            }
            StopReason::StepFailed => self.after_a_failed_step(),
            StopReason::NoChange | StopReason::Stalled => {
                let mut steps = Vec::new();
                if let Some(turn) = self.steps.iter().rfind(|step| step.role.writes()) {
                    steps.push((ShowStep(turn.id), "read what the implementer said"));
                }
                steps.push((Steer, "go on with a hint"));
                steps
            }
            StopReason::Interrupted => vec![(self.resumption(), "go on from where it stopped")],
            StopReason::Rejected => vec![(RunAgain, "try again, saying more of what you want")],
        }
    }

    /// For a candidate whose set was cut short. Its own ending says little about what to do then.
    fn to_get_its_set_going(&self) -> Option<Steps> {
        let set = self.set_outcome().filter(|_| self.landed.is_none())?;
        let raise = set.cause.and_then(|cap| Raise::cap(cap, &set.usage, set.elapsed_ms));
        let resumption = raise.map_or(NextStep::Resume, NextStep::ResumeWith);
        let is_its_own = self.steps.iter().any(|step| Some(step) == set.failed_step.as_ref());
        match set.stop_reason {
            StopReason::Interrupted => Some(vec![(resumption, "go on from where it stopped")]),
            StopReason::Budget => Some(vec![(resumption, "go on with a higher cap"), DIFF]),
            StopReason::StepFailed if !is_its_own => {
                let raise = set.cause.and_then(|cause| self.raised(cause));
                let resumption = raise.map_or(NextStep::Resume, NextStep::ResumeWith);
                Some(vec![(resumption, "try again once that is put right"), DIFF])
            }
            _ => None,
        }
    }

    fn fresh_start(&self) -> Option<(NextStep, &'static str)> {
        let builds = self.kind == RunKind::Run && !self.in_place && !self.dry_run;
        let set = self.set_outcome();
        let is_wanted = self.landed.is_none() && set.is_none_or(|set| set.stop_reason.is_stuck());
        let tries = set.map_or(1, |set| set.tries).saturating_add(1);
        (builds && is_wanted)
            .then_some((NextStep::TryAfresh(tries), "or start afresh from the base"))
    }

    /// The same, right after the run was pushed.
    pub fn next_steps_after_a_push(&self) -> Vec<(NextStep, &'static str)> {
        if self.pull_request.as_ref().is_some_and(|it| it.url.is_some() && !it.merged) {
            vec![(NextStep::Address, "act on its comments and failed checks")]
        } else {
            Vec::new()
        }
    }

    /// Whether to resume it may get it further: it waits, was cut off, or has reached a limit.
    pub(crate) fn can_go_on(&self) -> bool {
        self.waiting.is_some() || self.stop_reason.is_none_or(StopReason::is_resumable)
    }

    fn after_converging(&self) -> Steps {
        use NextStep::{Doctor, Land, Show};
        if self.dry_run {
            return vec![(Show, "see the steps"), (Doctor, "check that real agents are ready")];
        }
        if self.is_whole_plan() && !self.has_landed_beyond_a_plan() {
            return vec![DIFF, (Land, "put the plan's commits on your branch"), PULL_REQUEST];
        }
        let is_a_task = self.plan.is_some() && !self.is_whole_plan();
        let is_a_landing = self.serves().is_some() && self.branch.is_none();
        let only_reviewed = self.kind == RunKind::Review && self.commit.is_none();
        match self.landed {
            Some(_) if is_a_task || is_a_landing => vec![DIFF],
            Some(_) => vec![DIFF, FOLLOW_UP],
            None if is_a_task => {
                vec![DIFF, (Land, "put them on its plan's branch; or run the batch again")]
            }
            None if self.lands.as_ref().is_some_and(|lands| lands.on_a_remote) => {
                vec![DIFF, (NextStep::PullRequest, "push it")]
            }
            None if is_a_landing => vec![DIFF, (Land, "finish the landing")],
            None if only_reviewed => vec![DIFF, (Land, "put its commits on your branch")],
            None => self.ways_to_hand_over(),
        }
    }

    fn ways_to_hand_over(&self) -> Steps {
        use NextStep::{Apply, Init, Land, Merge};
        let mut steps = vec![DIFF];
        // Work that was done in place is in the checkout already.
        if !self.in_place {
            if self.branch.is_some() && self.kind == RunKind::Review {
                steps.push((Land, "put the fix on the reviewed branch"));
            } else if self.branch.is_some() {
                steps.push((Land, "put them on your branch"));
            }
            let apply = (Apply, "bring them into your checkout");
            match &self.branch {
                // To push or merge the branch would also take any uncommitted work that the run
                // started from.
                Some(branch) if !self.base_uncommitted => {
                    let merge =
                        (Merge(branch.clone()), "or merge its branch, with no further proof");
                    steps.extend([PULL_REQUEST, apply, merge]);
                }
                _ => steps.push(apply),
            }
        }
        steps.push(FOLLOW_UP);
        if !self.evidence.items.iter().any(|proof| proof.kind == ProofKind::Check) {
            steps.push((Init, "set up checks, so that the next run is tested"));
        }
        steps
    }

    fn while_waiting(&self) -> Steps {
        use NextStep::{Answer, Approve, EditContract, Reject, SendBack};
        let mut steps = Vec::new();
        if self.stat.files > 0 {
            steps.push(DIFF);
        }
        let point = self.waiting.as_ref().map(|request| request.point);
        if point == Some(Point::Design) {
            steps.push((EditContract, "read or change the design"));
        }
        match point {
            Some(Point::Question) => steps.push((Answer, "answer, and go on")),
            Some(Point::Start | Point::Issue) => steps.push((Approve, "start")),
            _ => steps.extend([(Approve, "go on"), (SendBack, "send it back")]),
        }
        steps.push((Reject, "end the run"));
        steps
    }

    fn after_a_failed_step(&self) -> Steps {
        let mut steps = Vec::new();
        if self.cause == Some(Cause::MaxWait) {
            steps.push((self.resumption(), "wait until the provider's limit is reset"));
            steps.extend(self.inspection("see when that is"));
        } else {
            // `setup` is no step, and the outcome has its words already.
            if self.cause != Some(Cause::Setup) {
                steps.extend(self.inspection("see what went wrong"));
            }
            steps.push((self.resumption(), "try again once that is put right"));
        }
        steps
    }

    /// The last step that failed or timed out, or else the last step.
    fn troubled_step(&self) -> Option<&StepRecord> {
        let is_trouble = |status| matches!(status, StepStatus::Failed | StepStatus::TimedOut);
        self.steps.iter().rfind(|step| is_trouble(step.status)).or(self.steps.last())
    }

    fn inspection(&self, purpose: &'static str) -> Option<(NextStep, &'static str)> {
        Some((NextStep::ShowStep(self.troubled_step()?.id), purpose))
    }

    /// To resume it, with a higher limit if one has stopped it.
    fn resumption(&self) -> NextStep {
        let raise = self.cause.and_then(|limit| self.raised(limit));
        raise.map_or(NextStep::Resume, NextStep::ResumeWith)
    }

    fn raised(&self, limit: Cause) -> Option<Raise> {
        let value = match limit {
            Cause::MaxIters => self.iterations.saturating_add(2).to_string(),
            Cause::Timeout | Cause::IdleTimeout => {
                doubled(self.troubled_step().map_or(0, |step| step.elapsed_ms))
            }
            // No provider's limit lasts longer than a week.
            Cause::MaxWait => "168h".into(),
            _ => return Raise::cap(limit, &self.usage, self.elapsed_ms),
        };
        Some(Raise { limit, value })
    }
}
