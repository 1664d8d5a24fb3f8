//! What cleaning asks of the disk and of git.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use crate::git::{Base, Branch, CommitId};
use crate::ledger::Ledger;
use crate::only_copy::Pins;
use crate::record::Record;
use crate::run::state::State;

/// A run that no other process can take up until `lock` is dropped.
pub struct LockedRun<L> {
    /// The name of its folder.
    pub id: String,
    pub state: State,
    pub bytes: u64,
    /// How many of those are in its steps' transcripts and logs.
    pub bytes_of_logs: u64,
    /// The files in its folder with work that git does not have, such as edits to a submodule.
    pub kept_files: Vec<PathBuf>,
    /// The result that has been put into the checkout, if one has.
    pub applied: Option<CommitId>,
    pub lock: L,
}

/// The folder of a run whose process died before it wrote its first journal entry.
pub struct UnbegunRun<L> {
    pub id: String,
    pub bytes: u64,
    pub lock: L,
}

/// The workspaces that no run holds.
#[derive(Default)]
pub struct IdleWorkspaces {
    /// The path and size of each that was removed.
    pub removed: Vec<(PathBuf, u64)>,
    /// The same for the homes of confined steps.
    pub removed_homes: Vec<(PathBuf, u64)>,
    /// The same for the whole pools of projects that are gone.
    pub removed_pools: Vec<(PathBuf, u64)>,
    /// A sentence for each that had to stay, such as one whose work could not be saved.
    pub left: Vec<String>,
}

/// The local branches.
#[derive(Default)]
pub struct Branches {
    /// The commit of each, by its name.
    pub tips: BTreeMap<String, Base>,
    /// The branches that work ends up on; see [`Refs::mainlines`](crate::git::Refs::mainlines).
    pub mainlines: Vec<(Branch, CommitId)>,
    /// Those that any of the repository's worktrees has checked out.
    pub checked_out: Vec<String>,
}

/// Run folders, workspaces and the ledger.
pub trait Storage {
    type Error: Display;
    type Lock;

    fn now_ms(&self) -> u64;
    /// Also those of projects that are gone. With `dry_run` it only measures them.
    fn remove_idle_workspaces(&self, dry_run: bool) -> Result<IdleWorkspaces, Self::Error>;
    /// The runs, archived or not, newest first, and a sentence for each that cannot be read.
    fn runs(&self) -> Result<(Vec<Record>, Vec<String>), Self::Error>;
    /// `is_old` is given the time of a folder's last change, and says whether to take it.
    fn lock_unbegun_runs(
        &self,
        is_old: &dyn Fn(u64) -> bool,
    ) -> Result<Vec<UnbegunRun<Self::Lock>>, Self::Error>;
    /// Fails if a process is working on the run.
    fn lock_run(&self, id: &str) -> Result<LockedRun<Self::Lock>, Self::Error>;
    /// What a run has spent. For a step that was killed, this reads the step's output.
    fn spend_of(&self, run: Record) -> Ledger;
    /// Fails if the ledger of the runs that were removed earlier cannot be read.
    fn check_the_ledger(&self) -> Result<(), Self::Error>;
    /// Adds each run's spend to that ledger, unless the ledger has that run already.
    fn keep_spend(&self, runs: &[(&str, &Ledger)]) -> Result<(), Self::Error>;
    /// Removes the transcripts and logs of a run's steps, which are most of its size. It writes
    /// nothing.
    fn remove_logs(&self, id: &str) -> Result<(), Self::Error>;
    /// Takes a run off the list of runs. It is still found by its name.
    fn archive_run(&self, id: &str) -> Result<(), Self::Error>;
    /// Removes what a killed turn of the run with this `key` has left outside the run's folder.
    fn remove_unsaved_turn(&self, key: &str) -> Result<(), Self::Error>;
    fn remove_run(&self, id: &str) -> Result<(), Self::Error>;
    fn has_run(&self, id: &str) -> bool;
    /// The files outside any run's folder that hold work which git does not have.
    fn unsaved_files(&self) -> Result<Vec<PathBuf>, Self::Error>;
}

/// Branches, and the refs that keep the trees of each run, under that run's key.
pub trait RefStore: Storage {
    fn branches(&self) -> Result<Branches, Self::Error>;
    fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool, Self::Error>;
    /// Whether `commit` was merged or squashed into `tip`, whatever has changed there since.
    fn has_the_change(&self, tip: &str, commit: &str) -> Result<bool, Self::Error>;
    /// The pins of each of these `keys` that has any.
    fn pins(&self, keys: &[&str]) -> Result<BTreeMap<String, Pins>, Self::Error>;
    /// Deletes all of these branches, or none if one is no longer at the commit given for it.
    fn delete_branches(&self, tips: &BTreeMap<&str, &str>) -> Result<(), Self::Error>;
    fn delete_refs(&self, keys: &[&str]) -> Result<(), Self::Error>;
    /// The keys that have refs and no run or loop, as after `git clean -xfd`.
    fn orphaned_keys(&self) -> Result<Vec<String>, Self::Error>;
    /// Deletes the refs of `key`. Work that only they held gets branches, which are returned.
    fn rescue(&self, key: &str) -> Result<Vec<Branch>, Self::Error>;
}
