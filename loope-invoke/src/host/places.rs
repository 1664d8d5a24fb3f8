//! The workspace and, in place, the checkout: which tree each holds, and what a step wrote there.

use std::collections::BTreeSet;
use std::path::PathBuf;

use loope_core::git::{ChangeKind, CommitId, TreeId};
use loope_core::host::{Edits, Files, Place, Prepared};
use loope_core::proof::copied_paths;
use loope_core::step::setup_failure;
use loope_core::text::paths::listed;
use loope_store::dir::Dir;
use loope_store::steps::StepFiles;
use loope_store::store::Scratch;

use crate::error::{Error, Result};
use crate::git::{Git, WorkTree};
use crate::session::Session;
use crate::workspace::{Checkout, Cleared, Copies, IgnoredFiles, Pool, Workspace};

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

pub(super) struct Places<'a> {
    session: &'a Session<'a>,
    pub(super) git: Git,
    pub(super) work: Work,
    pub(super) in_place: Option<InPlace>,
    taken: Option<Taken>,
    /// The place that was entered last, and the working folder there.
    place: Place,
    pub(super) dir: PathBuf,
    before_turn: BeforeTurn,
    scratch: Option<Scratch>,
}

pub(super) struct InPlace {
    copies: Copies,
    pub(super) checkout: Checkout,
    /// The checkout's tree, less what checks have left in it.
    pub(super) holds: TreeId,
}

/// A workspace that is ready for use. The copies go before it is given back.
struct Taken {
    _copies: Copies,
    ignored: IgnoredFiles,
    workspace: Workspace,
}

#[derive(Default)]
struct BeforeTurn {
    ignored: BTreeSet<String>,
    stashes: Vec<CommitId>,
}

fn not_taken() -> Error {
    Error::refused("no workspace has been taken", "")
}

impl<'a> Places<'a> {
    pub(super) fn new(session: &'a Session, work: Work) -> Self {
        let (git, place) = (session.repo.git(), Place::Workspace);
        let (in_place, taken, dir, before_turn, scratch) = Default::default();
        Self { session, git, work, in_place, taken, place, dir, before_turn, scratch }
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

    /// Takes a workspace, fills it and runs `setup`.
    fn take(&mut self, tree: &TreeId) -> Result<Prepared> {
        let Session { repo, settings, cancel, .. } = self.session;
        let caches = &settings.workspace.cache;
        let mut workspace = self.work.pool.take(&self.work.head, tree, caches, settings.fresh)?;
        let (mut copies, mut notes) = (Copies::new(workspace.root())?, Vec::new());
        let checkout = Dir::open(&repo.root)?;
        for path in copied_paths(settings) {
            if !copies.copy(&checkout, path)? {
                notes
                    .push(format!("workspace.copy names {path}, which the checkout does not have"));
            }
        }
        let copied = copies.placed().to_vec();
        for reference in &settings.clone {
            copies.clone_reference(repo, reference, &workspace.aside()?, cancel)?;
        }
        workspace.files.left_out.extend(copies.placed().iter().cloned());
        if let Some(setup) = &settings.workspace.setup {
            notes.extend(self.set_up(&mut workspace, setup, tree)?);
        }
        let (warm, ignored) =
            (workspace.warm, IgnoredFiles::new(&workspace.files, caches, &copied)?);
        self.taken = Some(Taken { _copies: copies, ignored, workspace });
        Ok(Prepared { warm: Some(warm), notes, ..Prepared::default() })
    }

    fn set_up(
        &self,
        workspace: &mut Workspace,
        command: &str,
        tree: &TreeId,
    ) -> Result<Option<String>> {
        let dir = Dir::open(workspace.root())?.make(&self.work.folder)?;
        let log = StepFiles::make(&self.work.home, &self.work.files.of("setup"))?;
        let ran = self.session.shell(command, dir.path(), &log, &mut |_| {})?;
        if let Some(failure) = setup_failure(command, ran, &self.session.settings) {
            return Err(Error::refused(failure, "correct `setup` in loope.toml"));
        }
        // What it made is needed, but is no part of the work; what it changed goes back.
        let now = workspace.files.snapshot()?;
        let differences = self.git.differences(tree, &now)?.into_iter();
        let (made, changed): (Vec<_>, Vec<_>) =
            differences.partition(|it| it.kind == ChangeKind::Added);
        workspace.files.leave_out(made.into_iter().map(|change| change.path).collect())?;
        workspace.show(tree)?;
        let changed: Vec<_> = changed.into_iter().map(|change| change.path).collect();
        Ok(changed.first().map(|_| format!("setup changed {}; that was undone", listed(&changed))))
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

    pub(super) fn enter(&mut self, place: Place, tree: &TreeId) -> Result<()> {
        self.place = place;
        if place == Place::Workspace {
            if self.taken.is_none() {
                self.take(tree)?.notes.into_iter().for_each(|note| self.session.warn(note));
            } else if self.files()?.tree() != tree {
                // One check may use what another built, but only from the same tree.
                self.clear_ignored()?;
                self.workspace()?.show(tree)?;
            }
        }
        let root = Dir::open(self.files()?.git.dir())?;
        self.dir = root.make(&self.work.folder)?.path().components().collect();
        Ok(())
    }

    pub(super) fn clear_ignored(&mut self) -> Result<Cleared> {
        let Some(Taken { ignored, workspace, .. }) = &mut self.taken else {
            return Ok(Cleared::default());
        };
        ignored.clear(&mut workspace.files)
    }

    pub(super) fn undo(&mut self, tree: &TreeId) -> Result<Vec<String>> {
        if self.place == Place::Workspace {
            return self.workspace()?.undo(tree);
        }
        let files = self.files()?;
        let (before, after) = (files.tree().clone(), files.snapshot()?);
        self.git.changed_paths(&before, &after)
    }

    pub(super) fn begin_turn(&mut self, pin: &str) -> Result<()> {
        if let Some(taken) = self.taken.as_mut().filter(|_| self.place == Place::Workspace) {
            taken.workspace.insure(Some((&self.work.key, pin)))?;
        }
        let ignored = self.files()?.ignored.clone();
        self.before_turn = BeforeTurn { ignored, stashes: self.git.stashes()? };
        Ok(())
    }

    pub(super) fn end_turn(&mut self, files: &StepFiles) -> Result<Edits> {
        let BeforeTurn { ignored, stashes } = std::mem::take(&mut self.before_turn);
        let mut edits = Edits { unstashed: stashes, ..Edits::default() };
        if !edits.unstashed.is_empty() {
            let left = self.git.stashes()?;
            edits.unstashed.retain(|stash| !left.contains(stash));
        }
        if self.place == Place::Workspace {
            self.workspace()?.mend_link()?;
            edits.tree = self.files()?.snapshot()?;
            return self.take_out_what_no_tree_holds(files, edits);
        }
        let checkout = self.files()?;
        let (before, after) = (checkout.tree().clone(), checkout.snapshot()?);
        edits.ignored.made = checkout.ignored.difference(&ignored).cloned().collect();
        edits.submodules = checkout.edited_submodules.clone();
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
        let Cleared { paths, kept } = self.clear_ignored()?;
        let slash = if files.is_shared() { "-" } else { "/" };
        for (path, bytes) in kept {
            // Under its own name, a test runner or an agent in the checkout might pick it up.
            let name = format!("ignored{slash}{}.kept", path.to_string_lossy().replace('/', slash));
            let mut mask = self.session.repo.secrets.stream();
            if files.write(&name, [mask.push(&bytes).to_vec(), mask.finish()].concat()).is_ok() {
                edits.ignored_kept_as = Some(files.name(&format!("ignored{slash}*.kept")));
            }
        }
        let name = files.name("submodules.diff");
        edits.submodules = self.workspace()?.reset_submodules(Some((&files.dir, &name)))?;
        edits.submodules_kept_in = files.dir.path().join(name).display().to_string();
        Ok(Edits { ignored: paths, ..edits })
    }

    pub(super) fn keep(&mut self, pin: &str, tree: &TreeId, put_back: &[String]) -> Result<()> {
        self.git.pin(&self.work.key, pin, tree)?;
        if let Some(taken) = &mut self.taken {
            taken.workspace.insure(None)?;
        }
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
