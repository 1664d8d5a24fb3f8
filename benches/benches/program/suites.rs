//! What proof by named tests costs: in runs of the suite and of `setup`, and in memory.

use std::fs;

use loope_benches::{Result, Size};

use crate::loope::{self, converge};

/// Leaves a mark in `$RAN` whenever it runs.
fn test(name: &str) -> String {
    format!("    def test_{name}(self): mark(); assert '{name}' not in app.BROKEN\n")
}

/// The mark is `c` in a fresh clone and `w` in the workspace, where `setup` leaves an `s`.
const HEAD: &str = "import os, unittest\nfrom dist import app\n\
                    def mark(): open(os.environ['RAN'], 'a').write('c' if 'CI' in os.environ else 'w')\n\
                    class All(unittest.TestCase):\n";
const SETTINGS: &str = r#"checks = ["python3 -B -m unittest"]
mutants = 0
[workspace]
setup = 'mkdir -p dist; cp src/* dist; [ -n "$CI" ] || printf s >>"$RAN"'
"#;

/// What one run has cost.
struct Cost {
    suites: f64,
    suites_in_a_clone: f64,
    setups: f64,
}

/// Counts the tests that Python's unittest really runs, in a project whose `setup` builds.
pub(crate) fn per_iteration(size: &Size) -> Result {
    let tests = size.of(100);
    let mut lab = loope::lab(1)?;
    let old: String = (0..tests).map(|n| test(&n.to_string())).collect();
    lab.write("test_all.py", [HEAD, &old].concat())?;
    lab.write("src/app.py", "BROKEN = ['new']\n")?;
    lab.write("loope.toml", SETTINGS)?;
    lab.write(".gitignore", "dist/\n")?;
    lab.commit()?;
    let ran = lab.root.join("ran");
    // The same environment for each run, so that they share the base.
    lab.env.insert("RAN", ran.clone().into());
    fs::write(&ran, "")?;
    lab.env.insert("LOOPE_SANDBOX_WRITE", ran.clone().into());
    lab.env.insert("EDIT", ". ~/edit.sh".into());
    let cost_with = |flags: &[&str], edit: &str| -> Result<Cost> {
        fs::write(lab.root.join("home/edit.sh"), edit)?;
        fs::write(&ran, "")?;
        lab.run(loope::binary()?, &[&["run"], flags, &[loope::TASK]].concat())?;
        let marks = fs::read_to_string(&ran)?;
        let count = |mark| marks.matches(mark).count() as f64;
        let suites = |mark| count(mark) / tests as f64;
        // The first is for the workspace, and not for a turn.
        Ok(Cost { suites: suites('w'), suites_in_a_clone: suites('c'), setups: count('s') - 1.0 })
    };
    let cost = |edit: &str| cost_with(&[], edit);

    let green = "echo 'BROKEN = []' >src/app.py";
    let first = cost(green)?;
    let plain = cost(green)?;
    // With only the source and a test changed, that test is witness enough.
    let adds_a_test = format!("{green}; rm turns.txt; printf \"{}\" >>test_all.py", test("new"));
    let with_a_test = cost(&adds_a_test)?;
    let red = r#"echo 'BROKEN = ["0"]' >src/app.py"#;
    let red_then_green =
        cost(&format!("if [ $(wc -l <turns.txt) = 1 ]; then {red}; else {green}; fi"))?;
    // On a base that has no results yet, each candidate adds a test with a name of its own.
    lab.write("later.txt", "")?;
    lab.commit()?;
    let four = cost_with(&["--best-of=4"], &adds_a_test.replace("test_new", "test_new_$$"))?;

    let report = |name: &str, figure, target| size.report(name, figure, "×", Some(target));
    report(&format!("suites of {tests} tests: the base, once"), first.suites - plain.suites, 1.0);
    report("a red turn", red_then_green.suites - plain.suites, 1.1);
    report("a green turn that changes no test", plain.suites, 1.1);
    report("one that adds a test, before the review", with_a_test.suites, 2.1);
    let with_the_new_one = (tests + 1) as f64 / tests as f64;
    report("beside the review", with_a_test.suites_in_a_clone / with_the_new_one, 1.0);
    // Their new tests on each other's source come to 12 tests, and all the rest is the base.
    let beyond_their_own = four.suites - 4.0 * with_a_test.suites;
    report("four candidates: the base once, and their new tests", beyond_their_own, 1.2);
    report("runs of setup: a red turn", red_then_green.setups - plain.setups, 1.0);
    report("a green turn that adds a test", with_a_test.setups, 1.0);
    size.report("a green turn that needs a witness", plain.setups, "×", None);
    Ok(())
}

/// A run in which every test has another name than on the base, which is the most work to compare.
pub(crate) fn many_results(size: &Size) -> Result {
    let (lab, tests) = (loope::lab(1)?, size.of(1_000_000));
    let case = r#"<testcase classname=\"shop.Orders%d\" name=\"sums_up_each_line[%d-%d]\"/>\n"#;
    let each = format!("for (n = 0; n < {tests}; n++) printf \"{case}\", n / 100, n, run");
    let report =
        format!("echo '<testsuite>'; awk -v run=$$ 'BEGIN {{ {each} }}'; echo '</testsuite>'");
    lab.script("suite", &format!("({report}) >report.xml"))?;
    lab.write(".gitignore", "report.xml\n")?;
    lab.commit()?;
    let run = converge(&lab, &["--verify-cmd", "suite", "--test-reports", "report.xml"], 1)?;
    size.report(&format!("a run with {tests} results"), run.seconds, "s", None);
    size.report("its peak memory", run.peak_mib, "MiB", Some(200.0));
    Ok(())
}
