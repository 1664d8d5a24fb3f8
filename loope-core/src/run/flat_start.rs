//! Reading the start of a run of format 1 or 2.
//!
//! In those formats `kind` is only a word, and what each kind has is in keys beside it. Their
//! `accepted` has names and no content, so a run that goes on from there asks again.

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::kind::{
    BatchTask, Earlier, Feedback, FollowUp, Kind, LandingStart, Merge, PlanReview, Review,
};
use super::start::Start;
use crate::git::{Base, CommitId};
use crate::record::{InPlan, PullRequest, RunKind};

const LAST_FLAT_FORMAT: u64 = 2;

/// Reads a start of any format.
pub(super) fn read_any<'de, D: Deserializer<'de>>(stored: D) -> Result<Box<Start>, D::Error> {
    read(Value::deserialize(stored)?).map(Box::new).map_err(D::Error::custom)
}

fn read(mut stored: Value) -> serde_json::Result<Start> {
    let is_flat = stored["format"].as_u64().is_some_and(|format| format <= LAST_FLAT_FORMAT);
    if is_flat {
        let flat = Flat::deserialize(&stored)?;
        let name = flat.kind;
        let incomplete = || Error::custom(format!("the start of this {name} is incomplete"));
        stored["kind"] = serde_json::to_value(flat.into_kind().ok_or_else(incomplete)?)?;
    }
    serde_json::from_value(stored)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Flat {
    kind: RunKind,
    task: Option<String>,
    given: Option<Base>,
    reviewed: Option<String>,
    only_judges: bool,
    earlier: Vec<Earlier>,
    merge: Option<Merge>,
    pull_request: Option<PullRequest>,
    feedback: String,
    context: String,
    plan: Option<InPlan>,
    plan_base: Option<CommitId>,
}

impl Flat {
    /// `None` if a key is missing that the kind cannot do without.
    fn into_kind(self) -> Option<Kind> {
        Some(match self.kind {
            RunKind::Design => Kind::Design,
            RunKind::Split => Kind::Split,
            RunKind::Recheck => return None,
            RunKind::Run if self.task.is_some() => Kind::Task(BatchTask {
                id: self.task?,
                batch: None,
                context: self.context,
                plan: self.plan,
            }),
            RunKind::Run if self.earlier.is_empty() => Kind::Run,
            RunKind::Run => Kind::FollowUp(FollowUp {
                earlier: self.earlier,
                unproven: self.given,
                floor: self.plan_base,
                feedback: self.pull_request.map(|pull_request| Feedback {
                    pull_request,
                    said: self.feedback,
                    fork: None,
                }),
            }),
            RunKind::Review if self.plan.is_some() => Kind::PlanReview(PlanReview {
                task: self.task?,
                plan: self.plan?,
                tip: self.given?,
                plan_base: self.plan_base?,
                accepted: Vec::new(),
            }),
            RunKind::Review => Kind::Review(Review {
                work: self.given?,
                branch: self.reviewed,
                against: None,
                mends: !self.only_judges,
            }),
            RunKind::Landing => Kind::Landing(LandingStart {
                merged: self.given?,
                merge: self.merge?,
                context: self.context,
                accepted: Vec::new(),
            }),
        })
    }
}

#[test]
fn a_follow_up_keeps_its_pull_request_and_what_was_said_there() {
    let stored = serde_json::json!({
        "format": 2,
        "kind": "run",
        "earlier": [{"run": "0001-first"}],
        "pull_request": {"branch": "loope/0001-first"},
        "feedback": "Use tabs",
    });
    let start = read(stored).unwrap();
    let feedback = start.kind.feedback().unwrap();
    assert_eq!(feedback.pull_request.branch, "loope/0001-first");
    assert_eq!(feedback.said, "Use tabs");
}
