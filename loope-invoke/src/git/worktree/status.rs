//! How a folder differs from its index, as `git status` tells it.

use std::collections::BTreeSet;

use super::state::{Kind, WorkTree};
use crate::error::Result;
use crate::git::path::fields;

#[derive(Default)]
pub(super) struct Status {
    pub(super) added: Vec<String>,
    pub(super) updated: Vec<String>,
    /// Plain files whose content git says has changed, with the object that the index has.
    pub(super) edited: Vec<(String, String)>,
    pub(super) removed: Vec<String>,
    pub(super) repositories: Vec<String>,
}

impl WorkTree {
    /// Whether the next snapshot would add a file.
    pub(crate) fn has_new_files(&mut self) -> Result<bool> {
        let status = self.status()?;
        Ok(!status.added.is_empty() || !status.repositories.is_empty())
    }

    pub(super) fn status(&mut self) -> Result<Status> {
        let form = ["status", "--porcelain=v2", "-z", "--no-renames"];
        // To look into a submodule is to run git there, with the config that a step has left.
        let looks_in = self.kind == Kind::Checkout
            || !Self::disarmed_submodules(&self.git, self.git.dir())?.is_empty();
        let submodules =
            if looks_in { "--ignore-submodules=none" } else { "--ignore-submodules=dirty" };
        let extent = ["--untracked-files=all", "--ignored=matching", submodules];
        let output = self.look(&[&form[..], &extent].concat())?;
        let mut status = Status::default();
        (self.ignored, self.edited_submodules) = Default::default();
        for line in fields(&output) {
            let rest = |skipped: usize| {
                line.splitn(skipped + 1, ' ').last().unwrap_or_default().to_owned()
            };
            match line.as_bytes() {
                [b'?' | b'!', ..] if self.leaves_out(&line[2..]) => {}
                [b'!', ..] => drop(self.ignored.insert(rest(1))),
                [b'?', .., b'/'] => status.repositories.push(rest(1)),
                [b'?', ..] => status.added.push(rest(1)),
                [b'u', ..] => status.updated.push(rest(10)),
                [b'1', _, _, b'.', ..] => {}
                [b'1', _, _, b'D', ..] => status.removed.push(rest(8)),
                [b'1', _, _, b'T', ..]
                    if self.kind == Kind::Workspace && rest(5).starts_with("160000") =>
                {
                    status.removed.push(rest(8));
                }
                [b'1', _, _, b'M', _, b'S', commit, modified, untracked, ..] => {
                    // A commit made in a workspace's submodule exists nowhere else.
                    let moved = *commit == b'C' && self.kind == Kind::Checkout;
                    status.updated.extend(moved.then(|| rest(8)));
                    if !moved || [*modified, *untracked] != *b".." {
                        self.edited_submodules.push(rest(8));
                    }
                }
                [b'1', ..] => match line.splitn(9, ' ').collect::<Vec<_>>()[..] {
                    [.., mode @ ("100644" | "100755"), mode_now, _, object, path]
                        if mode == mode_now =>
                    {
                        status.edited.push((path.into(), object.into()));
                    }
                    _ => status.updated.push(rest(8)),
                },
                _ => {}
            }
        }
        self.ignore_build_folders(&mut status)?;
        Ok(status)
    }

    fn ignore_build_folders(&mut self, status: &mut Status) -> Result<()> {
        let new = [&status.added[..], &status.repositories].concat();
        self.build_folders = self.git.build_folders(&new, &status.removed)?;
        let is_outside = |path: &String| !is_within(path, &self.build_folders);
        status.added.retain(is_outside);
        status.repositories.retain(is_outside);
        self.ignored.retain(is_outside);
        self.ignored.extend(self.build_folders.iter().cloned());
        Ok(())
    }
}

/// Whether `path` is one of `paths`, or lies in one of those that end in `/`.
fn is_within(path: &str, paths: &BTreeSet<String>) -> bool {
    let folders = path.match_indices('/').map(|(end, _)| &path[..=end]);
    folders.chain([path]).any(|part| paths.contains(part))
}
