//! The tasks of a batch or a plan, with several candidates each.

use serde_json::json;

use super::{FEE_TASK, calls, implementers_play, shop, side_by_side, sorted_calls, wait_for_marks};
use crate::lab::{CHECK, Lab, Running};

/// The task about the notes is easy for all but `lost`, which fails at both.
const EITHER_TASK: &str = r#"
if grep -A3 '^## The task' "$prompt" | grep -q notes && [ $me != lost ]; then
    echo "$(grep -o -e '-g. 100' fee.sh) noted" >notes.txt; say Done.
else
    solve
fi"#;

/// Two tasks. In a plan, the notes come after the fee.
fn write_tasks(lab: &Lab, is_a_plan: bool) {
    let fee = json!({"id": "fee", "requirement": FEE_TASK});
    let mut notes = json!({"id": "notes", "requirement": "Shorten the notes"});
    if is_a_plan {
        notes["after"] = json!(["fee"]);
    }
    lab.write("../shop.jsonl", format!("{fee}\n{notes}\n"));
}

fn batch(lab: &Lab, flags: &[&str]) -> Running {
    let usual = ["batch", "../shop.jsonl", "--max-iters=1", "--verify-cmd", CHECK];
    lab.start(&[&usual, flags].concat())
}

const TWO_TRIES: &[&str] = &["--tries=2", "--implementers=claude:lost,claude:careful"];

#[test]
fn each_task_of_a_batch_gets_its_tries_and_none_again() {
    let lab = shop(EITHER_TASK);
    write_tasks(&lab, false);
    let flags = [TWO_TRIES, &["--jobs=2"]].concat();
    batch(&lab, &flags).finish().exits(0).says("2 of 2 tasks converged").says("$1.00");
    batch(&lab, &flags).finish().exits(0).says("$1.00");
    assert_eq!(sorted_calls(&lab), ["careful", "careful", "lost", "lost"]);
}

#[test]
fn a_batchs_cap_counts_every_try() {
    let lab = shop(EITHER_TASK);
    write_tasks(&lab, false);
    batch(&lab, &[TWO_TRIES, &["--jobs=1", "--max-cost=0.6"]].concat()).finish().exits(1);
    assert_eq!(calls(&lab), ["lost", "careful", "lost"]);
    batch(&lab, TWO_TRIES).finish().exits(0);
    assert_eq!(calls(&lab), ["lost", "careful", "lost", "careful"]);
}

#[test]
fn a_killed_batch_goes_on_with_a_tasks_candidates_and_reports_their_winner() {
    let lab = shop("mark $me; hang");
    lab.write("../shop.jsonl", json!({"id": "fee", "requirement": FEE_TASK}).to_string());
    let [count, agents] = side_by_side(&["sloppy", "careful"]);
    let killed = batch(&lab, &[&count, &agents]);
    wait_for_marks(&lab, &["sloppy", "careful"]);
    drop(killed);

    implementers_play(&lab, "solve");
    let record = batch(&lab, &[&count, &agents, "--json"]).finish().exits(0).json();
    assert_eq!(lab.runs().len(), 2);
    let branch = record["tasks"][0]["run"]["branch"].as_str().unwrap_or_else(|| panic!("{record}"));
    assert!(lab.git(&["show", &format!("{branch}:fee.sh")]).contains("-ge 100"));
}

#[test]
fn a_plan_builds_on_the_try_that_converged() {
    let lab = shop(EITHER_TASK);
    write_tasks(&lab, true);
    batch(&lab, TWO_TRIES).finish().exits(0).says("2 of 2 tasks landed on loope/shop");
    assert_eq!(calls(&lab), ["lost", "careful", "lost", "careful"]);
    lab.loope(&["land"]).exits(0).says("2 commits");
    assert_eq!(lab.read("notes.txt"), "-ge 100 noted\n");
}

#[test]
fn a_plan_lands_only_each_tasks_winner() {
    let lab = shop(EITHER_TASK);
    write_tasks(&lab, true);
    let [count, agents] = side_by_side(&["sloppy", "careful"]);
    for _ in 0..2 {
        batch(&lab, &[&count, &agents]).finish().exits(0).says("2 of 2 tasks landed on loope/shop");
        // Two for each task, and one review of the whole plan.
        assert_eq!((calls(&lab).len(), lab.runs().len()), (4, 5));
    }
    lab.loope(&["land"]).exits(0).says("2 commits");
    assert_eq!(lab.read("notes.txt"), "-ge 100 noted\n");
}
