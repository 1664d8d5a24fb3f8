//! The workspace and, in place, the checkout: which tree each holds, and what a step wrote there.

use std::collections::BTreeSet;

use loope_core::git::{CommitId, TreeId};
use loope_core::host::{Edits, Files, Installed, Place, Prepared, Undone, Visitor};
use loope_store::dir::Dir;
use loope_store::steps::{REFUSED, SUBMODULES, StepFiles};
use loope_store::store::Scratch;

use super::furnished::{Furnished, Work};
use crate::error::{Error, Result};
use crate::git::{Git, Refused, WorkTree};
use crate::session::Session;
use crate::system::Site;
use crate::system::now_ms;
use crate::workspace::{Checkout, Cleared, Copies, Workspace, edited_since};

pub(super) struct Places<'a> {
    session: &'a Session<'a>,
    pub(super) git: Git,
    pub(super) work: Work,
    pub(super) in_place: Option<InPlace>,
    pub(super) taken: Option<Furnished<'a>>,
    /// The place that was entered last, and by whom.
    place: Place,
    visitor: Visitor,
    before_turn: BeforeTurn,
    scratch: Option<Scratch>,
}

pub(super) struct InPlace {
    copies: Copies,
    pub(super) checkout: Checkout,
    /// The checkout's tree, less what checks have left in it.
    pub(super) holds: TreeId,
}

#[derive(Default)]
struct BeforeTurn {
    at_ms: u64,
    ignored: BTreeSet<String>,
    refused: Vec<Refused>,
    stashes: Vec<CommitId>,
}

fn not_taken() -> Error {
    Error::refused("no workspace has been taken", "")
}

impl<'a> Places<'a> {
    pub(super) fn new(session: &'a Session, work: Work) -> Self {
        let (git, place, visitor) = (session.repo.git(), Place::Workspace, Visitor::Agent);
        let (in_place, taken, before_turn, scratch) = Default::default();
        Self { session, git, work, in_place, taken, place, visitor, before_turn, scratch }
    }

    /// Works in `checkout` from now on. It is expected to hold `tree`, apart from `strays`.
    pub(super) fn adopt(
        &mut self,
        checkout: Checkout,
        tree: &TreeId,
        strays: &[String],
    ) -> Result<()> {
        let holds = self.overlay(checkout.files.tree(), tree, strays)?;
        let copies = Copies::new(&self.session.repo.root)?;
        self.in_place = Some(InPlace { copies, checkout, holds });
        Ok(())
    }

    pub(super) fn prepare(&mut self, tree: &TreeId) -> Result<Prepared> {
        let Session { repo, settings, cancel, .. } = self.session;
        let Some(InPlace { copies, checkout, .. }) = &mut self.in_place else {
            return self.take(tree);
        };
        for reference in &settings.clone {
            copies.clone_reference(repo, reference, &checkout.scratch.dir, cancel)?;
        }
        checkout.files.left_out.extend(copies.placed().iter().cloned());
        Ok(Prepared::default())
    }

    fn take(&mut self, tree: &TreeId) -> Result<Prepared> {
        let mut notes = Vec::new();
        let taken = self.taken.insert(Furnished::take(self.session, &self.work, tree, &mut notes)?);
        Ok(Prepared { warm: Some(taken.workspace.warm), notes, ..Prepared::default() })
    }

    /// The workspace, if that is the place that was entered.
    pub(super) fn entered(&mut self) -> Option<&mut Furnished<'a>> {
        self.taken.as_mut().filter(|_| self.place == Place::Workspace)
    }

    pub(super) fn give_back(&mut self) {
        self.taken = None;
    }

    fn workspace(&mut self) -> Result<&mut Workspace> {
        Ok(&mut self.taken.as_mut().ok_or_else(not_taken)?.workspace)
    }

    /// The files of the place that was entered.
    pub(super) fn files(&mut self) -> Result<&mut WorkTree> {
        match (self.place, &mut self.in_place, &mut self.taken) {
            (Place::Checkout, Some(in_place), _) => Ok(&mut in_place.checkout.files),
            (Place::Workspace, _, Some(taken)) => Ok(&mut taken.workspace.files),
            _ => Err(not_taken()),
        }
    }

    pub(super) fn enter(&mut self, place: Place, tree: &TreeId, visitor: Visitor) -> Result<()> {
        (self.place, self.visitor) = (place, visitor);
        if place == Place::Workspace {
            if self.taken.is_none() {
                self.take(tree)?.notes.into_iter().for_each(|note| self.session.warn(note));
            } else if self.files()?.tree() != tree {
                // One check may use what another built, but only from the same tree.
                self.clear_ignored()?;
                self.workspace()?.show(tree)?;
            }
            self.workspace()?.receive(visitor)?;
        }
        Ok(())
    }

    /// For a step in the place that was entered.
    pub(super) fn site(&mut self) -> Result<Site> {
        match self.entered() {
            Some(taken) => taken.site(),
            None => Site::new(&self.session.repo.root, &self.work.folder, 0, Vec::new()),
        }
    }

    pub(super) fn install(&mut self, files: &Files) -> Result<Installed> {
        let (home, visitor) = (self.work.home.clone(), self.visitor);
        let log = || Ok(StepFiles::make(&home, &files.of("setup"))?);
        self.entered().map_or(Ok(Installed::default()), |taken| taken.install(visitor, log))
    }

    pub(super) fn clear_ignored(&mut self) -> Result<Cleared> {
        self.taken.as_mut().map_or(Ok(Cleared::default()), Furnished::clear_ignored)
    }

    pub(super) fn undo(&mut self, tree: &TreeId, keep: &dyn Fn(&str) -> bool) -> Result<Undone> {
        if self.place == Place::Workspace {
            return self.workspace()?.undo(tree, keep);
        }
        let files = self.files()?;
        let (before, after) = (files.tree().clone(), files.snapshot()?);
        Ok(Undone { paths: self.git.changed_paths(&before, &after)?, ..Undone::default() })
    }

    pub(super) fn begin_turn(&mut self, pin: &str) -> Result<()> {
        // The clock of file times lags by up to a tick of the kernel's.
        self.before_turn =
            BeforeTurn { at_ms: now_ms().saturating_sub(10), ..BeforeTurn::default() };
        let key = self.work.key.clone();
        if let Some(taken) = self.entered() {
            taken.workspace.insure(Some((&key, pin)))?;
            return taken.begin_turn();
        }
        self.before_turn.ignored = self.files()?.ignored.clone();
        self.before_turn.refused = self.files()?.refused.clone();
        self.before_turn.stashes = self.git.stashes()?;
        Ok(())
    }

    /// `used_checkout` says whether the agent named the checkout's path.
    pub(super) fn end_turn(&mut self, files: &StepFiles, used_checkout: bool) -> Result<Edits> {
        let BeforeTurn { at_ms, ignored, refused, stashes } = std::mem::take(&mut self.before_turn);
        let mut edits = Edits { unstashed: stashes, ..Edits::default() };
        if !edits.unstashed.is_empty() {
            let left = self.git.stashes()?;
            edits.unstashed.retain(|stash| !left.contains(stash));
        }
        if self.place == Place::Workspace {
            edits.tree = self.workspace()?.snapshot_turn()?;
            edits.beside = self.entered().map(|it| it.edited_beside(at_ms)).unwrap_or_default();
            if used_checkout {
                edits.in_checkout = edited_since(self.session.repo, at_ms)?;
            }
            return self.take_out_what_no_tree_holds(files, edits);
        }
        let checkout = self.files()?;
        let (before, after) = (checkout.tree().clone(), checkout.snapshot()?);
        edits.ignored.made = checkout.ignored.difference(&ignored).cloned().collect();
        edits.submodules = checkout.edited_submodules.clone();
        let newly_refused = checkout.refused.iter().filter(|it| !refused.contains(it));
        edits.refused = newly_refused.map(ToString::to_string).collect();
        edits.tree = match self.in_place.as_ref().map(|in_place| in_place.holds.clone()) {
            // What checks have left in the checkout is no part of the work.
            Some(held) if held != before => {
                self.overlay(&held, &after, &self.git.changed_paths(&before, &after)?)?
            }
            _ => after,
        };
        Ok(edits)
    }

    fn take_out_what_no_tree_holds(
        &mut self,
        files: &StepFiles,
        mut edits: Edits,
    ) -> Result<Edits> {
        let (secrets, workspace) = (&self.session.repo.secrets, self.workspace()?);
        edits.submodules = workspace.files.edited_submodules.clone();
        edits.refused = workspace.files.refused.iter().map(ToString::to_string).collect();
        workspace.set_aside(files, secrets)?;
        let place = |name: &str| files.dir.path().join(files.name(name)).display().to_string();
        edits.submodules_kept_in = place(SUBMODULES);
        edits.refused_kept_as = place(&files.kept_name(REFUSED, "*"));
        let Cleared { paths, kept } = self.clear_ignored()?;
        for (path, bytes) in kept {
            let (name, mut mask) =
                (files.kept_name("ignored", &path.to_string_lossy()), secrets.stream());
            match files.write(&name, [mask.push(&bytes).to_vec(), mask.finish()].concat()) {
                Ok(()) => {
                    edits.ignored_kept_as = Some(files.name(&files.kept_name("ignored", "*")))
                }
                Err(error) => self.session.warn(format!("an ignored file was not kept: {error}")),
            }
        }
        self.entered().map_or(Ok(()), Furnished::end_turn)?;
        Ok(Edits { ignored: paths, ..edits })
    }

    pub(super) fn keep(&mut self, pin: &str, tree: &TreeId, put_back: &[String]) -> Result<()> {
        self.git.pin(&self.work.key, pin, tree)?;
        self.entered().map_or(Ok(()), Furnished::settle)?;
        let Some(actual) = self.in_place.as_ref().map(|it| it.checkout.files.tree().clone()) else {
            return Ok(());
        };
        let restored = self.overlay(&actual, tree, put_back)?;
        if let Some(InPlace { checkout, holds, .. }) = &mut self.in_place {
            if restored != actual {
                checkout.files.restore(&restored)?;
            }
            *holds = tree.clone();
        }
        Ok(())
    }

    /// A folder that lasts as long as this does.
    pub(super) fn scratch(&mut self) -> Result<&Dir> {
        Ok(match &mut self.scratch {
            Some(scratch) => &scratch.dir,
            none => &none.insert(self.session.repo.store.scratch()?).dir,
        })
    }

    pub(super) fn overlay(
        &mut self,
        onto: &TreeId,
        from: &TreeId,
        paths: &[String],
    ) -> Result<TreeId> {
        if paths.is_empty() || onto == from {
            return Ok(onto.clone());
        }
        let index = self.scratch()?.path().join("index");
        self.git.overlay(onto, from, paths, &index)
    }
}
