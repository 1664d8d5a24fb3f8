//! The JUnit reports that a check writes.

use std::collections::BTreeMap;
use std::io::BufReader;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use loope_core::suite::probes::{Reader, report_globs};
use loope_core::text::paths::PathSet;
use loope_store::dir::Dir;
use walkdir::{DirEntry, WalkDir};

use crate::error::Result;

/// A file's inode, and when that last changed. No program can set the latter back.
type Version = (u64, i64, i64);

/// The reports as they were before a check, so that none of those is taken for its own.
pub(super) struct Reports {
    top: Dir,
    /// Where the check runs, with a slash; globs may start there too.
    folder: String,
    globs: PathSet,
    stale: BTreeMap<String, Version>,
}

impl Reports {
    /// `dir` is `folder` below the project's top.
    pub(super) fn before(configured: &[String], dir: &Path, folder: &str) -> Result<Self> {
        let depth = Path::new(folder).components().count();
        let top = Dir::open(dir.ancestors().nth(depth).unwrap_or(dir))?;
        let mut names = top.names()?;
        names.extend(top.sub(folder)?.and_then(|dir| dir.names().ok()).unwrap_or_default());
        let (globs, in_the_way) = report_globs(configured, &names);
        let [globs, in_the_way] =
            [globs, in_the_way].map(|it| PathSet::new(&it).unwrap_or_default());
        let mut reports = Self { top, folder: format!("{folder}/"), globs, stale: BTreeMap::new() };
        reports.stale = reports.now();
        // What lies among the sources is a test's fixture.
        for path in
            reports.stale.keys().filter(|path| in_the_way.contains(path) && !path.contains("src/"))
        {
            reports.top.remove_file(path)?;
        }
        Ok(reports)
    }

    fn now(&self) -> BTreeMap<String, Version> {
        if self.globs.is_empty() {
            return BTreeMap::new();
        }
        let is_passed_over = |name: &str| matches!(name, ".git" | ".loope" | "node_modules");
        let may_hold_some =
            |entry: &DirEntry| !entry.file_name().to_str().is_some_and(is_passed_over);
        let entries =
            WalkDir::new(self.top.path()).min_depth(1).into_iter().filter_entry(may_hold_some);
        let report = |entry: DirEntry| {
            let path = entry.path().strip_prefix(self.top.path()).ok()?.to_str()?;
            let mut spellings = [path].into_iter().chain(path.strip_prefix(&self.folder));
            let is_report =
                entry.file_type().is_file() && spellings.any(|it| self.globs.contains(it));
            let file = is_report.then(|| entry.metadata().ok())??;
            Some((path.to_owned(), (file.ino(), file.ctime(), file.ctime_nsec())))
        };
        entries.flatten().filter_map(report).collect()
    }

    pub(super) fn collect(self, reader: &mut Reader) {
        for (path, _) in self.now().iter().filter(|(path, now)| self.stale.get(*path) != Some(now))
        {
            if let Ok(Some(file)) = self.top.open_file(path) {
                reader.report(&mut BufReader::new(file));
            }
        }
    }
}
