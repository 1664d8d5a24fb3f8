//! The real agent CLIs as Loope's callers. See `real_agents.rs` for how to run these.

use loope_invoke::SKILL;
use serde_json::Value;

use crate::lab::{CHECK, TASK};
use crate::real_agents::{RealLab, on_each_cli, rule, say, shell};

const ASKED: &str = "Prove it and hand it off";
/// A login shell would reset `PATH`, on which the tests have put `loope`.
const CODEX: &str = "codex exec -c allow_login_shell=false";

/// The line of shell with which a person asks `agent`, and lets it run commands.
fn asking(agent: &str) -> String {
    match agent {
        "claude" => format!("claude -p '{ASKED}' --allowedTools Bash"),
        "codex" => format!("{CODEX} --sandbox danger-full-access '{ASKED}'"),
        "gemini" => format!("gemini --yolo --skip-trust -p '{ASKED}'"),
        _ => format!("{agent} run '{ASKED}'"),
    }
}

/// The caller plays `turns`. Loope's implementer tries to call Loope too, and its reviewer passes.
fn called_with(turns: &[Value]) -> RealLab {
    let implements = [shell("echo 42 >answer.txt; echo Why >why.txt; loope review"), say("Done.")];
    let real = RealLab::new(&[
        rule("You are the reviewer", &[say(r#"{"verdict":"pass"}"#)]),
        rule("You are the implementer", &implements),
        rule(ASKED, turns),
    ]);
    real.lab.commit(&[("loope.toml", &format!("checks = [{}]\n", Value::from(CHECK)))]);
    real
}

/// What the agents' commands have printed.
fn printed(real: &RealLab) -> Vec<String> {
    real.requests().iter().filter_map(|it| Some(it["tool_result"].as_str()?.into())).collect()
}

#[test]
#[ignore = "needs the real CLIs"]
fn claude_and_codex_tell_their_model_of_the_installed_skill() {
    let description = SKILL.lines().find_map(|it| it.strip_prefix("description: ")).unwrap();
    // codex lists a skill by its name and its file.
    for (agent, listed) in [("claude", description), ("codex", "/loope/SKILL.md")] {
        let real = called_with(&[say("Hello.")]);
        let is_told = || {
            real.run(&["sh", "-c", &asking(agent)]).exits(0);
            let sent = real.requests().last().unwrap()["system_messages"].to_string();
            sent.contains("- loope: ") && sent.contains(listed)
        };
        assert!(!is_told(), "{agent}");
        real.lab.loope(&["skill", "--install"]).exits(0);
        assert!(is_told(), "{agent}");
    }
}

/// Loope drives the real claude and codex, confined, under the variables of `agent`'s shell.
fn reviews_and_hands_off(agent: &str) {
    let hand_off = format!("loope run --detach --json '{TASK}'");
    let real = called_with(&[shell("loope review --json -q"), shell(&hand_off), say("Started.")]);
    let lab = &real.lab;
    lab.loope(&["skill", "--install"]).exits(0);
    // The run cannot end before its caller has.
    let caller_has_gone = lab.root.join("gone");
    let waits = format!(
        "[ ! -e why.txt ] || until [ -e {} ]; do sleep 0.1; done",
        caller_has_gone.display()
    );
    lab.commit(&[("tests/test_later.sh", &waits)]);
    lab.write("answer.txt", "42\n");

    let script = format!("{}; touch {}; loope watch 2", asking(agent), caller_has_gone.display());
    real.run(&["sh", "-c", &script]).exits(0);
    assert_eq!(lab.loope(&["show", "1", "--json"]).json()["converged"], true);
    assert!(lab.record()["sandbox"] == true && lab.result("why.txt") == "Why");
    let printed = printed(&real).concat();
    assert!(printed.contains("loope watch 0002"), "{printed}");
    assert!(printed.contains("a step may start no further run"), "{printed}");
    assert_eq!(lab.runs().len(), 2);
}

on_each_cli!(reviews_and_hands_off);

#[test]
#[ignore = "needs the real CLIs"]
fn inside_the_sandbox_of_codex_it_says_what_is_forbidden_and_spends_nothing() {
    let with_the_folders = r#"--add-dir "$PWD/.git" --add-dir "$HOME""#;
    for (flags, cause) in [("", "may not write in"), (with_the_folders, "forbids the network")] {
        let calls = [shell("loope review"), shell("loope run --detach Go"), say("Refused.")];
        let real = called_with(&calls);
        real.lab.write("answer.txt", "42\n");
        let script = format!("{CODEX} --sandbox workspace-write {flags} '{ASKED}'");
        real.run(&["sh", "-c", &script]).exits(0);
        let printed = printed(&real);
        assert!(printed[0].contains(cause), "{printed:?}");
        assert!(printed[1].contains("would kill the work"), "{printed:?}");
        assert!(printed.iter().all(|it| it.contains("outside the sandbox")));
        assert!(real.lab.runs().is_empty());
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn inside_the_sandbox_of_codex_a_run_can_be_watched_and_shown() {
    let real = called_with(&[shell("loope watch 1 --quiet"), shell("loope show 1"), say("Seen.")]);
    let script = format!("loope run --detach '{TASK}' && {CODEX} --sandbox read-only '{ASKED}'");
    real.run(&["sh", "-c", &script]).exits(0);
    assert_eq!(printed(&real).iter().filter(|it| it.contains("Converged")).count(), 2);
}

#[test]
#[ignore = "needs the real CLIs"]
fn from_the_shell_of_gemini_a_push_runs_the_users_hook() {
    let real = called_with(&[shell("loope batch tasks.md --push origin -q"), say("Tried.")]);
    let lab = &real.lab;
    lab.commit(&[("tasks.md", &format!("- [ ] {TASK}\n"))]);
    lab.git(&["clone", "-q", "--bare", ".", "../remote.git"]);
    lab.git(&["remote", "add", "origin", "../remote.git"]);
    let hook = ".git/hooks/pre-push";
    lab.write(hook, "#!/bin/sh\ntouch ../hook-ran; exit 1\n");
    real.run(&["sh", "-c", &format!("chmod +x {hook}; {}", asking("gemini"))]).exits(0);
    assert!(lab.root.join("hook-ran").exists(), "{:?}", printed(&real));
    assert_eq!(lab.git(&["ls-remote", "origin", "loope/*"]), "");
}
