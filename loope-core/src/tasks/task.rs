//! A task, and a file of them.

use std::sync::Arc;

use crate::naming::stable_hash;
use crate::record::batch::{LeftOut, TaskRecord};
use crate::record::report::title;
use crate::settings::{Layer, SettingsError};
use crate::text::one_line;

const LONGEST_ID: usize = 100;

pub(super) type Read<T> = Result<T, SettingsError>;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Task {
    pub id: String,
    pub requirement: String,
    /// The ids of the tasks that must land first.
    pub after: Vec<String>,
    /// The headings and text around it, which other tasks share.
    pub context: Arc<str>,
    /// Its own settings, which beat the batch's.
    pub settings: Layer,
    /// The file and line, for error messages.
    pub place: String,
    pub standing: Standing,
}

/// What the file says of a task.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Standing {
    #[default]
    Open,
    Done,
    /// It is not to be done, for this reason, and so neither is what comes after it.
    SetAside(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct TaskFile {
    /// Tells it from other files of the same name.
    pub title: String,
    /// The text that goes with every task.
    pub goal: String,
    pub tasks: Vec<Task>,
    pub left_out: Vec<LeftOut>,
    /// Those that it says are done, which may have landed before they were ticked.
    pub done: Vec<Task>,
    /// Whether any task comes after another, those that are left out included.
    pub has_order: bool,
}

/// An id that is made from text, so that the task is known again wherever it moves to.
pub(super) fn id_from(text: &str) -> String {
    format!("{:08x}", stable_hash(text.trim().as_bytes()) as u32)
}

impl Task {
    /// Its record before it has started.
    pub fn record(&self) -> TaskRecord {
        let (id, after) = (self.id.clone(), self.after.clone());
        TaskRecord { id, after, title: title(&self.requirement), ..TaskRecord::default() }
    }

    pub(super) fn new(place: String, id: Option<&str>, requirement: &str) -> Read<Self> {
        let requirement = requirement.trim();
        let id = id.map_or(id_from(requirement), |id| id.trim().into());
        if requirement.is_empty() {
            return Err(SettingsError::new(place, "the task has no requirement"));
        }
        if id.is_empty() || one_line(&id, LONGEST_ID) != id {
            let problem = format!("an id is one line of 1 to {LONGEST_ID} characters");
            return Err(SettingsError::new(place, problem));
        }
        Ok(Self { id, requirement: requirement.into(), place, ..Self::default() })
    }

    pub(super) fn left_out(&self, why: &str) -> LeftOut {
        LeftOut { place: self.place.clone(), title: title(&self.requirement), why: why.into() }
    }
}
