//! The variables that lead a step's tools to its home.

use std::path::{Path, PathBuf};

use super::view::{GIT_CONFIG, View};
use crate::sandbox::machine::Machine;

/// For the home at `home`, which has this `view`.
pub fn variables(machine: Machine, view: &View, home: &Path) -> Vec<(String, PathBuf)> {
    let mut all = vec![("HOME".to_owned(), home.to_owned())];
    all.extend(view.moved.iter().map(|(name, path)| (name.clone(), home.join(path))));
    if machine.variable("GIT_CONFIG_GLOBAL").is_some() {
        all.push(("GIT_CONFIG_GLOBAL".into(), home.join(GIT_CONFIG)));
    }
    all
}

/// `PATH`, if it has to change. With `~/.local/bin` on it, a program that a step installs there must be
/// found. That folder of the `home` comes last, so that it replaces none of the user's programs.
pub fn search_path(machine: Machine, home: &Path) -> Option<String> {
    let (path, users_home) = machine.variable("PATH").zip(machine.variable("HOME"))?;
    let in_home = path.split(':').filter_map(|it| Path::new(it).strip_prefix(&users_home).ok());
    let of_a_tool = in_home.filter(|it| it.ends_with("bin") && it.components().count() == 2);
    let more: String = of_a_tool.map(|it| format!(":{}", home.join(it).display())).collect();
    (!more.is_empty()).then_some(path + &more)
}
