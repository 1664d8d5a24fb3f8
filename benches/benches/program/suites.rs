//! What proof by named tests costs: in runs of the suite, and in memory.

use std::fs;

use loope_benches::{Result, Size};

use crate::loope::{self, converge};

/// Leaves a mark in `$RAN` whenever it runs.
fn test(name: &str) -> String {
    format!("    def test_{name}(self): mark()\n")
}

const HEAD: &str = "import os, unittest\nimport app\n\
                    def mark(): open(os.environ['RAN'], 'a').write('.')\n\
                    class All(unittest.TestCase):\n";

/// Counts the tests that Python's unittest really runs.
pub(crate) fn per_iteration(size: &Size) -> Result {
    let tests = size.of(100);
    let (mut lab, check) = (loope::lab(1)?, ["--verify-cmd", "python3 -B -m unittest"]);
    let old: String = (0..tests).map(|n| test(&n.to_string())).collect();
    lab.write("test_all.py", [HEAD, &old].concat())?;
    lab.write("app.py", "")?;
    lab.commit()?;
    let ran = lab.root.join("ran");
    lab.env.insert("RAN", ran.clone().into());
    let mut suites = |edit: &str| -> Result<f64> {
        // The same environment for each run, so that they share the base.
        lab.env.insert("EDIT", ". ~/edit.sh".into());
        fs::write(lab.root.join("home/edit.sh"), format!("echo 'one = 1' >app.py\n{edit}"))?;
        fs::write(&ran, "")?;
        converge(&lab, &check, 1)?;
        Ok(fs::metadata(&ran)?.len() as f64 / tests as f64)
    };
    let (first, plain) = (suites("")?, suites("")?);
    let with_a_test = suites(&format!("printf '{}' >>test_all.py", test("new")))?;
    size.report(&format!("suites of {tests} tests: the base, once"), first - plain, "×", Some(1.0));
    size.report("an iteration that changes no test", plain, "×", Some(1.1));
    size.report("an iteration that adds one", with_a_test, "×", Some(2.1));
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
