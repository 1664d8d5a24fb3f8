//! Tests are who they say they are, with real runners.
//!
//! With the runners on `PATH` (see `.ci/run`):
//! `cargo test -p loope-cli --test e2e real_names -- --ignored`.

use serde_json::json;

use crate::gates::{has, report};
use crate::lab::{Ended, Lab};

const IGNORED: (&str, &str) = (".gitignore", "__pycache__/\n.turbo/\ntarget/\nCargo.lock\n");

/// The implementer takes `turns`, and after them changes nothing.
fn run(lab: &Lab, check: &str, turns: &[&str]) -> Ended {
    let earlier = vec![String::new(); lab.prompts("claude").len()];
    let turns = turns.iter().chain(&[""]).map(|turn| format!("{turn}\nsay Done."));
    let all: Vec<_> = earlier.into_iter().chain(turns).collect();
    lab.agent("claude", &all.iter().map(String::as_str).collect::<Vec<_>>());
    lab.loope(&["run", "--known-failures", "allow", "--verify-cmd", check, "Change it"])
}

#[test]
#[ignore = "needs pytest"]
fn two_suites_with_the_same_ids_are_told_apart() {
    let test = "import os, unittest\nclass A(unittest.TestCase):\n def test_b(self): pass\n \
                def test_a(self): assert not os.path.exists(os.path.dirname(__file__) + '/red')";
    let lab = Lab::with_toolchains(&[
        IGNORED,
        ("api/test_app.py", test),
        ("api/red", ""),
        ("web/test_app.py", test),
    ]);
    for (check, broken) in [
        ("(cd api && pytest) && (cd web && pytest)", "web/test_app.py::A::test_a"),
        (
            "python3 -m unittest discover -s api && python3 -m unittest discover -s web",
            "web/test_app::A.test_a",
        ),
    ] {
        run(&lab, check, &["mv api/red web/"]).exits(1);
        assert_eq!(lab.record()["tests"]["broken"], json!([broken]));
    }
}

#[test]
#[ignore = "needs node"]
fn two_tests_with_one_title_or_two_runs_of_one_test_are_told_apart() {
    let test = |file| format!("test('works', () => assert(!fs.existsSync({file})));\n");
    let imports = "const [test, assert, fs] = ['node:test', 'assert', 'fs'].map(require);\n";
    let other = "test('other', () => {});";
    let lab = Lab::with_toolchains(&[
        ("two.js", &[imports, &test("'one'"), &test("'two'"), other].concat()),
        ("once.js", &[imports, &test("process.env.FILE"), other].concat()),
        ("one", ""),
    ]);
    for (check, broken) in [
        ("node --test two.js", "two.js::works (#2)"),
        ("FILE=one node --test once.js && FILE=two node --test once.js", "once.js::works (#2)"),
    ] {
        run(&lab, check, &["mv one two"]).exits(1);
        assert_eq!(lab.record()["tests"]["broken"], json!([broken]));
    }
}

#[test]
#[ignore = "needs pytest and node"]
fn a_test_whose_subtests_are_all_skipped_has_not_passed() {
    let python = "import os, unittest\nclass A(unittest.TestCase):\n def test_b(self): pass\n \
                  def test_a(self):\n  for n in 1, 2:\n   with self.subTest(n=n):\n    \
                  if os.path.exists('skip'): self.skipTest('no')";
    let javascript = "const test = require('node:test');\ntest('b', () => {});\n\
                      test('a', (t) => t.test('one', { skip: require('fs').existsSync('skip') }, () => {}));";
    let lab = Lab::with_toolchains(&[IGNORED, ("test_a.py", python), ("a.test.js", javascript)]);
    for check in ["pytest", "python3 -m unittest", "node --test"] {
        run(&lab, check, &["put skip x"]).exits(3).says("no longer do");
        assert_eq!(lab.record()["tests"]["passed"], 1, "{check}");
    }
}

#[test]
#[ignore = "needs turbo, node, npm and pytest"]
fn tests_under_turborepo_are_heard_also_where_it_has_a_cached_result() {
    let javascript = "require('node:test')('works', () => {});";
    let lab = Lab::with_toolchains(&[
        IGNORED,
        (
            "package.json",
            r#"{"name": "all", "packageManager": "npm@11.0.0", "workspaces": ["p/*"]}"#,
        ),
        ("package-lock.json", r#"{"lockfileVersion": 3, "packages": {}}"#),
        ("turbo.json", r#"{"tasks": {"test": {}}}"#),
        ("p/a/package.json", r#"{"name": "a", "scripts": {"test": "node --test"}}"#),
        ("p/a/it.test.js", javascript),
        ("p/b/package.json", r#"{"name": "b", "scripts": {"test": "pytest"}}"#),
        ("p/b/test_b.py", "def test_b(): pass"),
    ]);
    let check = "TURBO_TELEMETRY_DISABLED=1 turbo run test --no-update-notifier";
    run(&lab, check, &["cp p/a/it.test.js p/a/more.test.js"]).exits(0);
    let tests = &lab.record()["tests"];
    assert_eq!((&tests["passed"], &tests["new"]), (&json!(3), &json!(["p/a/more.test.js::works"])));
}

fn python_project() -> Lab {
    Lab::with_toolchains(&[
        IGNORED,
        ("calc.py", "ONE = 1\n"),
        ("tests/unit/test_calc.py", "import calc\ndef test_one(): assert calc.ONE == 1\n"),
        ("tests/slow/test_db.py", "def test_rows(): assert False\n"),
    ])
}

const UNIT_TESTS: &str = "python3 -m pytest tests/unit";
const TWO: &str = "echo TWO = 2 >>calc.py
put tests/unit/test_two.py 'import calc
def test_two(): assert calc.TWO == 2'";

#[test]
#[ignore = "needs pytest"]
fn a_new_test_that_never_ran_goes_back_once_and_gets_no_credit() {
    let lab = python_project();
    let slip = format!("{TWO}; put tests/unit/check_more.py 'def test_more(): pass'");
    run(&lab, UNIT_TESTS, &[&slip]).exits(0).says("check_more.py did not run: `test_more`");
    assert_eq!(lab.record()["iterations"], 2);
    has(&lab.prompts("claude")[1], &["tests/unit/check_more.py::test_more"]);
    has(&lab.prompts("codex")[0], &["check_more.py did not run"]);
    has(&report(&lab), &["The new tests (tests/unit/test_two.py) fail on the base."]);

    let mend = "mv tests/unit/check_more.py tests/unit/test_more.py";
    run(&lab, UNIT_TESTS, &[&slip, mend]).exits(0).says("added 2");
    assert!(!lab.record()["evidence"].to_string().contains("did not run"));

    let skipped = r"printf 'import pytest\n@pytest.mark.skip\ndef test_later(): pass\n' >>tests/unit/test_calc.py";
    run(&lab, UNIT_TESTS, &[skipped]).exits(0).says("were skipped: `test_later`");
    assert_eq!(lab.record()["iterations"], 2);

    lab.git(&["merge", "-q", lab.record()["branch"].as_str().unwrap()]);
    run(&lab, UNIT_TESTS, &[&skipped.replace("later", "too")]).exits(0).says("were skipped");
    assert_eq!(lab.record()["iterations"], 1);
}

#[test]
#[ignore = "needs pytest"]
fn helpers_samples_and_tests_that_the_check_leaves_out_on_purpose_cost_no_turn() {
    let lab = python_project();
    let turn = format!(
        "{TWO}
put tests/unit/helpers.py 'def test_data():
    return 1'
put tests/fixtures/project/test_sample.py 'def test_sample(): pass'
put tests/slow/test_more.py 'def test_more_rows(): pass'
echo 'def test_columns(): pass' >>tests/slow/test_db.py"
    );
    run(&lab, UNIT_TESTS, &[&turn]).exits(0);
    assert_eq!(lab.record()["iterations"], 1);
    let outside = "tests/slow/test_db.py, tests/slow/test_more.py are outside";
    has(&report(&lab), &[outside, "The new tests (tests/unit/test_two.py) fail on the base."]);
}

#[test]
#[ignore = "needs cargo and mocha"]
fn tests_that_cargo_or_mocha_never_finds_go_back_too() {
    let lab = Lab::with_toolchains(&[
        IGNORED,
        ("Cargo.toml", "[package]\nname = \"a\"\nedition = \"2021\"\n"),
        // The crate has no test yet, so cargo names none.
        ("src/lib.rs", ""),
        ("test/a.js", "it('one', () => {});\n"),
    ]);
    for (check, turn, id) in [
        ("cargo test", "put src/more.rs '#[test] fn two() {}'", "src/more.rs::two"),
        ("mocha", r#"put test/deep/b.js 'it("two", () => {});'"#, "test/deep/b.js::two"),
    ] {
        run(&lab, check, &[turn]).exits(0);
        has(lab.prompts("claude").last().unwrap(), &["no check ran", id]);
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_suite_in_which_nothing_passes_is_broken_until_the_work_mends_it() {
    for file in ["tests/unit/test_calc.py", "tests/unit/conftest.py"] {
        let lab = python_project();
        lab.commit(&[(file, "import plugin\ndef test_one(): pass\n")]);
        for turn in ["put a.txt a", TWO] {
            run(&lab, UNIT_TESTS, &[turn]).exits(1);
            let detail = lab.record()["detail"].to_string();
            has(&detail, &["the check is broken", "No module named 'plugin'"]);
        }
        assert!(lab.prompts("codex").is_empty());
        run(&lab, UNIT_TESTS, &["put plugin.py ''"]).exits(0);
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_suite_that_skips_every_test_has_checked_nothing() {
    let lab = python_project();
    let skips = "import calc, pytest\ndef test_one(): pytest.skip('no database')\n";
    lab.commit(&[("tests/unit/test_calc.py", skips)]);
    run(&lab, UNIT_TESTS, &["echo TWO = 2 >>calc.py"]).says("every test is skipped");
    assert_eq!(lab.record()["checked"], false);
}
