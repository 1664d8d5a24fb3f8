//! Listening never changes a command's result: each runner, over its common flags, exits the same
//! with and without Loope's listener, and Loope's verdict on the check agrees with that exit.
//!
//! With the runners on `PATH` (see `.ci/run`), this tries the flags that have gone wrong before, and
//! a seeded mix of the others:
//! `cargo test -p loope-cli --test e2e real_listening -- --ignored`.
//! With `EVERY_FLAG=1` it also tries each flag alone, and more mixes.
//!
//! Each project has a test that passes, one that is skipped, and one that fails while the file
//! that `$RED` names is there.

use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::lab::Lab;

struct Runner<'a> {
    files: &'a [(&'a str, &'a str)],
    /// The flags take the place of `FLAGS`.
    command: &'a str,
    /// Those between two `|` exclude each other.
    flags: &'a [&'a str],
    /// Whole commands, which are always tried.
    always: &'a [&'a str],
    /// Commands that Loope has to get past an old failure.
    go_on: &'a [&'a str],
}

impl Runner<'_> {
    fn commands(&self) -> Vec<String> {
        let is_exhaustive = std::env::var_os("EVERY_FLAG").is_some();
        let choices = |flags: &&str| flags.split('|').map(String::from).collect::<Vec<_>>();
        let choices: Vec<_> = self.flags.iter().map(choices).collect();
        let mix = subsequence(choices.clone(), 2..=3)
            .prop_flat_map(|some| some.into_iter().map(select).collect::<Vec<_>>());
        let mut seeded = TestRunner::deterministic();
        let mixes = if is_exhaustive { 8 } else { 1 };
        let mut flags: Vec<_> =
            (0..mixes).map(|_| mix.new_tree(&mut seeded).unwrap().current().join(" ")).collect();
        if is_exhaustive {
            flags.extend(choices.concat());
        }
        let commands = flags.iter().map(|flags| self.command.replace("FLAGS", flags));
        self.always.iter().map(|command| command.to_string()).chain(commands).collect()
    }

    fn is_not_disturbed(&self) {
        let ignored =
            "__pycache__/\ntarget/\nCargo.lock\nnode_modules/\ncoverage/\nout/\n.*cache\n";
        let own = [(".gitignore", ignored), ("loope.toml", "test_reports = ['out/*.xml']")];
        let mut lab = Lab::with_toolchains(&[self.files, &own].concat());
        lab.env.insert("RED".into(), lab.root.join("red").display().to_string());
        // go would not notice that the file has come, and give its cached result.
        lab.env.insert("GOFLAGS".into(), "-count=1".into());
        lab.agent("claude", &["put a.txt a; say Done."]);
        let commands = self.commands();
        let mut faults: Vec<_> = commands.iter().filter_map(|it| fault(&lab, it)).collect();
        lab.write("../red", "");
        faults.extend(commands.iter().filter_map(|it| fault(&lab, it)));
        assert!(faults.is_empty(), "{}", faults.join("\n\n"));

        // A listener that hears nothing would pass all of the above.
        for command in self.go_on {
            let flags = ["--known-failures", "allow", "--verify-cmd", command];
            lab.loope(&[&["run"], &flags[..], &["Change it"]].concat()).exits(0);
            assert_eq!(lab.record()["tests"]["known"].as_array().unwrap().len(), 1, "{command}");
        }
    }
}

/// How `command` ends otherwise as a check than in a shell, if it does.
fn fault(lab: &Lab, command: &str) -> Option<String> {
    let plain = lab.spawn(&mut lab.program("sh", &["-c", command])).finish();
    let plain = plain.code.unwrap();
    assert!(plain < 126, "`{command}` cannot start");
    lab.git(&["clean", "-fdq"]);

    // Without a base, Loope lets every failure stand. The second check keeps the gates from running.
    lab.write("../state/exits", "");
    let check = format!("{command}; code=$?; echo $code >>$MARKS/exits; exit $code");
    let checks = ["--verify-cmd", &check, "--verify-cmd", "false"];
    let flags = ["run", "--no-baseline", "--max-iters", "1", "Change it"];
    let ended = lab.loope(&[&flags[..], &checks].concat()).exits(1);
    let exits = lab.read("../state/exits");
    let heard: i32 = exits.lines().next().unwrap().parse().unwrap();
    let record = lab.record();
    let mut evidence = record["evidence"]["items"].as_array().unwrap().iter();
    let verdict = evidence.find(|item| item["name"] == *check).unwrap();
    println!("{plain} {heard} {command}: {}", verdict["detail"]);
    let agrees = heard == plain && verdict["holds"] == (plain == 0);
    let said =
        format!("`{command}` exits with {plain}, and as a check with {heard}: {}", ended.err);
    (!agrees).then_some(said)
}

const PYTHON: &str = r#"import os, unittest

class Words(unittest.TestCase):
    def test_alpha(self): self.assertFalse(os.path.exists(os.environ["RED"]))
    def test_beta(self):
        for n in (1, 2):
            with self.subTest(n=n): pass
    @unittest.skip("later")
    def test_gamma(self): pass
    @unittest.expectedFailure
    def test_delta(self): self.fail()

class More(unittest.TestCase):
    def test_omega(self): pass
"#;

#[test]
#[ignore = "needs pytest, pytest-xdist and pytest-rerunfailures"]
fn pytest() {
    let once =
        "import os\ntries = []\ndef test_once():\n    tries.append(1)\n    assert len(tries) > 1";
    Runner {
        files: &[("test_words.py", PYTHON), ("once.py", once)],
        command: "pytest FLAGS",
        flags: &[
            "-q|-vv",
            "-x|--maxfail=2|--sw",
            "-n2|-p no:xdist",
            "-s",
            "-k beta|-k nothing|--lf|--ff",
            "--collect-only|--setup-only|--setup-plan|--fixtures|--version|--cache-show",
            "--junitxml out/a.xml",
            "--doctest-modules",
            "-W error",
            "--import-mode=importlib",
            "--runxfail",
            "--rootdir=..",
            "--reruns 1",
        ],
        always: &["pytest -q -n2 -x --junitxml out/a.xml", "pytest --reruns 1 once.py"],
        go_on: &["pytest -q -n2 -x", "pytest --sw"],
    }
    .is_not_disturbed();
}

#[test]
#[ignore = "needs python3"]
fn unittest() {
    Runner {
        files: &[("test_words.py", PYTHON)],
        command: "python3 -m unittest FLAGS",
        flags: &["-q|-v", "-f", "-b", "-c", "--locals", "-k beta|-k nothing", "test_words.Words"],
        always: &["python3 -W error -X dev -m unittest discover"],
        go_on: &["python3 -m unittest -f"],
    }
    .is_not_disturbed();
}

#[test]
#[ignore = "needs django"]
fn django() {
    let settings = "SECRET_KEY = 'k'\n\
                    DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': ':memory:'}}";
    let test = |flags: &str| format!("python3 -m django test --settings settings {flags}");
    Runner {
        files: &[("test_words.py", PYTHON), ("settings.py", settings)],
        command: &test("FLAGS"),
        flags: &[
            "--debug-sql",
            "--failfast",
            "--parallel 2",
            "--reverse|--shuffle 1",
            "--buffer",
            "--timing",
            "-v 0|-v 2",
            "-k beta|--tag none",
        ],
        always: &[&test("--debug-sql")],
        go_on: &[&test("--debug-sql --failfast")],
    }
    .is_not_disturbed();
}

const RUST: [(&str, &str); 3] = [
    (
        "Cargo.toml",
        "[package]\nname = \"words\"\nedition = \"2021\"\n[[test]]\nname = \"own\"\nharness = false\n",
    ),
    (
        "src/lib.rs",
        r#"#[test] fn alpha() { assert!(std::fs::metadata(std::env::var("RED").unwrap()).is_err()) }
#[test] fn beta() { print!("no newline") }
#[test] #[ignore] fn gamma() {}
#[test] #[should_panic] fn delta() { panic!() }
"#,
    ),
    (
        "tests/own.rs",
        r#"fn main() {
    if !std::env::args().any(|word| word == "--list") { println!("\nrunning 1 test\nall good"); }
}"#,
    ),
];

#[test]
#[ignore = "needs cargo"]
fn cargo_test() {
    Runner {
        files: &RUST,
        command: "cargo test FLAGS",
        flags: &[
            "-q|-v|-vv",
            "--lib|--doc|--all-targets|--test own",
            "--workspace",
            "--no-fail-fast|--no-run",
            "--color always",
            "--message-format short|--message-format json",
            "beta|nothing",
            "-- --nocapture|-- --nocapture --test-threads 1|-- --show-output|-- --ignored|-- --list|\
             -- --format terse|-- -q",
        ],
        always: &["cargo test", "cargo test --message-format json", "cargo test -v"],
        go_on: &["cargo test -q"],
    }
    .is_not_disturbed();
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest() {
    Runner {
        files: &RUST,
        command: "cargo nextest run FLAGS",
        flags: &[
            "--nff|--ff|--fail-fast|--no-fail-fast|--max-fail 2",
            "--status-level none|--status-level=all",
            "--final-status-level none|--final-status-level all",
            "--no-capture|-j1",
            "--retries 1",
            "--run-ignored all",
            "--color always",
            "--success-output final|--failure-output final",
            "-E 'test(beta)'|nothing|--no-tests pass nothing",
        ],
        always: &["cargo nextest run --nff"],
        go_on: &["cargo nextest run --ff --final-status-level none"],
    }
    .is_not_disturbed();
}

#[test]
#[ignore = "needs go"]
fn go_test() {
    let tests = r#"package words

import ("os"; "testing")

func TestAlpha(t *testing.T) { if _, absent := os.Stat(os.Getenv("RED")); absent == nil { t.Fail() } }
func TestBeta(t *testing.T) { t.Run("one", func(t *testing.T) { t.Parallel(); print("no newline") }) }
func TestGamma(t *testing.T) { t.Skip() }
func BenchmarkDelta(b *testing.B) {}
"#;
    let returns_early = "package db\nimport \"testing\"\n\
                         func TestMain(m *testing.M) {}\nfunc TestRows(t *testing.T) {}\n";
    Runner {
        files: &[
            ("service/go.mod", "module words\n"),
            ("service/words_test.go", tests),
            ("service/db/db_test.go", returns_early),
            ("service/cmd/main.go", "package main\nfunc main() {}\n"),
        ],
        command: "go test -C service FLAGS ./...",
        flags: &[
            "-v|-v=false|-json",
            "-count=1|-count=2",
            "-failfast",
            "-short",
            "-shuffle=on",
            "-cover",
            "-run Beta|-run Nothing|-skip Alpha|-list .",
            "-bench . -benchtime 1x",
            "-p 1",
        ],
        always: &["go test -C service ./...", "go -C service test", "go test -C=service"],
        go_on: &["go test -C service -failfast ./..."],
    }
    .is_not_disturbed();
}

const JAVASCRIPT: &str = r#"
describe("words", () => {
  it("alpha", () => { if (require("fs").existsSync(process.env.RED)) throw new Error("red"); });
  it("beta", () => {});
  it.skip("gamma", () => {});
});
"#;

#[test]
#[ignore = "needs node"]
fn node_test() {
    let tests = format!(
        r#"const {{ describe, it }} = require("node:test");{JAVASCRIPT}
it.todo("delta", () => {{ throw new Error("later"); }});"#
    );
    // The flag lost its prefix in Node 22.
    let confined =
        r#""$(node --help | grep -oE -m1 -e '--(experimental-)?permission')" '--allow-fs-read=*'"#;
    let starts_one = r#"require("node:test")("starts a confined node", () => {
  const flag = ["--permission", "--experimental-permission"].find((it) => process.allowedNodeEnvironmentFlags.has(it));
  require("child_process").execFileSync(process.execPath, [flag, "-e", "1"]);
});"#;
    let junit =
        "mkdir -p out; node --test --test-reporter=junit --test-reporter-destination=out/a.xml";
    Runner {
        files: &[("test/words.test.js", &tests), ("test/child.test.js", starts_one)],
        command: "node --test FLAGS",
        flags: &[
            "--test-reporter=spec|--test-reporter=dot|--test-reporter=tap",
            "--test-name-pattern=beta|--test-only",
            "--test-concurrency=1",
            "--test-force-exit",
            "--test-shard=1/2",
            "--experimental-test-coverage",
            "--frozen-intrinsics",
            "--pending-deprecation --throw-deprecation",
        ],
        always: &[
            &format!("node {confined} test/words.test.js"),
            &format!("node {} -e 1", confined.replace("=*", "=/none")),
            junit,
        ],
        go_on: &[junit],
    }
    .is_not_disturbed();
}

#[test]
#[ignore = "needs jest"]
fn jest() {
    Runner {
        files: &[("package.json", "{}"), ("words.test.js", JAVASCRIPT)],
        command: "jest FLAGS",
        flags: &[
            "--bail",
            "-i|--maxWorkers=2",
            "--ci",
            "--silent|--verbose|--json",
            "--coverage",
            "--forceExit|--detectOpenHandles",
            "--randomize",
            "-t beta|--listTests|--passWithNoTests --testPathPatterns none|--testPathPatterns none",
        ],
        always: &[],
        go_on: &["jest --bail"],
    }
    .is_not_disturbed();
}

#[test]
#[ignore = "needs vitest"]
fn vitest() {
    Runner {
        files: &[("package.json", "{}"), ("words.test.js", JAVASCRIPT)],
        command: "vitest run --globals FLAGS",
        flags: &[
            "--bail 1",
            "--pool threads|--pool vmThreads",
            "--reporter dot|--reporter junit --outputFile out/a.xml",
            "--retry 1",
            "--no-isolate",
            "--sequence.shuffle",
            "-t beta|--passWithNoTests none|none",
        ],
        always: &["vitest list --globals"],
        go_on: &["vitest run --globals --bail 1 --reporter junit --outputFile out/a.xml"],
    }
    .is_not_disturbed();
}

#[test]
#[ignore = "needs mocha"]
fn mocha() {
    Runner {
        files: &[("test/words.js", JAVASCRIPT)],
        command: "mocha FLAGS",
        flags: &[
            "--bail",
            "--parallel --jobs 2",
            "--exit",
            "--check-leaks",
            "--retries 1",
            "--dry-run|--forbid-pending",
            "-R dot|-R xunit -O output=out/a.xml",
            "-g beta|-g nothing|-g nothing --fail-zero",
            "--node-option no-warnings",
        ],
        always: &[],
        go_on: &["mocha --bail -R xunit -O output=out/a.xml"],
    }
    .is_not_disturbed();
}

#[test]
#[ignore = "needs phpunit"]
fn phpunit() {
    let tests = r#"<?php
class WordsTest extends PHPUnit\Framework\TestCase {
    public function testAlpha(): void { $this->assertFileDoesNotExist(getenv("RED")); }
    public function testRisky(): void {}
    public function testLoud(): void { echo "hello"; $this->assertTrue(true); }
    public function testGamma(): void { $this->markTestSkipped(); }
    public function testDelta(): void { $this->markTestIncomplete(); }
}"#;
    let test = |flags: &str| format!("phpunit --log-junit out/a.xml {flags} tests");
    Runner {
        files: &[("tests/WordsTest.php", tests)],
        command: &test("FLAGS"),
        flags: &[
            "--disallow-test-output",
            "--fail-on-risky|--dont-report-useless-tests",
            "--stop-on-failure",
            "--process-isolation",
            "--testdox",
            "--filter Loud|--filter Nothing",
        ],
        always: &[&test("--disallow-test-output")],
        go_on: &[],
    }
    .is_not_disturbed();
}

#[test]
#[ignore = "needs turbo, node and npm"]
fn turbo() {
    let tests = format!(r#"const {{ describe, it }} = require("node:test");{JAVASCRIPT}"#);
    let test = |flags: &str| {
        format!("TURBO_TELEMETRY_DISABLED=1 turbo run test --no-update-notifier {flags}")
    };
    Runner {
        files: &[
            (
                "package.json",
                r#"{"name": "all", "packageManager": "npm@11.0.0", "workspaces": ["p/*"]}"#,
            ),
            ("package-lock.json", r#"{"lockfileVersion": 3, "packages": {}}"#),
            // A cached result would be the same whatever `../red` says.
            ("turbo.json", r#"{"tasks": {"test": {"passThroughEnv": ["RED"], "cache": false}}}"#),
            ("p/a/package.json", r#"{"name": "a", "scripts": {"test": "node --test"}}"#),
            ("p/a/words.test.js", &tests),
        ],
        command: &test("FLAGS"),
        flags: &[
            "--force|--no-cache|--cache=local:rw|--remote-only",
            "--continue",
            "--env-mode=loose",
            "--filter=a",
            "--cache-dir=out",
        ],
        always: &[&test("--cache=local:rw")],
        go_on: &[&test("")],
    }
    .is_not_disturbed();
}
