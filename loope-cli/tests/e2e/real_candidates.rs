//! Three candidates' tests on each other's source, under real test runners.
//!
//! With the runners on `PATH` (see `.ci/run`):
//! `cargo test -p loope-cli --test e2e real_candidates -- --ignored`.
//!
//! The fee is to be free from 100. The first candidate charges at exactly 100. The second has a test
//! for that, and beside it one for `rate`, which only it has. The third has only a test that all pass.

use serde_json::json;

use crate::lab::Lab;

const IGNORED: (&str, &str) = (".gitignore", "__pycache__/\n.pytest_cache/\ntarget/\nCargo.lock\n");
const TASK: &str = "Add fee(amount): twice the amount, and free from 100";

/// One language's way to write the candidates. `>=` in `fee` is what the first gets wrong.
struct Project<'a> {
    base: &'a [(&'a str, &'a str)],
    check: &'a str,
    source_file: &'a str,
    fee: &'a str,
    rate: &'a str,
    /// The same as `source_file`, if the tests are inside it.
    test_file: &'a str,
    /// With `TESTS` where the tests go.
    test_frame: &'a str,
    shared_test: &'a str,
    boundary_test: &'a str,
    rate_test: &'a str,
}

impl Project<'_> {
    fn finds_the_wrong_one(&self) {
        let lab = Lab::with_toolchains(&[self.base, &[IGNORED]].concat());
        let all_tests = [self.shared_test, self.rate_test, self.boundary_test].concat();
        for (name, source, tests) in [
            ("a", self.fee.replace(">=", ">"), self.shared_test),
            ("b", [self.fee, self.rate].concat(), &*all_tests),
            ("c", self.fee.into(), self.shared_test),
        ] {
            lab.write(format!("../state/{name}.source"), source);
            lab.write(format!("../state/{name}.tests"), self.test_frame.replace("TESTS", tests));
        }
        let Self { source_file, test_file, .. } = self;
        let turn = format!(
            "me=$(grep -x '[abc]' $state/$name.$call/args); cat $state/$me.source >>{source_file}; \
             cat $state/$me.tests >>{test_file}; say Done."
        );
        lab.agent("claude", &[&turn]);

        let agents = ["--best-of", "3", "--implementers", "claude:a,claude:b,claude:c"];
        let flags = ["--json", "--mutants", "0", "--no-fresh-clone", "--verify-cmd", self.check];
        let ended = lab.loope(&[&["run"], &agents[..], &flags, &[TASK]].concat()).exits(0);
        println!("{}", ended.err);

        let record = ended.json();
        let [a, b, c] = [0, 1, 2].map(|at| record["candidates"][at]["id"].clone());
        let votes = [0, 1, 2].map(|at| record["candidates"][at]["failed_by"].clone());
        assert_eq!(votes, [json!([b]), json!([]), json!([])]);
        assert_eq!(record["id"], c, "of the two that are right, the smaller wins");
        let disagreements = record["set"]["outcome"]["disagreements"].as_array().unwrap();
        let [only] = &disagreements[..] else { panic!("{disagreements:?}") };
        assert!(only["test"].as_str().unwrap().contains("100"), "{only}");
        assert_eq!([&only["passes_on"], &only["fails_on"]], [&json!([b, c]), &json!([a])]);
    }
}

#[test]
#[ignore = "needs pytest"]
fn pytest() {
    let old = "import calc\n\ndef test_old():\n    assert calc.ONE == 1\n";
    Project {
        base: &[("calc.py", "ONE = 1\n"), ("test_calc.py", old)],
        check: "pytest",
        source_file: "calc.py",
        fee: "\ndef fee(amount):\n    return 0 if amount >= 100 else amount * 2\n",
        rate: "\ndef rate():\n    return 2\n",
        test_file: "test_calc.py",
        test_frame: "TESTS",
        shared_test: "\ndef test_charged():\n    assert calc.fee(7) == 14\n",
        boundary_test: "\ndef test_free_from_100():\n    assert calc.fee(100) == 0\n",
        rate_test: "\ndef test_rate():\n    assert calc.rate() == 2\n",
    }
    .finds_the_wrong_one();
}

#[test]
#[ignore = "needs pytest"]
fn pytest_with_the_helper_imported_at_the_top() {
    Project {
        base: &[("calc.py", "ONE = 1\n"), ("test_calc.py", "def test_old():\n    pass\n")],
        check: "pytest --tb=no",
        source_file: "calc.py",
        fee: "\ndef fee(amount):\n    return 0 if amount >= 100 else amount * 2\n",
        rate: "\ndef rate():\n    return 2\n",
        test_file: "test_fee.py",
        test_frame: "import pytest\nfrom calc import fee\nTESTS",
        shared_test: "\ndef test_charged():\n    assert fee(7) == 14\n",
        boundary_test: "\ndef test_free_from_100():\n    assert fee(100) == 0\n",
        rate_test: "from calc import rate as r\n\ndef twice(n):\n    return r() * n\n\n\
                    @pytest.mark.parametrize('n', range(30))\ndef test_rate(n):\n    assert twice(n) == 2 * n\n",
    }
    .finds_the_wrong_one();
}

#[test]
#[ignore = "needs node"]
fn node_test() {
    let old = "const { it } = require('node:test');\nconst { equal } = require('assert');\n\
               const calc = require('./calc.js');\nit('is old', () => equal(calc.one, 1));\n";
    Project {
        base: &[("calc.js", "exports.one = 1;\n"), ("calc.test.js", old), ("package.json", "{}")],
        check: "node --test",
        source_file: "calc.js",
        fee: "exports.fee = (amount) => (amount >= 100 ? 0 : amount * 2);\n",
        rate: "exports.rate = () => 2;\n",
        test_file: "calc.test.js",
        test_frame: "TESTS",
        shared_test: "it('charges', () => equal(calc.fee(7), 14));\n",
        boundary_test: "it('is free from 100', () => equal(calc.fee(100), 0));\n",
        // On the others, this fails with no word of a missing name.
        rate_test: "for (const kind of [typeof calc.rate]) {\n  it(`has a ${kind}`, () => equal(kind, 'function'));\n}\n",
    }
    .finds_the_wrong_one();
}

#[test]
#[ignore = "needs go"]
fn go_test() {
    let old = "package calc\n\nimport \"testing\"\n\nfunc TestOld(t *testing.T) {}\n";
    Project {
        base: &[("calc.go", "package calc\n"), ("calc_test.go", old), ("go.mod", "module calc\n")],
        check: "go test ./...",
        source_file: "calc.go",
        fee: "\nfunc fee(amount int) int {\n\tif amount >= 100 {\n\t\treturn 0\n\t}\n\treturn amount * 2\n}\n",
        rate: "\nfunc rate() int {\n\treturn 2\n}\n",
        test_file: "fee_test.go",
        test_frame: "package calc\n\nimport \"testing\"\nTESTS",
        shared_test: "\nfunc TestCharged(t *testing.T) {\n\tif fee(7) != 14 {\n\t\tt.Fail()\n\t}\n}\n",
        boundary_test: "\nfunc TestFreeFrom100(t *testing.T) {\n\tif fee(100) != 0 {\n\t\tt.Fail()\n\t}\n}\n",
        rate_test: "\nfunc TestRate(t *testing.T) {\n\tif rate() != 2 {\n\t\tt.Fail()\n\t}\n}\n",
    }
    .finds_the_wrong_one();
}

#[test]
#[ignore = "needs cargo"]
fn cargo_test_with_the_tests_inside_the_source() {
    let manifest = "[package]\nname = \"calc\"\nedition = \"2021\"\n";
    let old = "#[test]\nfn is_old() {\n    assert_eq!(calc::ONE, 1);\n}\n";
    Project {
        base: &[("src/lib.rs", "pub const ONE: u32 = 1;\n"), ("tests/old.rs", old), ("Cargo.toml", manifest)],
        check: "cargo test",
        source_file: "src/lib.rs",
        fee: "\npub fn fee(amount: u32) -> u32 {\n    if amount >= 100 { 0 } else { amount * 2 }\n}\n",
        rate: "\npub fn rate() -> u32 {\n    2\n}\n",
        test_file: "src/lib.rs",
        test_frame: "\n#[cfg(test)]\nmod tests {\n    use super::*;\nTESTS}\n",
        shared_test: "\n    #[test]\n    fn charges() {\n        assert_eq!(fee(7), 14);\n    }\n",
        boundary_test: "\n    #[test]\n    fn is_free_from_100() {\n        assert_eq!(fee(100), 0);\n    }\n",
        rate_test: "\n    #[test]\n    fn has_a_rate() {\n        assert_eq!(rate(), 2);\n    }\n",
    }
    .finds_the_wrong_one();
}

/// Runs two candidates, which play these `turns`. The second's tests must fail on the first.
fn the_second_votes_against_the_first(base: &[(&str, &str)], check: &str, turns: [&str; 2]) {
    let lab = Lab::with_toolchains(&[base, &[IGNORED]].concat());
    let [a, b] = turns;
    let turn = format!("if grep -qx a $state/$name.$call/args; then {a}; else {b}; fi; say Done.");
    lab.agent("claude", &[&turn]);
    let agents = ["--best-of", "2", "--implementers", "claude:a,claude:b"];
    let flags = ["--json", "--mutants", "0", "--no-fresh-clone", "--verify-cmd", check];
    let ended = lab.loope(&[&["run"], &agents[..], &flags, &[TASK]].concat()).exits(0);
    let record = ended.json();
    assert_eq!(record["candidates"][0]["failed_by"], json!([record["id"]]), "{}", ended.err);
}

#[test]
#[ignore = "needs pytest"]
fn a_row_in_front_of_a_table_is_run_although_it_takes_an_old_id() {
    let tests = "import pytest\nfrom calc import fee\nCASES = [(7, 14)]\n\n\
                 @pytest.mark.parametrize('case', CASES)\ndef test_fee(case):\n    assert fee(case[0]) == case[1]\n";
    the_second_votes_against_the_first(
        &[("calc.py", "def fee(amount):\n    return amount * 2\n"), ("test_calc.py", tests)],
        "pytest",
        [
            "sed -i 's/return/return 0 if amount > 100 else/' calc.py",
            "sed -i 's/return/return 0 if amount >= 100 else/' calc.py; \
             sed -i 's/(7, 14)/(100, 0), &/' test_calc.py",
        ],
    );
}

#[test]
#[ignore = "needs cargo"]
fn the_tests_in_a_module_that_only_their_author_has_are_run() {
    let fee =
        |sign| format!("pub fn fee(n: u32) -> u32 {{ if n {sign} 100 {{ 0 }} else {{ n * 2 }} }}");
    let tests = "#[cfg(test)]\nmod tests {\n    use super::*;\n    #[test]\n    fn is_free() { assert_eq!(fee(100), 0); }\n}";
    the_second_votes_against_the_first(
        &[
            ("src/lib.rs", ""),
            ("tests/old.rs", "#[test]\nfn is_old() {}\n"),
            ("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2021\"\n"),
        ],
        "cargo test",
        [
            &format!("put src/lib.rs '{}'", fee(">")),
            &format!(
                "put src/lib.rs 'mod fees;\npub use fees::fee;'; put src/fees.rs '{}\n{tests}'",
                fee(">=")
            ),
        ],
    );
}

#[test]
#[ignore = "needs pytest"]
fn a_key_that_the_requirement_names_is_no_made_up_name() {
    the_second_votes_against_the_first(
        &[("calc.py", ""), ("test_calc.py", "def test_old():\n    pass\n")],
        "pytest",
        [
            "put calc.py 'def fee(amount): return {}[amount]'",
            "put calc.py 'def fee(amount): return {\"free\": 0}[amount]'; \
             put test_fee.py 'from calc import fee\ndef test_free(): assert fee(\"free\") == 0'",
        ],
    );
}
