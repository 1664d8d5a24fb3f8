//! People in the loop, presets and reference clones.

use std::fs;

use serde_json::Value;

use crate::gates::{STAGES, has, report};
use crate::lab::{EDIT, FIX, Lab, PASS};

const DESIGN: &str = "say '# Contract\nA draft.'";

/// Such as `reviewer codex first`, for each agent's step.
fn agent_steps(lab: &Lab) -> Vec<String> {
    let words = |step: &Value| {
        let words = ["role", "agent", "stage"].map(|key| step[key].as_str().unwrap_or_default());
        words.join(" ").trim_end().to_owned()
    };
    let record = lab.record();
    let steps = record["steps"].as_array().unwrap().iter();
    steps.filter(|step| step["role"] != "check").map(words).collect()
}

#[test]
fn every_point_waits_in_turn_and_notify_hears_of_each() {
    let mut lab = Lab::new();
    let events = lab.root.join("events");
    lab.env.insert("LOOPE_NOTIFY".into(), format!("cat >>'{}'", events.display()));
    lab.commit(&[("loope.toml", STAGES)]);
    lab.agent("claude", &[DESIGN, FIX]);
    lab.run(&["--design", "--approve", "manual,design,first,result"]).exits(3);
    for (point, steps, code) in
        [("start", 0, 3), ("design", 1, 3), ("stage", 3, 3), ("result", 4, 0)]
    {
        assert_eq!(lab.record()["waiting"]["point"], point);
        assert_eq!(agent_steps(&lab).len(), steps);
        if point == "design" {
            lab.write(lab.runs()[0].join("design-contract.md"), "\u{feff}As edited.\r\n");
        }
        lab.loope(&["approve", "1", "--message", &format!("Said at {point}")]).exits(code);
    }
    has(&lab.prompts("claude")[1], &["As edited.", "Said at start", "Said at design"]);
    has(&report(&lab), &["a person said yes to: Accept this result?", "Said at result"]);
    lab.loope(&["approve", "1"]).exits(1).says("not waiting");

    let events = lab.read(events);
    let events: Vec<Value> = events.lines().map(|line| line.parse().unwrap()).collect();
    let kinds: Vec<_> = events.iter().map(|event| event["event"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["run_waiting", "run_waiting", "run_waiting", "run_waiting", "run_ended"]);
    assert_eq!((&events[4]["converged"], &events[4]["id"]), (&true.into(), &lab.record()["id"]));
}

#[test]
fn a_waiting_run_holds_no_process_and_no_workspace() {
    let lab = Lab::new();
    let ask = r#"put half.txt done; background; say '{"question": "Decimal or hex?"}'"#;
    lab.agent("claude", &[ask, FIX]);
    lab.run(&[]).exits(3).says("Decimal or hex?");
    for pid in lab.read(lab.state.join("pids")).lines() {
        let alive = lab.program("sh", &["-c", "kill -0 $0", pid]).output().unwrap();
        assert!(!alive.status.success(), "{pid} is alive");
    }
    lab.loope(&["clean"]).exits(0);
    assert_eq!(lab.git(&["worktree", "list"]).lines().count(), 1);
    lab.loope(&["approve", "1", "-m", "Decimal"]).exits(0);
    has(&lab.prompts("claude")[1], &["Decimal or hex?\nThey answered: Decimal"]);
    has(&report(&lab), &["Decimal or hex?"]);
    assert_eq!((lab.result("half.txt"), &lab.record()["iterations"]), ("done".into(), &1.into()));
}

#[test]
fn a_rejection_ends_the_run_or_with_words_is_a_finding() {
    let lab = Lab::new();
    lab.agent("claude", &[EDIT]);
    lab.run(&["--approve", "result", "--max-iters", "1"]).exits(3);
    lab.loope(&["reject", "1", "--message", "Explain it too"]).exits(3);
    has(&lab.prompts("claude")[1], &["F1 (defect, from a person):\nExplain it too"]);
    has(&lab.prompts("codex")[1], &["You are the verifier", "Explain it too"]);
    lab.loope(&["reject", "1"]).exits(1);
    assert_eq!(lab.record()["stop_reason"], "rejected");
    assert_eq!(lab.result("turn.txt"), "2");
    lab.loope(&["approve", "1"]).exits(1).says("not waiting");
}

#[test]
fn an_agent_cannot_answer_for_a_person() {
    let lab = Lab::new();
    lab.run(&["--approve", "result"]).exits(3);
    let (loope, dir) = (env!("CARGO_BIN_EXE_loope"), lab.dir.display());
    let tries = format!(
        r#"(cd '{dir}'; '{loope}' approve 1; '{loope}' reject 1; '{loope}' resume 1 --allow-test-changes
        env -i PATH="$PATH" '{loope}' approve 1) >"$state/said" 2>&1; {FIX}"#
    );
    lab.agent("claude", &[&tries]);
    lab.run(&[]).exits(0);
    assert_eq!(lab.read(lab.state.join("said")).matches("from inside a step").count(), 4);
    assert_eq!(lab.loope(&["show", "1", "--json"]).json()["stop_reason"], "awaiting_approval");
}

#[test]
fn in_place_an_edit_made_while_the_result_waits_is_judged_and_asked_about_again() {
    let lab = Lab::new();
    lab.run(&["--in-place", "--approve", "result"]).exits(3);
    lab.write("notes.txt", "mine\n");
    lab.loope(&["approve", "1"]).exits(3).says("the checkout changed meanwhile (notes.txt)");
    has(&lab.prompts("codex")[1], &["+mine"]);
    lab.loope(&["approve", "1"]).exits(0);
    assert_eq!((lab.result("notes.txt"), lab.prompts("codex").len()), ("mine".into(), 2));
}

#[test]
fn a_preset_picks_the_agents() {
    let lab = Lab::new();
    lab.agent("codex", &[FIX]);
    lab.agent("claude", &[PASS]);
    lab.run(&["--preset", "codex-claude"]).exits(0);
    assert_eq!(agent_steps(&lab), ["implementer codex", "reviewer claude review"]);
}

#[test]
fn a_reference_is_there_to_read_and_never_in_the_result() {
    for flags in [&[][..], &["--in-place"]] {
        let lab = Lab::new();
        let clone = format!("{}=refs/one", lab.dir.display());
        lab.agent("claude", &[&format!("cp refs/one/answer.txt was.txt; put refs/one/x 1; {FIX}")]);
        lab.run(&[flags, &["--clone", &clone, "--approve", "result"]].concat()).exits(3);
        assert!(!lab.dir.join("refs/one").exists());
        lab.loope(&["approve", "1"]).exits(0);
        assert_eq!(
            (lab.result("was.txt"), &lab.record()["stat"]["files"]),
            ("41".into(), &2.into())
        );
    }
}

#[test]
fn a_parent_swapped_for_a_link_while_approval_waits_sends_no_clone_outside() {
    for in_place in [false, true] {
        let (lab, flags) = (Lab::new(), if in_place { &["--in-place"][..] } else { &[] });
        let outside = lab.root.join("outside");
        fs::create_dir(&outside).unwrap();
        lab.commit(&[("vendor/keep.txt", "x\n")]);
        let swap = format!("rm -r vendor; ln -s '{}' vendor", outside.display());
        let by_agent = if in_place { "true" } else { &swap };
        lab.agent("claude", &[&format!(r#"{by_agent}; say '{{"question": "Go on?"}}'"#), FIX]);
        let clone = format!("{}=vendor/one", lab.dir.display());
        lab.run(&[flags, &["--clone", &clone]].concat()).exits(3);
        if in_place {
            assert!(lab.program("sh", &["-c", &swap]).status().unwrap().success());
        }
        lab.loope(&["approve", "1"]).exits(1).says("symbolic link");
        assert_eq!((fs::read_dir(outside).unwrap().count(), lab.prompts("claude").len()), (0, 1));
    }
}
