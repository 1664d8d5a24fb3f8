//! A workspace with all that its steps need beside the tree: copies, links, a Python of its own,
//! and what `setup` installs and builds.

use std::path::Path;

use loope_core::git::{CommitId, TreeId};
use loope_core::host::{Dependencies, Files};
use loope_core::proof::{copied_paths, local_rules};
use loope_core::step::{linked_note, setup_failure};
use loope_core::workspace::python::{installs_everything, marks_a_project, version_files};
use loope_store::dir::Dir;
use loope_store::steps::StepFiles;

use crate::error::{Error, Result};
use crate::session::Session;
use crate::system::Site;
use crate::workspace::{
    BUILDS, Beside, Cleared, Copies, IgnoredFiles, Pool, Python, Routes, Stamp, Workspace,
    fingerprint, named_outside,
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
    pub(super) session: &'a Session<'a>,
    pub(super) folder: String,
    pub(super) copies: Copies,
    routes: Routes,
    pub(super) python: Option<Python>,
    /// With no `setup` to write them, the user's editable install needs the checkout's.
    version_files: Vec<String>,
    /// The tracked files that `setup` rewrites on the base too, once that is known.
    pub(super) rewritten_on_base: Option<Vec<String>>,
    /// Files beside the project that changed during a turn.
    edited_beside: Vec<String>,
    pub(super) beside: Beside,
    pub(super) ignored: IgnoredFiles,
    pub(super) setup: LastSetup,
    /// The fingerprint of the dependencies when the turn in flight began.
    before_turn: u64,
    pub(super) workspace: Workspace,
}

/// What `setup` left when it last ran, and what has happened since.
#[derive(Default)]
pub(super) struct LastSetup {
    pub(super) tree: TreeId,
    pub(super) has_failed: bool,
    pub(super) has_built: bool,
    pub(super) empty_folders: Vec<String>,
    pub(super) agent_has_worked: bool,
    pub(super) agent_touched_dependencies: bool,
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
        let workspace = work.pool.take(&work.head, tree, caches, settings.fresh, notes)?;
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

    pub(super) fn command(&self) -> &'a str {
        self.session.settings.workspace.setup.as_deref().unwrap_or_default()
    }

    /// Brings in what is missing of `copy`, the agents' ignored rules and the Python.
    pub(super) fn copy_in(&mut self) -> Result<Vec<String>> {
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

    pub(super) fn site(&self) -> Result<Site> {
        let (env, workspace) = (&self.session.repo.env, &self.workspace);
        let mut variables = self.routes.variables(env, workspace.home().path());
        if let Some(python) = &self.python {
            let moved =
                variables.iter().find(|(name, _)| name == "PATH").map(|(_, path)| path.clone());
            let path = moved.or(env.var("PATH")).unwrap_or_default();
            variables.extend(python.variables(&path, &self.routes, self.command()));
        }
        let python = self.python.iter().map(|python| python.dir.clone());
        let builds = workspace.home().path().join(BUILDS);
        let has_builds = variables.iter().any(|(_, value)| Path::new(value).starts_with(&builds));
        let own = [workspace.root().into(), workspace.root().join(".git")].into_iter();
        let writable = own.chain(python).chain(has_builds.then_some(builds)).collect();
        Ok(Site {
            writable,
            ..Site::new(workspace.root(), &self.folder, workspace.number(), variables)?
        })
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
