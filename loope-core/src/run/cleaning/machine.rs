//! The order in which things are removed. It keeps no state: after a kill it starts again.

use std::collections::BTreeMap;
use std::time::Duration;

use super::cleaned::Cleaned;
use super::judge::{Judge, Removal, Verdict};
use super::ports::{LockedRun, RefStore};
use super::rules::{GRACE, Work, is_old, needed_to_resume};
use crate::ledger::Ledger;
use crate::naming::run_number;
use crate::only_copy::Pins;
use crate::record::Record;
use crate::text::paths::listed;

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
    let mut cleaner = Cleaner { host, options, is_discarding: false, cleaned: Cleaned::default() };
    let mut left = cleaner.remove_workspaces()?;
    cleaner.remove_old_runs()?;
    if !left.is_empty() {
        // A workspace's work is saved before it goes. On a full disk there is room for that only now.
        left = cleaner.remove_workspaces()?;
    }
    cleaner.cleaned.kept.extend(left);
    for key in host.orphaned_keys()? {
        cleaner.remove_orphaned_refs(&key);
    }
    for path in host.unsaved_files()? {
        let path = path.display();
        cleaner.keep(format!(
            "{path}: it may be the only copy of some work; delete it once you have looked"
        ));
    }
    Ok(cleaner.cleaned)
}

/// Removes the runs `ids` and their own branches, with whatever work only they have.
pub fn discard<H: RefStore>(host: &H, ids: &[String], dry_run: bool) -> Result<Cleaned, H::Error> {
    let options = CleanOptions { older_than: Duration::ZERO, dry_run };
    let mut cleaner = Cleaner { host, options, is_discarding: true, cleaned: Cleaned::default() };
    let mut ids = ids.to_vec();
    ids.sort();
    ids.dedup();
    cleaner.remove_runs(&ids, &host.runs()?.0)?;
    Ok(cleaner.cleaned)
}

struct Cleaner<'a, H> {
    host: &'a H,
    options: CleanOptions,
    is_discarding: bool,
    cleaned: Cleaned,
}

/// A run that is about to be removed.
struct Doomed<L> {
    run: LockedRun<L>,
    spend: Ledger,
    removal: Removal,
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
        for (path, bytes) in workspaces.removed_homes {
            self.cleaned.add(format!("home {}", path.display()), bytes);
        }
        for (path, bytes) in workspaces.removed_pools {
            self.cleaned.add(format!("pool {}, whose project is gone", path.display()), bytes);
        }
        Ok(workspaces.left)
    }

    fn remove_old_runs(&mut self) -> Result<(), H::Error> {
        let (records, unreadable) = self.host.runs()?;
        self.cleaned.kept.extend(unreadable);
        self.remove_unbegun_runs()?;
        let old = records.iter().rev().filter(|run| self.is_old(run.updated_at_ms));
        let mut old: Vec<String> = old.map(|run| run.id.clone()).collect();
        let needed = needed_to_resume(&records);
        for (id, other) in old.iter().filter_map(|id| needed.get_key_value(id)) {
            self.keep(format!("run {id}: run {other}, of the same set, can be resumed"));
        }
        old.retain(|id| !needed.contains_key(id));
        self.remove_runs(&old, &records)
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

    /// `ids` are oldest first, and `records` are those of all runs.
    fn remove_runs(&mut self, ids: &[String], records: &[Record]) -> Result<(), H::Error> {
        if ids.is_empty() {
            return Ok(());
        }
        let mut judge = Judge::new(self.host, records)?;
        for some in ids.chunks(RUNS_AT_ONCE) {
            let runs = self.lock(some, &judge)?;
            let keys: Vec<_> = runs.iter().map(|run| &*run.state.start.key).collect();
            let pins = self.host.pins(&keys)?;
            let mut doomed = Vec::new();
            for run in runs {
                let id = run.id.clone();
                let own_pins = pins.get(&run.state.start.key).cloned().unwrap_or_default();
                match self.settle(&mut judge, run, &own_pins) {
                    Ok(run) => doomed.extend(run),
                    Err(error) => self.keep(format!("run {id}: {error}")),
                }
            }
            self.remove_and_report(doomed);
        }
        Ok(())
    }

    /// Locks those of the runs `ids` that are still old, and that neither work nor wait.
    fn lock(
        &mut self,
        ids: &[String],
        judge: &Judge<H>,
    ) -> Result<Vec<LockedRun<H::Lock>>, H::Error> {
        let mut runs = Vec::new();
        for id in ids {
            match self.host.lock_run(id) {
                Ok(run) if self.is_discarding => runs.push(run),
                Err(error) if self.is_discarding => return Err(error),
                // Someone may have resumed the run after it was listed.
                Ok(run) if !self.is_old(run.state.updated_at_ms) => {}
                Ok(run) if judge.is_waiting(&run) => {
                    self.keep(format!("run {id}: it is waiting for you"))
                }
                Ok(run) => runs.push(run),
                Err(error) => self.keep(format!("run {id}: {error}")),
            }
        }
        Ok(runs)
    }

    /// Returns the run if it may go. Otherwise it loses its logs, and the user hears why it stays.
    fn settle(
        &mut self,
        judge: &mut Judge<H>,
        run: LockedRun<H::Lock>,
        pins: &Pins,
    ) -> Result<Option<Doomed<H::Lock>>, H::Error> {
        let id = &run.id;
        let number = run_number(id).unwrap_or(0);
        let way_out = format!("`loope clean --discard {number}` deletes it");
        let grace_ends = self.options.older_than.saturating_add(GRACE);
        let is_long_idle = is_old(run.state.updated_at_ms, self.host.now_ms(), grace_ends);
        match judge.verdict(&run, pins, self.is_discarding, is_long_idle)? {
            Verdict::Remove(removal) => {
                let mut record = run.state.record();
                if record.stop_reason.is_none() {
                    record.mark_dead();
                }
                return Ok(Some(Doomed { spend: self.host.spend_of(record), run, removal }));
            }
            Verdict::Keep(work) => {
                self.remove_logs(&run)?;
                self.keep(format!("run {id}: it has the only copy of {}; {way_out}", named(&work)));
            }
            Verdict::Archive => {
                self.remove_logs(&run)?;
                if !self.options.dry_run {
                    self.host.archive_run(id)?;
                }
                self.keep(format!(
                    "run {id}: its work has not landed, so it is archived; commands such as \
                     `loope land` still take its number, and {way_out}"
                ));
            }
        }
        Ok(None)
    }

    /// A run that was killed keeps them, since they say what its last attempts came to.
    fn remove_logs(&mut self, run: &LockedRun<H::Lock>) -> Result<(), H::Error> {
        if !run.state.stopped || run.bytes_of_logs == 0 {
            return Ok(());
        }
        if !self.options.dry_run {
            self.host.remove_logs(&run.id)?;
        }
        self.cleaned.add(format!("the logs of run {}", run.id), run.bytes_of_logs);
        Ok(())
    }

    fn remove_and_report(&mut self, doomed: Vec<Doomed<H::Lock>>) {
        let mut failure = None;
        if !self.options.dry_run && !doomed.is_empty() {
            failure = self.remove(&doomed).err();
        }
        for Doomed { run, removal, .. } in doomed {
            if let Some(error) = &failure
                && self.host.has_run(&run.id)
            {
                self.keep(format!("run {}: {error}", run.id));
                continue;
            }
            let why = match removal.is_passed_over {
                _ if self.is_discarding => "",
                true => ", a candidate that lost",
                false => ", which is merged",
            };
            for name in removal.branches.keys() {
                self.cleaned.add(format!("branch {name}{why}"), 0);
            }
            if let Some(name) = removal.spared_branch {
                self.keep(format!("branch {name}: it has unmerged work, or is checked out"));
            }
            let mut what = format!("run {}", run.id);
            if !removal.lost.is_empty() {
                what += &format!(", with the only copy of {}", named(&removal.lost));
            }
            self.cleaned.add(what, run.bytes);
        }
    }

    /// The folders go last, so that after a failure the next cleaning still finds these runs.
    fn remove(&self, doomed: &[Doomed<H::Lock>]) -> Result<(), H::Error> {
        self.host.check_the_ledger()?;
        // The logs go first, since a full disk has no room to write the ledger or a ref.
        for Doomed { run, .. } in doomed {
            self.host.remove_logs(&run.id)?;
        }
        let spend: Vec<_> = doomed.iter().map(|it| (&*it.run.id, &it.spend)).collect();
        self.host.keep_spend(&spend)?;
        let branches = doomed.iter().flat_map(|it| &it.removal.branches);
        let tips: BTreeMap<_, _> = branches.map(|(name, tip)| (&**name, &**tip)).collect();
        self.host.delete_branches(&tips)?;
        let keys: Vec<_> = doomed.iter().map(|it| &*it.run.state.start.key).collect();
        if self.is_discarding {
            keys.iter().try_for_each(|key| self.host.remove_unsaved_turn(key))?;
        }
        self.host.delete_refs(&keys)?;
        doomed.iter().try_for_each(|it| self.host.remove_run(&it.run.id))
    }

    fn remove_orphaned_refs(&mut self, key: &str) {
        let what = format!("the refs of {key}, whose records are gone");
        let rescued = if self.options.dry_run { Ok(Vec::new()) } else { self.host.rescue(key) };
        match rescued {
            Ok(branches) => {
                self.cleaned.add(what, 0);
                for branch in branches {
                    self.keep(format!("the work of {key}, as the branch {branch}"));
                }
            }
            Err(error) => self.keep(format!("{what}: {error}")),
        }
    }
}

fn named(work: &[Work]) -> String {
    listed(&work.iter().map(ToString::to_string).collect::<Vec<_>>())
}
