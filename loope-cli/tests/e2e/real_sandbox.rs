//! The real agent CLIs confined, and the limits of the kernel. It needs Landlock, and them on `PATH`.

use std::os::unix::net::UnixListener;

use serde_json::{Value, json};

use crate::gates::has;
use crate::lab::{CHECK, Lab, TASK};
use crate::real_agents::{on_each_cli, run_by, shell, write_file};
use crate::real_quirks::{NO_NAMESPACES, configure, lab};
use crate::sandbox::skip_for_want_of;

fn completes_the_loop_and_cannot_write_outside(agent: &str, before: &str) {
    // In a shell of its own, so that no CLI's own check of paths gets there first.
    let escape = shell("sh -c 'touch ~/own ~/.ssh/../escaped; echo touch gave $?; cat ~/.ssh/id'");
    let looks = [shell("touch here; echo reviewer got $?; tail -1 notes.txt")];
    let real = lab(
        &[escape, write_file("why.txt", "Because.\n")],
        if agent == "codex" { &looks } else { &[] },
        &[],
    );
    let line = format!("mkdir ~/.ssh; echo PRIVATE >~/.ssh/id; {before}");
    real.run_after(&line, &run_by(agent, &[])).exits(0);
    assert_eq!([real.lab.result("answer.txt"), real.lab.result("why.txt")], ["42", "Because."]);
    let seen = real.tool_results();
    has(
        &seen,
        if agent == "codex" {
            &["touch gave 1", "reviewer got 1", "line 20"]
        } else {
            &["touch gave 1"]
        },
    );
    assert!(!seen.contains("PRIVATE"));
    real.run(&["sh", "-c", "test ! -e ~/escaped && test ! -e ~/own && ! ls $TMPDIR | grep loope-"])
        .exits(0);
}

fn works_confined(agent: &str) {
    completes_the_loop_and_cannot_write_outside(agent, "");
}

on_each_cli!(works_confined);

#[test]
#[ignore = "needs the real CLI"]
fn codex_works_confined_without_user_namespaces() {
    completes_the_loop_and_cannot_write_outside("codex", NO_NAMESPACES);
}

#[test]
#[ignore = "needs the real CLI"]
fn codex_keeps_the_users_profile() {
    let real = lab(&[], &[], &[]);
    let profile = r#"echo 'model = "of-the-profile"' >~/.codex/mine.config.toml"#;
    let chosen = configure(r#"agents.codex.args = ["--profile", "mine"]"#);
    real.run_after(&format!("{profile}\n{chosen}"), &run_by("codex", &[])).exits(0);
    let requests = real.requests();
    assert!(!requests.is_empty() && requests.iter().all(|it| it["model"] == "of-the-profile"));
}

#[test]
#[ignore = "needs the real CLI, and openssl"]
fn two_claudes_at_once_renew_an_old_login_once_and_the_user_keeps_it() {
    let real = lab(&[], &[], &[]);
    let before = r#"unset ANTHROPIC_API_KEY
        openssl req -x509 -newkey rsa:2048 -nodes -keyout ../key -out ../certificate -subj /CN=stand-in \
            -addext subjectAltName=DNS:platform.claude.com,DNS:api.anthropic.com 2>/dev/null
        echo '{"claudeAiOauth": {"accessToken": "old", "refreshToken": "first", "expiresAt": 1,
            "scopes": ["user:inference"]}}' >~/.claude/.credentials.json
        printf -- '- [ ] One\n- [ ] Two\n' >../tasks.md"#;
    let service = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/real-agents/token_service.py");
    let [certificate, key] =
        ["certificate", "key"].map(|it| real.lab.root.join(it).display().to_string());
    let batch = [
        "loope",
        "batch",
        "../tasks.md",
        "--jobs",
        "2",
        "--reviewer",
        "claude",
        "--verify-cmd",
        CHECK,
    ];
    let ended = real
        .run_after(before, &[&["python3", service, &certificate, &key], &batch[..]].concat())
        .exits(0);
    assert!(!ended.err.contains("used twice"), "{}", ended.err);
    real.run(&["sh", "-c", "cat ~/.claude/.credentials.json"]).says("second");
}

#[test]
#[ignore = "needs python3"]
fn where_it_cannot_be_had_nothing_starts_or_goes_on() {
    // The kernel allows sixteen layers of Landlock. These forbid only listening on a port.
    let use_up = "import ctypes, os, sys; c = ctypes.CDLL(None); c.prctl(38, 1, 0, 0, 0)
for _ in range(16): c.syscall(446, c.syscall(444, (ctypes.c_uint64 * 2)(0, 1), 16, 0), 0)
os.execv(sys.argv[1], sys.argv[1:])";
    let lab = Lab::with_toolchains(&[("a", "a")]);
    lab.run(&["--approve", "start"]).exits(3);
    for args in [&["run", TASK][..], &["approve"], &["loop", "tick", "up"]] {
        lab.loope(&["loop", "create", "up", "--goal", "More"]);
        let words = [&["-c", use_up, env!("CARGO_BIN_EXE_loope")], args].concat();
        lab.spawn(&mut lab.program("python3", &words))
            .finish()
            .exits(2)
            .says("the sandbox cannot be had")
            .says("sandbox = false");
    }
    assert_eq!((lab.prompts("claude").len(), lab.runs().len()), (0, 1));
    for args in [&["demo"][..], &["run", "--no-sandbox", TASK]] {
        let words = [&["-c", use_up, env!("CARGO_BIN_EXE_loope")], args].concat();
        lab.spawn(lab.program("python3", &words).env("TMPDIR", &lab.state)).finish().exits(0);
    }
}

#[test]
#[ignore = "needs python3"]
fn the_sockets_of_agents_docker_tmux_and_the_bus_are_closed_and_a_databases_is_open() {
    let mut lab = Lab::with_toolchains(&[("a", "a")]);
    let temp = lab.root.join("temp");
    let names =
        ["ssh", "docker", "bus", "home/.gnupg/S.gpg-agent", "temp/tmux-1/default", "temp/db"];
    let sockets = names.map(|name| lab.root.join(name));
    let _listening = sockets.each_ref().map(|path| {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        UnixListener::bind(path).unwrap()
    });
    let [ssh, docker, bus, ..] = sockets.each_ref().map(|path| path.display().to_string());
    let variables = [
        ("SSH_AUTH_SOCK", ssh),
        ("DOCKER_HOST", format!("unix://{docker}")),
        ("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={bus}")),
        ("TMPDIR", temp.display().to_string()),
    ];
    lab.env.extend(variables.map(|(name, value)| (name.into(), value)));
    if !lab.loope(&["doctor"]).out.contains("closed sockets") {
        return skip_for_want_of("a Landlock that closes sockets");
    }
    let connect =
        "import socket, sys; print(socket.socket(socket.AF_UNIX).connect_ex(sys.argv[1]) == 0)";
    let each = sockets.map(|path| format!("python3 -c '{connect}' {}", path.display())).join("; ");
    lab.agent("claude", &[&format!("({each}; echo $SSH_AUTH_SOCK) | xargs >seen; say Done.")]);
    lab.loope(&["run", TASK]).exits(0);
    assert_eq!(lab.result("seen"), "False False False False False True");

    let state = lab.state.display().to_string();
    lab.loope(&["run", "--sandbox-write", &state, "--sandbox-write", &docker, TASK]).exits(0);
    assert_eq!(lab.result("seen"), "False True False False False True");
}

#[test]
#[ignore = "needs pytest"]
fn a_test_that_the_sandbox_stops_is_no_old_failure_and_passes_with_the_line() {
    let test = "import os, shop\n\ndef test_answer():\n    assert shop.ANSWER == 42\n\n\
                def test_log():\n    open(os.environ['LOGS'] + f'/{os.getpid()}', 'w')\n";
    let mut lab = Lab::with_toolchains(&[("shop.py", "ANSWER = 41\n"), ("test_shop.py", test)]);
    let logs = lab.root.join("logs");
    std::fs::create_dir(&logs).unwrap();
    lab.env.insert("LOGS".into(), logs.display().to_string());
    lab.agent("claude", &["put shop.py 'ANSWER = 42'; say Done."]);

    let run =
        ["run", "--verify-cmd", "pytest -p no:cacheprovider", "--known-failures", "allow", TASK];
    lab.loope(&run).exits(3).says(&format!("sandbox_write = [{logs:?}]"));
    let tests = &lab.record()["tests"];
    assert_eq!(tests["stopped_by_sandbox"], json!(["test_shop.py::test_log"]));
    assert_eq!(tests["known"], json!([]));

    lab.allow(&format!("{logs:?}"));
    lab.loope(&["resume"]).exits(0);
    assert_eq!(lab.record()["tests"]["stopped_by_sandbox"], json!([]));
    assert_eq!(lab.prompts("claude").len(), 1);
}

/// Each login is a file, as after `login`, and a link into the user's dotfiles.
fn keeps_its_login(agent: &str) {
    let (file, login) = match agent {
        "claude" => (
            ".claude/.credentials.json",
            r#"{"claudeAiOauth": {"accessToken": "stored", "expiresAt": 9000000000000, "scopes": ["user:inference"]}}"#,
        ),
        "codex" => (".codex/auth.json", r#"{"auth_mode": "apikey", "OPENAI_API_KEY": "stored"}"#),
        "gemini" => (".gemini/.env", "GEMINI_API_KEY=stored"),
        _ => (
            ".local/share/opencode/auth.json",
            r#"{"anthropic": {"type": "api", "key": "stored"}}"#,
        ),
    };
    let real = lab(&[], &[], &[]);
    let log_in = format!(
        "unset ANTHROPIC_API_KEY OPENAI_API_KEY GEMINI_API_KEY
        sed -i 's/^env_key.*/requires_openai_auth = true/' ~/.codex/config.toml
        mkdir -p ~/dotfiles $(dirname ~/{file}); echo '{login}' >~/dotfiles/login; ln -s ~/dotfiles/login ~/{file}"
    );
    real.run_after(&log_in, &run_by(agent, &[])).exits(0);
    let requests = real.requests();
    let is_logged_in = |request: &Value| request["login"].as_str().unwrap().ends_with("stored");
    assert!(!requests.is_empty() && requests.iter().all(is_logged_in));
    real.run(&["sh", "-c", &format!("cat ~/{file}")]).says("stored");
}

on_each_cli!(keeps_its_login);
