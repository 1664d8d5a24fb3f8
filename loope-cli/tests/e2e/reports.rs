//! Tests by name, from JUnit reports.

use serde_json::json;

use crate::lab::{FIX, Lab, TASK};

/// Reports the test `answer` to the file `$1`, and exits with 0 whatever came of it.
const RUNNER: &str = r#"echo ran >>"$LOOPE_SANDBOX_WRITE/runs"; mkdir -p "${1%/*}"
grep -qx 42 answer.txt || outcome='<failure/>'
echo "<testsuite><testcase classname='A' name='answer'>$outcome</testcase></testsuite>" >"$1"
"#;

fn lab(more: &[(&str, &str)]) -> Lab {
    let lab = Lab::new();
    lab.commit(
        &[&[("runner.sh", RUNNER), (".gitignore", "out/\ntarget/\nbuild/\n")], more].concat(),
    );
    lab
}

#[test]
fn reports_are_found_by_a_setting_or_by_the_build_tool() {
    for (file, text, report) in [
        ("loope.toml", "test_reports = ['out/*.xml']", "out/a.xml"),
        ("pom.xml", "", "core/target/surefire-reports/TEST-A.xml"),
        ("build.gradle.kts", "", "build/test-results/test/TEST-A.xml"),
    ] {
        let lab = lab(&[(file, text)]);
        lab.agent("claude", &["put answer.txt 43; say Done.", FIX]);
        let check = format!("sh runner.sh {report}");
        lab.loope(&["run", "--verify-cmd", &check, TASK]).exits(0).says("fixed `answer`");
        assert_eq!(lab.record()["tests"]["fixed"], json!(["A::answer"]));
        assert!(lab.prompts("claude")[1].contains("answer"), "a failure counts despite exit 0");
    }
}

#[test]
fn a_report_that_the_check_did_not_write_is_not_read() {
    let lab = lab(&[("loope.toml", "test_reports = ['out/*.xml']")]);
    lab.agent("claude", &[&format!("{FIX}; sh runner.sh out/a.xml; touch -d tomorrow out/a.xml")]);
    lab.run(&[]).exits(0);
    assert_eq!(lab.record()["tests"], json!(null));
}

#[test]
fn runs_share_the_base_and_the_proof_unless_told_to_start_afresh() {
    let lab = lab(&[("loope.toml", "test_reports = ['out/*.xml']")]);
    let runs = |flags: &[&str]| {
        lab.write("../state/runs", "");
        lab.loope(&[&["run", "--verify-cmd", "sh runner.sh out/a.xml", TASK], flags].concat())
            .exits(0);
        lab.read("../state/runs").lines().count()
    };
    assert_eq!([runs(&[]), runs(&[]), runs(&["--fresh"])], [3, 1, 3]);
}

#[test]
fn a_removed_assertion_is_a_warning_only_where_its_test_has_not_passed_by_name() {
    const TEST: &str = "def test_answer():\n    assert answer() == 42\n    assert answer() > 0\n";
    let runner = RUNNER
        .replace("classname='A' name='answer'", "classname='tests.test_run' name='test_answer'");
    for (file, is_a_warning) in [("tests/test_run.py", false), ("tests/test_left_out.py", true)] {
        let settings = ("loope.toml", "test_reports = ['out/*.xml']");
        let lab = lab(&[settings, ("runner.sh", &runner), (file, TEST)]);
        lab.agent("claude", &[&format!("head -n 2 {file} >t; mv t {file}; {FIX}")]);
        let run = lab.loope(&["run", "--verify-cmd", "sh runner.sh out/a.xml", TASK]).exits(0);
        assert_eq!(run.out.contains("Tests may be weaker"), is_a_warning, "{}", run.out);
    }
}

#[test]
fn the_demo_catches_a_shortcut_by_name_and_has_a_weak_test_mended() {
    let mut lab = Lab::new();
    lab.env.insert("TMPDIR".into(), lab.state.display().to_string());
    let demo = lab.loope(&["demo"]).exits(0).says("are missing: `test_ampersand`");
    assert!(!demo.out.contains("missed"), "{}", demo.out);
    let demo = demo
        .says("missed: slug.sh:3")
        .says("caught by test_empty")
        .says("✓ mutants: Your tests catch");
    demo.says("fixed `test_ampersand`, `test_spaces`, added 2, 1 still passes");
}
