//! The simulated disk and repository. A run's id is also its key, and the commit `of-a` has the tree `a`.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use loope_core::git::{Base, Branch, CommitId, Refs, TreeId};
use loope_core::ledger::Ledger;
use loope_core::only_copy::Pins;
use loope_core::record::Record;
use loope_core::run::State;
use loope_core::run::cleaning::{
    Branches, CleanOptions, Cleaned, IdleWorkspaces, LockedRun, OrphanRefs, RefStore, Storage,
    UnbegunRun, clean, rescue,
};

use crate::host::base;

pub(super) const DAY_MS: u64 = 86_400_000;
pub(super) const NOW_MS: u64 = 30 * DAY_MS;
const TIP_OF_MAIN: &str = "of-main";

#[derive(Clone, Default)]
pub(super) struct StoredRun {
    pub state: State,
    pub is_live: bool,
    pub kept_files: Vec<PathBuf>,
}

/// All that cleaning can change.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Contents {
    pub runs: BTreeSet<String>,
    pub archived: BTreeSet<String>,
    pub logs: BTreeSet<String>,
    /// All but `main`.
    pub branches: BTreeMap<String, String>,
    pub refs: BTreeMap<String, Pins>,
    pub ledger: BTreeSet<String>,
    pub has_a_workspace: bool,
}

#[derive(Default)]
pub(super) struct Disk {
    pub runs: BTreeMap<String, StoredRun>,
    pub contents: RefCell<Contents>,
    /// The commits that `main` has.
    pub merged: BTreeSet<String>,
    /// The branch that is checked out here. `None` for a detached `HEAD`.
    pub current: Option<String>,
    /// Those that other worktrees have checked out.
    pub checked_out: Vec<String>,
    /// Nothing can be written until some logs have been removed.
    pub is_full: Cell<bool>,
    pub acts: Cell<usize>,
    pub fails_at: Cell<Option<usize>>,
}

impl Disk {
    pub(super) fn clean(&self, dry_run: bool) -> Result<Cleaned, String> {
        clean(self, CleanOptions { older_than: Duration::from_millis(7 * DAY_MS), dry_run })
    }

    pub(super) fn contents(&self) -> Contents {
        self.contents.borrow().clone()
    }

    fn act(&self) -> Result<(), String> {
        self.acts.set(self.acts.get() + 1);
        if self.fails_at.get() == Some(self.acts.get()) { Err("it failed".into()) } else { Ok(()) }
    }

    fn write(&self, change: impl FnOnce(&mut Contents)) -> Result<(), String> {
        self.act()?;
        if self.is_full.get() {
            return Err("the disk is full".into());
        }
        change(&mut self.contents.borrow_mut());
        Ok(())
    }
}

fn commit_named(id: &str) -> Base {
    let tree = TreeId::new(id.strip_prefix("of-").unwrap_or(id));
    Base { commit: CommitId::new(id), tree, uncommitted: false }
}

impl Storage for Disk {
    type Error = String;
    type Lock = ();

    fn now_ms(&self) -> u64 {
        NOW_MS
    }

    fn remove_idle_workspaces(&self, dry_run: bool) -> Result<IdleWorkspaces, String> {
        self.act()?;
        let mut idle = IdleWorkspaces::default();
        if !self.contents().has_a_workspace {
            return Ok(idle);
        }
        let removed = if dry_run { Ok(()) } else { self.write(|it| it.has_a_workspace = false) };
        match removed {
            Ok(()) => idle.removed.push(("slot".into(), 1000)),
            Err(why) => idle.left.push(why),
        }
        Ok(idle)
    }

    fn runs(&self) -> Result<(Vec<Record>, Vec<String>), String> {
        self.act()?;
        let there = self.runs.iter().rev().filter(|(id, _)| self.has_run(id));
        // As if each young run was resumed just after this listing.
        let listed = there.map(|(_, run)| {
            let mut record = run.state.record();
            record.updated_at_ms = 0;
            record
        });
        Ok((listed.collect(), Vec::new()))
    }

    fn lock_unbegun_runs(
        &self,
        is_old: &dyn Fn(u64) -> bool,
    ) -> Result<Vec<UnbegunRun<()>>, String> {
        self.act()?;
        if !self.has_run("unbegun") || !is_old(0) {
            return Ok(Vec::new());
        }
        Ok(vec![UnbegunRun { id: "unbegun".into(), bytes: 1, lock: () }])
    }

    fn lock_run(&self, id: &str) -> Result<LockedRun<()>, String> {
        self.act()?;
        let StoredRun { state, is_live, kept_files } = self.runs[id].clone();
        if is_live {
            return Err("it is still running".into());
        }
        let bytes_of_logs = if self.contents.borrow().logs.contains(id) { 9 } else { 0 };
        let bytes = bytes_of_logs + 1;
        let id = id.into();
        Ok(LockedRun { id, state, bytes, bytes_of_logs, kept_files, applied: None, lock: () })
    }

    fn spend_of(&self, _: Record) -> Ledger {
        Ledger::default()
    }

    fn check_the_ledger(&self) -> Result<(), String> {
        self.act()
    }

    fn keep_spend(&self, runs: &[(&str, &Ledger)]) -> Result<(), String> {
        self.write(|it| it.ledger.extend(runs.iter().map(|(id, _)| id.to_string())))
    }

    fn remove_logs(&self, id: &str) -> Result<(), String> {
        self.act()?;
        self.contents.borrow_mut().logs.remove(id);
        self.is_full.set(false);
        Ok(())
    }

    fn archive_run(&self, id: &str) -> Result<(), String> {
        self.write(|it| _ = it.archived.insert(id.into()))
    }

    fn remove_unsaved_turn(&self, _: &str) -> Result<(), String> {
        self.act()
    }

    fn remove_run(&self, id: &str) -> Result<(), String> {
        self.act()?;
        self.contents.borrow_mut().runs.remove(id);
        Ok(())
    }

    fn has_run(&self, id: &str) -> bool {
        self.contents.borrow().runs.contains(id)
    }

    fn unsaved_files(&self) -> Result<Vec<PathBuf>, String> {
        self.act()?;
        Ok(Vec::new())
    }
}

impl RefStore for Disk {
    fn branches(&self) -> Result<Branches, String> {
        self.act()?;
        let mut all = self.contents().branches;
        all.insert("main".into(), TIP_OF_MAIN.into());
        let local = all.iter().map(|(name, tip)| (Branch::new(name), CommitId::new(tip))).collect();
        Ok(Branches {
            mainlines: Refs { local, ..Refs::default() }.mainlines(),
            tips: all.into_iter().map(|(name, tip)| (name, commit_named(&tip))).collect(),
            checked_out: self.checked_out.iter().chain(&self.current).cloned().collect(),
        })
    }

    fn is_ancestor(&self, commit: &str, of: &str) -> Result<bool, String> {
        self.act()?;
        Ok(commit == of || (of == TIP_OF_MAIN && self.merged.contains(commit)))
    }

    fn has_the_change(&self, tip: &str, commit: &str) -> Result<bool, String> {
        self.is_ancestor(commit, tip)
    }

    fn pins(&self, keys: &[&str]) -> Result<BTreeMap<String, Pins>, String> {
        self.act()?;
        let mut all = self.contents().refs;
        all.retain(|key, _| keys.contains(&key.as_str()));
        Ok(all)
    }

    fn delete_branches(&self, tips: &BTreeMap<&str, &str>) -> Result<(), String> {
        self.write(|contents| {
            for (name, tip) in tips {
                assert_eq!(contents.branches.remove(*name).as_deref(), Some(*tip));
            }
        })
    }

    fn delete_refs(&self, keys: &[&str]) -> Result<(), String> {
        self.write(|it| it.refs.retain(|key, _| !keys.contains(&key.as_str())))
    }

    fn orphaned_keys(&self) -> Result<Vec<String>, String> {
        self.act()?;
        Ok(self.contents().refs.into_keys().filter(|key| !self.has_run(key)).collect())
    }

    fn rescue(&self, key: &str) -> Result<Vec<Branch>, String> {
        rescue(&mut Orphan { disk: self, key }, key)
    }
}

struct Orphan<'a> {
    disk: &'a Disk,
    key: &'a str,
}

impl OrphanRefs for Orphan<'_> {
    type Error = String;

    fn pins(&mut self) -> Result<Pins, String> {
        self.disk.act().map(|()| self.disk.contents().refs[self.key].clone())
    }

    fn read_commit(&mut self, id: &str) -> Result<Option<Base>, String> {
        self.disk.act().map(|()| Some(commit_named(id)))
    }

    fn is_on_a_branch(&mut self, commit: &CommitId) -> Result<bool, String> {
        let is_a_tip = self.disk.contents().branches.values().any(|tip| **tip == **commit);
        Ok(self.disk.is_ancestor(commit, TIP_OF_MAIN)? || is_a_tip)
    }

    fn commit(&mut self, tree: &TreeId, _: Option<&CommitId>, _: &str) -> Result<CommitId, String> {
        self.disk.act().map(|()| base(tree).commit)
    }

    fn publish(&mut self, wanted: &Branch, commit: &CommitId) -> Result<Branch, String> {
        let taken = self.disk.contents().branches;
        let free = wanted.variants().find(|name| !taken.contains_key(&**name)).unwrap();
        self.disk.write(|it| _ = it.branches.insert(free.to_string(), commit.to_string()))?;
        Ok(free)
    }

    fn unpin_all(&mut self) -> Result<(), String> {
        self.disk.delete_refs(&[self.key])
    }
}
