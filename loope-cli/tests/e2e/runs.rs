//! One requirement through the loop.

use crate::lab::{BLOCK, EDIT, FIX, Lab, PASS, TASK};

#[test]
fn a_blocked_review_is_fixed_verified_and_handed_over_on_a_branch() {
    let lab = Lab::new();
    lab.agent("claude", &[EDIT]);
    lab.agent("codex", &[BLOCK, PASS]);
    let record = lab.run(&["--json"]).exits(0).says("check").json();
    let steps = record["steps"].as_array().unwrap();
    let roles: Vec<_> = steps.iter().map(|step| step["role"].as_str().unwrap()).collect();
    assert_eq!(roles, ["implementer", "check", "reviewer", "implementer", "check", "verifier"]);
    assert!(lab.prompts("claude")[1].contains("has no explanation"));
    assert_eq!((lab.result("answer.txt"), lab.read("answer.txt")), ("42".into(), "41\n".into()));
    assert_eq!(lab.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_dry_run_shows_every_role_once_blocked() {
    let lab = Lab::new();
    let record = lab.run(&["--dry-run", "--design", "--json"]).exits(0).json();
    let steps = record["steps"].as_array().unwrap();
    let folders: Vec<_> = steps.iter().map(|step| step["dir"].as_str().unwrap()).collect();
    let expected = "agents/01-designer-claude agents/02-implementer-claude \
        agents/03-reviewer-codex agents/04-implementer-claude agents/05-verifier-codex";
    assert_eq!(folders.join(" "), expected);
    assert_eq!(record, lab.record());
}

#[test]
fn a_run_that_does_not_converge_says_why_and_keeps_its_work() {
    let lab = Lab::new();
    lab.agent("claude", &["put answer.txt x$call; say Done."]);
    lab.run(&["--max-iters", "2"]).exits(1);
    assert!(lab.prompts("claude").last().unwrap().contains("FAIL: expected 42"));
    assert_eq!(lab.result("answer.txt"), "x2");
    assert!(lab.prompts("codex").is_empty());
    let listed = lab.loope(&["runs", "--json"]).exits(0).json();
    assert_eq!(listed[0]["stop_reason"], "max_iters");
    assert!(listed[0]["id"].is_string() && listed[0].get("steps").is_none());
}

#[test]
fn any_reviewer_blocks_and_what_a_reviewer_writes_is_undone() {
    let lab = Lab::unconfined();
    lab.agent("claude", &[EDIT, BLOCK, EDIT, PASS]);
    lab.agent("codex", &[&format!("put answer.txt 43; {PASS}")]);
    lab.run(&["--reviewers", "codex,claude"]).exits(0).says("undone");
    assert!(lab.prompts("claude")[3].starts_with("You are the verifier"));
    assert_eq!(lab.result("answer.txt"), "42");
}

#[test]
fn a_design_is_carried_by_later_prompts_or_stands_alone() {
    let lab = Lab::new();
    let design = "say 'Keep the answer in one file.'";
    lab.agent("claude", &[design, design, FIX]);
    lab.loope(&["design", TASK]).exits(0).says("in one file");
    assert!(lab.read(lab.runs()[0].join("design-contract.md")).contains("in one file"));
    assert_eq!(lab.git(&["branch"]), "* main");
    lab.run(&["--design"]).exits(0);
    assert!(lab.prompts("claude")[2].contains("in one file"));
    assert!(lab.prompts("codex")[0].contains("in one file"));
}

#[test]
fn show_gives_each_steps_diff_in_order() {
    let lab = Lab::new();
    lab.agent("claude", &["put z.txt early; say Done.", FIX]);
    lab.run(&[]).exits(0);
    let all = lab.loope(&["show", "--diff"]).exits(0).out;
    assert!(all.find("+early").unwrap() < all.find("+42").unwrap(), "{all}");
    let one = lab.loope(&["show", "0001", "--step", "3", "--diff"]).exits(0).out;
    assert!(one.contains("+42") && !one.contains("+early"), "{one}");
    lab.loope(&["show", "0009"]).says("0009");
}

#[test]
fn a_huge_diff_reaches_the_reviewer_as_a_file() {
    let lab = Lab::new();
    lab.agent("claude", &[&format!("seq 200000 >numbers.txt; {FIX}")]);
    let read = r#"grep -qx +200000 "$(grep -o '/[^ ]*review.diff' "$prompt")""#;
    lab.agent("codex", &[&format!("{read} && {PASS}")]);
    lab.run(&[]).exits(0);
    let prompt = &lab.prompts("codex")[0];
    assert!(prompt.len() < 20_000 && prompt.contains("numbers.txt"));
}
