//! What a run does next. All of its policy is here, in `judge` and in `doubts`.

use super::doubts::Doubts;
use super::event::{Event, Halt};
use super::judge;
use super::kind::Kind;
use super::state::State;
use crate::Role;
use crate::agent::AgentRef;
use crate::git::TreeId;
use crate::host::Now;
use crate::naming::step_folder;
use crate::proof::Summary;
use crate::record::{Cause, Point, Request, StepStatus, Stop, StopReason};
use crate::settings::KnownFailures;
use crate::step::{self, Budget, CheckResult, Plan, Ready, Step};
use crate::text::one_line;
use crate::text::paths::listed;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Next {
    /// Write this decision to the journal.
    Decide(Event),
    /// Have the host do this.
    Perform(Action),
    Finished,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Action {
    Prepare,
    Baseline,
    /// Make an attempt at each of these steps, side by side.
    Attempt(Vec<u32>),
    /// Find out how an attempt went whose process died.
    Recover(u32),
    Wait {
        until_ms: u64,
        reason: String,
    },
    Gate,
    Deliver,
    Learn,
}

pub(super) fn next(state: &State, now: &Now) -> Next {
    if state.stopped {
        return Next::Finished;
    }
    if let Some(halt) = &state.halt {
        return match halt.reason {
            _ if !state.delivered => Next::Perform(Action::Deliver),
            StopReason::Converged if !state.learned => Next::Perform(Action::Learn),
            _ => Next::Decide(Event::Stopped),
        };
    }
    let next = Machine { state, now }.advance();
    // Decisions cost nothing, so an interrupt lets a run that is already proven say so.
    let begins_work = match &next {
        Next::Decide(event) => matches!(event, Event::Planned { .. }),
        Next::Perform(action) => !matches!(action, Action::Recover(_)),
        Next::Finished => false,
    };
    if now.cancelled && begins_work {
        let detail = match state.steps.iter().find(|step| step.status.is_none()) {
            Some(step) => format!("stopped before step {} had finished", step.plan.folder),
            None => format!("stopped before step {} had begun", state.last_id() + 1),
        };
        return Machine { state, now }.stop(Cause::Cancelled.because(detail));
    }
    next
}

#[derive(Clone, Copy)]
struct Machine<'a> {
    state: &'a State,
    now: &'a Now,
}

impl Machine<'_> {
    fn advance(self) -> Next {
        self.people()
            .or_else(|| self.open_steps())
            .or_else(|| self.opening())
            .or_else(|| self.turn())
            .or_else(|| self.checks())
            .or_else(|| self.stages())
            .unwrap_or_else(|| self.finish())
    }

    fn people(self) -> Option<Next> {
        if self.state.rejected {
            return Some(self.halt(StopReason::Rejected, "a person rejected it"));
        }
        let request = self.state.asking.as_ref()?;
        Some(self.halt(StopReason::AwaitingApproval, &request.text))
    }

    /// Judges every finished attempt in step order before any other starts, so that the order in
    /// which they finished changes nothing.
    fn open_steps(self) -> Option<Next> {
        let state = self.state;
        let open = || state.steps.iter().filter(|step| step.status.is_none());
        if let Some(step) = open().find(|step| step.is_in_flight()) {
            return Some(Next::Perform(Action::Recover(step.plan.id)));
        }
        // A question comes last: the other verdicts are recorded first, and nobody is asked on
        // behalf of a run that has failed.
        let (questions, decisions): (Vec<_>, Vec<_>) = open()
            .filter_map(|step| judge::decide(state, step))
            .partition(|decision| matches!(decision, Event::Asked(_)));
        let first_of = |events: Vec<Event>| events.into_iter().next().map(Next::Decide);
        if let Some(next) = first_of(decisions)
            .or_else(|| state.steps.iter().find_map(|step| self.failed(step)))
            .or_else(|| first_of(questions))
        {
            return Some(next);
        }
        let due: Vec<_> = open().collect();
        Some(match step::ready(&due, self.budget(), self.now) {
            _ if due.is_empty() => return None,
            Ready::Capped { stop, .. } => self.stop(stop),
            Ready::After { until_ms, reason } => Next::Perform(Action::Wait { until_ms, reason }),
            Ready::Now => self.in_workspace(Action::Attempt(open().map(|s| s.plan.id).collect())),
        })
    }

    fn failed(self, step: &Step) -> Option<Next> {
        let detail = || format!("step {}: {}", step.plan.folder, step.reason);
        step.has_failed().then(|| self.stop(step.cause().because(detail())))
    }

    /// Everything before the first turn.
    fn opening(self) -> Option<Next> {
        let (state, settings) = (self.state, self.state.settings());
        if state.turns().next().is_some() {
            return None;
        }
        if let Some(ask) = self.approval("start", Request::new(Point::Start, "Start this run?")) {
            return Some(ask);
        }
        let design_only = state.start.kind.only_designs();
        if !settings.checks.is_empty() && !settings.no_baseline && !design_only {
            let Some(baseline) = &state.baseline else {
                return Some(self.in_workspace(Action::Baseline));
            };
            if let Some(check) = baseline.iter().find(|check| check.cannot_start) {
                return Some(self.stop(Cause::CheckCannotStart.because(format!(
                    "the check {}. Correct it, give a `setup` in loope.toml that installs it, or \
                     pass --no-baseline if this run is meant to create it",
                    check.complaint()
                ))));
            }
        }
        if (settings.design || design_only) && state.contract().is_none() {
            return Some(self.plan_agents(Role::Designer, vec![settings.designer()], None));
        }
        if design_only {
            let what = if state.start.kind == Kind::Split { "plan" } else { "design contract" };
            return Some(self.halt(StopReason::Designed, &format!("the {what} is written")));
        }
        let design = Request::new(Point::Design, "Build this design? You may edit it first.");
        let turn = || state.start.kind.begins_with_a_turn().then(|| self.plan_turn());
        self.approval("design", design).or_else(turn)
    }

    /// Whether the latest turn got anywhere.
    fn turn(self) -> Option<Next> {
        let state = self.state;
        if state.sent_back || state.has_news {
            return Some(self.plan_turn());
        }
        let mut turns = state.turns();
        let latest = turns.next_back()?;
        let unchanged = *latest.tree() == latest.plan.tree;
        // The implementer hears once of files that git refused, which the work may need.
        let has_refused = |turn: &Step| !turn.refused().is_empty();
        if has_refused(latest)
            && state.turns().filter(|turn| has_refused(turn)).count() == 1
            && state.has_turns_left()
        {
            return Some(self.plan_turn());
        }
        let has_nothing = state.turns().all(|turn| *turn.tree() == turn.plan.tree);
        if has_nothing && state.start.kind.builds() {
            let but = match latest.dropped().is_empty() && !state.turns().any(has_refused) {
                true => "",
                false => " but files that git ignores or cannot store",
            };
            let detail = format!("the implementer changed nothing{but}");
            return Some(self.halt(StopReason::NoChange, &detail));
        }
        let disputes = |turn: &Step| {
            *turn.tree() == turn.plan.tree && turn.answer().is_some_and(|a| !a.disputes.is_empty())
        };
        let earlier: Vec<_> = turns.collect();
        let may_dispute =
            state.passes_checks(latest.tree()) && !earlier.iter().any(|t| disputes(t));
        let seen = unchanged
            || earlier.iter().any(|turn| [&turn.plan.tree, turn.tree()].contains(&latest.tree()));
        // A tree that nobody has reviewed was sent back only for its tests, which may be left.
        let is_reviewed = state.steps.iter().any(|step| {
            step.plan.role.judges()
                && (state.reviews_after + 1..latest.plan.id).contains(&step.plan.id)
                && step.plan.tree == *latest.tree()
        });
        // A turn that came before the checks could not know how they would end.
        let mut before =
            state.steps.iter().take(latest.plan.id as usize).skip(state.checks_after as usize);
        let knew = state.settings().checks.is_empty()
            || *latest.tree() == state.start.base.tree
            || before.any(|step| step.check().is_some() && step.plan.tree == *latest.tree());
        let markers = self.markers(latest.tree());
        let may_go_on =
            state.passes_checks(latest.tree()) && !is_reviewed && markers.is_none() || !knew;
        if !seen || may_go_on || disputes(latest) && may_dispute {
            return None;
        }
        let checks = 0..state.settings().checks.len();
        let mut results =
            checks.filter_map(|at| Some((at, state.check_on(latest.tree(), at)?.check()?)));
        let failing = results.find(|(_, check)| !check.is_no_worse());
        let mut detail = match unchanged {
            true => "the implementer's latest turn changed nothing".to_owned(),
            false => "the implementer went back to a tree that it had tried before".to_owned(),
        };
        if let Some((index, check)) = failing {
            let is_first_try = state.tries_on(latest.tree(), index).count() == 1;
            if check.may_be_a_one_off() && is_first_try && *latest.tree() == state.tree {
                return Some(self.plan_check(index));
            }
            detail += &format!(", and {}", self.complaint(index, check));
        } else if let Some(markers) = markers {
            detail += &format!(", and {markers}");
        } else if let Some(finding) = state.open_defects().next() {
            detail += &format!(", and {} is open: {}", finding.id, one_line(&finding.text, 200));
        }
        Some(self.halt(StopReason::Stalled, &detail))
    }

    fn complaint(self, index: usize, check: &CheckResult) -> String {
        let base = self.state.baseline.as_ref().and_then(|checks| checks.get(index));
        let has_no_name = check.tests.as_ref().is_none_or(|tests| tests.broken.is_empty());
        let too = has_no_name && base.is_some_and(|base| !base.passed);
        format!("{}{}", check.complaint(), if too { "; the base fails too" } else { "" })
    }

    fn markers(self, tree: &TreeId) -> Option<String> {
        let gate = self.state.gate_on(tree).filter(|gate| !gate.markers.is_empty())?;
        Some(format!("conflict markers are left in {}", listed(&gate.markers)))
    }

    fn plan_check(self, index: usize) -> Next {
        let plan = Plan { check: Some(index), ..self.step(0, Role::Check, None) };
        Next::Decide(Event::Planned { steps: vec![plan] })
    }

    fn checks(self) -> Option<Next> {
        let state = self.state;
        let count = state.settings().checks.len();
        if let Some(index) = (0..count).find(|&at| state.check_on(&state.tree, at).is_none()) {
            return Some(self.plan_check(index));
        }
        let mut results = state.checks_on(&state.tree).enumerate();
        if let Some((index, check)) = results.find(|(_, check)| !check.is_no_worse()) {
            return Some(self.revise(&self.complaint(index, check)));
        }
        // The implementer hears once of old failures, which may be the task, and of missing tests.
        let has_old_failures =
            |tree: &TreeId| state.checks_on(tree).any(|check| check.has_old_failures());
        let is_news = |holds: &dyn Fn(&TreeId) -> bool| {
            let was_told = state.turns().any(|turn| holds(&turn.plan.tree));
            let is_in_review = state
                .steps
                .iter()
                .any(|step| step.plan.role.judges() && step.plan.tree == state.tree);
            let has_a_turn = state.has_turns_left() && !state.start.kind.is_landing();
            holds(&state.tree) && !was_told && !is_in_review && has_a_turn
        };
        if state.settings().known_failures == KnownFailures::Ask && is_news(&has_old_failures) {
            return Some(self.plan_turn());
        }
        if state.gate_on(&state.tree).is_none() {
            return Some(self.in_workspace(Action::Gate));
        }
        if let Some(markers) = self.markers(&state.tree) {
            return Some(self.revise(&markers));
        }
        is_news(&|tree| state.vanished(tree).is_some()).then(|| self.plan_turn())
    }

    fn stages(self) -> Option<Next> {
        let (state, settings) = (self.state, self.state.settings());
        // The change has had its review, and git alone has merged it.
        if state.is_a_plain_merge() {
            return None;
        }
        let stage = state.stages_passed;
        if let Some(name) = stage.checked_sub(1).map(|passed| settings.stage_name(passed)) {
            let text = format!("The stage {name} has passed. Go on?");
            let request = Request { stage: Some(name.into()), ..Request::new(Point::Stage, text) };
            if let Some(ask) = self.approval(name, request) {
                return Some(ask);
            }
        }
        if stage >= settings.stage_count() {
            return None;
        }
        let judged = |after: u32| {
            state.steps.iter().filter(move |step| {
                step.plan.stage == Some(stage)
                    && step.plan.id > after
                    && matches!(step.status, Some(StepStatus::Passed | StepStatus::Blocked))
            })
        };
        let blocked = |step: &&Step| step.status == Some(StepStatus::Blocked);
        let open = state.open_defects().count();
        let reviewers = settings.stage_reviewers(stage);
        Some(if judged(state.reviews_after).next().is_none() {
            self.plan_agents(Role::Reviewer, reviewers, Some(stage))
        } else if judged(state.verdicts_after).any(|step| blocked(&step)) {
            self.revise(&format!("{open} finding{} open", if open == 1 { " is" } else { "s are" }))
        } else if open > 0 || judged(state.verdicts_after).next().is_none() {
            let blocker = || judged(state.reviews_after).find(blocked)?.plan.agent.clone();
            let verifier = settings.verifier.clone().or_else(blocker);
            let verifier = verifier.into_iter().chain(reviewers).take(1).collect();
            self.plan_agents(Role::Verifier, verifier, Some(stage))
        } else {
            Next::Decide(Event::StagePassed { stage })
        })
    }

    fn finish(self) -> Next {
        let (state, settings) = (self.state, self.state.settings());
        // The checkout may have been edited while the run waited.
        if let Some(prepare) = self.unprepared().filter(|_| settings.in_place) {
            return prepare;
        }
        let doubts = Doubts::of(state);
        let is_open = |request: &Request| !state.granted.iter().any(|it| it.covers(request));
        if let Some(request) = doubts.request(state).filter(is_open) {
            return match state.start.kind.only_judges() && doubts.is_any_open() {
                true => self.halt(StopReason::Blocked, &request.text),
                false => Next::Decide(Event::Asked(request)),
            };
        }
        let detail = match state.untested(&state.tree) {
            _ if settings.dry_run => "a dry run with stub agents; nothing was tested".into(),
            _ if state.is_a_plain_merge() && settings.checks.is_empty() => {
                "merged, not tested".into()
            }
            _ if settings.checks.is_empty() => "reviewed, not tested".into(),
            None if state.is_a_plain_merge() => "the merged tree passed every check".into(),
            Some(why) => format!("reviewed, not tested: {why}"),
            None => "the final tree passed every check and its review".to_owned(),
        };
        let results = state.results_on(&state.tree);
        let tests = Summary::of(&results, state.gate_on(&state.tree));
        let tests = tests.map(|tests| format!(": {}", tests.outcome())).unwrap_or_default();
        let flaky = results.iter().filter(|check| check.is_flaky);
        let flaky = flaky.map(|check| format!("; `{}` is flaky", one_line(&check.command, 60)));
        let flaky: String = flaky.collect();
        self.halt(StopReason::Converged, &format!("{detail}{}{tests}{flaky}", doubts.caveats()))
    }

    fn approval(self, name: &str, request: Request) -> Option<Next> {
        let granted = self.state.granted.iter().any(|granted| granted.covers(&request));
        (self.state.settings().asks_at(name) && !granted)
            .then_some(Next::Decide(Event::Asked(request)))
    }

    fn revise(self, why: &str) -> Next {
        if self.state.has_turns_left() {
            return self.plan_turn();
        }
        if self.state.start.kind.only_judges() {
            return self.halt(StopReason::Blocked, why);
        }
        let cap = self.state.most_turns();
        let plural = if cap == 1 { "" } else { "s" };
        self.stop(Cause::MaxIters.because(format!("after {cap} iteration{plural}, {why}")))
    }

    fn plan_turn(self) -> Next {
        self.plan_agents(Role::Implementer, vec![self.state.settings().implementer()], None)
    }

    fn plan_agents(self, role: Role, agents: Vec<AgentRef>, stage: Option<usize>) -> Next {
        // The workspace comes first, since in place it may turn out to hold another tree.
        let capped = self.budget().reached(self.now).map(|stop| self.stop(stop));
        capped.or_else(|| self.unprepared()).unwrap_or_else(|| {
            let plan = |(nth, agent)| Plan { stage, ..self.step(nth, role, Some(agent)) };
            Next::Decide(Event::Planned { steps: (0..).zip(agents).map(plan).collect() })
        })
    }

    fn step(self, nth: u32, role: Role, agent: Option<AgentRef>) -> Plan {
        let id = self.state.last_id() + 1 + nth;
        let folder = step_folder(id, role.as_str(), agent.as_ref().map_or("shell", AgentRef::name));
        let iteration = self.state.iterations() + u32::from(role == Role::Implementer);
        let tree = self.state.tree.clone();
        Plan { id, role, agent, folder, iteration, tree, stage: None, check: None }
    }

    fn budget(&self) -> Budget<'_> {
        let (settings, elapsed) = (self.state.settings(), self.state.elapsed(self.now.ms));
        Budget { settings, spent: self.state.usage, elapsed }
    }

    fn unprepared(self) -> Option<Next> {
        match &self.state.setup_failure {
            Some(failure) => Some(self.stop(Cause::Setup.because(failure))),
            None => (!self.state.prepared).then_some(Next::Perform(Action::Prepare)),
        }
    }

    fn in_workspace(self, action: Action) -> Next {
        self.unprepared().unwrap_or(Next::Perform(action))
    }

    fn stop(self, Stop { cause, detail }: Stop) -> Next {
        self.halting(cause.reason(), Some(cause), detail)
    }

    fn halt(self, reason: StopReason, detail: &str) -> Next {
        self.halting(reason, None, detail.into())
    }

    /// Hands over the latest tree that passed the checks, or else the latest tree.
    fn halting(self, reason: StopReason, cause: Option<Cause>, detail: String) -> Next {
        let state = self.state;
        let mut trees = [&state.tree].into_iter().chain(state.steps.iter().rev().map(Step::tree));
        let tree = trees.find(|tree| state.passes_checks(tree)).unwrap_or(&state.tree).clone();
        Next::Decide(Event::Halting(Halt { reason, cause, detail, tree }))
    }
}
