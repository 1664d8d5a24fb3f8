//! How a plan knows its own tasks, in commits and in runs.
//!
//! Each task has a mark, `KEY-HASH`: the key stands for the plan, and the hash for the task's id and
//! text. A task's run and its commit both carry the mark, so the branch itself shows what has landed.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::history::{PlanHistory, TaskCommit};
use crate::git::CommitId;
use crate::naming::stable_hash;
use crate::record::InPlan;
use crate::tasks::{Task, TaskFile};

/// The id of the task that reviews the whole branch.
pub(super) const REVIEW: &str = "whole-plan";

/// The branch that a plan's tasks land on, and the key that they have there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanBranch {
    pub(super) branch: String,
    /// The name that the key was made from. The plan keeps it when its file is moved.
    pub(super) name: String,
    key: String,
}

/// Stands for a task's id and text. Ticking one of its steps does not change it.
pub(super) fn hash_of(task: &Task) -> u64 {
    let text = task.requirement.replace("[x]", "[ ]").replace("[X]", "[ ]");
    stable_hash(format!("{}\n{text}", task.id).as_bytes())
}

impl PlanBranch {
    /// For the plan in `file`, which goes by `name`.
    pub fn new(branch: String, name: &str, file: &TaskFile) -> Self {
        let key = stable_hash(format!("{name}\n{}", file.title).as_bytes());
        Self { branch, name: name.into(), key: format!("{:08x}", key as u32) }
    }

    fn place(&self, ending: &str) -> InPlan {
        InPlan { branch: self.branch.clone(), mark: format!("{}-{ending}", self.key) }
    }

    pub fn place_of(&self, task: &Task) -> InPlan {
        self.place(&format!("{:016x}", hash_of(task)))
    }

    /// The review's mark names the branch's tip, so each state of the branch is reviewed once. If
    /// the tip is a review's own fix, the mark is that review's, and no other is needed.
    pub fn place_of_review(&self, history: &PlanHistory) -> InPlan {
        let any_review = self.place(REVIEW);
        match history.commits.first() {
            Some(tip) if tip.mark.starts_with(&any_review.mark) => {
                InPlan { mark: tip.mark.clone(), ..any_review }
            }
            Some(tip) => self.place(&format!("{REVIEW}-{:.12}", &*tip.id)),
            None => any_review,
        }
    }

    /// Whether `mark` is that of one of this plan's tasks, as it reads now or as it once read.
    pub(super) fn owns(&self, mark: &str) -> bool {
        mark.starts_with(&self.key)
    }

    /// Whether `mark` is that of one of its tasks, and not of a review of the whole plan.
    pub(super) fn owns_as_a_task(&self, mark: &str) -> bool {
        self.owns(mark) && !mark.starts_with(&self.place(REVIEW).mark)
    }

    /// The commits in `history` that its tasks made.
    pub(super) fn own_commits<'a>(
        &'a self,
        history: &'a PlanHistory,
    ) -> impl Iterator<Item = &'a CommitId> {
        history.commits.iter().filter(|commit| self.owns(&commit.mark)).map(|commit| &commit.id)
    }

    /// Whether `history` has tasks, and none of them is this plan's.
    pub(super) fn is_foreign(&self, history: &PlanHistory) -> bool {
        !history.tasks().is_empty() && self.own_commits(history).next().is_none()
    }

    /// The commit that the plan's work starts from, if any of `marks` has landed. Earlier versions
    /// of its tasks are part of that work.
    pub fn base<'a>(
        &self,
        history: &'a PlanHistory,
        marks: &HashSet<String>,
    ) -> Option<&'a CommitId> {
        let oldest = history.commits.iter().rposition(|commit| marks.contains(&commit.mark))?;
        let is_others = |commit: &&TaskCommit| !self.owns(&commit.mark);
        history.commits[oldest..].iter().find(is_others).map(|commit| &commit.id)
    }
}
