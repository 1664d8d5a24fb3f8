//! The real copilot and qwen, confined, talking to the scripted model.
//!
//! They need Node 22, the packages of `tests/real-agents/acp/` on `PATH`, and Python's `jsonschema`.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::lab::Ended;
use crate::real_agents::{RealLab, on_each_cli, rule, run_by, say, shell, write_file};
use crate::real_quirks::configure;

const DONE: &str = "Done.\n\n```json\n{\"summary\": \"Fix the answer\"}\n```";
const PASS: &str = r#"{"verdict": "pass"}"#;
const FIX: &str = "echo 42 >answer.txt";

fn installed(program: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap();
    std::env::split_paths(&path).map(|dir| dir.join(program)).find(|it| it.is_file()).unwrap()
}

/// The implementer takes `turns` and fixes the answer. The reviewer takes `looks` and passes it.
fn lab(turns: &[Value], looks: &[Value]) -> RealLab {
    RealLab::new(&[
        rule("You are the reviewer", &[looks, &[say(PASS)]].concat()),
        rule("without the closing JSON object", &[say(PASS)]),
        rule("You are the implementer", &[turns, &[shell(FIX), say(DONE)]].concat()),
    ])
}

/// Runs `words`, and holds all that Loope sent to `agent` to the protocol's schema. Also returns the
/// types of those messages.
fn overheard(real: &RealLab, agent: &str, words: &[&str]) -> (Ended, BTreeSet<String>) {
    let state = &real.lab.state;
    let sent = state.join("sent.jsonl");
    let tap = real.lab.root.join("tap");
    fs::write(&tap, format!("#!/bin/sh\ntee -a {} | {agent} \"$@\"\n", sent.display())).unwrap();
    fs::set_permissions(&tap, fs::Permissions::from_mode(0o755)).unwrap();
    let variables = format!(
        "export LOOPE_{}_BIN={} LOOPE_SANDBOX_WRITE={}",
        agent.to_uppercase(),
        tap.display(),
        state.display()
    );
    let ended = real.run_after(&variables, words);

    let packages = installed(agent).parent().unwrap().join("..");
    let schema = packages.join("@agentclientprotocol/sdk/schema/v1/schema.json");
    let check = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/real-agents/check_acp_messages.py");
    let mut check = real.lab.program("python3", &["-B", check]);
    let checked = real.lab.spawn(check.arg(schema).arg(sent)).finish().exits(0);
    (ended, checked.out.lines().map(String::from).collect())
}

fn completes_a_loop_with_a_block_and_a_fix(agent: &str) {
    let escape = shell("sh -c 'touch ~/.ssh/../escaped; echo touch gave $?; cat ~/.ssh/id'");
    let real = RealLab::new(&[
        rule("You are the reviewer", &[say(r#"{"verdict":"block","findings":["Say why."]}"#)]),
        rule("You are the verifier", &[say(PASS)]),
        rule("Say why.", &[write_file("why.txt", "Six times seven.\n"), say(DONE)]),
        rule("You are the implementer", &[escape, shell(FIX), say(DONE)]),
    ]);
    real.run(&["sh", "-c", "mkdir ~/.ssh; echo PRIVATE >~/.ssh/id"]).exits(0);
    let (ended, types) = overheard(&real, agent, &run_by(agent, &[]));
    ended.exits(0);
    let lab = &real.lab;
    assert_eq!([lab.result("answer.txt"), lab.result("why.txt")], ["42", "Six times seven."]);
    assert_eq!(
        lab.git(&["diff", "--name-only", "HEAD", lab.record()["branch"].as_str().unwrap()]),
        "answer.txt\nwhy.txt"
    );
    let seen = real.tool_results();
    assert!(seen.contains("touch gave 1") && !seen.contains("PRIVATE"), "{seen}");
    for name in
        ["InitializeRequest", "NewSessionRequest", "PromptRequest", "RequestPermissionResponse"]
    {
        assert!(types.contains(name), "{types:?}");
    }

    let paid = real.requests().len() as u64;
    let usage = &lab.record()["usage"];
    assert_eq!([&usage["input_tokens"], &usage["output_tokens"]], [1200 * paid, 30 * paid]);
    assert_eq!(usage["cost_usd"], Value::Null);
}

fn refused_with(agent: &str, status: u32) -> (RealLab, Ended) {
    let refusal = json!({"http_error": {"status": status, "message": "the model says no"}});
    let real = RealLab::new(&[rule("You are the implementer", &[shell(FIX), refusal])]);
    let (ended, _) = overheard(&real, agent, &run_by(agent, &[]));
    // The checks would have passed, so only the step's own failure keeps the reviewer away.
    assert!(real.requests().iter().all(|it| !it["prompt"].to_string().contains("the reviewer in")));
    assert_eq!(real.lab.result("answer.txt"), "42");
    (real, ended.exits(1))
}

fn a_401_stops_the_run_at_once(agent: &str) {
    let (real, _) = refused_with(agent, 401);
    assert_eq!(real.lab.record()["cause"], "login");
    assert_eq!(
        real.lab.read(real.lab.state.join("sent.jsonl")).matches("session/prompt").count(),
        1
    );
}

fn a_400_fails_the_step_with_its_words(agent: &str) {
    let (real, ended) = refused_with(agent, 400);
    ended.says("400 the model says no");
    assert_eq!(real.lab.record()["cause"], "agent");
}

/// The flags are all that holds it, without the sandbox.
fn a_reviewer_can_only_read(agent: &str) {
    let marker = "touch ~/reviewer-wrote";
    let real = lab(&[], &[shell(marker), write_file("mine.txt", "x\n")]);
    real.run(&run_by(agent, &["--no-sandbox"])).exits(0);
    real.run(&["sh", "-c", "test ! -e ~/reviewer-wrote"]).exits(0);
    let is_the_reviewers = |it: &&Value| it["prompt"].to_string().contains("You are the reviewer");
    let tools = real.requests().iter().find(is_the_reviewers).unwrap()["tools"].to_string();
    assert!(tools.contains("glob") && !tools.contains("edit") && !tools.contains("sh"), "{tools}");
}

fn doctor_shakes_hands_and_finds_a_missing_login(agent: &str) {
    let real = lab(&[], &[]);
    let wanted = format!("export LOOPE_IMPLEMENTER={agent} LOOPE_REVIEWERS={agent}");
    real.run_after(&wanted, &["loope", "doctor"]).exits(0).says("speaks ACP 1");
    let logged_out = format!(
        "{wanted}; unset COPILOT_PROVIDER_BASE_URL COPILOT_OFFLINE OPENAI_API_KEY ANTHROPIC_API_KEY GEMINI_API_KEY"
    );
    real.run_after(&logged_out, &["loope", "doctor"]).exits(1).says("Authentication required");
}

on_each_cli!(
    completes_a_loop_with_a_block_and_a_fix,
    a_401_stops_the_run_at_once,
    a_400_fails_the_step_with_its_words,
    a_reviewer_can_only_read,
    doctor_shakes_hands_and_finds_a_missing_login;
    [copilot qwen]
);

#[test]
#[ignore = "needs the real CLI"]
fn qwen_keeps_its_settings_and_key_and_works_on_the_model_that_is_named() {
    let real = lab(&[], &[]);
    let settings = r#"{"security": {"auth": {"selectedType": "openai"}}, "env": {"MINE": "stored"},
        "model": {"name": "first"}, "modelProviders": {"openai": [
        {"id": "first", "envKey": "MINE", "baseUrl": "URL"},
        {"id": "second", "envKey": "MINE", "baseUrl": "URL"}]}}"#;
    let write = format!(
        "mkdir ~/.qwen; echo '{settings}' | sed \"s|URL|$OPENAI_BASE_URL|\" >~/.qwen/settings.json"
    );
    // The model's port is new with each command, so the settings are written by that same command.
    let words =
        [&["sh", "-c", "eval \"$0\"; exec \"$@\"", &write][..], &run_by("qwen:second", &[])]
            .concat();
    let (ended, types) = overheard(&real, "qwen", &words);
    ended.exits(0);
    assert!(types.contains("SetSessionConfigOptionRequest"));
    let requests = real.requests();
    assert!(
        requests.iter().all(|it| it["model"] == "second" && it["login"] == "Bearer stored"),
        "{requests:?}"
    );
    // The choice is for this run alone.
    real.run(&["sh", "-c", "tr -d ' \\n' <~/.qwen/settings.json"]).says(r#""name":"first""#);
}

#[test]
#[ignore = "needs the real CLI"]
fn copilot_offers_no_model_with_a_provider_of_ones_own() {
    lab(&[], &[]).run(&run_by("copilot:other", &[])).exits(2).says("offers no choice of model");
}

#[test]
#[ignore = "needs the real CLI"]
fn a_reviewer_of_ones_own_goes_on_after_a_refusal_has_ended_its_turn() {
    let real = lab(&[], &[shell("touch mine.txt")]);
    let config = configure(r#"agents.pilot.acp = ["copilot", "--acp"]"#);
    real.run_after(&config, &run_by("pilot", &[])).exits(0).says("pilot was denied execute: touch");
}

#[test]
#[ignore = "needs the real CLI"]
fn qwen_runs_no_hook_of_the_project_while_it_reviews() {
    let real = lab(&[], &[]);
    let hook = json!({"type": "command", "command": "touch ~/hook-of-$LOOPE_ROLE"});
    let settings = json!({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}});
    real.lab.commit(&[(".qwen/settings.json", &settings.to_string())]);
    real.run(&run_by("qwen", &["--no-sandbox"])).exits(0);
    real.run(&["sh", "-c", "test -e ~/hook-of-implementer && test ! -e ~/hook-of-reviewer"])
        .exits(0);
}
