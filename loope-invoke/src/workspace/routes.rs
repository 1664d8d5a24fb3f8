//! From the checkout to one workspace: where paths, links and variables lead there.

use std::fs;
use std::path::{Component, Path, PathBuf};

use loope_core::workspace::dependencies::is_installed;
use loope_core::workspace::redirect::{Redirect, cargo_build_folders};

use crate::git::Repository;
use crate::system::{Environment, read_file};

/// In a slot's folder, for the builds that the user keeps outside the project.
pub(crate) const BUILDS: &str = "builds";

#[derive(Clone)]
pub(crate) struct Routes {
    pub(super) checkout: PathBuf,
    pub(super) workspace: PathBuf,
    spellings: Vec<String>,
}

pub(super) fn text(path: &Path) -> String {
    path.to_string_lossy().into()
}

impl Routes {
    pub(crate) fn new(repo: &Repository, workspace: &Path) -> Self {
        Self {
            checkout: repo.root.clone(),
            workspace: workspace.into(),
            spellings: repo.spellings(),
        }
    }

    pub(super) fn with<T>(&self, work: impl FnOnce(Redirect) -> T) -> T {
        let only_in_checkout =
            &|path: &str| self.checkout.join(path).exists() && !self.workspace.join(path).exists();
        work(Redirect {
            checkout: &self.spellings,
            workspace: &text(&self.workspace),
            only_in_checkout,
        })
    }

    /// `text` with every path into the checkout moved, whether or not the workspace has it yet.
    pub(super) fn move_all(&self, content: &str) -> String {
        self.with(|redirect| Redirect { only_in_checkout: &|_| false, ..redirect }.text(content))
    }

    /// Where the workspace's copy of the link at `path` leads.
    pub(super) fn link_target(&self, path: &Path) -> std::io::Result<PathBuf> {
        let target = fs::read_link(self.checkout.join(path))?;
        let mut whole = self.checkout.join(path).parent().map(PathBuf::from).unwrap_or_default();
        let mut leaves = target.is_absolute();
        for part in target.components() {
            match part {
                Component::ParentDir => drop(whole.pop()),
                _ => whole.push(part),
            }
            leaves |= !whole.starts_with(&self.checkout);
        }
        Ok(if leaves { self.move_all(&text(&whole)).into() } else { target })
    }

    /// The folders on search paths such as `PATH` that still lead to the checkout, since only that has
    /// them. Installed dependencies are left out.
    pub(crate) fn searched_in_the_checkout(&self, env: &Environment) -> Vec<String> {
        let search_paths = env.vars().filter(|(name, _)| name.ends_with("PATH"));
        let mut folders = Vec::new();
        for folder in
            search_paths.flat_map(|(_, value)| Vec::from_iter(std::env::split_paths(&value)))
        {
            let inside = self.spellings.iter().find_map(|top| folder.strip_prefix(top).ok());
            let only_there =
                inside.filter(|path| folder.exists() && !self.workspace.join(path).exists());
            folders.extend(only_there.map(text).filter(|path| !is_installed(path)));
        }
        folders
    }

    /// The variables that a step gets in place of the user's. `home` is the slot's folder.
    pub(crate) fn variables(&self, env: &Environment, home: &Path) -> Vec<(String, String)> {
        let cargo = env.var("CARGO_HOME").or(env.var("HOME").map(|home| home + "/.cargo"));
        let config = cargo.and_then(|at| read_file(&Path::new(&at).join("config.toml")).ok());
        let all = cargo_build_folders(&config.unwrap_or_default()).into_iter().chain(env.vars());
        let builds = text(&home.join(BUILDS));
        self.with(|redirect| {
            let moved = |(name, value): (String, String)| {
                redirect.variable(&name, &value, &builds).map(|value| (name, value))
            };
            all.filter_map(moved).collect()
        })
    }
}
