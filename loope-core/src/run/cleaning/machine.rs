//! The order in which things are removed. It keeps no state: after a kill it starts again.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use super::cleaned::Cleaned;
use super::ports::{Branches, LockedRun, RefStore};
use super::rules::{deletable_tip, is_old, own_branch, reason_to_spare};
use crate::ledger::Ledger;
use crate::run::state::State;

/// Each locked run holds two files open.
const RUNS_AT_ONCE: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct CleanOptions {
    /// How long a run must have been idle.
    pub older_than: Duration,
    /// Whether only to say what would be removed.
    pub dry_run: bool,
}

/// Removes idle workspaces, old runs with their merged branches, and the refs of deleted runs.
pub fn clean<H: RefStore>(host: &H, options: CleanOptions) -> Result<Cleaned, H::Error> {
    let mut cleaner = Cleaner { host, options, cleaned: Cleaned::default() };
    let mut left = cleaner.remove_workspaces()?;
    cleaner.remove_runs()?;
    if !left.is_empty() {
        // A workspace's work is saved before it goes. On a full disk there is room for that only now.
        left = cleaner.remove_workspaces()?;
    }
    cleaner.cleaned.kept.extend(left);
    for key in host.orphaned_keys()? {
        cleaner.remove_orphaned_refs(&key);
    }
    for path in host.unsaved_files()? {
        cleaner.keep(only_copy(&path));
    }
    Ok(cleaner.cleaned)
}

struct Cleaner<'a, H> {
    host: &'a H,
    options: CleanOptions,
    cleaned: Cleaned,
}

/// A run that is about to be removed.
struct Removal<L> {
    run: LockedRun<L>,
    spend: Ledger,
    /// Its branch, if that goes too.
    branch: Option<BranchTip>,
}

struct BranchTip {
    name: String,
    commit: String,
}

impl<H: RefStore> Cleaner<'_, H> {
    fn keep(&mut self, sentence: String) {
        self.cleaned.kept.push(sentence);
    }

    fn is_old(&self, at_ms: u64) -> bool {
        is_old(at_ms, self.host.now_ms(), self.options.older_than)
    }

    /// Returns a sentence for each workspace that had to stay.
    fn remove_workspaces(&mut self) -> Result<Vec<String>, H::Error> {
        let workspaces = self.host.remove_idle_workspaces(self.options.dry_run)?;
        for (path, bytes) in workspaces.removed {
            self.cleaned.add(format!("workspace {}", path.display()), bytes);
        }
        Ok(workspaces.left)
    }

    fn remove_runs(&mut self) -> Result<(), H::Error> {
        let (records, unreadable) = self.host.runs()?;
        self.cleaned.kept.extend(unreadable);
        self.remove_unbegun_runs()?;
        let old = records.into_iter().rev().filter(|run| self.is_old(run.updated_at_ms));
        let old: Vec<String> = old.map(|run| run.id).collect();
        if old.is_empty() {
            return Ok(());
        }
        let branches = self.host.branches()?;
        for ids in old.chunks(RUNS_AT_ONCE) {
            let mut removals = Vec::new();
            for id in ids {
                match self.judge(id, &branches) {
                    Ok(removal) => removals.extend(removal),
                    Err(error) => self.keep(format!("run {id}: {error}")),
                }
            }
            self.remove_and_report(removals);
        }
        Ok(())
    }

    fn remove_unbegun_runs(&mut self) -> Result<(), H::Error> {
        let unbegun = self.host.lock_unbegun_runs(&|at_ms| self.is_old(at_ms))?;
        for run in unbegun {
            self.cleaned.add(format!("run {}, which never began", run.id), run.bytes);
            if !self.options.dry_run {
                self.host.remove_run(&run.id)?;
            }
        }
        Ok(())
    }

    /// Locks the run `id`, and returns it if it may go. Otherwise it notes why the run stays.
    fn judge(
        &mut self,
        id: &str,
        branches: &Branches,
    ) -> Result<Option<Removal<H::Lock>>, H::Error> {
        let run = self.host.lock_run(id)?;
        let mut record = run.state.record();
        // Someone may have resumed the run after it was listed.
        if !self.is_old(record.updated_at_ms) {
            return Ok(None);
        }
        if let Some(reason) = reason_to_spare(&run.state, run.is_applied) {
            self.keep(format!("run {id}: {reason}"));
            return Ok(None);
        }
        if let Some(path) = &run.only_copy {
            self.keep(format!("run {id}: {}", only_copy(path)));
            return Ok(None);
        }
        let branch = self.judge_branch(&run.state, branches)?;
        if record.stop_reason.is_none() {
            record.mark_dead();
        }
        let spend = self.host.spend_of(record);
        Ok(Some(Removal { run, spend, branch }))
    }

    /// The run's branch, if it may go with the run. Otherwise it notes that the branch stays.
    fn judge_branch(
        &mut self,
        state: &State,
        branches: &Branches,
    ) -> Result<Option<BranchTip>, H::Error> {
        let Some(name) = own_branch(state).map(ToString::to_string) else { return Ok(None) };
        if !branches.tips.contains_key(&name) {
            return Ok(None);
        }
        let landed_result = self.landed_result(state)?;
        let Some(tip) = deletable_tip(&name, branches, landed_result.as_deref()) else {
            self.keep(format!("branch {name}: it has unmerged work, or is checked out"));
            return Ok(None);
        };
        Ok(Some(BranchTip { name, commit: tip.clone() }))
    }

    /// The run's own commit, if it has landed and the branch that it landed on still has it.
    fn landed_result(&self, state: &State) -> Result<Option<String>, H::Error> {
        let Some(landed) = &state.landed else { return Ok(None) };
        if !self.host.branch_has(&landed.branch, &landed.commit)? {
            return Ok(None);
        }
        Ok(state.record().commit)
    }

    fn remove_and_report(&mut self, removals: Vec<Removal<H::Lock>>) {
        let mut failure = None;
        if !self.options.dry_run && !removals.is_empty() {
            failure = self.remove(&removals).err();
        }
        for Removal { run, branch, .. } in removals {
            if let Some(error) = &failure
                && self.host.has_run(&run.id)
            {
                self.keep(format!("run {}: {error}", run.id));
                continue;
            }
            if let Some(branch) = branch {
                self.cleaned.add(format!("branch {}, which is merged", branch.name), 0);
            }
            self.cleaned.add(format!("run {}", run.id), run.bytes);
        }
    }

    /// The folders go last, so that after a failure the next cleaning still finds these runs.
    fn remove(&self, removals: &[Removal<H::Lock>]) -> Result<(), H::Error> {
        self.host.check_the_ledger()?;
        // The output goes first, since a full disk has no room to write the ledger or a ref.
        for removal in removals {
            self.host.remove_output(&removal.run.id)?;
        }
        let spend: Vec<_> = removals.iter().map(|it| (&*it.run.id, &it.spend)).collect();
        self.host.keep_spend(&spend)?;
        let branches = removals.iter().filter_map(|it| it.branch.as_ref());
        let tips: BTreeMap<_, _> = branches.map(|it| (&*it.name, &*it.commit)).collect();
        self.host.delete_branches(&tips)?;
        let keys: Vec<_> = removals.iter().map(|it| &*it.run.state.start.key).collect();
        self.host.delete_refs(&keys)?;
        removals.iter().try_for_each(|it| self.host.remove_run(&it.run.id))
    }

    fn remove_orphaned_refs(&mut self, key: &str) {
        let what = format!("the refs of {key}, whose records are gone");
        let rescued = if self.options.dry_run { Ok(None) } else { self.host.rescue(key) };
        match rescued {
            Ok(None) => self.cleaned.add(what, 0),
            Ok(Some(branch)) => {
                self.cleaned.add(what, 0);
                self.keep(format!("the work of {key}, as the branch {branch}"));
            }
            Err(error) => self.keep(format!("{what}: {error}")),
        }
    }
}

fn only_copy(path: &Path) -> String {
    let path = path.display();
    format!("{path}: it may be the only copy of some work; delete it once you have looked")
}
