//! Slots that nobody holds: finding one to work in, and removing them and whole pools.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use loope_core::run::cleaning::IdleWorkspaces;
use loope_store::dir::Dir;
use loope_store::lock::Lock;

use super::pool::{CLONES, PROJECT, Pool, Slot, project_of};
use crate::error::Result;
use crate::sandbox::remove_idle_homes;

impl Pool {
    /// The first from number `first` on that nobody holds, and whose work is saved.
    pub(super) fn free_slot(&self, first: usize, notes: &mut Vec<String>) -> Result<Slot> {
        let pool = self.dir()?;
        self.name_the_project(&pool)?;
        let mut number = first;
        loop {
            if let Some(slot) = self.slot(&pool, number)? {
                match self.make_safe_to_reset(&slot) {
                    Ok(true) => return Ok(slot),
                    Ok(false) => continue,
                    Err(error) if error.is_disk_full() => return Err(error),
                    Err(error) => notes.push(slot.left_because(&error)),
                }
            }
            number += 1;
        }
    }

    /// Saves the turn in `slot`. If that is another repository's, the slot is moved to a pool of no
    /// project, where that repository finds it, and this returns false.
    fn make_safe_to_reset(&self, slot: &Slot) -> Result<bool> {
        let Some(key) = self.foreign_turn(slot)? else {
            return self.save_the_turn(slot).map(|()| true);
        };
        let path = self.real_path();
        let pools = Dir::open(path.parent().unwrap_or(&path))?.private();
        let own = path.file_name().unwrap_or_default().to_string_lossy();
        let aside = pools.make(format!("{own}-{key}"))?;
        aside.write(PROJECT, "")?;
        let number = slot.number.to_string();
        self.dir()?.rename(&number, &aside, &number)?;
        Ok(false)
    }

    /// Calls `each` with every slot from number `first` on that exists and that nobody holds, those
    /// of clones too. Returns a sentence for each on which that fails.
    fn each_idle(
        &self,
        first: usize,
        each: &mut dyn FnMut(&Slot) -> Result<()>,
    ) -> Result<Vec<String>> {
        if !self.path.exists() {
            return Ok(Vec::new());
        }
        let (pool, mut left) = (self.dir()?, Vec::new());
        let numbers = pool.names()?.into_iter().filter_map(|name| name.parse().ok());
        for number in numbers.filter(|&number| number >= first) {
            let Some(slot) = self.slot(&pool, number)? else { continue };
            left.extend(each(&slot).err().map(|error| slot.left_because(&error)));
        }
        if !self.is_of_clones {
            left.extend(self.of_clones().each_idle(first, each)?);
        }
        Ok(left)
    }

    /// Removes the idle slots beyond those that are kept: a batch's, or a killed run's. Returns a
    /// sentence for each that has to stay.
    pub(crate) fn trim(&self) -> Result<Vec<String>> {
        self.each_idle(self.kept, &mut |slot| {
            if self.make_safe_to_reset(slot)? { slot.remove() } else { Ok(()) }
        })
    }

    /// Removes what is idle in this pool, and in the pools of projects that are gone.
    pub(crate) fn remove_idle(&self, dry_run: bool) -> Result<IdleWorkspaces> {
        let mut idle = IdleWorkspaces::default();
        self.empty(dry_run, &mut idle)?;
        let pools = self.path.parent().and_then(|all| fs::read_dir(all).ok());
        for entry in pools.into_iter().flatten().flatten() {
            let path = entry.path();
            if entry.file_type().is_ok_and(|it| it.is_dir()) && is_of_a_project_that_is_gone(&path)
            {
                let pool = Self { path, is_anothers: true, ..self.clone() };
                if let Err(error) = pool.remove_whole(dry_run, &mut idle) {
                    idle.left.push(format!("the pool {}: {error}", pool.path.display()));
                }
            }
        }
        Ok(idle)
    }

    fn remove_whole(&self, dry_run: bool, idle: &mut IdleWorkspaces) -> Result<()> {
        let mut parts = IdleWorkspaces::default();
        self.empty(dry_run, &mut parts)?;
        let pool = self.dir()?;
        let is_held =
            is_in_use(&pool)? || pool.sub(CLONES)?.map_or(Ok(false), |it| is_in_use(&it))?;
        if is_held || !parts.left.is_empty() {
            idle.removed.append(&mut parts.removed);
            idle.removed_homes.append(&mut parts.removed_homes);
            idle.left.append(&mut parts.left);
            return Ok(());
        }
        if !dry_run {
            let pools = Dir::open(self.path.parent().unwrap_or(&self.path))?;
            pools.remove_all(self.path.file_name().unwrap_or_default())?;
        }
        let bytes = parts.removed.iter().chain(&parts.removed_homes).map(|(_, bytes)| bytes).sum();
        idle.removed_pools.push((self.path.clone(), bytes));
        Ok(())
    }

    /// Removes the idle slots, and the idle homes of confined steps.
    fn empty(&self, dry_run: bool, idle: &mut IdleWorkspaces) -> Result<()> {
        for pool in [self.clone(), self.of_clones()] {
            idle.removed_homes.extend(remove_idle_homes(&pool.homes(), dry_run)?);
        }
        let mut foreign = Vec::new();
        let left = self.each_idle(0, &mut |slot| {
            if self.foreign_turn(slot)?.is_some() {
                foreign.push(format!(
                    "{}: it has the only copy of a killed turn of a project that was moved or \
                     deleted; resume the run in that project, or delete this folder",
                    slot.root().display()
                ));
                return Ok(());
            }
            let size = slot.root().exists().then(|| slot.dir.size(""));
            if !dry_run {
                self.save_the_turn(slot)?;
                slot.remove()?;
            }
            idle.removed.extend(size.map(|size| (slot.root(), size)));
            Ok(())
        })?;
        idle.left.extend(left.into_iter().chain(foreign));
        Ok(())
    }
}

fn is_in_use(pool: &Dir) -> Result<bool> {
    let is_a_slots =
        |name: &str| name.strip_suffix(".lock").is_some_and(|it| it.parse::<usize>().is_ok());
    Ok(pool.names()?.iter().any(|name| is_a_slots(name) && Lock::is_held(pool, name)))
}

fn is_of_a_project_that_is_gone(pool: &Path) -> bool {
    let is_gone =
        |project: &Path| project.metadata().is_err_and(|it| it.kind() == ErrorKind::NotFound);
    project_of(pool).is_some_and(|project| is_gone(&project))
}
