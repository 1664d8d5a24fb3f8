//! Reading tasks, sharing them out, and deciding what to do about each.

use loope_core::agent::AgentRef;
use loope_core::batch::machine::Course;
use loope_core::batch::{BatchRecord, Shard, TaskRecord};
use loope_core::host::Now;
use loope_core::record::{Record, StopReason};
use loope_core::run::Event;
use loope_core::run::Shared;
use loope_core::settings::{Layer, resolve};
use loope_core::step::Retry;
use loope_core::tasks::{self, Task};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn from_file(name: &str, text: &str) -> Result<Vec<Task>, tasks::TaskFileError> {
    Ok(tasks::from_file(name, text, None)?.tasks)
}

fn requirements(name: &str, text: &str) -> Vec<String> {
    from_file(name, text).unwrap().into_iter().map(|task| task.requirement).collect()
}

fn ids(tasks: &[Task]) -> Vec<String> {
    tasks.iter().map(|task| task.id.clone()).collect()
}

fn stopped(reason: Option<StopReason>) -> Record {
    let mut record = Record::default();
    (record.stop_reason, record.converged) = (reason, reason == Some(StopReason::Converged));
    record
}

#[test]
fn json_lines_carry_ids_and_settings_inline_or_nested() {
    let text = concat!(
        "{\"ID\": 7, \"Requirement\": \" a \", \"max_iters\": 5, \"base\": null}\r\n\r\n",
        r#"{"id": "b", "requirement": "b", "settings": {"max_iters": 6}}"#
    );
    let tasks = from_file("tasks.txt", text).unwrap();
    let turns = |task: &Task| resolve(&[&task.settings]).unwrap().settings.max_iters;
    assert_eq!(ids(&tasks), ["7", "b"]);
    assert_eq!((&*tasks[0].requirement, turns(&tasks[0]), turns(&tasks[1])), ("a", 5, 6));
}

#[test]
fn a_bad_line_is_named() {
    for (line, cause) in [
        (r#"{"id": "b", "requirement": "x""#, "one JSON object"),
        (r#"["x"]"#, "one JSON object"),
        (r#"{"id": "b"}"#, "`requirement`"),
        (r#"{"id": "b", "requirement": " "}"#, "no requirement"),
        (r#"{"id": "b\nc", "requirement": "x"}"#, "one line"),
        (r#"{"id": [], "requirement": "x"}"#, "`id`"),
        (r#"{"id": "a", "requirement": "y"}"#, "twice"),
        (r#"{"requirement": "x", "settings": 1}"#, "`settings`"),
    ] {
        let text = format!("{{\"id\": \"a\", \"requirement\": \"x\"}}\n\n{line}\n");
        let error = from_file("t.jsonl", &text).unwrap_err().to_string();
        assert!(error.starts_with("t.jsonl, line 3: ") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_task_list_gives_its_unticked_boxes_whole() {
    let text = "# Plan\n- [ ] One\n  more\n\n  - [ ] a part\n* [X] Done\n  - [ ] Left over\n\
                1. [ ] A line that\nwraps\n\nProse.\n- [x](link)\n- [ ] Last\n## Notes\n";
    let wanted = ["One\nmore\n\n- [ ] a part", "Left over", "A line that\nwraps", "Last"];
    assert_eq!(requirements("t.md", text), wanted);
    for line_end in ["\r\n", "\r"] {
        assert_eq!(requirements("T.MD", &text.replace('\n', line_end)), wanted);
    }
}

#[test]
fn boxes_in_code_and_comments_are_not_tasks() {
    let text = "````\n```\n- [ ] code\n```\n````\n<!--\n- [ ] later\n-->\n```x```\n- [ ] Real\n";
    assert_eq!(requirements("t.md", text), ["Real"]);
}

#[test]
fn a_file_without_work_says_why() {
    let error = |text| from_file("t.md", text).unwrap_err().to_string();
    assert!(error("- just a bullet").contains("- [ ] task"));
    assert!(error("- [x] done").contains("ticked"));
}

#[test]
fn a_task_without_an_id_keeps_its_id_when_it_moves() {
    let read = |text| ids(&from_file("t.md", text).unwrap());
    assert_eq!(read("- [ ] a\n- [ ] b")[1], read("# New\n- [ ] b\n- [ ] c")[0]);
}

#[test]
fn a_folder_has_a_task_for_each_file() {
    let file = |name: &str, text: &str| (name.to_owned(), text.to_owned());
    let tasks =
        tasks::from_folder("d", vec![file("b.v2.md", "# B"), file("a.MD", "A")]).unwrap().tasks;
    assert_eq!(ids(&tasks), ["a", "b.v2"]);
    assert_eq!(tasks::from_folder("d", vec![file("e.md", "\n")]).unwrap_err().place, "d/e.md");
}

#[test]
fn a_shard_counts_from_one() {
    assert_eq!(" 2 / 5 ".parse::<Shard>().unwrap().to_string(), "2/5");
    for text in ["0/3", "4/3", "1/0", "1", "-1/3", "a/b", "1/2/3"] {
        assert!(text.parse::<Shard>().is_err(), "{text}");
    }
}

#[test]
fn a_task_is_left_resumed_or_started_by_its_latest_run() {
    use StopReason::*;
    let of = |reason, alike| Course::after(Some(&stopped(reason)), || alike);
    assert_eq!(Course::after(None, || true), Course::Start);
    for reason in [None, Some(Converged), Some(AwaitingApproval), Some(Rejected)] {
        assert_eq!(of(reason, false), Course::Leave);
    }
    for reason in [Interrupted, Budget] {
        assert_eq!(of(Some(reason), false), Course::Resume);
    }
    for reason in [StepFailed, TimedOut] {
        assert_eq!([true, false].map(|a| of(Some(reason), a)), [Course::Resume, Course::Start]);
    }
    for reason in [MaxIters, Stalled, NoChange] {
        assert_eq!(of(Some(reason), true), Course::Start);
    }
}

#[test]
fn a_usage_limit_holds_for_all_until_it_ends_or_would_pass_the_time_cap() {
    let seen = |cap_seconds: u64, ms| {
        let flags = Layer::default().with("max_time", cap_seconds);
        let (mut shared, _) = Shared::from_flags(flags, 0).unwrap();
        let (agent, reason) = (AgentRef::new("claude"), String::new());
        let retry = Retry { agent, wake_at_ms: 5_000, reason, at_limit: true };
        shared.see(&Event::Retrying { step: 1, retry });
        let now = shared.shown_in(Now { ms, ..Now::default() });
        (now.limited.len(), now.shared_cap.is_some())
    };
    assert_eq!([seen(9, 1), seen(9, 5_000), seen(4, 1)], [(1, false), (0, false), (1, true)]);
}

#[test]
fn only_a_batch_without_a_problem_exits_0_and_its_text_stays_in_its_cell() {
    let (mut task, mut batch) = (TaskRecord::default(), BatchRecord::default());
    (task.title, task.run) = ("a | b".into(), Some(stopped(Some(StopReason::Converged))));
    batch.tasks = vec![task];
    assert_eq!(batch.exit_code(), 0);
    batch.tasks[0].problem = Some("not\npushed".into());
    assert_eq!(batch.exit_code(), 1);
    let report = batch.markdown("t");
    let row = report.lines().last().unwrap();
    assert_eq!(row.replace("\\|", "").matches('|').count(), 7, "{report}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn shards_are_even_and_cover_each_task_once_in_any_order(
        names in prop::collection::btree_set("[a-z0-9]{1,4}", 1..40)
            .prop_flat_map(|names| Just(Vec::from_iter(names)).prop_shuffle()),
        count in 1..12usize,
    ) {
        let line = |id: &String| format!("{{\"id\": \"{id}\", \"requirement\": \"x\"}}\n");
        let share = |names: &[String], index: usize| {
            let mut tasks = from_file("t", &names.iter().map(line).collect::<String>()).unwrap();
            format!("{index}/{count}").parse::<Shard>().unwrap().keep_own(&mut tasks).unwrap();
            let mut ids = ids(&tasks);
            ids.sort();
            ids
        };
        let mut sorted = names.clone();
        sorted.sort();
        let mut all = Vec::new();
        for index in 1..=count {
            let own = share(&names, index);
            prop_assert!([names.len() / count, names.len().div_ceil(count)].contains(&own.len()));
            prop_assert_eq!(&own, &share(&sorted, index));
            all.extend(own);
        }
        all.sort();
        prop_assert_eq!(all, sorted);
    }

    #[test]
    fn any_text_gives_whole_tasks_or_a_named_error(
        text in r"(( |\t|\u{a0}|é|- \[ \]|- \[x\]|```|<!--|-->|\{|a|#|# Task 1:|After: 1|>|---|T1 \[P\] ){0,4}\n){0,8}",
    ) {
        match from_file("t.md", &text) {
            Ok(tasks) => prop_assert!(tasks.iter().all(|task| !task.requirement.is_empty())),
            Err(error) => prop_assert!(error.place.starts_with("t.md")),
        }
    }
}
