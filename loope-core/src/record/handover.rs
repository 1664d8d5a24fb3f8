//! Where a result has gone.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A change on the branch that it was meant for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Landed {
    /// The branch.
    pub branch: String,
    /// The commit there that brought the change.
    pub commit: String,
}

/// What a landing is for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lands {
    /// The run that was asked to land.
    pub run: String,
    /// The result in question: that run's, or that of one which it builds on.
    pub commit: String,
    /// The branch to land it on.
    pub branch: String,
    /// Whether that is a remote's branch, such as `origin/main`, and the proof is for a pull request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_a_remote: bool,
}

/// What a recheck is for. It has either a `run` or a `loop`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Rechecks {
    /// The run whose branch it proves.
    pub run: Option<String>,
    /// The loop whose branch it proves.
    #[serde(rename = "loop")]
    pub loop_name: Option<String>,
    /// The tip of that branch.
    pub commit: String,
}

/// A run's place in a plan.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct InPlan {
    /// The branch that the plan's tasks land on.
    pub branch: String,
    /// Stands for the plan and the task's text, also in the commit's `Loope-Task` trailer.
    pub mark: String,
}

/// A result on a remote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct PullRequest {
    /// Its address. Without `gh` there is none.
    pub url: Option<String>,
    /// Without `gh`: the address for opening it, where that is known.
    pub open_at: Option<String>,
    /// The git remote.
    pub remote: String,
    /// The branch there.
    pub branch: String,
    /// The commit that was pushed last.
    pub commit: String,
    /// The ids of the comments that follow-ups have been given.
    pub addressed: Vec<String>,
    /// The run that was pushed last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    /// That run's result, if `commit` has it replayed on top of other commits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replays: Option<String>,
    /// Whether it was a draft after that push.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub draft: bool,
    /// Whether `loope pr` has found it merged, with all of this run's work.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub merged: bool,
}

impl PullRequest {
    /// The result that was pushed last, as its run's branch had it.
    pub(crate) fn pushed_result(&self) -> &str {
        self.replays.as_ref().unwrap_or(&self.commit)
    }
}

/// A result that a person did not want.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Discarded {
    /// The result as it was then, with what people had added on its branch.
    pub commit: String,
    /// The branches that were deleted, each with the commit that it was at.
    pub branches: BTreeMap<String, String>,
    /// For a task that went with its plan: the run that stands for that plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub with: Option<String>,
}
