//! One step's place in the sandbox.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use loope_core::sandbox::{Grants, Occupant, Paths, advice, grants};
use loope_core::settings::Settings;
use loope_store::StoreError;

use super::logins::relink;
use crate::config::UserConfig;
use crate::error::Result;
use crate::git::Repository;
use crate::process::{Cancel, Job};
use crate::system::{Site, TempFolder};

/// How soon the user's own CLI gets a login that a step has renewed.
const LOGIN_CHECK: Duration = Duration::from_millis(100);

/// `path` with its links followed, as far as it exists.
fn resolve(path: &Path) -> PathBuf {
    let resolved = |above: &Path| {
        let rest = path.strip_prefix(above).ok()?.components();
        Some(rest.fold(above.canonicalize().ok()?, |path, part| path.join(part)))
    };
    path.ancestors().find_map(resolved).unwrap_or(path.into())
}

/// The sandbox, as the steps of one run or loop have it.
#[derive(Clone, Copy)]
pub(crate) struct Sandbox<'a> {
    pub(crate) repo: &'a Repository,
    pub(crate) user: &'a UserConfig,
    pub(crate) settings: &'a Settings,
}

impl Sandbox<'_> {
    /// `own` are the variables that the user gives this agent.
    pub(crate) fn grants(
        self,
        occupant: Occupant,
        (workspace, temp): (&[PathBuf], &Path),
        own: &BTreeMap<String, String>,
        isolated_home: Option<&Path>,
    ) -> Grants {
        let Self { repo, user, settings } = self;
        let env = &repo.env;
        // What the user has allowed since the run began counts too.
        let all = |list: fn(&Settings) -> &Vec<String>| {
            list(settings)
                .iter()
                .chain(list(&user.for_any_run))
                .map(|it| env.absolute(it))
                .collect()
        };
        let checkout = [repo.root.clone(), repo.common_dir.clone()];
        let paths = Paths {
            variable: &|name| own.get(name).cloned().or_else(|| env.var(name)),
            resolve: &resolve,
            is_installed: &|program| env.find_program(program).is_some(),
            is_in_the_workspace: &|file| {
                workspace.first().is_some_and(|top| top.join(file).exists())
            },
            names_in: &|folder| {
                let entries = folder.read_dir().into_iter().flatten().flatten();
                entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
            },
            is_macos: cfg!(target_os = "macos"),
            guarded: checkout.into_iter().chain(user.workspaces(env).ok()).collect(),
            config: env.user_folder("config"),
            renewals: env.user_folder("cache").map(|cache| resolve(&cache.join("logins"))),
            workspace: workspace.into(),
            temp: temp.into(),
            isolated_home: isolated_home.map(Into::into),
            also_write: all(|it| &it.sandbox_write),
            also_read: all(|it| &it.sandbox_read),
        };
        let mut grants = grants(occupant, &paths);
        grants.unset.retain(|name| !own.contains_key(*name));
        grants
    }

    /// Sets up for a step at `site`. `seat` tells it from those that work there at the same time.
    pub(crate) fn cell(
        self,
        occupant: Occupant,
        (site, seat): (&Site, usize),
        own: &BTreeMap<String, String>,
        isolated_home: Option<&Path>,
    ) -> Result<Cell> {
        let workspace = site.writable.first().unwrap_or(&site.dir);
        let temp = TempFolder::for_steps_in(&self.repo.env, workspace, seat)?;
        let grants = self.grants(occupant, (&site.writable, &temp.path()), own, isolated_home);
        let cell = Cell { grants, temp };
        cell.set_up().map_err(|error| StoreError::io(cell.temp.path(), error))?;
        Ok(cell)
    }
}

/// Dropping it removes the step's temporary folder.
pub(crate) struct Cell {
    grants: Grants,
    temp: TempFolder,
}

impl Cell {
    fn set_up(&self) -> io::Result<()> {
        let Grants { folders, files, links, copies, .. } = &self.grants;
        // What cannot be made is not granted, and the step says so if it needs that.
        for folder in folders {
            let _ = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        }
        files.iter().for_each(|file| drop(File::create_new(file)));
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
        advice(output, &self.grants.access, &resolve)
    }
}
