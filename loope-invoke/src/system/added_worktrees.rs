//! The worktrees that a step has made with `git worktree add`.

use std::path::{Path, PathBuf};

use loope_store::dir::Dir;

const LONGEST_PATH: u64 = 8 << 10;

/// The name and the folder of each that the `.git` in `workspace` knows.
///
/// A step can name any folder there. So one counts only if its own `.git` file points back, which
/// shows that the step could write it.
pub(crate) fn added_worktrees(workspace: &Path) -> Vec<(String, PathBuf)> {
    let Ok(Some(all)) = Dir::open(workspace).and_then(|root| root.sub(".git/worktrees")) else {
        return Vec::new();
    };
    let folder_of = |name: &str| {
        let entry = all.path().join(name).canonicalize().ok()?;
        let gitdir = all.read_text(format!("{name}/gitdir"), LONGEST_PATH).ok()??;
        let folder = entry.join(gitdir.trim_end()).parent()?.canonicalize().ok()?;
        let back = Dir::open(&folder).ok()?.read_text(".git", LONGEST_PATH).ok()??;
        let back = folder.join(back.trim_end().strip_prefix("gitdir: ")?).canonicalize().ok()?;
        let is_its_own = back == entry && entry.starts_with(workspace.canonicalize().ok()?);
        is_its_own.then_some(folder)
    };
    let names = all.names().unwrap_or_default().into_iter();
    names.filter_map(|name| folder_of(&name).map(|folder| (name, folder))).collect()
}
