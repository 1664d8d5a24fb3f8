//! Where a real agent CLI does something other than one would expect. See `real_agents.rs`.

use serde_json::{Value, json};

use crate::lab::{CHECK, Ended, TASK};
use crate::real_agents::{RealLab, rule, run_by, say, shell};

const FIX: &str = "echo 42 >answer.txt";
const PASS: &str = r#"{"verdict": "pass"}"#;
/// Runs its arguments as on a machine without user namespaces.
pub(crate) const NO_NAMESPACES: &str = r#"exec unshare --user --map-root-user sh -c \
    'echo 0 >/proc/sys/user/max_user_namespaces; exec setpriv --bounding-set=-all --inh-caps=-all "$@"' _ "$@""#;

fn call(name: &str, input: Value) -> Value {
    json!({"call": {"name": name, "input": input}})
}

/// The implementer takes `turns` and fixes the answer. The reviewer takes `looks` and passes it.
pub(crate) fn lab(turns: &[Value], looks: &[Value], more: &[Value]) -> RealLab {
    let rules = [
        rule("You are the reviewer", &[looks, &[say(PASS)]].concat()),
        rule("You are the implementer", &[turns, &[shell(FIX), say("Set it.")]].concat()),
    ];
    RealLab::new(&[&rules, more].concat())
}

impl RealLab {
    /// Runs `words` after a line of shell, which may prepare the CLIs' home or environment.
    pub(crate) fn run_after(&self, line: &str, words: &[&str]) -> Ended {
        self.run(&[&["sh", "-c", &format!("{line}\nexec \"$@\""), "_"], words].concat())
    }

    pub(crate) fn tool_results(&self) -> String {
        self.requests().iter().filter_map(|request| request["tool_result"].as_str()).collect()
    }
}

pub(crate) fn configure(line: &str) -> String {
    format!("mkdir -p ~/.config/loope; echo '{line}' >~/.config/loope/config.toml")
}

#[test]
#[ignore = "needs the real CLIs"]
fn codex_without_namespaces_is_refused_before_any_spend_and_the_remedy_works() {
    let real = lab(&[], &[shell("cat notes.txt")], &[]);
    let run = ["loope", "run", "--no-sandbox", "--verify-cmd", CHECK, TASK];
    real.run_after(NO_NAMESPACES, &["loope", "doctor"]).exits(0);
    real.run_after(NO_NAMESPACES, &["env", "LOOPE_SANDBOX=false", "loope", "doctor"])
        .exits(1)
        .says("sandbox cannot start");
    let remedy = r#"args = ["--dangerously-bypass-approvals-and-sandbox"]"#;
    real.run_after(NO_NAMESPACES, &run).exits(2).says("sandbox cannot start").says("--sandbox");
    assert!(real.lab.runs().is_empty());
    let line = format!("{}\n{NO_NAMESPACES}", configure(&format!("agents.codex.{remedy}")));
    real.run_after(&line, &run).exits(0);
    assert!(real.tool_results().contains("line 20"));
}

#[test]
#[ignore = "needs the real CLIs"]
fn doctor_finds_a_missing_login() {
    let real = lab(&[], &[], &[]);
    real.run(&["loope", "doctor"]).exits(0);
    let logged_out = "unset ANTHROPIC_API_KEY; rm ~/.codex/config.toml";
    real.run_after(logged_out, &["loope", "doctor"])
        .exits(1)
        .says("claude: it is not")
        .says("codex: it is not");
}

#[test]
#[ignore = "needs the real CLIs"]
fn reviewers_get_the_projects_rules_and_keep_its_restrictions() {
    for (agent, tool, key, file, settings) in [
        (
            "claude",
            "Read",
            "file_path",
            ".claude/settings.json",
            r#"{"model": "claude-sonnet-4-5", "permissions": {"deny": ["Read(/notes.txt)"]}}"#,
        ),
        (
            "opencode",
            "read",
            "filePath",
            "opencode.jsonc",
            r#"{"model": "anthropic/claude-sonnet-4-5", /* Private. */ "permission": {"read": {"*notes.txt": "deny"}}}"#,
        ),
    ] {
        let real = lab(&[], &["notes.txt", "Makefile"].map(|it| call(tool, json!({key: it}))), &[]);
        real.lab.commit(&[("AGENTS.md", "Comment every constant.\n"), (file, settings)]);
        real.run(&run_by(agent, &[])).exits(0).says(&format!("`model` in {file}"));
        let review = real.requests().pop().unwrap();
        assert!(review["prompt"].as_str().unwrap().contains("Comment every constant."));
        let read = real.tool_results();
        assert!(read.contains("go run main.go") && !read.contains("line 20"), "{agent}: {read}");
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn opencode_finishes_after_it_compacts_or_overflows() {
    let full = json!({"shell": {"command": "true", "input_tokens": 999_000}});
    let message = "prompt is too long: 250000 tokens > 200000 maximum";
    for trouble in [full, json!({"http_error": {"status": 400, "message": message}})] {
        // The wait is longer than a CLI may linger after its answer.
        let rest = rule("", &[shell(&format!("sleep 7; {FIX}")), say("Set it.")]);
        let real = lab(&[shell("true"), trouble], &[], &[rest]);
        real.run(&run_by("opencode", &["--max-iters", "1"])).exits(0);
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn an_outage_is_outlasted() {
    let outage = |nth: u8| {
        let turns = [json!({"http_error": {"status": 529}})];
        json!({"match": "You are the implementer", "nth": nth, "turns": turns})
    };
    let rules = (1..=4).map(outage).chain([
        rule("You are the reviewer", &[say(PASS)]),
        rule("You are the implementer", &[shell(FIX), say("Set it.")]),
    ]);
    RealLab::new(&Vec::from_iter(rules)).run(&run_by("claude", &[])).exits(0).says("(retry 4)");
}

#[test]
#[ignore = "needs the real CLIs"]
fn spend_with_sub_agents_is_a_lower_bound() {
    let task = json!({"description": "d", "prompt": "Help", "subagent_type": "general"});
    let spawn = json!({"message": "Help", "task_name": "a", "fork_turns": "none"});
    for (agent, turn) in
        [("opencode", call("task", task)), ("codex", call("collaboration.spawn_agent", spawn))]
    {
        let real = lab(&[turn], &[], &[rule("", &[say("Helped.")])]);
        real.run(&run_by(agent, &["--max-tokens", "1000000"]))
            .exits(0)
            .says("at least")
            .says("no cap sees");
        assert_eq!(real.lab.record()["usage"]["undercounted_calls"], 1);
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn in_its_own_sandbox_codex_can_move_files_with_git_and_write_the_caches_but_no_more() {
    let turn = "git mv notes.txt moved.txt; \
                touch ~/.cargo/registry/a ~/.npm/_cacache/a && echo >cached; \
                touch ~/.cargo/config.toml && echo >configured";
    let real = lab(&[shell(turn)], &[], &[]);
    real.lab.commit(&[("Cargo.toml", ""), ("package.json", "{}")]);
    real.run(&run_by("codex", &["--no-sandbox"])).exits(0);
    let branch = real.lab.record()["branch"].as_str().unwrap().to_owned();
    let added = real.lab.git(&["diff", "--name-only", "--diff-filter=AR", "HEAD", &branch]);
    assert_eq!(added, "cached\nmoved.txt");
}

#[test]
#[ignore = "needs the real CLIs"]
fn claude_stays_in_its_workspace_and_its_refusals_are_named() {
    let npmrc = json!({"write_file": {"path": ".npmrc", "content": "a=b\n"}});
    let real = lab(&[call("EnterWorktree", json!({})), npmrc], &[], &[]);
    real.run(&run_by("claude", &[])).exits(0).says("claude was denied").says(".npmrc");
    assert!(real.tool_results().contains("EnterWorktree is disabled"));
}

#[test]
#[ignore = "needs the real CLIs"]
fn gemini_takes_the_settings_of_a_checkout_that_the_user_trusts() {
    let real = lab(&[], &[], &[]);
    real.lab.commit(&[(".gemini/settings.json", r#"{"tools": {"exclude": ["write_file"]}}"#)]);
    let trust = r#"echo "{\"$PWD\": \"TRUST_FOLDER\"}" >~/.gemini/trustedFolders.json"#;
    for (line, is_offered) in [("", true), (trust, false)] {
        real.run_after(line, &run_by("gemini", &[])).exits(0);
        let is_a_turn = |it: &Value| it["turn"] == "shell";
        let tools = &real.requests().into_iter().rfind(is_a_turn).unwrap()["tools"];
        assert_eq!(tools.as_array().unwrap().contains(&json!("write_file")), is_offered);
    }
}

#[test]
#[ignore = "needs the real CLIs"]
fn the_users_opencode_config_holds_and_a_bad_gemini_flag_is_named() {
    let real = lab(&[], &[], &[]);
    let export = r#"export OPENCODE_CONFIG_CONTENT='{"model": "anthropic/claude-opus-4-5"}'"#;
    real.run_after(export, &run_by("opencode", &[])).exits(0);
    assert!(real.requests().iter().all(|request| request["model"] == "claude-opus-4-5"));
    let bogus = configure(r#"agents.gemini.args = ["--bogus"]"#);
    real.run_after(&bogus, &run_by("gemini", &[])).exits(1).says("Unknown argument: bogus");
}
