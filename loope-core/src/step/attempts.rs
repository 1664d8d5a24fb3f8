//! A step is its attempts, and what they came to.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::report::{Answered, CheckResult, Outcome, Report};
use super::retry::{self, Failed, Retry};
use crate::Role;
use crate::agent::answer::{Answer, Verdict};
use crate::agent::{AgentRef, Failure, FailureKind};
use crate::git::{CommitId, TreeId};
use crate::host::Learning;
use crate::ledger::Charge;
use crate::record::{Cause, StepRecord, StepStatus};
use crate::settings::Settings;
use crate::tasks::plan_text;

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
    pub tree: TreeId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<usize>,
    /// A check's place among the checks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub plan: Plan,
    pub attempts: Vec<Attempt>,
    /// `None` while the step is open.
    pub status: Option<StepStatus>,
    pub reason: String,
    /// The next attempt, once it has been decided on.
    pub retry: Option<Retry>,
    /// Attempts before this index are dealt with: a person resumed the step or answered it.
    settled: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    pub agent: Option<AgentRef>,
    pub started_at_ms: u64,
    pub ended_at_ms: u64,
    /// `None` while it runs, or if its process died.
    pub report: Option<Report>,
}

/// What an answer must have, or the agent is asked once more.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Owed {
    Nothing,
    Contract,
    Tasks,
    Verdict,
    Score,
    /// A verdict or a score, on a tick that has been measured.
    Opinion,
}

/// What a step's latest attempt came to.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Judged<'a> {
    Answered(&'a Answer),
    Retry(Retry),
    /// A check has its result, or an agent has failed for good.
    Ended(StepStatus, String),
}

impl Owed {
    /// Whether the answer has what is owed, and does not wait for a person.
    pub(super) fn is_met(self, answer: &Answer) -> bool {
        let asks = answer.question.is_some() && !matches!(self, Self::Score | Self::Opinion);
        self.lacking(answer).is_none() && (!asks || answer.verdict == Some(Verdict::Block))
    }

    fn lacking(self, answer: &Answer) -> Option<String> {
        let (what, is_there) = match self {
            Self::Nothing => return None,
            Self::Tasks => {
                let fault =
                    plan_text("", &answer.tasks).err().filter(|_| answer.question.is_none());
                return fault.map(|fault| format!("usable {fault}"));
            }
            Self::Contract => ("design contract", !answer.prose().is_empty()),
            Self::Verdict => ("clear verdict", answer.verdict.is_some()),
            Self::Score => {
                ("score", answer.score.is_some() || answer.verdict == Some(Verdict::Block))
            }
            Self::Opinion => ("clear verdict", answer.verdict.is_some() || answer.score.is_some()),
        };
        // A question puts off a contract or a verdict, but nobody waits for a tick's score.
        let asks = answer.question.is_some() && !matches!(self, Self::Score | Self::Opinion);
        (!is_there && !asks).then(|| what.into())
    }
}

impl Attempt {
    fn outcome(&self) -> Option<&Outcome> {
        Some(&self.report.as_ref()?.outcome)
    }

    pub(crate) fn answered(&self) -> Option<&Answered> {
        let Outcome::Answered(answered) = self.outcome()? else { return None };
        Some(answered)
    }

    pub fn answer(&self) -> Option<&Answer> {
        Some(&self.answered()?.answer)
    }

    /// Whether it judged a part of the diff that is not the last.
    fn is_part(&self) -> bool {
        self.answered().is_some_and(|answered| answered.next_part.is_some())
    }

    pub fn failure(&self) -> Option<&Failure> {
        let Outcome::Failed(failure) = self.outcome()? else { return None };
        Some(failure)
    }
}

impl Step {
    pub(crate) fn new(plan: Plan) -> Self {
        let (attempts, reason) = Default::default();
        Self { plan, attempts, status: None, reason, retry: None, settled: 0 }
    }

    pub(crate) fn begin_attempt(&mut self, agent: Option<AgentRef>, at_ms: u64) {
        self.retry = None;
        self.attempts.push(Attempt {
            agent,
            started_at_ms: at_ms,
            ended_at_ms: at_ms,
            report: None,
        });
    }

    pub(crate) fn end_attempt(&mut self, report: Report, at_ms: u64) {
        if let Some(attempt) = self.attempts.last_mut() {
            attempt.report = Some(report);
            // One whose process died has its end already.
            if attempt.ended_at_ms == attempt.started_at_ms {
                attempt.ended_at_ms = at_ms;
            }
        }
    }

    /// Gives the step a fresh start, with all of its retries.
    pub(crate) fn reopen(&mut self) {
        (self.status, self.retry, self.settled) = (None, None, self.attempts.len());
        self.reason.clear();
    }

    /// `None` if the step is due an attempt.
    pub(crate) fn judge(&self, owed: Owed, settings: &Settings) -> Option<Judged<'_>> {
        let attempts = self.attempts.get(self.settled..).filter(|_| self.retry.is_none())?;
        // Each part of a diff is due an attempt, and has retries of its own.
        let attempts = attempts.rsplit(Attempt::is_part).next()?;
        let lacking = match attempts.last()?.outcome()? {
            Outcome::Checked(check) if check.passed => {
                return Some(Judged::Ended(StepStatus::Passed, String::new()));
            }
            Outcome::Checked(check) => {
                return Some(Judged::Ended(StepStatus::Failed, check.ending.clone()));
            }
            Outcome::Answered(answered) => match owed.lacking(&answered.answer) {
                Some(what) => what,
                None => return Some(Judged::Answered(&answered.answer)),
            },
            Outcome::Failed(_) => String::new(),
        };
        let unclear = Failure::new(FailureKind::NoVerdict, format!("the answer has no {lacking}"));
        // A check has no agent. It fails in this way only by an interrupt, and is then due again.
        let failures: Vec<_> = (attempts.iter())
            .filter_map(|attempt| {
                let failure = attempt.failure().unwrap_or(&unclear);
                Some(Failed { agent: attempt.agent.as_ref()?, failure, at_ms: attempt.ended_at_ms })
            })
            .collect();
        let (last, earlier) = failures.split_last()?;
        let status = match self.cause() {
            Cause::Timeout | Cause::IdleTimeout => StepStatus::TimedOut,
            Cause::MaxCost => StepStatus::OverBudget,
            _ => StepStatus::Failed,
        };
        let retry = retry::after(*last, earlier, settings);
        Some(retry.map_or_else(|reason| Judged::Ended(status, reason), Judged::Retry))
    }

    /// Whether its agent has failed for good. A check that fails has only given its result.
    pub(crate) fn has_failed(&self) -> bool {
        use StepStatus::{Failed, OverBudget, TimedOut};
        matches!(self.status, Some(Failed | OverBudget | TimedOut)) && self.check().is_none()
    }

    /// Why an agent's step failed, given that it did.
    pub(crate) fn cause(&self) -> Cause {
        match self.attempts.last().and_then(Attempt::failure).map(|failure| failure.kind) {
            Some(FailureKind::TimedOut) => Cause::Timeout,
            Some(FailureKind::Idle) => Cause::IdleTimeout,
            Some(FailureKind::Budget) => Cause::MaxCost,
            Some(FailureKind::UsageLimit | FailureKind::Overloaded) => Cause::MaxWait,
            Some(FailureKind::Login) => Cause::Login,
            _ => Cause::Agent,
        }
    }

    pub fn answer(&self) -> Option<&Answer> {
        self.attempts.last()?.answer()
    }

    /// The answer so far, if the diff is judged in parts and some are left.
    pub(super) fn last_part(&self) -> Option<&Answered> {
        self.attempts.iter().rfind(|attempt| attempt.is_part())?.answered()
    }

    pub fn check(&self) -> Option<&CheckResult> {
        let Outcome::Checked(result) = self.attempts.last()?.outcome()? else { return None };
        Some(result)
    }

    /// Whether its latest attempt has begun and has no report.
    pub fn is_in_flight(&self) -> bool {
        self.attempts.last().is_some_and(|attempt| attempt.report.is_none())
    }

    /// The agent of the latest attempt, which a fallback may have changed.
    pub fn agent(&self) -> Option<&AgentRef> {
        self.attempts.last().map_or(&self.plan.agent, |attempt| &attempt.agent).as_ref()
    }

    pub(crate) fn next_agent(&self) -> Option<AgentRef> {
        self.retry.as_ref().map(|retry| &retry.agent).or(self.plan.agent.as_ref()).cloned()
    }

    pub(crate) fn reports(&self) -> impl DoubleEndedIterator<Item = &Report> {
        self.attempts.iter().filter_map(|attempt| attempt.report.as_ref())
    }

    /// The tree that the step left.
    pub fn tree(&self) -> &TreeId {
        self.reports().rev().find_map(|report| report.tree.as_ref()).unwrap_or(&self.plan.tree)
    }

    /// The ignored files that the step's attempts made or edited in vain.
    pub(crate) fn dropped(&self) -> BTreeSet<&str> {
        self.reports().flat_map(|report| &report.dropped).map(String::as_str).collect()
    }

    /// The files of the step's attempts that git cannot store, each with the reason.
    pub(crate) fn refused(&self) -> Vec<&str> {
        self.reports().flat_map(|report| &report.refused).map(String::as_str).collect()
    }

    /// Each finished agent call, for the ledger.
    pub(crate) fn charges(&self) -> impl Iterator<Item = Charge> {
        self.attempts.iter().enumerate().filter_map(|(index, attempt)| {
            let asked = attempt.answer().is_some_and(|answer| answer.question.is_some());
            Some(Charge {
                at_ms: attempt.started_at_ms,
                role: self.plan.role,
                agent: attempt.agent.clone()?,
                usage: attempt.report.as_ref()?.usage,
                retried: index + 1 < self.attempts.len() && !asked && !attempt.is_part(),
            })
        })
    }

    /// The step for people to see. `dir` is its folder, if it has one of its own.
    pub(crate) fn record(&self, settings: &Settings, dir: String) -> StepRecord {
        let plan = &self.plan;
        let open = if self.is_in_flight() { StepStatus::Running } else { StepStatus::Pending };
        let spans = self.attempts.iter().map(|a| a.ended_at_ms.saturating_sub(a.started_at_ms));
        StepRecord {
            id: plan.id,
            role: plan.role,
            agent: self.agent().map_or("shell".into(), ToString::to_string),
            dir,
            status: self.status.unwrap_or(open),
            reason: self.reason.clone(),
            iteration: plan.iteration,
            stage: plan.stage.map(|stage| settings.stage_name(stage).into()),
            command: plan.check.and_then(|index| settings.checks.get(index).cloned()),
            tree: self.tree().to_string(),
            elapsed_ms: spans.fold(0, u64::saturating_add),
            usage: self.charges().map(|charge| charge.usage).sum(),
            attempts: self.charges().collect(),
        }
    }
}

/// The facts that `steps` proposed on the way from `base` to `tree`, with the evidence for them.
pub(crate) fn learning<'a>(
    steps: &'a [Step],
    base: &'a CommitId,
    tree: &'a TreeId,
) -> Learning<'a> {
    let facts = steps.iter().filter_map(Step::answer).flat_map(|answer| &answer.facts).collect();
    let reports = steps.iter().flat_map(Step::reports);
    let succeeded = reports.flat_map(|report| report.outcome.succeeded_commands());
    let succeeded = succeeded.map(String::as_str).collect();
    Learning { base, tree, facts, succeeded, rejected: Vec::new(), turns: Vec::new() }
}
