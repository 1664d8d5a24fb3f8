//! One requirement through the loop.

use crate::lab::{BLOCK, EDIT, Lab, PASS};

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
