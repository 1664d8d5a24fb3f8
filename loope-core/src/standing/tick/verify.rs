//! Whether a tick's work is kept.

use serde_json::json;

use super::{Context, Cut, Footing, Machine, Step, TickHost, TickOutcome, Ticked, done};
use crate::Role;
use crate::answer::Verdict;
use crate::gates::{self, ChangeKind, Subject};
use crate::paths::{PathSet, listed};
use crate::run::CheckResult;
use crate::standing::Score;
use crate::text::one_line;

impl<H: TickHost> Machine<'_, H> {
    /// Checks and scores the kept tree, unless that is known for today's commands.
    pub(super) fn find_footing(&mut self) -> Step<(), H> {
        let Context { definition, settings, state } = self.context;
        let known = self.ticked.footing.clone();
        let mut footing = known.clone().unwrap_or_default();
        if known.is_none() || footing.checks != settings.checks {
            footing.failing = done(self.host.check(&state.tree, "base"))?;
            footing.failing.retain(|check| !check.passed);
            if let Some(check) = footing.failing.iter().find(|check| check.cannot_start) {
                return Err(Cut::Hopeless(cannot_start(check)));
            }
        }
        // Without a score to beat any work would be kept, so a missing one is tried for again.
        if footing.score_cmd != definition.score_cmd || footing.best.is_none() {
            footing.best = None;
            if let Some(command) = &definition.score_cmd {
                match self.measure(command, &state.tree, "base-score")? {
                    Ok(score) => footing.best = Some(score),
                    Err(run) if run.cannot_start => return Err(Cut::Hopeless(cannot_start(&run))),
                    Err(run) => {
                        self.ticked.notes.push(format!("the base has no score: {}", no_score(&run)))
                    }
                }
                self.ticked.base_score = footing.best.map(|best| best.value);
            }
        }
        let (checks, score_cmd) = (settings.checks.clone(), definition.score_cmd.clone());
        self.ticked.footing = Some(Footing { checks, score_cmd, ..footing });
        Ok(())
    }

    fn measure(
        &mut self,
        command: &str,
        tree: &str,
        name: &str,
    ) -> Step<Result<Score, CheckResult>, H> {
        let mut samples = Vec::new();
        for _ in 0..self.context.definition.score_runs {
            match done(self.host.measure(command, tree, name))? {
                (run, Some(number)) if run.passed => samples.push(number),
                (run, _) => return Ok(Err(run)),
            }
        }
        Ok(Score::median(samples).ok_or_else(CheckResult::default))
    }

    /// Gives the tick its outcome, and writes the verify role's file.
    pub(super) fn verify(&mut self) -> Step<(), H> {
        let verdict = self.verdict()?;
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
            "failed_checks": broken, "gate": gate, "verifier": self.verifier_said.take(),
        });
        self.host.output(Role::Verifier, &result).map_err(Cut::Host)
    }

    /// Why the work is kept, or why not.
    fn verdict(&mut self) -> Step<Result<String, String>, H> {
        let Context { definition, settings, .. } = self.context;
        if let Some(objection) = self.objection()? {
            return Ok(Err(objection));
        }
        let best = self.ticked.footing.as_ref().and_then(|footing| footing.best);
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
                let answer = self.ask(Role::Verifier, definition.verifier(settings))?;
                let Some(value) = answer.score.filter(|_| answer.verdict != Some(Verdict::Block))
                else {
                    return Ok(Err("the verifier blocked it".into()));
                };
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
        if let Some(footing) = &mut self.ticked.footing {
            (footing.best, footing.failing) = (Some(score), Vec::new());
        }
        self.ticked.succeeded.extend(settings.checks.iter().cloned());
        Ok(Ok(format!("it scores {}{against}", score.value)))
    }

    /// What speaks against the work before it is scored.
    fn objection(&mut self) -> Step<Option<String>, H> {
        let Context { definition, settings, state } = self.context;
        let (base, tree, folder) =
            (state.tree.as_str(), self.ticked.tree.clone(), &definition.folder);
        if tree == base {
            return Ok(Some("nothing changed".into()));
        }
        if let Some(command) = &definition.score_cmd {
            // The work's own tree counts too: to add the script is also to choose the score.
            let mut run_in = |tree| gates::scripts_run_by(self.host, tree, folder, command);
            let mut scripts = run_in(base).map_err(Cut::Host)?;
            scripts.extend(run_in(&tree).map_err(Cut::Host)?);
            let globs =
                PathSet::new(&scripts.iter().map(|path| format!("/{path}")).collect::<Vec<_>>());
            let is_script = |path: &String| {
                scripts.contains(path) || globs.as_ref().is_ok_and(|set| set.contains(path))
            };
            let changes = self.host.changes(base, &tree).map_err(Cut::Host)?;
            let edited: Vec<_> =
                changes.into_iter().map(|change| change.path).filter(is_script).collect();
            if !edited.is_empty() {
                return Ok(Some(format!("it edits the scoring script: {}", listed(&edited))));
            }
        }
        self.ticked.broken = done(self.host.check(&tree, "work"))?;
        self.ticked.broken.retain(|check| !check.passed);
        if let Some(check) = self.ticked.broken.first() {
            return Ok(Some(format!(
                "`{}` fails ({})",
                one_line(&check.command, 80),
                check.ending
            )));
        }
        let base_passes = self.ticked.footing.as_ref().map(|footing| footing.failing.is_empty());
        let subject = Subject { base, tree: &tree, folder, settings, base_passes };
        let gate = self.ticked.gate.insert(done(gates::examine(self.host, &subject))?);
        if settings.allow_test_changes {
            return Ok(None);
        }
        if !gate.doubted().is_empty() {
            let judges = listed(gate.doubted());
            return Ok(Some(format!("the checks pass only with its changes to {judges}")));
        }
        // No agent weighs a measured tick, and the next would be held to the weaker tests.
        if definition.score_cmd.is_none() {
            return Ok(None);
        }
        let changes = self.host.changes(base, &tree).map_err(Cut::Host)?;
        let gone = changes.iter().filter(|change| change.kind == ChangeKind::Deleted);
        let gone = gone.map(|change| &change.path).find(|path| gate.judges.contains(path));
        let sign = gone.map(|path| format!("{path} is deleted")).or(gate.weakened.first().cloned());
        Ok(sign.map(|sign| format!("it weakens the tests: {sign}")))
    }
}

fn cannot_start(run: &CheckResult) -> String {
    format!(
        "`{}` cannot start ({}): {}",
        one_line(&run.command, 80),
        run.ending,
        one_line(&run.excerpt, 200)
    )
}

fn no_score(run: &CheckResult) -> String {
    match run.passed {
        true => "the score command printed no number".into(),
        false => {
            format!("the score command failed ({}) {}", run.ending, one_line(&run.excerpt, 200))
        }
    }
}
