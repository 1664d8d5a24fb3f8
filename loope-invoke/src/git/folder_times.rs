//! Knowing that no file has come or gone in a checkout, without reading its folders again.
//!
//! To make, remove or rename a file changes the time of its folder. Git's untracked cache goes by
//! that too, but cannot be used where ignored files are wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The kernel stamps files with a clock that lags by up to one of its ticks.
const CLOCK_LAG: Duration = Duration::from_millis(10);

#[derive(Default)]
pub(super) struct FolderTimes {
    /// When each folder last changed. `None` if a later change might get the same time.
    times: BTreeMap<PathBuf, Option<Duration>>,
    /// The folders that were passed over, such as `node_modules`.
    skipped: BTreeSet<PathBuf>,
}

impl FolderTimes {
    /// Notes the folders at and below `top`, which git began to read `at` that time. Only those that
    /// have changed since the last call are read.
    pub(super) fn note(&mut self, top: &Path, at: SystemTime, is_skipped: impl Fn(&Path) -> bool) {
        let began = at.duration_since(UNIX_EPOCH).unwrap_or_default();
        let known = std::mem::take(&mut self.times);
        let mut folders: Vec<_> =
            known.keys().cloned().chain(std::mem::take(&mut self.skipped)).collect();
        folders.push(top.into());
        while let Some(folder) = folders.pop() {
            if self.times.contains_key(&folder) {
                continue;
            }
            if is_skipped(&folder) {
                self.skipped.insert(folder);
                continue;
            }
            let Some(time) = changed_at(&folder) else { continue };
            if known.get(&folder) != Some(&Some(time)) {
                folders.extend(subfolders(&folder));
            }
            // Where times are whole seconds, a change within the same second would not show.
            let is_settled = time + CLOCK_LAG < began && time.subsec_nanos() != 0;
            self.times.insert(folder, is_settled.then_some(time));
        }
    }

    /// Whether every folder still has the files that git saw there.
    pub(super) fn are_unchanged(&self) -> bool {
        let is_unchanged = |(folder, time): (&PathBuf, &Option<Duration>)| {
            time.is_some() && changed_at(folder) == *time
        };
        !self.times.is_empty() && self.times.iter().all(is_unchanged)
    }
}

/// `None` if `folder` is gone, or is no longer a folder.
fn changed_at(folder: &Path) -> Option<Duration> {
    let about = folder.symlink_metadata().ok().filter(fs::Metadata::is_dir)?;
    Some(Duration::new(about.ctime().try_into().ok()?, about.ctime_nsec().try_into().ok()?))
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Notes `top` as if git had read it long after its last change.
    fn note(times: &mut FolderTimes, top: &Path, skipped: &str) {
        let later = SystemTime::now() + Duration::from_secs(60);
        times.note(top, later, |folder| folder.ends_with(skipped));
    }

    /// Makes a file in `folder`, at a later time than the folder had.
    fn add_a_file(folder: &Path) {
        let before = changed_at(folder);
        let file = folder.join("new");
        while changed_at(folder) == before {
            let _ = fs::remove_file(&file);
            fs::write(&file, "").unwrap();
        }
    }

    #[test]
    fn a_new_file_shows_in_any_folder_that_is_not_skipped() {
        let top = tempfile::tempdir().unwrap();
        let top = top.path();
        let mut times = FolderTimes::default();
        assert!(!times.are_unchanged());
        fs::create_dir_all(top.join("target/debug")).unwrap();
        note(&mut times, top, "target");
        add_a_file(&top.join("target/debug"));
        let has_fine_times = changed_at(top).unwrap().subsec_nanos() != 0;
        assert_eq!(times.are_unchanged(), has_fine_times);

        add_a_file(top);
        fs::create_dir_all(top.join("src/empty")).unwrap();
        for (skipped, folder) in [("target", "src/empty"), ("nothing", "target/debug")] {
            note(&mut times, top, skipped);
            add_a_file(&top.join(folder));
            assert!(!times.are_unchanged(), "{folder}");
        }
    }

    #[test]
    fn a_folder_that_changed_as_git_began_to_read_is_not_trusted() {
        let top = tempfile::tempdir().unwrap();
        let mut times = FolderTimes::default();
        times.note(top.path(), UNIX_EPOCH + changed_at(top.path()).unwrap(), |_| false);
        assert!(!times.are_unchanged());
    }
}
