//! Why a file of tasks cannot be used.

use crate::text::one_line;
use crate::text::paths::listed;

pub(super) const LONGEST_ID: usize = 100;

/// A file of tasks that cannot be used, and where it goes wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {problem}")]
#[non_exhaustive]
pub struct TaskFileError {
    /// The file's name, and the line or entry if there is one: `plan.md, line 12`.
    pub place: String,
    /// What is wrong there.
    pub problem: Problem,
}

/// What is wrong with a file of tasks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    /// Nothing in the file has the shape of a task.
    #[error(
        "there is no task: give JSON Lines, `- [ ] task` lines, `### Task 1: …` headings, or a folder of .md files"
    )]
    NoTask,
    /// The file has tasks, and none is left to do.
    #[error("every task is ticked already, or left out")]
    NothingOpen,
    /// A task has no text.
    #[error("the task has no requirement")]
    NoRequirement,
    /// An id is empty, too long, or more than one line.
    #[error("an id is one line of 1 to {LONGEST_ID} characters")]
    BadId,
    /// Two tasks have the same id.
    #[error("the task `{id}` is there twice")]
    #[non_exhaustive]
    DuplicateId {
        /// That id.
        id: String,
    },
    /// A task comes after one that the file does not have.
    #[error("`{id}` comes after `{}`, but there is no such task", one_line(after, LONGEST_ID))]
    #[non_exhaustive]
    UnknownTask {
        /// The task that waits.
        id: String,
        /// The id that it names.
        after: String,
    },
    /// Tasks come after each other in a circle.
    #[error("tasks wait for each other: {}", one_line(&ids.join(" after "), 1_000))]
    #[non_exhaustive]
    Circle {
        /// Each comes after the next, and the last is the first again.
        ids: Vec<String>,
    },
    /// A fenced block of code runs to the end of the file, and would hide the tasks below it.
    #[error("this block of code is never closed")]
    UnclosedCode,
    /// An HTML comment runs to the end of the file, and would hide the tasks below it.
    #[error("this comment is never closed")]
    UnclosedComment,
    /// The JSON does not parse, or has another structure than a list of tasks.
    #[error("{message}")]
    #[non_exhaustive]
    BadJson {
        /// What was expected, or what the parser said.
        message: String,
    },
    /// A key is missing, or has a value of the wrong type.
    #[error("`{key}` must be {expected}")]
    #[non_exhaustive]
    BadValue {
        /// The key, in lower case.
        key: &'static str,
        /// Such as "a number".
        expected: &'static str,
    },
    /// A tag was given for a file that has none.
    #[error("it has no tags")]
    NoTags,
    /// Several of a Task Master file's tags have open tasks, or it lacks the tag that was given.
    #[error("one of its tags must be chosen: {}", listed(tags))]
    #[non_exhaustive]
    TagNeeded {
        /// The tags that the file has.
        tags: Vec<String>,
    },
}

impl Problem {
    pub(super) fn bad_json(message: impl ToString) -> Self {
        Self::BadJson { message: message.to_string() }
    }

    pub(super) fn at(self, place: impl Into<String>) -> TaskFileError {
        TaskFileError { place: place.into(), problem: self }
    }
}
