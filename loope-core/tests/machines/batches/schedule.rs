//! A batch's schedule alone, and what is pushed.

use loope_core::batch::TaskRecord;
use loope_core::batch::machine::{Course, Push, Schedule, Scheduled};
use loope_core::host::Now;
use loope_core::record::{Cause, Record, StopReason};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::seeds::{config, mix};

#[test]
fn only_a_result_that_someone_may_want_is_pushed() {
    let push = |change: fn(&mut Record)| {
        let mut task = TaskRecord::default();
        let mut run = Record::default();
        run.branch = Some("loope/1".into());
        run.commit = Some("0123456789".into());
        run.stop_reason = Some(StopReason::MaxIters);
        change(&mut run);
        task.run = Some(run);
        Push::of_task(&task).transpose().map(|push| push.map(|push| push.branches).ok())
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
                Scheduled::Take(task, course) => {
                    prop_assert!(task == taken && taken - finished < jobs);
                    let is_held = finished >= stops_after && courses[task] != Course::Leave;
                    prop_assert!(if is_held { matches!(course, Course::Hold(_)) } else { course == courses[task] }, "{course:?}");
                    taken += 1;
                }
                Scheduled::Wait => {
                    prop_assert!(taken > finished && (taken - finished == jobs || taken == courses.len()));
                    schedule.finished(finished, true);
                    finished += 1;
                }
                Scheduled::Finished => break,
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
                    Scheduled::Take(task, course) => {
                        prop_assert!(outcomes[task].replace(course.clone()).is_none() && working.len() < jobs);
                        let may_start = after[task].iter().all(|&it| landed[it]) && !landed[task];
                        prop_assert_eq!(course == Course::Start, may_start);
                        if let Course::Blocked(by) = &course {
                            prop_assert!(!by.is_empty() && by.iter().all(|&it| fails(it)));
                        }
                        working.push((task, course));
                    }
                    Scheduled::Wait => {
                        let is_done = |it: &usize| outcomes[*it].is_some() && working.iter().all(|(task, _)| task != it);
                        let could_start = |task: usize| outcomes[task].is_none() && after[task].iter().all(is_done);
                        prop_assert!(working.len() == jobs || !(0..graph.len()).any(could_start));
                        let (task, course) = working.remove(mix(&[seed, turn]) as usize % working.len());
                        landed[task] |= course == Course::Start && !fails(task);
                        schedule.finished(task, landed[task]);
                    }
                    Scheduled::Finished => break,
                }
            }
        }
        for task in 0..graph.len() {
            prop_assert_eq!(landed[task], !fails(task) && after[task].iter().all(|&it| landed[it]));
        }
    }
}
