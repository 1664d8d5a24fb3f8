//! Takes from a workspace what git does not store: empty folders, most of a mode, some line ends.

use std::collections::HashSet;

use loope_store::dir::Dir;
use walkdir::WalkDir;

use crate::error::Result;
use crate::git::{Git, WorkTree, fields, os_path, path_list};

/// The tracked files that were written or had their mode set, even if git sees no change in them.
pub(super) fn touched(files: &mut WorkTree) -> Result<Vec<String>> {
    let list = files.look(&["diff-files", "--name-only", "-z", "--ignore-submodules"])?;
    Ok(fields(&list).collect())
}

/// Checks those of `paths` out again that are files in the index.
pub(super) fn rewrite(git: &Git, paths: &[String]) -> Result<()> {
    let root = Dir::open(git.dir())?;
    let is_file = |path: &&String| {
        let kind = root.kind(os_path(path));
        matches!(kind, Ok(Some(rustix::fs::FileType::RegularFile)))
    };
    let files: HashSet<_> = paths.iter().filter(is_file).collect();
    if files.is_empty() {
        return Ok(());
    }
    // Git would take a file whose times it knows for up to date.
    files.iter().try_for_each(|path| root.remove_file(os_path(path)))?;
    let check_out = ["checkout-index", "--force", "--index", "-z", "--stdin"];
    git.run(&check_out).input(path_list(files)).done()
}

/// The folders that have no file in them at any depth, and that git does not ignore.
pub(crate) fn empty_folders(git: &Git) -> Result<Vec<String>> {
    let mut found = git.files(["--others", "--directory", "--exclude-standard"])?;
    found.retain(|path| {
        let mut inside = WalkDir::new(git.dir().join(os_path(path))).into_iter();
        path.ends_with('/') && inside.all(|entry| entry.is_ok_and(|it| it.file_type().is_dir()))
    });
    Ok(found)
}

pub(super) fn remove_empty_folders(git: &Git, spared: &[String]) -> Result<()> {
    let root = Dir::open(git.dir())?;
    let mut folders = empty_folders(git)?.into_iter().filter(|folder| !spared.contains(folder));
    Ok(folders.try_for_each(|folder| root.remove_all(os_path(&folder)))?)
}
