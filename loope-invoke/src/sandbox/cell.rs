//! One step's place in the sandbox.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::PathBuf;
use std::time::Duration;

use loope_core::sandbox::{Grants, advice};
use loope_store::StoreError;

use super::disk::machine;
use super::logins::relink;
use crate::error::Result;
use crate::process::{Cancel, Job};
use crate::system::TempFolder;

/// How soon the user's own CLI gets a login that a step has renewed.
const LOGIN_CHECK: Duration = Duration::from_millis(100);

/// Dropping it removes the step's temporary folder.
pub(crate) struct Cell {
    grants: Grants,
    temp: TempFolder,
    /// The variables that lead to its home.
    of_the_home: Vec<(String, PathBuf)>,
    /// Those that it would have if it were not confined.
    unconfined: BTreeMap<String, String>,
}

impl Cell {
    pub(super) fn new(
        grants: Grants,
        temp: TempFolder,
        of_the_home: Vec<(String, PathBuf)>,
        unconfined: BTreeMap<String, String>,
    ) -> Result<Self> {
        let cell = Self { grants, temp, of_the_home, unconfined };
        cell.set_up().map_err(|error| StoreError::io(cell.temp.path(), error))?;
        Ok(cell)
    }

    fn set_up(&self) -> io::Result<()> {
        let Grants { folders, links, copies, .. } = &self.grants;
        // What cannot be made is not granted, and the step says so if it needs that.
        for folder in folders {
            let _ = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        }
        for (link, real) in links.iter().filter(|(_, real)| real.exists()) {
            symlink(real, link)?;
        }
        for (copy, real) in copies.iter().filter(|(_, real)| real.exists()) {
            fs::copy(real, copy)?;
        }
        // A fault here shows again, and is told, once the step has ended.
        let _ = self.hand_back();
        Ok(())
    }

    fn hand_back(&self) -> io::Result<()> {
        let all = self.grants.logins.iter().filter_map(|(link, real)| {
            let granted = self.grants.access.write.iter().find(|it| link.starts_with(it))?;
            Some(relink(granted, link, real))
        });
        Vec::from_iter(all).into_iter().collect()
    }

    /// Gives `job` its home. An agent's own variables come after this, so that they win.
    pub(crate) fn house(&self, job: Job) -> Job {
        job.envs(self.of_the_home.iter().cloned())
    }

    pub(crate) fn confine(&self, job: Job) -> Job {
        let job = self.grants.unset.iter().fold(job, Job::env_remove);
        job.envs(self.grants.set.iter().cloned()).confine(self.grants.access.clone())
    }

    /// Does `work`, and meanwhile gives the user any login that it renews. Fails if one is left.
    pub(crate) fn keeping_logins<T>(&self, work: impl FnOnce() -> T) -> (T, io::Result<()>) {
        let done = Cancel::new();
        let outcome = done.until(
            || {
                while !done.wait(LOGIN_CHECK) {
                    let _ = self.hand_back();
                }
            },
            work,
        );
        (outcome, self.hand_back())
    }

    /// What to say if `output` shows that the sandbox stopped a step.
    pub(crate) fn advice(&self, output: &str) -> Option<String> {
        advice(output, &self.grants.access, machine(&self.unconfined))
    }
}
