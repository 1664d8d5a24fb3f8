//! A workspace with all that its steps need beside the tree: copies, links, a Python of its own,
//! and what `setup` installs and builds.

use std::path::PathBuf;

use loope_core::git::{CommitId, TreeId};
use loope_core::host::{Dependencies, Exit, Files, Installed, Visitor};
use loope_core::proof::{copied_paths, local_rules};
use loope_core::step::{linked_note, links_into_the_checkout, setup_failure};
use loope_core::text::paths::{PathSet, listed};
use loope_core::workspace::dependencies::{
    Renewal, SinceSetup, generates, is_built, is_installed, left_stale,
};
use loope_core::workspace::python::{installs_everything, marks_a_project, version_files};
use loope_store::dir::Dir;
use loope_store::steps::StepFiles;
use loope_store::store::FOLDER;

use crate::error::{Error, Result};
use crate::git::{Written, os_path};
use crate::session::{Session, Site};
use crate::system::read_file;
use crate::workspace::{
    Beside, Cleared, Copies, Found, IgnoredFiles, Pool, Python, Routes, Stamp, Workspace,
    empty_folders, fingerprint, inspect, named_outside,
};

const MOST_NAMED: usize = 20;

/// The run or loop that a host works for.
pub(crate) struct Work {
    /// Its own folder in `.loope/`.
    pub(crate) home: Dir,
    /// Names the refs that keep its trees alive.
    pub(crate) key: String,
    /// The commit that a workspace's HEAD is at.
    pub(crate) head: CommitId,
    /// Where steps work, relative to the project's top.
    pub(crate) folder: String,
    /// Where `setup` logs.
    pub(crate) files: Files,
    pub(crate) pool: Pool,
}

/// The copies go before the workspace is given back.
pub(super) struct Furnished<'a> {
    session: &'a Session<'a>,
    folder: String,
    copies: Copies,
    routes: Routes,
    python: Option<Python>,
    /// With no `setup` to write them, the user's editable install needs the checkout's.
    version_files: Vec<String>,
    /// The tracked files that `setup` rewrites on the base too, once that is known.
    rewritten_on_base: Option<Vec<String>>,
    /// Files beside the project that changed during a turn.
    edited_beside: Vec<String>,
    pub(super) beside: Beside,
    ignored: IgnoredFiles,
    setup: LastSetup,
    /// The fingerprint of the dependencies when the turn in flight began.
    before_turn: u64,
    pub(super) workspace: Workspace,
}

/// What `setup` left when it last ran, and what has happened since.
#[derive(Default)]
struct LastSetup {
    tree: TreeId,
    has_failed: bool,
    has_built: bool,
    empty_folders: Vec<String>,
    agent_has_worked: bool,
    agent_touched_dependencies: bool,
}

impl<'a> Furnished<'a> {
    /// Takes a workspace, fills it and runs `setup`. What the user should know goes into `notes`.
    pub(super) fn take(
        session: &'a Session<'a>,
        work: &Work,
        tree: &TreeId,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let Session { repo, settings, cancel, .. } = session;
        let caches = &settings.workspace.cache;
        let workspace = work.pool.take(&work.head, tree, caches, settings.fresh)?;
        let (root, tracked) = (workspace.root(), workspace.files.git.files(["--cached"])?);
        let mut beside = Beside::new(root, &repo.root)?;
        let linked =
            beside.link(named_outside((root, &tracked), &repo.root, &work.folder, settings))?;
        notes.extend(linked.first().map(|_| linked_note(&linked)));
        let uses_python =
            repo.env.var("VIRTUAL_ENV").is_some() || tracked.iter().any(|it| marks_a_project(it));
        let python = (uses_python && !settings.dry_run)
            .then(|| Python::find(&repo.env, &repo.root, workspace.home()));
        let mut this = Self {
            session,
            folder: work.folder.clone(),
            copies: Copies::new(root)?,
            routes: Routes::new(repo, root),
            python: python.flatten(),
            version_files: match settings.workspace.setup {
                None => tracked.iter().flat_map(|path| version_files(path)).collect(),
                Some(_) => Vec::new(),
            },
            rewritten_on_base: None,
            edited_beside: Vec::new(),
            beside,
            ignored: IgnoredFiles::new(&workspace.files, caches, &[])?,
            setup: LastSetup { tree: tree.clone(), ..LastSetup::default() },
            before_turn: 0,
            workspace,
        };
        if !this.is_as_installed(tree) {
            this.remove_dependencies()?;
        }
        notes.extend(this.copy_in()?);
        let copied = this.copies.placed().to_vec();
        for reference in &settings.clone {
            this.copies.clone_reference(repo, reference, &this.workspace.aside()?, cancel)?;
        }
        this.workspace.files.left_out.extend(this.copies.placed().iter().cloned());
        let installed = this.set_up(&StepFiles::make(&work.home, &work.files.of("setup"))?)?;
        notes.extend(installed.notes);
        // On any tree but the base, the work may be at fault, and the checks will say so.
        if let Some(ran) = installed.failure.filter(|_| this.workspace.repository.base() == tree)
            && let Some(failure) = setup_failure(this.command(), ran, settings)
        {
            return Err(Error::refused(failure, "correct `setup` in loope.toml"));
        }
        this.ignored = IgnoredFiles::new(&this.workspace.files, caches, &copied)?;
        Ok(this)
    }

    fn command(&self) -> &'a str {
        self.session.settings.workspace.setup.as_deref().unwrap_or_default()
    }

    fn stamp(&self) -> Stamp {
        let python = self.python.as_ref().map(|python| python.user.executable.clone());
        let setup = self.session.settings.workspace.setup.clone();
        Stamp { tree: self.setup.tree.clone(), setup, python }
    }

    /// Whether the dependencies that an earlier holder left may stand for those of `tree`.
    fn is_as_installed(&self, tree: &TreeId) -> bool {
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

    /// Brings in what is missing of `copy`, the agents' ignored rules and the Python.
    fn copy_in(&mut self) -> Result<Vec<String>> {
        let (Session { repo, settings, .. }, mut notes) = (self.session, Vec::new());
        for path in copied_paths(settings) {
            if !self.copies.copy(&self.routes, path)? {
                notes
                    .push(format!("workspace.copy names {path}, which the checkout does not have"));
            }
        }
        let mut rules = local_rules(&self.folder, settings);
        rules.extend_from_slice(&self.version_files);
        rules.retain(|path| repo.root.join(path).symlink_metadata().is_ok());
        if !rules.is_empty() {
            let rules = rules.iter().map(|path| format!(":(literal){path}"));
            let ignored = ["--others", "--ignored", "--exclude-standard", "--"].map(String::from);
            for path in repo.git().files(ignored.into_iter().chain(rules))? {
                self.copies.copy(&self.routes, path.trim_end_matches('/'))?;
            }
        }
        if let Some(python) = &self.python {
            python.build(&repo.env, self.workspace.home(), &self.routes, self.command())?;
        }
        Ok(notes)
    }

    /// Whatever the workspace has that git does not track.
    fn untracked(&self) -> impl Iterator<Item = &String> {
        let files = &self.workspace.files;
        files.ignored.iter().chain(&files.left_out).filter(|path| *path != FOLDER)
    }

    fn installed(&self) -> Vec<String> {
        let clones = &self.session.settings.clone;
        let is_clone = |path: &&String| clones.iter().any(|clone| clone.dest == **path);
        self.untracked().filter(|path| is_installed(path) && !is_clone(path)).cloned().collect()
    }

    /// `paths` in the workspace, and its Python.
    fn on_disk<'p>(&self, paths: impl IntoIterator<Item = &'p String>) -> Vec<PathBuf> {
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

    fn remove_dependencies(&mut self) -> Result<()> {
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

    fn set_up(&mut self, log: &StepFiles) -> Result<Installed> {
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

    pub(super) fn site(&self) -> Result<Site> {
        let (env, workspace) = (&self.session.repo.env, &self.workspace);
        let mut variables = self.routes.variables(env, workspace.home().path());
        if let Some(python) = &self.python {
            let moved =
                variables.iter().find(|(name, _)| name == "PATH").map(|(_, path)| path.clone());
            let path = moved.or(env.var("PATH")).unwrap_or_default();
            variables.extend(python.variables(&path, &self.routes, self.command()));
        }
        Site::new(workspace.root(), &self.folder, workspace.number(), variables)
    }

    pub(super) fn clear_ignored(&mut self) -> Result<Cleared> {
        self.ignored.clear(&mut self.workspace.files)
    }

    pub(super) fn begin_turn(&mut self) -> Result<()> {
        self.before_turn = fingerprint(&self.on_disk(&self.installed()));
        Stamp::remove(self.workspace.home())
    }

    /// Once the turn's tree is recorded, and its ignored files are cleared.
    pub(super) fn end_turn(&mut self) -> Result<()> {
        let is_touched = fingerprint(&self.on_disk(&self.installed())) != self.before_turn;
        self.setup.agent_has_worked = true;
        self.setup.agent_touched_dependencies |= is_touched;
        match self.setup.agent_touched_dependencies || self.setup.has_failed {
            true => Ok(()),
            false => self.stamp().write(self.workspace.home()),
        }
    }

    /// Names the files beside the project that changed since `since_ms`.
    pub(super) fn edited_beside(&mut self, since_ms: u64) -> Vec<String> {
        let edited = self.beside.edited_since(since_ms);
        self.edited_beside.extend(edited.iter().take(MOST_NAMED).cloned());
        edited
    }

    /// Once the turn's tree is pinned.
    pub(super) fn settle(&mut self) -> Result<()> {
        self.workspace.insure(None)?;
        self.workspace.settle(&self.setup.empty_folders)
    }

    pub(super) fn dependencies(&self) -> Dependencies {
        let is_copied = |path: &String| self.copies.placed().contains(path);
        let (copied, cached): (_, Vec<_>) = self.installed().into_iter().partition(is_copied);
        let has_own =
            installs_everything(self.command()) || cached.iter().any(|it| it.contains("venv"));
        let python = self.python.as_ref().filter(|_| !has_own);
        Dependencies {
            copied,
            cached,
            python: python.map(|python| python.user.executable.clone()),
            edited_beside: self.edited_beside.clone(),
            beside: self.beside.linked.clone(),
            touched: self.setup.agent_touched_dependencies,
        }
    }
}
