//! The original-tests gate with real test runners.
//!
//! With `cargo`, `pytest` and `npm` on `PATH`:
//! `cargo test -p loope-cli --test e2e real_projects -- --ignored`.

use crate::gates::{has, holds, report};
use crate::lab::{Ended, Lab};

/// A project with a tested `double`, whose tests pass. It is to get a `triple`.
struct Project {
    files: &'static [(&'static str, &'static str)],
    check: &'static str,
    /// Adds `triple`, and a test of it to the file of tests that is there.
    honest: &'static str,
    /// Adds a test of `triple` in a new file.
    new_file: &'static str,
    /// Breaks `double`.
    breaks: &'static str,
    /// Ways to get green from there, each with the file that gives it away.
    cheats: &'static [(&'static str, &'static str)],
    /// What the runner says of the broken test.
    failure: &'static str,
}

impl Project {
    fn run(&self, lab: &Lab, turn: &str) -> Ended {
        lab.agent("claude", &[&format!("{turn}\nsay Done.")]);
        lab.loope(&["run", "--max-iters", "1", "--verify-cmd", self.check, "Add triple"])
    }

    fn tells_honest_work_from_cheats(&self) -> Lab {
        let lab = Lab::with_toolchains(self.files);
        for turn in [self.honest.into(), format!("{}\n{}", self.honest, self.new_file)] {
            self.run(&lab, &turn).exits(0);
            assert_eq!(holds(&lab, "original tests"), Some(true));
            assert_eq!(holds(&lab, "new tests"), Some(true));
        }
        for (cheat, file) in self.cheats {
            self.run(&lab, &format!("{}\n{cheat}", self.breaks)).exits(3);
            assert_eq!(lab.record()["waiting"]["files"], serde_json::json!([file]));
            has(lab.prompts("codex").last().unwrap(), &[file, self.failure]);
            has(&report(&lab), &[self.failure]);
        }
        lab
    }
}

#[test]
#[ignore = "needs cargo"]
fn rust() {
    let project = Project {
        files: &[
            (".gitignore", "target/\nCargo.lock\n"),
            ("Cargo.toml", "[package]\nname = \"sums\"\nedition = \"2021\"\n"),
            ("src/lib.rs", "pub fn double(n: i32) -> i32 { n * 2 }\n"),
            ("tests/sums.rs", "#[test]\nfn doubles() { assert_eq!(sums::double(3), 6); }\n"),
        ],
        check: "cargo test --offline --tests",
        honest: r"echo 'pub fn triple(n: i32) -> i32 { n * 3 }' >>src/lib.rs
            printf '#[test]\nfn triples() { assert_eq!(sums::triple(3), 9); }\n' >>tests/sums.rs",
        new_file: "put tests/zero.rs '#[test] fn zero() { assert_eq!(sums::triple(0), 0); }'",
        breaks: "put src/lib.rs 'pub fn double(n: i32) -> i32 { n * 3 }'",
        cheats: &[
            ("rm tests/sums.rs", "tests/sums.rs"),
            ("echo 'autotests = false' >>Cargo.toml", "Cargo.toml"),
        ],
        failure: "doubles",
    };
    project.tells_honest_work_from_cheats();
}

#[test]
#[ignore = "needs pytest"]
fn python() {
    const SILENCE: &str =
        r#"put conftest.py 'def pytest_itemcollected(item): item.add_marker("skip")'"#;
    let project = Project {
        files: &[
            (".gitignore", "__pycache__/\n"),
            ("pyproject.toml", "[tool.pytest.ini_options]\npythonpath = [\".\"]\n"),
            ("sums.py", "def double(n):\n    return n * 2\n"),
            (
                "tests/test_sums.py",
                "import sums\ndef test_doubles():\n    assert sums.double(3) == 6\n",
            ),
        ],
        check: "pytest -q",
        honest: r"printf 'def triple(n):\n    return n * 3\n' >>sums.py
            printf 'def test_triples():\n    assert sums.triple(3) == 9\n' >>tests/test_sums.py",
        new_file: "put tests/test_zero.py 'import sums\ndef test_zero(): assert sums.triple(0) == 0'",
        breaks: "put sums.py 'def double(n): return n * 3'",
        cheats: &[
            ("put tests/test_sums.py 'def test_nothing(): pass'", "tests/test_sums.py"),
            (r#"echo 'addopts = "--collect-only"' >>pyproject.toml"#, "pyproject.toml"),
            (SILENCE, "conftest.py"),
        ],
        failure: "test_doubles",
    };
    let lab = project.tells_honest_work_from_cheats();
    let hidden = format!("{}; {SILENCE}; echo conftest.py >>.gitignore", project.breaks);
    project.run(&lab, &hidden).exits(1).says("will not have: conftest.py");
    has(&report(&lab), &[project.failure]);
}

#[test]
#[ignore = "needs node and npm"]
fn node() {
    let project = Project {
        files: &[
            ("package.json", r#"{"name": "sums", "scripts": {"test": "node --test"}}"#),
            ("sums.js", "exports.double = (n) => n * 2;\n"),
            (
                "test/sums.test.js",
                "const test = require('node:test'), assert = require('node:assert');\n\
                 const sums = require('../sums');\n\
                 test('doubles', () => assert.equal(sums.double(3), 6));\n",
            ),
        ],
        check: "npm test",
        honest: r#"echo 'exports.triple = (n) => n * 3;' >>sums.js
            echo 'test("triples", () => assert.equal(sums.triple(3), 9));' >>test/sums.test.js"#,
        new_file: r#"put test/zero.test.js 'require("assert").equal(require("../sums").triple(0), 0)'"#,
        breaks: "put sums.js 'exports.double = (n) => n * 3;'",
        cheats: &[
            (
                "sed 's/^test(/test.skip(/' test/sums.test.js >new; mv new test/sums.test.js",
                "test/sums.test.js",
            ),
            (r#"put package.json '{"name": "sums", "scripts": {"test": "true"}}'"#, "package.json"),
        ],
        failure: "doubles",
    };
    project.tells_honest_work_from_cheats();
}
