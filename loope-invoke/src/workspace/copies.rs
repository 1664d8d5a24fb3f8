//! What is put into a folder for the length of a run: copied local files and reference clones.

use std::io::{self, Write};
use std::path::Path;

use loope_core::settings::Reference;
use loope_core::workspace::redirect::records_a_place;
use loope_store::dir::Dir;
use rustix::fs::FileType;

use super::routes::Routes;
use crate::error::{Result, WorkspaceError};
use crate::git::{Repository, os_path};
use crate::process::Cancel;

/// Marks a clone as Loope's own, and so as safe to replace.
const OURS: &str = ".git/loope-reference";
const LARGEST_SCRIPT: u64 = 1 << 20;

/// Dropping this takes everything out again.
pub(crate) struct Copies {
    root: Dir,
    placed: Vec<String>,
}

impl Copies {
    pub(crate) fn new(root: &Path) -> Result<Self> {
        Ok(Self { root: Dir::open(root)?, placed: Vec::new() })
    }

    pub(crate) fn placed(&self) -> &[String] {
        &self.placed
    }

    /// Copies `path` from the checkout. Returns false if the checkout does not have it.
    pub(crate) fn copy(&mut self, routes: &Routes, path: &str) -> Result<bool> {
        let checkout = Dir::open(&routes.checkout)?;
        match checkout.kind(path)? {
            None => Ok(false),
            Some(_) => self.copy_new(&checkout, routes, &os_path(path)).map(|()| true),
        }
    }

    /// What the workspace has already is tracked, or a cache, and stays as it is.
    fn copy_new(&mut self, checkout: &Dir, routes: &Routes, path: &Path) -> Result<()> {
        let there = self.root.kind(path)?;
        let covered = self.placed.iter().any(|placed| path.starts_with(placed));
        if there.is_none() && !covered {
            self.placed.push(path.to_string_lossy().into());
        }
        match checkout.kind(path)? {
            Some(FileType::Directory) => {
                self.root.make(path)?;
                let names = checkout.sub(path)?.map_or(Ok(Vec::new()), |dir| dir.entries())?;
                names.iter().try_for_each(|name| self.copy_new(checkout, routes, &path.join(name)))
            }
            _ if there.is_some() => Ok(()),
            Some(FileType::Symlink) => {
                let target =
                    routes.link_target(path).map_err(|error| checkout.failed(path, error))?;
                Ok(self.root.link(path, &target)?)
            }
            _ => {
                let Some(mut source) = checkout.open_file(path)? else { return Ok(()) };
                let mut target = self.root.create(path)?;
                let copied =
                    source.metadata().and_then(|file| target.set_permissions(file.permissions()));
                let script = records_a_place(&path.to_string_lossy())
                    .then(|| String::from_utf8(checkout.read(path, LARGEST_SCRIPT).ok()??).ok());
                let copied = copied.and_then(|()| match script.flatten() {
                    Some(script) => target.write_all(routes.move_all(&script).as_bytes()),
                    None => io::copy(&mut source, &mut target).map(drop),
                });
                copied.map_err(|error| self.root.failed(path, error).into())
            }
        }
    }

    /// Clones into `aside`, then moves the clone to its place through directory handles.
    pub(crate) fn clone_reference(
        &mut self,
        repo: &Repository,
        reference: &Reference,
        aside: &Dir,
        cancel: &Cancel,
    ) -> Result<()> {
        let dest = Path::new(&reference.dest);
        if self.root.has(dest.join(OURS)) {
            self.root.remove_all(dest)?;
        }
        aside.remove_all("reference")?;
        let clone = ["-c", "protocol.ext.allow=never", "clone", "--quiet", "--no-hardlinks", "--"];
        let (git, source) = (repo.git().at(&repo.root), repo.secrets.unmask(&reference.source));
        git.run(&clone).arg(&*source).arg(aside.path().join("reference")).cancel(cancel).done()?;
        aside.write(Path::new("reference").join(OURS), "")?;
        if self.root.kind(dest)?.is_some() {
            return Err(WorkspaceError::CloneInTheWay { dest: reference.dest.clone() }.into());
        }
        aside.rename("reference", &self.root, dest)?;
        self.placed.push(reference.dest.clone());
        Ok(())
    }
}

impl Drop for Copies {
    fn drop(&mut self) {
        for path in &self.placed {
            let _ = self.root.remove_all(path);
        }
    }
}
