//! Discarding a result in the real repository.

use std::collections::BTreeMap;

use loope_core::landing::{self, BranchEditor};
use loope_core::record::Record;
use loope_core::run::Start;

use super::real::Handover;
use crate::error::Result;
use crate::project::Project;
use crate::session::Controls;

impl Project {
    /// Drops a run's result, and deletes the branches that Loope made for it. The record's `discarded`
    /// has their commits. Unlike [`discard`](Self::discard), it keeps the run's records.
    pub fn discard_result(&self, id: &str, controls: &Controls) -> Result<Record> {
        self.repo.refuse_inside_a_step()?;
        landing::discard(&Handover::new(self, controls), id)
    }

    /// Brings back what [`discard_result`](Self::discard_result) has dropped, with its branches.
    pub fn restore_result(&self, id: &str, controls: &Controls) -> Result<Record> {
        self.repo.refuse_inside_a_step()?;
        landing::restore(&Handover::new(self, controls), id)
    }
}

impl BranchEditor for Handover<'_> {
    fn checked_out(&self) -> Result<Vec<String>> {
        self.git.checked_out()
    }

    fn keep(&self, commit: &str, run: &Start) -> Result<()> {
        self.git.pin(&run.key, &format!("discarded-{commit}"), commit)
    }

    fn delete_branches(&self, tips: &BTreeMap<String, String>) -> Result<()> {
        self.git.delete_branches(tips.iter().map(|(branch, tip)| (&**branch, &**tip)))
    }

    fn create_branch(&self, branch: &str, commit: &str) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        self.git.run(&["update-ref", "-m", "loope discard --undo", &name, commit, ""]).done()
    }
}
