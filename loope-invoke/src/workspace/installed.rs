//! A look at installed dependencies.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use loope_core::host::CheckoutLink;
use loope_core::workspace::dependencies::{is_copy_of, is_scratch};
use walkdir::{DirEntry, WalkDir};

use super::routes::text;
use crate::system::read_file;

fn entries(paths: &[PathBuf]) -> impl Iterator<Item = DirEntry> {
    let is_wanted = |entry: &DirEntry| !is_scratch(&entry.file_name().to_string_lossy());
    let walk = move |path: &PathBuf| {
        let walk = WalkDir::new(path.components().as_path()).follow_root_links(false);
        walk.into_iter().filter_entry(is_wanted)
    };
    paths.iter().flat_map(walk).flatten()
}

/// Changes when a file or link at or below `paths` is made, removed or written.
pub(crate) fn fingerprint(paths: &[PathBuf]) -> u64 {
    let of_file = |entry: DirEntry| {
        let file = entry.metadata().ok().filter(|file| !file.is_dir())?;
        let mut hasher = DefaultHasher::new();
        (entry.path(), file.len(), file.mtime(), file.mtime_nsec()).hash(&mut hasher);
        Some(hasher.finish())
    };
    entries(paths).filter_map(of_file).fold(0, u64::wrapping_add)
}

/// What `setup` has left that does not follow the work by itself.
#[derive(Default)]
pub(crate) struct Found {
    /// Whether it installed a copy of the project.
    pub(crate) has_copy: bool,
    pub(crate) links: Vec<CheckoutLink>,
}

/// Looks through `paths` in `workspace`.
pub(crate) fn inspect(paths: &[PathBuf], workspace: &Path, checkout: &Path) -> Found {
    let in_checkout = |link: &DirEntry| {
        let target = link.path_is_symlink().then(|| link.path().canonicalize().ok())??;
        let is_outside = !target.starts_with(workspace);
        target.strip_prefix(checkout).ok().filter(|_| is_outside).map(PathBuf::from)
    };
    let is_tracked = |path: &PathBuf| {
        let here = workspace.join(path);
        here.exists() && !paths.iter().any(|untracked| here.starts_with(untracked))
    };
    let mut found = Found::default();
    for entry in entries(paths) {
        if entry.file_name() == "direct_url.json" {
            let record = read_file(entry.path()).unwrap_or_default();
            found.has_copy |= is_copy_of(&text(workspace), &record);
        }
        let Some(target) = in_checkout(&entry) else { continue };
        // As deep as a scoped package in `node_modules`.
        let inside = WalkDir::new(checkout.join(&target)).max_depth(2).into_iter().flatten();
        let tracked =
            [target].into_iter().chain(inside.filter_map(|it| in_checkout(&it))).find(is_tracked);
        let name = entry.path().strip_prefix(workspace).unwrap_or(entry.path());
        found.links.push(CheckoutLink { path: text(name), source: tracked.as_deref().map(text) });
    }
    found
}
