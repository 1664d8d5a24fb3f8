//! From the settings and the machine to a step's grants and its home.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use loope_core::sandbox::home::{Sources, Tenants, View, search_path, survey};
use loope_core::sandbox::{Disk, Grants, Machine, Occupant, Paths, grants, hidden_places};
use loope_core::settings::Settings;
use loope_core::workspace::pools::is_a_pools_name;

use super::cell::Cell;
use super::disk::{RealDisk, machine};
use super::homes::{Home, Homes};
use crate::config::UserConfig;
use crate::error::Result;
use crate::git::Repository;
use crate::system::{Site, TempFolder};

/// The sandbox, as the steps of one run or loop have it.
#[derive(Clone, Copy)]
pub(crate) struct Sandbox<'a> {
    pub(crate) repo: &'a Repository,
    pub(crate) user: &'a UserConfig,
    pub(crate) settings: &'a Settings,
    pub(crate) homes: &'a Homes,
}

/// The folders that are one step's own.
#[derive(Clone, Copy)]
pub(super) struct Quarters<'a> {
    pub(super) slot: &'a Path,
    pub(super) workspace: &'a [PathBuf],
    pub(super) home: &'a Path,
    pub(super) temp: &'a Path,
    pub(super) isolated_home: Option<&'a Path>,
}

impl Sandbox<'_> {
    /// What the user has allowed since the run began counts too.
    fn allowed(self, list: fn(&Settings) -> &Vec<String>) -> Vec<PathBuf> {
        let all = list(self.settings).iter().chain(list(&self.user.for_any_run));
        BTreeSet::from_iter(all.map(|path| self.repo.env.absolute(path))).into_iter().collect()
    }

    /// For a step that would have these `variables` if it were not confined.
    pub(super) fn grants(
        self,
        occupant: Occupant,
        quarters: Quarters,
        variables: &BTreeMap<String, String>,
    ) -> Grants {
        let Self { repo, user, .. } = self;
        let env = &repo.env;
        let checkout = [repo.root.clone(), repo.common_dir.clone()];
        let paths = Paths {
            machine: machine(variables),
            checkout: repo.root.clone(),
            copied: self.settings.workspace.copy.clone(),
            pools: user.workspaces(env).map(|folder| pools_in(&folder)).unwrap_or_default(),
            slot: quarters.slot.into(),
            guarded: checkout.into_iter().chain(user.workspaces(env).ok()).collect(),
            config: env.user_folder("config"),
            renewals: env.user_folder("cache").map(|it| RealDisk.resolve(&it.join("logins"))),
            workspace: quarters.workspace.into(),
            home: quarters.home.into(),
            temp: quarters.temp.into(),
            isolated_home: quarters.isolated_home.map(Into::into),
            also_write: self.allowed(|it| &it.sandbox_write),
            also_read: self.allowed(|it| &it.sandbox_read),
        };
        grants(occupant, &paths)
    }

    fn home(self, site: &Site, tenants: Tenants) -> Result<Arc<Home>> {
        let variables = self.repo.env.vars().collect();
        let users = machine(&variables);
        self.homes.enter(&site.homes, tenants, users, || self.survey(users, tenants))
    }

    fn survey(self, users: Machine, tenants: Tenants) -> View {
        let Self { repo, user, .. } = self;
        let env = &repo.env;
        let resolved =
            |paths: Vec<PathBuf>| Vec::from_iter(paths.iter().map(|it| RealDisk.resolve(it)));
        let own = ["cache", "config"].into_iter().filter_map(|kind| env.user_folder(kind));
        let own = own.chain(user.workspaces(env).ok()).chain(env.var("TMPDIR").map(Into::into));
        let agents = user.settings.agents.values().flat_map(|agent| agent.env.clone());
        let of_agents = env.vars().chain(agents).collect();
        let hidden = [users, machine(&of_agents)].map(|it| hidden_places(it, &repo.root));
        let builds_with = |file: &str| {
            let list = ["ls-files", "--", &format!(":(top,glob)**/{file}")];
            let found = || repo.git().run(&list).head(1).is_ok_and(|(first, _)| !first.is_empty());
            tenants == Tenants::Writers && (repo.root.join(file).exists() || found())
        };
        survey(Sources {
            machine: users,
            hidden: &hidden.concat(),
            shared: &resolved(self.allowed(|it| &it.sandbox_write)),
            checkout: &repo.root,
            left_out: &resolved(own.collect()),
            project_has: &builds_with,
        })
    }

    /// When the home of the writing steps at `site` was made.
    pub(crate) fn home_made_at_ms(self, site: &Site) -> Result<u64> {
        Ok(self.home(site, Tenants::Writers)?.made_at_ms)
    }

    /// Sets up for a step at `site`. `seat` tells it from those that work there at the same time, and `own`
    /// are the variables that the user gives this agent.
    pub(crate) fn cell(
        self,
        occupant: Occupant,
        (site, seat): (&Site, usize),
        own: &BTreeMap<String, String>,
        isolated_home: Option<&Path>,
    ) -> Result<Cell> {
        let workspace = site.writable.first().unwrap_or(&site.dir);
        let temp = TempFolder::for_steps_in(&self.repo.env, workspace, seat)?;
        let home = self.home(site, occupant.tenants())?;
        let variables = self.repo.env.vars().chain(site.variables.clone()).chain(own.clone());
        let variables = variables.collect();
        let quarters = Quarters {
            slot: &site.slot,
            workspace: &site.writable,
            home: &home.path,
            temp: &temp.path(),
            isolated_home,
        };
        let mut grants = self.grants(occupant, quarters, &variables);
        grants.unset.retain(|name| !own.contains_key(*name));

        // A variable that leads to the workspace, or to a build folder of its own, stays.
        let mut of_the_home = home.variables.clone();
        of_the_home.retain(|(name, _)| !site.variables.iter().any(|(set, _)| set == name));
        let path = search_path(machine(&variables), &home.path);
        of_the_home.extend(path.map(|path| ("PATH".into(), path.into())));
        Cell::new(grants, temp, of_the_home, variables)
    }
}

/// The folder of all workspaces may be one that the user keeps other things in too.
fn pools_in(workspaces: &Path) -> Vec<PathBuf> {
    let names = RealDisk.names(workspaces, usize::MAX);
    names.iter().filter(|name| is_a_pools_name(name)).map(|name| workspaces.join(name)).collect()
}
