//! The fold of a journal. It applies no policy, so an old run reads the same under new rules.

use std::collections::BTreeSet;
use std::time::Duration;

use super::event::{Delivery, Entry, Event, Halt};
use super::kind::Kind;
use super::start::Start;
use crate::agent::answer::{FindingState, Ruling, Severity};
use crate::git::TreeId;
use crate::proof::Gate;
use crate::record::{Finding, Landed, Point, PullRequest, Request, StepStatus};
use crate::settings::Settings;
use crate::step::{Attempt, CheckResult, Plan, Report, Step};
use crate::suite::Names;
use crate::tasks::plan_text;
use crate::{Role, Usage};

const MOST_NOTES: usize = 200;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    pub start: Start,
    pub started_at_ms: u64,
    pub updated_at_ms: u64,
    /// Time spent working, less the gaps between processes.
    pub active_ms: u64,
    /// The latest tree.
    pub tree: TreeId,
    pub steps: Vec<Step>,
    pub findings: Vec<Finding>,
    pub usage: Usage,
    pub notes: Vec<String>,
    /// In place: files that checks have left in the checkout.
    pub strays: Vec<String>,

    /// Whether this process has its workspace.
    pub prepared: bool,
    pub setup_failure: Option<String>,
    pub warm: Option<bool>,
    pub baseline: Option<Vec<CheckResult>>,
    pub gates: Vec<Gate>,

    pub stages_passed: usize,
    /// Verdicts count only from steps after this one.
    pub verdicts_after: u32,
    /// A stage counts as reviewed only by steps after this one.
    pub reviews_after: u32,

    pub asking: Option<Request>,
    pub granted: Vec<Request>,
    /// What people said along with an approval or an answer.
    pub guidance: Vec<String>,
    /// The design as a person edited it, which beats the designer's.
    pub edited_contract: Option<String>,
    /// The designer's steps count only after this one.
    pub design_after: u32,
    /// A person sent the work back and the implementer has not had its turn yet.
    pub sent_back: bool,
    /// Turns that people asked for, which the iteration cap does not count.
    pub extra_turns: u32,
    pub rejected: bool,
    /// How many messages it has taken from its inbox, and whether a turn has yet to see one.
    pub told: usize,
    pub has_news: bool,
    /// Checks count only from steps after this one.
    pub checks_after: u32,

    pub halt: Option<Halt>,
    pub delivery: Option<Delivery>,
    /// Whether `delivery` answers the current `halt`.
    pub delivered: bool,
    pub learned: bool,
    pub stopped: bool,
    pub stopped_at_ms: u64,
    /// The design that a person has had done again, and whether they had edited it.
    pub rejected_design: Option<(String, bool)>,
    pub landed: Option<Landed>,
    pub pull_request: Option<PullRequest>,
}

impl State {
    pub fn replay<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let mut state = Self::default();
        entries.into_iter().for_each(|entry| state.fold(entry));
        state
    }

    pub fn fold(&mut self, entry: &Entry) {
        // The entry that it is for follows at once, and says whether the time was work.
        let is_marker = matches!(entry.event, Event::Upgraded { .. });
        let at_ms = if is_marker { self.updated_at_ms } else { entry.at_ms };
        if let Event::Resumed { died_at_ms: Some(died_at_ms), .. } = entry.event {
            self.work_until(died_at_ms.min(at_ms));
        }
        if entry.event.takes_the_run_up() {
            (self.prepared, self.setup_failure) = (false, None);
            (self.halt, self.delivered, self.stopped) = (None, false, false);
        } else if !self.stopped {
            self.active_ms =
                self.active_ms.saturating_add(at_ms.saturating_sub(self.updated_at_ms));
        }
        self.updated_at_ms = at_ms;
        match &entry.event {
            Event::Started(start) => {
                self.tree = start.parent().tree.clone();
                self.pull_request = start.kind.feedback().map(|it| it.pull_request.clone());
                (self.start, self.started_at_ms) = ((**start).clone(), at_ms);
            }
            Event::Resumed { settings, reopen, is_reloaded, .. } => {
                if *is_reloaded {
                    (self.checks_after, self.baseline, self.gates) =
                        (self.last_id(), None, Vec::new());
                }
                if self.would_ask_anew(settings) {
                    self.asking = None;
                }
                self.start.settings = (**settings).clone();
                reopen.iter().for_each(|&id| self.reopen(id));
            }
            Event::Prepared(prepared) => {
                (self.prepared, self.setup_failure) = (true, prepared.failure.clone());
                self.warm = self.warm.or(prepared.warm);
                self.remember(&prepared.notes, &prepared.strays);
                if let Some(tree) = &prepared.drifted_to {
                    (self.tree, self.stages_passed) = (tree.clone(), 0);
                    (self.verdicts_after, self.reviews_after) = (self.last_id(), self.last_id());
                }
            }
            Event::BaselineTaken(baseline) => {
                self.baseline = Some(baseline.checks.clone());
                self.remember(&baseline.notes, &baseline.strays);
            }
            Event::Planned { steps } => steps.iter().for_each(|plan| self.plan(plan)),
            Event::AttemptStarted { step, agent } => {
                if let Some(step) = self.step_mut(*step) {
                    step.begin_attempt(agent.clone(), at_ms);
                    let is_a_turn = step.plan.role.writes();
                    self.has_news &= !is_a_turn;
                }
            }
            Event::AttemptEnded { step, report } => self.end_attempt(*step, report, at_ms),
            Event::Retrying { step, retry } => {
                if let Some(step) = self.step_mut(*step) {
                    step.retry = Some(retry.clone());
                }
            }
            Event::StepEnded { step, status, reason, raised, rulings } => {
                if let Some(step) = self.step_mut(*step) {
                    (step.status, step.reason) = (Some(*status), reason.clone());
                }
                rulings.iter().for_each(|ruling| self.rule(ruling));
                self.findings.extend(raised.iter().cloned());
                if self.start.kind == Kind::Split {
                    let tasks = self.design().and_then(Step::answer).map(|answer| &answer.tasks);
                    self.edited_contract =
                        tasks.and_then(|it| plan_text(&self.start.requirement, it).ok());
                }
            }
            Event::Gated(gate) => self.gates.push((**gate).clone()),
            Event::StagePassed { stage } => self.stages_passed = stage.saturating_add(1),
            Event::Asked(request) => self.asking = Some(request.clone()),
            Event::Approved { message, contract } => self.approve(message, contract),
            Event::Redesign { message, contract } => {
                let is_edited = contract.is_some() || self.edited_contract.is_some();
                let design = contract.clone().or(self.contract().map(Into::into));
                self.rejected_design = design.map(|design| (design, is_edited));
                (self.asking, self.edited_contract) = (None, None);
                self.design_after = self.last_id();
                self.guidance.push(format!("On an earlier design, which they rejected: {message}"));
            }
            Event::SentBack { finding, stage, contract } => {
                self.edited_contract = contract.clone().or(self.edited_contract.take());
                (self.asking, self.sent_back) = (None, true);
                self.stages_passed = self.stages_passed.min(*stage);
                self.extra_turns = self.extra_turns.saturating_add(1);
                self.findings.push(finding.clone());
            }
            Event::Rejected => (self.asking, self.rejected) = (None, true),
            Event::Told { message } => self.hear(message),
            Event::Landed(landed) => self.landed = Some(landed.clone()),
            Event::Pushed(request) => self.pull_request = Some(request.clone()),
            Event::Halting(halt) => self.halt = Some(halt.clone()),
            Event::Delivered(delivery) => {
                (self.delivery, self.delivered) = (Some(delivery.clone()), true);
            }
            Event::Learned { notes } => {
                self.remember(notes, &[]);
                self.learned = true;
            }
            Event::Stopped => (self.stopped, self.stopped_at_ms) = (true, at_ms),
            Event::Upgraded { format } => self.start.format = *format,
        }
        if entry.event.takes_the_run_up() {
            // A check that could not start gets another chance.
            self.baseline.take_if(|checks| checks.iter().any(|check| check.cannot_start));
        }
    }

    /// Enters the time for which a process went on after its last entry, until it died.
    pub fn work_until(&mut self, at_ms: u64) {
        self.active_ms = self.active_ms.saturating_add(at_ms.saturating_sub(self.updated_at_ms));
        self.updated_at_ms = self.updated_at_ms.max(at_ms);
        let attempts = self.steps.iter_mut().flat_map(|step| &mut step.attempts);
        for attempt in attempts.filter(|attempt| attempt.report.is_none()) {
            attempt.ended_at_ms = attempt.ended_at_ms.max(at_ms);
        }
    }

    /// The words change what is asked, so the last stage reviews the work afresh.
    fn hear(&mut self, message: &str) {
        self.guidance.push(message.into());
        let is_owed_a_turn =
            !self.has_news && (self.iterations() > 0 || self.start.kind.only_judges());
        self.extra_turns = self.extra_turns.saturating_add(is_owed_a_turn.into());
        (self.told, self.has_news, self.reviews_after) = (self.told + 1, true, self.last_id());
        self.stages_passed =
            self.stages_passed.min(self.settings().stage_count().saturating_sub(1));
    }

    fn plan(&mut self, plan: &Plan) {
        if plan.role == Role::Implementer {
            (self.verdicts_after, self.sent_back) = (plan.id, false);
        }
        self.steps.push(Step::new(plan.clone()));
    }

    fn end_attempt(&mut self, id: u32, report: &Report, at_ms: u64) {
        self.usage += report.usage;
        self.remember(&report.notes, &report.strays);
        if let Some(tree) = &report.tree {
            self.tree = tree.clone();
        }
        if let Some(step) = self.step_mut(id) {
            step.end_attempt(report.clone(), at_ms);
        }
    }

    fn reopen(&mut self, id: u32) {
        if let Some(step) = self.step_mut(id) {
            step.reopen();
        }
    }

    fn rule(&mut self, ruling: &Ruling) {
        if let Some(finding) = self.findings.iter_mut().find(|finding| finding.id == ruling.id) {
            finding.state = ruling.state;
            finding.reason = Some(ruling.reason.clone()).filter(|reason| !reason.is_empty());
        }
    }

    fn approve(&mut self, message: &Option<String>, contract: &Option<String>) {
        self.edited_contract = contract.clone().or(self.edited_contract.take());
        let Some(request) = self.asking.take() else { return };
        match request.step.filter(|_| request.point == Point::Question) {
            Some(step) => {
                self.reopen(step);
                let reply = message.as_deref().unwrap_or("Go on, using your best judgement.");
                self.guidance.push(format!("Asked: {}\nThey answered: {reply}", request.text));
            }
            None => self.guidance.extend(message.clone()),
        }
        self.granted.push(request);
    }

    fn remember(&mut self, notes: &[String], strays: &[String]) {
        for note in notes {
            if self.notes.len() < MOST_NOTES && !self.notes.contains(note) {
                self.notes.push(note.clone());
            }
        }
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

/// Questions that the rules and the views ask.
impl State {
    pub fn settings(&self) -> &Settings {
        &self.start.settings
    }

    pub fn step(&self, id: u32) -> Option<&Step> {
        self.steps.get((id as usize).checked_sub(1)?)
    }

    pub(crate) fn last_id(&self) -> u32 {
        self.steps.last().map_or(0, |step| step.plan.id)
    }

    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &Step> {
        self.steps.iter().filter(|step| step.plan.role == Role::Implementer)
    }

    pub fn iterations(&self) -> u32 {
        self.turns().next_back().map_or(0, |turn| turn.plan.iteration)
    }

    pub fn elapsed(&self, now_ms: u64) -> Duration {
        Duration::from_millis(
            self.active_ms.saturating_add(now_ms.saturating_sub(self.updated_at_ms)),
        )
    }

    pub fn contract(&self) -> Option<&str> {
        self.edited_contract.as_deref().or_else(|| Some(self.design()?.answer()?.prose()))
    }

    pub fn design(&self) -> Option<&Step> {
        let mut steps = self.steps.iter().filter(|step| step.plan.id > self.design_after);
        steps
            .rfind(|step| step.plan.role == Role::Designer && step.status == Some(StepStatus::Done))
    }

    pub fn open_defects(&self) -> impl Iterator<Item = &Finding> {
        self.open_findings().filter(|finding| finding.severity == Severity::Defect)
    }

    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.state == FindingState::Open)
    }

    /// The finished step of check number `index` on `tree`.
    pub(crate) fn check_on(&self, tree: &TreeId, index: usize) -> Option<&Step> {
        self.steps_of_check(tree, index).rfind(|step| step.check().is_some())
    }

    pub(crate) fn checks_on<'a>(
        &'a self,
        tree: &'a TreeId,
    ) -> impl Iterator<Item = &'a CheckResult> {
        (0..self.settings().checks.len()).filter_map(move |at| self.check_on(tree, at)?.check())
    }

    /// Whether every check passes on `tree`, but for tests that fail on the base too.
    pub(crate) fn passes_checks(&self, tree: &TreeId) -> bool {
        let good = self.checks_on(tree).filter(|check| check.is_no_worse());
        good.count() == self.settings().checks.len()
    }

    /// What each check came to on `tree`. One that failed there before it passed is flaky.
    pub(crate) fn results_on(&self, tree: &TreeId) -> Vec<CheckResult> {
        let result = |index| {
            let result = self.check_on(tree, index)?.check()?;
            let has_failed = self.tries_on(tree, index).any(|earlier| !earlier.is_no_worse());
            let is_flaky = result.is_flaky || result.is_no_worse() && has_failed;
            Some(CheckResult { is_flaky, ..result.clone() })
        };
        (0..self.settings().checks.len()).filter_map(result).collect()
    }

    pub(crate) fn tries_on(
        &self,
        tree: &TreeId,
        index: usize,
    ) -> impl Iterator<Item = &CheckResult> {
        self.steps_of_check(tree, index).filter_map(Step::check)
    }

    /// The tests that no longer run on `tree` although they were not edited, if there are any.
    pub(crate) fn vanished(&self, tree: &TreeId) -> Option<&Names> {
        Some(&self.gate_on(tree)?.vanished).filter(|tests| !tests.is_empty())
    }

    /// Whether the run waits with a question about its result that `settings` may change.
    pub(super) fn would_ask_anew(&self, settings: &Settings) -> bool {
        let policies = |settings: &Settings| (settings.on_test_changes(), settings.known_failures);
        self.asking.as_ref().is_some_and(|request| request.point == Point::Result)
            && policies(settings) != policies(self.settings())
    }

    pub(crate) fn has_turns_left(&self) -> bool {
        self.iterations() < self.most_turns()
    }

    /// Whether this is a landing that has needed no agent.
    pub(super) fn is_a_plain_merge(&self) -> bool {
        self.start.kind.is_landing() && self.iterations() == 0
    }

    pub(crate) fn most_turns(&self) -> u32 {
        let usual = if self.start.kind.only_judges() { 0 } else { self.settings().max_iters };
        usual.saturating_add(self.extra_turns)
    }

    /// The steps of check number `index` on `tree` that count.
    fn steps_of_check<'a>(
        &'a self,
        tree: &TreeId,
        index: usize,
    ) -> impl DoubleEndedIterator<Item = &'a Step> {
        let steps = self.steps.iter().skip(self.checks_after as usize);
        steps.filter(move |step| step.plan.check == Some(index) && step.plan.tree == *tree)
    }

    /// The changed files that reviewers got as a line each, and those that they had no room for.
    pub(crate) fn not_shown(&self) -> [Vec<String>; 2] {
        let reviews = self.steps.iter().filter(|step| step.plan.role.judges());
        let stage = reviews.clone().next_back().map(|step| step.plan.stage);
        let (mut summarised, mut unseen) = (BTreeSet::new(), BTreeSet::new());
        for step in reviews.filter(|step| Some(step.plan.stage) == stage) {
            let answered = step.attempts.last().and_then(Attempt::answered);
            summarised.extend(answered.iter().flat_map(|it| &it.summarised));
            unseen.extend(answered.iter().flat_map(|it| &it.unseen));
        }
        [summarised, unseen].map(|paths| paths.into_iter().cloned().collect())
    }

    /// Why the checks that passed on `tree` say nothing about it.
    pub(crate) fn untested(&self, tree: &TreeId) -> Option<String> {
        self.gate_on(tree)?.untested()
    }

    pub(crate) fn gate_on(&self, tree: &TreeId) -> Option<&Gate> {
        self.gates.iter().rfind(|gate| gate.tree == *tree)
    }
}

impl Event {
    /// Whether this is the first thing that a process writes. The time before it is not work.
    fn takes_the_run_up(&self) -> bool {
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
