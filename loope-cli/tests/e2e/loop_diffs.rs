//! `loope diff`, by a loop's name.

use serde_json::{Value, json};

use crate::lab::Lab;

const BRANCH: &str = "loope/loop-tidy";

fn with_a_loop(name: &str) -> Lab {
    let lab = Lab::new();
    lab.agent("claude", &["put step$call x; say Done."]);
    lab.agent("codex", &[r#"say '{"score": '$call', "verdict": "pass"}'"#]);
    lab.loope(&["loop", "create", name, "--goal", "Tidy up"]).exits(0);
    lab
}

fn files(lab: &Lab, name: &str) -> Value {
    lab.loope(&["diff", name, "--json"]).exits(0).json()["files"].clone()
}

#[test]
fn it_shows_the_branch_as_it_is_less_what_was_merged_or_squashed() {
    let lab = with_a_loop("tidy");
    lab.loope(&["diff", "tidy"]).exits(1).says("has no work");
    let tick = || lab.loope(&["loop", "tick", "tidy"]).exits(0);
    tick();
    lab.commit(&[("theirs", "x\n")]);
    assert_eq!(files(&lab, "tidy"), json!(["step1"]));

    lab.git(&["merge", "-q", "--no-edit", BRANCH]);
    lab.loope(&["diff", "tidy"]).exits(0).says("No changes");
    tick();
    assert_eq!(files(&lab, "tidy"), json!(["step2"]));

    lab.git(&["merge", "-q", "--squash", BRANCH]);
    lab.git(&["commit", "-qm", "Take the loop's work"]);
    tick();
    lab.git(&["switch", "-q", BRANCH]);
    lab.commit(&[("mine", "x\n")]);
    assert_eq!(files(&lab, "tidy"), json!(["mine", "step3"]));
}

#[test]
fn a_name_that_also_fits_a_run_is_not_guessed() {
    let lab = with_a_loop("1");
    lab.loope(&["loop", "tick", "1"]).exits(0);
    lab.loope(&["run", "Add a step"]).exits(0);
    for command in ["diff", "watch"] {
        lab.loope(&[command, "1"]).exits(1).says("`loop:1` or `run:1`");
    }
    assert_eq!([files(&lab, "loop:1"), files(&lab, "run:1")], [json!(["step1"]), json!(["step2"])]);
}
