//! Bringing a home up to date, without undoing what steps have done in it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::view::{Item, View};

/// Caches only grow, so a home is made anew when it is this old.
const LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// What Loope has put in a home. It is stored beside that, where no step can write.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    pub made_at_ms: u64,
    pub view: View,
}

impl Contents {
    /// Whether the home is to be made anew, once no step is in it.
    pub fn is_worn_out(&self, now_ms: u64) -> bool {
        Duration::from_millis(now_ms.abs_diff(self.made_at_ms)) > LIFETIME
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change<'a> {
    /// Remove what is at this path, with all in it.
    Remove(&'a PathBuf),
    /// Make this item, in the place of whatever is there. A real folder stays as it is.
    Make(&'a PathBuf, &'a Item),
}

/// What turns a home with the `old` view into one with the `new`. A step's own version of a file stays
/// until the user's changes, and what a step has removed comes back. `is_there` looks in the home.
pub fn changes<'a>(
    old: &'a View,
    new: &'a View,
    is_there: &dyn Fn(&Path) -> bool,
) -> Vec<Change<'a>> {
    let mut changes = Vec::new();
    for (path, item) in &old.items {
        let is_outdated = match new.items.get(path) {
            None => true,
            // Half of a cache that has outgrown its copy would only confuse its tool.
            Some(Item::EmptyFolder) => *item == Item::Folder,
            Some(_) => false,
        };
        changes.extend(is_outdated.then_some(Change::Remove(path)));
    }
    let mut removed = None::<&PathBuf>;
    for (path, item) in &new.items {
        if *item == Item::EmptyFolder && old.items.get(path) == Some(&Item::Folder) {
            removed = Some(path);
        }
        let has_gone = removed.is_some_and(|folder| path.starts_with(folder));
        if has_gone || old.items.get(path) != Some(item) || !is_there(path) {
            changes.push(Change::Make(path, item));
        }
    }
    changes
}
