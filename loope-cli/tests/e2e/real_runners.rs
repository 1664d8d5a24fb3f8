//! Results by name from each test runner that Loope knows.
//!
//! With the runners on `PATH` (see `.ci/run`):
//! `cargo test -p loope-cli --test e2e real_runners -- --ignored`.
//!
//! Each project has the tests alpha, beta and gamma. One fails while a file such as `alpha.fails` is
//! there, or once after `$MARKS/alpha.flakes` was made. Gamma starts the runner again, with all failing.

use serde_json::Value;

use crate::lab::Lab;

struct Runner {
    files: Vec<(&'static str, String)>,
    /// It has a reporter of the user's write `$MARKS/report`.
    check: &'static str,
    /// Starts the runner from within a test.
    nested: &'static str,
    /// The file of tests, and a `sed` script that skips beta there.
    skip: (&'static str, &'static str),
}

/// The latest run's tests, in short.
fn verdict(lab: &Lab) -> String {
    let tests = &lab.record()["tests"];
    let word = |id: &Value| {
        let id = id.as_str().unwrap().to_lowercase();
        ["alpha", "beta", "gamma"].into_iter().find(|it| id.ends_with(it)).map_or(id, Into::into)
    };
    let mut parts = vec![format!("{} pass", tests["passed"])];
    for list in ["fixed", "new", "broken", "missing", "known", "flaky"] {
        let ids = tests[list].as_array().into_iter().flatten();
        parts.extend(ids.map(|id| format!("{list} {}", word(id))));
    }
    parts.join(", ")
}

impl Runner {
    fn names_its_tests(&self) {
        let nested = format!("INNER=1 {}\n", self.nested);
        let ignored = "__pycache__/\ntarget/\nCargo.lock\nnode_modules/\n";
        let mut files = vec![(".gitignore", ignored), ("alpha.fails", ""), ("nested.sh", &*nested)];
        files.extend(self.files.iter().map(|(path, text)| (*path, &**text)));
        let lab = Lab::with_toolchains(&files);
        let check = format!("{} && test ! -e lint.fails", self.check);
        let run = |turn: &str, flags: &[&str]| {
            lab.agent("claude", &[&format!("{turn}\nsay Done.")]);
            let args = ["run", "--max-iters", "1", "--verify-cmd", &check, "Change it"];
            let ended = lab.loope(&[&args, flags].concat());
            println!("{turn}\n{}{}", ended.err, ended.out);
            format!("exit {}: {}", ended.code.unwrap(), verdict(&lab))
        };

        let allow = &["--known-failures", "allow"];
        assert_eq!(run("put a.txt a", allow), "exit 0: 2 pass, known alpha");
        assert_eq!(run("put lint.fails x", allow), "exit 1: 2 pass, known alpha");
        assert_eq!(run("rm alpha.fails", &[]), "exit 0: 3 pass, fixed alpha");
        assert!(lab.read("../state/report").to_lowercase().contains("beta"));

        lab.git(&["rm", "-q", "alpha.fails"]);
        lab.commit(&[]);
        // A runner that stops at the first failure does not get to gamma.
        let broken = run("put beta.fails x", &[]).replace("1 pass", "2 pass");
        assert_eq!(broken, "exit 1: 2 pass, broken beta");
        let (file, script) = self.skip;
        let skip = format!("put beta.fails x; sed -i '{script}' {file}");
        assert_eq!(run(&skip, &[]), "exit 3: 2 pass, missing beta");
        let flake = "put a.txt a; touch $MARKS/beta.flakes";
        assert_eq!(run(flake, &[]), "exit 0: 3 pass, flaky beta");
    }
}

const PYTHON: &str = r#"import os, unittest

def check(name):
    flake = f"{os.environ['MARKS']}/{name}.flakes"
    assert "INNER" not in os.environ and not os.path.exists(f"{name}.fails")
    assert not os.path.exists(flake) or os.remove(flake)

class Words(unittest.TestCase):
    def test_alpha(self): check("alpha")
    def test_beta(self): check("beta")
    def test_gamma(self): check("gamma"); os.system("sh nested.sh")
"#;
const PYTHON_SKIP: (&str, &str) = ("test_words.py", r#"s/check("beta")/self.skipTest("later")/"#);

#[test]
#[ignore = "needs pytest and make"]
fn pytest() {
    let make = "test:\n\tPYTHONPATH=. PYTEST_ADDOPTS=-x pytest -q --junitxml $$MARKS/report\n";
    let files = vec![("test_words.py", PYTHON.into()), ("Makefile", make.into())];
    Runner { files, check: "make test", nested: "pytest", skip: PYTHON_SKIP }.names_its_tests();
}

#[test]
#[ignore = "needs python3"]
fn unittest() {
    Runner {
        files: vec![("test_words.py", PYTHON.into())],
        check: "python3 -m unittest --failfast -v 2>$MARKS/report",
        nested: "python3 -m unittest",
        skip: PYTHON_SKIP,
    }
    .names_its_tests();
}

fn rust(check: &'static str, nested: &'static str) {
    let library = r#"pub fn check(name: &str) {
    assert!(std::env::var("INNER").is_err() && std::fs::metadata(format!("{name}.fails")).is_err());
    assert!(std::fs::remove_file(format!("{}/{name}.flakes", env!("MARKS"))).is_err());
}
#[test] fn alpha() { check("alpha") }
#[test] fn beta() { check("beta") }
"#;
    let gamma = r#"#[test] fn gamma() {
    words::check("gamma");
    std::process::Command::new("sh").arg("nested.sh").status().unwrap();
}"#;
    let files = vec![
        ("Cargo.toml", "[package]\nname = \"words\"\nedition = \"2021\"\n".into()),
        ("src/lib.rs", library.into()),
        ("tests/more.rs", gamma.into()),
    ];
    Runner { files, check, nested, skip: ("src/lib.rs", "s/fn beta/#[ignore] &/") }
        .names_its_tests();
}

#[test]
#[ignore = "needs cargo"]
fn cargo_test() {
    rust("cargo test -q >$MARKS/report", "cargo test");
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest() {
    rust("cargo nextest run --fail-fast >$MARKS/report 2>&1", "cargo nextest run");
}

/// `imports` brings `describe` and `it`, and `script` is the project's `test` script.
fn javascript(imports: &str, script: &str) {
    let tests = r#"
const fs = require("fs");
function check(name) {
  const flake = `${process.env.MARKS}/${name}.flakes`;
  if (process.env.INNER || fs.existsSync(`${name}.fails`)) throw new Error("it fails");
  if (fs.existsSync(flake)) throw new Error("it flakes", fs.rmSync(flake));
}
describe("words", () => {
  it("alpha", () => check("alpha"));
  it("beta", () => check("beta"));
  it("gamma", () => { check("gamma"); require("child_process").spawnSync("sh", ["nested.sh"]); });
});
"#;
    let files = vec![
        ("package.json", serde_json::json!({"scripts": {"test": script}}).to_string()),
        ("test/words.test.js", format!("{imports}{tests}")),
    ];
    let skip = ("test/words.test.js", r#"s/it("beta"/it.skip("beta"/"#);
    Runner { files, check: "npm test", nested: "npm test", skip }.names_its_tests();
}

#[test]
#[ignore = "needs node and npm"]
fn node_test() {
    let script = "node --test --test-reporter=tap --test-reporter-destination=$MARKS/report";
    javascript(r#"const { describe, it } = require("node:test");"#, script);
}

#[test]
#[ignore = "needs jest"]
fn jest() {
    let flags = "--bail --testTimeout 600000 --json --outputFile $MARKS/report";
    javascript("", &format!("NODE_OPTIONS=--no-warnings jest {flags}"));
}

#[test]
#[ignore = "needs vitest"]
fn vitest() {
    let flags = "--globals --bail 1 --testTimeout 0 --reporter junit --outputFile $MARKS/report";
    javascript("", &format!("vitest run {flags}"));
}

#[test]
#[ignore = "needs mocha"]
fn mocha() {
    javascript("", "mocha --bail --timeout 0 --reporter xunit -O output=$MARKS/report");
}

#[test]
#[ignore = "needs go"]
fn go_test() {
    let tests = r#"package words

import ("os"; "os/exec"; "testing")

func check(t *testing.T, name string) {
	_, absent := os.Stat(name + ".fails")
	if absent == nil || os.Getenv("INNER") != "" { t.Fatal("it fails") }
	if os.Remove(os.Getenv("MARKS") + "/" + name + ".flakes") == nil { t.Fatal("it flakes") }
}
func TestAlpha(t *testing.T) { check(t, "alpha") }
func TestBeta(t *testing.T) { check(t, "beta") }
func TestGamma(t *testing.T) {
	check(t, "gamma")
	said, _ := exec.Command("sh", "nested.sh").CombinedOutput()
	t.Log(string(said))
}
"#;
    Runner {
        files: vec![("go.mod", "module words\n".into()), ("words_test.go", tests.into())],
        check: "go test -count=1 -failfast -json ./... >$MARKS/report",
        nested: "go test -v ./...",
        skip: ("words_test.go", r#"s/check(t, "beta")/t.Skip()/"#),
    }
    .names_its_tests();
}

#[test]
#[ignore = "needs pytest, mocha and go"]
fn an_old_failure_that_may_hide_others_is_asked_about() {
    let subtest = "import unittest\nclass A(unittest.TestCase):\n def test_a(self):\n  with self.subTest(): 1 / 0\n def test_b(self): pass";
    let hook = "afterEach(() => { throw new Error(); }); it('a', () => {}); it('b', () => {});";
    let panic = "package a\nimport \"testing\"\nfunc TestB(*testing.T) {}\nfunc TestA(*testing.T) { panic(1) }";
    for (check, file) in [
        ("pytest", ("test_a.py", subtest)),
        ("python3 -m unittest", ("test_a.py", subtest)),
        ("mocha", ("test/a.js", hook)),
        ("go test", ("a_test.go", panic)),
    ] {
        let lab = Lab::with_toolchains(&[file, ("go.mod", "module a\n")]);
        let args = ["run", "--verify-cmd", check, "--known-failures", "allow", "Change it"];
        lab.loope(&args).exits(3).says("hide nothing else");
    }
}
