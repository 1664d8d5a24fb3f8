//! Getting an answer from an agent, within the caps and the retry policy.

use std::time::Duration;

use serde_json::json;

use super::{Context, Cut, Machine, Order, Step, TickHost, TickOutcome};
use crate::agent::{AgentRef, Failure, FailureKind};
use crate::answer::{Answer, Verdict};
use crate::ledger::{Charge, price_for, priced};
use crate::retry::{self, Failed};
use crate::run::{Outcome, Report};
use crate::{Role, Usage, gates};

impl<H: TickHost> Machine<'_, H> {
    /// The tree that `role` sees. Judges get the instructions for agents that the loop began with.
    fn view(&mut self, role: Role) -> Result<String, H::Error> {
        let Context { settings, state, .. } = self.context;
        let dropped = role == Role::Orchestrator && self.ticked.record.outcome != TickOutcome::Kept;
        let tree = if dropped { &state.tree } else { &self.ticked.tree };
        let Some(base) = state.base.as_ref().filter(|_| !role.writes()) else {
            return Ok(tree.clone());
        };
        let changed = self.host.changes(&base.tree, tree)?.into_iter().map(|change| change.path);
        let instructions: Vec<_> =
            changed.filter(|path| gates::instructs_agents(path, settings)).collect();
        self.host.overlay(tree, &base.tree, &instructions)
    }

    /// Calls `agent` until it answers or the retry policy gives up.
    pub(super) fn ask(&mut self, role: Role, mut agent: AgentRef) -> Step<Answer, H> {
        let Context { settings, state, .. } = self.context;
        let mut failures: Vec<(AgentRef, Failure, u64)> = Vec::new();
        loop {
            let at_ms = self.host.now_ms();
            self.within_caps(at_ms)?;
            let view = self.view(role).map_err(Cut::Host)?;
            let report = self.host.call(&Order {
                role,
                agent: &agent,
                attempt: failures.len() + 1,
                kept: &state.tree,
                work: &self.ticked.tree,
                view: &view,
                failing: if role.writes() { &self.ticked.fixed_output } else { "" },
                cost_cap: settings.caps().cost_left(&self.spent),
                prompt: &|material| self.context.prompt(role, &self.ticked, material),
            });
            let (usage, result) = self.take_in(role, &agent, report.map_err(Cut::Host)?);
            let tick = self.ticked.record.tick;
            let output = json!({"tick": tick, "agent": agent, "usage": usage, "answer": result.as_ref().ok(), "failure": result.as_ref().err()});
            let mut charge = Charge { at_ms, role, agent: agent.clone(), usage, retried: false };
            let next = result.map_err(|failure| {
                let kind = failure.kind;
                failures.push((agent.clone(), failure, self.host.now_ms()));
                let failed: Vec<_> = failures
                    .iter()
                    .map(|(agent, failure, at_ms)| Failed { agent, failure, at_ms: *at_ms })
                    .collect();
                let (last, earlier) = (failed[failed.len() - 1], &failed[..failed.len() - 1]);
                (kind, retry::after(last, earlier, settings))
            });
            charge.retried = matches!(next, Err((_, Ok(_))));
            self.host
                .spent(&charge)
                .and_then(|()| self.host.output(role, &output))
                .map_err(Cut::Host)?;
            if role == Role::Verifier {
                self.verifier_said = Some(output);
            }
            let why = |reason: String| format!("the {role} {agent}: {reason}");
            let retry = match next {
                Ok(answer) => return Ok(answer),
                Err((FailureKind::Interrupted, _)) => return Err(Cut::Interrupted),
                Err((FailureKind::Login | FailureKind::UsageLimit, Err(reason))) => {
                    return Err(Cut::Hopeless(why(reason)));
                }
                Err((_, retry)) => retry.map_err(|reason| Cut::Failed(why(reason)))?,
            };
            if !self.host.wait(retry.wake_at_ms, &retry.reason) {
                return Err(Cut::Interrupted);
            }
            agent = retry.agent;
        }
    }

    fn within_caps(&self, now_ms: u64) -> Step<(), H> {
        let elapsed =
            self.context.state.active_ms.saturating_add(now_ms.saturating_sub(self.began_ms));
        let reached =
            self.context.settings.caps().reached(&self.spent, Duration::from_millis(elapsed));
        reached.map_or(Ok(()), |why| Err(Cut::Capped(why)))
    }

    fn take_in(
        &mut self,
        role: Role,
        agent: &AgentRef,
        report: Report,
    ) -> (Usage, Result<Answer, Failure>) {
        let answered = matches!(report.outcome, Outcome::Answered(_));
        let usage = priced(report.usage, answered, price_for(agent, &self.context.settings.prices));
        self.spent += usage;
        self.ticked.notes.extend(report.notes);
        self.ticked.succeeded.extend_from_slice(report.outcome.succeeded_commands());
        self.ticked.tree = report.tree.unwrap_or(std::mem::take(&mut self.ticked.tree));
        let no_score = || Failure::new(FailureKind::NoVerdict, "the answer has no score");
        let result = match report.outcome {
            Outcome::Answered(answered) => Ok(answered.answer),
            Outcome::Failed(failure) => Err(failure),
            Outcome::Checked(_) => Err(no_score()),
        };
        let scores =
            |answer: &Answer| answer.score.is_some() || answer.verdict == Some(Verdict::Block);
        let result = result.and_then(|answer| {
            if role == Role::Verifier && !scores(&answer) { Err(no_score()) } else { Ok(answer) }
        });
        self.ticked.answers.extend(result.iter().cloned());
        (usage, result)
    }
}
