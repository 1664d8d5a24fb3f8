//! The real agent CLIs, talking to the scripted model in `tests/real-agents/`.
//!
//! With the CLIs on `PATH`, on Linux: `cargo test -p loope-cli --test e2e real_ -- --ignored`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::lab::{CHECK, Ended, Lab, TASK, wait_for};

const LOOPE: &str = env!("CARGO_BIN_EXE_loope");

/// A lab whose agents are the real CLIs, cut off from the network.
pub(crate) struct RealLab {
    pub(crate) lab: Lab,
    /// Holds the CLIs' home. Not in `/tmp`, where codex lets any sandboxed command write.
    agents: tempfile::TempDir,
}

impl RealLab {
    /// `rules` script the model; see `scripted_model.py`. Each command plays them from the start.
    pub(crate) fn new(rules: &[Value]) -> Self {
        let (mut lab, agents) = (Lab::new(), tempfile::tempdir_in("/var/tmp").unwrap());
        fs::write(lab.root.join("scenario.json"), json!({ "rules": rules }).to_string()).unwrap();
        let programs = Path::new(LOOPE).parent().unwrap().display();
        lab.env.insert("PATH".into(), format!("{programs}:{}", std::env::var("PATH").unwrap()));
        lab.env.insert("AGENTS_DIR".into(), agents.path().display().to_string());
        Self { lab, agents }
    }

    /// A command in the project, such as `loope …` or `claude …`. Start it with `Lab::spawn`.
    pub(crate) fn command(&self, words: &[&str]) -> Command {
        let wrapper = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/real-agents/with-real-agents");
        let mut command = self.lab.program(wrapper, &[]);
        command.arg(self.lab.root.join("scenario.json")).args(words);
        command
    }

    #[track_caller]
    pub(crate) fn run(&self, words: &[&str]) -> Ended {
        self.lab.spawn(&mut self.command(words)).finish()
    }

    /// What the model was sent: `prompt`, `tools`, `tool_result` and more.
    pub(crate) fn requests(&self) -> Vec<Value> {
        let log = fs::read_to_string(self.agents.path().join("requests.jsonl")).unwrap();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The command lines of the processes that work in this lab's workspaces.
    fn processes(&self) -> Vec<String> {
        let is_ours = |process: &PathBuf| {
            fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(self.agents.path()))
        };
        let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let lines =
            all.filter(is_ours).filter_map(|process| fs::read(process.join("cmdline")).ok());
        lines.map(|line| String::from_utf8_lossy(&line).replace('\0', " ")).collect()
    }
}

/// Plays `turns` whenever a prompt has `words` in it.
pub(crate) fn rule(words: &str, turns: &[Value]) -> Value {
    json!({ "match": words, "turns": turns })
}

pub(crate) fn say(text: &str) -> Value {
    json!({ "say": { "text": text } })
}

pub(crate) fn shell(command: &str) -> Value {
    json!({ "shell": { "command": command } })
}

pub(crate) fn write_file(path: &str, content: &str) -> Value {
    json!({ "write_file": { "path": path, "content": content } })
}

pub(crate) fn run_by<'a>(agent: &'a str, flags: &[&'a str]) -> Vec<&'a str> {
    let cast = ["--implementer", agent, "--reviewer", agent];
    [&["loope", "run", "--verify-cmd", CHECK], &cast[..], flags, &[TASK]].concat()
}

/// Unconfined, where each CLI has its own permissions alone. `real_sandbox.rs` has the default.
fn completes_the_loop(agent: &str) {
    let real = RealLab::new(&[
        rule("You are the reviewer", &[say(r#"{"verdict":"block","findings":["Say why."]}"#)]),
        rule("You are the verifier", &[say(r#"{"verdict":"pass","findings":[]}"#)]),
        rule("Say why.", &[write_file("why.txt", "Six times seven.\n"), say("Explained.")]),
        rule("You are the implementer", &[shell("echo 42 >answer.txt"), say("Set it.")]),
    ]);
    real.run(&run_by(agent, &["--no-sandbox"])).exits(0);
    let lab = &real.lab;
    assert_eq!([lab.result("answer.txt"), lab.result("why.txt")], ["42", "Six times seven."]);
    assert_eq!(lab.git(&["status", "--porcelain"]), "");

    // Side requests, for a title or a route, are small and only some CLIs count them.
    let paid = real.requests().iter().filter(|request| request["turn"] != "side_request").count();
    let usage = &lab.record()["usage"];
    let counted = |key: &str, each: u64| usage[key].as_u64().unwrap() / each;
    assert_eq!([counted("input_tokens", 1200), counted("output_tokens", 30)], [paid as u64; 2]);
}

fn a_timeout_during_a_command_leaves_no_process(agent: &str) {
    let command = shell("setsid env -i sleep 601 >/dev/null 2>&1 & sleep 602");
    let real = RealLab::new(&[rule("You are the implementer", &vec![command; 4])]);
    // On a busy machine the time may be up before the CLI gets to the command.
    for timeout in ["10", "30", "90"] {
        let mut run = real.lab.spawn(&mut real.command(&run_by(agent, &["--timeout", timeout])));
        let mut seen = false;
        wait_for("the command starts", || {
            seen = real.processes().iter().any(|line| line.starts_with("sleep 602"));
            seen || run.child.try_wait().unwrap().is_some()
        });
        run.finish().exits(1).says("timed out");
        assert_eq!(real.processes(), [""; 0]);
        if seen {
            return;
        }
    }
    panic!("{agent} never ran the command");
}

fn a_login_error_stops_the_run(agent: &str) {
    let refusal = json!({ "http_error": { "status": 401 } });
    let real = RealLab::new(&[rule("You are the implementer", &[refusal])]);
    real.run(&run_by(agent, &[])).exits(1);
    let journal = real.lab.read(real.lab.runs()[0].join("journal.jsonl"));
    assert!(journal.contains(r#""kind":"login""#), "{journal}");
    let asked = real.requests().iter().filter(|request| request["turn"] == "http_error").count();
    assert!(asked <= 4, "{agent} was left to try {asked} times");
}

macro_rules! on_each_cli {
    ($($test:ident),*) => {
        crate::real_agents::on_each_cli!($($test),*; [claude codex opencode gemini]);
    };
    ($($test:ident),*; $agents:tt) => {$(
        mod $test {
            crate::real_agents::on_each_cli!($test: $agents);
        }
    )*};
    ($test:ident: [$($agent:ident)*]) => {$(
        #[test]
        #[ignore = "needs the real CLI"]
        fn $agent() {
            super::$test(stringify!($agent));
        }
    )*};
}

pub(crate) use on_each_cli;

on_each_cli!(
    completes_the_loop,
    a_timeout_during_a_command_leaves_no_process,
    a_login_error_stops_the_run
);
