//! Whether a tick's work is kept.

use serde_json::json;

use super::steps::{Cut, Done, Tick};
use crate::Role;
use crate::agent::answer::Verdict;
use crate::git::{ChangeKind, TreeId};
use crate::host::Host;
use crate::loops::config::LoopConfig;
use crate::loops::score::{LastNumber, Score};
use crate::loops::state::LoopStore;
use crate::loops::ticked::{Measured, Ticked};
use crate::proof::{self, Subject};
use crate::record::Cause;
use crate::record::loops::TickOutcome;
use crate::step::{CheckResult, Command};
use crate::text::paths::{PathSet, listed};
use crate::text::{fenced, one_line};

impl<H: Host, S: LoopStore<Error = H::Error>> Tick<'_, H, S> {
    /// Checks and scores the kept tree, unless that is known for today's commands.
    pub(super) fn measure_the_kept_tree(&mut self) -> Done<(), H> {
        let (LoopConfig { definition, settings, .. }, kept) = (self.config, &self.state.tree);
        let cannot_start =
            |it: &CheckResult| Cut::Stopped(Cause::CheckCannotStart.because(it.complaint()));
        let mut measured = self.ticked.measured.clone().unwrap_or_default();
        if measured.checks != settings.checks {
            let logs = self.files(Role::Check).of("base");
            let all = proof::baseline(self.host, settings, kept, &logs)?.ok_or(Cut::Interrupted)?;
            self.ticked.notes.extend(all.notes);
            measured.failing = all.checks.into_iter().filter(|check| !check.passed).collect();
            if let Some(check) = measured.failing.iter().find(|check| check.cannot_start) {
                return Err(cannot_start(check));
            }
        }
        // Without a score to beat any work would be kept, so a missing one is tried for again.
        if measured.score_cmd != definition.score_cmd || measured.best.is_none() {
            measured.best = None;
            if let Some(command) = &definition.score_cmd {
                match self.measure(command, kept, "base-score")? {
                    Ok(score) => measured.best = Some(score),
                    Err(run) if run.cannot_start => return Err(cannot_start(&run)),
                    Err(run) => {
                        self.ticked.notes.push(format!("the base has no score: {}", no_score(&run)))
                    }
                }
                self.ticked.base_score = measured.best.map(|best| best.value);
            }
        }
        let (checks, score_cmd) = (settings.checks.clone(), definition.score_cmd.clone());
        self.ticked.measured = Some(Measured { checks, score_cmd, ..measured });
        Ok(())
    }

    /// The score of `tree`, or the run of `command` that gave none.
    fn measure(
        &mut self,
        command: &str,
        tree: &TreeId,
        name: &str,
    ) -> Done<Result<Score, CheckResult>, H> {
        let (mut samples, log) = (Vec::new(), self.files(Role::Check).of(name));
        for _ in 0..self.config.definition.score_runs {
            let mut number = LastNumber::default();
            let read = &mut |bytes: &[u8]| number.push(bytes);
            let command =
                Command { settings: &self.config.settings, line: command, tree, files: &log };
            let (run, written) = command.run(self.host, read)?;
            self.ticked.notes.extend(written.notes);
            match (run.ok_or(Cut::Interrupted)?, number.finish()) {
                (run, Some(number)) if run.passed => samples.push(number),
                (run, _) => return Ok(Err(run)),
            }
        }
        Ok(Score::median(samples).ok_or_else(CheckResult::default))
    }

    /// Gives the tick its outcome, and writes the verify role's files.
    pub(super) fn verify(&mut self) -> Done<(), H> {
        let verdict = self.verdict()?;
        let verifier = self.ticked.steps.last().filter(|step| step.plan.role == Role::Verifier);
        let said = verifier.map(|step| self.said(step));
        if said.is_none() {
            let commands =
                self.config.settings.checks.iter().chain(&self.config.definition.score_cmd);
            let commands = fenced("sh", &commands.cloned().collect::<Vec<_>>().join("\n"));
            let text = format!("No agent was asked. The loop's commands are:\n\n{commands}");
            self.host.write(&self.files(Role::Verifier), "prompt.md", &text)?;
        }
        let Ticked { record, broken, gate, failed, .. } = &mut self.ticked;
        let kept = verdict.is_ok();
        record.outcome = match (kept, *failed) {
            (true, _) => TickOutcome::Kept,
            (_, true) => TickOutcome::Failed,
            _ => TickOutcome::Reverted,
        };
        record.reason = one_line(&verdict.unwrap_or_else(|why| why), 300);
        let result = json!({
            "tick": record.tick, "kept": kept, "reason": record.reason, "score": record.score,
            "failed_checks": broken, "gate": gate, "verifier": said,
        });
        Ok(self.output(Role::Verifier, &result)?)
    }

    /// Why the work is kept, or why not.
    fn verdict(&mut self) -> Done<Result<String, String>, H> {
        let definition = &self.config.definition;
        if let Some(objection) = self.objection()? {
            return Ok(Err(objection));
        }
        let best = self.ticked.best();
        let (minimize, tree) = (definition.minimize, self.ticked.tree.clone());
        let (score, good_enough) = match &definition.score_cmd {
            Some(command) => match self.measure(command, &tree, "score")? {
                Ok(score) => (score, false),
                Err(run) => {
                    // A command that has never given a score is at fault, and not the work.
                    self.ticked.failed = best.is_none();
                    return Ok(Err(no_score(&run)));
                }
            },
            None => {
                let answer = self.ask(Role::Verifier, self.config.verifier(), tree)?;
                let Some(value) = answer.score.filter(|_| answer.verdict != Some(Verdict::Block))
                else {
                    return Ok(Err("the verifier blocked it".into()));
                };
                let review =
                    self.ticked.steps.last().and_then(|step| step.attempts.last()?.answered());
                if let Some(review) = review.filter(|review| !review.unseen.is_empty()) {
                    let files = listed(&review.unseen);
                    return Ok(Err(format!(
                        "it is too large for the verifier to see all of {files}"
                    )));
                }
                let score = Score { value, noise: 0.0 };
                (score, best.is_none_or(|best| score.gain(best, minimize) >= 0.0))
            }
        };
        self.ticked.record.score = Some(score.value);
        self.ticked.better =
            best.is_none_or(|best| score.beats(best, minimize, definition.min_gain));
        let against = best.map_or(String::new(), |best| format!(", against {}", best.value));
        if !self.ticked.better && !good_enough {
            let slight = best.is_some_and(|best| score.gain(best, minimize) > 0.0);
            let slight =
                if slight { ", which is within the noise or the minimum gain" } else { "" };
            return Ok(Err(format!("it scores {}{against}{slight}", score.value)));
        }
        if let Some(measured) = &mut self.ticked.measured {
            (measured.best, measured.failing) = (Some(score), Vec::new());
        }
        let untested = self.ticked.gate.as_ref().and_then(|gate| gate.untested());
        let untested = untested.map(|why| format!("; not tested: {why}")).unwrap_or_default();
        Ok(Ok(format!("it scores {}{against}{untested}", score.value)))
    }

    /// What speaks against the work before it is scored.
    fn objection(&mut self) -> Done<Option<String>, H> {
        let LoopConfig { definition, settings, .. } = self.config;
        let (base, tree, folder) = (&self.state.tree, self.ticked.tree.clone(), &definition.folder);
        if tree == *base {
            return Ok(Some("nothing changed".into()));
        }
        if let Some(command) = &definition.score_cmd {
            // The work's own tree counts too: to add the script is also to choose the score.
            let mut run_in = |tree| proof::scripts_run_by(self.host, tree, folder, command);
            let mut scripts = run_in(base)?;
            scripts.extend(run_in(&tree)?);
            let globs =
                PathSet::new(&scripts.iter().map(|path| format!("/{path}")).collect::<Vec<_>>());
            let is_script = |path: &String| {
                scripts.contains(path) || globs.as_ref().is_ok_and(|set| set.contains(path))
            };
            let mut edited = self.host.changed_paths(base, &tree)?;
            edited.retain(is_script);
            if !edited.is_empty() {
                return Ok(Some(format!("it edits the scoring script: {}", listed(&edited))));
            }
        }
        self.ticked.broken = self.check()?;
        if let Some(check) = self.ticked.broken.first() {
            return Ok(Some(check.complaint()));
        }
        let tree = self.ticked.tree.clone();
        if tree == *base {
            return Ok(Some("nothing changed, once the checks had rewritten it".into()));
        }
        let base_passes = Some(self.ticked.failing().next().is_none());
        let subject = Subject { base, tree: &tree, folder, settings, base_passes };
        let gate = proof::gate(self.host, &subject, &self.files(Role::Check))?;
        let gate = self.ticked.gate.insert(gate.ok_or(Cut::Interrupted)?);
        if gate.needs_agents_install {
            return Ok(gate.untested());
        }
        if settings.allow_test_changes {
            return Ok(None);
        }
        if !gate.doubted().is_empty() {
            let files = listed(gate.doubted());
            return Ok(Some(format!("the checks pass only with its changes to {files}")));
        }
        // No agent weighs a measured tick, and the next would be held to the weaker tests.
        if definition.score_cmd.is_none() {
            return Ok(None);
        }
        let changes = self.host.changes(base, &tree)?;
        let gone = changes.iter().filter(|change| change.kind == ChangeKind::Deleted);
        let gone = gone.map(|change| &change.path).find(|path| gate.test_files.contains(path));
        let sign = gone.map(|path| format!("{path} is deleted")).or(gate.weakened.first().cloned());
        Ok(sign.map(|sign| format!("it weakens the tests: {sign}")))
    }
}

fn no_score(run: &CheckResult) -> String {
    match run.passed {
        true => "the score command printed no number".into(),
        false => {
            format!("the score command failed ({}) {}", run.ending, one_line(&run.excerpt, 200))
        }
    }
}
