//! The state as a [`Record`], and its events as [`Progress`].

use std::collections::BTreeSet;

use super::comparison::{self, Comparing};
use super::event::Event;
use super::evidence;
use super::state::State;
use crate::git::TreeId;
use crate::host::Files;
use crate::proof::CloneProof;
use crate::record::candidate::{in_words, short_name};
use crate::record::{InSet, Phase, Record, StepRecord, StepStatus, StopReason};
use crate::step::Step;
use crate::text::one_line;
use crate::{Progress, Role};

/// Where the files of a run's step go.
pub fn files_of(step: &Step) -> Files {
    Files::in_folder(format!("agents/{}", step.plan.folder))
}

impl State {
    /// The branch that the run delivered its result on, whether or not it still has that branch.
    pub(crate) fn delivered_branch(&self) -> Option<&str> {
        self.delivery.as_ref()?.branch.as_deref()
    }

    pub fn record(&self) -> Record {
        let start = &self.start;
        let settings = self.settings();
        // A run that has decided to halt is still working until it has delivered its result.
        let halt = if self.stopped { self.halt.as_ref() } else { None };
        let stop_reason = halt.map(|halt| halt.reason);
        let tree = halt.map_or(&self.tree, |halt| &halt.tree);
        let delivery = self.delivery.clone().unwrap_or_default();
        let agent = self.steps.iter().rev().find_map(Step::agent).cloned();
        Record {
            format: start.format,
            id: start.id.clone(),
            kind: start.kind.run_kind(),
            requirement: start.requirement.clone(),
            issue: start.issue.clone(),
            task: start.kind.task().map(Into::into),
            batch: start.kind.batch().map(Into::into),
            plan: start.kind.plan().cloned(),
            set: self.place_in_its_set(),
            candidates: self.standing.iter().flat_map(|it| it.candidates.clone()).collect(),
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
            branch: delivery.branch.as_deref().filter(|it| !self.has_lost(it)).map(Into::into),
            stat: delivery.stat,
            in_place: settings.in_place,
            sandbox: settings.sandbox,
            dry_run: settings.dry_run,
            warm: self.warm,
            started_at_ms: self.started_at_ms,
            updated_at_ms: self.updated_at_ms,
            ended_at_ms: self.stopped.then_some(self.stopped_at_ms),
            elapsed_ms: self.active_ms,
            wake_at_ms: self.next_retry_ms(),
            waiting: self.asking.clone(),
            findings: self.findings.clone(),
            tests: self.gates_on(tree).summary(self.checks_on(tree)).map(|tests| tests.record()),
            mutants: self.gates_on(tree).mutants(),
            untested_files: self.gates_on(tree).untested_files(),
            evidence: evidence::about(self, tree),
            notes: self.notes_about(tree),
            summary: if start.kind.is_landing() { None } else { self.summary(tree) },
            after: start.kind.earlier().last().map(|earlier| earlier.run.clone()),
            lands: start.kind.merge().map(|merge| merge.lands.clone()),
            rechecks: start.kind.rechecks().cloned(),
            landed: self.landed.clone(),
            discarded: self.discarded.clone(),
            pull_request: self.pull_request.clone(),
            activity: None,
            usage: self.usage,
            commands: self.commands.clone(),
            steps: self.steps.iter().map(|step| self.step_record(step)).collect(),
        }
        .migrated()
    }

    fn place_in_its_set(&self) -> Option<InSet> {
        let candidacy = self.start.candidate.as_ref()?;
        let reviews = self.comparison.steps.iter().map(|step| self.comparison_record(step));
        Some(InSet {
            id: candidacy.set.clone(),
            number: candidacy.number,
            agent: self.settings().implementer().to_string(),
            outcome: self.standing.as_ref().map(|standing| standing.outcome.clone()),
            reviews: reviews.collect(),
        })
    }

    fn comparison_record(&self, step: &Step) -> StepRecord {
        let record = step.record(self.settings(), comparison::files_of(step).folder);
        StepRecord { stage: Some("choice".into()), ..record }
    }

    /// Whether another candidate has won its set.
    fn is_beaten(&self) -> bool {
        let winner = self.standing.as_ref().and_then(|standing| standing.outcome.winner());
        winner.is_some_and(|winner| winner != self.start.id)
    }

    /// Whether `branch` was deleted when the result was discarded.
    fn has_lost(&self, branch: &str) -> bool {
        self.discarded.as_ref().is_some_and(|discarded| discarded.branches.contains_key(branch))
    }

    /// Every agent that has had a step, in the order of the alphabet.
    fn agents(&self) -> Vec<String> {
        let agents = self.steps.iter().filter_map(|step| step.plan.agent.as_ref());
        Vec::from_iter(BTreeSet::from_iter(agents.map(ToString::to_string)))
    }

    fn next_retry_ms(&self) -> Option<u64> {
        if self.stopped {
            return None;
        }
        self.steps.iter().filter_map(|step| Some(step.retry.as_ref()?.wake_at_ms)).min()
    }

    /// Leaves out what was said of an earlier tree or delivery, which may no longer be true.
    fn notes_about(&self, tree: &TreeId) -> Vec<String> {
        let mut notes = self.notes.clone();
        notes.extend_from_slice(self.gates_on(tree).notes());
        notes.extend(self.clone_of(tree).and_then(CloneProof::warning));
        if self.delivered
            && let Some(delivery) = &self.delivery
        {
            notes.extend_from_slice(&delivery.notes);
        }
        notes
    }

    pub(super) fn step_record(&self, step: &Step) -> StepRecord {
        let mut record = step.record(self.settings(), files_of(step).folder);
        if let Some(check) = step.check() {
            // The settings may name another command by now, if they were reloaded.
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
                let mut told = warnings(&report.notes);
                told.extend(report.taken_back.iter().map(|commit| {
                    Progress::Notice(format!(
                        "the implementer has taken back or dropped {commit:.12}, which Loope had saved"
                    ))
                }));
                told.push(Progress::Spent(self.usage));
                told
            }
            Event::Retrying { step, .. } => Vec::from_iter(
                self.step(*step).and_then(|step| step.retry_warning(self.updated_at_ms)),
            ),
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
            Event::Told { message, .. } => {
                vec![Progress::Notice(format!("told: {}", one_line(message, 200)))]
            }
            Event::Prepared(prepared) => warnings(&prepared.notes),
            Event::GateEnded(gate) => warnings(&gate.notes),
            Event::Cloned(proof) => warnings(&Vec::from_iter(proof.warning())),
            Event::Ran { commands } => {
                commands.iter().cloned().map(Progress::CommandFinished).collect()
            }
            Event::Delivered(delivery) => warnings(&delivery.notes),
            Event::Learned { notes } => notes.iter().cloned().map(Progress::Notice).collect(),
            Event::Comparing(part) => self.progress_of_the_comparison(part),
            _ => Vec::new(),
        }
    }

    fn progress_of_the_comparison(&self, part: &Comparing) -> Vec<Progress> {
        let step = self.comparison.steps.last();
        let record = step.map(|step| self.comparison_record(step));
        match part {
            Comparing::Began { runs } => {
                let numbers = in_words(runs.iter().map(|(id, _)| short_name(id)).collect());
                vec![Progress::Notice(format!("comparing the candidates {numbers}"))]
            }
            Comparing::Crossed { commands, .. } => {
                commands.iter().cloned().map(Progress::CommandFinished).collect()
            }
            Comparing::AttemptStarted { .. } => Vec::from_iter(record.map(Progress::StepStarted)),
            Comparing::AttemptEnded { .. } => {
                let steps = self.comparison.steps.iter();
                vec![Progress::Spent(steps.flat_map(Step::charges).map(|it| it.usage).sum())]
            }
            Comparing::Retrying { .. } => {
                Vec::from_iter(step.and_then(|step| step.retry_warning(self.updated_at_ms)))
            }
            Comparing::StepEnded { .. } => Vec::from_iter(record.map(Progress::StepFinished)),
            Comparing::Planned { .. } | Comparing::Decided(_) => Vec::new(),
        }
    }

    fn phase(&self, stop_reason: Option<StopReason>) -> Phase {
        match (stop_reason, self.steps.last().map(|step| step.plan.role)) {
            (Some(StopReason::Converged | StopReason::Designed), _) => Phase::Done,
            (Some(StopReason::AwaitingApproval), _) if !self.is_beaten() => Phase::NeedsYou,
            (Some(_), _) => Phase::Stopped,
            (None, Some(Role::Designer)) => Phase::Design,
            (None, Some(Role::Implementer)) => Phase::Implement,
            (None, Some(Role::Check) | None) => Phase::Check,
            (None, Some(_)) => Phase::Review,
        }
    }
}
