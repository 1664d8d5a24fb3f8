//! Reads the files that `copy` brings, for their secrets.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::path::PathBuf;

use loope_core::settings::Settings;
use loope_core::text::paths::relative;
use loope_core::text::secrets::may_hold_secrets;
use loope_core::workspace::dependencies::{is_installed, is_scratch};
use loope_store::dir::Dir;

use crate::git::Repository;

// For each path that `copy` names. That may be a folder of any size.
const MOST_ENTRIES: usize = 5_000;
const MOST_BYTES: u64 = 2 << 20;

/// Adds the secrets in what `settings` copy to those of `repo`. What cannot be read cannot be
/// copied either, and is passed over.
pub(crate) fn read_copies(repo: &Repository, settings: &Settings) {
    let mut contents = Vec::new();
    for named in settings.workspace.copy.iter().filter_map(|path| relative(path).ok()) {
        let mut files = files_under(repo, &named);
        drop_tracked(repo, &named, &mut files);
        files.sort_by_key(|file| file.size);
        let mut room = MOST_BYTES;
        for File { path, on_disk, size } in files {
            let Some(rest) = room.checked_sub(size) else { break };
            room = rest;
            contents.extend(fs::read(on_disk).ok().map(|bytes| (path, bytes)));
        }
    }
    repo.secrets.add_files(&contents);
}

/// `copy` does not bring the files of a folder that git tracks, such as `config/locales/en.yml`.
fn drop_tracked(repo: &Repository, named: &str, files: &mut Vec<File>) {
    if repo.is_git && files.iter().any(|file| file.path != named) {
        let tracked = repo.git().files(["--", &format!(":(literal){named}")]);
        let tracked = HashSet::<_>::from_iter(tracked.unwrap_or_default());
        files.retain(|file| !tracked.contains(&file.path));
    }
}

struct File {
    /// From the project's top.
    path: String,
    /// Where it is once links are followed.
    on_disk: PathBuf,
    size: u64,
}

/// The plain files at or below `named` that may hold secrets, those near the top first.
fn files_under(repo: &Repository, named: &str) -> Vec<File> {
    // This fails behind a link, as copying does.
    if !Dir::open(&repo.root).is_ok_and(|root| root.has(named)) {
        return Vec::new();
    }
    let mut files = Vec::new();
    let mut queue = VecDeque::from([named.to_owned()]);
    let mut room = MOST_ENTRIES;
    while let Some(path) = queue.pop_front() {
        let Some(on_disk) = resolve(repo, &path) else { continue };
        let Ok(metadata) = on_disk.metadata() else { continue };
        if metadata.is_file() && (path == named || may_hold_secrets(&path)) {
            files.push(File { path, on_disk, size: metadata.len() });
        } else if metadata.is_dir() && !holds_packages(&path) {
            let entries = fs::read_dir(&on_disk).into_iter().flatten().flatten().take(room);
            let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
            names.sort();
            room -= names.len();
            queue.extend(names.iter().map(|name| format!("{path}/{}", name.to_string_lossy())));
        }
    }
    files
}

/// Bundler keeps its logins in `.bundle`, and its packages elsewhere.
fn holds_packages(folder: &str) -> bool {
    let name = folder.rsplit('/').next().unwrap_or(folder);
    name == ".git" || is_scratch(name) || (is_installed(name) && name != ".bundle")
}

/// A link such as `.env -> ~/secrets/shop.env` is followed if the user made it. One that came with
/// the repository could point at any of the user's keys, and a marker in a check would get its value.
fn resolve(repo: &Repository, path: &str) -> Option<PathBuf> {
    let on_disk = repo.root.join(path);
    if !on_disk.is_symlink() {
        return Some(on_disk);
    }
    let target = on_disk.canonicalize().ok()?;
    let is_untracked = || {
        let listed = repo.git().files(["--others", "--", &format!(":(literal){path}")]);
        listed.is_ok_and(|listed| listed == [path])
    };
    (target.starts_with(&repo.root) || (repo.is_git && is_untracked())).then_some(target)
}
