//! Bringing the index up to the folder: to store its tree, or to name what a step wrote.

use std::path::Path;
use std::time::SystemTime;

use loope_core::git::TreeId;
use loope_store::dir::Dir;

use super::look::SUSPICIOUS;
use super::state::{Kind, WorkTree};
use super::status::Status;
use crate::error::Result;
use crate::git::gitlinks::Sightings;
use crate::git::path::{os_path, path_lines, path_text};
use crate::git::refusals::{in_empty_submodules, unfit};

/// Nested repositories within nested repositories need a round each.
const MOST_ROUNDS: usize = 8;
const PROBE: &str = ".loope-probe";
/// A larger file that a check rewrites is its data, and no formatter's or installer's work.
const LARGEST_KEPT: u64 = 8 << 20;

/// What has changed in a folder.
#[derive(Default)]
pub(crate) struct Written {
    pub(crate) paths: Vec<String>,
    /// Those that are new, and the tracked plain files that have new content.
    pub(crate) added: Vec<String>,
    pub(crate) rewritten: Vec<String>,
    /// The earlier tree, with the rewritten files that were to be kept.
    pub(crate) kept: Option<TreeId>,
}

impl WorkTree {
    /// Records the folder as it is now, and returns its tree.
    pub(crate) fn snapshot(&mut self) -> Result<TreeId> {
        let first = self.tree.is_empty();
        if !self.scan(first, None)?.paths.is_empty() || first || self.is_ahead {
            self.tree = self.git.write_tree_despite_gc()?;
            self.is_ahead = false;
        }
        if self.kind == Kind::Workspace {
            self.refused.extend(in_empty_submodules(self.git.dir(), &Self::submodules(&self.git)?));
        }
        Ok(self.tree.clone())
    }

    /// The same, for a checkout of which [`is_as_last_seen`](Self::is_as_last_seen) will be asked.
    pub(crate) fn snapshot_with_times(&mut self) -> Result<TreeId> {
        let began = SystemTime::now();
        let tree = self.snapshot()?;
        let mut times = std::mem::take(&mut self.folder_times);
        times.note(self.git.dir(), began, |folder| self.is_outside_snapshots(folder));
        self.folder_times = times;
        Ok(tree)
    }

    /// Whether another snapshot is sure to find nothing new. That takes half the time of making one.
    pub(crate) fn is_as_last_seen(&self) -> bool {
        // The index has neither of these, so it cannot show that they have changed.
        let has_it_all = self.refused.is_empty() && self.edited_submodules.is_empty();
        let no_file_is_edited = || {
            let edits = self.git.run(&["diff-files", "--quiet", "--ignore-submodules=none"]);
            edits.timeout(SUSPICIOUS + 3 * self.longest_look).done().is_ok()
        };
        has_it_all && self.folder_times.are_unchanged() && no_file_is_edited()
    }

    fn is_outside_snapshots(&self, folder: &Path) -> bool {
        let Ok(inside) = folder.strip_prefix(self.git.dir()) else { return false };
        let path = path_text(inside.as_os_str().as_encoded_bytes());
        inside.ends_with(".git")
            || self.leaves_out(&path)
            || self.ignored.contains(&format!("{path}/"))
    }

    /// Names what was written since the last snapshot or restore, and stores nothing but the
    /// rewritten files that are to be kept. Unless it finds nothing, a `restore` has to follow.
    pub(crate) fn written(&mut self, keep: &dyn Fn(&str) -> bool) -> Result<Written> {
        self.scan(false, Some(keep))
    }

    /// Brings the index up to the folder. With `only`, other files' content stays out of the
    /// repository.
    fn scan(&mut self, first: bool, only: Option<&dyn Fn(&str) -> bool>) -> Result<Written> {
        let mut written = Written::default();
        let add = ["--add", "--remove", "--replace", "--info-only"];
        for _ in 0..MOST_ROUNDS {
            let mut status = self.status()?;
            let is_the_users_own = first && self.kind == Kind::Checkout;
            if only.is_none() && !is_the_users_own {
                let followed = self.git.follow_submodules(Sightings {
                    removed: &status.removed,
                    repositories: &status.repositories,
                    is_a_workspace: self.kind == Kind::Workspace,
                })?;
                if !followed.is_empty() {
                    written.paths.extend(followed);
                    status = self.status()?;
                }
            }
            self.refuse_the_unfit(&mut status);
            let rewritten = self.really_edited(status.edited)?;
            if is_the_users_own {
                // The user's clones are not their uncommitted work.
                let clones = status.repositories.drain(..);
                self.left_out.extend(clones.map(|path| path.trim_end_matches('/').to_owned()));
            }
            if let Some(keep) = only.filter(|_| written.paths.is_empty()) {
                let is_small = |path: &&String| {
                    let file = self.git.dir().join(os_path(path)).metadata();
                    file.is_ok_and(|file| file.len() <= LARGEST_KEPT)
                };
                let kept: Vec<_> =
                    rewritten.iter().filter(|path| keep(path)).filter(is_small).cloned().collect();
                self.git.update_what_can_be(&[], &kept)?;
                written.kept =
                    kept.first().map(|_| self.git.write_tree_despite_gc()).transpose()?;
            }
            let updated = [&status.updated[..], &status.added, &rewritten].concat();
            self.git.update_index(&["--force-remove"], &status.removed)?;
            self.take_in(&add[..if only.is_some() { 4 } else { 3 }], &updated)?;
            if only.is_some() && self.kind == Kind::Workspace {
                written.paths.extend(self.remove_the_refused()?);
            }
            let removed = status.removed.iter().filter(|path| !path.ends_with(PROBE));
            written.paths.extend(removed.cloned().chain(updated));
            written.added.extend(status.added);
            written.rewritten.extend(rewritten);
            // A repository in a file's place is listed only once the file is out of the index.
            let is_repository =
                |path: &String| self.git.dir().join(os_path(path)).join(".git").exists();
            if !status.repositories.is_empty() {
                self.look_inside(&status.repositories)?;
            } else if !status.removed.iter().any(is_repository) {
                break;
            }
        }
        written.paths.sort();
        written.paths.dedup();
        Ok(written)
    }

    fn refuse_the_unfit(&mut self, Status { added, updated, edited, .. }: &mut Status) {
        self.refused = std::mem::take(&mut self.passed_over);
        let mut fits = |path: &String| {
            unfit(self.git.dir(), path).map(|refused| self.refused.push(refused)).is_none()
        };
        [added, updated].into_iter().for_each(|paths| paths.retain(&mut fits));
        edited.retain(|(path, _)| fits(path));
    }

    fn take_in(&mut self, flags: &[&str], paths: &[String]) -> Result<()> {
        let mut refused = self.git.update_what_can_be(flags, paths)?;
        if self.kind == Kind::Workspace && !refused.is_empty() {
            self.clear_the_way()?;
            let again: Vec<_> = refused.into_iter().map(|refused| refused.path).collect();
            refused = self.git.update_what_can_be(flags, &again)?;
        }
        self.refused.append(&mut refused);
        Ok(())
    }

    /// Returns their paths. A `restore` has to follow.
    pub(crate) fn remove_the_refused(&mut self) -> Result<Vec<String>> {
        let paths: Vec<_> = self.refused.drain(..).map(|refused| refused.path).collect();
        if !paths.is_empty() {
            self.clear_the_way()?;
            let root = Dir::open(self.git.dir())?;
            paths.iter().try_for_each(|path| root.remove_all(os_path(path)))?;
        }
        Ok(paths)
    }

    /// A file that was committed before its line-end or LFS rule looks edited to git for ever.
    /// It is not, while its bytes are those of its object.
    fn really_edited(&self, edited: Vec<(String, String)>) -> Result<Vec<String>> {
        if edited.is_empty() {
            return Ok(Vec::new());
        }
        let hash = self.git.run(&["hash-object", "--no-filters", "--stdin-paths"]);
        let objects = hash.input(path_lines(edited.iter().map(|(path, _)| path))).optional()?;
        let mut objects = objects.iter().flat_map(|objects| objects.lines());
        let differ = edited.into_iter().filter(|(_, object)| objects.next() != Some(object));
        Ok(differ.map(|(path, _)| path).collect())
    }

    /// Makes git treat folders where an agent ran `git init` as plain ones, so that their files
    /// are kept. It does so once the index has an entry there, which the next round removes.
    fn look_inside(&self, repositories: &[String]) -> Result<()> {
        let empty = self.git.run(&["hash-object", "-w", "--stdin"]).text()?;
        let entries = repositories.iter().map(|path| format!("100644 {empty}\t{path}{PROBE}"));
        self.git.enter(entries.collect())
    }
}
