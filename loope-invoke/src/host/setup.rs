//! Running `setup` in a workspace, and taking out what it left once that is stale.

use std::path::PathBuf;

use loope_core::git::TreeId;
use loope_core::host::{Exit, Installed, Visitor};
use loope_core::proof::copied_paths;
use loope_core::step::{linked_note, links_into_the_checkout};
use loope_core::text::paths::{PathSet, listed};
use loope_core::workspace::dependencies::{
    Renewal, SinceSetup, generates, is_built, is_installed, left_stale,
};
use loope_store::dir::Dir;
use loope_store::steps::StepFiles;
use loope_store::store::FOLDER;

use super::furnished::{Furnished, LastSetup};
use crate::error::Result;
use crate::git::{Written, os_path};
use crate::system::read_file;
use crate::workspace::{Found, Python, Stamp, empty_folders, inspect};

impl Furnished<'_> {
    pub(super) fn stamp(&self) -> Stamp {
        let python = self.python.as_ref().map(|python| python.user.executable.clone());
        let setup = self.session.settings.workspace.setup.clone();
        Stamp { tree: self.setup.tree.clone(), setup, python }
    }

    /// Whether the dependencies that an earlier holder left may stand for those of `tree`.
    pub(super) fn is_as_installed(&self, tree: &TreeId) -> bool {
        let Some(stamp) = Stamp::read(self.workspace.home()) else { return false };
        let Ok(changed) = self.workspace.files.git.changed_paths(&stamp.tree, tree) else {
            return false;
        };
        let since =
            SinceSetup { command: self.command(), changed: &changed, ..SinceSetup::default() };
        let is_copied = |path: &String| is_installed(path);
        since.renewal().is_none()
            && Stamp { tree: tree.clone(), ..stamp } == self.stamp()
            && !copied_paths(&self.session.settings).any(is_copied)
    }

    /// Whatever the workspace has that git does not track.
    fn untracked(&self) -> impl Iterator<Item = &String> {
        let files = &self.workspace.files;
        files.ignored.iter().chain(&files.left_out).filter(|path| *path != FOLDER)
    }

    pub(super) fn installed(&self) -> Vec<String> {
        let clones = &self.session.settings.clone;
        let is_clone = |path: &&String| clones.iter().any(|clone| clone.dest == **path);
        self.untracked().filter(|path| is_installed(path) && !is_clone(path)).cloned().collect()
    }

    /// `paths` in the workspace, and its Python.
    pub(super) fn on_disk<'p>(&self, paths: impl IntoIterator<Item = &'p String>) -> Vec<PathBuf> {
        let paths = paths.into_iter().map(|path| self.workspace.root().join(os_path(path)));
        paths.chain(self.python.iter().map(|python| python.dir.clone())).collect()
    }

    fn remove(&mut self, paths: &[String]) -> Result<()> {
        let root = Dir::open(self.workspace.root())?;
        for path in paths {
            root.remove_all(os_path(path))?;
            self.workspace.files.ignored.remove(path);
            if !self.copies.placed().contains(path) {
                self.workspace.files.left_out.remove(path);
            }
        }
        Ok(())
    }

    pub(super) fn remove_dependencies(&mut self) -> Result<()> {
        Stamp::remove(self.workspace.home())?;
        Python::remove(self.workspace.home())?;
        self.remove(&self.installed())
    }

    pub(super) fn reset_dependencies(&mut self) -> Result<()> {
        self.remove_dependencies()?;
        self.setup.agent_touched_dependencies = false;
        self.copy_in().map(drop)
    }

    /// Runs `setup` again, if what it left no longer stands for the tree that the workspace holds.
    pub(super) fn install(
        &mut self,
        visitor: Visitor,
        log: impl FnOnce() -> Result<StepFiles>,
    ) -> Result<Installed> {
        if self.command().is_empty() {
            return Ok(Installed::default());
        }
        let (last, files) = (&self.setup, &self.workspace.files);
        let since = SinceSetup {
            command: self.command(),
            changed: &files.git.changed_paths(&last.tree, files.tree())?,
            agent_has_worked: last.agent_has_worked,
            agent_touched_dependencies: last.agent_touched_dependencies,
            has_built: last.has_built,
        };
        match since.renewal() {
            None if !last.has_failed => return Ok(Installed::default()),
            Some(Renewal::Install) => self.reset_dependencies()?,
            _ => {}
        }
        let caches = &self.session.settings.workspace.cache;
        let cached = PathSet::new(caches).unwrap_or_default();
        let has_cache =
            |path: &str| cached.contains(path) || caches.iter().any(|it| it.starts_with(path));
        let built: Vec<_> = self.built().filter(|path| !has_cache(path)).cloned().collect();
        self.remove(&built)?;
        let installed = self.set_up(&log()?)?;
        self.ignored.provide(&self.workspace.files, caches);
        self.workspace.receive(visitor)?;
        Ok(installed)
    }

    fn built(&self) -> impl Iterator<Item = &String> {
        self.untracked().filter(|path| is_built(path) && !self.copies.placed().contains(path))
    }

    pub(super) fn set_up(&mut self, log: &StepFiles) -> Result<Installed> {
        let tree = self.workspace.files.tree().clone();
        self.setup = LastSetup { tree: tree.clone(), ..LastSetup::default() };
        let mut installed = Installed::default();
        if self.command().is_empty() {
            return self.stamp().write(self.workspace.home()).map(|()| installed);
        }
        Stamp::remove(self.workspace.home())?;
        self.workspace.receive(Visitor::Command)?;
        installed.failure = loop {
            let ran = self.session.shell(self.command(), &self.site()?, log, &mut |_| {})?;
            let has_failed = ran.0 != Exit::Code(0);
            let linked = if has_failed { self.beside.link_missed(&ran.1)? } else { Vec::new() };
            if linked.is_empty() {
                break has_failed.then_some(ran);
            }
            installed.notes.push(linked_note(&linked));
        };

        // What it made is needed, but is no part of the work; what it changed goes back.
        let Written { mut paths, added, .. } = self.workspace.files.written(&|_| false)?;
        self.workspace.files.leave_out(&added)?;
        paths.retain(|path| !self.workspace.files.left_out.contains(path));
        if !paths.is_empty() {
            self.workspace.restore(&tree)?;
            installed.notes.push(format!("setup changed {}; that was undone", listed(&paths)));
        }
        if self.workspace.repository.base() == &tree {
            self.rewritten_on_base = Some(paths);
        } else if let Some(why) =
            self.rewritten_on_base.as_ref().and_then(|it| left_stale(&paths, it))
        {
            installed.failure.get_or_insert((Exit::Code(1), why));
        }
        self.leave_out_installed_folders(&added)?;
        let (root, checkout) = (self.workspace.root(), &self.session.repo.root);
        let Found { has_copy, links } = inspect(&self.on_disk(self.untracked()), root, checkout);
        match links_into_the_checkout(&links) {
            Ok(note) => installed.notes.extend(note),
            Err(why) => drop(installed.failure.get_or_insert((Exit::Code(1), why))),
        }
        let package = read_file(&root.join(&self.folder).join("package.json"));
        self.setup = LastSetup {
            has_failed: installed.failure.is_some(),
            has_built: has_copy
                || generates(self.command(), &package.unwrap_or_default())
                || self.built().next().is_some(),
            empty_folders: empty_folders(&self.workspace.files.git)?,
            tree,
            ..LastSetup::default()
        };
        if installed.failure.is_none() {
            self.workspace.repository.remember();
            self.stamp().write(self.workspace.home())?;
        }
        Ok(installed)
    }

    /// So that what is later written into a `.venv` that git does not ignore is no work either.
    fn leave_out_installed_folders(&mut self, made: &[String]) -> Result<()> {
        let files = &mut self.workspace.files;
        if made.iter().any(|path| is_installed(path)) {
            let untracked = files.git.files(["--others", "--directory", "--exclude-standard"])?;
            for folder in untracked.iter().filter(|path| path.ends_with('/') && is_installed(path))
            {
                files.left_out.retain(|path| !path.starts_with(folder));
                files.ignored.retain(|path| !path.starts_with(folder));
                files.left_out.insert(folder.trim_end_matches('/').into());
            }
        }
        Ok(())
    }
}
