//! A tick's steps. They need no journal, since a tick that is cut off is done again.

use std::time::Duration;

use serde_json::{Value, json};

use crate::agent::AgentRef;
use crate::agent::answer::Answer;
use crate::git::TreeId;
use crate::host::{Files, Host, Port};
use crate::loops::config::LoopConfig;
use crate::loops::prompt;
use crate::loops::state::{InFlight, LoopState, LoopStore};
use crate::loops::ticked::{Ticked, files_of_tick, stem};
use crate::loops::unjudged::{oldest_given_back, pin_of_turn};
use crate::place::Places;
use crate::record::{Cause, StepStatus, Stop};
use crate::step::{self, Budget, CheckResult, Judged, Order, Owed, Ready, Scope, Step, StepPlan};
use crate::{Progress, Role, Usage, proof};

/// Why a tick ends early.
pub(in crate::loops) enum Cut<E> {
    Interrupted,
    Stopped(Stop),
    Host(E),
}

impl<E> From<E> for Cut<E> {
    fn from(error: E) -> Self {
        Self::Host(error)
    }
}

pub(super) type Done<T, H> = Result<T, Cut<<H as Port>::Error>>;

pub(super) struct Tick<'a, H: Host, S> {
    pub host: &'a mut H,
    pub places: Places<H>,
    pub store: &'a mut S,
    pub config: &'a LoopConfig,
    /// As it was before this tick.
    pub state: &'a LoopState,
    pub began_ms: u64,
    pub spent: Usage,
    pub ticked: Ticked,
}

impl<H: Host, S: LoopStore<Error = H::Error>> Tick<'_, H, S> {
    pub(super) fn files(&self, role: Role) -> Files {
        files_of_tick(self.ticked.record.tick).of(stem(role))
    }

    /// Writes what a role came to.
    pub(super) fn output(&mut self, role: Role, result: &Value) -> Result<(), H::Error> {
        let files = files_of_tick(self.ticked.record.tick);
        let name = format!("{}.json", stem(role));
        self.host.write(&files, &name, &format!("{result:#}\n"))
    }

    /// Has `agent` answer on `tree`.
    pub(super) fn ask(&mut self, role: Role, agent: AgentRef, tree: TreeId) -> Done<Answer, H> {
        let plan = StepPlan { agent: Some(agent), tree, ..self.plan(role) };
        let step = self.take(plan, self.files(role))?;
        if !step.has_failed()
            && let Some(answer) = step.answer()
        {
            return Ok(answer.clone());
        }
        let agent = step.agent().map(ToString::to_string).unwrap_or_default();
        Err(Cut::Stopped(step.cause().because(format!("the {role} {agent}: {}", step.reason))))
    }

    /// Runs the checks on the work, again if their edits join it, and returns their results.
    pub(super) fn check(&mut self) -> Done<Vec<CheckResult>, H> {
        loop {
            let Ticked { steps, tree, .. } = &self.ticked;
            let result = |index| {
                let mut runs = steps.iter().filter(|step| step.plan.check == Some(index));
                runs.rfind(|step| step.plan.tree == *tree).map(Step::check)
            };
            let all = 0..self.config.settings.checks.len();
            let Some(index) = all.clone().find(|&index| result(index).is_none()) else {
                return Ok(all.filter_map(result).flatten().cloned().collect());
            };
            let files = self.files(Role::Check).of(&format!("work-check-{}", index + 1));
            let step =
                self.take(StepPlan { check: Some(index), ..self.plan(Role::Check) }, files)?;
            self.ticked.tree = step.tree().clone();
        }
    }

    fn plan(&self, role: Role) -> StepPlan {
        StepPlan {
            id: self.ticked.steps.len() as u32 + 1,
            role,
            agent: None,
            folder: String::new(),
            iteration: self.ticked.record.tick.try_into().unwrap_or(u32::MAX),
            tree: self.ticked.tree.clone(),
            stage: None,
            check: None,
        }
    }

    /// Makes attempts at a step until it has ended.
    fn take(&mut self, plan: StepPlan, files: Files) -> Done<&Step, H> {
        let settings = &self.config.settings;
        let owed = match (plan.role, &self.config.definition.score_cmd) {
            (Role::Verifier, None) => Owed::Score,
            (Role::Verifier, Some(_)) => Owed::Opinion,
            _ => Owed::Nothing,
        };
        let mut step = Step::new(plan);
        while step.status.is_none() {
            self.begin_attempt(&mut step)?;
            self.attempt(&mut step, owed, &files)?;
            match step.judge(owed, settings) {
                None => {}
                Some(Judged::Answered(_)) => step.status = Some(StepStatus::Done),
                Some(Judged::Retry(retry)) => step.retry = Some(retry),
                Some(Judged::Ended(status, reason)) => {
                    step.status = Some(status);
                    step.reason = reason;
                }
            }
            self.charge(&step)?;
            if let Some(warning) = step.retry_warning(self.host.now().ms) {
                self.host.tell(warning);
            }
        }
        self.host.tell(Progress::StepFinished(step.record(settings, String::new())));
        self.ticked.steps.push(step);
        self.ticked.steps.last().ok_or(Cut::Interrupted)
    }

    fn begin_attempt(&mut self, step: &mut Step) -> Done<(), H> {
        let settings = &self.config.settings;
        loop {
            let now = self.host.now();
            let elapsed = self.state.active_ms.saturating_add(now.ms.saturating_sub(self.began_ms));
            let elapsed = Duration::from_millis(elapsed);
            match step::ready(&[step], Budget { settings, spent: self.spent, elapsed }, &now) {
                _ if now.cancelled => return Err(Cut::Interrupted),
                Ready::After { until_ms, reason } => step::wait(self.host, until_ms, &reason),
                Ready::Capped { stop, needs } => {
                    if stop.cause == Cause::MaxTime {
                        self.ticked.needs_ms = needs.as_millis().try_into().unwrap_or(u64::MAX);
                    }
                    return Err(Cut::Stopped(stop));
                }
                Ready::Now => {
                    step.begin_attempt(step.next_agent(), now.ms);
                    self.host.tell(Progress::StepStarted(step.record(settings, String::new())));
                    return Ok(());
                }
            }
        }
    }

    fn attempt(&mut self, step: &mut Step, owed: Owed, files: &Files) -> Result<(), H::Error> {
        let config = self.config;
        let state = self.state;
        let role = step.plan.role;
        if let Some(agent) = step.agent().cloned() {
            let call =
                InFlight { role, agent, at_ms: self.host.now().ms, attempt: step.attempts.len() };
            self.store.update(|state| state.in_flight = Some(call))?;
        }
        let scope = Scope {
            settings: &config.settings,
            task: &config.definition.goal,
            bytes_said: state.guidance.iter().map(String::len).sum(),
            folder: &config.definition.folder,
            base: state.base.as_ref().map_or(&state.tree, |base| &base.tree),
            local_rules: &config.local_rules,
            started_at_ms: self.began_ms,
            tree: step.tree(),
            strays: &[],
            spent: self.spent,
            steps: &self.ticked.steps,
            baseline: None,
        };
        let tick = self.ticked.record.tick;
        let pin = if role.writes() {
            pin_of_turn(tick, step.attempts.len())
        } else {
            "tick-checked".into()
        };
        let order = Order {
            step,
            owed,
            files: files.clone(),
            pin,
            oldest_given_back: oldest_given_back(tick),
            changed_from: &state.tree,
            revised_from: None,
            rivals: &[],
            shows_existing_work: false,
            failing: self.ticked.failing_output.clone(),
            is_last_word: true,
            may_become_base: true,
            prompt: Box::new(|material| {
                prompt::for_role(role, config, state, &self.ticked, material)
            }),
        };
        let mut reports = Vec::new();
        proof::attempt(self.host, &mut self.places, scope, &[order], &mut |_, report| {
            reports.push(report);
            Ok(())
        })?;
        for report in reports {
            self.ticked.notes.extend_from_slice(&report.notes);
            step.end_attempt(report, self.host.now().ms);
        }
        Ok(())
    }

    /// Stores the latest attempt's spend at once, so that it counts even if the tick never ends.
    fn charge(&mut self, step: &Step) -> Result<(), H::Error> {
        let Some(mut charge) = step.charges().last() else { return Ok(()) };
        charge.retried = step.retry.is_some();
        let name = &self.config.name;
        let day = self.store.day_of(charge.at_ms);
        self.spent =
            self.store.update(|state| state.charge(name, &day, &charge))?.ledger.total.usage;
        self.host.tell(Progress::Spent(self.spent));
        self.output(step.plan.role, &self.said(step))
    }

    /// An agent's latest attempt, for its role's file.
    pub(super) fn said(&self, step: &Step) -> Value {
        json!({
            "tick": self.ticked.record.tick,
            "agent": step.agent(),
            "usage": step.charges().last().map(|charge| charge.usage),
            "answer": step.answer(),
            "failure": step.attempts.last().and_then(|attempt| attempt.failure()),
        })
    }
}
