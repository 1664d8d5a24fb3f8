//! The JUnit reports that a check writes.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::os::unix::fs::MetadataExt;

use loope_core::suite::probes::{Reader, report_globs};
use loope_core::text::paths::PathSet;
use loope_store::dir::Dir;
use walkdir::{DirEntry, WalkDir};

use crate::error::Result;
use crate::system::Site;

/// Differs once a file has been written again. No program can set these back, as it can the time of
/// modification.
#[derive(PartialEq)]
struct Version {
    inode: u64,
    changed_s: i64,
    changed_ns: i64,
}

/// The reports as they were before a check, so that none of those is taken for its own.
pub(super) struct Reports {
    top: Dir,
    /// Where the check runs, with a slash at its end. Globs may start there too.
    folder: String,
    globs: PathSet,
    stale: BTreeMap<String, Version>,
}

impl Reports {
    /// Call this before the check starts at `site`. `configured` is the `test_reports` setting.
    pub(super) fn before(configured: &[String], site: &Site) -> Result<Self> {
        let top = Dir::open(&site.top)?;
        let mut names = top.names()?;
        names.extend(top.sub(&site.folder)?.and_then(|dir| dir.names().ok()).unwrap_or_default());
        let (globs, in_the_way) = report_globs(configured, &names);
        let mut reports = Self {
            top,
            folder: format!("{}/", site.folder),
            globs: PathSet::new(&globs).unwrap_or_default(),
            stale: BTreeMap::new(),
        };
        reports.stale = reports.find();

        // Gradle skips its tests while their reports are there. One below `src/` is a fixture.
        let in_the_way = PathSet::new(&in_the_way).unwrap_or_default();
        for path in reports.stale.keys() {
            if in_the_way.contains(path) && !path.contains("src/") {
                reports.top.remove_file(path)?;
            }
        }
        Ok(reports)
    }

    /// Gives `reader` each report that is new, or has been written again.
    pub(super) fn collect(self, reader: &mut Reader) {
        for (path, version) in self.find() {
            if self.stale.get(&path) != Some(&version)
                && let Ok(Some(file)) = self.top.open_file(&path)
            {
                reader.report(&mut BufReader::new(file));
            }
        }
    }

    fn find(&self) -> BTreeMap<String, Version> {
        if self.globs.is_empty() {
            return BTreeMap::new();
        }
        let may_hold_reports = |entry: &DirEntry| {
            !matches!(entry.file_name().to_str(), Some(".git" | ".loope" | "node_modules"))
        };
        let walk = WalkDir::new(self.top.path()).min_depth(1).into_iter();
        let entries = walk.filter_entry(may_hold_reports).flatten();
        entries.filter_map(|entry| self.as_report(&entry)).collect()
    }

    fn as_report(&self, entry: &DirEntry) -> Option<(String, Version)> {
        let path = entry.path().strip_prefix(self.top.path()).ok()?.to_str()?;
        let mut spellings = [path].into_iter().chain(path.strip_prefix(&self.folder));
        if !entry.file_type().is_file() || !spellings.any(|path| self.globs.contains(path)) {
            return None;
        }
        let file = entry.metadata().ok()?;
        let version =
            Version { inode: file.ino(), changed_s: file.ctime(), changed_ns: file.ctime_nsec() };
        Some((path.to_owned(), version))
    }
}
