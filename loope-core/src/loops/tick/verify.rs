//! Whether a tick's work is kept.

use serde_json::json;

use super::objection::doubt;
use super::steps::{Done, Tick};
use crate::Role;
use crate::agent::answer::Verdict;
use crate::host::Host;
use crate::loops::score::Score;
use crate::loops::state::LoopStore;
use crate::loops::ticked::Ticked;
use crate::proof::Summary;
use crate::record::loops::TickOutcome;
use crate::settings::TestChanges;
use crate::step::Step;
use crate::text::paths::listed;
use crate::text::{fenced, one_line};

impl<H: Host, S: LoopStore<Error = H::Error>> Tick<'_, H, S> {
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
        let Ticked { record, broken, gate, failed, steps, .. } = &mut self.ticked;
        let kept = verdict.is_ok();
        record.outcome = match (kept, *failed) {
            (true, _) => TickOutcome::Kept,
            (_, true) => TickOutcome::Failed,
            _ => TickOutcome::Reverted,
        };
        let refused = steps.first().map(Step::refused).filter(|files| !files.is_empty());
        let refused = refused.map(|files| format!("; git cannot store {}", listed(&files)));
        record.reason =
            one_line(&(verdict.unwrap_or_else(|why| why) + &refused.unwrap_or_default()), 300);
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
        let (best, minimize, fixed) =
            (self.ticked.best(), definition.minimize, self.ticked.fixed());
        let score = match &definition.score_cmd {
            Some(command) => self.measure(command)?.map_err(|why| {
                // A command that has never given a score is at fault, and not the work.
                self.ticked.failed = best.is_none();
                why.to_string()
            }),
            None => {
                self.review()?.map(|value| Score { value: value.unwrap_or_default(), noise: 0.0 })
            }
        };
        let score = match score {
            Ok(score) => score,
            Err(why) => return Ok(Err(why)),
        };
        self.ticked.record.score = Some(score.value);
        let is_measured = definition.score_cmd.is_some();
        let beats = best.is_none_or(|best| score.beats(best, minimize, definition.min_gain));
        let gain = best.map_or(0.0, |best| score.gain(best, minimize));
        // A test that passes is a fact, and a verifier's score only an opinion.
        let has_fixed = !is_measured && !fixed.is_empty();
        let against = best.map_or(String::new(), |best| format!(", against {}", best.value));
        if !(beats || has_fixed || !is_measured && gain >= 0.0) {
            let slight =
                if gain > 0.0 { ", which is within the noise or the minimum gain" } else { "" };
            return Ok(Err(format!("it scores {}{against}{slight}", score.value)));
        }
        if is_measured && let Err(why) = self.review()? {
            return Ok(Err(why));
        }
        let ticked = &mut self.ticked;
        ticked.better = beats || has_fixed;
        if let Some(measured) = &mut ticked.measured {
            measured.best = Some(best.map_or(score, |best| score.after(best)));
            measured.failing =
                ticked.checked.iter().filter(|check| !check.passed).cloned().collect();
        }
        let tests = Summary::of(&ticked.checked, ticked.gate.as_ref());
        let tests = tests.map(|tests| format!("; {}", tests.sentence())).unwrap_or_default();
        let untested = ticked.gate.as_ref().and_then(|gate| gate.untested());
        let untested = untested.map(|why| format!("; not tested: {why}")).unwrap_or_default();
        Ok(Ok(format!("it scores {}{against}{untested}{tests}", score.value)))
    }

    /// Shows the work to the verifier. Returns its score, or why it keeps the work from being kept.
    fn review(&mut self) -> Done<Result<Option<f64>, String>, H> {
        let answer = self.ask(Role::Verifier, self.config.verifier(), self.ticked.tree.clone())?;
        if answer.verdict == Some(Verdict::Block) {
            let why = answer.findings.first().map(|finding| format!(": {}", finding.text));
            return Ok(Err(format!("the verifier blocked it{}", why.unwrap_or_default())));
        }
        let review = self.ticked.steps.last().and_then(|step| step.attempts.last()?.answered());
        if let Some(review) = review.filter(|review| !review.unseen.is_empty()) {
            let files = listed(&review.unseen);
            return Ok(Err(format!("it is too large for the verifier to see all of {files}")));
        }
        let has_to_rule = self.config.settings.on_test_changes() == TestChanges::Review;
        let doubt = self.ticked.gate.as_ref().filter(|_| has_to_rule).and_then(doubt);
        Ok(match doubt.filter(|_| answer.accept_test_changes != Some(true)) {
            Some(doubt) => Err(format!("{doubt}, which the verifier did not accept")),
            None => Ok(answer.score),
        })
    }
}
