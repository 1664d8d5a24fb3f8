//! A batch's schedule, alone and with its runs on the simulated host.

use loope_core::batch::{Course, Next, Push, Schedule, Shared, TaskRecord};
use loope_core::host::Now;
use loope_core::record::{Cause, Record, StopReason};
use loope_core::run;
use loope_core::settings::Layer;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::runs::sim::*;
use crate::steps::eventful_run;

/// One `loope batch`, whose working runs take turns as `seed` has it. Returns the tasks held back.
fn batch(runs: &mut [Sim], jobs: usize, flags: Layer, seed: u64) -> usize {
    let course = |sim: &Sim| {
        let mut record = sim.record();
        if record.stop_reason.is_none() {
            record.mark_dead();
        }
        Course::after(Some(&record).filter(|_| sim.world.acts > 0), || true)
    };
    let mut schedule = Schedule::new(runs.iter().map(course).collect(), &[], jobs);
    let (mut shared, _) = Shared::from_flags(flags, 0).unwrap();
    shared.spent = runs.iter().map(|sim| sim.state.usage).sum();
    let (mut working, mut held) = (Vec::new(), 0);
    for turn in 0.. {
        match schedule.next(&shared.shown_in(Now::default())) {
            Next::Finished => break,
            Next::Take(task, course @ (Course::Leave | Course::Hold(_))) => {
                held += usize::from(course != Course::Leave);
                schedule.finished(task, true);
            }
            Next::Take(task, course) => {
                let sim = &mut runs[task];
                if course == Course::Resume {
                    let resumed = run::resumption(&sim.state, sim.state.settings().clone());
                    run::record(&mut sim.state, &mut sim.journal, resumed.unwrap()).unwrap();
                }
                sim.world.now.cancelled = false;
                working.push(task);
            }
            Next::Wait => {
                let nth = mix(&[seed, turn]) as usize % working.len();
                let sim = &mut runs[working[nth]];
                let seen = sim.journal.lines.len();
                sim.world.now = shared.shown_in(sim.world.now.clone());
                let goes_on = sim.advance();
                read(&sim.journal.lines[seen..]).iter().for_each(|entry| shared.see(&entry.event));
                if goes_on != Ok(true) {
                    schedule.finished(working.remove(nth), true);
                }
            }
        }
    }
    held
}

fn calls(runs: &[Sim]) -> usize {
    runs.iter().map(|sim| sim.world.calls.len()).sum()
}

#[test]
fn a_batch_survives_a_fault_at_every_act_of_a_task_and_pays_for_nothing_twice() {
    let mut whole = [eventful_run(false)];
    batch(&mut whole, 1, Layer::default(), 0);
    for fault in (1..=whole[0].world.acts).flat_map(|at| [(at, Fault::Error), (at, Fault::Cancel)])
    {
        let mut runs = [(); 3].map(|()| eventful_run(false));
        runs[1].world.fault = Some(fault);
        batch(&mut runs, 2, Layer::default(), fault.0 as u64);
        assert!(runs[0].record().converged && runs[2].record().converged, "{fault:?}");
        batch(&mut runs, 2, Layer::default(), 0);
        assert!(runs[1].record().converged && calls(&runs) <= 3 * calls(&whole), "{fault:?}");
    }
}

#[test]
fn only_a_result_that_someone_may_want_is_pushed() {
    let push = |change: fn(&mut Record)| {
        let (mut task, mut run) = (TaskRecord::default(), Record::default());
        (run.branch, run.commit) = (Some("loope/1".into()), Some("0123456789".into()));
        run.stop_reason = Some(StopReason::MaxIters);
        change(&mut run);
        task.run = Some(run);
        Push::of(&task).map(|push| push.map(|push| push.names.map(|name| name.to_string())).ok())
    };
    assert_eq!(push(|_| ()), Some(Some(["loope/1".into(), "loope/1-01234567".into()])));
    assert_eq!(push(|run| run.base_uncommitted = true), Some(None));
    assert_eq!(push(|run| run.stop_reason = Some(StopReason::Rejected)), None);
    assert_eq!(push(|run| run.stop_reason = None), None);
    assert_eq!(push(|run| run.base = "0123456789".into()), None);
}

proptest! {
    #![proptest_config(config(128))]

    #[test]
    fn each_task_is_taken_once_in_order_and_no_place_is_left_idle(
        courses in prop::collection::vec(select(vec![Course::Start, Course::Resume, Course::Leave]), 0..30),
        jobs in 1..6usize, stops_after in 0..40usize, is_capped: bool,
    ) {
        let mut schedule = Schedule::new(courses.clone(), &[], jobs);
        let (mut now, mut taken, mut finished) = (Now::default(), 0, 0);
        loop {
            now.cancelled = finished >= stops_after && !is_capped;
            now.shared_cap = (finished >= stops_after && is_capped).then(|| Cause::MaxCost.because("cap"));
            match schedule.next(&now) {
                Next::Take(task, course) => {
                    prop_assert!(task == taken && taken - finished < jobs);
                    let is_held = finished >= stops_after && courses[task] != Course::Leave;
                    prop_assert!(if is_held { matches!(course, Course::Hold(_)) } else { course == courses[task] }, "{course:?}");
                    taken += 1;
                }
                Next::Wait => {
                    prop_assert!(taken > finished && (taken - finished == jobs || taken == courses.len()));
                    schedule.finished(finished, true);
                    finished += 1;
                }
                Next::Finished => break,
            }
        }
        prop_assert_eq!((taken, finished), (courses.len(), courses.len()));
    }

    #[test]
    fn through_failures_and_kills_no_task_starts_early_or_lands_twice_and_none_that_could_run_is_left(
        graph in prop::collection::vec((prop::collection::vec(any::<Index>(), 0..4), 0..8u8), 1..40),
        jobs in 1..6usize, kills in prop::collection::vec(0..60u64, 0..4), seed: u64,
    ) {
        // Each comes after later ones, so that the file's order is of no help.
        let later = |at: usize, pick: &Index| (at + 1 < graph.len()).then(|| at + 1 + pick.index(graph.len() - at - 1));
        let after = Vec::from_iter(graph.iter().enumerate().map(|(at, (picks, _))| Vec::from_iter(picks.iter().filter_map(|pick| later(at, pick)))));
        let (fails, mut landed) = (|task: usize| graph[task].1 == 0, vec![false; graph.len()]);
        for killed_at in kills.into_iter().chain([u64::MAX]) {
            let courses = landed.iter().map(|&it| if it { Course::Landed } else { Course::Start });
            let mut schedule = Schedule::new(courses.collect(), &after, jobs);
            let (mut working, mut outcomes) = (Vec::new(), vec![None; graph.len()]);
            for turn in 0..killed_at {
                match schedule.next(&Now::default()) {
                    Next::Take(task, course) => {
                        prop_assert!(outcomes[task].replace(course.clone()).is_none() && working.len() < jobs);
                        let may_start = after[task].iter().all(|&it| landed[it]) && !landed[task];
                        prop_assert_eq!(course == Course::Start, may_start);
                        if let Course::Blocked(by) = &course {
                            prop_assert!(!by.is_empty() && by.iter().all(|&it| fails(it)));
                        }
                        working.push((task, course));
                    }
                    Next::Wait => {
                        let is_done = |it: &usize| outcomes[*it].is_some() && working.iter().all(|(task, _)| task != it);
                        let could_start = |task: usize| outcomes[task].is_none() && after[task].iter().all(is_done);
                        prop_assert!(working.len() == jobs || !(0..graph.len()).any(could_start));
                        let (task, course) = working.remove(mix(&[seed, turn]) as usize % working.len());
                        landed[task] |= course == Course::Start && !fails(task);
                        schedule.finished(task, landed[task]);
                    }
                    Next::Finished => break,
                }
            }
        }
        for task in 0..graph.len() {
            prop_assert_eq!(landed[task], !fails(task) && after[task].iter().all(|&it| landed[it]));
        }
    }

    #[test]
    fn no_agent_starts_past_a_shared_cap_and_a_higher_one_finishes_the_rest(
        tasks in 1..6usize, jobs in 1..4usize, cap in 1..14usize, seed: u64,
    ) {
        let mut runs: Vec<_> = (0..tasks).map(|_| Sim::new(|_| ())).collect();
        let held = batch(&mut runs, jobs, Layer::default().with("max_cost", cap as f64 * COST), seed);
        prop_assert_eq!(calls(&runs), cap.min(2 * tasks));
        prop_assert_eq!(held, runs.iter().filter(|sim| !sim.state.stopped).count());
        batch(&mut runs, jobs, Layer::default(), seed);
        prop_assert!(runs.iter().all(|sim| sim.record().converged) && calls(&runs) == 2 * tasks);
    }
}
