//! Links to what lies beside the project, so that `../common` is found from a workspace too.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use loope_core::settings::Settings;
use loope_core::workspace::beside::{Outside, missed_in, named_in};
use loope_core::workspace::dependencies::{is_installed, is_manifest, is_scratch};
use loope_store::dir::Dir;
use walkdir::{DirEntry, WalkDir};

use super::checkout::changed_at_ms;
use super::routes::text;
use crate::error::Result;
use crate::git::os_path;
use crate::system::read_file;

/// More than any real project has; a bound on reading a stranger's.
const MOST_MANIFESTS: usize = 2_000;
const MOST_ENTRIES: usize = 200_000;

/// What exists outside `checkout`, and is named by the commands or by a manifest among the `tracked`
/// files below `top`.
pub(crate) fn named_outside(
    (top, tracked): (&Path, &[String]),
    checkout: &Path,
    folder: &str,
    settings: &Settings,
) -> BTreeSet<Outside> {
    let commands = settings.checks.iter().chain(&settings.workspace.setup);
    let mut named: BTreeSet<_> = commands.flat_map(|command| named_in(command, folder)).collect();
    for path in tracked.iter().filter(|path| is_manifest(path)).take(MOST_MANIFESTS) {
        let file = top.join(os_path(path));
        let content = file.is_file().then(|| read_file(&file).ok()).flatten().unwrap_or_default();
        named.extend(named_in(&content, path.rsplit_once('/').map_or("", |(folder, _)| folder)));
    }
    named.retain(|it| checkout.join(it.path()).canonicalize().is_ok_and(|at| at != checkout));
    named
}

pub(crate) struct Beside {
    /// The folders above the workspace and above the checkout.
    parent: Dir,
    source: PathBuf,
    pub(crate) linked: Vec<String>,
}

impl Beside {
    /// Removes whatever an earlier holder left beside `workspace`.
    pub(crate) fn new(workspace: &Path, checkout: &Path) -> Result<Self> {
        let parent = Dir::open(workspace.parent().unwrap_or(workspace))?;
        let mut others = parent.entries()?.into_iter().filter(|name| !workspace.ends_with(name));
        others.try_for_each(|name| parent.remove_all(name))?;
        Ok(Self {
            parent,
            source: checkout.parent().unwrap_or(checkout).into(),
            linked: Vec::new(),
        })
    }

    /// Returns the new links.
    pub(crate) fn link(&mut self, wanted: BTreeSet<Outside>) -> Result<Vec<String>> {
        let known = self.linked.len();
        for outside in wanted.iter().filter(|it| it.up == 1 && !self.parent.has(&it.name)) {
            let target = self.source.join(&outside.name);
            if target.exists() {
                self.parent.link(&outside.name, &target)?;
                self.linked.push(outside.path());
            }
        }
        Ok(self.linked[known..].to_vec())
    }

    pub(crate) fn link_missed(&mut self, output: &str, dir: &Path) -> Result<Vec<String>> {
        let is_there = |path: &str| dir.join(path).exists();
        self.link(missed_in(output, &text(self.parent.path()), &is_there))
    }
}

/// The files at or below `paths`, which are relative to `checkout`, that last changed `during` one of
/// these times, less what builds and installers write further down.
pub(crate) fn edited_below(
    checkout: &Path,
    paths: &[String],
    during: &[Range<u64>],
) -> Vec<String> {
    let is_own = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0
            || !(matches!(&*name, ".git" | ".loope" | "target")
                || is_scratch(&name)
                || is_installed(&name))
    };
    let walk = |path: &String| {
        let top = checkout.join(os_path(path));
        WalkDir::new(top).into_iter().filter_entry(is_own).flatten().take(MOST_ENTRIES)
    };
    let edited = |entry: DirEntry| {
        let at_ms = changed_at_ms(&entry.metadata().ok().filter(|file| !file.is_dir())?);
        let path = entry.path().strip_prefix(checkout).ok()?;
        during.iter().any(|time| time.contains(&at_ms)).then(|| text(path))
    };
    paths.iter().flat_map(walk).filter_map(edited).collect()
}
