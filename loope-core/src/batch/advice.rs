//! What a person can do next about a batch.

use crate::record::batch::BatchRecord;
use crate::record::{AddedSecret, NextStep, Raise, Record, StopReason};

/// Something to do about a batch.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum BatchStep<'a> {
    /// Run the batch again as it was.
    RunAgain,
    /// Run it again with a higher shared cap.
    RunAgainWith(Raise),
    /// Accept the secrets that these commits add, so that they may be pushed.
    AcceptSecrets(Vec<String>),
    /// Do something about one of its runs.
    OfRun(&'a Record, NextStep),
}

type Advice<'a> = Vec<(BatchStep<'a>, &'static str)>;

impl BatchRecord {
    /// What to do now, the likeliest first, each with a few words on what it is for.
    pub fn next_steps(&self) -> Vec<(BatchStep<'_>, &'static str)> {
        if self.dry_run {
            return Vec::new();
        }
        let mut advice = self.to_push_secrets();
        advice.extend(self.to_finish());
        advice.extend(self.to_hand_over());
        advice
    }

    fn runs(&self) -> impl Iterator<Item = &Record> {
        let in_hand = self.rows().filter(|task| task.earlier.is_none());
        in_hand.flat_map(|task| task.run.iter().chain(&task.unproven))
    }

    fn to_push_secrets(&self) -> Advice<'_> {
        let secrets: Vec<_> = self.rows().flat_map(|task| task.secrets.clone()).collect();
        if secrets.is_empty() {
            return Vec::new();
        }
        let accept = BatchStep::AcceptSecrets(AddedSecret::commits(&secrets));
        vec![(accept, "only if those values may be public")]
    }

    fn to_finish(&self) -> Advice<'_> {
        if self.exit_code() == 0 {
            return Vec::new();
        }
        if let Some(raise) = self.raise() {
            return vec![(BatchStep::RunAgainWith(raise), "go on with a higher cap")];
        }
        if self.interrupted {
            return vec![(BatchStep::RunAgain, "go on from where it stopped")];
        }
        match self.runs().find(|run| !run.converged) {
            Some(failed) => self.to_get_past(failed),
            None => vec![(BatchStep::RunAgain, "go on with the rest")],
        }
    }

    fn to_get_past<'a>(&self, failed: &'a Record) -> Advice<'a> {
        let why_look = match failed.stop_reason {
            Some(StopReason::AwaitingApproval) => "see what it waits for",
            Some(StopReason::NoChange) if self.branch.is_some() => {
                "see why; if it needs no change, tick it in the plan"
            }
            _ => "see why it stopped",
        };
        let mut advice = vec![(BatchStep::OfRun(failed, NextStep::Show), why_look)];
        if needs_a_person(failed) {
            let way_on = failed.next_steps().into_iter().find(|(step, _)| takes_the_run_up(step));
            advice.extend(way_on.map(|(step, purpose)| (BatchStep::OfRun(failed, step), purpose)));
        }
        if failed.is_whole_plan() && failed.waiting.is_none() {
            advice.push((BatchStep::RunAgain, "then land what that has mended"));
        } else {
            advice.push((BatchStep::RunAgain, "go on with the rest"));
        }
        advice
    }

    /// A plan is handed over through its last review. In a list, the first result is the example.
    fn to_hand_over(&self) -> Advice<'_> {
        let is_a_plan = self.branch.is_some();
        let mut converged = self.runs().filter(|run| run.converged);
        let Some(run) = converged.find(|run| !is_a_plan || run.is_whole_plan()) else {
            return Vec::new();
        };
        let steps = if run.pull_request.is_some() {
            run.next_steps_after_a_push()
        } else {
            run.next_steps()
        };
        let steps = steps.into_iter().take(if is_a_plan { 3 } else { 2 });
        steps.map(|(step, purpose)| (BatchStep::OfRun(run, step), purpose)).collect()
    }
}

/// Whether running the batch again would get `run` no further.
fn needs_a_person(run: &Record) -> bool {
    run.waiting.is_some() || run.serves().is_some() || run.is_whole_plan()
}

fn takes_the_run_up(step: &NextStep) -> bool {
    use NextStep::{Answer, Approve, Resume, ResumeWith, Steer};
    matches!(step, Approve | Answer | Resume | ResumeWith(_) | Steer)
}
