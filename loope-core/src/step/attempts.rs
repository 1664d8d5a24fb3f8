//! A step and its attempts: what has happened so far, and whether the step is done or goes on.

use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::report::{Answered, CheckResult, Outcome, Report};
use super::retry::{self, Failed, Retry};
use crate::agent::answer::{Answer, Verdict};
use crate::agent::{AgentRef, Failure, FailureKind};
use crate::git::{CommitId, TreeId};
use crate::host::Learning;
use crate::ledger::Charge;
use crate::record::{Cause, StepRecord, StepStatus};
use crate::settings::Settings;
use crate::tasks::plan_text;
use crate::{Progress, Role};

/// A step, before it starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepPlan {
    pub id: u32,
    pub role: Role,
    /// `None` for a check.
    pub agent: Option<AgentRef>,
    /// The name of the step's folder among the run's files. It is empty in a tick.
    pub folder: String,
    pub iteration: u32,
    /// The tree that the step starts from.
    pub tree: TreeId,
    /// The index of the review stage that it belongs to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<usize>,
    /// For a check, its index in `Settings::checks`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub check: Option<usize>,
}

/// One piece of work for an agent, or one check. It may take several attempts: after a failure,
/// after a person has answered a question, or for each part of a large diff.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub plan: StepPlan,
    pub attempts: Vec<Attempt>,
    /// `None` while the step is open.
    pub status: Option<StepStatus>,
    /// Why it ended as it did. It is empty if there is nothing to explain.
    pub reason: String,
    /// The next attempt, once it has been decided on.
    pub retry: Option<Retry>,
    /// How many attempts had been made when a person last resumed the step or answered its
    /// question. Those no longer count toward the limits on retries.
    settled: usize,
}

/// One call of an agent, or one run of a check.
#[derive(Clone, Debug, PartialEq)]
pub struct Attempt {
    /// `None` for a check.
    pub agent: Option<AgentRef>,
    pub started_at_ms: u64,
    pub ended_at_ms: u64,
    /// `None` while it runs, or if Loope was killed during it.
    pub report: Option<Report>,
}

/// What an agent's answer must contain. If it is missing, the agent is asked once more.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Owed {
    Nothing,
    /// A designer's contract.
    Contract,
    /// The tasks into which a designer splits a goal.
    Tasks,
    /// A reviewer's or verifier's pass or block.
    Verdict,
    /// In a loop without a score command: the verifier's score for the tick, or else a block.
    Score,
    /// In a loop whose command has scored the tick already: the verifier's verdict or score.
    Opinion,
}

/// What follows from a step's latest attempt.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Judged<'a> {
    /// The agent gave what it owed, or asked a question.
    Answered(&'a Answer),
    Retry(Retry),
    /// A check has its result, or an agent has failed and gets no retry. The text is the reason.
    Ended(StepStatus, String),
}

impl Owed {
    /// Whether `answer` is final: it has what is owed, and no person has to reply to it first.
    pub(super) fn is_met(self, answer: &Answer) -> bool {
        // A reviewer's block stands even if the reviewer also asks a question.
        let waits_for_a_reply = self.asks_a_person(answer) && !blocks(answer);
        self.lacking(answer).is_none() && !waits_for_a_reply
    }

    /// Whether `answer` has a question that a person will see. In a loop nobody is there to reply,
    /// so a verifier's question is ignored.
    fn asks_a_person(self, answer: &Answer) -> bool {
        answer.question.is_some() && !matches!(self, Self::Score | Self::Opinion)
    }

    /// What is missing from `answer`, in words that follow "the answer has no". An agent that asks
    /// a question owes nothing until it has the reply.
    fn lacking(self, answer: &Answer) -> Option<String> {
        if self.asks_a_person(answer) {
            return None;
        }
        let has_verdict = answer.verdict.is_some();
        let has_score = answer.score.is_some();
        match self {
            Self::Contract if answer.prose().is_empty() => Some("design contract".into()),
            Self::Tasks => {
                plan_text("", &answer.tasks).err().map(|fault| format!("usable {fault}"))
            }
            Self::Verdict if !has_verdict => Some("clear verdict".into()),
            Self::Score if !has_score && !blocks(answer) => Some("score".into()),
            Self::Opinion if !has_score && !has_verdict => Some("clear verdict".into()),
            Self::Nothing | Self::Contract | Self::Verdict | Self::Score | Self::Opinion => None,
        }
    }
}

fn blocks(answer: &Answer) -> bool {
    answer.verdict == Some(Verdict::Block)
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

    /// Whether it reviewed one part of a large diff, and further parts remain.
    fn leaves_parts_to_review(&self) -> bool {
        self.answered().is_some_and(|answered| answered.next_part.is_some())
    }

    fn asked_a_question(&self) -> bool {
        self.answer().is_some_and(|answer| answer.question.is_some())
    }

    fn elapsed_ms(&self) -> u64 {
        self.ended_at_ms.saturating_sub(self.started_at_ms)
    }

    pub fn failure(&self) -> Option<&Failure> {
        let Outcome::Failed(failure) = self.outcome()? else { return None };
        Some(failure)
    }
}

impl Step {
    pub(crate) fn new(plan: StepPlan) -> Self {
        Self {
            plan,
            attempts: Vec::new(),
            status: None,
            reason: String::new(),
            retry: None,
            settled: 0,
        }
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
            // If Loope was killed during the attempt, its report is written on resuming, perhaps
            // days later. Its end has then been set already, to the time when Loope last worked.
            let has_end = attempt.ended_at_ms != attempt.started_at_ms;
            if !has_end {
                attempt.ended_at_ms = at_ms;
            }
        }
    }

    /// Opens the step again after a person has resumed it or answered its question. It gets all of
    /// its retries back.
    pub(crate) fn reopen(&mut self) {
        self.status = None;
        self.reason.clear();
        self.retry = None;
        self.settled = self.attempts.len();
    }

    /// What follows from the latest attempt. `None` if there is nothing to decide, and the step
    /// just needs an attempt.
    pub(crate) fn judge(&self, owed: Owed, settings: &Settings) -> Option<Judged<'_>> {
        if self.retry.is_some() {
            return None;
        }
        match self.current_attempts().last()?.outcome()? {
            Outcome::Checked(check) if check.passed => {
                Some(Judged::Ended(StepStatus::Passed, String::new()))
            }
            Outcome::Checked(check) => {
                Some(Judged::Ended(StepStatus::Failed, check.ending.clone()))
            }
            Outcome::Answered(answered) => match owed.lacking(&answered.answer) {
                None => Some(Judged::Answered(&answered.answer)),
                Some(lacking) => self.retry_or_end(&lacking, settings),
            },
            Outcome::Failed(_) => self.retry_or_end("", settings),
        }
    }

    /// The attempts that count toward the limits on retries. The count starts again when the step
    /// is reopened, and with each part of a large diff.
    fn current_attempts(&self) -> &[Attempt] {
        let since_reopening = self.attempts.get(self.settled..).unwrap_or_default();
        since_reopening.rsplit(Attempt::leaves_parts_to_review).next().unwrap_or_default()
    }

    /// Decides on a retry after the latest attempt failed, or gave an answer that is `lacking`
    /// something. `None` for a check, which only gets here when interrupted, and is simply run again.
    fn retry_or_end(&self, lacking: &str, settings: &Settings) -> Option<Judged<'_>> {
        // An answer among these attempts lacked something, or the step would have ended with it.
        let incomplete =
            Failure::new(FailureKind::NoVerdict, format!("the answer has no {lacking}"));
        let mut failures = Vec::new();
        for attempt in self.current_attempts() {
            if let Some(agent) = &attempt.agent {
                let failure = attempt.failure().unwrap_or(&incomplete);
                failures.push(Failed { agent, failure, at_ms: attempt.ended_at_ms });
            }
        }
        let (last, earlier) = failures.split_last()?;
        Some(match retry::after(*last, earlier, settings) {
            Ok(retry) => Judged::Retry(retry),
            Err(reason) => Judged::Ended(self.status_of_failure(), reason),
        })
    }

    fn status_of_failure(&self) -> StepStatus {
        match self.cause() {
            Cause::Timeout | Cause::IdleTimeout => StepStatus::TimedOut,
            Cause::MaxCost => StepStatus::OverBudget,
            _ => StepStatus::Failed,
        }
    }

    /// Whether its agent has failed and gets no retry. This is false for a check that fails, since
    /// that has done its job.
    pub(crate) fn has_failed(&self) -> bool {
        use StepStatus::{Failed, OverBudget, TimedOut};
        matches!(self.status, Some(Failed | OverBudget | TimedOut)) && self.check().is_none()
    }

    /// Why the step failed. It is meaningful only if the latest attempt did fail.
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

    /// While a large diff is reviewed in parts: the latest answer that left parts to review. It
    /// includes the findings of the parts before it.
    pub(super) fn last_part(&self) -> Option<&Answered> {
        self.attempts.iter().rfind(|attempt| attempt.leaves_parts_to_review())?.answered()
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

    /// Tells the user why the step is about to be tried again. There is no warning after an
    /// interrupt, nor before a wait, which is announced with the same reason.
    pub(crate) fn retry_warning(&self, now_ms: u64) -> Option<Progress> {
        let retry = self.retry.as_ref()?;
        let failure = self.attempts.last().and_then(Attempt::failure);
        let was_interrupted = failure.is_some_and(|it| it.kind == FailureKind::Interrupted);
        if was_interrupted || retry.wake_at_ms > now_ms {
            return None;
        }
        Some(Progress::Warning(retry.reason.clone()))
    }

    /// The agent of the next attempt. `None` for a check.
    pub(crate) fn next_agent(&self) -> Option<AgentRef> {
        self.retry.as_ref().map(|retry| &retry.agent).or(self.plan.agent.as_ref()).cloned()
    }

    pub(crate) fn reports(&self) -> impl DoubleEndedIterator<Item = &Report> {
        self.attempts.iter().filter_map(|attempt| attempt.report.as_ref())
    }

    /// The work after the step: the last tree that an attempt left, or else the one it started from.
    pub fn tree(&self) -> &TreeId {
        self.reports().rev().find_map(|report| report.tree.as_ref()).unwrap_or(&self.plan.tree)
    }

    /// The ignored files that the step's attempts made or edited, and that Loope removed or put back.
    pub(crate) fn dropped(&self) -> BTreeSet<&str> {
        self.reports().flat_map(|report| &report.dropped).map(String::as_str).collect()
    }

    /// The folders that its attempts left, and that were taken for build output.
    pub(crate) fn build_folders(&self) -> BTreeSet<&str> {
        self.reports().flat_map(|report| &report.build_folders).map(String::as_str).collect()
    }

    /// The files that its attempts took out of git's index, and that stay in the work.
    pub(crate) fn still_tracked(&self) -> BTreeSet<&str> {
        self.reports().flat_map(|report| &report.still_tracked).map(String::as_str).collect()
    }

    /// The files that the step's attempts made and git cannot store, each with the reason.
    pub(crate) fn refused(&self) -> Vec<&str> {
        self.reports().flat_map(|report| &report.refused).map(String::as_str).collect()
    }

    /// Each finished agent call, for the ledger.
    pub(crate) fn charges(&self) -> impl Iterator<Item = Charge> {
        self.attempts.iter().enumerate().filter_map(|(index, attempt)| {
            // An attempt that follows a question, or a part of a diff, is not a retry.
            let was_useful = attempt.asked_a_question() || attempt.leaves_parts_to_review();
            let is_followed_by_another = index + 1 < self.attempts.len();
            Some(Charge {
                at_ms: attempt.started_at_ms,
                role: self.plan.role,
                agent: attempt.agent.clone()?,
                usage: attempt.report.as_ref()?.usage,
                retried: is_followed_by_another && !was_useful,
            })
        })
    }

    /// The step as `run.json` and the report show it. `dir` is its folder, if it has one of its own.
    pub(crate) fn record(&self, settings: &Settings, dir: String) -> StepRecord {
        let plan = &self.plan;
        let status = match self.status {
            Some(status) => status,
            None if self.is_in_flight() => StepStatus::Running,
            None => StepStatus::Pending,
        };
        StepRecord {
            id: plan.id,
            role: plan.role,
            agent: self.agent().map_or("shell".into(), ToString::to_string),
            dir,
            status,
            reason: self.reason.clone(),
            iteration: plan.iteration,
            stage: plan.stage.map(|stage| settings.stage_name(stage).into()),
            command: plan.check.and_then(|index| settings.checks.get(index).cloned()),
            tree: self.tree().to_string(),
            elapsed_ms: self.attempts.iter().map(Attempt::elapsed_ms).fold(0, u64::saturating_add),
            usage: self.charges().map(|charge| charge.usage).sum(),
            attempts: self.charges().collect(),
        }
    }
}

/// When the implementer was at work in `steps`, in milliseconds since 1970. An attempt whose process
/// was killed has no exact end, so each counts until the next one of any step began.
pub(crate) fn times_of_turns(steps: &[Step]) -> Vec<Range<u64>> {
    let mut times = Vec::new();
    let mut since_ms = None;
    for step in steps {
        for attempt in &step.attempts {
            times.extend(since_ms.take().map(|since_ms| since_ms..attempt.started_at_ms));
            if step.plan.role.writes() {
                since_ms = Some(attempt.started_at_ms);
            }
        }
    }
    times.extend(since_ms.map(|since_ms| since_ms..u64::MAX));
    times
}

/// The facts that `steps` proposed for the project's memory while they took `base` to `tree`. The
/// commands that succeeded go with them, since a fact may cite one as its proof.
pub(crate) fn learning<'a>(
    steps: &'a [Step],
    base: &'a CommitId,
    tree: &'a TreeId,
) -> Learning<'a> {
    let facts = steps.iter().filter_map(Step::answer).flat_map(|answer| &answer.facts).collect();
    let succeeded = steps
        .iter()
        .flat_map(Step::reports)
        .flat_map(|report| report.outcome.succeeded_commands())
        .map(String::as_str)
        .collect();
    Learning { base, tree, facts, succeeded, rejected: Vec::new(), turns: Vec::new() }
}
