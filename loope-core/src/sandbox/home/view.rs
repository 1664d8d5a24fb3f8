//! What a home shows of the user's files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// What follows the user's own git settings. A step has no key to sign with.
pub const GIT_SETTINGS: &str = "\n[commit]\n\tgpgsign = false\n[tag]\n\tgpgsign = false\n\
                                \tforceSignAnnotated = false\n";

pub(super) const GIT_CONFIG: &str = ".gitconfig";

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
    /// A link to the user's own file or folder, which steps cannot write.
    Link(PathBuf),
    /// A copy of a small file. `stamp` changes when the user's file does.
    Copy { from: PathBuf, stamp: u64 },
    /// A copy of the user's git settings, if there are any, and then [`GIT_SETTINGS`].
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
