//! Giving disk space back.

use std::time::Duration;

use loope_core::run::cleaning::{Fate, fate, is_old, own_branch};
use serde::Serialize;

use super::apply::APPLIED;
use super::open::Project;
use super::runs::Claimed;
use crate::error::Result;
use crate::system::now_ms;

/// What [`Project::clean`] removed, or would remove.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Cleaned {
    /// Runs, merged branches and workspaces.
    pub removed: Vec<Removed>,
    /// A sentence for each thing that is old enough and stays all the same.
    pub kept: Vec<String>,
    /// The bytes freed.
    pub bytes: u64,
}

/// One thing that was removed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Removed {
    /// Such as `run 0001-add-login`.
    pub what: String,
    /// Its size.
    pub bytes: u64,
}

impl Cleaned {
    fn add(&mut self, what: String, bytes: u64) {
        self.bytes += bytes;
        self.removed.push(Removed { what, bytes });
    }
}

impl Project {
    /// Removes finished runs that have been idle for `older_than`, their branches if merged, and
    /// all idle workspaces. With `dry_run` it only says what it would remove.
    pub fn clean(&self, older_than: Duration, dry_run: bool) -> Result<Cleaned> {
        let mut cleaned = Cleaned::default();
        for (path, bytes) in self.pool()?.remove_idle(dry_run)? {
            cleaned.add(format!("workspace {}", path.display()), bytes);
        }
        let listing = self.runs()?;
        cleaned.kept = listing.problems;
        let is_old = |at_ms| is_old(at_ms, now_ms(), older_than);
        for record in listing.records.iter().rev().filter(|record| is_old(record.updated_at_ms)) {
            if let Err(error) = self.clean_run(&record.id, older_than, dry_run, &mut cleaned) {
                cleaned.kept.push(format!("run {}: {error}", record.id));
            }
        }
        for (folder, _lock) in self.repo.store.runs_never_begun(is_old)? {
            cleaned.add(format!("run {}, which never began", folder.id), folder.dir.size(""));
            if !dry_run {
                self.repo.store.remove_run(&folder.id)?;
            }
        }
        Ok(cleaned)
    }

    fn clean_run(
        &self,
        id: &str,
        older_than: Duration,
        dry_run: bool,
        cleaned: &mut Cleaned,
    ) -> Result<()> {
        // Judged under its lock, since someone may have resumed it after it was listed.
        let Claimed { folder, state, .. } = &self.claim(id)?;
        match fate(state, folder.dir.has(APPLIED), now_ms(), older_than) {
            Fate::Keep => return Ok(()),
            Fate::Spare(why) => {
                cleaned.kept.push(format!("run {id}: {why}"));
                return Ok(());
            }
            Fate::Remove => {}
        }
        let git = self.repo.git();
        if let Some(branch) = own_branch(state)
            && let Some(tip) = git.resolve(&format!("refs/heads/{branch}"))?
        {
            let merged =
                git.run(&["merge-base", "--is-ancestor", &tip, "HEAD"]).optional()?.is_some();
            if merged && !git.is_checked_out(branch)? {
                if !dry_run {
                    git.run(&["update-ref", "-d", &format!("refs/heads/{branch}"), &tip]).done()?;
                }
                cleaned.add(format!("branch {branch}, which is merged"), 0);
            } else {
                cleaned
                    .kept
                    .push(format!("branch {branch}: it has unmerged work, or is checked out"));
            }
        }
        cleaned.add(format!("run {id}"), folder.dir.size(""));
        if !dry_run {
            git.unpin_all(&state.start.key)?;
            self.repo.store.remove_run(id)?;
        }
        Ok(())
    }
}
