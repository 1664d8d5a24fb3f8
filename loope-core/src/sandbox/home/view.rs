//! What a home shows of the user's files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// A step has no key to sign with.
const NO_SIGNING: &str =
    "[commit]\n\tgpgsign = false\n[tag]\n\tgpgsign = false\n\tforceSignAnnotated = false\n";
/// The keys of git's settings whose value is another file of settings.
const NAME_A_FILE: [&str; 3] = ["path", "excludesfile", "attributesfile"];

pub(super) const GIT_CONFIG: &str = ".gitconfig";

/// A home's `.gitconfig`, from the text of the user's. It includes the home's copies of the user's other files:
/// a step could not read one of those once the user had saved it anew.
pub fn git_settings(users: &str, users_home: &str) -> String {
    let in_the_home = |line: &str| {
        let key = line.split('=').next().unwrap_or_default().trim().to_ascii_lowercase();
        match NAME_A_FILE.contains(&&*key) && users_home.len() > 1 {
            true => {
                line.replacen(&format!("{}/", users_home.trim_end_matches('/')), "~/", 1) + "\n"
            }
            false => format!("{line}\n"),
        }
    };
    users.lines().map(in_the_home).chain([NO_SIGNING.into()]).collect()
}

/// Who shares a home. A reviewer must not start with a shell profile or a plugin that the implementer left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tenants {
    Writers,
    Readers,
}

impl Tenants {
    /// The name of their home.
    pub fn folder(self) -> &'static str {
        match self {
            Self::Writers => "writers",
            Self::Readers => "readers",
        }
    }
}

/// One path of a home.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    /// A real folder, with an item for each thing in the user's.
    Folder,
    /// A real folder that starts empty, in the place of a large cache.
    EmptyFolder,
    /// A link to the user's own file or folder, which steps cannot write, or to another item.
    Link(PathBuf),
    /// A copy of a small file. `stamp` changes when the user's file does.
    Copy { from: PathBuf, stamp: u64 },
    /// The [`git_settings`] that are made from the user's, if there are any.
    GitSettings { from: PathBuf, stamp: u64 },
}

/// A home's items by their path in it. So a folder comes before what is in it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub items: BTreeMap<PathBuf, Item>,
    /// For each variable that named one of the user's folders, where that is in this home.
    pub(super) moved: BTreeMap<String, PathBuf>,
}

impl View {
    /// The item at `path`, or else at the nearest folder above it.
    pub(super) fn nearest(&self, path: &Path) -> Option<&Item> {
        path.ancestors().find_map(|above| self.items.get(above))
    }

    pub(super) fn has_a_folder_at(&self, path: &Path) -> bool {
        matches!(self.items.get(path), Some(Item::Folder | Item::EmptyFolder))
    }
}
