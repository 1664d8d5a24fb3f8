//! Deleting the tick groups that retention no longer keeps.

use std::collections::HashSet;
use std::path::Path;

use loope_core::only_copy::KeptFile;
use loope_core::retention::{Retention, tick_index};
use rustix::fs::FileType;
use serde::Serialize;

use crate::dir::Dir;

/// What a collection did.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Collected {
    /// The files that were deleted, or would be.
    pub removed: Vec<String>,
    /// What could not be done, and the only copies that have expired. The rest was done all the same.
    pub warnings: Vec<String>,
}

/// Deletes the expired `tick<N>-…` files in `folder`, one by one. A link is removed and not
/// followed, a folder is left, and a missing `folder` is no error.
pub fn collect(folder: &Path, retention: Retention, dry_run: bool) -> Collected {
    let dir = if folder.exists() { Dir::open(folder).map(Some) } else { Ok(None) };
    collect_in(dir, retention, dry_run)
}

pub(crate) fn collect_in(
    dir: crate::error::Result<Option<Dir>>,
    retention: Retention,
    dry_run: bool,
) -> Collected {
    let mut collected = Collected::default();
    if retention.groups() == 0 {
        return collected;
    }
    let listed =
        dir.and_then(|dir| dir.map(|dir| dir.entries().map(|names| (dir, names))).transpose());
    let Some((dir, mut entries)) = listed.unwrap_or_else(|error| {
        collected.warnings.push(error.to_string());
        None
    }) else {
        return collected;
    };
    entries.sort();
    let ticks =
        entries.iter().filter_map(|name| Some((name, tick_index(&name.to_string_lossy())?)));
    let (folders, files): (Vec<_>, Vec<_>) =
        ticks.partition(|(name, _)| matches!(dir.kind(name), Ok(Some(FileType::Directory))));
    let names: Vec<_> = files.iter().map(|(name, _)| name.to_string_lossy()).collect();
    let floor = retention.floor(&names).unwrap_or(0);
    for (name, _) in folders.iter().filter(|(_, index)| *index < floor) {
        collected
            .warnings
            .push(format!("{} is a folder, and was left", dir.path().join(name).display()));
    }
    let expired: HashSet<_> = retention.expired(&names).into_iter().collect();
    for ((file, _), name) in files.iter().zip(&names).filter(|(_, name)| expired.contains(&***name))
    {
        if let Err(error) = if dry_run { Ok(()) } else { dir.remove_file(file) } {
            collected.warnings.push(error.to_string());
            continue;
        }
        if KeptFile::of(name).is_some() {
            collected.warnings.push(retention.farewell(name));
        }
        collected.removed.push(name.to_string());
    }
    collected
}
