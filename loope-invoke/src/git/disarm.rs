//! Makes a workspace's submodules safe for Loope's git calls, which go by their config.

use std::fs;
use std::path::{Path, PathBuf};

use loope_core::workspace::git_config::harmless;
use loope_store::dir::Dir;
use walkdir::WalkDir;

use super::command::Git;
use super::path::{fields, os_path};
use crate::error::Result;

const LARGEST_CONFIG: u64 = 1 << 20;

impl Git {
    /// The paths in the index that stand for another repository, with their commits.
    pub(super) fn gitlinks(&self) -> Result<Vec<(String, String)>> {
        let output = self.run(&["ls-files", "--stage", "-z"]).bytes()?;
        let read = |line: String| {
            let (commit, rest) = line.strip_prefix("160000 ")?.split_once(' ')?;
            Some((rest.split_once('\t')?.1.to_owned(), commit.to_owned()))
        };
        Ok(fields(&output)
            .filter_map(read)
            .filter(|(path, _)| os_path(path).is_relative())
            .collect())
    }
}

/// Takes from the submodules at `paths` in `git`'s folder, and from all within them, whatever would
/// have git run a program or write outside `top`.
pub(super) fn disarm(git: &Git, top: &Dir, paths: Vec<(String, String)>) -> Result<()> {
    for (path, _) in paths {
        let submodule = git.dir().join(os_path(&path));
        let Some(dir) = below(top, &submodule).and_then(|path| top.sub(path).ok()?) else {
            continue;
        };
        let Some(own) = git_folder(&dir).and_then(|own| top.sub(below(top, &own)?).ok()?) else {
            dir.remove_all(".git")?;
            continue;
        };
        let links =
            WalkDir::new(own.path()).into_iter().flatten().filter(|it| it.path_is_symlink());
        for link in Vec::from_iter(links) {
            below(&own, link.path()).map_or(Ok(()), |link| own.remove_file(link))?;
        }
        ["commondir", "config.worktree"].into_iter().try_for_each(|name| own.remove_all(name))?;
        let config = own.read_text("config", LARGEST_CONFIG).ok().flatten();
        let kept = harmless(config.as_deref().unwrap_or_default());
        if config.as_ref() != Some(&kept) {
            own.remove_all("config").and_then(|()| own.write("config", kept))?;
        }
        let inner = git.at(&submodule).with_git_dir(own.path());
        // One whose index cannot be read is not looked into by git either.
        disarm(&inner, top, inner.gitlinks().unwrap_or_default())?;
    }
    Ok(())
}

fn below<'a>(top: &Dir, path: &'a Path) -> Option<&'a Path> {
    path.strip_prefix(top.path()).ok().filter(|path| !path.as_os_str().is_empty())
}

/// Its `.git`, or the folder that a file of that name points to.
fn git_folder(submodule: &Dir) -> Option<PathBuf> {
    let pointer = submodule.read_text(".git", 4096).ok().flatten();
    let named = pointer.as_ref().and_then(|text| text.strip_prefix("gitdir: "));
    fs::canonicalize(
        submodule.path().join(named.map_or(".git", |it| it.trim_end_matches(['\n', '\r']))),
    )
    .ok()
}
