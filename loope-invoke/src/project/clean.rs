//! Giving disk space back: the real disk and repository, for the core's cleaning.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use loope_core::git::{Branch, CommitId};
use loope_core::ledger::Ledger;
use loope_core::only_copy::Pins;
use loope_core::record::Record;
use loope_core::run::RunError;
use loope_core::run::cleaning::{
    Branches, CleanOptions, Cleaned, IdleWorkspaces, LockedRun, RefStore, Storage, UnbegunRun,
    clean, discard,
};
use loope_store::lock::Lock;

use super::handover::APPLIED;
use super::open::Project;
use super::runs::{Claimed, orphans, rescue};
use crate::error::{Error, Result};
use crate::system::now_ms;
use crate::workspace::Pool;

/// The name in the ledger for all runs that were removed.
const CLEANED_RUNS: &str = "cleaned runs";

impl Project {
    /// Removes finished runs that have been idle for `older_than`, their branches if merged, and
    /// all idle workspaces. No only copy of any work goes. With `dry_run` it only says what it would remove.
    pub fn clean(&self, older_than: Duration, dry_run: bool) -> Result<Cleaned> {
        let disk = Disk { project: self, pool: self.pool()? };
        clean(&disk, CleanOptions { older_than, dry_run })
    }

    /// Removes the runs `ids` and their own branches, and names the work that only they had. With
    /// `dry_run` it only says what it would remove.
    pub fn discard(&self, ids: &[String], dry_run: bool) -> Result<Cleaned> {
        self.repo.refuse_inside_a_step()?;
        discard(&Disk { project: self, pool: self.pool()? }, ids, dry_run)
    }
}

struct Disk<'a> {
    project: &'a Project,
    pool: Pool,
}

impl Storage for Disk<'_> {
    type Error = Error;
    type Lock = Lock;

    fn now_ms(&self) -> u64 {
        now_ms()
    }

    fn remove_idle_workspaces(&self, dry_run: bool) -> Result<IdleWorkspaces> {
        self.pool.remove_idle(dry_run)
    }

    fn runs(&self) -> Result<(Vec<Record>, Vec<String>)> {
        let listing = self.project.runs()?;
        Ok((listing.records, listing.problems))
    }

    fn lock_unbegun_runs(&self, is_old: &dyn Fn(u64) -> bool) -> Result<Vec<UnbegunRun<Lock>>> {
        let mut runs = Vec::new();
        for (folder, lock) in self.project.repo.store.runs_never_begun(is_old)? {
            runs.push(UnbegunRun { bytes: folder.dir.size(""), id: folder.id, lock });
        }
        Ok(runs)
    }

    fn lock_run(&self, id: &str) -> Result<LockedRun<Lock>> {
        let Claimed { folder, lock, state, .. } = self.project.claim(id)?;
        // A candidate that has stopped still counts toward its set's caps, and may yet be chosen.
        if self.project.is_in_a_live_set(&state)? {
            return Err(RunError::StillRunning { id: id.into() }.into());
        }
        let contents = folder.contents();
        let relative = |path: PathBuf| self.project.repo.relative(&path).into();
        Ok(LockedRun {
            state,
            bytes: contents.bytes,
            bytes_of_logs: contents.logs.iter().map(|(_, bytes)| bytes).sum(),
            kept_files: contents.kept_files.into_iter().map(relative).collect(),
            applied: folder.dir.read_text(APPLIED, 128)?.map(CommitId::new),
            id: folder.id,
            lock,
        })
    }

    fn spend_of(&self, run: Record) -> Ledger {
        let mut spend = Ledger::default();
        self.project.enter_spend(&mut spend, CLEANED_RUNS, run);
        spend
    }

    fn check_the_ledger(&self) -> Result<()> {
        self.project.repo.store.past_spend()?;
        Ok(())
    }

    fn keep_spend(&self, runs: &[(&str, &Ledger)]) -> Result<()> {
        Ok(self.project.repo.store.add_past_spend(runs.iter().copied())?)
    }

    fn remove_logs(&self, id: &str) -> Result<()> {
        Ok(self.project.folder(id)?.remove_logs()?)
    }

    fn archive_run(&self, id: &str) -> Result<()> {
        Ok(self.project.repo.store.archive_run(id)?)
    }

    fn remove_unsaved_turn(&self, key: &str) -> Result<()> {
        self.pool.discard_all(key)
    }

    fn remove_run(&self, id: &str) -> Result<()> {
        Ok(self.project.repo.store.remove_run(id)?)
    }

    fn has_run(&self, id: &str) -> bool {
        self.project.run_dir(id).exists()
    }

    fn unsaved_files(&self) -> Result<Vec<PathBuf>> {
        Ok(self.project.repo.store.unsaved()?)
    }
}

impl RefStore for Disk<'_> {
    fn branches(&self) -> Result<Branches> {
        let git = self.project.repo.git();
        let tips = git.all_branches()?;
        Ok(Branches { tips, mainlines: git.mainlines()?, checked_out: git.checked_out()? })
    }

    fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool> {
        self.project.repo.git().is_ancestor(commit, of)
    }

    fn has_the_change(&self, tip: &str, commit: &str) -> Result<bool> {
        self.project.repo.git().has_the_change(tip, commit)
    }

    fn pins(&self, keys: &[&str]) -> Result<BTreeMap<String, Pins>> {
        self.project.repo.git().pins_of(keys)
    }

    fn delete_branches(&self, tips: &BTreeMap<&str, &str>) -> Result<()> {
        self.project.repo.git().delete_branches(tips.iter().map(|(branch, tip)| (*branch, *tip)))
    }

    fn delete_refs(&self, keys: &[&str]) -> Result<()> {
        self.project.repo.git().unpin_all(keys)
    }

    fn orphaned_keys(&self) -> Result<Vec<String>> {
        Ok(orphans(&self.project.repo)?.into_iter().collect())
    }

    fn rescue(&self, key: &str) -> Result<Vec<Branch>> {
        rescue(&self.project.repo, &self.pool, key)
    }
}
