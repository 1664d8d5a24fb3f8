//! What a person can do next about a run. The terminal and the board both ask here.

use super::{Cause, Point, ProofKind, Record, RunKind, StepStatus, StopReason};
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
    /// Start a run from its result.
    FollowUp,
    /// Give the plan that it wrote to a batch.
    BuildPlan,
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

/// In whole minutes.
fn doubled(ms: u64) -> String {
    format!("{}m", (ms / 1000).div_ceil(30).max(1))
}

impl Record {
    /// What to do now, the likeliest first, each with a few words on what it is for.
    pub fn next_steps(&self) -> Vec<(NextStep, &'static str)> {
        use NextStep::*;
        let diff = Some((ShowDiff, "read the changes"));
        let again = Some((RunAgain, "try again, saying more of what you want"));
        let is_trouble = |status| matches!(status, StepStatus::Failed | StepStatus::TimedOut);
        let step = self.steps.iter().rfind(|step| is_trouble(step.status)).or(self.steps.last());
        let inspect = |purpose| step.map(|step| (ShowStep(step.id), purpose));
        let raise = self.cause.and_then(|limit| match limit {
            Cause::MaxIters => {
                Some(Raise { limit, value: self.iterations.saturating_add(2).to_string() })
            }
            Cause::Timeout | Cause::IdleTimeout => {
                Some(Raise { limit, value: doubled(step.map_or(0, |step| step.elapsed_ms)) })
            }
            // No provider's limit lasts longer than a week.
            Cause::MaxWait => Some(Raise { limit, value: "168h".into() }),
            _ => Raise::cap(limit, &self.usage, self.elapsed_ms),
        });
        let resume = |purpose| Some((raise.map_or(Resume, ResumeWith), purpose));
        let Some(reason) = self.stop_reason else {
            return vec![
                (Watch, "follow it"),
                (Tell, "steer it"),
                (Stop, "stop it; it can be resumed"),
            ];
        };
        let both = self.landed.as_ref().zip(self.plan.as_ref());
        let has_left_its_plan = both.is_some_and(|(landed, plan)| landed.branch != plan.branch);
        let steps = match reason {
            StopReason::Converged if self.dry_run => vec![
                Some((Show, "see the steps")),
                Some((Doctor, "check that real agents are ready")),
            ],
            StopReason::Converged if self.is_whole_plan() && !has_left_its_plan => vec![
                diff,
                Some((Land, "put the plan's commits on your branch")),
                Some((PullRequest, "or in a pull request")),
            ],
            StopReason::Converged if self.plan.is_some() && self.landed.is_none() => {
                vec![diff, Some((Land, "put them on its plan's branch; or run the batch again"))]
            }
            StopReason::Converged if self.plan.is_some() && !self.is_whole_plan() => vec![diff],
            StopReason::Converged if self.landed.is_some() => {
                vec![diff, self.lands.is_none().then_some((FollowUp, "ask for more"))]
            }
            StopReason::Converged if self.lands.is_some() => {
                vec![diff, Some((Land, "finish the landing"))]
            }
            StopReason::Converged if self.commit.is_none() && self.kind == RunKind::Review => {
                vec![diff]
            }
            StopReason::Blocked => vec![Some((Steer, "have the implementer mend it")), diff],
            StopReason::Converged => {
                // A merge would also commit the uncommitted work that the run started from.
                let merge =
                    self.branch.clone().filter(|_| !self.in_place && !self.base_uncommitted);
                vec![
                    diff,
                    (self.branch.is_some() && !self.in_place).then_some((
                        Land,
                        if self.kind == RunKind::Review {
                            "put the fix on the reviewed branch"
                        } else {
                            "put them on your branch"
                        },
                    )),
                    merge.is_some().then_some((PullRequest, "or in a pull request")),
                    (!self.in_place).then_some((Apply, "bring them into your checkout")),
                    merge.map(|branch| {
                        (Merge(branch), "or merge its branch, with no further proof")
                    }),
                    Some((FollowUp, "ask for more")),
                    (!self.evidence.items.iter().any(|proof| proof.kind == ProofKind::Check))
                        .then_some((Init, "set up checks, so that the next run is tested")),
                ]
            }
            StopReason::Designed if self.kind == RunKind::Split => {
                vec![Some((EditContract, "read or change the plan")), Some((BuildPlan, "build it"))]
            }
            StopReason::Designed => vec![Some((BuildContract, "build it"))],
            StopReason::MaxIters => vec![resume("give it two more turns"), diff],
            StopReason::TimedOut => {
                vec![resume("try the step again with more time"), inspect("see how far it got")]
            }
            StopReason::Budget => vec![resume("go on with a higher cap"), diff],
            StopReason::StepFailed if self.cause == Some(Cause::MaxWait) => {
                vec![
                    resume("wait until the provider's limit is reset"),
                    inspect("see when that is"),
                ]
            }
            StopReason::StepFailed => {
                vec![inspect("see what went wrong"), resume("try again once that is put right")]
            }
            StopReason::NoChange | StopReason::Stalled => {
                let turn = self.steps.iter().rfind(|step| step.role.writes());
                vec![
                    turn.map(|turn| (ShowStep(turn.id), "read what the implementer said")),
                    Some((Steer, "go on with a hint")),
                ]
            }
            StopReason::AwaitingApproval => {
                let point = self.waiting.as_ref().map(|request| request.point);
                let has_work = !matches!(point, Some(Point::Question | Point::Start));
                vec![
                    diff.filter(|_| self.stat.files > 0),
                    (point == Some(Point::Design))
                        .then_some((EditContract, "read or change the design")),
                    Some(match point {
                        Some(Point::Question) => (Answer, "answer, and go on"),
                        Some(Point::Start) => (Approve, "start"),
                        _ => (Approve, "go on"),
                    }),
                    has_work.then_some((SendBack, "send it back")),
                    Some((Reject, "end the run")),
                ]
            }
            StopReason::Interrupted => vec![resume("go on from where it stopped")],
            StopReason::Rejected => vec![again],
        };
        steps.into_iter().flatten().collect()
    }
}
