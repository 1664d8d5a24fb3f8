//! Adding a journal's entries up to a [`State`].
//!
//! Folding only notes what each entry says. It reads no setting and decides nothing, so a run that
//! was stored long ago reads the same after the rules have changed.

use super::candidacy::Candidacy;
use super::event::{Entry, Event};
use super::old_events;
use super::state::{RejectedDesign, Said, State};
use crate::Role;
use crate::agent::AgentRef;
use crate::agent::answer::Ruling;
use crate::place::Prepared;
use crate::proof::{CloneVerdict, GateEnded};
use crate::record::Point;
use crate::step::{Report, Step, StepPlan};

const MOST_NOTES: usize = 200;

impl State {
    pub fn replay<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let mut state = Self::default();
        entries.into_iter().for_each(|entry| state.fold(entry));
        state
    }

    pub fn fold(&mut self, entry: &Entry) {
        self.keep_time(entry);
        if entry.event.takes_the_run_up() {
            self.forget_the_last_process();
        }
        match old_events::translate(self, &entry.event) {
            Some(events) => events.iter().for_each(|event| self.note(event)),
            None => self.note(&entry.event),
        }
    }

    /// Counts the time for which a process went on after its last entry, until it died at `at_ms`.
    pub fn work_until(&mut self, at_ms: u64) {
        self.count_as_work(at_ms);
        self.updated_at_ms = self.updated_at_ms.max(at_ms);
        let attempts = self.steps.iter_mut().flat_map(|step| &mut step.attempts);
        for attempt in attempts.filter(|attempt| attempt.report.is_none()) {
            attempt.ended_at_ms = attempt.ended_at_ms.max(at_ms);
        }
    }

    fn keep_time(&mut self, entry: &Entry) {
        match entry.event {
            // Another entry follows at once, and that one shows whether the time was spent working.
            Event::Upgraded { .. } | Event::OpenedASet => return,
            Event::Resumed { died_at_ms: Some(died_at_ms), .. } => {
                self.work_until(died_at_ms.min(entry.at_ms));
            }
            _ if entry.event.takes_the_run_up() || self.stopped => {}
            _ => self.count_as_work(entry.at_ms),
        }
        self.updated_at_ms = entry.at_ms;
    }

    fn count_as_work(&mut self, until_ms: u64) {
        let worked_ms = until_ms.saturating_sub(self.updated_at_ms);
        self.active_ms = self.active_ms.saturating_add(worked_ms);
    }

    /// A new process has no workspace yet, and has not halted.
    fn forget_the_last_process(&mut self) {
        self.prepared = false;
        self.setup_failure = None;
        self.halt = None;
        self.delivered = false;
        self.stopped = false;
        // A winner stays the winner, also if this candidate goes on.
        self.standing.take_if(|standing| standing.outcome.winner().is_none());
    }

    /// Like a failed `setup`, that was about the machine as the last process found it.
    fn forget_clones_that_were_not_set_up(&mut self) {
        for evidence in self.evidence.values_mut() {
            evidence.clone.take_if(|proof| matches!(proof.verdict, CloneVerdict::NotSetUp(_)));
        }
    }

    fn note(&mut self, event: &Event) {
        match event {
            Event::Started(start) => {
                self.tree = start.parent().tree.clone();
                self.pull_request = start.kind.feedback().map(|it| it.pull_request.clone());
                self.start = (**start).clone();
                self.started_at_ms = self.updated_at_ms;
                self.settings_at_ms = self.updated_at_ms;
                if let Some(candidacy) = &start.candidate {
                    self.granted.clone_from(&candidacy.granted);
                    self.edited_contract.clone_from(&candidacy.contract);
                    self.told = candidacy.messages_before;
                }
            }
            Event::Resumed {
                settings,
                reopen,
                died_at_ms: _,
                is_reloaded,
                drops_baseline,
                withdraws_question,
            } => {
                self.start.settings = (**settings).clone();
                self.settings_at_ms = self.updated_at_ms;
                reopen.iter().for_each(|&id| self.reopen(id));
                self.forget_clones_that_were_not_set_up();
                if *is_reloaded {
                    self.checks_after = self.last_id();
                    self.evidence.clear();
                }
                if *drops_baseline {
                    self.baseline = None;
                }
                if *withdraws_question {
                    self.asking = None;
                }
            }
            Event::Upgraded { format } => self.start.format = *format,

            Event::Prepared(prepared) => self.note_prepared(prepared),
            Event::BaselineTaken(baseline) => {
                self.baseline = Some(baseline.checks.clone());
                self.add_notes(&baseline.notes);
                self.add_strays(&baseline.strays);
            }
            Event::Planned { steps } => steps.iter().for_each(|plan| self.add_step(plan)),
            Event::AttemptStarted { step, agent } => self.begin_attempt(*step, agent.clone()),
            Event::AttemptEnded { step, report } => self.end_attempt(*step, report),
            Event::Retrying { step, retry } => {
                if let Some(step) = self.step_mut(*step) {
                    step.retry = Some(retry.clone());
                }
            }
            Event::StepEnded { step, status, reason, raised, rulings } => {
                if let Some(step) = self.step_mut(*step) {
                    step.status = Some(*status);
                    step.reason = reason.clone();
                }
                rulings.iter().for_each(|ruling| self.note_ruling(ruling));
                self.findings.extend(raised.iter().cloned());
            }
            Event::GateEnded(ended) | Event::GateAdvanced(ended) => self.note_gate(ended),
            Event::Gated(all) => all.clone().entries().iter().for_each(|it| self.note_gate(it)),
            Event::Cloned(proof) => {
                self.evidence.entry(proof.tree.clone()).or_default().clone = Some(proof.clone());
            }
            Event::Ran { commands } => self.commands.extend_from_slice(commands),
            Event::StagePassed { stage } => self.stages_passed = stage.saturating_add(1),
            Event::ReviewsVoided => {
                self.has_drifted = false;
                self.stages_passed = 0;
                self.voided_after = self.last_id();
            }

            Event::Asked(request) => self.asking = Some(request.clone()),
            Event::Approved { message, contract } => {
                self.note_contract(contract);
                self.note_approval(message.clone());
            }
            Event::Redesign { message, contract } => {
                self.note_contract(contract);
                self.note_redesign(message);
            }
            Event::SentBack { finding, stage, contract } => {
                self.note_contract(contract);
                self.asking = None;
                self.sent_back = true;
                self.stages_passed = *stage;
                self.turns_asked_for = self.turns_asked_for.saturating_add(1);
                self.findings.push(finding.clone());
                self.said.push(Said::AgainstTheWork(finding.text.clone()));
            }
            Event::Rejected => {
                self.asking = None;
                self.rejected = true;
            }
            Event::Told { message, grants_a_turn, stage } => {
                self.said.push(Said::Message(message.clone()));
                self.told += 1;
                self.told_after = self.last_id();
                self.has_unseen_message = true;
                self.stages_passed = *stage;
                if *grants_a_turn {
                    self.turns_asked_for = self.turns_asked_for.saturating_add(1);
                }
            }

            Event::Halting(halt) => self.halt = Some(halt.clone()),
            Event::Delivered(delivery) => {
                self.delivery = Some(delivery.clone());
                self.delivered = true;
            }
            Event::Learned { notes } => {
                self.add_notes(notes);
                self.learned = true;
            }
            Event::Stopped => {
                self.stopped = true;
                self.stopped_at_ms = self.updated_at_ms;
            }
            Event::Landed(landed) => self.landed = Some(landed.clone()),
            Event::Discarded(discarded) => self.discarded = Some(discarded.clone()),
            Event::Restored => self.discarded = None,
            Event::Pushed(request) => self.pull_request = Some(request.clone()),

            Event::OpenedASet => self.start.candidate = Some(Candidacy::first(&self.start.id)),
            Event::Comparing(part) => self.comparison.fold(part, self.updated_at_ms),
            Event::Settled(standing) => self.standing = Some((**standing).clone()),
        }
    }

    fn note_prepared(&mut self, prepared: &Prepared) {
        self.prepared = true;
        self.setup_failure = prepared.failure.clone();
        self.warm = self.warm.or(prepared.warm);
        self.add_notes(&prepared.notes);
        self.add_strays(&prepared.strays);
        if let Some(tree) = &prepared.drifted_to {
            self.tree = tree.clone();
            self.has_drifted = true;
        }
    }

    fn add_step(&mut self, plan: &StepPlan) {
        if plan.role == Role::Implementer {
            self.sent_back = false;
        }
        if plan.check.is_some() {
            self.evidence.entry(plan.tree.clone()).or_default().check_steps.push(plan.id);
        }
        self.steps.push(Step::new(plan.clone()));
    }

    fn note_gate(&mut self, ended: &GateEnded) {
        self.evidence.entry(ended.tree.clone()).or_default().gates.add(ended);
    }

    fn begin_attempt(&mut self, id: u32, agent: Option<AgentRef>) {
        let at_ms = self.updated_at_ms;
        let Some(step) = self.step_mut(id) else { return };
        step.begin_attempt(agent, at_ms);
        if step.plan.role.writes() {
            self.has_unseen_message = false;
        }
    }

    fn end_attempt(&mut self, id: u32, report: &Report) {
        self.usage += report.usage;
        self.notes.retain(|note| !report.settles(note));
        self.add_notes(&report.notes);
        self.add_strays(&report.strays);
        if let Some(tree) = &report.tree {
            self.tree = tree.clone();
        }
        let at_ms = self.updated_at_ms;
        if let Some(step) = self.step_mut(id) {
            step.end_attempt(report.clone(), at_ms);
        }
    }

    fn reopen(&mut self, id: u32) {
        if let Some(step) = self.step_mut(id) {
            step.reopen();
        }
    }

    fn note_ruling(&mut self, ruling: &Ruling) {
        if let Some(finding) = self.findings.iter_mut().find(|finding| finding.id == ruling.id) {
            finding.state = ruling.state;
            finding.reason = Some(ruling.reason.clone()).filter(|reason| !reason.is_empty());
        }
    }

    fn note_contract(&mut self, edited: &Option<String>) {
        if edited.is_some() {
            self.edited_contract.clone_from(edited);
        }
    }

    fn note_approval(&mut self, message: Option<String>) {
        let Some(request) = self.asking.take() else { return };
        match (request.point, request.step) {
            (Point::Question, Some(asker)) => {
                self.reopen(asker);
                self.said.push(Said::Answer { question: request.text.clone(), reply: message });
            }
            _ => self.said.extend(message.map(Said::Message)),
        }
        self.granted.push(request);
    }

    fn note_redesign(&mut self, message: &str) {
        let is_edited = self.edited_contract.is_some();
        self.rejected_design =
            self.contract().map(|text| RejectedDesign { text: text.into_owned(), is_edited });
        self.asking = None;
        self.edited_contract = None;
        self.design_after = self.last_id();
        self.said.push(Said::AgainstADesign(message.into()));
    }

    fn add_notes(&mut self, notes: &[String]) {
        for note in notes {
            if self.notes.len() > MOST_NOTES || self.notes.contains(note) {
                continue;
            }
            let is_full = self.notes.len() == MOST_NOTES;
            self.notes.push(if is_full {
                "further warnings are only in journal.jsonl".into()
            } else {
                note.clone()
            });
        }
    }

    fn add_strays(&mut self, strays: &[String]) {
        if !strays.is_empty() {
            self.strays.extend_from_slice(strays);
            self.strays.sort();
            self.strays.dedup();
        }
    }

    fn step_mut(&mut self, id: u32) -> Option<&mut Step> {
        self.steps.get_mut((id as usize).checked_sub(1)?)
    }
}

impl Event {
    /// Whether this is the first thing that a process writes. The time before it is not work.
    pub fn takes_the_run_up(&self) -> bool {
        matches!(
            self,
            Self::Started(_)
                | Self::Resumed { .. }
                | Self::Approved { .. }
                | Self::Redesign { .. }
                | Self::SentBack { .. }
                | Self::Rejected
        )
    }
}
