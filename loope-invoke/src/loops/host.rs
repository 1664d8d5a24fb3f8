//! Carries out what the tick machine decides.

use std::time::Instant;

use loope_core::gates::{Change, Trees};
use loope_core::ledger::Charge;
use loope_core::prompt::{self, Material};
use loope_core::record::{StepRecord, StepStatus};
use loope_core::run::{CheckResult, Outcome, Report};
use loope_core::standing::{Definition, InFlight, LastNumber, LoopState, Order, TickHost, stem};
use loope_core::text::fenced;
use loope_core::{Progress, Role};
use serde_json::Value;

use super::Loop;
use crate::agents::Call;
use crate::bench::{Bench, Examined};
use crate::error::{Error, Result};
use crate::session::{Files, Session};
use crate::world::{day_of, now_ms, wait_until};

pub(super) struct LoopHost<'a> {
    pub(super) of: &'a Loop,
    pub(super) session: &'a Session<'a>,
    pub(super) definition: &'a Definition,
    pub(super) state: &'a LoopState,
    pub(super) bench: Bench<'a>,
    /// `outputs/tick<N>-`.
    pub(super) files: Files,
    pub(super) notes: Vec<String>,
}

impl LoopHost<'_> {
    fn files(&self, role: Role) -> Files {
        self.files.with_prefix(&format!("{}-", stem(role)))
    }

    fn examined<T>(&mut self, work: impl FnOnce(&mut Examined) -> Result<T>) -> Result<T> {
        let logs = self.files(Role::Verifier);
        work(&mut Examined { bench: &mut self.bench, logs: &|| Ok(logs.clone()) })
    }

    /// Does `work` as a step in the live feed. `ending` says how it went.
    fn shown<T>(
        &mut self,
        mut step: StepRecord,
        work: impl FnOnce(&mut Self) -> Result<T>,
        ending: impl FnOnce(&T, &mut StepRecord),
    ) -> Result<T> {
        self.session.tell(Progress::StepStarted(step.clone()));
        let began = Instant::now();
        let result = work(self)?;
        step.elapsed_ms = began.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
        ending(&result, &mut step);
        self.session.tell(Progress::StepFinished(step));
        Ok(result)
    }

    fn step(&self, role: Role, agent: String) -> StepRecord {
        let id = match role {
            Role::Implementer => 1,
            Role::Orchestrator => 3,
            _ => 2,
        };
        StepRecord::of_tick(id, role, agent, self.state.iteration_count + 1)
    }

    fn call_agent(&mut self, order: &Order, step: u32) -> Result<Report> {
        let (files, scratch) = (self.files(order.role), self.session.project.store.scratch()?);
        if order.attempt > 1 {
            for name in [
                "prompt.md",
                "transcript.jsonl",
                "stderr.log",
                "events.jsonl",
                "result.md",
                "changes.diff",
            ] {
                let earlier = files.name(&format!("attempt{}-{name}", order.attempt - 1));
                if files.dir.has(files.name(name)) {
                    files.dir.rename(files.name(name), &files.dir, earlier)?;
                }
            }
        }
        let (place, dir) = self.bench.admit(order.view, false)?;
        let goal = &self.definition.goal;
        let mut material = Material {
            memory: vec![self.bench.facts(place, order.agent, goal)?],
            ..Material::default()
        };
        if !order.failing.is_empty() {
            let hint = self.session.with_memory(|memory| memory.hint(order.failing, None, None));
            material.memory.push(hint);
        }
        if order.role == Role::Verifier {
            let (takes, window) = (
                self.session.dialect(order.agent).prompt_limit(),
                self.session.context_window(order.agent),
            );
            let limit = prompt::diff_limit(goal.len(), takes, window);
            material.diff = Some(self.bench.diff_for_prompt(
                (order.kept, order.work),
                limit,
                &scratch.dir,
                "review.diff",
            )?);
        }
        let (role, agent) = (order.role, order.agent.clone());
        self.of.update(|state| {
            state.in_flight = Some(InFlight { role, agent: agent.clone(), at_ms: now_ms() })
        })?;
        let (prompt, scratch) = ((order.prompt)(&material), scratch.dir.clone());
        let call = Call {
            step,
            role,
            agent,
            wants_verdict: false,
            prompt,
            dir,
            files,
            scratch,
            cost_cap: order.cost_cap,
        };
        if role.writes() {
            return self.bench.write(place, &call, order.kept, "tick");
        }
        let mut report = self.session.call(&call)?;
        report.notes.extend(self.bench.dismiss(place, order.view, &format!("the {role}"))?.notes);
        Ok(report)
    }
}

impl Trees for LoopHost<'_> {
    type Error = Error;

    fn changes(&mut self, from: &str, to: &str) -> Result<Vec<Change>> {
        self.examined(|trees| trees.changes(from, to))
    }

    fn may_have(&mut self, path: &str) -> bool {
        self.examined(|trees| Ok(trees.may_have(path))).unwrap_or(true)
    }

    fn read(&mut self, tree: &str, path: &str) -> Result<Option<String>> {
        self.examined(|trees| trees.read(tree, path))
    }

    fn patch(&mut self, from: &str, to: &str) -> Result<String> {
        self.examined(|trees| trees.patch(from, to))
    }

    fn overlay(&mut self, onto: &str, from: &str, paths: &[String]) -> Result<String> {
        self.bench.overlay(onto, from, paths)
    }

    fn check(&mut self, tree: &str, name: &str) -> Result<Option<Vec<CheckResult>>> {
        let logs = self.files(Role::Verifier).with_prefix(&format!("{name}-"));
        let run = |host: &mut Self| {
            let (results, written) = host.bench.check_all(tree, &logs)?;
            host.notes.extend(written.notes);
            Ok(results)
        };
        if name != "work" || self.session.settings.checks.is_empty() {
            return run(self);
        }
        let mut step = self.step(Role::Check, "shell".into());
        step.command = Some(self.session.settings.checks.join("; "));
        self.shown(step, run, |results, step| {
            step.status =
                match results.as_ref().map(|results| results.iter().find(|check| !check.passed)) {
                    None => StepStatus::Interrupted,
                    Some(None) => StepStatus::Passed,
                    Some(Some(check)) => {
                        step.reason = check.ending.clone();
                        StepStatus::Failed
                    }
                };
        })
    }
}

impl TickHost for LoopHost<'_> {
    fn now_ms(&self) -> u64 {
        now_ms()
    }

    fn wait(&mut self, until_ms: u64, reason: &str) -> bool {
        match until_ms > now_ms() {
            true => self.session.tell(Progress::waiting(until_ms, reason)),
            false => self.session.warn(reason),
        }
        wait_until(until_ms, &self.session.cancel);
        !self.session.cancel.is_cancelled()
    }

    fn call(&mut self, order: &Order) -> Result<Report> {
        let step = self.step(order.role, order.agent.to_string());
        let id = step.id;
        self.shown(
            step,
            |host| host.call_agent(order, id),
            |report, step| {
                step.usage = report.usage;
                (step.status, step.reason) = match &report.outcome {
                    Outcome::Failed(failure) => (StepStatus::Failed, failure.message.clone()),
                    _ => (StepStatus::Done, String::new()),
                };
            },
        )
    }

    fn spent(&mut self, charge: &Charge) -> Result<()> {
        let state = self
            .of
            .update(|state| state.charge(&self.of.folder.name, &day_of(charge.at_ms), charge))?;
        self.session.tell(Progress::Spent(state.ledger.total.usage));
        Ok(())
    }

    fn measure(
        &mut self,
        command: &str,
        tree: &str,
        name: &str,
    ) -> Result<Option<(CheckResult, Option<f64>)>> {
        let ((place, dir), mut number) = (self.bench.enter(tree, false)?, LastNumber::default());
        let log = self.files(Role::Verifier).with_prefix(&format!("{name}-"));
        let run = self.session.shell_with(command, &dir, &log, &mut |bytes| number.push(bytes))?;
        self.notes.extend(self.bench.after_reading(place, tree, "the score command")?.notes);
        Ok(run.map(|run| (run, number.finish())))
    }

    fn output(&mut self, role: Role, result: &Value) -> Result<()> {
        let (dir, prompt) = (&self.files.dir, self.files(role).name("prompt.md"));
        if !dir.has(&prompt) {
            let commands = self.session.settings.checks.iter().chain(&self.definition.score_cmd);
            let commands = commands.map(String::as_str).collect::<Vec<_>>().join("\n");
            dir.write(
                prompt,
                format!(
                    "No agent was asked. The loop's commands are:\n\n{}",
                    fenced("sh", &commands)
                ),
            )?;
        }
        Ok(dir.write(self.files.name(&format!("{}.json", stem(role))), format!("{result:#}\n"))?)
    }
}
