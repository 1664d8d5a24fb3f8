//! How a set has ended, once no candidate works and none is due to start.

use super::members::{Members, has_converged};
use crate::host::Now;
use crate::record::candidate::{in_words, short_name};
use crate::record::{Cause, Record, SetOutcome, StepStatus, StopReason};
use crate::run::Standing;
use crate::run::comparison::Choice;

/// What keeps a set from going on, the most pressing first.
const HOLD_UPS: [StopReason; 5] = [
    StopReason::Interrupted,
    StopReason::AwaitingApproval,
    StopReason::Rejected,
    StopReason::Budget,
    StopReason::StepFailed,
];

impl Members<'_> {
    /// The choice that needs no comparison: a winner stays the winner, and one contender has no rival.
    pub(super) fn plain_choice(&self) -> Option<Choice> {
        if let Some(standing) = self
            .runs
            .iter()
            .filter_map(|run| run.standing.as_ref())
            .find(|it| it.outcome.winner().is_some())
        {
            let votes = standing.candidates.iter().map(|it| (it.id.clone(), it.failed_by.clone()));
            return Some(Choice {
                winner: standing.outcome.lead.clone(),
                why: standing.outcome.detail.clone(),
                failed_by: votes.collect(),
                disagreements: standing.outcome.disagreements.clone(),
            });
        }
        let (winner, why) = match (self.winner(), &self.contenders()[..]) {
            (Some(landed), _) => (landed, "you have landed it"),
            (None, [only]) if only.times_sent_back() > 0 => {
                (&*only.start.id, "you chose to have it revised")
            }
            (None, [only]) if self.settings.side_by_side() == 1 => {
                (&*only.start.id, "it is the first that converged")
            }
            (None, [only]) => (&*only.start.id, "it is the only one that converged"),
            _ => return None,
        };
        // The candidates may have been compared while they waited for a person, who has approved this one.
        // A comparison says nothing of work that was revised after it.
        let winners_work = self.get(winner).map(|run| (winner.to_owned(), run.tree.clone()));
        let comparisons = self.runs.iter().rev().map(|run| &run.comparison);
        let mut current =
            comparisons.filter(|it| winners_work.iter().any(|run| it.runs.contains(run)));
        let compared = current.find_map(|comparison| comparison.choice.as_ref());
        Some(match compared.cloned() {
            Some(choice) if choice.winner == winner => choice,
            Some(choice) => Choice { winner: winner.into(), why: "you chose it".into(), ..choice },
            None => Choice { winner: winner.into(), why: why.into(), ..Choice::default() },
        })
    }

    /// `choice` names the winner, or the best of those that wait for their approval. `None` for a set
    /// that has lost all of its runs.
    pub(super) fn standing(&self, choice: Option<Choice>, now: &Now) -> Option<Standing> {
        let mut candidates = self.as_a_set()?.candidates();
        let mut outcome = self.without_a_winner(now)?;
        if let Some(choice) = choice {
            let has_won =
                self.winner().is_some() || self.get(&choice.winner).is_some_and(has_converged);
            for candidate in &mut candidates {
                candidate.chosen = has_won && candidate.id == choice.winner;
                candidate.failed_by =
                    choice.failed_by.get(&candidate.id).cloned().unwrap_or_default();
            }
            outcome = SetOutcome {
                stop_reason: if has_won {
                    StopReason::Converged
                } else {
                    StopReason::AwaitingApproval
                },
                cause: None,
                detail: if has_won || self.contenders().len() > 1 {
                    choice.why
                } else {
                    outcome.detail
                },
                lead: choice.winner,
                disagreements: choice.disagreements,
                failed_step: None,
                ..outcome
            };
        }
        Some(Standing { candidates, outcome })
    }

    fn without_a_winner(&self, now: &Now) -> Option<SetOutcome> {
        // One that has converged and is not the winner must not be taken for the result.
        let furthest = self.records.iter().max_by_key(|run| (!run.converged, run.progress()))?;
        let mut outcome = SetOutcome {
            stop_reason: furthest.stop_reason.unwrap_or(StopReason::Interrupted),
            cause: furthest.cause,
            detail: self.why_none_has_won(),
            lead: furthest.id.clone(),
            tries: self.tries(),
            usage: self.spent(),
            elapsed_ms: self.elapsed_ms(),
            disagreements: Vec::new(),
            failed_step: None,
        };
        let is_unfinished = self.due(false).is_some() || self.contenders().len() > 1;
        let ended_as = |reason| self.records.iter().rfind(|run| run.stop_reason == Some(reason));
        if let Some(run) = HOLD_UPS.into_iter().find_map(ended_as).filter(|run| {
            !(now.cancelled && is_unfinished) || run.stop_reason == Some(StopReason::Interrupted)
        }) {
            hold_up(&mut outcome, run);
        } else if now.cancelled && (is_unfinished || self.runs.iter().any(|run| !run.stopped)) {
            outcome.stop_reason = StopReason::Interrupted;
            outcome.cause = Some(Cause::Cancelled);
            outcome.detail = "stopped before a candidate was chosen".into();
        } else if let Some(cap) = now.shared_cap.as_ref().filter(|_| is_unfinished) {
            outcome.stop_reason = StopReason::Budget;
            outcome.cause = Some(cap.cause);
            outcome.detail = format!("{}, so no further try was made", cap.detail);
        } else if furthest.converged {
            // Only a result that a person has discarded gets here.
            outcome.stop_reason = StopReason::Rejected;
        }
        Some(outcome)
    }

    fn why_none_has_won(&self) -> String {
        let outdated = self.runs.iter().filter(|run| has_converged(run) && !self.is_current(run));
        let outdated: Vec<_> = outdated.map(|run| short_name(&run.start.id)).collect();
        if !outdated.is_empty() {
            let numbers = in_words(outdated);
            return format!("{numbers} converged, but before what you said last, and no other did");
        }
        if self.has_tries_left() && self.has_a_broken_check() {
            return "a check fails on the base in the same way, so a fresh start would not help"
                .into();
        }
        "none has converged".into()
    }
}

fn hold_up(outcome: &mut SetOutcome, run: &Record) {
    outcome.stop_reason = run.stop_reason.unwrap_or(StopReason::Interrupted);
    outcome.cause = run.cause;
    outcome.detail = format!("in run {}, {}", short_name(&run.id), run.detail);
    if run.waiting.is_some() {
        outcome.lead.clone_from(&run.id);
        outcome.detail = "no other try starts meanwhile".into();
    }
    if outcome.stop_reason == StopReason::StepFailed {
        outcome.failed_step = run.steps.iter().rfind(|it| it.status == StepStatus::Failed).cloned();
    }
}
