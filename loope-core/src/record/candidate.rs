//! Several tries at one requirement. Each is a run, called a candidate, and together they are a set.

use serde::{Deserialize, Serialize};

use super::step::StepRecord;
use super::stop::{Cause, StopReason};
use crate::Usage;
use crate::naming::run_number;
use crate::text::one_line;

/// A run's place in its set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct InSet {
    /// The id of the set's first candidate, by which the set goes.
    pub id: String,
    /// Which candidate the run is, from 1.
    pub number: u32,
    /// The run's implementer.
    pub agent: String,
    /// How the set as a whole has ended. `None` while it works.
    pub outcome: Option<SetOutcome>,
    /// The reviewer's steps in the comparison of the candidates, if this run's folder has them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reviews: Vec<StepRecord>,
}

/// One candidate, beside the others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Candidate {
    /// Its run.
    pub id: String,
    /// Its implementer.
    pub agent: String,
    /// `None` while it works.
    pub stop_reason: Option<StopReason>,
    /// What its run has spent.
    pub usage: Usage,
    /// Whether it has won. If none has converged, none is chosen.
    pub chosen: bool,
    /// Why it stopped, in a sentence.
    pub detail: String,
    /// The branch with its result.
    pub branch: Option<String>,
    /// The candidates whose tests fail on its source. Each of those is one vote against it.
    pub failed_by: Vec<String>,
}

/// How a set has ended, for now or for good.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SetOutcome {
    /// `Converged` if it has a winner.
    pub stop_reason: StopReason,
    /// The limit or fault behind that, where there is one.
    #[serde(default, deserialize_with = "Cause::if_known")]
    pub cause: Option<Cause>,
    /// Why the winner won, or why there is none.
    pub detail: String,
    /// The candidate that stands for the set: the winner, one that waits for a person, or else the
    /// one that got furthest.
    pub lead: String,
    /// How many tries have been made. Candidates that ran side by side are one try.
    pub tries: u32,
    /// What all candidates and their comparison have spent.
    pub usage: Usage,
    /// How long that took.
    pub elapsed_ms: u64,
    /// The tests that tell the candidates apart, 50 at most.
    #[serde(default)]
    pub disagreements: Vec<Disagreement>,
    /// The step that has ended the set, if one failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_step: Option<StepRecord>,
}

/// A test that passes on some candidates and fails on others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Disagreement {
    /// What the runner calls it. Where a check names no tests, these are the new tests' files.
    pub test: String,
    /// The candidates that wrote it.
    pub written_by: Vec<String>,
    /// The candidates on whose source it passes. One to which it does not apply is in neither list.
    pub passes_on: Vec<String>,
    /// Those on whose source it fails.
    pub fails_on: Vec<String>,
}

impl Candidate {
    /// Such as "Chosen", "Stalled" or "Running".
    pub fn ending(&self) -> &'static str {
        let ending = self.stop_reason.map_or("Running", StopReason::headline);
        if self.chosen { "Chosen" } else { ending }
    }

    /// Such as "tests of 2 and 3 fail on it". `None` if no other's tests do.
    pub fn votes_against(&self) -> Option<String> {
        let voters = in_words(self.failed_by.iter().map(|id| short_name(id)).collect());
        (!voters.is_empty()).then(|| format!("tests of {voters} fail on it"))
    }

    /// Both together, such as "Converged; tests of 2 and 3 fail on it".
    pub fn outcome(&self) -> String {
        let ending = self.ending();
        self.votes_against().map_or(ending.into(), |votes| format!("{ending}; {votes}"))
    }
}

impl SetOutcome {
    /// Such as "Run 2 wins: it is the first that converged".
    pub fn sentence(&self) -> String {
        let lead = short_name(&self.lead);
        match self.stop_reason {
            StopReason::Converged => format!("Run {lead} wins: {}", self.detail),
            StopReason::AwaitingApproval => format!("Run {lead} waits for you: {}", self.detail),
            _ => format!("No winner: {}", self.detail),
        }
    }

    /// The candidate that was chosen.
    pub fn winner(&self) -> Option<&str> {
        (self.stop_reason == StopReason::Converged).then_some(&self.lead)
    }
}

impl Disagreement {
    /// Such as "`test_free` passes on 2 and 3, and fails on 1 (a test of 2)", by the runs' numbers.
    pub fn sentence(&self) -> String {
        self.sentence_with(short_name)
    }

    /// The same, with what `called` calls each candidate.
    pub(crate) fn sentence_with(&self, called: impl Fn(&str) -> String) -> String {
        let listed = |ids: &[String]| in_words(ids.iter().map(|id| called(id)).collect());
        format!(
            "`{}` passes on {}, and fails on {} (a test of {})",
            one_line(&self.test, 120).replace('`', "'"),
            listed(&self.passes_on),
            listed(&self.fails_on),
            listed(&self.written_by),
        )
    }
}

/// `12` for the run `0012-add-login`. Any command takes that for its name.
pub(crate) fn short_name(id: &str) -> String {
    run_number(id).map_or(id.into(), |number| number.to_string())
}

/// Such as "1, 2 and 3".
pub(crate) fn in_words(mut names: Vec<String>) -> String {
    let last = names.pop().unwrap_or_default();
    if names.is_empty() { last } else { format!("{} and {last}", names.join(", ")) }
}

#[test]
fn a_disagreement_goes_by_the_numbers_of_the_runs() {
    let ids = |numbers: &[u32]| numbers.iter().map(|it| format!("{it:04}-add-a-fee")).collect();
    let disagreement = Disagreement {
        test: "test_free_from_100".into(),
        written_by: ids(&[2]),
        passes_on: ids(&[2, 3]),
        fails_on: ids(&[1]),
    };
    assert_eq!(
        disagreement.sentence(),
        "`test_free_from_100` passes on 2 and 3, and fails on 1 (a test of 2)"
    );
}
