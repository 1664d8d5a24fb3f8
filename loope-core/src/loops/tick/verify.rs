//! Whether a tick's work is kept.

use serde_json::json;

use super::clone::OrDropped;
use super::steps::{Done, Tick};
use crate::Role;
use crate::agent::answer::Verdict;
use crate::host::Host;
use crate::loops::score::Score;
use crate::loops::state::LoopStore;
use crate::proof::Waiver;
use crate::record::loops::TickOutcome;
use crate::step::Step;
use crate::text::paths::listed;
use crate::text::{fenced, one_line};

impl<H: Host, S: LoopStore<Error = H::Error>> Tick<'_, H, S> {
    /// Gives the tick its outcome, and writes the verify role's files.
    pub(super) fn verify(&mut self) -> Done<(), H> {
        let verdict = self.verdict()?;
        let is_kept = verdict.is_ok();
        self.ticked.record.outcome = if is_kept {
            TickOutcome::Kept
        } else if self.ticked.failed {
            TickOutcome::Failed
        } else {
            TickOutcome::Reverted
        };
        let (Ok(mut reason) | Err(mut reason)) = verdict;
        let refused = self.ticked.steps.first().map(Step::refused).unwrap_or_default();
        if !refused.is_empty() {
            reason += &format!("; git cannot store {}", listed(&refused));
        }
        self.ticked.record.reason = one_line(&reason, 300);
        Ok(self.write_the_verdict(is_kept)?)
    }

    fn write_the_verdict(&mut self, is_kept: bool) -> Result<(), H::Error> {
        let verifier = self.ticked.steps.last().filter(|step| step.plan.role == Role::Verifier);
        let said = verifier.map(|step| self.said(step));
        if said.is_none() {
            let commands =
                self.config.settings.checks.iter().chain(&self.config.definition.score_cmd);
            let commands = fenced("sh", &commands.cloned().collect::<Vec<_>>().join("\n"));
            let text = format!("No agent was asked. The loop's commands are:\n\n{commands}");
            self.host.write(&self.files(Role::Verifier), "prompt.md", &text)?;
        }
        let ticked = &self.ticked;
        let result = json!({
            "tick": ticked.record.tick,
            "kept": is_kept,
            "reason": ticked.record.reason,
            "score": ticked.record.score,
            "failed_checks": ticked.broken,
            "gates": ticked.gates.results(),
            "verifier": said,
        });
        self.output(Role::Verifier, &result)
    }

    /// Why the work is kept, or why not.
    fn verdict(&mut self) -> Done<OrDropped<String>, H> {
        if let Some(objection) = self.objection()? {
            return Ok(Err(objection));
        }
        let definition = &self.config.definition;
        let is_measured = definition.score_cmd.is_some();
        let best = self.ticked.best();
        let score = match self.score()? {
            Ok(score) => score,
            Err(why) => return Ok(Err(why)),
        };
        self.ticked.record.score = Some(score.value);

        let against = best.map_or(String::new(), |best| format!(", against {}", best.value));
        let reason = format!("it scores {}{against}", score.value);
        let gain = best.map_or(0.0, |best| score.gain(best, definition.minimize));
        let beats_the_best =
            best.is_none_or(|best| score.beats(best, definition.minimize, definition.min_gain));
        // A verifier's score is only an opinion. A fixed test outweighs it, and a tie is kept.
        let fixes_a_test = !is_measured && !self.ticked.fixed().is_empty();
        let is_no_worse = !is_measured && gain >= 0.0;
        if !beats_the_best && !fixes_a_test && !is_no_worse {
            let slight =
                if gain > 0.0 { ", which is within the noise or the minimum gain" } else { "" };
            return Ok(Err(reason + slight));
        }
        if is_measured && let Err(why) = self.beside_a_clone(Self::review)? {
            return Ok(Err(why));
        }
        self.ticked.better = beats_the_best || fixes_a_test;
        Ok(Ok(reason + &self.keep(score)))
    }

    /// The score command's measurement, or else the verifier's opinion.
    fn score(&mut self) -> Done<OrDropped<Score>, H> {
        let Some(command) = &self.config.definition.score_cmd else {
            let opinion = self.beside_a_clone(Self::review)?;
            return Ok(opinion.map(|value| Score { value: value.unwrap_or_default(), noise: 0.0 }));
        };
        let definition = &self.config.definition;
        let best = self.ticked.best();
        let is_a_gain = |score: &Score| {
            best.is_none_or(|best| score.beats(best, definition.minimize, definition.min_gain))
        };
        // The score command may use what the checks build, and they have built a mutant last.
        if self.ticked.gates.mutants().is_some() && !self.places.untracked().is_empty() {
            self.warm_up(&self.config.settings.checks)?;
        }
        let mut measured = self.measure(command)?;
        if measured.as_ref().is_ok_and(is_a_gain)
            && let Some(afresh) = self.measure_afresh(command)?
        {
            if !afresh.as_ref().is_ok_and(is_a_gain) {
                self.ticked.notes.push("the gain is gone without the workspace's caches".into());
            }
            measured = afresh;
        }
        if measured.is_err() {
            // A command that has never given a score is at fault, and not the work.
            self.ticked.failed = self.ticked.best().is_none();
        }
        Ok(measured.map_err(|why| why.to_string()))
    }

    /// Makes the work what the next tick is measured against. Returns what the reason says of its
    /// tests.
    fn keep(&mut self, score: Score) -> String {
        let ticked = &mut self.ticked;
        if let Some(measured) = &mut ticked.measured {
            measured.best = Some(measured.best.map_or(score, |best| score.after(best)));
            measured.failing =
                ticked.checked.iter().filter(|check| !check.passed).cloned().collect();
        }
        let mut remarks = String::new();
        if let Some(why) = ticked.gates.untested().or(ticked.untested_in_a_clone.take()) {
            remarks += &format!("; not tested: {why}");
        }
        if !self.config.settings.fresh_clone && !ticked.checked.is_empty() {
            remarks += "; not in a fresh clone";
        }
        if let Some(tests) = ticked.gates.summary(&ticked.checked) {
            remarks += &format!("; {}", tests.sentence());
        }
        for sentence in ticked.gates.outcome() {
            remarks += &format!(". {sentence}");
        }
        remarks
    }

    /// Shows the work to the verifier, and returns its score.
    fn review(&mut self) -> Done<OrDropped<Option<f64>>, H> {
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
        let work = self.config.work_kind();
        if let Some(doubt) =
            self.ticked.gates.doubt_for(Waiver::Reviewers, &self.config.settings, work)
            && answer.accept_test_changes != Some(true)
        {
            return Ok(Err(format!("{}, which the verifier did not accept", doubt.objection)));
        }
        Ok(Ok(answer.score))
    }
}
