//! Changing files in the checkout, while their user may be saving them.
//!
//! Each file changes places with its new version in one step, so a kill leaves it as it was or
//! merged. Moves go through directory handles, so that no link can send one outside the checkout.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use loope_core::git::{ChangeKind, TreeId};
use loope_core::text::paths::listed;
use loope_store::StoreError;
use loope_store::dir::Dir;
use loope_store::store::UNSAVED;

use crate::error::{Error, Result};
use crate::git::{Difference, Repository, os_path, path_list};
use crate::system::now_ms;
use crate::workspace::Checkout;

/// Differs once a file has been written or replaced, and not when it is only moved.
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
/// If `finish` fails, that is none.
pub(super) fn write_files(
    repo: &Repository,
    checkout: &mut Checkout,
    run: &str,
    tree: &TreeId,
    changes: &[Difference],
    finish: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let (git, current) = (repo.git(), &checkout.files.tree().clone());
    let paths: BTreeSet<_> = changes.iter().map(|change| &change.path).collect();
    let mut swap = Swap::prepare(repo, run, changes)?;
    // Whatever is saved from here on, the swap notices. This covers the time before.
    let now = checkout.files.snapshot()?;
    let refused = checkout.files.refused.iter().map(|refused| refused.path.clone());
    let unreadable: Vec<_> = refused.filter(|path| paths.contains(path)).collect();
    if !unreadable.is_empty() {
        let problem =
            format!("nothing was applied, because git cannot read {}", listed(&unreadable));
        return Err(Error::refused(problem, "mend that, or move it aside"));
    }
    if let Some(path) = git.changed_paths(current, &now)?.iter().find(|it| paths.contains(it)) {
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
    Error::refused(format!("nothing was applied, because {path} was saved meanwhile"), "try again")
}

struct Move {
    name: String,
    path: PathBuf,
    kind: ChangeKind,
    /// The user's file, and the one that takes its place.
    theirs: Stamp,
    ours: Stamp,
}

struct Swap {
    root: Dir,
    /// Holds the new versions, and then the files whose place those have taken.
    new: Dir,
    deleted: Dir,
    /// Has both in its folder `name`, where they stay if Loope is killed.
    unsaved: Dir,
    name: String,
    moves: Vec<Move>,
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
        let (unsaved, name) = (repo.store.make(UNSAVED)?, format!("apply-{run}-{}", now_ms()));
        let [new, deleted] =
            ["replaced", "deleted"].map(|part| unsaved.make(Path::new(&name).join(part)));
        Ok(Self { root, new: new?, deleted: deleted?, unsaved, name, moves, done: 0 })
    }

    fn all_or_none(&mut self, finish: impl FnOnce() -> Result<()>) -> Result<()> {
        let Err(error) = self.all().and_then(|()| finish()) else {
            self.done = 0;
            return Ok(());
        };
        self.undo().map_err(|second| {
            let kept = self.unsaved.path().join(&self.name);
            Error::refused(
                format!("{error}; but not all could be put back: {second}"),
                format!("the files that were taken out of the checkout are in {}", kept.display()),
            )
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
        // An editor may write through a file that it had open.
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
            // What is there is new, or ignored, so that git has no copy of it.
            (_, None) if self.is_in_the_way(path)? => {
                return Err(Error::Conflicts(vec![name.clone()]));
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
        match theirs.is_none() || stamp(place, path)? == *theirs {
            true => Ok(()),
            false => Err(saved_meanwhile(name)),
        }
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
                return Err(Error::refused(format!("{name} has been saved again"), ""));
            }
            (_, Some(_)) => self.new.exchange(path, &self.root)?,
            (_, None) => {
                self.root.remove_file(path)?;
                self.prune(path);
            }
        }
        Ok(())
    }

    /// A file that was private stays so; only whether it runs comes from the result.
    fn keep_permissions(&self, path: &Path) -> Result<()> {
        if let (Ok(Some(old)), Ok(Some(new))) =
            (self.root.open_file(path), self.new.open_file(path))
            && let (Ok(was), Ok(is)) = (old.metadata(), new.metadata())
        {
            let plain = was.permissions().mode() & 0o666;
            let runs = if is.permissions().mode() & 0o100 == 0 { 0 } else { (plain & 0o444) >> 2 };
            let mode = Permissions::from_mode(plain | runs);
            if mode.mode() != is.permissions().mode() & 0o777 {
                new.set_permissions(mode).map_err(|error| self.root.failed(path, error))?;
            }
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
        // It holds nothing that the user needs. If it stays, `clean` names it.
        if self.done == 0 {
            let _ = self.unsaved.remove_all(&self.name);
        }
    }
}
