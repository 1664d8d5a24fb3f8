//! The plans that people have, as Loope reads them.

use loope_core::batch::Shard;
use loope_core::batch::machine::{PlanBranch, PlanHistory};
use loope_core::naming::run_number_of_branch;
use loope_core::tasks::{Problem, TaskFile, from_file};
use serde_json::json;

fn read(text: &str) -> TaskFile {
    from_file("plan", text, None).unwrap()
}

fn error(text: &str) -> String {
    from_file("plan", text, None).unwrap_err().to_string()
}

/// Each task as `id<what it comes after`.
fn order(file: &TaskFile) -> String {
    Vec::from_iter(file.tasks.iter().map(|it| format!("{}<{}", it.id, it.after.join("+"))))
        .join(" ")
}

fn left_out(file: &TaskFile) -> Vec<String> {
    file.left_out.iter().map(|it| format!("{}: {:.12}", it.title, it.why)).collect()
}

const HEADINGS: &str = "\
---
owner: nobody
---
# Task list: Limits

Refuse large uploads.

## Server

Keep the API.

### Task 1: The setting
- [ ] add it
#### Detail
```
### Task 9: only an example
```
---
### **TASK 2** - Done already
- [x] all
### task 2.5. The handler
Before: it takes all.
After: it refuses large ones.
- [x] half
- [ ] the rest
## Client
### Iteration 4: The form
**After:** none
### Task 5
- After: Task 1 and #4 (the form).

## Success criteria
- [ ] tried on staging

Mind the logs.
";

#[test]
fn headings_are_tasks_in_order_unless_they_say_otherwise() {
    for text in [HEADINGS.into(), HEADINGS.replace('\n', "\r\n")] {
        let file = read(&text);
        assert_eq!(order(&file), "1< 2.5<1 4< 5<1+4");
        assert_eq!(left_out(&file), ["tried on staging: for a person", "Done already: done"]);
        let [first, second, third, _] = &file.tasks[..] else { panic!() };
        assert_eq!((&*file.title, &*third.requirement), ("Task list: Limits", "The form"));
        assert!(
            first.requirement.starts_with("The setting\n\n- [ ] add it")
                && first.requirement.ends_with("example\n```")
        );
        assert!(second.requirement.contains("After: it refuses"));
        let has = |words: &str| [first, third].map(|task| task.context.contains(words));
        assert_eq!(
            ["Refuse large", "Mind the logs", "Keep the API", "staging"].map(has),
            [[true; 2], [true; 2], [true, false], [false; 2]]
        );
    }
}

#[test]
fn a_heading_that_only_gathers_tasks_is_their_context() {
    let file = read("## Task 1: Server\nIn Go.\n### Task 1.1: A\n### Task 1.2: B\n");
    assert_eq!(order(&file), "1.1< 1.2<1.1");
    assert!(file.tasks[1].context.contains("In Go."));
}

#[test]
fn phases_run_in_order_and_marked_neighbours_side_by_side() {
    let file = read(
        "# Tasks: Shop\n## Phase 1: Setup\n- [x] T001 Start\n  - [ ] by hand\n- [ ] T002 [P] Lint\n- [ ] **T003** [US1] [p] Format\n\
         ## Phase 2\n- [ ] T004 [P] Cart\n- [ ] T005 [P] Search\n- [ ] T006 [P] Pay (depends on T004)\n- [ ] T007 Ship\n\
         ## Checklist\n- [ ] All is tested\n",
    );
    assert_eq!(order(&file), "T002< T003< T004<T002+T003 T005<T002+T003 T006<T004+T005 T007<T006");
    assert_eq!(
        left_out(&file),
        ["by hand: for a person", "All is tested: for a person", "Start: done"]
    );
    assert_eq!(
        (&*file.tasks[0].requirement, file.tasks[0].context.contains("Phase 2")),
        ("Lint", false)
    );
}

#[test]
fn a_plain_list_has_no_order_and_the_ids_of_the_first_release() {
    let file = read(
        "# Sprint\nNever break it.\n## A\n- [ ] Add tests\n- [ ] Fix:\n\n```\npanic\n```\n## B\n-[] Add tests\n> - [ ] Quoted\n",
    );
    let [one, fix, other] = &file.tasks[..] else { panic!() };
    assert!(!file.has_order && one.id != other.id && other.context.ends_with("it.\n## B"));
    assert!(
        one.context.contains("Never break it.\n## A") && fix.requirement.ends_with("panic\n```")
    );
    assert_eq!(
        (&fix.id, left_out(&file)),
        (&read("- [ ] Fix:").tasks[0].id, vec!["Quoted: for a person".into()])
    );
    assert_eq!(read("- [ ] Add a login page\n  with a form").tasks[0].id, "ebe21d1c");
    // The second does not take over the first one's id, and with that its finished run.
    assert_eq!(
        read("## A\n- [x] Same\n## B\n- [ ] Same").tasks[0].id,
        read("## A\n- [ ] Same\n## B\n- [ ] Same").tasks[1].id
    );
}

#[test]
fn what_cannot_be_followed_is_named_with_its_line() {
    for (text, said) in [
        ("- [ ] a\n\n````\n```\n- [ ] b\n", "line 3: this block of code is never closed"),
        ("- [ ] a\n<!-- later\n- [ ] b\n", "line 2: this comment is never closed"),
        ("# Task 1: a\nAfter: 3\n# Task 2: b\n# Task 3: c", "1 after 3 after 2 after 1"),
        ("# Task 1: a\n# Task 2: b\nAfter: 7", "line 2: `2` comes after `7`"),
        ("# Task 1: a\n# Task 1: b", "line 2: the task `1` is there twice"),
        (r#"{"id": "a", "requirement": "x", "after": "a"}"#, "a after a"),
        (r#"{"id": "a", "requirement": "x", "after": [{}]}"#, "`after`"),
        ("{\n\"userStories\": [,]}", "line 2"),
        ("{\n\"stories\": []}", "`userStories`"),
        (r#"{"userStories": [{"title": "a", "priority": "high"}]}"#, "story 1: `priority`"),
    ] {
        assert!(error(text).contains(said), "{}", error(text));
    }
}

#[test]
fn user_stories_go_by_priority() {
    let story = |id, priority, passes| json!({"id": id, "title": id, "acceptanceCriteria": ["It works"], "priority": priority, "passes": passes, "notes": ""});
    let stories = [story("c", 10, false), story("a", 1, false), story("b", 2, true)];
    let file = read(&format!(
        "{:#}",
        json!({"project": "Shop", "description": "Sell", "userStories": stories})
    ));
    assert_eq!((order(&file), left_out(&file)), ("a< c<a".into(), vec!["b: done".into()]));
    assert_eq!(
        (&*file.tasks[0].requirement, &*file.tasks[0].context),
        ("a\n\nAcceptance criteria:\n- It works", "Shop\n\nSell")
    );
}

#[test]
fn a_task_graph_keeps_its_dependencies_and_subtasks_and_no_tag_is_guessed() {
    let task = |id, status, needs| json!({"id": id, "title": format!("T{id}"), "details": "How", "status": status, "dependencies": needs});
    let mut last = task(5, "in-progress", json!(["2"]));
    last["subtasks"] = json!([
        {"id": 1, "title": "Step", "status": "done", "dependencies": [2, "6.1", "5.2"]},
        {"id": 2, "title": "Never", "status": "cancelled"},
    ]);
    let list = json!({"tasks": [
        task(1, "pending", json!([])), task(2, "done", json!([1])), task(3, "deferred", json!([])),
        task(4, "pending", json!([3])), last, task(6, "pending", json!(null)),
    ]});
    for whole in [list.clone(), json!({"master": list, "empty": {"tasks": []}})] {
        let file = read(&whole.to_string());
        assert_eq!(
            (&*order(&file), &*file.tasks[1].requirement),
            ("1< 5<1+6 6<", "T5\n\nHow\n\n- [x] Step")
        );
        assert_eq!(
            left_out(&file),
            ["Never: cancelled", "T2: done", "T3: deferred", "T4: it needs 3, "]
        );
    }
    let two = json!({"master": list, "Next": list}).to_string();
    for tag in [None, Some("none")] {
        let problem = from_file("plan", &two, tag).unwrap_err().problem;
        assert!(matches!(problem, Problem::TagNeeded { tags, .. } if tags.len() == 2));
    }
    assert!(
        left_out(&from_file("plan", &two, Some("Next")).unwrap())
            .contains(&"master: another tag".into())
    );
}

#[test]
fn a_long_chain_is_read_and_shards_take_whole_chains() {
    let line = |n: usize| {
        json!({"id": n, "requirement": "x", "after": Vec::from_iter((n < 9_998).then_some(n + 2))})
            .to_string()
            + "\n"
    };
    let tasks = read(&(0..10_000).map(line).collect::<String>()).tasks;
    let share = |shard: &str| {
        let mut tasks = tasks.clone();
        shard.parse::<Shard>().unwrap().keep_own(&mut tasks).map(|()| tasks)
    };
    let odd = share("2/2").unwrap();
    assert!(odd.len() == 5_000 && odd.iter().all(|it| it.id.ends_with(['1', '3', '5', '7', '9'])));
    assert!(share("1/3").unwrap_err().to_string().contains("`0` comes after `2`"));
}

#[test]
fn a_task_is_known_by_its_plan_and_its_text_but_not_by_its_ticks() {
    let mark = |text: &str| {
        let file = read(text);
        PlanBranch::new("b".into(), "plan", &file).place_of(&file.tasks[0]).mark
    };
    let text = "# Shop\nGoal\n## Task 1: A\n- [ ] x\n- [ ] y";
    let same = [("Goal", "Aim"), ("[ ] x", "[x] x"), ("Shop", "Blog"), ("y", "z")]
        .map(|(old, new)| mark(&text.replace(old, new)) == mark(text));
    assert_eq!(same, [true, true, false, false]);

    let (plan, own, older) = (
        PlanBranch::new("b".into(), "plan", &read(text)),
        mark(text),
        mark(&text.replace('y', "z")),
    );
    let history =
        PlanHistory::read(&format!("d \nc 1 ({own})\nb 1 ({older})\na \nroot 1 (other-plan)"));
    assert_eq!(&**plan.base(&history, &[own].into()).unwrap(), "a");
    let review = plan.place_of_review(&history);
    assert_eq!(
        plan.place_of_review(&PlanHistory::read(&format!("e x ({})\nd ", review.mark))),
        review
    );
}

#[test]
fn the_date_in_a_plans_branch_is_no_runs_number() {
    let numbers =
        ["loope/0012-add", "loope/2026-01-25-add", "loope/20260125-add"].map(run_number_of_branch);
    assert_eq!(numbers, [Some(12), None, None]);
}

#[test]
fn what_is_unclear_is_named_and_what_only_looks_like_an_order_is_none() {
    let file = read("## Phase 1\n- [ ] T1 A\n- [~] T2 B\n- [ ] T3 C\n### Task 2 details\nMore.");
    assert_eq!(
        (&*order(&file), left_out(&file)),
        ("T1<", vec!["B: its box is n".into(), "C: it needs T2,".into()])
    );
    let file = read(
        "# Task 1\n- [x] a\n- [~] b\n# Task 2\nBefore: old\nAfter: new\n# Task 3\nAfter: 1 & 2",
    );
    assert_eq!(
        (&*order(&file), file.tasks[1].requirement.ends_with("After: new")),
        ("1< 2<1 3<1+2", true)
    );
    assert!(read("# Task 1\nAfter: none\n# Task 2\nAfter: none").has_order);

    let story = |id, more| json!({"id": id, "title": id, "notes": "Half done", "dependsOn": more});
    let file = read(
        &json!({"userStories": [story("a", json!(["b"])), story("b", json!([]))]}).to_string(),
    );
    assert_eq!(
        (&*order(&file), &*file.tasks[0].requirement, &*file.tasks[0].context),
        ("a<b b<", "a", "notes: Half done")
    );
}

#[test]
fn a_heading_with_no_break_spaces_is_still_a_task() {
    let file = read("## Task\u{a0}1\u{a0}:\u{a0}One\n\n## Task 2: Two\n");
    assert_eq!([&file.tasks[0].id, &file.tasks[0].requirement], ["1", "One"]);
    assert_eq!(file.tasks[1].after, ["1"]);
}
