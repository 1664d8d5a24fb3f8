//! The candidates of one set as one piece of work, as their records have it now.

use std::cmp::Reverse;

use super::candidate::{Candidate, InSet, SetOutcome};
use super::evidence::ProofKind;
use super::run::{Phase, Record};
use super::stop::{Cause, StopReason};
use crate::Usage;
use crate::agent::answer::{FindingState, Severity};

/// The records of a set's candidates.
#[derive(Clone, Debug)]
pub struct Set {
    /// In the order in which they began, and never empty.
    members: Vec<Record>,
    /// Whether a process is working on the set.
    is_live: bool,
}

impl Set {
    /// The set `id`, from those of `records` that are its candidates. `None` if there is none.
    pub fn among<'a>(
        records: impl IntoIterator<Item = &'a Record>,
        id: &str,
        is_live: bool,
    ) -> Option<Self> {
        let members = records.into_iter().filter(|run| run.set_id() == Some(id));
        let mut members: Vec<_> = members.cloned().collect();
        members.sort_by_key(|run| run.set.as_ref().map(|set| set.number));
        let is_live = is_live || members.iter().any(|run| run.stop_reason.is_none());
        (!members.is_empty()).then_some(Self { members, is_live })
    }

    /// Its candidates, in the order in which they began.
    pub fn members(&self) -> &[Record] {
        &self.members
    }

    /// Whether a process is working on it.
    pub fn is_live(&self) -> bool {
        self.is_live
    }

    /// The first candidate that knows of a winner. A winner stays the winner, so one is enough.
    fn witness(&self) -> Option<&Record> {
        self.members.iter().find(|run| run.winner().is_some())
    }

    /// What the journals say of the set, unless it has gone on since. Each candidate is given the
    /// outcome, and loses it when it is taken up again.
    pub(crate) fn stored_outcome(&self) -> Option<&SetOutcome> {
        if let Some(witness) = self.witness() {
            return witness.set_outcome();
        }
        let first = self.members.first()?.set_outcome()?;
        self.members.iter().all(|run| run.set_outcome() == Some(first)).then_some(first)
    }

    /// `None` while it works.
    fn outcome(&self) -> Option<SetOutcome> {
        match self.stored_outcome() {
            Some(stored) if stored.winner().is_some() || !self.is_live => Some(stored.clone()),
            _ if self.is_live => None,
            _ => Some(SetOutcome {
                stop_reason: StopReason::Interrupted,
                cause: Some(Cause::Died),
                detail: "its process ended before a candidate was chosen".into(),
                lead: self.furthest().id.clone(),
                tries: 0,
                usage: self.usage(),
                elapsed_ms: self.members.iter().map(|run| run.elapsed_ms).max().unwrap_or(0),
                disagreements: Vec::new(),
                failed_step: None,
            }),
        }
    }

    pub(crate) fn usage(&self) -> Usage {
        self.members.iter().map(Record::spent).sum()
    }

    /// Of two that got equally far, the later one, since it knew of the other's failure.
    fn furthest(&self) -> &Record {
        let working = self.members.iter().find(|run| run.stop_reason.is_none());
        working.or(self.members.iter().max_by_key(|run| run.progress())).unwrap_or(&self.members[0])
    }

    /// The candidate that stands for the set. One that a person has landed comes before the winner.
    pub fn lead(&self) -> &Record {
        let named = self.stored_outcome().map(|outcome| &outcome.lead);
        let named = self.members.iter().find(|run| Some(&run.id) == named);
        let landed = named.into_iter().chain(&self.members).find(|run| run.landed.is_some());
        landed.or(named).unwrap_or_else(|| self.furthest())
    }

    /// A line for each candidate.
    pub(crate) fn candidates(&self) -> Vec<Candidate> {
        let winner = self.witness().and_then(Record::winner);
        let informed = self.witness().or(self.stored_outcome().and(self.members.first()));
        let stored = informed.map_or(&[][..], |run| &run.candidates);
        let line = |run: &Record| Candidate {
            id: run.id.clone(),
            agent: run.set.as_ref().map(|set| set.agent.clone()).unwrap_or_default(),
            stop_reason: run.stop_reason,
            usage: run.usage,
            chosen: winner == Some(&run.id),
            detail: run.detail.clone(),
            branch: run.branch.clone(),
            failed_by: (stored.iter().find(|it| it.id == run.id))
                .map(|it| it.failed_by.clone())
                .unwrap_or_default(),
        };
        self.members.iter().map(line).collect()
    }

    /// `candidate`, with its set as that is now.
    pub fn shown_in(&self, mut candidate: Record) -> Record {
        candidate.candidates = self.candidates();
        if let Some(set) = &mut candidate.set {
            set.outcome = self.outcome();
        }
        candidate
    }

    /// The record that stands for the whole set. `lead` is that of its [lead](Self::lead), perhaps
    /// with its steps. If the set works on, or has ended otherwise than the lead did, it says so: a
    /// candidate that has converged is not the result until it is chosen.
    pub fn as_a_whole(&self, lead: Record) -> Record {
        let mut whole = self.shown_in(lead);
        let Some(outcome) = self.outcome() else {
            if whole.stop_reason.is_some() {
                whole.end_as(None, None, String::new());
            }
            return whole;
        };
        let is_settled = outcome.winner().is_some() || whole.landed.is_some();
        if !is_settled
            && (Some(outcome.stop_reason), outcome.cause) != (whole.stop_reason, whole.cause)
        {
            whole.end_as(Some(outcome.stop_reason), outcome.cause, outcome.detail);
        }
        whole
    }

    /// Whether another candidate than `id` is the set's result: one that has landed, or else the winner.
    pub(crate) fn has_passed_over(&self, id: &str) -> bool {
        let lead = self.lead();
        let is_the_result = lead.landed.is_some() || lead.winner() == Some(&lead.id);
        lead.id != id && is_the_result && lead.discarded.is_none()
    }
}

impl Record {
    /// The set that it is a candidate of.
    pub fn set_id(&self) -> Option<&str> {
        Some(&self.set.as_ref()?.id)
    }

    /// How its set has ended.
    pub fn set_outcome(&self) -> Option<&SetOutcome> {
        self.set.as_ref()?.outcome.as_ref()
    }

    /// The candidate that has won its set.
    pub fn winner(&self) -> Option<&str> {
        self.set_outcome()?.winner()
    }

    /// Whether another candidate has won its set.
    pub fn has_lost(&self) -> bool {
        self.winner().is_some_and(|winner| winner != self.id)
    }

    /// Its `usage`, and that of a comparison in its folder.
    pub(crate) fn spent(&self) -> Usage {
        let reviews = self.set.iter().flat_map(|set: &InSet| &set.reviews);
        reviews.map(|review| review.usage).chain([self.usage]).sum()
    }

    /// What the work has spent: all of its set, if it is a candidate of one that has ended.
    pub fn usage_of_all(&self) -> Usage {
        self.set_outcome().map_or(self.usage, |outcome| outcome.usage)
    }

    fn end_as(&mut self, reason: Option<StopReason>, cause: Option<Cause>, detail: String) {
        self.converged = false;
        self.waiting = None;
        self.phase = if reason.is_some() { Phase::Stopped } else { Phase::Review };
        self.stop_reason = reason;
        self.cause = cause;
        self.detail = detail;
    }

    /// How far it got, for comparing: a change, then checks that pass, fewer failing tests, and fewer
    /// open defects.
    pub(crate) fn progress(&self) -> impl Ord + use<> {
        let checks = || self.evidence.items.iter().filter(|proof| proof.kind == ProofKind::Check);
        let passing = checks().filter(|check| check.holds == Some(true)).count();
        let failing_tests = self.tests.as_ref().map_or(0, |tests| tests.broken.len());
        let passing_tests = self.tests.as_ref().map_or(0, |tests| tests.passed);
        let defects = self.findings.iter().filter(|finding| {
            finding.state == FindingState::Open && finding.severity == Severity::Defect
        });
        // A suite that does not even load has one failure, and has not got further for that.
        let tests = (passing_tests > 0, Reverse(failing_tests));
        (self.converged, self.stat.files > 0, passing, tests, Reverse(defects.count()))
    }
}
