//! The ports of the simulated host.

use std::cell::{RefCell, RefMut};
use std::io::{self, BufRead, Cursor, Write};
use std::ops::Range;
use std::rc::Rc;

use loope_core::Progress;
use loope_core::agent::{AgentRef, Decoded, Dialect, Failure, FailureKind};
use loope_core::git::{Branch, Change, CommitId, TreeId};
use loope_core::host::{
    Agents, Call, Called, Clock, CloneSupplies, Diffs, Exit, Extent, Files, Finished, Learning,
    Memory, Now, OpenedWorkspace, OwnPaths, Port, Profile, Recall, Records, RefWriter, ResultCache,
    SecondThread, SecretFinder, SideWork, Sited, Threads, Trees, Workspaces,
};
use loope_core::only_copy::Pins;
use loope_core::record::{AddedSecret, DiffStat, Spot};

use super::places::{CloneOf, Handle, Place};
use super::world::{Done, FAULT, STEP_MS, Seen, World, base, key};
use crate::seeds::mix;

const MOST_LOOKS_AT_THE_CLOCK: usize = 100_000;

/// The host and the handles that it gives out act on one [`World`], which a test lends them.
#[derive(Clone)]
pub(crate) struct SimHost(Rc<RefCell<World>>);

impl Default for SimHost {
    fn default() -> Self {
        let stand_in = World::new(Rc::default(), |_| unreachable!("no world is lent"));
        Self(Rc::new(RefCell::new(stand_in)))
    }
}

impl SimHost {
    /// Does `work` in `world`.
    pub(crate) fn with<T>(&self, world: &mut World, work: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(world, &mut self.world());
        let result = work(&mut self.clone());
        std::mem::swap(world, &mut self.world());
        result
    }

    /// A handle for the checkout, if the work is done in place.
    pub(crate) fn open_checkout(&self) -> Option<Handle> {
        let tree = self.world().checkout.clone()?;
        Some(Handle::open(self, Place::Checkout, &tree))
    }

    pub(super) fn world(&self) -> RefMut<'_, World> {
        self.0.borrow_mut()
    }

    /// The world, unless a fault strikes at this act.
    fn act(&self) -> Done<RefMut<'_, World>> {
        let mut world = self.world();
        world.act()?;
        Ok(world)
    }
}

impl Port for SimHost {
    type Error = String;
}

impl Sited for SimHost {
    /// The number of a folder.
    type Site = usize;
}

impl Clock for SimHost {
    fn now(&mut self) -> Now {
        let mut world = self.world();
        world.looks += 1;
        assert!(world.looks < MOST_LOOKS_AT_THE_CLOCK, "the work does not end");
        (world.other_runs)(Now { ms: world.clock.get(), ..world.now.clone() })
    }

    fn wait(&mut self, until_ms: u64) {
        let world = self.world();
        assert!(until_ms > world.clock.get());
        world.clock.set(until_ms);
    }
}

impl Trees for SimHost {
    fn changes(&mut self, from: &TreeId, to: &TreeId) -> Done<Vec<Change>> {
        // As in the real host, what needs no git is no act, and so cannot fail.
        if from == to {
            return Ok(Vec::new());
        }
        Ok(self.act()?.changes(from, to))
    }

    fn read(&mut self, tree: &TreeId, path: &str) -> Done<Option<String>> {
        Ok(self.act()?.tree(tree).remove(path))
    }

    fn files_under(&mut self, tree: &TreeId, paths: &[String]) -> Done<Vec<String>> {
        let is_wanted =
            |file: &String| paths.iter().any(|it| std::path::Path::new(file).starts_with(it));
        Ok(self.act()?.tree(tree).into_keys().filter(is_wanted).collect())
    }

    fn patch(&mut self, _: &TreeId, _: &TreeId) -> Done<String> {
        self.act().map(|_| String::new())
    }

    fn overlay(&mut self, onto: &TreeId, from: &TreeId, paths: &[String]) -> Done<TreeId> {
        if paths.is_empty() {
            return Ok(onto.clone());
        }
        Ok(self.act()?.overlay(onto, from, paths))
    }

    fn replace(&mut self, tree: &TreeId, texts: &[(&str, &str)]) -> Done<TreeId> {
        Ok(self.act()?.with(tree, texts))
    }
}

impl Diffs for SimHost {
    /// With `long`, it takes three prompts, and with `endless` more than any review has.
    fn diff(&mut self, from: &TreeId, to: &TreeId, limit: usize) -> Done<(String, bool)> {
        if from == to {
            return Ok((String::new(), true));
        }
        let world = self.act()?;
        let word = &world.tree(to)["data.txt"];
        let lines = if world.tree(from)["data.txt"] == *word {
            0
        } else if word.contains("endless") {
            1_000_000
        } else if word.contains("long") {
            50_000
        } else {
            0
        };
        let diff = format!("-{from}\n+{to}\n{}", "+one\n".repeat(lines));
        Ok((diff[..diff.len().min(limit)].into(), diff.len() <= limit))
    }

    fn extents(&mut self, from: &TreeId, to: &TreeId) -> Done<Vec<Extent>> {
        let paths = self.changed_paths(from, to)?;
        let from = self.world().tree(from);
        let to = self.world().tree(to);
        let extent = |path: String| {
            let [old, new] = [&from, &to].map(|tree| tree.get(&path).map_or("", String::as_str));
            let lines = (u64::from(!old.starts_with(new)), u64::from(!new.starts_with(old)));
            Extent { path, from: None, lines: Some(lines) }
        };
        Ok(paths.into_iter().map(extent).collect())
    }

    fn stat(&mut self, _: &TreeId, _: &TreeId) -> Done<DiffStat> {
        self.act().map(|_| DiffStat::default())
    }

    fn grep(&mut self, tree: &TreeId, _: &str) -> Done<Vec<(String, String)>> {
        Ok(self.act()?.tree(tree).into_iter().filter(|(_, text)| text.contains("<<<")).collect())
    }
}

impl RefWriter for SimHost {
    fn pin(&mut self, name: &str, object: &str) -> Done<()> {
        self.act()?.pins.insert(name.into(), object.into());
        Ok(())
    }

    fn pins(&mut self) -> Done<Pins> {
        Ok(self.act()?.pins.clone())
    }

    fn unpin(&mut self, names: &[String]) -> Done<()> {
        if !names.is_empty() {
            self.act()?.pins.retain(|name, _| !names.contains(name));
        }
        Ok(())
    }

    fn commit(&mut self, tree: &TreeId, parent: &CommitId, message: &str) -> Done<CommitId> {
        self.act()?.messages.push(message.into());
        self.world().parents.entry(base(tree).commit).or_insert(parent.clone());
        Ok(base(tree).commit)
    }

    fn publish(&mut self, wanted: &Branch, commit: &CommitId) -> Done<Option<Branch>> {
        self.act()?.branches.insert(wanted.to_string(), commit.clone());
        self.world().pins.insert("result".into(), commit.to_string());
        Ok(Some(wanted.clone()))
    }
}

impl Records for SimHost {
    fn tell(&mut self, progress: Progress) {
        self.world().told.push(progress);
    }

    fn mask(&self, text: &str) -> String {
        text.into()
    }

    fn begin_attempt(&mut self, files: &Files, attempt: usize) -> Done<()> {
        let mut world = self.act()?;
        let kept = world.left_by(files, attempt);
        world.transcripts.insert(key(files), (attempt, kept));
        Ok(())
    }

    fn write(&mut self, _: &Files, _: &str, _: &str) -> Done<()> {
        self.act().map(drop)
    }

    fn write_patch(&mut self, _: &TreeId, _: &TreeId, _: &Files) -> Done<()> {
        self.act().map(drop)
    }

    fn write_diff(&mut self, _: &TreeId, _: &TreeId, _: &Files, name: &str) -> Done<String> {
        self.act().map(|_| name.into())
    }
}

/// A file holds a secret if the word `leak` is in it.
impl SecretFinder for SimHost {
    fn secrets_added(&mut self, base: &TreeId, tree: &TreeId) -> Done<Vec<AddedSecret>> {
        let leaks = |tree| {
            let files = self.world().tree(tree).into_iter();
            Vec::from_iter(files.filter(|(_, text)| text.contains("leak")).map(|(path, _)| path))
        };
        let paths = if leaks(base).is_empty() { leaks(tree) } else { Vec::new() };
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let world = self.act()?;
        let secret = |path| {
            let spot = Spot::File(path);
            let is_accepted = world.accepted_secrets.contains(&spot);
            AddedSecret::new("API_KEY", spot, None, is_accepted)
        };
        Ok(paths.into_iter().map(secret).collect())
    }

    fn accept_secrets(&mut self, _: &TreeId, _: &TreeId, secrets: &[AddedSecret]) -> Done<()> {
        self.act()?.accepted_secrets.extend(secrets.iter().map(|secret| secret.spot.clone()));
        Ok(())
    }
}

impl ResultCache for SimHost {
    fn surroundings(&self) -> u64 {
        0
    }

    fn stored_results(&mut self, key: u64) -> Done<Option<Box<dyn BufRead>>> {
        let bytes = self.act()?.stored.get(&key).cloned();
        Ok(bytes.map(|bytes| Box::new(Cursor::new(bytes)) as Box<dyn BufRead>))
    }

    fn store_results(
        &mut self,
        key: u64,
        write: &dyn Fn(&mut dyn Write) -> io::Result<()>,
    ) -> Done<()> {
        let mut bytes = Vec::new();
        write(&mut bytes).unwrap();
        self.act()?.stored.insert(key, bytes);
        Ok(())
    }

    fn reserve_results(&mut self, _: u64) -> Done<()> {
        self.act().map(drop)
    }

    fn release_results(&mut self) {}
}

impl Memory for SimHost {
    fn recall(&mut self, _: &usize, _: Recall) -> String {
        String::new()
    }

    fn learn(&mut self, _: &Learning) -> Vec<String> {
        self.world().done.push("learn");
        Vec::new()
    }
}

impl Threads for SimHost {
    type Second = Self;

    fn second_thread(&self) -> Self {
        self.clone()
    }
}

impl SecondThread for SimHost {
    /// There is only one thread here, so one of the two ends before the other begins.
    fn beside<W: SideWork>(
        mut self,
        work: W,
        meanwhile: &mut dyn FnMut() -> bool,
    ) -> Done<W::Output> {
        if self.world().is_the_clone_quicker {
            let outcome = work.run(&mut self, &|| ());
            meanwhile();
            return outcome;
        }
        if meanwhile() {
            return work.run(&mut self, &|| ());
        }
        let was_cancelled = std::mem::replace(&mut self.world().now.cancelled, true);
        let outcome = work.run(&mut self, &|| ());
        self.world().now.cancelled = was_cancelled;
        outcome
    }
}

impl Workspaces for SimHost {
    type Workspace = Handle;
    type Checkout = Handle;
    type Clone = CloneOf;

    fn open_workspace(&mut self, tree: &TreeId) -> Done<OpenedWorkspace<Handle>> {
        self.act()?.done.push("prepare");
        if let Some(failure) = self.world().setup_failure.take() {
            return Err(failure);
        }
        let base = self.world().base_tree.clone();
        let handle = Handle::open(self, Place::Workspace, tree);
        Ok(OpenedWorkspace { handle, base, is_warm: false, linked: Vec::new(), notes: Vec::new() })
    }

    fn open_clone(&mut self, tree: &TreeId, supplies: &CloneSupplies) -> Done<CloneOf> {
        let word = self.act()?.tree(tree)["data.txt"].clone();
        self.world().clones.push(word);
        self.world().suite.is_in_ci = supplies.is_like_ci;
        Ok(CloneOf(Handle::open(self, Place::Clone, tree)))
    }

    fn are_clones_sparse(&mut self) -> Done<bool> {
        Ok(false)
    }

    fn own_paths(&self) -> OwnPaths {
        OwnPaths { workspaces: "/workspaces".into(), checkout: "/checkout".into() }
    }

    fn edited_below(&self, _: &[String], _: &[Range<u64>]) -> Vec<String> {
        Vec::new()
    }

    fn setup_failed(detail: String) -> String {
        detail
    }

    fn is_the_projects_fault(error: &String) -> bool {
        error != FAULT
    }

    fn salvage(&mut self, prefix: &str, _: bool) -> Done<()> {
        self.world().act()?;
        self.save_killed_turns(prefix)
    }
}

impl Agents for SimHost {
    fn profile(&self, _: &AgentRef) -> Profile {
        Profile { dialect: Dialect::Plain, context_window: 100_000, billed_key: None }
    }

    fn call(&mut self, site: &usize, calls: &[Call], finished: Finished<Self>) -> Done<()> {
        // They all finish, whatever becomes of the process that waits for them.
        let results = self.act()?.answer(*site, calls);
        for (index, called) in results {
            if called.exit != Exit::Cancelled {
                let world = self.world();
                world.clock.set(world.clock.get() + STEP_MS);
            }
            finished(self, index, called)?;
        }
        Ok(())
    }

    fn transcript(&mut self, _: &AgentRef, files: &Files) -> Done<Decoded> {
        let nothing = || Called::refused(Failure::new(FailureKind::Other, "no output")).decoded;
        Ok(self.act()?.transcripts[&key(files)].1.clone().unwrap_or_else(nothing))
    }
}

impl World {
    /// The index and the result of each of `calls`, in the order in which they finish.
    fn answer(&mut self, folder: usize, calls: &[Call]) -> Vec<(usize, Called)> {
        if self.now.cancelled {
            let mut called = Called::refused(Failure::new(FailureKind::Other, "not started"));
            called.exit = Exit::Cancelled;
            return (0..calls.len()).map(|index| (index, called.clone())).collect();
        }
        let mut replies = Vec::new();
        for (index, call) in calls.iter().enumerate() {
            self.calls.push(Seen {
                step: call.step,
                role: call.role,
                agent: call.agent.to_string(),
                at_ms: self.clock.get(),
                prompt: call.prompt.clone(),
                cost_cap: call.cost_cap,
                place: self.folders[folder].place,
                tree: self.tree(&self.folders[folder].files),
            });
            replies.push((index, (self.agents)(call)));
        }
        replies
            .sort_by_key(|(index, _)| mix(&[self.order, *index as u64, self.calls.len() as u64]));
        let play =
            |(index, reply): (usize, _)| (index, self.play(folder, &calls[index].files, reply));
        replies.into_iter().map(play).collect()
    }
}
