//! The handle of a workspace: its tracked files, and the turns that are taken in it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use loope_core::git::TreeId;
use loope_core::host::{
    Edits, Files, Ignored, Listen, OpenedWorkspace, Output, PlaceHandle, Port, Sited, Undone,
    Visitor, WorkspaceHandle,
};
use loope_core::only_copy::{
    AgentsGit, IGNORED, Left, Pins, REFUSED, SUBMODULES, Shelved, TurnNote,
};
use loope_core::suite::Results;
use loope_core::workspace::python::{STAMPS_OF_A_BUILD, marks_a_project, version_files};
use loope_core::workspace::redirect::against_hard_links;
use loope_store::steps::StepFiles;

use super::commands::CommandRunner;
use super::owner::Owner;
use crate::error::{Error, Result};
use crate::session::Session;
use crate::system::Site;
use crate::workspace::{
    BUILDS, Beside, Copies, IgnoredFiles, Python, Routes, Workspace, edited_since, keep_ignored,
    named_outside,
};

/// The kernel stamps files with a clock that lags by up to one of its ticks.
pub(super) const FILE_CLOCK_LAG_MS: u64 = 10;

pub(crate) struct RealWorkspace<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) owner: Owner,
    commands: CommandRunner,
    /// Its `LOOPE_SLOT`.
    pub(super) slot: usize,
    /// What its commands get on top of the variables that lead them here.
    pub(super) more_variables: Vec<(String, String)>,
    has_python_packages: bool,
    /// Whether files were removed that the build of a Python package may have written.
    pub(super) has_lost_a_build: bool,
    /// What lay beside the tree when the turn began, such as a `.venv` that `setup` made.
    ignored_before_the_turn: BTreeSet<String>,
    pub(super) routes: Routes,
    pub(super) python: Option<Python>,
    /// Files such as `_version.py`, which the user's editable install wrote into the checkout. With
    /// no `setup` to write them here, they are copied.
    pub(super) version_files: Vec<String>,
    pub(super) beside: Beside,
    /// `None` until `setup` has had its chance to add some.
    pub(super) ignored: Option<IgnoredFiles>,
    /// The paths in each copy of a build, by the copy's name.
    pub(super) saved_builds: BTreeMap<String, Vec<String>>,
    /// Declared before the workspace, so that the copies are removed before it is given back.
    pub(super) copies: Copies,
    pub(super) workspace: Workspace,
}

impl<'a> RealWorkspace<'a> {
    pub(super) fn open(
        session: &'a Session<'a>,
        owner: Owner,
        tree: &TreeId,
    ) -> Result<OpenedWorkspace<Self>> {
        let Session { repo, settings, .. } = session;
        let mut notes = Vec::new();
        let caches = &settings.workspace.cache;
        let (workspace, tracked) =
            owner.pool.take(&owner.head, tree, caches, settings.fresh, &mut notes)?;
        let root = workspace.root();

        let mut beside = Beside::new(root, &repo.root)?;
        let outside = named_outside((root, &tracked), &repo.root, &owner.folder, settings);
        let linked = beside.link(outside)?;
        let version_files = match settings.workspace.setup {
            None => tracked.iter().flat_map(|path| version_files(path)).collect(),
            Some(_) => Vec::new(),
        };
        let has_python_packages = tracked.iter().any(|path| marks_a_project(path));
        let builds = workspace.home().path().join(BUILDS);
        let handle = Self {
            session,
            owner,
            commands: CommandRunner::default(),
            slot: workspace.number(),
            more_variables: against_hard_links(&tracked, &builds.to_string_lossy()),
            has_python_packages,
            has_lost_a_build: true,
            ignored_before_the_turn: BTreeSet::new(),
            routes: Routes::new(repo, root),
            python: find_python(session, &workspace, has_python_packages),
            version_files,
            beside,
            ignored: None,
            saved_builds: BTreeMap::new(),
            copies: Copies::new(root)?,
            workspace,
        };
        let base = handle.workspace.repository.base().clone();
        Ok(OpenedWorkspace { base, is_warm: handle.workspace.warm, linked, notes, handle })
    }

    /// The `setup` command; empty if there is none.
    pub(super) fn setup_command(&self) -> &'a str {
        self.session.settings.workspace.setup.as_deref().unwrap_or_default()
    }

    /// The variables that make tools use the workspace where they would have used the checkout.
    fn variables(&self) -> Vec<(String, String)> {
        let env = &self.session.repo.env;
        let mut variables = self.routes.variables(env, self.workspace.home().path());
        if let Some(python) = &self.python {
            let rerouted = variables.iter().find(|(name, _)| name == "PATH");
            let path = rerouted.map(|(_, path)| path.clone()).or(env.var("PATH"));
            let path = path.unwrap_or_default();
            variables.extend(python.variables(&path, &self.routes, self.setup_command()));
        }
        variables.extend_from_slice(&self.more_variables);
        variables
    }

    /// What a confined step with these `variables` may write.
    fn writable(&self, variables: &[(String, String)]) -> Vec<PathBuf> {
        let root = self.workspace.root();
        let mut paths = vec![root.into(), root.join(".git")];
        paths.extend(self.python.iter().map(|python| python.dir.clone()));
        let builds = self.workspace.home().path().join(BUILDS);
        if variables.iter().any(|(_, value)| Path::new(value).starts_with(&builds)) {
            paths.push(builds);
        }
        paths
    }

    pub(super) fn current_site(&self) -> Result<Site> {
        let variables = self.variables();
        let writable = self.writable(&variables);
        let site = Site::new(self.workspace.root(), &self.owner.folder, self.slot, variables)?;
        let push_guard = self.workspace.repository.push_guard.clone();
        let slot = self.workspace.home().path().to_owned();
        Ok(Site { writable, push_guard, slot, homes: self.owner.pool.homes(), ..site })
    }

    /// Saves the small ignored files that a turn made among its `files`, with secrets masked. Those
    /// that are `safe` in a tree need no copy. Returns how the copies are named, if there are any.
    fn save_ignored(&self, files: &StepFiles, safe: &BTreeSet<PathBuf>) -> Result<Option<String>> {
        let Some(ignored) = &self.ignored else { return Ok(None) };
        let mut names = None;
        for (path, bytes) in ignored.small_strays(&self.workspace.files, safe)? {
            match keep_ignored(&path, &bytes, files, &self.session.repo.secrets) {
                Ok(()) => names = Some(files.name(&files.kept_name(IGNORED, "*"))),
                Err(error) if error.is_disk_full() => return Err(error),
                Err(error) => self.session.warn(format!("an ignored file was not kept: {error}")),
            }
        }
        Ok(names)
    }
}

/// The workspace's own Python, if the project uses Python at all.
fn find_python(session: &Session, workspace: &Workspace, has_packages: bool) -> Option<Python> {
    let repo = session.repo;
    let uses_python = has_packages || repo.env.var("VIRTUAL_ENV").is_some();
    if !uses_python || session.settings.dry_run {
        return None;
    }
    Python::find(&repo.env, &repo.root, workspace.home())
}

impl Port for RealWorkspace<'_> {
    type Error = Error;
}

impl Sited for RealWorkspace<'_> {
    type Site = Site;
}

impl PlaceHandle for RealWorkspace<'_> {
    fn tree(&self) -> &TreeId {
        self.workspace.files.tree()
    }

    fn slot(&self) -> usize {
        self.slot
    }

    fn site(&mut self) -> Result<Site> {
        self.current_site()
    }

    fn run(
        &mut self,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Result<(Output, Results)> {
        let site = self.site()?;
        self.commands.run(self.session, &self.owner, site, command, files, listen)
    }

    fn clone_references(&mut self) -> Result<()> {
        let Session { repo, settings, cancel, .. } = self.session;
        for reference in &settings.clone {
            self.copies.clone_reference(repo, reference, &self.workspace.aside()?, cancel)?;
        }
        self.workspace.files.left_out.extend(self.copies.placed().iter().cloned());
        Ok(())
    }
}

impl AgentsGit<Error> for RealWorkspace<'_> {
    fn left(&mut self, files: &TreeId) -> Result<Vec<Left>> {
        self.workspace.agents_commits(self.session.repo, &self.owner.key).left(files)
    }

    fn pins(&mut self) -> Result<Pins> {
        self.workspace.agents_commits(self.session.repo, &self.owner.key).pins()
    }

    fn save(&mut self, entry: &Shelved) -> Result<()> {
        self.workspace.agents_commits(self.session.repo, &self.owner.key).save(entry)
    }
}

impl WorkspaceHandle for RealWorkspace<'_> {
    fn show(&mut self, tree: &TreeId) -> Result<()> {
        self.workspace.restore(tree)
    }

    fn receive(&mut self, visitor: Visitor) -> Result<()> {
        if std::mem::take(&mut self.has_lost_a_build) && self.has_python_packages {
            self.workspace.touch(&STAMPS_OF_A_BUILD)?;
        }
        self.workspace.receive(visitor)
    }

    fn undo(&mut self, keep: &dyn Fn(&str) -> bool) -> Result<Undone> {
        let undone = self.workspace.undo(keep)?;
        // Should a gc have taken it, the check is run again, and the journal never names that tree.
        if let Some(kept) = &undone.kept {
            let Owner { key, head, .. } = &self.owner;
            self.session.repo.git().pin_trial(key, head, &mut || Ok(kept.clone()))?;
        }
        Ok(undone)
    }

    fn clear_ignored(&mut self) -> Result<Ignored> {
        let Some(ignored) = &self.ignored else { return Ok(Ignored::default()) };
        let cleared = ignored.clear(&mut self.workspace.files)?;
        self.has_lost_a_build |= !cleared.made.is_empty();
        Ok(cleared)
    }

    fn begin_turn(&mut self, pin: &str, note: &mut TurnNote) -> Result<()> {
        let caches = &self.session.settings.workspace.cache;
        self.ignored_before_the_turn.clone_from(&self.workspace.files.ignored);
        let spared = self.ignored.as_ref().map(|ignored| ignored.spared(caches));
        self.workspace.begin_turn((&self.owner.key, pin), note, spared)
    }

    fn end_turn(&mut self, files: &Files, has_answered: bool) -> Result<Edits> {
        let files = self.owner.step_files(files)?;
        let before = self.tree().clone();
        let repo = self.session.repo;
        self.workspace.agents_commits(repo, &self.owner.key).commit_in_added_worktrees()?;
        let snapshot = self.workspace.snapshot_of_a_turn()?;
        let build_folders = &self.workspace.files.build_folders - &self.ignored_before_the_turn;
        let mut submodules = self.workspace.set_aside_refs_of_submodules(&files)?;
        submodules.extend_from_slice(&self.workspace.files.edited_submodules);
        submodules.sort();
        submodules.dedup();
        let refused = self.workspace.files.refused.iter().map(ToString::to_string).collect();
        self.workspace.keep_the_unsaved(&files, &repo.secrets)?;
        let ignored_kept_as = self.save_ignored(&files, &snapshot.untouched())?;

        let moved = self.workspace.pin_and_tidy(repo, &snapshot, &before, has_answered)?;
        let ignored = self.clear_ignored()?;
        if let Some(moved) = &moved {
            self.workspace.restore(&moved.tree)?;
        }
        let path_of = |name: &str| files.dir.path().join(files.name(name)).display().to_string();
        Ok(Edits {
            tree: self.tree().clone(),
            moved_back_from: moved.map(|moved| moved.from),
            ignored,
            ignored_kept_as,
            build_folders,
            untracked: snapshot.departures.said,
            submodules,
            submodules_kept_in: path_of(SUBMODULES),
            refused,
            refused_kept_as: path_of(&files.kept_name(REFUSED, "*")),
        })
    }

    fn settle(&mut self) -> Result<()> {
        self.workspace.settle()
    }

    fn wipe(&mut self) -> Result<()> {
        self.workspace.wipe()
    }

    fn edited_in_checkout(&self, since_ms: u64) -> Result<Vec<String>> {
        edited_since(self.session.repo, since_ms.saturating_sub(FILE_CLOCK_LAG_MS))
    }
}
