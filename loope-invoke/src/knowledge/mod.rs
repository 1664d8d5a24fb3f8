//! A project's memory: facts that carry their own check, and lessons.

mod exchange;
mod facts;
mod hook;
mod lessons;
mod source;

use std::fmt;

use loope_store::knowledge::KnowledgeFiles;
use loope_store::store::Store;

pub use exchange::Imported;
pub use facts::ListedFact;
pub(crate) use lessons::Accepted;
pub use loope_knowledge::{
    Advice, Check, Day, DayError, ErrorLesson, Fact, FactState, Lesson, Rule, Trigger,
};

use crate::error::Result;
use crate::project::Project;
use crate::session::Session;
use crate::world::{day_of, now_ms};

/// The memory that a project's checkouts share.
pub struct Knowledge {
    project: Project,
    files: KnowledgeFiles,
    today: Day,
}

impl fmt::Debug for Knowledge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Knowledge").field("project", &self.project).finish_non_exhaustive()
    }
}

impl Project {
    /// The project's memory. Linked worktrees use their main checkout's.
    pub fn knowledge(&self) -> Result<Knowledge> {
        let main = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"));
        let home = match main {
            _ if self.git_dir == self.common_dir => self.root(),
            Some(main) => self.refuse_planted_records(main).map(|()| main)?,
            None => &self.common_dir,
        };
        let today = day_of(now_ms()).parse().unwrap_or_default();
        Ok(Knowledge { project: self.clone(), files: KnowledgeFiles(Store::new(home)), today })
    }
}

impl Session<'_> {
    /// Uses the memory, if it is on. Trouble with it is a warning, and the work goes on without.
    pub(crate) fn with_memory<T: Default>(&self, work: impl FnOnce(&Knowledge) -> Result<T>) -> T {
        if self.settings.dry_run || self.settings.knowledge_budget.is_none() {
            return T::default();
        }
        self.project.knowledge().and_then(|knowledge| work(&knowledge)).unwrap_or_else(|error| {
            self.warn_once(format!("going on without project memory: {error}"));
            T::default()
        })
    }
}
