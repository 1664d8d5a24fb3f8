//! Submodules that were moved or added. Without a word to the index, a snapshot would take them for
//! folders of plain files.

use std::collections::BTreeMap;

use loope_core::text::paths::relative;
use loope_store::dir::Dir;

use super::command::Git;
use super::disarm::disarm;
use super::path::{fields, os_path};
use crate::error::Result;

const GITMODULES: &str = ".gitmodules";

/// What `git status` has found in a folder.
pub(super) struct Sightings<'a> {
    pub(super) removed: &'a [String],
    /// Untracked repositories, each with a `/` at its end.
    pub(super) repositories: &'a [String],
    /// Whether the folder is Loope's own, in which it may mend `.gitmodules`.
    pub(super) is_a_workspace: bool,
}

impl Git {
    /// The path of each submodule by its name, as the folder's `.gitmodules` has them.
    pub(crate) fn submodule_paths(&self) -> Result<BTreeMap<String, String>> {
        if !self.dir().join(GITMODULES).symlink_metadata().is_ok_and(|file| file.is_file()) {
            return Ok(BTreeMap::new());
        }
        self.paths_in(["--file", GITMODULES])
    }

    fn paths_in(&self, source: [&str; 2]) -> Result<BTreeMap<String, String>> {
        let list = self.run(&["config", "-z", "--no-includes"]).args(source);
        let output = list.args(["--get-regexp", r"^submodule\..*\.path$"]).capture()?.stdout;
        let read = |field: String| {
            let (key, path) = field.split_once('\n')?;
            let name = key.strip_prefix("submodule.")?.strip_suffix(".path")?;
            Some((name.to_owned(), relative(path).ok()?))
        };
        Ok(fields(&output).filter_map(read).collect())
    }

    /// Enters the submodules that are at a new path, and returns the paths that this changed.
    pub(super) fn follow_submodules(&self, seen: Sightings) -> Result<Vec<String>> {
        if seen.removed.is_empty() && seen.repositories.is_empty() {
            return Ok(Vec::new());
        }
        let declared = self.submodule_paths()?;
        if declared.is_empty() {
            return Ok(Vec::new());
        }
        let earlier = self.paths_in(["--blob", ":.gitmodules"])?;
        let entered = BTreeMap::from_iter(self.gitlinks()?);
        let mut unclaimed: Vec<_> =
            seen.repositories.iter().map(|it| it.trim_end_matches('/')).collect();
        if seen.is_a_workspace {
            let repositories = unclaimed.iter().map(|path| (path.to_string(), String::new()));
            disarm(self, &Dir::open(self.dir())?, repositories.collect())?;
        }
        let mut changed = Vec::new();
        for (name, path) in &declared {
            let left = earlier.get(name).filter(|from| seen.removed.contains(from));
            let left = left.and_then(|from| entered.get_key_value(from));
            let (to, commit) = match left {
                // `git mv` has written the new path down.
                Some((from, commit)) if from != path => {
                    if !unclaimed.contains(&&**path) && !self.is_an_empty_folder(path) {
                        continue;
                    }
                    (path.clone(), commit.clone())
                }
                // A plain `mv` has not.
                Some((_, commit)) => {
                    let Some(to) = self.first_at(commit, &unclaimed)? else { continue };
                    if seen.is_a_workspace {
                        let key = format!("submodule.{name}.path");
                        self.run(&["config", "--file", GITMODULES, &key])
                            .arg(os_path(&to))
                            .done()?;
                    }
                    (to, commit.clone())
                }
                None if unclaimed.contains(&&**path) => {
                    let Some(commit) = self.published_head(path)? else { continue };
                    (path.clone(), commit)
                }
                None => continue,
            };
            let from = Vec::from_iter(left.map(|(from, _)| from.clone()));
            self.update_index(&["--force-remove"], &from)?;
            self.enter(vec![format!("160000 {commit} 0\t{to}")])?;
            unclaimed.retain(|path| *path != to);
            changed.extend(from);
            changed.push(to);
        }
        Ok(changed)
    }

    /// Git in the submodule at `path`. It names the git folder, so that a damaged one cannot make
    /// git act on the repository around it.
    pub(crate) fn in_submodule(&self, path: &str) -> Self {
        let submodule = self.dir().join(os_path(path));
        self.at(&submodule).with_git_dir(&submodule.join(".git"))
    }

    /// Whether one of the refs below `prefix` has `commit` in its history.
    pub(crate) fn reaches(&self, prefix: &str, commit: &str) -> Result<bool> {
        let list = self.run(&["for-each-ref", "--count=1", "--contains", commit, prefix]);
        Ok(list.optional()?.is_some_and(|found| !found.is_empty()))
    }

    /// As a submodule is that has not been initialised.
    fn is_an_empty_folder(&self, path: &str) -> bool {
        let folder = Dir::open(self.dir()).and_then(|top| top.sub(os_path(path))).ok().flatten();
        folder.is_some_and(|folder| folder.entries().is_ok_and(|names| names.is_empty()))
    }

    /// The first of `repositories` that has `commit` checked out.
    fn first_at(&self, commit: &str, repositories: &[&str]) -> Result<Option<String>> {
        for path in repositories {
            if self.in_submodule(path).resolve("HEAD")?.as_deref() == Some(commit) {
                return Ok(Some(path.to_string()));
            }
        }
        Ok(None)
    }

    /// `None` if the commit was made here. Nobody could fetch it, so its files have to be kept.
    fn published_head(&self, path: &str) -> Result<Option<String>> {
        let inner = self.in_submodule(path);
        let Some(head) = inner.resolve("HEAD")? else { return Ok(None) };
        let is_published =
            inner.reaches("refs/remotes", &head)? || inner.reaches("refs/tags", &head)?;
        Ok(is_published.then_some(head))
    }
}
