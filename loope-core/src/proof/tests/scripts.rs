//! What a check command runs, and what it only reads.

use crate::git::TreeId;
use crate::proof::scripts_run_by;
use proptest::prelude::*;

use super::memory::*;

const PLAIN: &str = "t.sh lib.sh app.py app.js app.sh x.c answer.txt tools/check.py local_runner.py \
                     tools/unit.js x/t.sh tools/common.sh checks/a.sh checks/b.sh";

/// The files that count as judges when every file is edited.
fn judges(check: &str, scripts: Listing) -> String {
    let plain = PLAIN.split_whitespace().map(|path| (path, ""));
    let base: Vec<_> = plain.chain(scripts.iter().copied()).collect();
    let change: Vec<_> = base.iter().map(|&(path, _)| (path, "edited")).collect();
    Memory::new(check, &base, &change).examine().test_files.join(" ")
}

#[test]
fn a_command_runs_some_files() {
    for (check, expected) in [
        ("sh t.sh", "t.sh"),
        ("./t.sh 2>&1 | tee log", "t.sh"),
        ("bash -euo pipefail ./t.sh >log || cat log", "t.sh"),
        ("cd x && sh t.sh", "x/t.sh"),
        ("(cd x; ./t.sh) && . ./lib.sh", "lib.sh x/t.sh"),
        ("python3.12 -W error tools/check.py app.py", "tools/check.py"),
        ("python -m local_runner", "local_runner.py"),
        ("uv run python -m coverage run -m tools.check", "tools/check.py"),
        ("pytest tools/check.py::a --cov app.py", "tools/check.py"),
        ("node --test tools/unit.js", "tools/unit.js"),
        ("env A=b timeout 9 bash -c 'cd x && sh ../t.sh'", "t.sh"),
        ("if ! A=1 sh \"t.sh\"; then exit 1; fi", "t.sh"),
        ("for f in checks/*.sh; do sh \"$f\"; done", "checks/a.sh checks/b.sh"),
        ("${PYTHON:-python3} tools/check.py", "tools/check.py"),
        ("python3 tools/check.py | grep -q ok", "tools/check.py"),
    ] {
        assert_eq!(judges(check, &[]), expected, "{check}");
    }
}

#[test]
fn a_command_only_reads_or_examines_others() {
    for check in [
        "grep -q 42 answer.txt",
        "cat t.sh; diff app.py app.js; test -x ./t.sh",
        "python -m py_compile app.py && python3 -c 'import app' app.py",
        "node --check app.js && sh -n t.sh && shellcheck t.sh",
        "gcc x.c && ./a.out < answer.txt",
        "echo 'sh t.sh' # ; sh t.sh",
        "python3 app.py | tee log | grep -q 42",
        "test \"$(sh app.sh)\" = `node app.js`",
        "./app.sh > out && diff out answer.txt",
        "sh ../t.sh; sh /t.sh; ./$BINARY",
    ] {
        assert_eq!(judges(check, &[]), "", "{check}");
    }
}

#[test]
fn scripts_are_followed_but_not_into_the_code_under_test() {
    let ci = "#!/bin/sh\r\nHERE=$(cd \"$(dirname \"$0\")\" && pwd)\r\n. \"$HERE/common.sh\"\n\
              cd \"$HERE/..\"\ncat <<EOF\nsh lib.sh\nEOF\npython3 \\\n tools/check.py\n\
              out=$(python3 app.py)\nnode app.js | diff - answer.txt\nsh tests/a.sh\ntools/ci\n";
    let scripts = [("tools/ci", ci), ("tests/a.sh", "sh app.sh")];
    assert_eq!(judges("tools/ci", &scripts), "tests/a.sh tools/check.py tools/ci tools/common.sh");
}

#[test]
fn make_is_followed_through_the_targets_that_are_asked_for() {
    let makefile = "PY ?= python3\ninclude rules.mk\n.PHONY: test\nrun:\n\t$(PY) app.py\n\
                    test: lint\n\t@cd x && ./t.sh\n\t$(PY) tools/check.py\n\
                    \t./app.sh > out\n\tdiff out answer.txt\n";
    let files =
        [("Makefile", makefile), ("rules.mk", "lint: ; sh t.sh"), ("x/Makefile", "a:\n\t./t.sh")];
    assert_eq!(judges("make -j 4 test", &files), "Makefile rules.mk t.sh tools/check.py x/t.sh");
    for check in ["cd x && make", "make -C x a"] {
        assert_eq!(judges(check, &files), "x/Makefile x/t.sh");
    }
    assert_eq!(judges("make -f rules.mk lint", &files), "rules.mk t.sh");
    assert_eq!(judges("just ci", &[("justfile", "ci: a\na:\n  sh t.sh")]), "justfile t.sh");
    assert_eq!(judges("cargo test", &files), "");
}

#[test]
fn package_scripts_are_followed() {
    let package = r#"{"scripts": {"pretest": "sh t.sh", "test": "npm run unit -- -x",
        "unit": "cross-env A=1 node tools/unit.js", "start": "node app.js"}}"#;
    for check in ["npm test", "yarn test", "cd x && pnpm run test"] {
        assert_eq!(judges(check, &[("package.json", package)]), "package.json t.sh tools/unit.js");
    }
}

#[test]
fn an_added_file_judges_only_if_it_takes_effect_by_being_there() {
    let base = [("Makefile", "test:\n\t[ -f env.sh ] && . ./env.sh; python3 hello.py")];
    let change = [("GNUmakefile", "test:"), ("env.sh", "exit 0"), ("hello.py", "")];
    assert_eq!(
        Memory::new("make test", &base, &change).examine().test_files,
        ["GNUmakefile", "env.sh"]
    );
}

#[test]
fn the_scripts_of_any_command_can_be_listed() {
    let base = [("app/score.sh", "python3 -m bench | tail -1"), ("app/bench.py", "")];
    let mut memory = Memory::new("", &base, &[("app/score.sh", "echo 1")]);
    let scripts = scripts_run_by(&mut memory, &TreeId::new("0"), "app", "sh score.sh").unwrap();
    assert_eq!(scripts, ["app/bench.py", "app/score.sh"]);
}

#[test]
fn deep_nesting_and_self_reference_end() {
    for opener in ["(", "$(", "\"$(", "`\"", "eval ", "python -m coverage run "] {
        assert_eq!(judges(&format!("sh t.sh; {}", opener.repeat(5_000)), &[]), "t.sh");
    }
    let makefile = "include Makefile\nA = $(A) $(A)\na: a\n\t$(A)\n\t$(MAKE) a";
    assert_eq!(judges("make", &[("Makefile", makefile)]), "Makefile");
}

proptest! {
    #![proptest_config(crate::seeded::config(256))]

    #[test]
    fn any_script_is_read_and_leads_only_to_paths_in_the_project(
        text in r#"(sh |make |cd |\. |\.\./|a|é|<<|\$\(|\$\{|[ \t\n'"`\\$(){}<>|&;:=#/*2-]){0,60}"#,
    ) {
        let mut memory = Memory::new("", &[("a", &text), ("Makefile", &text)], &[]);
        let scripts = scripts_run_by(&mut memory, &TreeId::new("0"), "", "sh a; make").unwrap();
        prop_assert!(scripts.contains(&"a".into()));
        let leaves = |path: &String| path.starts_with('/') || path.split('/').any(|part| part == "..");
        prop_assert!(!scripts.iter().any(leaves));
    }
}
