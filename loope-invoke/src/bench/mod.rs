//! Where steps work: a workspace, or with `in_place` the checkout. It keeps the folder at the tree
//! that a step is meant to see, and finds out what the step wrote.

mod checkout;
mod extras;
mod trees;
mod turn;

use std::path::PathBuf;

use loope_core::agent::AgentRef;
use loope_core::gates::{ChangeKind, instructs_agents};
use loope_core::paths::listed;
use loope_core::run::CheckResult;
use loope_core::text::one_line;
use loope_store::dir::Dir;
use loope_store::store::Scratch;

use checkout::InPlace;
pub(crate) use checkout::{Checkout, UNCOMMITTED};
use extras::{Cleared, Extras};
pub(crate) use trees::Examined;

use crate::error::{Error, Result};
use crate::git::{Git, WorkTree};
use crate::session::{Files, Session};
use crate::workspace::{Furnishings, Workspace};

pub(crate) struct Bench<'a> {
    session: &'a Session<'a>,
    pub(crate) git: Git,
    /// Names the refs that keep trees alive.
    key: String,
    /// The commit that a workspace's HEAD is at.
    pub(crate) head: String,
    folder: String,
    setup_log: Files,
    in_place: Option<InPlace>,
    room: Option<Room>,
    scratch: Option<Scratch>,
}

/// A workspace that is ready for use. The furnishings go before it is given back.
struct Room {
    _furnishings: Furnishings,
    extras: Extras,
    workspace: Workspace,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Place {
    Checkout,
    Workspace,
}

/// What a step wrote although it should not have.
#[derive(Default)]
pub(crate) struct Written {
    pub(crate) notes: Vec<String>,
    /// Those that are still there, since they are in the user's checkout.
    pub(crate) strays: Vec<String>,
}

impl<'a> Bench<'a> {
    pub(crate) fn new(
        session: &'a Session,
        key: &str,
        head: &str,
        folder: &str,
        setup_log: Files,
    ) -> Self {
        let (key, head, folder, git) =
            (key.into(), head.into(), folder.into(), session.project.git());
        Self {
            session,
            git,
            key,
            head,
            folder,
            setup_log,
            in_place: None,
            room: None,
            scratch: None,
        }
    }

    /// Takes a workspace, fills it and runs `setup`. Returns whether it was warm, and warnings.
    pub(crate) fn open_room(&mut self, tree: &str) -> Result<(bool, Vec<String>)> {
        let (project, settings) = (self.session.project, &self.session.settings);
        let mut workspace =
            project.pool()?.take(&self.head, tree, &settings.workspace.cache, settings.fresh)?;
        let (mut furnishings, mut notes) = (Furnishings::new(workspace.root())?, Vec::new());
        let checkout = Dir::open(project.root())?;
        // In place, the checkout's instructions for agents may be the implementer's by now.
        let is_safe = |path: &&String| self.in_place.is_none() || !instructs_agents(path, settings);
        for path in settings.workspace.copy.iter().filter(is_safe) {
            if !furnishings.copy(&checkout, path)? {
                notes
                    .push(format!("workspace.copy names {path}, which the checkout does not have"));
            }
        }
        let copied = furnishings.placed().to_vec();
        for reference in &settings.clone {
            furnishings.clone_reference(self.session, reference, &workspace.aside()?)?;
        }
        workspace.files.left_out.extend(furnishings.placed().iter().cloned());
        if let Some(setup) = &settings.workspace.setup {
            notes.extend(self.set_up(&mut workspace, setup, tree)?);
        }
        let warm = workspace.warm;
        let extras = Extras::new(&workspace.files, &settings.workspace.cache, &copied)?;
        self.room = Some(Room { _furnishings: furnishings, extras, workspace });
        Ok((warm, notes))
    }

    fn set_up(
        &self,
        workspace: &mut Workspace,
        command: &str,
        tree: &str,
    ) -> Result<Option<String>> {
        let dir = Dir::open(workspace.root())?.make(&self.folder)?;
        match self.session.shell(command, dir.path(), &self.setup_log)? {
            Some(result) if result.passed => {}
            Some(CheckResult { ending, excerpt, .. }) => {
                let said = one_line(loope_core::text::tail(&excerpt, 400), 400);
                let problem = format!("the setup command `{command}` failed ({ending}): {said}");
                return Err(Error::refused(problem, "correct `setup` in loope.toml"));
            }
            None => return Err(Error::refused("the setup command was interrupted", "")),
        }
        // What it made is needed, but is no part of the work; what it changed goes back.
        let now = workspace.files.snapshot()?;
        let (made, changed): (Vec<_>, Vec<_>) = self
            .git
            .differences(tree, &now)?
            .into_iter()
            .partition(|change| change.kind == ChangeKind::Added);
        workspace.files.leave_out(made.into_iter().map(|change| change.path).collect())?;
        workspace.show(tree)?;
        let changed: Vec<_> = changed.into_iter().map(|change| change.path).collect();
        Ok((!changed.is_empty())
            .then(|| format!("setup changed {}; that was undone", listed(&changed))))
    }

    fn workspace(&mut self) -> Result<&mut Workspace> {
        let room =
            self.room.as_mut().ok_or_else(|| Error::refused("no workspace has been taken", ""))?;
        Ok(&mut room.workspace)
    }

    fn files(&mut self, place: Place) -> Result<&mut WorkTree> {
        match (&mut self.in_place, &mut self.room) {
            (Some(in_place), _) if place == Place::Checkout => Ok(&mut in_place.checkout.files),
            (_, Some(room)) => Ok(&mut room.workspace.files),
            _ => Err(Error::refused("no workspace has been taken", "")),
        }
    }

    /// A folder that holds `tree`: the checkout if that does and the step need not be `apart`.
    pub(crate) fn enter(&mut self, tree: &str, apart: bool) -> Result<(Place, PathBuf)> {
        let place = match &self.in_place {
            Some(in_place) if in_place.holds == tree && !apart => Place::Checkout,
            _ if self.room.is_none() => {
                self.open_room(tree)?.1.iter().for_each(|note| self.session.warn(note));
                Place::Workspace
            }
            _ => {
                // One check may use what another built, but only from the same tree.
                if self.workspace()?.files.tree() != tree {
                    self.clear(Place::Workspace)?;
                }
                self.workspace()?.show(tree).map(|()| Place::Workspace)?
            }
        };
        let root = Dir::open(self.files(place)?.git.dir())?;
        Ok((place, root.make(&self.folder)?.path().components().collect()))
    }

    /// Like `enter`, for an agent, which finds nothing that the checks left behind.
    pub(crate) fn admit(&mut self, tree: &str, apart: bool) -> Result<(Place, PathBuf)> {
        self.clear(Place::Workspace)?;
        self.enter(tree, apart)
    }

    /// Leaves a workspace with only its tree and what the settings provide.
    fn clear(&mut self, place: Place) -> Result<Cleared> {
        match self.room.as_mut().filter(|_| place == Place::Workspace) {
            Some(room) => room.extras.clear(&mut room.workspace.files),
            None => Ok(Cleared::default()),
        }
    }

    /// The facts that hold in `place` now, as a block for `agent`'s prompt.
    pub(crate) fn facts(&mut self, place: Place, agent: &AgentRef, topic: &str) -> Result<String> {
        let (session, root) = (self.session, self.files(place)?.git.dir());
        Ok(session.with_memory(|knowledge| knowledge.block(session, agent, topic, root)))
    }

    /// After a step that should only have read `tree`: undoes its writes, or in place reports them.
    pub(crate) fn after_reading(&mut self, place: Place, tree: &str, who: &str) -> Result<Written> {
        if place == Place::Workspace {
            let paths = self.workspace()?.undo(tree)?;
            let note = format!("{who} wrote {}; that was undone", listed(&paths));
            return Ok(Written {
                notes: paths.first().map(|_| note).into_iter().collect(),
                strays: Vec::new(),
            });
        }
        let files = self.files(place)?;
        let (before, after) = (files.tree().to_owned(), files.snapshot()?);
        let strays = self.git.changed_paths(&before, &after)?;
        let note = format!(
            "{who} wrote {}, which stays in the checkout but is not in the result",
            listed(&strays)
        );
        Ok(Written { notes: strays.first().map(|_| note).into_iter().collect(), strays })
    }

    /// Like `after_reading`, for an agent, whose ignored files go too.
    pub(crate) fn dismiss(&mut self, place: Place, tree: &str, who: &str) -> Result<Written> {
        let mut written = self.after_reading(place, tree, who)?;
        let Cleared { removed, restored, .. } = self.clear(place)?;
        let paths = [removed, restored].concat();
        let note = format!("{who} wrote ignored files ({}); that was undone", listed(&paths));
        written.notes.extend(paths.first().map(|_| note));
        Ok(written)
    }

    /// Runs one check on `tree`. The result is `None` if it was interrupted.
    pub(crate) fn check(
        &mut self,
        command: &str,
        tree: &str,
        log: &Files,
    ) -> Result<(Option<CheckResult>, Written)> {
        let (place, dir) = self.enter(tree, false)?;
        let result = self.session.shell(command, &dir, log)?;
        Ok((
            result,
            self.after_reading(place, tree, &format!("the check `{}`", one_line(command, 60)))?,
        ))
    }

    /// Runs every check on `tree`, logging to `<prefix>check-<N>-output.log`.
    pub(crate) fn check_all(
        &mut self,
        tree: &str,
        logs: &Files,
    ) -> Result<(Option<Vec<CheckResult>>, Written)> {
        let (mut results, mut written) = (Vec::new(), Written::default());
        for (number, command) in (1..).zip(&self.session.settings.checks) {
            let (result, more) =
                self.check(command, tree, &logs.with_prefix(&format!("check-{number}-")))?;
            written.notes.extend(more.notes);
            written.strays.extend(more.strays);
            let Some(result) = result else { return Ok((None, written)) };
            results.push(result);
        }
        Ok((Some(results), written))
    }

    /// The tree `onto`, with `paths` as `from` has them, or lacks them.
    pub(crate) fn overlay(&mut self, onto: &str, from: &str, paths: &[String]) -> Result<String> {
        if paths.is_empty() || onto == from {
            return Ok(onto.into());
        }
        let scratch = match &mut self.scratch {
            Some(scratch) => scratch,
            none => none.insert(self.session.project.store.scratch()?),
        };
        self.git.overlay(onto, from, paths, &scratch.dir.path().join("index"))
    }
}
