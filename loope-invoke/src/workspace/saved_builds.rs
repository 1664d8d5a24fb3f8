//! Copies of what `setup` built in a workspace, kept beside it for as long as it is held.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use loope_store::StoreError;
use loope_store::dir::Dir;
use walkdir::WalkDir;

use super::routes::text;
use crate::error::Result;
use crate::git::os_path;

/// Beyond these, to copy a build may take as long as to make it.
const MOST_FILES: usize = 20_000;
const MOST_BYTES: u64 = 256 << 20;

/// The files at or below `paths` in `root`. `None` if they are too many or too large to copy.
pub(crate) fn files_in(root: &Path, paths: &[String]) -> Option<Vec<String>> {
    let mut files = Vec::new();
    let mut bytes = 0;
    for entry in paths.iter().flat_map(|path| walk(&root.join(os_path(path)))) {
        let entry = entry.ok()?;
        if !entry.file_type().is_dir() {
            bytes += entry.metadata().ok()?.len();
            files.push(text(entry.path().strip_prefix(root).ok()?));
        }
        if files.len() > MOST_FILES || bytes > MOST_BYTES {
            return None;
        }
    }
    Some(files)
}

/// Copies `path` from one folder to the other, in place of whatever is there. It goes by way of
/// `aside`, since only a rename is sure to follow no link that a step has left in `to`.
pub(crate) fn copy(path: &str, from: &Dir, to: &Dir, aside: &Dir) -> Result<()> {
    const DRAFT: &str = "draft";
    let path = os_path(path.trim_end_matches('/'));
    let source = from.path().join(&path);
    aside.remove_all(DRAFT)?;
    copy_all(&source, &aside.path().join(DRAFT)).map_err(|error| StoreError::io(&source, error))?;
    to.remove_all(&path)?;
    Ok(aside.rename(DRAFT, to, &path)?)
}

/// Each file keeps its time, by which `make` and its like tell what is out of date.
fn copy_all(source: &Path, target: &Path) -> io::Result<()> {
    for entry in walk(source) {
        let entry = entry?;
        let below = entry.path().strip_prefix(source).unwrap_or(entry.path());
        let copy = if entry.depth() == 0 { target.into() } else { target.join(below) };
        let kind = entry.file_type();
        if kind.is_dir() {
            fs::create_dir(copy)?;
        } else if kind.is_symlink() {
            std::os::unix::fs::symlink(fs::read_link(entry.path())?, copy)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), &copy)?;
            File::open(copy)?.set_modified(entry.metadata()?.modified()?)?;
        }
    }
    Ok(())
}

fn walk(path: &Path) -> WalkDir {
    // With a slash at its end, a link would be taken for the folder that it leads to.
    WalkDir::new(path.components().as_path()).follow_root_links(false)
}
