//! Running `setup` in a workspace, at first and whenever what it left is stale.

use super::links;
use super::staleness::{self, LastSetup, Renewal};
use super::supplies::Supplies;
use crate::git::TreeId;
use crate::host::{
    Dependencies, Exit, Files, Output, SetupHandle, Stamp, Trees, Visitor, WorkspaceHandle,
    exit_text,
};
use crate::text::paths::listed;
use crate::text::{one_line, tail};
use crate::workspace::dependencies::is_installed;
use crate::workspace::python::installs_everything;

const LONGEST_QUOTE: usize = 400;

/// What came of bringing a workspace's dependencies and build up to its tree.
#[derive(Clone, Debug, Default)]
pub(crate) struct Installed {
    /// How `setup` ended and what it said, if it failed.
    pub failure: Option<Output>,
    pub notes: Vec<String>,
}

impl Installed {
    /// `setup` exited with 0, but left the workspace unfit for the checks.
    fn fail(&mut self, why: String) {
        self.failure.get_or_insert(Output { exit: Exit::Code(1), excerpt: why });
    }
}

/// What is known of the untracked files in one workspace.
pub(super) struct Setup {
    supplies: Supplies,
    /// The tree of the commit that the work builds on.
    base: TreeId,
    last: LastSetup,
    /// The tracked files that `setup` rewrites on the base too, once it has run there.
    rewritten_on_base: Option<Vec<String>>,
}

impl Setup {
    pub(super) fn new(supplies: Supplies, base: TreeId) -> Self {
        Self { supplies, base, last: LastSetup::default(), rewritten_on_base: None }
    }

    /// Fills a workspace that has just been opened, and runs `setup` there.
    pub(super) fn fill<W: WorkspaceHandle + SetupHandle>(
        &mut self,
        trees: &mut impl Trees,
        workspace: &mut W,
    ) -> Result<Installed, W::Error> {
        self.last.tree = workspace.tree().clone();
        if !self.may_take_over(trees, workspace) {
            remove_dependencies(workspace)?;
        }
        let mut notes = self.copy_in(workspace)?;
        workspace.clone_references()?;
        let installed = self.run(workspace, &self.supplies.logs.clone())?;
        notes.extend(installed.notes);
        Ok(Installed { failure: installed.failure, notes })
    }

    /// Runs `setup` again, if what it left no longer stands for the workspace's tree.
    pub(super) fn renew<W: WorkspaceHandle + SetupHandle>(
        &mut self,
        trees: &mut impl Trees<Error = W::Error>,
        workspace: &mut W,
        files: &Files,
    ) -> Result<Installed, W::Error> {
        let command = self.supplies.command();
        if command.is_empty() {
            return Ok(Installed::default());
        }
        let changed = trees.changed_paths(&self.last.tree, workspace.tree())?;
        match self.last.renewal(command, &changed) {
            None => return Ok(Installed::default()),
            Some(Renewal::Install) => self.reset_dependencies(workspace)?,
            Some(Renewal::Build) => {}
        }
        let stale = staleness::stale_build(workspace.untracked(), &self.supplies.caches);
        workspace.remove(&stale)?;
        self.run(workspace, files)
    }

    /// Takes out all dependencies, and with them whatever an agent has put there.
    pub(super) fn reset_dependencies<W: SetupHandle>(
        &mut self,
        workspace: &mut W,
    ) -> Result<(), W::Error> {
        remove_dependencies(workspace)?;
        self.last.agent_touched_dependencies = false;
        self.copy_in(workspace)?;
        Ok(())
    }

    /// Returns the dependencies' fingerprint, for [`end_turn`](Self::end_turn). The stamp goes, since
    /// a turn that is killed may have touched them.
    pub(super) fn begin_turn<W: SetupHandle>(&self, workspace: &mut W) -> Result<u64, W::Error> {
        let fingerprint = workspace.fingerprint(&installed_in(workspace));
        workspace.write_stamp(None)?;
        Ok(fingerprint)
    }

    pub(super) fn end_turn<W: SetupHandle>(
        &mut self,
        workspace: &mut W,
        fingerprint_before: u64,
    ) -> Result<(), W::Error> {
        self.last.agent_has_worked = true;
        if workspace.fingerprint(&installed_in(workspace)) != fingerprint_before {
            self.last.agent_touched_dependencies = true;
        }
        if self.last.are_dependencies_sound() {
            workspace.write_stamp(Some(&self.stamp(workspace)))?;
        }
        Ok(())
    }

    /// Where the dependencies in `workspace` came from.
    pub(super) fn dependencies(&self, workspace: &impl SetupHandle) -> Dependencies {
        let cached = only_installed(workspace.untracked());
        let has_own_python = installs_everything(self.supplies.command())
            || cached.iter().any(|path| path.contains("venv"));
        Dependencies {
            copied: only_installed(workspace.copied()),
            cached,
            python: if has_own_python { None } else { workspace.python() },
            beside: workspace.linked(),
            edited_beside: Vec::new(),
            touched: self.last.agent_touched_dependencies,
        }
    }

    /// Says how `setup` failed, if it did on the base. On any other tree the work may be at fault,
    /// and the checks will say so.
    pub(super) fn failure_on_base(&self, installed: &Installed) -> Option<String> {
        if self.last.tree != self.base {
            return None;
        }
        let output = installed.failure.as_ref()?;
        let ending = exit_text(output.exit, self.supplies.timeout, self.supplies.idle_timeout);
        let said = one_line(tail(&output.excerpt, LONGEST_QUOTE), LONGEST_QUOTE);
        Some(format!("the setup command `{}` failed ({ending}): {said}", self.supplies.command()))
    }

    fn stamp(&self, workspace: &impl SetupHandle) -> Stamp {
        Stamp {
            tree: self.last.tree.clone(),
            setup: self.supplies.setup.clone(),
            python: workspace.python(),
        }
    }

    fn may_take_over(&self, trees: &mut impl Trees, workspace: &impl SetupHandle) -> bool {
        let Some(left) = workspace.read_stamp() else { return false };
        let wants = self.stamp(workspace);
        // `git gc` may have removed the earlier run's tree.
        let Ok(changed) = trees.changed_paths(&left.tree, &wants.tree) else { return false };
        staleness::may_take_over(&left, &wants, &changed, &self.supplies)
    }

    /// Returns a note on each path in `copy` that does not exist.
    fn copy_in<W: SetupHandle>(&self, workspace: &mut W) -> Result<Vec<String>, W::Error> {
        let missing = workspace.copy_in(&self.supplies.copies, &self.supplies.ignored_rules)?;
        let note = |path| format!("workspace.copy names {path}, which the checkout does not have");
        Ok(missing.iter().map(note).collect())
    }

    fn run<W: WorkspaceHandle + SetupHandle>(
        &mut self,
        workspace: &mut W,
        files: &Files,
    ) -> Result<Installed, W::Error> {
        self.last = LastSetup { tree: workspace.tree().clone(), ..LastSetup::default() };
        let mut installed = Installed::default();
        if !self.supplies.command().is_empty() {
            workspace.write_stamp(None)?;
            workspace.receive(Visitor::Command)?;
            installed = run_with_links(workspace, self.supplies.command(), files)?;
            self.judge_what_it_left(workspace, &mut installed)?;
        }
        self.last.has_failed = installed.failure.is_some();
        if self.last.are_dependencies_sound() {
            workspace.write_stamp(Some(&self.stamp(workspace)))?;
        }
        workspace.spare_ignored()?;
        Ok(installed)
    }

    fn judge_what_it_left<W: SetupHandle>(
        &mut self,
        workspace: &mut W,
        installed: &mut Installed,
    ) -> Result<(), W::Error> {
        let left = workspace.tidy_after_setup()?;
        if !left.rewritten.is_empty() {
            let paths = listed(&left.rewritten);
            installed.notes.push(format!("setup changed {paths}; that was undone"));
        }
        if self.last.tree == self.base {
            self.rewritten_on_base = Some(left.rewritten.clone());
        } else if let Some(on_base) = &self.rewritten_on_base
            && let Some(why) = staleness::uncommitted_output(&left.rewritten, on_base)
        {
            installed.fail(why);
        }
        match links::link_to_the_source(&left.links) {
            Some(why) => installed.fail(why),
            None => installed.notes.extend(links::note_on_links_into_the_checkout(&left.links)),
        }
        self.last.has_built =
            staleness::has_built(self.supplies.command(), &left, &workspace.untracked());
        if installed.failure.is_none() {
            workspace.keep_git_settings();
        }
        Ok(())
    }
}

/// Runs `command`, and again each time that it fails for want of a path that can be linked.
fn run_with_links<W: SetupHandle>(
    workspace: &mut W,
    command: &str,
    files: &Files,
) -> Result<Installed, W::Error> {
    let mut notes = Vec::new();
    loop {
        let output = workspace.run_setup(command, &files.of("setup"))?;
        if output.succeeded() {
            return Ok(Installed { failure: None, notes });
        }
        match links::link_missed(workspace, &output.excerpt)? {
            Some(note) => notes.push(note),
            None => return Ok(Installed { failure: Some(output), notes }),
        }
    }
}

fn remove_dependencies<W: SetupHandle>(workspace: &mut W) -> Result<(), W::Error> {
    workspace.write_stamp(None)?;
    workspace.remove_python()?;
    workspace.remove(&installed_in(workspace))
}

/// The folders of dependencies, such as `node_modules`, wherever they came from.
fn installed_in(workspace: &impl SetupHandle) -> Vec<String> {
    only_installed([workspace.untracked(), workspace.copied()].concat())
}

fn only_installed(mut paths: Vec<String>) -> Vec<String> {
    paths.retain(|path| is_installed(path));
    paths
}
