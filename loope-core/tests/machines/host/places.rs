//! Simulated workspaces, and the simulated checkout.

use std::cell::RefMut;
use std::collections::BTreeMap;

use loope_core::git::{CommitId, TreeId};
use loope_core::host::{
    CheckoutHandle, CheckoutLink, CloneHandle, Edits, Exit, Files, Ignored, LeftBySetup, Listen,
    Output, PlaceHandle, Port, SetupHandle, Sited, Stamp, Undone, Unstored, Visitor,
    WorkspaceHandle,
};
use loope_core::only_copy::{
    AgentsGit, HeldBy, Left, Overlap, Pins, Shelved, Standing, TurnNote, shelve,
};
use loope_core::suite::Results;

use super::ports::SimHost;
use super::world::{Done, World, key};

const DEPENDENCIES: &str = "node_modules/";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Place {
    Checkout,
    Workspace,
    Clone,
}

/// What is on the simulated disk for one place.
pub(super) struct Folder {
    pub place: Place,
    pub files: TreeId,
    pub is_in_a_turn: bool,
    pub salvage_as: Option<String>,
    note: TurnNote,
    /// The stashes and branches in its `.git`.
    pub in_git: Vec<(HeldBy, CommitId)>,
    pub has_agents_package: bool,
    /// The edit that `dist/` was built from.
    pub built_from: Option<String>,
    untracked: Vec<String>,
}

impl Folder {
    pub(super) fn new(place: Place, tree: &TreeId) -> Self {
        Self {
            place,
            files: tree.clone(),
            is_in_a_turn: false,
            salvage_as: None,
            note: TurnNote::default(),
            in_git: Vec::new(),
            has_agents_package: false,
            built_from: None,
            untracked: Vec::new(),
        }
    }
}

pub(crate) struct Handle {
    host: SimHost,
    folder: usize,
    /// The tree that Loope last saw there.
    seen: TreeId,
    stamp: Option<Stamp>,
    saved_builds: BTreeMap<String, Option<String>>,
}

impl Handle {
    pub(super) fn open(host: &SimHost, place: Place, tree: &TreeId) -> Self {
        let folder = host.world().open(place, tree);
        Self::of(host, folder, tree)
    }

    fn of(host: &SimHost, folder: usize, tree: &TreeId) -> Self {
        Self {
            host: host.clone(),
            folder,
            seen: tree.clone(),
            stamp: None,
            saved_builds: BTreeMap::new(),
        }
    }

    fn act(&self) -> Done<()> {
        self.host.world().act()
    }

    fn folder(&self) -> RefMut<'_, Folder> {
        RefMut::map(self.host.world(), |world: &mut World| &mut world.folders[self.folder])
    }

    fn files(&self) -> TreeId {
        self.folder().files.clone()
    }

    fn rewrite(&mut self, tree: &TreeId) -> Done<()> {
        self.act()?;
        self.host.world().write(self.folder, tree.clone());
        self.seen = tree.clone();
        Ok(())
    }

    fn assert_no_unsaved_turn(&self) {
        assert!(
            self.folder().salvage_as.is_none(),
            "a workspace is reset before its turn is saved"
        );
    }
}

impl SimHost {
    /// Does what the next holder of a workspace does. The files of a turn are pinned already.
    pub(crate) fn save_killed_turns(&self, prefix: &str) -> Done<()> {
        let count = self.world().folders.len();
        for folder in 0..count {
            let seen = self.world().folders[folder].files.clone();
            let mut handle = Handle::of(self, folder, &seen);
            if handle.folder().salvage_as.as_ref().is_some_and(|pin| pin.starts_with(prefix)) {
                let note = handle.folder().note.clone();
                for entry in shelve(&mut handle, &note, &seen, false)?.taken_back {
                    self.world().pins.remove(&entry.pin());
                }
                handle.settle()?;
            }
        }
        Ok(())
    }
}

impl AgentsGit<String> for Handle {
    fn left(&mut self, _: &TreeId) -> Done<Vec<Left>> {
        self.act()?;
        let left = |(held_by, commit)| Left {
            held_by,
            commit,
            standing: Standing::PutAside,
            overlap: Overlap::NONE,
        };
        Ok(self.folder().in_git.iter().cloned().map(left).collect())
    }

    fn pins(&mut self) -> Done<Pins> {
        self.act().map(|()| self.host.world().pins.clone())
    }

    fn save(&mut self, entry: &Shelved) -> Done<()> {
        self.act()?;
        self.host.world().pins.insert(entry.pin(), entry.commit.to_string());
        Ok(())
    }
}

impl Port for Handle {
    type Error = String;
}

impl Sited for Handle {
    type Site = usize;
}

impl PlaceHandle for Handle {
    fn tree(&self) -> &TreeId {
        &self.seen
    }

    fn slot(&self) -> usize {
        self.folder
    }

    fn site(&mut self) -> Done<usize> {
        self.act().map(|()| self.folder)
    }

    fn run(
        &mut self,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Done<(Output, Results)> {
        self.host.world().run(self.folder, command, files, listen)
    }

    fn clone_references(&mut self) -> Done<()> {
        self.act()
    }
}

impl CheckoutHandle for Handle {
    fn snapshot(&mut self) -> Done<TreeId> {
        self.act()?;
        self.folder().is_in_a_turn = false;
        self.seen = self.files();
        Ok(self.seen.clone())
    }

    fn is_as_last_seen(&self) -> bool {
        false
    }

    fn pin(&mut self, name: &str) -> Done<()> {
        self.act()?;
        self.host.world().pins.insert(name.into(), self.seen.to_string());
        Ok(())
    }

    fn unstored(&self) -> Unstored {
        Unstored::default()
    }

    fn restore(&mut self, tree: &TreeId) -> Done<()> {
        self.rewrite(tree)
    }

    /// A turn in the checkout begins with this.
    fn stashes(&mut self) -> Done<Vec<CommitId>> {
        self.act()?;
        self.folder().is_in_a_turn = true;
        Ok(Vec::new())
    }

    fn ignored_changed(&self, _: u64, _: &dyn Fn(&str) -> bool) -> bool {
        false
    }
}

impl WorkspaceHandle for Handle {
    fn show(&mut self, tree: &TreeId) -> Done<()> {
        self.assert_no_unsaved_turn();
        self.rewrite(tree)
    }

    fn receive(&mut self, _: Visitor) -> Done<()> {
        self.assert_no_unsaved_turn();
        self.act().map(|()| self.folder().in_git.clear())
    }

    fn undo(&mut self, keep: &dyn Fn(&str) -> bool) -> Done<Undone> {
        let written = self.files();
        self.rewrite(&self.seen.clone())?;
        let mut world = self.host.world();
        let changes = world.changes(&self.seen, &written);
        let paths: Vec<_> = changes.into_iter().map(|change| change.path).collect();
        let wanted: Vec<_> = paths.iter().filter(|path| keep(path)).cloned().collect();
        let kept = (!wanted.is_empty()).then(|| world.overlay(&self.seen, &written, &wanted));
        Ok(Undone { rewritten: paths.clone(), paths, kept })
    }

    fn clear_ignored(&mut self) -> Done<Ignored> {
        self.act().map(|()| Ignored::default())
    }

    fn begin_turn(&mut self, pin: &str, note: &mut TurnNote) -> Done<()> {
        self.act()?;
        let given_back = note.given_back.iter().map(|it| (it.held_by.clone(), it.commit.clone()));
        self.folder().in_git = given_back.collect();
        self.folder().note = note.clone();
        self.folder().is_in_a_turn = true;
        self.folder().salvage_as = Some(pin.into());
        Ok(())
    }

    fn end_turn(&mut self, _: &Files, _: bool) -> Done<Edits> {
        self.act()?;
        self.seen = self.files();
        let pin = self.folder().salvage_as.clone().unwrap();
        CheckoutHandle::pin(self, &pin)?;
        let mut edits = Edits { tree: self.files(), ..Edits::default() };
        if self.seen.contains("refused") {
            edits.refused.push("big.bin (too large)".into());
        }
        Ok(edits)
    }

    fn settle(&mut self) -> Done<()> {
        self.act()?;
        self.folder().is_in_a_turn = false;
        self.folder().salvage_as = None;
        Ok(())
    }

    fn wipe(&mut self) -> Done<()> {
        self.act().map(|()| self.host.world().done.push("wipe"))
    }

    fn edited_in_checkout(&self, _: u64) -> Done<Vec<String>> {
        self.act().map(|()| Vec::new())
    }
}

impl SetupHandle for Handle {
    fn read_stamp(&self) -> Option<Stamp> {
        self.stamp.clone()
    }

    fn write_stamp(&mut self, stamp: Option<&Stamp>) -> Done<()> {
        self.act().map(|()| self.stamp = stamp.cloned())
    }

    fn python(&self) -> Option<String> {
        None
    }

    fn home_made_at_ms(&self) -> Result<Option<u64>, Self::Error> {
        Ok(None)
    }

    fn untracked(&self) -> Vec<String> {
        let folder = self.folder();
        let mut paths = folder.untracked.clone();
        if folder.has_agents_package {
            paths.push(DEPENDENCIES.into());
        }
        paths
    }

    fn copied(&self) -> Vec<String> {
        Vec::new()
    }

    fn linked(&self) -> Vec<String> {
        Vec::new()
    }

    fn fingerprint(&self, _: &[String]) -> u64 {
        self.folder().has_agents_package.into()
    }

    fn files_in(&self, paths: &[String]) -> Option<Vec<String>> {
        Some(paths.iter().map(|folder| format!("{folder}main.js")).collect())
    }

    fn save_build(&mut self, name: &str, _: &[String]) -> Done<()> {
        self.act()?;
        let built_from = self.folder().built_from.clone();
        self.saved_builds.insert(name.into(), built_from);
        Ok(())
    }

    fn put_back_build(&mut self, name: &str) -> Done<()> {
        self.act()?;
        self.folder().untracked.push("dist/".into());
        self.folder().built_from = self.saved_builds[name].clone();
        Ok(())
    }

    fn remove(&mut self, paths: &[String]) -> Done<()> {
        self.act()?;
        self.folder().untracked.retain(|path| !paths.contains(path));
        if paths.iter().any(|path| path == DEPENDENCIES) {
            self.folder().has_agents_package = false;
            self.host.world().done.push("uninstall");
        }
        Ok(())
    }

    fn remove_python(&mut self) -> Done<()> {
        self.act()
    }

    fn copy_in(&mut self, _: &[String], _: &[String]) -> Done<Vec<String>> {
        self.act().map(|()| Vec::new())
    }

    fn link_missed(&mut self, _: &str) -> Done<Vec<String>> {
        self.act().map(|()| Vec::new())
    }

    fn run_setup(&mut self, command: &str, files: &Files) -> Done<Output> {
        self.act()?;
        self.folder().untracked.push(DEPENDENCIES.into());
        let word = self.host.world().tree(&self.seen)["data.txt"].clone();
        if command == "build" {
            self.folder().untracked.push("dist/".into());
            self.folder().built_from = Some(word.clone());
        }
        let mut world = self.host.world();
        let exit = match word.contains("unbuildable") {
            _ if world.now.cancelled => Exit::Cancelled,
            fails => Exit::Code(fails.into()),
        };
        world.done.push("setup");
        world.ran.push((key(files), word.clone()));
        Ok(Output::new(exit, format!("cannot build {word}")))
    }

    fn tidy_after_setup(&mut self) -> Done<LeftBySetup> {
        self.act().map(|()| LeftBySetup::default())
    }

    fn keep_git_settings(&mut self) {}

    fn spare_ignored(&mut self) -> Done<()> {
        self.act()
    }
}

pub(crate) struct CloneOf(pub(super) Handle);

impl Port for CloneOf {
    type Error = String;
}

impl CloneHandle for CloneOf {
    fn copy_in(&mut self, _: &[String]) -> Done<()> {
        self.0.act()
    }

    fn run_setup(&mut self, command: &str, files: &Files) -> Done<Output> {
        self.0.run_setup(command, files)
    }

    fn links_into_the_checkout(&self) -> Done<Vec<CheckoutLink>> {
        self.0.act().map(|()| Vec::new())
    }

    fn run(
        &mut self,
        command: &str,
        files: &Files,
        listen: &mut Listen,
    ) -> Done<(Output, Results)> {
        self.0.run(command, files, listen)
    }

    fn link_missed(&mut self, _: &str) -> Done<Vec<String>> {
        self.0.act().map(|()| Vec::new())
    }

    fn linked(&self) -> Vec<String> {
        Vec::new()
    }
}
