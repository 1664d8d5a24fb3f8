//! Cleaning a simulated disk, whose runs were driven on the simulated host.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use loope_core::git::Branch;
use loope_core::ledger::Ledger;
use loope_core::record::{Landed, Record};
use loope_core::run::State;
use loope_core::run::cleaning::{
    Branches, CleanOptions, Cleaned, IdleWorkspaces, LockedRun, RefStore, Storage, UnbegunRun,
    clean,
};
use proptest::prelude::*;
use proptest::sample::select;

use crate::runs::sim::*;

const DAY_MS: u64 = 86_400_000;
const NOW_MS: u64 = 100 * DAY_MS;

/// How a run came to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Story {
    Converged,
    OnTheUsersBranch,
    Waiting,
    Rejected,
    KilledAfterATurn,
    /// It had a branch when it stopped. Then it was resumed, did more work, and was killed.
    KilledPastItsBranch,
}

const STORIES: [Story; 6] = [
    Story::Converged,
    Story::OnTheUsersBranch,
    Story::Waiting,
    Story::Rejected,
    Story::KilledAfterATurn,
    Story::KilledPastItsBranch,
];

static STATES: LazyLock<BTreeMap<Story, State>> =
    LazyLock::new(|| STORIES.map(|story| (story, play(story))).into());

fn play(story: Story) -> State {
    let mut sim = Sim::new(|settings| match story {
        Story::OnTheUsersBranch => settings.branch = Some("mine".into()),
        Story::Waiting | Story::Rejected | Story::KilledPastItsBranch => {
            settings.approve = vec!["result".into()];
        }
        _ => {}
    })
    .agent("claude", [edit("a"), edit("b")]);
    if story != Story::KilledAfterATurn {
        sim.drive();
    }
    match story {
        Story::Rejected => _ = sim.reject(None),
        Story::KilledAfterATurn => work_until(&mut sim, "a"),
        Story::KilledPastItsBranch => {
            let sent_back = loope_core::run::rejection(&sim.state, Some("More"), None).unwrap();
            loope_core::run::record(&mut sim.state, &mut sim.journal, sent_back).unwrap();
            work_until(&mut sim, "b");
        }
        _ => {}
    }
    sim.state
}

fn work_until(sim: &mut Sim, tree: &str) {
    while sim.record().tree != tree {
        assert!(sim.advance().unwrap());
    }
}

/// What became of a run's branch.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Afterwards {
    Nothing,
    Merged,
    MergedAndCheckedOut,
    Landed,
    LandedAndThenReset,
    LandedAndThenCommittedTo,
}

#[derive(Clone, Copy, Debug)]
struct Run {
    story: Story,
    afterwards: Afterwards,
    is_old: bool,
    is_live: bool,
    has_an_only_copy: bool,
}

impl Run {
    const DISPOSABLE: Self = Self {
        story: Story::Converged,
        afterwards: Afterwards::Merged,
        is_old: true,
        is_live: false,
        has_an_only_copy: false,
    };

    fn may_go(self) -> bool {
        let has_ended =
            matches!(self.story, Story::Converged | Story::OnTheUsersBranch | Story::Rejected);
        has_ended && self.is_old && !self.is_live && !self.has_an_only_copy
    }

    fn branch_may_go(self) -> bool {
        let is_safe = matches!(self.afterwards, Afterwards::Merged | Afterwards::Landed);
        self.may_go() && is_safe && self.story != Story::OnTheUsersBranch
    }
}

/// All that cleaning can change. A run's id is also its key and the name of its branch.
#[derive(Clone, Debug, Default, PartialEq)]
struct Contents {
    runs: BTreeSet<String>,
    outputs: BTreeSet<String>,
    branches: BTreeMap<String, String>,
    refs: BTreeSet<String>,
    ledger: BTreeSet<String>,
    has_a_workspace: bool,
}

#[derive(Default)]
struct Disk {
    runs: BTreeMap<String, (Run, State)>,
    contents: RefCell<Contents>,
    /// Nothing can be written until some output has been removed.
    is_full: Cell<bool>,
    acts: Cell<usize>,
    fails_at: Cell<Option<usize>>,
}

impl Disk {
    fn with(runs: &[Run]) -> Self {
        let mut disk = Self::default();
        let contents = disk.contents.get_mut();
        contents.has_a_workspace = true;
        contents.runs.insert("unbegun".into());
        contents.refs.insert("orphan".into());
        for (number, run) in runs.iter().enumerate() {
            let id = format!("{number:04}");
            let state = stored_state(&id, *run);
            let mut tip = state.record().commit.unwrap_or_default();
            if run.afterwards == Afterwards::LandedAndThenCommittedTo {
                tip = "a person's commit".into();
            }
            contents.branches.insert(id.clone(), tip);
            for names in [&mut contents.runs, &mut contents.outputs, &mut contents.refs] {
                names.insert(id.clone());
            }
            disk.runs.insert(id, (*run, state));
        }
        disk
    }

    fn clean(&self, dry_run: bool) -> Result<Cleaned, String> {
        clean(self, CleanOptions { older_than: Duration::from_millis(7 * DAY_MS), dry_run })
    }

    fn contents(&self) -> Contents {
        self.contents.borrow().clone()
    }

    fn act(&self) -> Result<(), String> {
        self.acts.set(self.acts.get() + 1);
        if self.fails_at.get() == Some(self.acts.get()) { Err("it failed".into()) } else { Ok(()) }
    }

    fn write(&self, change: impl FnOnce(&mut Contents)) -> Result<(), String> {
        self.act()?;
        if self.is_full.get() {
            return Err("the disk is full".into());
        }
        change(&mut self.contents.borrow_mut());
        Ok(())
    }

    fn named(&self, wanted: &[Afterwards]) -> Vec<String> {
        let runs = self.runs.iter().filter(|(_, (run, _))| wanted.contains(&run.afterwards));
        runs.map(|(id, _)| id.clone()).collect()
    }

    /// Holds at every instant.
    fn assert_nothing_is_lost(&self) {
        let now = self.contents();
        for (id, (run, _)) in &self.runs {
            let is_whole = [&now.runs, &now.outputs, &now.refs].iter().all(|it| it.contains(id));
            assert!(is_whole || run.may_go(), "{run:?}");
            assert!(now.branches.contains_key(id) || run.branch_may_go(), "{run:?}");
            assert!(now.runs.contains(id) || now.ledger.contains(id), "its spend is lost");
        }
        assert!(now.refs.contains("orphan") || now.branches.contains_key("orphan-rescued"));
    }

    fn assert_all_that_may_go_is_gone(&self) {
        let now = self.contents();
        for (id, (run, _)) in &self.runs {
            assert_eq!(now.runs.contains(id), !run.may_go(), "{run:?}");
            assert_eq!(now.refs.contains(id), !run.may_go(), "{run:?}");
            assert_eq!(now.branches.contains_key(id), !run.branch_may_go(), "{run:?}");
        }
        assert!(!now.has_a_workspace);
        assert!(!now.runs.contains("unbegun") && !now.refs.contains("orphan"));
    }
}

fn stored_state(id: &str, run: Run) -> State {
    use Afterwards::{Landed as Lands, LandedAndThenCommittedTo, LandedAndThenReset};
    let mut state = STATES[&run.story].clone();
    state.start.id = id.into();
    state.start.key = id.into();
    state.updated_at_ms = if run.is_old { 0 } else { NOW_MS - DAY_MS };
    if let Some(delivery) = &mut state.delivery {
        delivery.branch = Some(Branch::new(id));
    }
    if matches!(run.afterwards, Lands | LandedAndThenReset | LandedAndThenCommittedTo) {
        let mut landed = Landed::default();
        landed.commit = id.into();
        state.landed = Some(landed);
    }
    state
}

impl Storage for Disk {
    type Error = String;
    type Lock = ();

    fn now_ms(&self) -> u64 {
        NOW_MS
    }

    fn remove_idle_workspaces(&self, dry_run: bool) -> Result<IdleWorkspaces, String> {
        self.act()?;
        let mut idle = IdleWorkspaces::default();
        if !self.contents().has_a_workspace {
            return Ok(idle);
        }
        let removed = if dry_run { Ok(()) } else { self.write(|it| it.has_a_workspace = false) };
        match removed {
            Ok(()) => idle.removed.push(("slot".into(), 1000)),
            Err(why) => idle.left.push(why),
        }
        Ok(idle)
    }

    fn runs(&self) -> Result<(Vec<Record>, Vec<String>), String> {
        self.act()?;
        let there = self.runs.iter().rev().filter(|(id, _)| self.has_run(id));
        // As if each young run was resumed just after this listing.
        let listed = there.map(|(_, (_, state))| {
            let mut record = state.record();
            record.updated_at_ms = 0;
            record
        });
        Ok((listed.collect(), Vec::new()))
    }

    fn lock_unbegun_runs(
        &self,
        is_old: &dyn Fn(u64) -> bool,
    ) -> Result<Vec<UnbegunRun<()>>, String> {
        self.act()?;
        if !self.has_run("unbegun") || !is_old(0) {
            return Ok(Vec::new());
        }
        Ok(vec![UnbegunRun { id: "unbegun".into(), bytes: 1, lock: () }])
    }

    fn lock_run(&self, id: &str) -> Result<LockedRun<()>, String> {
        self.act()?;
        let (run, state) = self.runs[id].clone();
        if run.is_live {
            return Err("it is still running".into());
        }
        let only_copy = run.has_an_only_copy.then(|| "edits".into());
        Ok(LockedRun { id: id.into(), state, bytes: 10, only_copy, is_applied: false, lock: () })
    }

    fn spend_of(&self, _: Record) -> Ledger {
        Ledger::default()
    }

    fn check_the_ledger(&self) -> Result<(), String> {
        self.act()
    }

    fn keep_spend(&self, runs: &[(&str, &Ledger)]) -> Result<(), String> {
        self.write(|it| it.ledger.extend(runs.iter().map(|(id, _)| id.to_string())))
    }

    fn remove_output(&self, id: &str) -> Result<(), String> {
        self.act()?;
        self.contents.borrow_mut().outputs.remove(id);
        self.is_full.set(false);
        Ok(())
    }

    fn remove_run(&self, id: &str) -> Result<(), String> {
        self.act()?;
        self.contents.borrow_mut().runs.remove(id);
        Ok(())
    }

    fn has_run(&self, id: &str) -> bool {
        self.contents.borrow().runs.contains(id)
    }

    fn unsaved_files(&self) -> Result<Vec<PathBuf>, String> {
        self.act()?;
        Ok(Vec::new())
    }
}

impl RefStore for Disk {
    fn branches(&self) -> Result<Branches, String> {
        self.act()?;
        let tips = self.contents().branches;
        let are_merged = self.named(&[Afterwards::Merged, Afterwards::MergedAndCheckedOut]);
        let mut merged = tips.clone();
        merged.retain(|name, _| are_merged.contains(name));
        Ok(Branches { tips, merged, checked_out: self.named(&[Afterwards::MergedAndCheckedOut]) })
    }

    fn branch_has(&self, _: &str, commit: &str) -> Result<bool, String> {
        self.act()?;
        Ok(self.runs[commit].0.afterwards != Afterwards::LandedAndThenReset)
    }

    fn delete_branches(&self, tips: &BTreeMap<&str, &str>) -> Result<(), String> {
        self.write(|contents| {
            for (name, tip) in tips {
                assert_eq!(contents.branches.remove(*name).as_deref(), Some(*tip));
            }
        })
    }

    fn delete_refs(&self, keys: &[&str]) -> Result<(), String> {
        self.write(|it| it.refs.retain(|key| !keys.contains(&key.as_str())))
    }

    fn orphaned_keys(&self) -> Result<Vec<String>, String> {
        self.act()?;
        let now = self.contents();
        Ok(now.refs.difference(&now.runs).cloned().collect())
    }

    fn rescue(&self, key: &str) -> Result<Option<Branch>, String> {
        let branch = format!("{key}-rescued");
        self.write(|contents| {
            contents.branches.insert(branch.clone(), key.into());
            contents.refs.remove(key);
        })?;
        Ok(Some(Branch::new(branch)))
    }
}

fn run() -> impl Strategy<Value = Run> {
    let afterwards = select(vec![
        Afterwards::Nothing,
        Afterwards::Merged,
        Afterwards::MergedAndCheckedOut,
        Afterwards::Landed,
        Afterwards::LandedAndThenReset,
        Afterwards::LandedAndThenCommittedTo,
    ]);
    let chance = prop::bool::weighted;
    (select(&STORIES[..]), afterwards, chance(0.85), chance(0.15), chance(0.15)).prop_map(
        |(story, afterwards, is_old, is_live, has_an_only_copy)| Run {
            story,
            afterwards,
            is_old,
            is_live,
            has_an_only_copy,
        },
    )
}

fn names(cleaned: &Cleaned) -> Vec<&str> {
    cleaned.removed.iter().map(|it| it.what.as_str()).collect()
}

proptest! {
    #![proptest_config(config(48))]

    #[test]
    fn a_dry_run_changes_nothing_and_foretells_what_goes(runs in prop::collection::vec(run(), 0..8)) {
        let disk = Disk::with(&runs);
        let before = disk.contents();
        let foretold = disk.clean(true).unwrap();
        prop_assert_eq!(disk.contents(), before);

        let cleaned = disk.clean(false).unwrap();
        prop_assert_eq!(names(&cleaned), names(&foretold));
        prop_assert_eq!(cleaned.bytes, foretold.bytes);
        disk.assert_nothing_is_lost();
        disk.assert_all_that_may_go_is_gone();
        for (id, (run, _)) in &disk.runs {
            let is_explained = cleaned.kept.iter().any(|it| it.starts_with(&format!("run {id}: ")));
            prop_assert!(is_explained || run.may_go() || !run.is_old, "{run:?}");
        }
    }

    #[test]
    fn a_fault_at_any_act_loses_nothing_and_cleaning_again_does_the_rest(
        runs in prop::collection::vec(run(), 1..6),
    ) {
        let whole = Disk::with(&runs);
        whole.clean(false).unwrap();
        for act in 1..=whole.acts.get() {
            let disk = Disk::with(&runs);
            disk.fails_at.set(Some(act));
            let cleaned = disk.clean(false);
            disk.assert_nothing_is_lost();
            if let Ok(cleaned) = &cleaned {
                for id in disk.runs.keys() {
                    let is_reported = names(cleaned).contains(&format!("run {id}").as_str());
                    prop_assert_eq!(is_reported, !disk.has_run(id), "act {}", act);
                }
            }
            disk.clean(false).unwrap();
            disk.assert_nothing_is_lost();
            disk.assert_all_that_may_go_is_gone();
        }
    }
}

#[test]
fn on_a_full_disk_the_output_goes_first_and_the_workspace_after_it() {
    let disk = Disk::with(&[Run::DISPOSABLE]);
    disk.is_full.set(true);
    let cleaned = disk.clean(false).unwrap();
    disk.assert_all_that_may_go_is_gone();
    assert_eq!(cleaned.kept, ["the work of orphan, as the branch orphan-rescued"]);
}

#[test]
fn more_runs_than_are_locked_at_once_all_go() {
    let disk = Disk::with(&[Run::DISPOSABLE; 150]);
    disk.clean(false).unwrap();
    disk.assert_all_that_may_go_is_gone();
}
