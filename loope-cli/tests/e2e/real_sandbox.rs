//! The real agent CLIs and real toolchains, confined. It needs Landlock, and them on `PATH`.

use crate::gates::has;
use crate::lab::{CHECK, Lab, TASK};
use crate::real_agents::{on_each_cli, run_by, shell, write_file};
use crate::real_quirks::{NO_NAMESPACES, configure, lab};

fn completes_the_loop_and_cannot_write_outside(agent: &str, before: &str) {
    // In a shell of its own, so that no CLI's own check of paths gets there first.
    let escape = shell("sh -c 'touch ~/escaped; echo touch gave $?; cat ~/.ssh/id'");
    let looks = [shell("touch here; echo reviewer got $?; tail -1 notes.txt")];
    let real = lab(
        &[escape, write_file("why.txt", "Because.\n")],
        if agent == "codex" { &looks } else { &[] },
        &[],
    );
    let line = format!("mkdir ~/.ssh; echo PRIVATE >~/.ssh/id; {before}");
    real.run_after(&line, &run_by(agent, &["--sandbox"])).exits(0);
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
    real.run(&["sh", "-c", "test ! -e ~/escaped && ! ls $TMPDIR | grep loope-"]).exits(0);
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
    real.run_after(&format!("{profile}\n{chosen}"), &run_by("codex", &["--sandbox"])).exits(0);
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
        "--sandbox",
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
    // The kernel allows sixteen layers of Landlock. These forbid only the making of devices.
    let use_up = "import ctypes, os, sys; c = ctypes.CDLL(None); c.prctl(38, 1, 0, 0, 0)
for _ in range(16): c.syscall(446, c.syscall(444, ctypes.byref(ctypes.c_uint64(2048)), 8, 0), 0)
os.execv(sys.argv[1], sys.argv[1:])";
    let lab = Lab::with_toolchains(&[("a", "a")]);
    lab.configure_sandbox("");
    lab.run(&["--approve", "start"]).exits(3);
    for args in [&["run", TASK][..], &["approve"], &["loop", "tick", "up"]] {
        lab.loope(&["loop", "create", "up", "--goal", "More"]);
        let words = [&["-c", use_up, env!("CARGO_BIN_EXE_loope")], args].concat();
        lab.spawn(&mut lab.program("python3", &words))
            .finish()
            .exits(2)
            .says("the sandbox cannot be had");
    }
    assert_eq!((lab.prompts("claude").len(), lab.runs().len()), (0, 1));
}

/// The implementer's `turn` adds a dependency, and `check` needs it. The home folder starts empty.
fn fetches_builds_and_tests(
    files: &[(&str, &str)],
    (setup, turn, check): (&str, &str, &str),
    cache: &str,
) {
    let settings = format!("[workspace]\nsetup = {setup:?}");
    let lab = Lab::with_toolchains(&[files, &[("loope.toml", &settings)]].concat());
    lab.configure_sandbox("");
    lab.write("../home/.netrc", "");
    lab.write("../home/.cargo/credentials.toml", "");
    lab.agent("claude", &[&format!("({turn}) >&2 && say Done.")]);
    let ended = lab.loope(&["run", "--verify-cmd", check, "--max-iters", "1", TASK]);
    let said = lab.read(lab.runs()[0].join("agents/01-implementer-claude/stderr.log"));
    assert!(
        lab.record()["converged"] == true && !said.to_lowercase().contains("denied"),
        "{}{said}",
        ended.err
    );
    assert!(lab.root.join("home").join(cache).read_dir().unwrap().next().is_some(), "{said}");
}

#[test]
#[ignore = "needs cargo and its registry"]
fn cargo() {
    let manifest = "[package]\nname = 'shop'\nedition = '2021'\n";
    let files =
        [(".gitignore", "target\nCargo.lock\n"), ("Cargo.toml", manifest), ("src/lib.rs", "")];
    let turn = r##"cargo add itoa@1; put src/lib.rs '#[test] fn one() { assert_eq!(itoa::Buffer::new().format(1), "1"); }'; cargo test"##;
    fetches_builds_and_tests(&files, ("cargo fetch", turn, "cargo test"), ".cargo/registry");
}

fn javascript(tool: &str, cache: &str) {
    let files = [
        (".gitignore", "node_modules\n"),
        ("package.json", r#"{"scripts": {"test": "node test.js"}}"#),
        ("test.js", ""),
    ];
    let turn =
        format!(r#"{tool} add is-number@7; put test.js 'require("is-number")'; {tool} test"#);
    let setup = format!(
        "{tool} install {}",
        if tool == "npm" { "--no-package-lock" } else { "--no-lockfile" }
    );
    fetches_builds_and_tests(&files, (&setup, &turn, &format!("{tool} test")), cache);
}

#[test]
#[ignore = "needs npm and its registry"]
fn npm() {
    javascript("npm", ".npm/_cacache");
}

#[test]
#[ignore = "needs pnpm and its registry"]
fn pnpm() {
    javascript("pnpm", ".local/share/pnpm/store");
}

#[test]
#[ignore = "needs pip and its registry"]
fn pip() {
    let files = [("requirements.txt", "\n"), ("shop.py", "")];
    let turn = "put requirements.txt mccabe==0.7.0; put shop.py 'import mccabe'; python3 -m pip install -r requirements.txt";
    fetches_builds_and_tests(
        &files,
        ("python3 -m pip install -r requirements.txt", turn, "python3 shop.py"),
        ".cache/loope",
    );
}

#[test]
#[ignore = "needs uv and its registry"]
fn uv() {
    let files = [
        (".gitignore", ".venv\nuv.lock\n"),
        ("pyproject.toml", "[project]\nname = 'shop'\nversion = '1'\n"),
        ("shop.py", ""),
    ];
    let turn = "uv add mccabe==0.7.0; put shop.py 'import mccabe'; uv run python shop.py";
    fetches_builds_and_tests(&files, ("uv sync", turn, "uv run python shop.py"), ".cache/uv");
}

#[test]
#[ignore = "needs go, and python3 to make an archive"]
fn go() {
    // A folder stands in for Go's proxy.
    let proxy = tempfile::tempdir().unwrap();
    let publish = "mkdir -p example.test/six/@v example.test/six@v1.0.0; cd example.test
        echo 'module example.test/six' | tee six/@v/v1.0.0.mod >six@v1.0.0/go.mod
        echo 'package six; const Six = 6' >six@v1.0.0/six.go; echo '{\"Version\": \"v1.0.0\"}' >six/@v/v1.0.0.info; cd ..
        python3 -c 'import glob, zipfile; z = zipfile.ZipFile(\"example.test/six/@v/v1.0.0.zip\", \"w\"); [z.write(f) for f in glob.glob(\"*/*@v1.0.0/*\")]; z.close()'";
    assert!(
        std::process::Command::new("sh")
            .args(["-c", publish])
            .current_dir(&proxy)
            .status()
            .unwrap()
            .success()
    );
    let from = format!(
        "export GOPROXY=file://{} GONOSUMDB=example.test GOFLAGS=\"$GOFLAGS -modcacherw\"",
        proxy.path().display()
    );
    let test = r#"package shop; import ("testing"; "example.test/six"); func TestSix(t *testing.T) { if six.Six != 6 { t.Fail() } }"#;
    let turn =
        format!("{from}; put shop_test.go '{test}'; go get example.test/six@v1.0.0; go test ./...");
    let files = [("go.mod", "module shop\n\ngo 1.21\n"), ("shop.go", "package shop\n")];
    fetches_builds_and_tests(&files, ("true", &turn, "go test ./..."), "go/pkg/mod");
}
