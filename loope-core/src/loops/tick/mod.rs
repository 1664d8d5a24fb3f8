//! The tick machine: implement, verify, orchestrate.

mod clone;
mod measure;
mod objection;
mod steps;
mod verify;

use super::config::LoopConfig;
use super::state::{LoopState, LoopStore};
use super::ticked::{Ticked, files_of_tick};
use super::unjudged::shelve_a_cut_off_try;
use crate::agent::answer::{Answer, TickDecision};
use crate::host::Host;
use crate::place::Places;
use crate::record::loops::TickOutcome;
use crate::record::{Cause, Stop};
use crate::text::{one_line, start_of};
use crate::{Role, step};
pub(super) use steps::Cut;
use steps::{Done, Tick};

/// For a question too. The step's own file has all of either.
const LONGEST_FOCUS: usize = 8 << 10;

/// Takes the steps of the next tick. It is cut only if it does not count as one.
pub(super) fn tick<H: Host, S: LoopStore<Error = H::Error>>(
    host: &mut H,
    store: &mut S,
    config: &LoopConfig,
    state: &LoopState,
) -> Done<Ticked, H> {
    let began_ms = host.now().ms;
    let cut_off = shelve_a_cut_off_try(host, state)?;
    let logs = files_of_tick(state.next_tick());
    let mut places = Places::in_workspace(&config.settings, &config.definition.folder, logs);
    let prepared = step::prepare(host, &mut places, &state.tree)?;
    let prepared = prepared.ok_or(Cut::Interrupted)?;
    if let Some(failure) = prepared.failure {
        let detail = format!("{failure}; correct the workspace's settings in loope.toml");
        return Err(Cut::Stopped(Cause::Setup.because(detail)));
    }
    let mut ticked = Ticked::new(state.next_tick(), state.tree.clone(), state.measured.clone());
    ticked.notes = [cut_off, prepared.notes].concat();
    let spent = state.ledger.total.usage;
    let mut tick = Tick { host, places, store, config, state, began_ms, spent, ticked };
    let steps = tick.steps();
    let mut ticked = tick.ticked;
    let Err(Cut::Stopped(Stop { cause, detail })) = steps else { return steps.map(|()| ticked) };

    let is_capped = ticked.steps.last().is_none_or(|step| !step.has_failed())
        && matches!(cause, Cause::MaxCost | Cause::MaxTokens | Cause::MaxTime);
    ticked.failed = !is_capped;
    ticked.hopeless =
        matches!(cause, Cause::Login | Cause::MaxWait | Cause::CheckCannotStart | Cause::Setup);
    let reasons = [ticked.record.reason.as_str(), &detail];
    let reasons: Vec<_> = reasons.into_iter().filter(|reason| !reason.is_empty()).collect();
    ticked.record.reason = one_line(&reasons.join("; then "), 600);
    Ok(ticked)
}

impl<H: Host, S: LoopStore<Error = H::Error>> Tick<'_, H, S> {
    fn steps(&mut self) -> Done<(), H> {
        let config = self.config;
        let kept = &self.state.tree;
        self.measure_the_kept_tree()?;
        let failing = self.ticked.failing().chain(&self.state.broken);
        let failing: Vec<_> = failing.map(|check| check.excerpt.as_str()).collect();
        self.ticked.failing_output = failing.join("\n");

        let work = self.ask(Role::Implementer, config.settings.implementer(), kept.clone())?;
        let ticked = &mut self.ticked;
        ticked.tree = ticked.steps.last().map_or(kept, |turn| turn.tree()).clone();
        ticked.record.summary = one_line(ticked.summary().as_deref().unwrap_or(work.prose()), 300);
        if let Some(question) = &work.question {
            ticked.decision = TickDecision::Ask;
            ticked.question = start_of(question, LONGEST_FOCUS).into();
            ticked.record.outcome = TickOutcome::Reverted;
            ticked.record.reason = "the implementer has a question".into();
            return Ok(());
        }

        self.verify()?;
        if !self.ticked.failed {
            let is_kept = self.ticked.record.outcome == TickOutcome::Kept;
            let tree = if is_kept { &self.ticked.tree } else { kept }.clone();
            let plan = self.ask(Role::Orchestrator, config.orchestrator(), tree)?;
            decide(&mut self.ticked, &plan);
        }
        Ok(())
    }
}

fn decide(ticked: &mut Ticked, plan: &Answer) {
    ticked.next = plan.next.as_deref().map(|next| start_of(next, LONGEST_FOCUS).into());
    let is_green = ticked.broken.is_empty() && ticked.failing().next().is_none();
    ticked.decision = match plan.decision {
        Some(TickDecision::Done) if !is_green => {
            ticked.notes.push("the orchestrator says done, but the checks do not pass".into());
            TickDecision::Continue
        }
        None if plan.question.is_some() => TickDecision::Ask,
        decision => decision.unwrap_or(TickDecision::Continue),
    };
    let asked = plan.question.as_deref().or(plan.next.as_deref()).unwrap_or(plan.prose());
    ticked.question =
        start_of(if asked.is_empty() { "Go on?" } else { asked }, LONGEST_FOCUS).into();
}
