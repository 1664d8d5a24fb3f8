//! Changing files in the checkout, while their user may be saving them.
//!
//! Each file changes places with its new version in one step, so a kill leaves it as it was or
//! merged. Moves go through directory handles, so that no link can send one outside the checkout.

use std::collections::BTreeSet;
use std::fs::{File, Permissions};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use loope_core::git::{ChangeKind, TreeId};
use loope_core::landing::HandoverError;
use loope_store::StoreError;
use loope_store::dir::Dir;
use loope_store::store::UNSAVED;

use crate::error::{Error, Result};
use crate::git::{Difference, Repository, os_path, path_list};
use crate::system::now_ms;
use crate::workspace::Checkout;

/// A file's inode, size and time of change, or `None` if there is no file. It changes when the file
/// is written or replaced, and not when it is only moved.
type Stamp = Option<[i128; 4]>;

fn stamp(dir: &Dir, path: &Path) -> Result<Stamp> {
    let found = match dir.stat(path) {
        Err(StoreError::Link(_)) => None,
        Err(error) if error.io_kind() == Some(ErrorKind::NotADirectory) => None,
        found => found?,
    };
    Ok(found.map(|it| {
        [it.st_ino.into(), it.st_size.into(), it.st_mtime.into(), it.st_mtime_nsec.into()]
    }))
}

/// Makes `changes` in the checkout, all or none, so that those files are as `tree` has them.
/// `finish` is called last, and if it fails the changes are taken back.
pub(super) fn write_files(
    repo: &Repository,
    checkout: &mut Checkout,
    run: &str,
    tree: &TreeId,
    changes: &[Difference],
    finish: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let git = repo.git();
    let merged_with = checkout.files.tree().clone();
    let paths: BTreeSet<_> = changes.iter().map(|change| &change.path).collect();
    let mut swap = Swap::prepare(repo, run, changes)?;
    // The swap notices a file that is saved from now on. A second snapshot finds one that was saved
    // since the first.
    let now = checkout.files.snapshot()?;
    let refused = checkout.files.refused.iter().map(|refused| refused.path.clone());
    let unreadable: Vec<_> = refused.filter(|path| paths.contains(path)).collect();
    if !unreadable.is_empty() {
        return Err(HandoverError::UnreadableFiles { paths: unreadable }.into());
    }
    if let Some(path) = git.changed_paths(&merged_with, &now)?.iter().find(|it| paths.contains(it))
    {
        return Err(saved_meanwhile(path));
    }
    // Git writes the files, with the user's filters and line ends, but only beside the checkout.
    let staged = git.with_index(&checkout.scratch.dir.path().join("merged"));
    staged.run(&["read-tree", tree]).done()?;
    let written = changes.iter().filter(|change| change.kind != ChangeKind::Deleted);
    (staged.run(&["checkout-index", "-z", "--stdin", "--prefix"]).arg(swap.new.path().join("")))
        .input(path_list(written.map(|change| &change.path)))
        .done()?;
    swap.all_or_none(finish)
}

fn saved_meanwhile(path: &str) -> Error {
    HandoverError::SavedMeanwhile { path: path.into() }.into()
}

fn mode_of(file: &File) -> Option<u32> {
    Some(file.metadata().ok()?.permissions().mode() & 0o777)
}

struct Move {
    name: String,
    path: PathBuf,
    kind: ChangeKind,
    /// The user's file, as it was before the move.
    theirs: Stamp,
    /// The file that takes its place.
    ours: Stamp,
}

struct Swap {
    root: Dir,
    /// Holds the new versions, and then the files whose place those have taken.
    new: Dir,
    /// Holds the files that the change deletes.
    deleted: Dir,
    /// `new` and `deleted` are in its subfolder `name`, where they stay if Loope is killed.
    unsaved: Dir,
    name: String,
    moves: Vec<Move>,
    /// How many of `moves` have been made and might have to be taken back.
    done: usize,
}

impl Swap {
    /// Takes note of the files as they are now.
    fn prepare(repo: &Repository, run: &str, changes: &[Difference]) -> Result<Self> {
        let root = Dir::open(&repo.root)?;
        let mut moves = Vec::new();
        for Difference { path: name, kind, .. } in changes {
            let path = os_path(name);
            let theirs = if *kind == ChangeKind::Added { None } else { stamp(&root, &path)? };
            moves.push(Move { name: name.clone(), path, kind: *kind, theirs, ours: None });
        }
        // Deletions first, so that a file can take the place of a folder.
        moves.sort_by_key(|it| it.kind != ChangeKind::Deleted);
        let unsaved = repo.store.make(UNSAVED)?;
        let name = format!("apply-{run}-{}", now_ms());
        let new = unsaved.make(Path::new(&name).join("replaced"))?;
        let deleted = unsaved.make(Path::new(&name).join("deleted"))?;
        Ok(Self { root, new, deleted, unsaved, name, moves, done: 0 })
    }

    fn all_or_none(&mut self, finish: impl FnOnce() -> Result<()>) -> Result<()> {
        let Err(error) = self.all().and_then(|()| finish()) else {
            self.done = 0;
            return Ok(());
        };
        self.undo().map_err(|obstacle| HandoverError::NotPutBack {
            failure: error.to_string(),
            obstacle: obstacle.to_string(),
            originals: self.unsaved.path().join(&self.name),
        })?;
        Err(error)
    }

    fn all(&mut self) -> Result<()> {
        for at in 0..self.moves.len() {
            self.moves[at].ours = stamp(&self.new, &self.moves[at].path)?;
            self.make(&self.moves[at])?;
            self.done = at + 1;
            self.confirm(&self.moves[at])?;
        }
        // An editor that has a file open can still write to it after it was moved.
        self.moves.iter().try_for_each(|it| self.confirm(it))
    }

    fn make(&self, Move { name, path, kind, theirs, .. }: &Move) -> Result<()> {
        match (kind, theirs) {
            (ChangeKind::Deleted, None) => {}
            (ChangeKind::Deleted, _) => {
                self.root.put(path, &self.deleted)?;
                self.prune(path);
            }
            (_, Some(_)) => {
                self.keep_permissions(path)?;
                self.new.exchange(path, &self.root)?;
            }
            // A file at this path is new or ignored, so git has no copy of it.
            (_, None) if self.is_in_the_way(path)? => {
                return Err(HandoverError::Conflicts { paths: vec![name.clone()] }.into());
            }
            (_, None) => self.new.put(path, &self.root)?,
        }
        Ok(())
    }

    fn is_in_the_way(&self, path: &Path) -> Result<bool> {
        match self.root.stat(path) {
            Ok(there) => Ok(there.is_some() && self.root.remove_empty(path).is_err()),
            Err(StoreError::Link(_)) => Ok(true),
            Err(error) if error.io_kind() == Some(ErrorKind::NotADirectory) => Ok(true),
            Err(error) => Err(error.into()),
        }
    }

    /// Makes sure that the file which was taken out is the one that was merged.
    fn confirm(&self, Move { name, path, kind, theirs, .. }: &Move) -> Result<()> {
        let place = if *kind == ChangeKind::Deleted { &self.deleted } else { &self.new };
        if theirs.is_some() && stamp(place, path)? != *theirs {
            return Err(saved_meanwhile(name));
        }
        Ok(())
    }

    /// Puts back all that it can, and fails with the first that it cannot.
    fn undo(&mut self) -> Result<()> {
        let outcomes: Vec<_> =
            self.moves[..self.done].iter().rev().map(|it| self.take_back(it)).collect();
        outcomes.into_iter().collect::<Result<()>>()?;
        self.done = 0;
        Ok(())
    }

    fn take_back(&self, Move { name, path, kind, theirs, ours }: &Move) -> Result<()> {
        match (kind, theirs) {
            (ChangeKind::Deleted, None) => {}
            (ChangeKind::Deleted, _) => self.deleted.put(path, &self.root)?,
            _ if stamp(&self.root, path)? != *ours => {
                return Err(HandoverError::SavedAgain { path: name.clone() }.into());
            }
            (_, Some(_)) => self.new.exchange(path, &self.root)?,
            (_, None) => {
                self.root.remove_file(path)?;
                self.prune(path);
            }
        }
        Ok(())
    }

    /// Gives the new file the old one's permissions, so that a private file stays private. Only the
    /// executable bit comes from the result.
    fn keep_permissions(&self, path: &Path) -> Result<()> {
        let Ok(Some(old)) = self.root.open_file(path) else { return Ok(()) };
        let Ok(Some(new)) = self.new.open_file(path) else { return Ok(()) };
        let Some((old_mode, new_mode)) = mode_of(&old).zip(mode_of(&new)) else { return Ok(()) };
        let mut mode = old_mode & 0o666;
        let is_executable = new_mode & 0o100 != 0;
        if is_executable {
            // Whoever may read it may run it.
            mode |= (mode & 0o444) >> 2;
        }
        if mode != new_mode {
            let permissions = Permissions::from_mode(mode);
            new.set_permissions(permissions).map_err(|error| self.root.failed(path, error))?;
        }
        Ok(())
    }

    /// Removes the folders above `path`, up to the first that is not empty.
    fn prune(&self, path: &Path) {
        let _ = path.ancestors().skip(1).try_for_each(|folder| self.root.remove_empty(folder));
    }
}

impl Drop for Swap {
    fn drop(&mut self) {
        // With no move left to take back, the folder holds nothing that the user needs. If it cannot
        // be removed, `clean` names it.
        if self.done == 0 {
            let _ = self.unsaved.remove_all(&self.name);
        }
    }
}
