//! Attempts at steps.

use std::path::Path;
use std::sync::mpsc;

use loope_core::Role;
use loope_core::agent::{Dialect, Failure, FailureKind};
use loope_core::gates::instructs_agents;
use loope_core::paths::listed;
use loope_core::prompt::{self, Diff, Material};
use loope_core::run::{Outcome, Report, State, Step};

use super::RunHost;
use crate::agents::{Call, interrupted};
use crate::bench::Place;
use crate::error::Result;
use crate::session::Files;

type Ended<'a> = &'a mut dyn FnMut(u32, Report) -> Result<()>;

fn pin_name(step: &Step) -> String {
    format!("step-{}-{}", step.plan.id, step.attempts.len())
}

impl RunHost<'_> {
    pub(super) fn make_attempts(&mut self, state: &State, ids: &[u32], ended: Ended) -> Result<()> {
        let mut steps = Vec::new();
        for step in ids.iter().filter_map(|&id| state.step(id)) {
            steps.push((
                step,
                Files::new(self.folder.attempt_folder(&step.plan.folder, step.attempts.len())?),
            ));
        }
        match &steps[..] {
            [(step, files)] if step.plan.role == Role::Check => {
                ended(step.plan.id, self.check(state, step, files)?)
            }
            [(step, files)] if step.plan.role.writes() => {
                let (place, dir) = self.bench.admit(&state.tree, false)?;
                let call = self.call(state, step, files, (place, &dir), Material::default())?;
                ended(
                    step.plan.id,
                    self.bench.write(place, &call, &step.plan.tree, &pin_name(step))?,
                )
            }
            _ => self.read_only(state, &steps, ended),
        }
    }

    fn check(&mut self, state: &State, step: &Step, files: &Files) -> Result<Report> {
        let command = step.plan.check.and_then(|index| state.settings().checks.get(index));
        let (result, written) =
            self.bench.check(command.map_or("false", |c| c), &step.plan.tree, files)?;
        if let Some(check) = &result {
            let text =
                format!("$ {}\n{}\n[{}]\n", check.command, check.excerpt.trim_end(), check.ending);
            files.dir.write("result.md", text)?;
        }
        let outcome = result.map_or(Outcome::Failed(interrupted()), Outcome::Checked);
        Ok(Report { notes: written.notes, strays: written.strays, ..Report::new(outcome) })
    }

    /// Designers and judges. They see the base's instructions for agents, not the implementer's.
    fn read_only(&mut self, state: &State, steps: &[(&Step, Files)], ended: Ended) -> Result<()> {
        let instructions = state.gate_on(&state.tree).map_or(&[][..], |gate| &gate.instructions);
        let view = self.bench.overlay(&state.tree, &state.start.base.tree, instructions)?;
        let instructs =
            |path: &String| instructs_agents(path.trim_end_matches('/'), state.settings());
        let mut apart = state.strays.iter().any(instructs)
            || self.bench.has_new_ignored_instructions(state.started_at_ms);
        let mut materials = Vec::new();
        for (step, files) in steps {
            let material = self.diffs(state, step, files)?;
            // Gemini does not read files that the checkout ignores, such as a large diff.
            let in_file = [&material.diff, &material.revision]
                .iter()
                .any(|d| matches!(d, Some(Diff::InFile { .. })));
            apart |= in_file
                && step.agent().is_some_and(|agent| self.session.dialect(agent) == Dialect::Gemini);
            materials.push(material);
        }
        let (place, dir) = self.bench.admit(&view, apart)?;
        let calls = steps.iter().zip(materials);
        let mut calls: Vec<_> = calls
            .map(|((step, files), material)| self.call(state, step, files, (place, &dir), material))
            .collect::<Result<_>>()?;
        let share = calls.len() as f64;
        calls.iter_mut().for_each(|call| call.cost_cap = call.cost_cap.map(|left| left / share));

        let session = self.session;
        let (sender, finished) = mpsc::channel();
        std::thread::scope(|scope| {
            for call in &calls {
                let sender = sender.clone();
                scope.spawn(move || drop(sender.send((call, session.call(call)))));
            }
            drop(sender);
            let mut edited = Vec::new();
            let mut settle = |(nth, (call, report)): (usize, (&Call, Result<Report>))| {
                let mut report = report?;
                // In a workspace nothing is undone under the feet of a reviewer who still reads.
                if place == Place::Checkout || nth + 1 == calls.len() {
                    let who = if calls.len() == 1 {
                        format!("the {}", call.role)
                    } else {
                        "a reviewer".into()
                    };
                    let written = self.bench.dismiss(place, &view, &who)?;
                    report.notes.extend(written.notes);
                    edited.extend(written.strays.iter().cloned());
                    report
                        .strays
                        .extend(written.strays.into_iter().filter(|_| !call.role.judges()));
                }
                if call.role.judges() && !edited.is_empty() {
                    let message = format!(
                        "{} changed during the review, which voids its verdict",
                        listed(&edited)
                    );
                    report.notes.clear();
                    report.outcome =
                        Outcome::Failed(Failure::new(FailureKind::EditedCheckout, message));
                }
                ended(call.step, report)
            };
            finished
                .iter()
                .enumerate()
                .try_for_each(&mut settle)
                .inspect_err(|_| session.cancel.cancel())
        })
    }

    fn diffs(&self, state: &State, step: &Step, files: &Files) -> Result<Material> {
        let Some(agent) = step.agent().filter(|_| step.plan.role.judges()) else {
            return Ok(Material::default());
        };
        let (takes, window) =
            (self.session.dialect(agent).prompt_limit(), self.session.context_window(agent));
        let limit = prompt::diff_limit(state.start.requirement.len(), takes, window);
        let diff = |from: &str, name| {
            self.bench.diff_for_prompt((from, &step.plan.tree), limit, &files.dir, name)
        };
        Ok(Material {
            diff: Some(diff(&state.start.base.tree, "review.diff")?),
            revision: prompt::revised_from(state, step)
                .map(|from| diff(from, "revision.diff"))
                .transpose()?,
            memory: Vec::new(),
        })
    }

    fn call(
        &mut self,
        state: &State,
        step: &Step,
        files: &Files,
        (place, dir): (Place, &Path),
        mut material: Material,
    ) -> Result<Call> {
        let agent = step.agent().cloned().unwrap_or_else(|| state.settings().implementer());
        material.memory.insert(0, self.bench.facts(place, &agent, &state.start.requirement)?);
        material.memory.push(self.lessons(state, step));
        Ok(Call {
            step: step.plan.id,
            role: step.plan.role,
            agent,
            wants_verdict: step.plan.role.judges(),
            prompt: prompt::for_step(state, step, &material),
            dir: dir.into(),
            files: files.clone(),
            scratch: files.dir.clone(),
            cost_cap: self.session.cost_left(&state.usage),
        })
    }

    pub(super) fn recover_attempt(&mut self, state: &State, id: u32) -> Result<Report> {
        let cut_off = Report::new(Outcome::Failed(interrupted()));
        let Some(step) = state.step(id) else { return Ok(cut_off) };
        let files = Files::new(self.folder.attempt_folder(&step.plan.folder, step.attempts.len())?);
        let Some(agent) = step.agent() else { return Ok(cut_off) };
        let mut report = self.session.recover_call(agent, &files)?;
        if !step.plan.role.writes() {
            return Ok(report);
        }
        let left = match self.bench.checkout_holds() {
            Some(tree) => Some(tree.to_owned()),
            None => {
                self.session.project.pool()?.salvage_all(&state.start.key)?;
                self.bench.git.pinned(&state.start.key, &pin_name(step))?
            }
        };
        match left {
            Some(left) => {
                self.bench.keep(&left, &step.plan.tree, &pin_name(step), &files, &mut report)?
            }
            // An answer is worth nothing without the edits that it speaks of.
            None => report.outcome = cut_off.outcome,
        }
        Ok(report)
    }
}
