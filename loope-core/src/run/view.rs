//! The state as a [`Record`], and its events as [`Progress`].

use super::event::Event;
use super::state::State;
use crate::git::TreeId;
use crate::host::Files;
use crate::proof::Summary;
use crate::record::{
    Evidence, Phase, Point, Proof, ProofKind, Record, StepRecord, StepStatus, StopReason,
};
use crate::step::Step;
use crate::text::one_line;
use crate::text::paths::listed;
use crate::{Progress, Role};

/// Where the files of a run's step go.
pub fn files_of(step: &Step) -> Files {
    Files::in_folder(format!("agents/{}", step.plan.folder))
}

impl State {
    fn agents(&self) -> Vec<String> {
        let steps = self.steps.iter().filter_map(|step| step.plan.agent.as_ref());
        Vec::from_iter(std::collections::BTreeSet::from_iter(steps.map(ToString::to_string)))
    }

    pub fn record(&self) -> Record {
        let (start, settings) = (&self.start, self.settings());
        let halt = self.halt.as_ref().filter(|_| self.stopped);
        let stop_reason = halt.map(|halt| halt.reason);
        let tree = halt.map_or(&self.tree, |halt| &halt.tree);
        let delivery = self.delivery.clone().unwrap_or_default();
        let agent = self.steps.iter().rev().find_map(Step::agent).cloned();
        let retries = self.steps.iter().filter_map(|step| step.retry.as_ref());
        // What was said of an earlier tree or delivery may no longer be true.
        let gate_notes = self.gate_on(tree).into_iter().flat_map(|gate| &gate.notes);
        let delivery_notes = delivery.notes.iter().filter(|_| self.delivered);
        Record {
            format: start.format,
            id: start.id.clone(),
            kind: start.kind.run_kind(),
            requirement: start.requirement.clone(),
            task: start.kind.task().map(Into::into),
            plan: start.kind.plan().cloned(),
            converged: stop_reason == Some(StopReason::Converged),
            checked: !settings.checks.is_empty() && self.untested(tree).is_none(),
            stop_reason,
            cause: halt.and_then(|halt| halt.cause),
            detail: halt.map(|halt| halt.detail.clone()).unwrap_or_default(),
            phase: self.phase(stop_reason),
            agent: agent.unwrap_or_else(|| settings.implementer()).to_string(),
            agents: self.agents(),
            iterations: self.iterations(),
            base: start.base.commit.to_string(),
            base_uncommitted: start.base.uncommitted,
            tree: tree.to_string(),
            commit: delivery.commit.as_deref().map(Into::into),
            branch: delivery.branch.as_deref().map(Into::into),
            stat: delivery.stat,
            in_place: settings.in_place,
            sandbox: settings.sandbox,
            dry_run: settings.dry_run,
            warm: self.warm,
            started_at_ms: self.started_at_ms,
            updated_at_ms: self.updated_at_ms,
            ended_at_ms: self.stopped.then_some(self.stopped_at_ms),
            elapsed_ms: self.active_ms,
            wake_at_ms: retries.map(|retry| retry.wake_at_ms).min().filter(|_| !self.stopped),
            waiting: self.asking.clone(),
            findings: self.findings.clone(),
            tests: Summary::of(self.checks_on(tree), self.gate_on(tree)).map(Summary::record),
            evidence: self.evidence(tree),
            notes: self.notes.iter().chain(gate_notes).chain(delivery_notes).cloned().collect(),
            summary: self.summary(tree).filter(|_| !start.kind.is_landing()),
            after: start.kind.earlier().last().map(|earlier| earlier.run.clone()),
            lands: start.kind.merge().map(|merge| merge.lands.clone()),
            landed: self.landed.clone(),
            pull_request: self.pull_request.clone(),
            activity: None,
            usage: self.usage,
            steps: self.steps.iter().map(|step| self.step_record(step)).collect(),
        }
        .migrated()
    }

    pub(super) fn step_record(&self, step: &Step) -> StepRecord {
        let mut record = step.record(self.settings(), files_of(step).folder);
        if let Some(check) = step.check() {
            // The settings may have been reloaded since.
            record.command = Some(check.command.clone());
        }
        let was_cut_off = self.stopped && self.asking.is_none() && !step.attempts.is_empty();
        if was_cut_off && record.status == StepStatus::Pending {
            record.status = StepStatus::Interrupted;
        }
        record
    }

    /// What to tell of `event`, which is part of the state already.
    pub fn progress(&self, event: &Event) -> Vec<Progress> {
        let record = |id: &u32| self.step(*id).map(|step| self.step_record(step));
        let warnings =
            |notes: &[String]| notes.iter().cloned().map(Progress::Warning).collect::<Vec<_>>();
        match event {
            Event::AttemptStarted { step, .. } => {
                record(step).map(Progress::StepStarted).into_iter().collect()
            }
            Event::AttemptEnded { report, .. } => {
                [warnings(&report.notes), vec![Progress::Spent(self.usage)]].concat()
            }
            Event::Retrying { retry, .. } => Vec::from_iter(retry.warning(self.updated_at_ms)),
            Event::StepEnded { step, raised, .. } => {
                let finished = record(step).map(Progress::StepFinished);
                finished.into_iter().chain(raised.iter().cloned().map(Progress::Found)).collect()
            }
            Event::BaselineTaken(baseline) => {
                let failing = baseline.checks.iter().filter(|check| !check.passed);
                let told = failing
                    .map(|check| Progress::Notice(format!("on the base, {}", check.complaint())));
                told.chain(warnings(&baseline.notes)).collect()
            }
            Event::Told { message } => {
                vec![Progress::Notice(format!("told: {}", one_line(message, 200)))]
            }
            Event::Prepared(prepared) => warnings(&prepared.notes),
            Event::Gated(gate) => warnings(&gate.notes),
            Event::Delivered(delivery) => warnings(&delivery.notes),
            Event::Learned { notes } => notes.iter().cloned().map(Progress::Notice).collect(),
            _ => Vec::new(),
        }
    }

    fn phase(&self, stop_reason: Option<StopReason>) -> Phase {
        match (stop_reason, self.steps.last().map(|step| step.plan.role)) {
            (Some(StopReason::Converged | StopReason::Designed), _) => Phase::Done,
            (Some(StopReason::AwaitingApproval), _) => Phase::NeedsYou,
            (Some(_), _) => Phase::Stopped,
            (None, Some(Role::Designer)) => Phase::Design,
            (None, Some(Role::Implementer)) => Phase::Implement,
            (None, Some(Role::Check) | None) => Phase::Check,
            (None, Some(_)) => Phase::Review,
        }
    }

    fn evidence(&self, tree: &TreeId) -> Evidence {
        let results = self.results_on(tree);
        let checks = self.settings().checks.iter().enumerate().map(|(index, command)| {
            let step = self.check_on(tree, index);
            let result = results.get(index).filter(|_| step.is_some());
            let mut detail = result.map_or("not run on this tree".into(), |r| r.ending.clone());
            if let Some(before) = self.baseline.as_ref().and_then(|checks| checks.get(index)) {
                detail +=
                    if before.passed { "; passed on the base" } else { "; failed on the base" };
            }
            detail.extend(result.map(|result| result.remarks()));
            let holds = result.filter(|result| result.excuse.is_none()).map(|result| result.passed);
            let name = command.clone();
            let output = result.map(|result| result.excerpt.clone()).unwrap_or_default();
            let step = step.map(|step| step.plan.id);
            Proof { kind: ProofKind::Check, name, holds, detail, step, output }
        });
        let tests = Summary::of(&results, self.gate_on(tree)).map(|tests| Proof {
            kind: ProofKind::Gate,
            name: "tests".into(),
            holds: tests.holds(),
            detail: tests.sentence(),
            step: None,
            output: String::new(),
        });
        let verdicts = self.steps.iter().filter_map(|step| self.verdict_proof(step, tree));
        let gates = self.gate_on(tree).into_iter().flat_map(|gate| gate.proofs());
        let granted = self.granted.iter().filter(|request| request.point != Point::Question);
        let approvals = granted.map(|request| Proof {
            kind: ProofKind::Approval,
            name: request.stage.clone().unwrap_or_else(|| request.point.to_string()),
            holds: Some(true),
            detail: format!("a person said yes to: {}", request.text),
            step: None,
            output: String::new(),
        });
        let said = self.guidance.iter().map(|words| Proof {
            kind: ProofKind::Approval,
            name: "a person's words".into(),
            holds: None,
            detail: one_line(words, 1_000),
            step: None,
            output: String::new(),
        });
        let not_shown = self.not_shown().concat();
        let not_shown = not_shown.first().map(|_| Proof {
            kind: ProofKind::Gate,
            name: "files shown".into(),
            holds: None,
            detail: format!("No reviewer was shown the whole change to {}.", listed(&not_shown)),
            step: None,
            output: String::new(),
        });
        let confined = self.settings().sandbox.then(|| Proof {
            kind: ProofKind::Gate,
            name: "sandbox".into(),
            holds: Some(true),
            detail:
                "The agents' programs, the checks and setup were confined. The network was open."
                    .into(),
            step: None,
            output: String::new(),
        });
        let items = checks
            .chain(tests)
            .chain(verdicts)
            .chain(not_shown)
            .chain(gates)
            .chain(confined)
            .chain(approvals)
            .chain(said);
        Evidence { items: items.collect() }
    }

    fn verdict_proof(&self, step: &Step, tree: &TreeId) -> Option<Proof> {
        let stage = self.settings().stage_name(step.plan.stage?);
        let status =
            step.status.filter(|s| matches!(s, StepStatus::Passed | StepStatus::Blocked))?;
        let later = self.steps.iter().skip(step.plan.id as usize);
        let overruled = later
            .filter(|other| {
                other.plan.role == Role::Verifier && other.plan.stage == step.plan.stage
            })
            .any(|other| other.plan.tree == *tree && other.status == Some(StepStatus::Passed));
        let (holds, when) = match step.plan.tree == *tree {
            true if overruled => (None, "this tree, before a later ruling"),
            true => (Some(status == StepStatus::Passed), "this tree"),
            false => (None, "an earlier tree"),
        };
        Some(Proof {
            kind: ProofKind::Verdict,
            name: format!("{} {} ({stage})", step.plan.role, step.agent()?),
            holds,
            detail: format!("{status} {when}"),
            step: Some(step.plan.id),
            output: String::new(),
        })
    }
}
