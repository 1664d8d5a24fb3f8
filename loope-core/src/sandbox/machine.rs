//! What the policy can learn of the machine: its variables and its files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::workspace::caches::place;

/// The files, as Loope itself sees them.
pub trait Disk {
    /// `path` with its links followed, as far as it exists.
    fn resolve(&self, path: &Path) -> PathBuf;
    /// Up to `most` of the names in `folder`, in any order.
    fn names(&self, folder: &Path, most: usize) -> Vec<String>;
    /// What is at `path`, if anything.
    fn entry(&self, path: &Path) -> Option<Entry>;
    /// Whether the user could write there, or make it, with no sandbox.
    fn is_writable(&self, path: &Path) -> bool;
}

/// A file or folder.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry {
    /// For a link, the kind of what it leads to.
    pub kind: FileKind,
    pub is_link: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FileKind {
    Folder,
    File {
        size: u64,
        /// Changes whenever the content does.
        stamp: u64,
        is_executable: bool,
    },
    /// A socket, a device, or a link that leads nowhere.
    Other,
}

#[derive(Clone, Copy)]
pub struct Machine<'a> {
    pub variables: &'a BTreeMap<String, String>,
    pub disk: &'a dyn Disk,
    pub is_macos: bool,
}

impl Machine<'_> {
    /// A variable that is set and not empty.
    pub(super) fn variable(&self, name: &str) -> Option<String> {
        self.variables.get(name).filter(|value| !value.is_empty()).cloned()
    }

    /// The first of `choices` whose variable is set, as in `$CODEX_HOME|~/.codex`, with its links followed.
    pub(super) fn place(&self, choices: &str) -> Option<PathBuf> {
        let path = place(choices, &|name| self.variable(name))?;
        Some(self.disk.resolve(path.as_ref()))
    }

    /// Every one of `choices`, since a variable may have moved the place only for now.
    pub(super) fn places(&self, choices: &str) -> Vec<PathBuf> {
        choices.split('|').filter_map(|choice| self.place(choice)).collect()
    }

    pub(super) fn kind(&self, path: &Path) -> Option<FileKind> {
        self.disk.entry(path).map(|entry| entry.kind)
    }

    /// Whether `path` is the user's home folder, or has that in it.
    pub(super) fn holds_the_home(&self, path: &Path) -> bool {
        self.place("~").is_some_and(|home| home.starts_with(path))
    }
}
