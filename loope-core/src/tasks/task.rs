//! A task, and a file of them.

use std::sync::Arc;

use super::error::{LONGEST_ID, Problem, TaskFileError};
use crate::naming::stable_hash;
use crate::record::batch::{LeftOut, TaskRecord};
use crate::record::report::title;
use crate::settings::Layer;
use crate::text::one_line;

pub(super) type Read<T> = Result<T, TaskFileError>;

/// One piece of work for an agent.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Task {
    /// The id that the file gives it, or else a hash of its text.
    pub id: String,
    /// What is to be done.
    pub requirement: String,
    /// The ids of the open tasks that must be finished first.
    pub after: Vec<String>,
    /// The headings and text around it, which other tasks share.
    pub context: Arc<str>,
    /// The other keys of a task in JSON Lines, such as `max_iters`. Reading does not check them.
    pub settings: Layer,
    /// Where it is written, such as `plan.md, line 12`.
    pub place: String,
    /// What the file says of it.
    pub(crate) status: Status,
}

/// What the file says of a task.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Status {
    /// It is still to be done.
    #[default]
    Open,
    /// It is ticked, or marked as done.
    Done,
    /// It is not to be done, for this reason, and so neither is what comes after it.
    SetAside(String),
}

/// What a plan says. Its ids are unique, and its order has no circle.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct TaskFile {
    /// Its first heading, its project's name or its tag. It may be empty.
    pub title: String,
    /// The text that is in no task.
    pub goal: String,
    /// The tasks that are still to be done, as the file lists or ranks them.
    pub tasks: Vec<Task>,
    /// All that looks like work and is not in `tasks`, each with the reason.
    pub left_out: Vec<LeftOut>,
    /// The tasks that the file marks as done. The ticked boxes of a plain list are not among them.
    pub done: Vec<Task>,
    /// Whether the file says in which order its tasks go, those that are left out included.
    pub has_order: bool,
}

/// An id that is made from text, so that the task is known again wherever it moves to.
pub(super) fn id_from(text: &str) -> String {
    format!("{:08x}", stable_hash(text.trim().as_bytes()) as u32)
}

impl Task {
    /// Its row in a batch's record, before it has started.
    pub(crate) fn record(&self) -> TaskRecord {
        TaskRecord {
            id: self.id.clone(),
            after: self.after.clone(),
            title: title(&self.requirement),
            ..TaskRecord::default()
        }
    }

    pub(super) fn new(place: String, id: Option<&str>, requirement: &str) -> Read<Self> {
        let requirement = requirement.trim();
        let id = id.map_or(id_from(requirement), |id| id.trim().into());
        if requirement.is_empty() {
            return Err(Problem::NoRequirement.at(place));
        }
        if id.is_empty() || one_line(&id, LONGEST_ID) != id {
            return Err(Problem::BadId.at(place));
        }
        Ok(Self { id, requirement: requirement.into(), place, ..Self::default() })
    }

    pub(super) fn left_out(&self, why: &str) -> LeftOut {
        LeftOut { place: self.place.clone(), title: title(&self.requirement), why: why.into() }
    }
}
