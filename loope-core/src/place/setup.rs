//! Running `setup` in a workspace, at first and whenever what it left is stale.

use super::build::Build;
use super::links;
use super::staleness::{self, changes_the_install};
use super::supplies::Supplies;
use super::timing::Timing;
use crate::git::TreeId;
use crate::host::{
    Dependencies, Exit, Files, Host, LeftBySetup, Output, PlaceHandle, SetupHandle, Stamp, Visitor,
    WorkspaceHandle,
};
use crate::record::CommandRecord;
use crate::text::paths::listed;
use crate::text::{one_line, tail};
use crate::workspace::dependencies::{generates, is_built, is_installed};
use crate::workspace::python::installs_everything;

const LONGEST_QUOTE: usize = 400;

/// What came of bringing a workspace's dependencies and build up to its tree.
#[derive(Clone, Debug, Default)]
pub(crate) struct Installed {
    /// How `setup` ended and what it said, if it failed.
    pub failure: Option<Output>,
    pub notes: Vec<String>,
    /// Each run of `setup` that this took.
    pub(super) commands: Vec<CommandRecord>,
}

impl Installed {
    /// `setup` exited with 0, but left the workspace unfit for the checks.
    fn fail(&mut self, why: String) {
        self.failure.get_or_insert(Output::new(Exit::Code(1), why));
    }
}

/// What a workspace's tree is to the one who needs it built.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Need {
    /// The implementer is about to work on the tree, or the checks to judge it. What `setup` built
    /// from another tree would be stale.
    Work,
    /// A tree that a gate tries. A build of the work or the base may serve for it.
    Variant,
    /// The same, for a tree whose results are held against those of mutants. So it is tried where they
    /// are, and never in the checkout.
    Experiment,
}

/// What is known of the untracked files in one workspace.
pub(super) struct Setup {
    supplies: Supplies,
    /// The tree of the commit that the work builds on.
    base: TreeId,
    /// The tree that `setup` last ran on, or whose build was last put back.
    tree: TreeId,
    has_failed: bool,
    /// `None` if `setup` only installs.
    build: Option<Build>,
    /// An agent may have built again from a source that it then changed.
    has_agent_worked: bool,
    /// What an agent has installed or patched stays for its own run. It would mislead the next one.
    has_agent_touched_dependencies: bool,
    /// The builds of which the workspace has a copy, each with the copy's name.
    saved: Vec<(&'static str, Build)>,
    /// The tracked files that `setup` rewrites on the base too, once it has run there.
    rewritten_on_base: Option<Vec<String>>,
}

impl Setup {
    pub(super) fn new(supplies: Supplies, base: TreeId) -> Self {
        Self {
            supplies,
            base,
            tree: TreeId::default(),
            has_failed: false,
            build: None,
            has_agent_worked: false,
            has_agent_touched_dependencies: false,
            saved: Vec::new(),
            rewritten_on_base: None,
        }
    }

    /// Fills a workspace that has just been opened, and runs `setup` there.
    pub(super) fn fill<H: Host>(
        &mut self,
        host: &mut H,
        workspace: &mut H::Workspace,
    ) -> Result<Installed, H::Error> {
        self.tree = workspace.tree().clone();
        if !self.may_take_over(host, workspace) {
            remove_dependencies(workspace)?;
        }
        let notes = self.copy_in(workspace)?;
        workspace.clone_references()?;
        let mut installed = self.run(host, workspace, Need::Work, &self.supplies.logs.clone())?;
        installed.notes.splice(..0, notes);
        Ok(installed)
    }

    /// Brings what `setup` left up to the workspace's tree, and runs it only if there is no other way.
    pub(super) fn renew<H: Host>(
        &mut self,
        host: &mut H,
        workspace: &mut H::Workspace,
        need: Need,
        files: &Files,
    ) -> Result<Installed, H::Error> {
        if self.supplies.command().is_empty() {
            return Ok(Installed::default());
        }
        let tree = &workspace.tree().clone();
        if changes_the_install(self.supplies.command(), &host.changed_paths(&self.tree, tree)?) {
            remove_dependencies(workspace)?;
            self.copy_in(workspace)?;
            self.has_agent_touched_dependencies = false;
            self.saved.clear();
        } else if self.is_up_to_date(host, tree, need)? {
            return Ok(Installed::default());
        }
        workspace.remove(&staleness::stale_build(workspace.untracked(), &self.supplies.caches))?;
        for (name, build) in self.saved.clone() {
            if self.serves(host, &build, tree, need)? {
                self.put_back(workspace, name, build)?;
                return Ok(Installed::default());
            }
        }
        self.run(host, workspace, need, files)
    }

    fn is_up_to_date<H: Host>(
        &self,
        host: &mut H,
        tree: &TreeId,
        need: Need,
    ) -> Result<bool, H::Error> {
        match &self.build {
            _ if self.has_failed => Ok(false),
            None => Ok(true),
            Some(_) if self.has_agent_worked => Ok(false),
            Some(build) => self.serves(host, build, tree, need),
        }
    }

    fn serves<H: Host>(
        &self,
        host: &mut H,
        build: &Build,
        tree: &TreeId,
        need: Need,
    ) -> Result<bool, H::Error> {
        if build.tree == *tree || need == Need::Work {
            return Ok(build.tree == *tree);
        }
        Ok(build.serves(&host.extents(&build.tree, tree)?, &self.supplies.folder))
    }

    fn put_back<W: SetupHandle>(
        &mut self,
        workspace: &mut W,
        name: &str,
        build: Build,
    ) -> Result<(), W::Error> {
        workspace.put_back_build(name)?;
        workspace.tidy_after_setup()?;
        self.tree = build.tree.clone();
        self.has_failed = false;
        self.has_agent_worked = false;
        self.build = Some(build);
        workspace.spare_ignored()
    }

    /// Returns the dependencies' fingerprint, for [`end_turn`](Self::end_turn). The stamp goes, since
    /// a turn that is killed may have touched them.
    pub(super) fn begin_turn<W: SetupHandle>(&self, workspace: &mut W) -> Result<u64, W::Error> {
        workspace.write_stamp(None)?;
        Ok(workspace.fingerprint(&installed_in(workspace)))
    }

    pub(super) fn end_turn<W: SetupHandle>(
        &mut self,
        workspace: &mut W,
        fingerprint_before: u64,
    ) -> Result<(), W::Error> {
        self.has_agent_worked = true;
        if workspace.fingerprint(&installed_in(workspace)) != fingerprint_before {
            self.has_agent_touched_dependencies = true;
        }
        self.write_stamp(workspace)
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
            ..Dependencies::default()
        }
    }

    /// Says how `setup` failed, if it did on the base. On any other tree the work may be at fault,
    /// and the checks will say so.
    pub(super) fn failure_on_base(&self, installed: &Installed) -> Option<String> {
        if self.tree != self.base {
            return None;
        }
        let output = installed.failure.as_ref()?;
        let ending = self.supplies.limits.ending(output);
        let said = one_line(tail(&output.excerpt, LONGEST_QUOTE), LONGEST_QUOTE);
        Some(format!("the setup command `{}` failed ({ending}): {said}", self.supplies.command()))
    }

    fn stamp<W: SetupHandle>(&self, workspace: &W) -> Result<Stamp, W::Error> {
        Ok(Stamp {
            tree: self.tree.clone(),
            setup: self.supplies.setup.clone(),
            python: workspace.python(),
            home_made_at_ms: workspace.home_made_at_ms()?,
        })
    }

    /// Lets the next run take the dependencies over, if they are as `setup` installed them.
    fn write_stamp<W: SetupHandle>(&self, workspace: &mut W) -> Result<(), W::Error> {
        if self.has_failed || self.has_agent_touched_dependencies {
            return Ok(());
        }
        workspace.write_stamp(Some(&self.stamp(workspace)?))
    }

    fn may_take_over<H: Host>(&self, host: &mut H, workspace: &H::Workspace) -> bool {
        let Some(left) = workspace.read_stamp() else { return false };
        let Ok(wants) = self.stamp(workspace) else { return false };
        // `git gc` may have removed the earlier run's tree.
        let Ok(changed) = host.changed_paths(&left.tree, &wants.tree) else { return false };
        staleness::may_take_over(&left, &wants, &changed, &self.supplies)
    }

    /// Returns a note on each path in `copy` that does not exist.
    fn copy_in<W: SetupHandle>(&self, workspace: &mut W) -> Result<Vec<String>, W::Error> {
        let missing = workspace.copy_in(&self.supplies.copies, &self.supplies.ignored_rules)?;
        let note = |path| format!("workspace.copy names {path}, which the checkout does not have");
        Ok(missing.iter().map(note).collect())
    }

    fn run<H: Host>(
        &mut self,
        host: &mut H,
        workspace: &mut H::Workspace,
        need: Need,
        files: &Files,
    ) -> Result<Installed, H::Error> {
        self.tree = workspace.tree().clone();
        self.has_agent_worked = false;
        let mut installed = Installed::default();
        if !self.supplies.command().is_empty() {
            workspace.write_stamp(None)?;
            workspace.receive(Visitor::Command)?;
            installed = self.run_with_links(host, workspace, files)?;
            let left = workspace.tidy_after_setup()?;
            self.judge_what_it_left(&left, &mut installed);
            self.build = self.what_it_built(workspace, &left);
            if installed.failure.is_none() {
                workspace.keep_git_settings();
                self.save_build(workspace, need)?;
            }
        }
        self.has_failed = installed.failure.is_some();
        self.write_stamp(workspace)?;
        workspace.spare_ignored()?;
        Ok(installed)
    }

    /// Runs `setup`, and again each time that it fails for want of a path that can be linked.
    fn run_with_links<H: Host>(
        &self,
        host: &mut H,
        workspace: &mut H::Workspace,
        files: &Files,
    ) -> Result<Installed, H::Error> {
        let command = self.supplies.command();
        let files = &files.of("setup");
        let mut installed = Installed::default();
        loop {
            let timing = Timing::begin(host, "setup", command, files);
            let output = workspace.run_setup(command, files)?;
            installed.commands.push(timing.end(host, &output, self.supplies.limits));
            if output.succeeded() {
                return Ok(installed);
            }
            match links::link_missed(workspace, &output.excerpt)? {
                Some(note) => installed.notes.push(note),
                None => return Ok(Installed { failure: Some(output), ..installed }),
            }
        }
    }

    fn judge_what_it_left(&mut self, left: &LeftBySetup, installed: &mut Installed) {
        if !left.rewritten.is_empty() {
            let paths = listed(&left.rewritten);
            installed.notes.push(format!("setup changed {paths}; that was undone"));
        }
        if self.tree == self.base {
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
    }

    /// `None` if `setup` made nothing from the source, so that no edit makes it stale.
    fn what_it_built(&self, workspace: &impl SetupHandle, left: &LeftBySetup) -> Option<Build> {
        let built = built_in(workspace);
        let is_among_dependencies =
            left.has_installed_a_copy || generates(self.supplies.command(), &left.package_json);
        if built.is_empty() && !is_among_dependencies {
            return None;
        }
        let files = workspace.files_in(&built);
        Some(Build { tree: self.tree.clone(), files, is_among_dependencies })
    }

    /// Keeps a copy of the base's build and of the latest work's, for when a gate has had another
    /// tree here. Only a build that lies wholly outside the dependencies and caches can be copied.
    fn save_build<W: SetupHandle>(
        &mut self,
        workspace: &mut W,
        need: Need,
    ) -> Result<(), W::Error> {
        let Some(build) = &self.build else { return Ok(()) };
        let name = match need {
            _ if self.tree == self.base => "base",
            Need::Work => "work",
            Need::Variant | Need::Experiment => return Ok(()),
        };
        self.saved.retain(|(known, _)| *known != name);
        let built = built_in(workspace);
        let is_outside_caches =
            staleness::stale_build(built.clone(), &self.supplies.caches) == built;
        if build.files.is_some() && !build.is_among_dependencies && is_outside_caches {
            workspace.save_build(name, &built)?;
            // The work's comes first, since a variant that both serve for is closer to it.
            self.saved.insert(0, (name, build.clone()));
        }
        Ok(())
    }
}

fn remove_dependencies<W: SetupHandle>(workspace: &mut W) -> Result<(), W::Error> {
    workspace.write_stamp(None)?;
    workspace.remove_python()?;
    workspace.remove(&installed_in(workspace))
}

/// The folders of dependencies, wherever they came from.
fn installed_in(workspace: &impl SetupHandle) -> Vec<String> {
    only_installed([workspace.untracked(), workspace.copied()].concat())
}

fn built_in(workspace: &impl SetupHandle) -> Vec<String> {
    workspace.untracked().into_iter().filter(|path| is_built(path)).collect()
}

/// The folders of dependencies among `paths`, such as `node_modules`.
fn only_installed(mut paths: Vec<String>) -> Vec<String> {
    paths.retain(|path| is_installed(path));
    paths
}
