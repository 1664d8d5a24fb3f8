//! Giving disk space back.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use loope_core::ledger::Ledger;
use loope_core::record::{Landed, Record};
use loope_core::run::State;
use loope_core::run::cleaning::{Fate, fate, is_old, own_branch};
use loope_store::Listing;
use serde::Serialize;

use super::handover::APPLIED;
use super::open::Project;
use super::runs::{Claimed, orphans, rescue};
use crate::error::Result;
use crate::system::now_ms;

/// Each holds two files open meanwhile.
const RUNS_AT_ONCE: usize = 64;
/// Stands in the ledger for all runs that were removed.
const CLEANED_RUNS: &str = "cleaned runs";
const ONLY_COPY: &str = "it may be the only copy of some work; delete it once you have looked";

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

/// The branches, as they are when cleaning begins.
struct Branches {
    all: BTreeMap<String, String>,
    /// Those that are merged, and checked out nowhere.
    spent: BTreeMap<String, String>,
    checked_out: Vec<String>,
}

/// A run that is about to be removed.
struct Going {
    run: Claimed,
    bytes: u64,
    spend: Ledger,
    /// Its branch and that one's commit, if it goes too.
    branch: Option<(String, String)>,
}

impl Project {
    /// Removes finished runs that have been idle for `older_than`, their branches if merged, and
    /// all idle workspaces. With `dry_run` it only says what it would remove.
    pub fn clean(&self, older_than: Duration, dry_run: bool) -> Result<Cleaned> {
        let (mut cleaned, pool) = (Cleaned::default(), self.pool()?);
        let workspaces = |cleaned: &mut Cleaned| {
            pool.remove_idle(dry_run, |path, bytes| {
                cleaned.add(format!("workspace {}", path.display()), bytes)
            })
        };
        let mut left = workspaces(&mut cleaned)?;
        self.clean_runs(older_than, dry_run, &mut cleaned)?;
        if !left.is_empty() {
            // On a full disk, their work can be saved only now.
            left = workspaces(&mut cleaned)?;
        }
        cleaned.kept.extend(left);
        for key in orphans(&self.repo)? {
            let what = format!("the refs of {key}, whose records are gone");
            match (!dry_run).then(|| rescue(&self.repo, &pool, &key)).transpose() {
                Ok(branch) => {
                    cleaned.add(what, 0);
                    let branch = branch.flatten();
                    cleaned
                        .kept
                        .extend(branch.map(|it| format!("the work of {key}, as the branch {it}")));
                }
                Err(error) => cleaned.kept.push(format!("{what}: {error}")),
            }
        }
        let unsaved = self.repo.store.unsaved()?.into_iter();
        cleaned.kept.extend(unsaved.map(|path| format!("{}: {ONLY_COPY}", path.display())));
        Ok(cleaned)
    }

    fn clean_runs(&self, older_than: Duration, dry_run: bool, cleaned: &mut Cleaned) -> Result<()> {
        let Listing { mut records, problems, .. } = self.runs()?;
        cleaned.kept.extend(problems);
        let is_old = |at_ms| is_old(at_ms, now_ms(), older_than);
        for (folder, _lock) in self.repo.store.runs_never_begun(is_old)? {
            cleaned.add(format!("run {}, which never began", folder.id), folder.dir.size(""));
            if !dry_run {
                self.repo.store.remove_run(&folder.id)?;
            }
        }
        records.retain(|record| is_old(record.updated_at_ms));
        records.reverse();
        if records.is_empty() {
            return Ok(());
        }
        let branches = self.branches()?;
        for records in records.chunks(RUNS_AT_ONCE) {
            let mut going = Vec::new();
            for Record { id, .. } in records {
                match self.judge(id, older_than, &branches, &mut cleaned.kept) {
                    Ok(run) => going.extend(run),
                    Err(error) => cleaned.kept.push(format!("run {id}: {error}")),
                }
            }
            let failure =
                if dry_run || going.is_empty() { None } else { self.remove(&going).err() };
            for Going { run, bytes, branch, .. } in going {
                if let Some(error) = failure.as_ref().filter(|_| run.folder.dir.path().exists()) {
                    cleaned.kept.push(format!("run {}: {error}", run.folder.id));
                    continue;
                }
                branch
                    .into_iter()
                    .for_each(|(it, _)| cleaned.add(format!("branch {it}, which is merged"), 0));
                cleaned.add(format!("run {}", run.folder.id), bytes);
            }
        }
        Ok(())
    }

    fn branches(&self) -> Result<Branches> {
        let git = self.repo.git();
        let mut spent = match git.resolve("HEAD")? {
            Some(head) => git.branch_tips(&["--merged", &head])?,
            None => BTreeMap::new(),
        };
        let checked_out = git.checked_out()?;
        checked_out.iter().for_each(|branch| drop(spent.remove(branch)));
        Ok(Branches { all: git.branch_tips(&[])?, spent, checked_out })
    }

    /// The run `id`, if it may go. What has to stay is told of in `kept`.
    fn judge(
        &self,
        id: &str,
        older_than: Duration,
        branches: &Branches,
        kept: &mut Vec<String>,
    ) -> Result<Option<Going>> {
        // Judged under its lock, since someone may have resumed it after it was listed.
        let run = self.claim(id)?;
        let (bytes, only_copy) = run.folder.survey();
        let why = match fate(&run.state, run.folder.dir.has(APPLIED), now_ms(), older_than) {
            Fate::Keep => return Ok(None),
            Fate::Spare(why) => Some(why.into()),
            Fate::Remove => only_copy.map(|path| format!("{}: {ONLY_COPY}", path.display())),
        };
        if let Some(why) = why {
            kept.push(format!("run {id}: {why}"));
            return Ok(None);
        }
        let own = own_branch(&run.state)
            .map(ToString::to_string)
            .filter(|it| branches.all.contains_key(it));
        let landed = self.landed_result(&run.state)?;
        let branch = own.clone().and_then(|it| {
            let is_landed = |tip: &&String| {
                Some(*tip) == landed.as_ref() && !branches.checked_out.contains(&it)
            };
            let tip = branches.spent.get(&it).or(branches.all.get(&it).filter(is_landed))?.clone();
            Some((it, tip))
        });
        let stays = own.filter(|_| branch.is_none());
        kept.extend(
            stays.map(|it| format!("branch {it}: it has unmerged work, or is checked out")),
        );
        let (mut spend, mut record) = (Ledger::default(), run.state.record());
        if record.stop_reason.is_none() {
            record.mark_dead();
        }
        self.enter_spend(&mut spend, CLEANED_RUNS, record);
        Ok(Some(Going { run, bytes, spend, branch }))
    }

    /// A run's result, if it has landed and its branch still has it.
    fn landed_result(&self, state: &State) -> Result<Option<String>> {
        let Some(Landed { branch, commit, .. }) = &state.landed else { return Ok(None) };
        let is_there = self.repo.git().is_ancestor(commit, &format!("refs/heads/{branch}"))?;
        Ok(state.record().commit.filter(|_| is_there))
    }

    fn remove(&self, going: &[Going]) -> Result<()> {
        let (store, git) = (&self.repo.store, self.repo.git());
        store.past_spend()?;
        // This comes first, since a full disk has no room for the rest.
        going.iter().try_for_each(|it| it.run.folder.remove_output())?;
        store.add_past_spend(going.iter().map(|it| (&*it.run.folder.id, &it.spend)))?;
        let branches = going.iter().filter_map(|it| it.branch.as_ref());
        let branches = branches.map(|(branch, tip)| format!("delete refs/heads/{branch} {tip}\n"));
        git.run(&["update-ref", "--stdin"])
            .input(String::from_iter(BTreeSet::from_iter(branches)))
            .done()?;
        git.unpin_all(&Vec::from_iter(going.iter().map(|it| &*it.run.state.start.key)))?;
        Ok(going.iter().try_for_each(|it| store.remove_run(&it.run.folder.id))?)
    }
}
