//! The kinds of run, each with what only that kind has. This is part of the journal's format.

use serde::{Deserialize, Serialize};

use crate::git::{Base, CommitId, TreeId};
use crate::proof::{Accepted, Sides};
use crate::record::{InPlan, Lands, PullRequest, Rechecks, RunKind};

/// What a run is for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub enum Kind {
    /// Builds a requirement.
    #[default]
    Run,
    /// Writes a design contract, and no more.
    Design,
    /// Divides a requirement into the tasks of a plan.
    Split,
    /// Builds a requirement on the result of another run.
    FollowUp(FollowUp),
    /// Builds one task of a batch.
    Task(BatchTask),
    /// Checks and reviews work that exists.
    Review(Review),
    /// Checks and reviews a plan's branch, once all of its tasks have landed.
    PlanReview(PlanReview),
    /// Proves another run's change again, merged into a branch that has moved.
    Landing(LandingStart),
    /// Proves a branch that a person has changed since its run ended, or a loop's branch.
    Recheck(Recheck),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FollowUp {
    /// The runs that it builds on, oldest first.
    pub earlier: Vec<Earlier>,
    /// If the last of them did not converge: the tree that it left, and the commit below that tree.
    pub unproven: Option<Base>,
    /// If the work that it builds on has not landed: the commit where that work starts.
    #[serde(rename = "plan_base")]
    pub floor: Option<CommitId>,
    /// The pull request that the earlier runs are in.
    pub feedback: Option<Feedback>,
}

/// What prompts say of a run that this one builds on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Earlier {
    pub run: String,
    pub requirement: String,
    /// What people said to it, which may have changed that requirement.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub told: Vec<String>,
    pub summary: Option<String>,
    /// Its open findings, and why it stopped if it did not converge.
    pub notes: Vec<String>,
}

/// A pull request, and what a follow-up is to address in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Feedback {
    pub pull_request: PullRequest,
    /// What its reviewers and its CI said. Empty unless the follow-up is there to address that.
    pub said: String,
    /// If it is: the tree that the request's own work started from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fork: Option<TreeId>,
}

impl Feedback {
    /// For a run that only continues `pull_request`.
    pub(crate) fn none(pull_request: PullRequest) -> Self {
        Self { pull_request, said: String::new(), fork: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BatchTask {
    /// The task's id in its file.
    pub id: String,
    /// The name of its batch. Formats 1 and 2 did not store that.
    pub batch: Option<String>,
    /// What the file says around the task, and what the tasks before it did.
    pub context: String,
    /// `None` if each task of the batch stays on its own branch.
    pub plan: Option<InPlan>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub work: Base,
    /// The local branch that has the work, if one was named.
    pub branch: Option<String>,
    /// What it is compared with, if that is not the default branch. Its settings come from there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub against: Option<String>,
    /// Whether the implementer mends what is found. If not, it works only when a person asks.
    pub mends: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanReview {
    /// The id under which the batch lists it among the tasks.
    pub task: String,
    pub plan: InPlan,
    /// The plan's branch as it is to be reviewed.
    pub tip: Base,
    /// The commit where the plan starts.
    pub plan_base: CommitId,
    /// What was waived in the plan's tasks and their landings, oldest first.
    pub accepted: Vec<Accepted>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LandingStart {
    /// The merged tree, on the commit at the branch's tip.
    pub merged: Base,
    pub merge: Merge,
    /// If the run that it lands is a batch's task: that task's context.
    pub context: String,
    /// What was waived in the run that it lands, and then in that run's earlier landings.
    pub accepted: Vec<Accepted>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recheck {
    pub of: Rechecks,
    /// The branch's tip.
    pub work: Base,
    /// The commit where the work on that branch starts.
    pub floor: CommitId,
    /// Whether reviewers have passed all that agents wrote in it. Then none is called.
    pub is_reviewed: bool,
    /// If the branch is that of a batch's task: that task's context.
    pub context: String,
    /// What was waived in the runs whose work it has, oldest first.
    pub accepted: Vec<Accepted>,
    /// The pull request that the branch, or an earlier form of it, is in.
    pub feedback: Option<Feedback>,
}

/// A change that was proven elsewhere, merged into the base.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Merge {
    pub lands: Lands,
    /// The change's own commit message.
    pub own_message: String,
    /// The messages of the commits that the branch has gained since the change was made.
    pub other_messages: String,
    /// The tree on which the change was proven.
    pub proven: TreeId,
    /// The trees that were merged into the branch's tip. Older runs did not store them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sides: Option<Sides>,
    pub conflicts: Vec<String>,
    /// What git says of each conflict, since not every kind leaves markers.
    pub reasons: String,
}

impl Kind {
    /// What `run.json` calls it.
    pub(crate) fn run_kind(&self) -> RunKind {
        match self {
            Self::Run | Self::FollowUp(_) | Self::Task(_) => RunKind::Run,
            Self::Design => RunKind::Design,
            Self::Split => RunKind::Split,
            Self::Review(_) | Self::PlanReview(_) => RunKind::Review,
            Self::Landing(_) => RunKind::Landing,
            Self::Recheck(_) => RunKind::Recheck,
        }
    }

    /// Whether its purpose is to have the implementer build the requirement.
    pub fn builds(&self) -> bool {
        self.run_kind() == RunKind::Run
    }

    /// Whether the designer is its only agent.
    pub(crate) fn only_designs(&self) -> bool {
        self.run_kind().only_designs()
    }

    /// Whether the implementer gets no turn unless a person asks for one.
    pub(crate) fn only_judges(&self) -> bool {
        matches!(self, Self::Review(Review { mends: false, .. }) | Self::Recheck(_))
    }

    /// Whether the work that it is given was reviewed in other runs.
    pub(super) fn is_given_reviewed_work(&self) -> bool {
        matches!(self, Self::Landing(_) | Self::Recheck(Recheck { is_reviewed: true, .. }))
    }

    /// Whose branch it proves.
    pub fn rechecks(&self) -> Option<&Rechecks> {
        match self {
            Self::Recheck(recheck) => Some(&recheck.of),
            _ => None,
        }
    }

    pub fn is_landing(&self) -> bool {
        matches!(self, Self::Landing(_))
    }

    /// Whether the implementer works before the checks first run on the work.
    pub(super) fn begins_with_a_turn(&self) -> bool {
        match self {
            Self::Landing(landing) => !landing.merge.conflicts.is_empty(),
            other => other.builds(),
        }
    }

    /// Work that exists already: its tree, and the commit that the result goes on top of.
    pub fn given(&self) -> Option<&Base> {
        match self {
            Self::Run | Self::Design | Self::Split | Self::Task(_) => None,
            Self::FollowUp(follow_up) => follow_up.unproven.as_ref(),
            Self::Review(review) => Some(&review.work),
            Self::PlanReview(review) => Some(&review.tip),
            Self::Landing(landing) => Some(&landing.merged),
            Self::Recheck(recheck) => Some(&recheck.work),
        }
    }

    /// The work that it reviews.
    pub fn reviewed(&self) -> Option<&Base> {
        match self {
            Self::Review(review) => Some(&review.work),
            Self::PlanReview(review) => Some(&review.tip),
            Self::Recheck(recheck) => Some(&recheck.work),
            _ => None,
        }
    }

    /// The merge that it proves.
    pub fn merge(&self) -> Option<&Merge> {
        match self {
            Self::Landing(landing) => Some(&landing.merge),
            _ => None,
        }
    }

    /// The id under which a batch lists it.
    pub fn task(&self) -> Option<&str> {
        match self {
            Self::Task(task) => Some(&task.id),
            Self::PlanReview(review) => Some(&review.task),
            _ => None,
        }
    }

    /// The name of the batch that it is a task of.
    pub(super) fn batch(&self) -> Option<&str> {
        match self {
            Self::Task(task) => task.batch.as_deref(),
            _ => None,
        }
    }

    /// The plan that it is a task of, or that it reviews.
    pub fn plan(&self) -> Option<&InPlan> {
        match self {
            Self::Task(task) => task.plan.as_ref(),
            Self::PlanReview(review) => Some(&review.plan),
            _ => None,
        }
    }

    /// If it builds on work that goes wherever its own result goes: the commit where that starts.
    pub(super) fn floor(&self) -> Option<&CommitId> {
        match self {
            Self::FollowUp(follow_up) => follow_up.floor.as_ref(),
            Self::PlanReview(review) => Some(&review.plan_base),
            Self::Recheck(recheck) => Some(&recheck.floor),
            _ => None,
        }
    }

    /// The branch that its result is meant for, if that is not just the current one.
    pub fn destination(&self) -> Option<&str> {
        match self {
            Self::Task(task) => Some(&task.plan.as_ref()?.branch),
            Self::Review(review) => review.branch.as_deref(),
            Self::Landing(landing) => Some(&landing.merge.lands.branch),
            _ => None,
        }
    }

    /// The runs that it builds on, oldest first.
    pub fn earlier(&self) -> &[Earlier] {
        match self {
            Self::FollowUp(follow_up) => &follow_up.earlier,
            _ => &[],
        }
    }

    /// The pull request that it continues.
    pub(super) fn feedback(&self) -> Option<&Feedback> {
        match self {
            Self::FollowUp(follow_up) => follow_up.feedback.as_ref(),
            Self::Recheck(recheck) => recheck.feedback.as_ref(),
            _ => None,
        }
    }

    /// What a batch's file says around the task.
    pub(crate) fn context(&self) -> &str {
        match self {
            Self::Task(task) => &task.context,
            Self::Landing(landing) => &landing.context,
            Self::Recheck(recheck) => &recheck.context,
            _ => "",
        }
    }

    /// What was waived in the runs that it proves again, oldest first.
    pub fn accepted(&self) -> &[Accepted] {
        match self {
            Self::PlanReview(review) => &review.accepted,
            Self::Landing(landing) => &landing.accepted,
            Self::Recheck(recheck) => &recheck.accepted,
            _ => &[],
        }
    }

    /// Whether its result goes on a branch from which other runs are likely to start.
    pub(super) fn may_become_a_base(&self) -> bool {
        self.plan().is_some() || self.is_landing()
    }
}
