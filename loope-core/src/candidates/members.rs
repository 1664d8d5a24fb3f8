//! A set's runs at one instant, and which of them starts or goes on next.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use crate::Usage;
use crate::record::{Point, Record, Set, StopReason};
use crate::run::{Candidacy, FORMAT, Start, State};
use crate::settings::Settings;

/// How many earlier failures a new candidate is told of.
const MOST_FAILURES: usize = 3;

/// The set's settings: those that a candidate was given last, when it started or was resumed.
pub fn latest_settings(members: &[State]) -> Settings {
    let latest = members.iter().max_by_key(|run| run.settings_at_ms);
    latest.map(|run| run.settings().clone()).unwrap_or_default()
}

pub(super) fn number_of(run: &State) -> u32 {
    run.start.candidate.as_ref().map_or(1, |candidate| candidate.number)
}

pub(super) struct Members<'a> {
    /// Oldest first.
    pub runs: Vec<State>,
    /// The record of each of those.
    pub records: Vec<Record>,
    pub settings: &'a Settings,
    /// How many messages the set's inbox has had.
    messages: usize,
}

impl<'a> Members<'a> {
    /// `unread` is how many messages no run has taken yet.
    pub(super) fn new(runs: Vec<State>, settings: &'a Settings, unread: usize) -> Self {
        let records = runs.iter().map(State::record).collect();
        let messages = messages_taken(&runs) + unread;
        Self { runs, records, settings, messages }
    }

    pub(super) fn get(&self, id: &str) -> Option<&State> {
        self.runs.iter().find(|run| run.start.id == id)
    }

    pub(super) fn as_a_set(&self) -> Option<Set> {
        Set::among(&self.records, self.records.first()?.set_id()?, false)
    }

    /// Whether the set has been given an outcome, and has not gone on since.
    pub(super) fn has_ended(&self) -> bool {
        self.as_a_set().is_some_and(|set| set.stored_outcome().is_some())
    }

    /// The run that has won, or that a person has landed before any had.
    pub(super) fn winner(&self) -> Option<&str> {
        let landed = self.records.iter().find(|run| run.landed.is_some());
        self.records.iter().find_map(Record::winner).or(landed.map(|run| &*run.id))
    }

    /// Which try a run belongs to, from 1.
    pub(super) fn try_of(&self, run: &State) -> u32 {
        number_of(run).div_ceil(self.settings.side_by_side())
    }

    pub(super) fn tries(&self) -> u32 {
        self.runs.last().map_or(0, |run| self.try_of(run))
    }

    pub(super) fn spent(&self) -> Usage {
        self.records.iter().map(Record::spent).sum()
    }

    /// Runs that work side by side take as long as the slowest.
    pub(super) fn elapsed_ms(&self) -> u64 {
        let mut by_try = BTreeMap::<_, u64>::new();
        for run in &self.runs {
            let longest = by_try.entry(self.try_of(run)).or_default();
            *longest = run.active_ms.max(*longest);
        }
        let comparisons = self.runs.iter().map(|run| run.comparison.elapsed_ms);
        by_try.into_values().chain(comparisons).fold(0, u64::saturating_add)
    }

    /// Whether the run's work may stand for the set. It may not if it had stopped before a person said
    /// something more, or if they have sent another's work back, and so chosen to go on with that.
    pub(super) fn is_current(&self, run: &State) -> bool {
        let most_sent_back = self.runs.iter().map(State::times_sent_back).max().unwrap_or(0);
        let was_sent_back_too = run.times_sent_back() == most_sent_back;
        // What was said against an earlier try is in the prompts of the later ones.
        let is_of_a_later_try = self.runs.iter().all(|other| {
            other.times_sent_back() <= run.times_sent_back()
                || self.try_of(other) < self.try_of(run)
        });
        run.told >= self.messages
            && (was_sent_back_too || is_of_a_later_try)
            && run.discarded.is_none()
    }

    /// The runs to choose among: those that have converged. If none has, those that lack only a
    /// person's approval of their result, so that the person is asked about the best.
    pub(super) fn contenders(&self) -> Vec<&State> {
        let current = || self.runs.iter().filter(|run| self.is_current(run));
        // A person who has asked to see each stage has yet to let these finish.
        if current().any(|run| waits_at(run, Point::Stage)) {
            return Vec::new();
        }
        let converged: Vec<_> = current().filter(|run| has_converged(run)).collect();
        if converged.is_empty() {
            current().filter(|run| waits_at(run, Point::Result)).collect()
        } else {
            converged
        }
    }

    /// Whether the run can neither win nor go on by itself, and nothing but its own work is to blame.
    fn has_had_its_chance(&self, run: &State) -> bool {
        let is_outdated = has_converged(run) && !self.is_current(run);
        is_outdated
            || run.discarded.is_some()
            || run.stop_reason().is_some_and(StopReason::is_stuck)
    }

    pub(super) fn has_a_broken_check(&self) -> bool {
        let mut latest = self.runs.iter().filter(|run| self.try_of(run) == self.tries());
        latest.all(State::has_a_broken_check)
    }

    pub(super) fn has_tries_left(&self) -> bool {
        self.runs.last().is_some_and(|run| number_of(run) < self.settings.most_candidates())
    }

    /// The numbers of the candidates that should start now, if no cap or interrupt forbids it.
    /// `despite_the_check` is for a person who has just asked for more tries.
    pub(super) fn due(&self, despite_the_check: bool) -> Option<RangeInclusive<u32>> {
        let last = self.runs.last()?;
        if self.winner().is_some() || !self.has_tries_left() {
            return None;
        }
        let at_once = self.settings.side_by_side();
        let next = number_of(last) + 1;
        let is_due = if next.div_ceil(at_once) == self.tries() {
            // A person approves the start and the design once, in the first candidate.
            let is_rejected = last.stop_reason() == Some(StopReason::Rejected);
            self.runs.iter().any(State::has_leave_to_build) && !is_rejected
        } else {
            self.runs.iter().all(|run| self.has_had_its_chance(run))
                && (despite_the_check || !self.has_a_broken_check())
        };
        let end = next.div_ceil(at_once).saturating_mul(at_once);
        is_due.then(|| next..=end.min(self.settings.most_candidates()))
    }

    /// The set's settings, for a run that has its implementer already.
    pub(super) fn settings_of(&self, run: &State) -> Settings {
        Settings { implementer: run.settings().implementer.clone(), ..self.settings.clone() }
    }

    /// What the candidate with this `number` starts from: the first one's requirement and base, with
    /// the earlier failures and what people have said since.
    pub(super) fn start_of(&self, number: u32) -> Option<Start> {
        let first = self.runs.first()?;
        let failed =
            self.runs.iter().filter(|run| run.stop_reason().is_some_and(StopReason::is_stuck));
        let mut failures: Vec<String> = Vec::new();
        for failure in failed.rev().map(State::failure_in_brief) {
            if failures.len() < MOST_FAILURES && !failures.contains(&failure) {
                failures.insert(0, failure);
            }
        }
        let mut words = Vec::new();
        for said in self.runs.iter().flat_map(State::words_of_people) {
            if !words.contains(&said) {
                words.push(said);
            }
        }

        let mut start = first.start.clone();
        start.format = FORMAT;
        start.settings = self.settings.clone();
        start.settings.implementer = Some(self.settings.implementer_of(number));
        start.told = Vec::new();
        start.candidate = Some(Candidacy {
            set: first.start.candidate.as_ref()?.set.clone(),
            number,
            failures,
            granted: first.leave_to_build().cloned().collect(),
            contract: self.runs.iter().rev().find_map(State::contract_of_a_person),
            messages_before: messages_taken(&self.runs),
        });
        Some(start.also_told(words))
    }
}

/// How many messages of the set's inbox any of the `runs` has taken.
pub(super) fn messages_taken(runs: &[State]) -> usize {
    runs.iter().map(|run| run.told).max().unwrap_or(0)
}

pub(super) fn has_converged(run: &State) -> bool {
    run.stop_reason() == Some(StopReason::Converged)
}

pub(super) fn waits_at(run: &State, point: Point) -> bool {
    run.stopped && run.asking.as_ref().is_some_and(|request| request.point == point)
}

/// It was stopped, or its process died.
pub(super) fn was_cut_off(run: &State) -> bool {
    matches!(run.stop_reason(), None | Some(StopReason::Interrupted))
}
