//! What the rules and the views ask about a run's steps, its findings and its people.

use std::collections::BTreeSet;
use std::time::Duration;

use super::error::RunError;
use super::kind::Kind;
use super::state::{Said, State};
use crate::Role;
use crate::agent::answer::{FindingState, Severity};
use crate::record::{Finding, Issue, Request, StopReason};
use crate::settings::Settings;
use crate::step::{Attempt, Step};

/// The changed files that the latest stage's reviewers did not get in full.
#[derive(Default)]
pub(super) struct NotShown {
    /// They got a line about each of these.
    pub(super) summarised: Vec<String>,
    /// Their prompts had no room for these.
    pub(super) unseen: Vec<String>,
}

impl State {
    pub fn settings(&self) -> &Settings {
        &self.start.settings
    }

    pub fn elapsed(&self, now_ms: u64) -> Duration {
        let since_the_last_entry = now_ms.saturating_sub(self.updated_at_ms);
        Duration::from_millis(self.active_ms.saturating_add(since_the_last_entry))
    }

    /// `None` while it works, or if its process died before it had stopped the run.
    pub(crate) fn stop_reason(&self) -> Option<StopReason> {
        if self.stopped { self.halt.as_ref().map(|halt| halt.reason) } else { None }
    }

    /// A run that is rejected takes no further step.
    pub fn is_rejected(&self) -> bool {
        self.rejected
    }

    /// Nothing goes on with a run whose result is discarded.
    pub fn refuse_if_discarded(&self) -> Result<(), RunError> {
        match self.discarded {
            Some(_) => Err(RunError::Discarded { id: self.start.id.clone() }),
            None => Ok(()),
        }
    }

    pub fn step(&self, id: u32) -> Option<&Step> {
        self.steps.get((id as usize).checked_sub(1)?)
    }

    pub(super) fn last_id(&self) -> u32 {
        self.steps.last().map_or(0, |step| step.plan.id)
    }

    /// The steps that have not ended.
    pub(super) fn open_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.status.is_none())
    }

    /// The implementer's steps.
    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.iter().filter(|step| step.plan.role == Role::Implementer)
    }

    /// The turn in which the implementer is editing, or was when its process died.
    pub fn unfinished_turn(&self) -> Option<&Step> {
        if self.stopped {
            return None;
        }
        self.turns().rfind(|turn| turn.is_in_flight())
    }

    /// The reviewers' and the verifiers' steps.
    pub(super) fn reviews(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.iter().filter(|step| step.plan.role.judges())
    }

    pub fn iterations(&self) -> u32 {
        self.turns().next_back().map_or(0, |turn| turn.plan.iteration)
    }

    /// A turn that a person asks for comes on top of `max_iters`.
    pub(super) fn most_turns(&self) -> u32 {
        let unasked = if self.start.kind.only_judges() { 0 } else { self.settings().max_iters };
        unasked.saturating_add(self.turns_asked_for)
    }

    pub(super) fn has_turns_left(&self) -> bool {
        self.iterations() < self.most_turns()
    }

    /// Whether other runs have had its work reviewed, and no agent has touched that since.
    pub(super) fn needs_no_review(&self) -> bool {
        self.start.kind.is_given_reviewed_work() && self.iterations() == 0
    }

    /// Verdicts count only from steps after this one: earlier ones were about other work.
    pub(super) fn verdicts_after(&self) -> u32 {
        let latest_turn = self.turns().next_back().map_or(0, |turn| turn.plan.id);
        latest_turn.max(self.voided_after)
    }

    /// A stage has had its full review only from steps after this one. A message changes what is
    /// asked, so a review from before it does not count.
    pub(super) fn reviews_after(&self) -> u32 {
        self.told_after.max(self.voided_after)
    }

    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.state == FindingState::Open)
    }

    pub fn open_defects(&self) -> impl Iterator<Item = &Finding> {
        self.open_findings().filter(|finding| finding.severity == Severity::Defect)
    }

    pub(super) fn not_shown(&self) -> NotShown {
        let Some(latest) = self.reviews().next_back() else { return NotShown::default() };
        let mut summarised = BTreeSet::new();
        let mut unseen = BTreeSet::new();
        for review in self.reviews().filter(|step| step.plan.stage == latest.plan.stage) {
            if let Some(answered) = review.attempts.last().and_then(Attempt::answered) {
                summarised.extend(answered.summarised.iter().cloned());
                unseen.extend(answered.unseen.iter().cloned());
            }
        }
        NotShown { summarised: Vec::from_iter(summarised), unseen: Vec::from_iter(unseen) }
    }

    /// A run that builds on another has that run's issue, which was approved there.
    pub(super) fn issue_to_approve(&self) -> Option<&Issue> {
        let issue = self.start.issue.as_ref()?;
        let is_the_first_run = matches!(self.start.kind, Kind::Run | Kind::Task(_));
        (is_the_first_run && !issue.is_by_a_writer).then_some(issue)
    }

    /// Whether a person has already said yes to `request`.
    pub(super) fn is_granted(&self, request: &Request) -> bool {
        self.granted.iter().any(|granted| granted.covers(request))
    }

    /// The size of all that people have said, their findings included.
    pub(super) fn bytes_said(&self) -> usize {
        let size = |said: &Said| match said {
            Said::Message(words) | Said::AgainstADesign(words) => words.len(),
            Said::Answer { reply, .. } => reply.as_ref().map_or(0, String::len),
            Said::AgainstTheWork(_) => 0,
        };
        let inherited: usize = self.start.told.iter().map(String::len).sum();
        let findings = self.open_findings().filter(|finding| finding.step.is_none());
        let own = self.said.iter().map(size).chain(findings.map(|finding| finding.text.len()));
        inherited + own.sum::<usize>()
    }
}
