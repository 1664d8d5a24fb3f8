//! Agents that speak the Agent Client Protocol, played by `acp-agent.sh`.

use std::fs;
use std::path::Path;

use crate::lab::{CHECK, Lab, TASK, wait_for};

const FIX: &str = r#"may edit && echo 42 >answer.txt; say '{"summary": "Fix the answer"}'"#;
const PASS: &str = r#"say '{"verdict": "pass"}'"#;
const IMPLEMENTS: [&str; 2] = ["--implementer", "pilot"];

fn configure(lab: &Lab, text: &str) {
    lab.write(lab.root.join("home/.config/loope/config.toml"), text);
}

/// A lab with the agent `pilot`.
fn lab(turns: &[&str]) -> Lab {
    let lab = Lab::new();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/e2e/acp-agent.sh");
    std::os::unix::fs::symlink(script, lab.root.join("bin/pilot")).unwrap();
    configure(&lab, "[agents.pilot]\nacp = [\"pilot\"]\n");
    lab.agent("pilot", turns);
    lab
}

fn processes_started(lab: &Lab) -> usize {
    lab.read(lab.state.join("pids")).lines().count()
}

#[test]
fn one_agent_implements_and_reviews_and_only_the_implementer_may_edit() {
    let review = format!("may read && ! may edit && ! may execute && {PASS}");
    let lab = lab(&[&format!("cost 0.5; {FIX}"), &review]);
    lab.run(&["--implementer", "pilot", "--reviewer", "pilot"])
        .exits(0)
        .says("pilot was denied edit")
        .says("$0.50 + unknown");
    assert_eq!(lab.result("answer.txt"), "42");
    assert_eq!(lab.record()["summary"], "Fix the answer");
    assert!(lab.prompts("pilot")[0].contains(TASK));
}

#[test]
fn a_reviewer_that_writes_without_asking_changes_nothing() {
    let lab = lab(&[&format!("echo 43 >answer.txt; {PASS}")]);
    lab.run(&["--reviewer", "pilot"]).exits(0);
    assert_eq!(lab.result("answer.txt"), "42");
}

#[test]
fn a_missing_object_is_asked_for_in_the_same_process() {
    let lab = lab(&["say 'Let me think.'", FIX]);
    lab.run(&IMPLEMENTS).exits(0);
    assert!(lab.prompts("pilot")[1].contains("without the closing JSON object"));
    // The other is the reviewer.
    assert_eq!(processes_started(&lab), 2);
}

#[test]
fn an_error_in_the_place_of_an_answer_fails_the_step_and_keeps_the_work() {
    let lab = lab(&["echo 42 >answer.txt; say 'Error: 400 the request was refused'"]);
    lab.run(&IMPLEMENTS).exits(1).says("the request was refused");
    assert_eq!((lab.prompts("pilot").len(), lab.prompts("codex").len()), (2, 0));
    assert_eq!(lab.result("answer.txt"), "42");
}

#[test]
fn work_that_ends_in_an_error_does_not_read_as_free() {
    let lab = lab(&[r#"update '"sessionUpdate":"tool_call"'; fail -32603 'Internal error'"#]);
    lab.run(&IMPLEMENTS).exits(1).says("cost unknown");
    let table = lab.loope(&["usage"]).exits(0).out;
    assert!(
        table.lines().any(|row| row.contains("pilot") && row.matches("unknown").count() == 3),
        "{table}"
    );
}

#[test]
fn a_login_error_stops_at_once() {
    for turn in ["fail -32000 'Authentication required'", "say 'Error: 401 Unauthorized'"] {
        let lab = lab(&[turn]);
        lab.run(&IMPLEMENTS).exits(1).says("log in");
        assert_eq!((&lab.record()["cause"], lab.prompts("pilot").len()), (&"login".into(), 1));
    }
}

#[test]
fn a_designer_owes_the_object_too_and_it_is_no_part_of_the_contract() {
    let lab = lab(&["say 'Error: 400 no'", r#"say 'Use 42. {"question": null}'"#]);
    lab.run(&["--design", "--designer", "pilot"]).exits(0);
    let prompt = &lab.prompts("claude")[0];
    assert!(prompt.contains("Use 42.\n") && !prompt.contains("400"), "{prompt}");
}

#[test]
fn a_model_is_chosen_and_one_that_is_not_on_offer_costs_nothing() {
    let lab = lab(&[PASS]);
    lab.run(&["--reviewer", "pilot:huge"]).exits(2).says("it offers big, small");
    assert!(lab.runs().is_empty() && lab.prompts("claude").is_empty());
    lab.run(&["--reviewer", "pilot:small"]).exits(0);
    assert!(lab.read(lab.state.join("model")).contains(r#""value":"small""#));
}

#[test]
fn a_cap_that_cannot_see_the_spend_says_so() {
    let lab = lab(&[FIX]);
    lab.run(&["--implementer", "pilot", "--max-cost", "5"]).exits(0).says("pilot reports no cost");
}

#[test]
fn a_silent_agent_is_timed_out() {
    let lab = lab(&["exec sleep 600"]);
    lab.run(&["--implementer", "pilot", "--timeout", "1"]).exits(1).says("timed out");
}

#[test]
fn what_a_killed_run_had_spent_is_counted_and_it_resumes() {
    let lab = lab(&["cost 0.5; may read; mark waiting; exec sleep 600", FIX]);
    let mut run = lab.start(&["run", "--implementer", "pilot", "--verify-cmd", CHECK, TASK]);
    wait_for("the turn has begun", || lab.state.join("waiting").exists());
    run.child.kill().unwrap();
    run.finish();
    lab.loope(&["usage"]).exits(0).says("$0.50");
    lab.loope(&["resume"]).exits(0);
    assert_eq!(lab.record()["usage"]["cost_usd"], 0.5);
}

#[test]
fn a_secret_that_is_said_in_pieces_is_masked() {
    let mut lab = lab(&[&format!("say \"It is $SHOP_API_KEY. \"; {FIX}")]);
    lab.env.insert("SHOP_API_KEY".into(), "sk-0a1b2c3d4e5f6g7h8i9j".into());
    lab.run(&IMPLEMENTS).exits(0);
    let grep = |words| lab.program("grep", &["-rq", words, ".loope"]).status().unwrap().success();
    assert!(grep("secret:SHOP_API_KEY") && !grep("0a1b2c3d4e5f"));
    // One of the pieces of five bytes.
    assert!(!grep("f6g7h"));
}

#[test]
fn doctor_shakes_hands_and_calls_no_model() {
    let lab = lab(&[FIX]);
    lab.loope(&["doctor"]).exits(0).says("Scripted 1.0 speaks ACP 1");
    assert!(lab.prompts("pilot").is_empty());
    // Each time in an empty folder, which it may write.
    configure(
        &lab,
        "agents.pilot.acp = ['sh', '-c', 'test -z \"$(ls)\" && mkdir own && exec pilot']",
    );
    lab.loope(&["doctor"]).exits(0);
    lab.loope(&["doctor"]).exits(0);
    configure(&lab, "[agents.pilot]\nacp = [\"sh\", \"-c\", \"echo unknown flag >&2; exit 2\"]\n");
    lab.loope(&["doctor"]).exits(1).says("opened no session").says("unknown flag");
}

#[test]
fn doctor_gives_an_agent_only_the_login_that_a_confined_step_has() {
    let mut lab = lab(&[FIX]);
    if lab.env.contains_key("LOOPE_SANDBOX") {
        return crate::sandbox::skip_for_want_of("the sandbox");
    }
    lab.env.insert("GH_TOKEN".into(), "ghp_0a1b2c3d4e5f6g7h8i9j".into());
    configure(&lab, "agents.pilot.acp = ['sh', '-c', 'test -n \"$GH_TOKEN\" && exec pilot']\n");
    lab.loope(&["doctor"]).exits(1).says("opened no session");
    lab.env.insert("LOOPE_SANDBOX".into(), "false".into());
    lab.loope(&["doctor"]).exits(0);
}

#[test]
fn only_the_users_own_config_may_name_the_program_and_only_in_one_way() {
    let lab = lab(&[FIX]);
    configure(&lab, "[agents.pilot]\nacp = [\"pilot\"]\ncommand = [\"pilot\"]\n");
    lab.run(&IMPLEMENTS).exits(2).says("not both");
    configure(&lab, "[agents.pilot]\nacp = []\n");
    lab.run(&IMPLEMENTS).exits(2).says("a program and its arguments");
    configure(&lab, "");
    fs::write(lab.dir.join("loope.toml"), "[agents.pilot]\nacp = [\"pilot\"]\n").unwrap();
    lab.run(&IMPLEMENTS).exits(2);
    assert!(lab.prompts("pilot").is_empty());
}

#[test]
fn a_command_of_the_users_own_may_have_the_name_of_a_built_in_agent() {
    let lab = Lab::new();
    configure(
        &lab,
        "[agents.qwen]\ncommand = [\"sh\", \"-c\", \"cat >/dev/null; echo VERDICT: PASS\"]\n",
    );
    lab.run(&["--reviewer", "qwen"]).exits(0);
}
