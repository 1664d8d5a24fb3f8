//! Which runs and branches go, whatever fails on the way.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use loope_core::git::{Branch, CommitId};
use loope_core::only_copy::Pins;
use loope_core::record::Landed;
use loope_core::run::State;
use loope_core::run::cleaning::{CleanOptions, Cleaned, Storage, clean};
use proptest::prelude::*;
use proptest::sample::select;

use super::disk::{DAY_MS, Disk, NOW_MS, StoredRun};
use crate::runs::sim::*;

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
    Deleted,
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

    fn is_merged(self) -> bool {
        matches!(self.afterwards, Afterwards::Merged | Afterwards::MergedAndCheckedOut)
    }

    fn has_landed(self) -> bool {
        matches!(self.afterwards, Afterwards::Landed | Afterwards::LandedAndThenCommittedTo)
    }

    fn has_ended_long_ago(self) -> bool {
        let has_ended =
            matches!(self.story, Story::Converged | Story::OnTheUsersBranch | Story::Rejected);
        has_ended && self.is_old && !self.is_live
    }

    fn may_go(self) -> bool {
        let has_all_landed = self.is_merged() || self.afterwards == Afterwards::Landed;
        let is_settled = has_all_landed || self.story == Story::Rejected;
        self.has_ended_long_ago() && is_settled && !self.has_an_only_copy
    }

    fn is_archived(self) -> bool {
        let is_safe = self.afterwards != Afterwards::Deleted && !self.has_an_only_copy;
        self.has_ended_long_ago() && is_safe && !self.may_go()
    }

    fn has_its_branch_in_the_end(self) -> bool {
        let is_safe = matches!(self.afterwards, Afterwards::Merged | Afterwards::Landed);
        let may_go = self.may_go() && is_safe && self.story != Story::OnTheUsersBranch;
        !may_go && self.afterwards != Afterwards::Deleted
    }
}

/// A run's id is also the name of its branch.
fn disk_with(runs: &[Run]) -> Disk {
    let mut disk = Disk { current: Some("main".into()), ..Disk::default() };
    let contents = disk.contents.get_mut();
    contents.has_a_workspace = true;
    contents.runs.insert("unbegun".into());
    contents.refs.insert("orphan".into(), [("step-1-1".into(), "a turn".into())].into());
    for (id, run) in by_id(runs) {
        let mut tip = format!("result {id}");
        if run.is_merged() {
            disk.merged.insert(tip.clone());
        }
        if run.has_landed() {
            disk.merged.insert(format!("landed {id}"));
        }
        match run.afterwards {
            Afterwards::MergedAndCheckedOut => disk.checked_out.push(id.clone()),
            Afterwards::LandedAndThenCommittedTo => tip = "a person's commit".into(),
            _ => {}
        }
        if run.afterwards != Afterwards::Deleted {
            contents.branches.insert(id.clone(), tip);
        }
        contents.runs.insert(id.clone());
        contents.logs.insert(id.clone());
        contents.refs.insert(id.clone(), Pins::new());
        let kept_files = Vec::from_iter(run.has_an_only_copy.then(|| "edits".into()));
        let stored = StoredRun { state: stored_state(&id, run), is_live: run.is_live, kept_files };
        disk.runs.insert(id, stored);
    }
    disk
}

fn by_id(runs: &[Run]) -> impl Iterator<Item = (String, Run)> {
    runs.iter().enumerate().map(|(number, run)| (format!("{number:04}"), *run))
}

/// Holds at every instant.
fn assert_nothing_is_lost(disk: &Disk, runs: &[Run]) {
    let now = disk.contents();
    for (id, run) in by_id(runs) {
        assert!(now.runs.contains(&id) && now.refs.contains_key(&id) || run.may_go(), "{run:?}");
        assert!(now.logs.contains(&id) || run.has_ended_long_ago(), "{run:?}");
        assert!(now.branches.contains_key(&id) || !run.has_its_branch_in_the_end(), "{run:?}");
        assert!(now.runs.contains(&id) || now.ledger.contains(&id), "its spend is lost");
    }
    assert!(now.refs.contains_key("orphan") || now.branches.contains_key("loope/orphan-rescued"));
}

fn assert_all_that_may_go_is_gone(disk: &Disk, runs: &[Run]) {
    let now = disk.contents();
    for (id, run) in by_id(runs) {
        assert_eq!(now.runs.contains(&id), !run.may_go(), "{run:?}");
        assert_eq!(now.refs.contains_key(&id), !run.may_go(), "{run:?}");
        assert_eq!(now.archived.contains(&id), run.is_archived(), "{run:?}");
        assert_eq!(now.logs.contains(&id), !run.has_ended_long_ago(), "{run:?}");
        assert_eq!(now.branches.contains_key(&id), run.has_its_branch_in_the_end(), "{run:?}");
    }
    assert!(!now.has_a_workspace);
    assert!(!now.runs.contains("unbegun") && !now.refs.contains_key("orphan"));
}

fn stored_state(id: &str, run: Run) -> State {
    let mut state = STATES[&run.story].clone();
    state.start.id = id.into();
    state.start.key = id.into();
    state.updated_at_ms = if run.is_old { 0 } else { NOW_MS - DAY_MS };
    if let Some(delivery) = &mut state.delivery {
        delivery.branch = Some(Branch::new(id));
        delivery.commit = Some(CommitId::new(format!("result {id}")));
    }
    if run.has_landed() || run.afterwards == Afterwards::LandedAndThenReset {
        let mut landed = Landed::default();
        landed.branch = "main".into();
        landed.commit = format!("landed {id}");
        state.landed = Some(landed);
    }
    state
}

fn run() -> impl Strategy<Value = Run> {
    let afterwards = select(vec![
        Afterwards::Nothing,
        Afterwards::Deleted,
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
        let disk = disk_with(&runs);
        let before = disk.contents();
        let foretold = disk.clean(true).unwrap();
        prop_assert_eq!(disk.contents(), before);

        let cleaned = disk.clean(false).unwrap();
        prop_assert_eq!(names(&cleaned), names(&foretold));
        prop_assert_eq!(cleaned.bytes, foretold.bytes);
        assert_nothing_is_lost(&disk, &runs);
        assert_all_that_may_go_is_gone(&disk, &runs);
        for (id, run) in by_id(&runs) {
            let is_explained = cleaned.kept.iter().any(|it| it.starts_with(&format!("run {id}: ")));
            prop_assert!(is_explained || run.may_go() || !run.is_old, "{run:?}");
        }
    }

    #[test]
    fn a_fault_at_any_act_loses_nothing_and_cleaning_again_does_the_rest(
        runs in prop::collection::vec(run(), 1..6),
    ) {
        let whole = disk_with(&runs);
        whole.clean(false).unwrap();
        for act in 1..=whole.acts.get() {
            let disk = disk_with(&runs);
            disk.fails_at.set(Some(act));
            let cleaned = disk.clean(false);
            assert_nothing_is_lost(&disk, &runs);
            if let Ok(cleaned) = &cleaned {
                for id in disk.runs.keys() {
                    let is_reported = names(cleaned).contains(&format!("run {id}").as_str());
                    prop_assert_eq!(is_reported, !disk.has_run(id), "act {}", act);
                }
            }
            disk.clean(false).unwrap();
            assert_nothing_is_lost(&disk, &runs);
            assert_all_that_may_go_is_gone(&disk, &runs);
        }
    }
}

#[test]
fn on_a_full_disk_the_logs_go_first_and_the_workspace_after_them() {
    let runs = [Run::DISPOSABLE];
    let disk = disk_with(&runs);
    disk.is_full.set(true);
    let cleaned = disk.clean(false).unwrap();
    assert_all_that_may_go_is_gone(&disk, &runs);
    assert_eq!(cleaned.kept, ["the work of orphan, as the branch loope/orphan-rescued"]);
}

#[test]
fn more_runs_than_are_locked_at_once_all_go() {
    let runs = [Run::DISPOSABLE; 150];
    let disk = disk_with(&runs);
    disk.clean(false).unwrap();
    assert_all_that_may_go_is_gone(&disk, &runs);
}

#[test]
fn the_kept_files_of_a_landed_run_go_by_name_thirty_days_later_and_no_others_do() {
    let landed = Run { has_an_only_copy: true, ..Run::DISPOSABLE };
    let disk = disk_with(&[landed, Run { afterwards: Afterwards::Nothing, ..landed }]);
    let clean_what_is_older_than = |ms| {
        clean(&disk, CleanOptions { older_than: Duration::from_millis(ms), dry_run: false })
            .unwrap()
    };
    clean_what_is_older_than(1);
    assert!(disk.has_run("0000"));
    let cleaned = clean_what_is_older_than(NOW_MS - 30 * DAY_MS);
    assert!(names(&cleaned).contains(&"run 0000, with the only copy of edits"));
    assert!(disk.has_run("0001"));
}
