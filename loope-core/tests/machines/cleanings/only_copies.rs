//! After any sequence of runs, kills, ticks and cleanings, all work that has not landed is reachable.
//!
//! The simulated agents keep their own list of what they have written and not replaced. Each tree on
//! it has to be pinned, on a branch, or still in the workspace of a killed turn.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use loope_core::Role;
use loope_core::agent::FailureKind;
use loope_core::git::CommitId;
use loope_core::loops::TickOutcome;
use loope_core::record::{Landed, StopReason};
use loope_core::run::cleaning::{Storage, discard};
use loope_core::run::{self, Event};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use super::disk::{Contents, Disk, StoredRun};
use crate::runs::sim::*;
use crate::ticks::sim as ticks;

/// What an implementer does in one call, and how that call ends if it does not answer.
type Turn = (&'static str, Option<FailureKind>);

#[derive(Clone, Debug)]
enum Act {
    Start,
    /// Works on a run until it stops, or until it is killed so many acts later.
    Work(Index, Option<usize>),
    Tick(Option<usize>),
    Land(Index),
    /// Someone resets `main` to before a run's landing.
    Unland(Index),
    DeleteTheBranch(Index),
    CheckOutTheBranch(Index),
    DetachHead,
    /// As `git clean -xfd` does.
    DeleteTheRecords(Index),
    /// It fails at this act.
    Clean(Option<usize>),
    Discard(Index),
}

struct Run {
    sim: Sim,
    has_records: bool,
}

struct Project {
    turns: Vec<Turn>,
    calls: Rc<Cell<usize>>,
    runs: BTreeMap<String, Run>,
    ticks: ticks::Sim,
    /// Those that cleaning has made.
    rescued: BTreeMap<String, String>,
    merged: BTreeSet<String>,
    current: Option<String>,
}

/// Plays `turns` round and round. No two edits are the same.
fn implementer(turns: &[Turn], calls: &Rc<Cell<usize>>) -> impl Fn() -> Reply + use<> {
    let turns = turns.to_vec();
    let calls = calls.clone();
    move || {
        let number = calls.replace(calls.get() + 1);
        let (words, failure) = turns[number % turns.len()];
        failure.map_or(say("Edited."), fail).leaving(&format!("{} {words}", number + 1))
    }
}

impl Project {
    fn new(turns: Vec<Turn>) -> Self {
        let calls = Rc::default();
        let mut ticks = ticks::Sim::new(json!({}), vec![ticks::scoring(50.0)]);
        let implementer = implementer(&turns, &calls);
        ticks.world.agents = Box::new(move |call| match call.role {
            Role::Implementer => implementer(),
            _ => say(r#"{"score": 50, "decision": "continue"}"#),
        });
        let merged = [base(BASE).commit.to_string()].into();
        let current = Some("main".into());
        Self {
            turns,
            calls,
            runs: BTreeMap::new(),
            ticks,
            rescued: BTreeMap::new(),
            merged,
            current,
        }
    }

    fn perform(&mut self, act: &Act) {
        let ids = self.runs.iter().filter(|(_, run)| run.has_records).map(|(id, _)| id.clone());
        let ids: Vec<_> = ids.collect();
        match act {
            Act::Start => self.start(),
            Act::Tick(kill) => self.tick(*kill),
            Act::DetachHead => self.current = None,
            Act::Clean(fault) => self.on_disk(|disk| {
                disk.fails_at.set(*fault);
                let _ = disk.clean(false);
            }),
            _ if ids.is_empty() => {}
            Act::Work(which, kill) => work(&mut self.run(which.get(&ids)).sim, *kill),
            Act::Land(which) => self.land(which.get(&ids)),
            Act::Unland(which) => {
                let landed = self.run(which.get(&ids)).sim.state.landed.clone();
                landed.inspect(|landed| _ = self.merged.remove(&landed.commit));
            }
            Act::DeleteTheBranch(which) => self.run(which.get(&ids)).sim.world.branches.clear(),
            Act::CheckOutTheBranch(which) => {
                self.current = Some(format!("loope/{}", which.get(&ids)))
            }
            Act::DeleteTheRecords(which) => self.run(which.get(&ids)).has_records = false,
            Act::Discard(which) => {
                let id = which.get(&ids);
                self.on_disk(|disk| _ = discard(disk, std::slice::from_ref(id), false).unwrap());
                assert!(!self.runs[id].has_records && self.runs[id].sim.world.pins.is_empty());
                self.runs.remove(id);
            }
        }
    }

    fn run(&mut self, id: &String) -> &mut Run {
        self.runs.get_mut(id).unwrap()
    }

    fn start(&mut self) {
        let id = format!("{:04}", self.calls.replace(self.calls.get() + 1));
        let implementer = implementer(&self.turns, &self.calls);
        let sim = Sim::starting(|start| {
            start.id.clone_from(&id);
            start.key.clone_from(&id);
            start.settings.max_iters = 2;
            start.settings.max_wait = Default::default();
        });
        // Some reviewers ask for a second turn, which may then break the checks.
        let mut sim = sim.behaving(move |state, step| match step.plan.role {
            Role::Implementer => implementer(),
            _ if state.tree.contains("doubtful") => block("It lacks a comment"),
            _ => pass(),
        });
        sim.world.pins.insert("base".into(), base(BASE).commit.to_string());
        self.runs.insert(id, Run { sim, has_records: true });
    }

    fn tick(&mut self, kill: Option<usize>) {
        let world = &mut self.ticks.world;
        world.fault = kill.map(|after| (world.acts + after, Fault::Error));
        let before = self.ticks.store.state.iteration_count;
        let _ = self.ticks.try_tick();
        let ticks::Sim { world, store, .. } = &mut self.ticks;
        world.fault = None;
        let entered = store.state.history.last().filter(|record| record.tick > before);
        if entered.is_some_and(|record| record.outcome == TickOutcome::Reverted) {
            // The loop has judged those files, and does not want them.
            world.work.remove(&world.files_after_the_last_turn);
        }
    }

    fn land(&mut self, id: &String) {
        let sim = &mut self.run(id).sim;
        let record = sim.record();
        let Some(commit) = record.commit.filter(|_| record.converged) else { return };
        let mut landed = Landed::default();
        landed.branch = "main".into();
        landed.commit.clone_from(&commit);
        run::record(&mut sim.state, &mut sim.journal, Event::Landed(landed)).unwrap();
        self.merged.insert(commit);
    }

    /// Has `work` done on a disk that holds the runs, and takes over what it has changed there.
    fn on_disk(&mut self, work: impl FnOnce(&Disk)) {
        let mut contents = Contents { branches: self.rescued.clone(), ..Contents::default() };
        let mut disk =
            Disk { merged: self.merged.clone(), current: self.current.clone(), ..Disk::default() };
        for (id, Run { sim, has_records }) in &mut self.runs {
            // Idle workspaces go first, and their turns are saved before that.
            SimHost::default().with(&mut sim.world, |host| host.save_killed_turns("")).unwrap();
            let branches = sim.world.branches.iter();
            contents.branches.extend(branches.map(|(name, tip)| (name.clone(), tip.to_string())));
            if !sim.world.pins.is_empty() {
                contents.refs.insert(id.clone(), sim.world.pins.clone());
            }
            if *has_records {
                contents.runs.insert(id.clone());
                disk.runs.insert(
                    id.clone(),
                    StoredRun { state: sim.state.clone(), ..StoredRun::default() },
                );
            }
        }
        disk.contents = contents.into();
        work(&disk);

        let mut now = disk.contents();
        for (id, Run { sim, has_records }) in &mut self.runs {
            let record = sim.record();
            let is_yet_to_land = *has_records
                && record.converged
                && record.commit.is_some_and(|commit| !self.merged.contains(&commit));
            *has_records = disk.has_run(id);
            sim.world.pins = now.refs.remove(id).unwrap_or_default();
            sim.world.branches.retain(|name, _| now.branches.remove(name).is_some());
            if is_yet_to_land && !*has_records {
                sim.world.work.insert("the means to land".into());
            }
        }
        self.rescued = now.branches;
    }

    /// The work that nothing leads to any more.
    fn lost(&self) -> Vec<&String> {
        let worlds = self.runs.values().map(|run| &run.sim.world).chain([&self.ticks.world]);
        let is_reachable = |world: &World, tree: &str| {
            let commit = base(tree).commit;
            world.can_reach(tree)
                || self.merged.contains(&*commit)
                || self.rescued.values().any(|tip| CommitId::new(tip) == commit)
        };
        let lost = |world| World::work(world).filter(move |tree| !is_reachable(world, tree));
        worlds.flat_map(lost).collect()
    }

    /// What a person deletes is theirs to delete, if Loope has no hold on it any more.
    fn forget_what_a_person_has_deleted(&mut self) {
        let lost: BTreeSet<_> = self.lost().into_iter().cloned().collect();
        for run in self.runs.values_mut().filter(|run| run.sim.world.pins.is_empty()) {
            run.sim.world.work.retain(|tree| !lost.contains(tree));
        }
    }
}

fn work(sim: &mut Sim, kill: Option<usize>) {
    let mut settings = sim.state.settings().clone();
    if sim.record().stop_reason == Some(StopReason::MaxIters) {
        settings.max_iters += 1;
    }
    let Some(resumed) = run::resumption(&sim.state, settings) else { return };
    run::record(&mut sim.state, &mut sim.journal, resumed).unwrap();
    sim.world.fault = kill.map(|after| (sim.world.acts + after, Fault::Error));
    while sim.advance() == Ok(true) {}
    sim.world.fault = None;
}

fn turn() -> impl Strategy<Value = Turn> {
    let words =
        vec!["", "", "red", "doubtful", "stashes", "stashes", "branches", "pops", "pops red"];
    let failure = select(vec![FailureKind::Overloaded, FailureKind::TimedOut]);
    (select(words), prop::option::weighted(0.3, failure))
}

fn turns() -> impl Strategy<Value = Vec<Turn>> {
    // Chance alone seldom leaves a revision that is later than the result.
    let worse_when_revised = vec![("red", None), ("doubtful", None)];
    prop_oneof![5 => prop::collection::vec(turn(), 1..8), 1 => Just(worse_when_revised)]
}

fn act() -> impl Strategy<Value = Act> {
    let run = any::<Index>;
    let kill = || prop::option::of(1..70usize);
    prop_oneof![
        3 => Just(Act::Start),
        9 => (run(), kill()).prop_map(|(run, kill)| Act::Work(run, kill)),
        5 => kill().prop_map(Act::Tick),
        5 => prop::option::weighted(0.3, 1..25usize).prop_map(Act::Clean),
        2 => run().prop_map(Act::Land),
        2 => run().prop_map(Act::DeleteTheBranch),
        1 => run().prop_map(Act::Unland),
        1 => run().prop_map(Act::CheckOutTheBranch),
        1 => Just(Act::DetachHead),
        1 => run().prop_map(Act::DeleteTheRecords),
        1 => run().prop_map(Act::Discard),
    ]
}

proptest! {
    #![proptest_config(config(256))]

    #[test]
    fn all_work_that_has_not_landed_is_still_reachable(
        turns in turns(),
        acts in prop::collection::vec(act(), 1..25),
    ) {
        let mut project = Project::new(turns);
        project.start();
        for act in acts {
            project.perform(&act);
            if matches!(act, Act::Unland(_) | Act::DeleteTheBranch(_)) {
                project.forget_what_a_person_has_deleted();
            }
            prop_assert_eq!(project.lost(), [] as [&String; 0], "after {:?}", act);
        }
    }
}

#[test]
fn a_stash_is_given_back_after_a_retry_and_leaves_the_shelf_once_it_is_popped() {
    let overloaded = fail(FailureKind::Overloaded).leaving("a stashes");
    let mut sim = Sim::new(|_| {}).agent("claude", [overloaded, edit("b pops")]);
    assert_eq!(sim.drive(), StopReason::Converged);
    assert!(sim.prompt(Role::Implementer, 1).contains("stash@{0}"));
    assert_eq!(sim.state.notes, [""; 0], "the warning is settled");
    assert_eq!(sim.steps(), "icr");
    assert!(!sim.world.pins.keys().any(|name| name.starts_with("shelf/")));
}

#[test]
fn an_implementer_that_ends_with_work_on_a_branch_hears_of_it_once() {
    let turns = [edit("a branches"), edit("b"), edit("c branches"), edit("d")];
    let mut sim = Sim::new(|settings| settings.max_iters = 9)
        .agent("claude", turns)
        .agent("codex", [block("More")]);
    sim.drive();
    assert!(sim.steps().starts_with("iicri"), "{}", sim.steps());
    assert!(!sim.steps()[2..].contains("ii"), "{}", sim.steps());
    assert!(sim.prompt(Role::Implementer, 1).contains("the branch feature"));
}

#[test]
fn a_loop_keeps_the_stashes_of_a_hundred_ticks_and_names_each_that_goes() {
    let mut project = Project::new(vec![("stashes", None)]);
    (0..103).for_each(|_| project.tick(None));
    let ticks::Sim { world, store, .. } = &project.ticks;
    assert_eq!(world.pins.len(), 100);
    assert_eq!(project.lost(), ["1 stashes", "2 stashes", "3 stashes"]);
    assert_eq!(store.log.iter().filter(|line| line.contains("has expired")).count(), 3);
    let prompt = &world.calls.iter().rfind(|call| call.role == Role::Implementer).unwrap().prompt;
    assert!(prompt.contains("stash@{2}") && !prompt.contains("stash@{3}"));
}
