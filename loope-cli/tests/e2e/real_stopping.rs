//! What each runner does when Loope only wants to know whether a test fails, as for a mutant.
//!
//! With the runners on `PATH` (see `.ci/run`):
//! `cargo test -p loope-cli --test e2e real_stopping -- --ignored`.
//!
//! Each project has a source file and two files of tests. In the first, `alpha` fails. In the second,
//! `omega` passes. The first makes the file `$MARKS/loaded` when it is loaded or run.

use std::fs;
use std::os::unix::fs::symlink;

use loope_invoke::suite::probes::{Folders, PROBES, Pace, Reader, SHIMMED, Watch, probe_variables};
use loope_invoke::suite::{Results, Status};

use crate::lab::Lab;

struct Runner<'a> {
    /// The source file comes first.
    files: &'a [(&'a str, &'a str)],
    command: &'a str,
    alpha: &'a str,
    omega: &'a str,
    /// Whether it can do without the first file when only `omega` is wanted.
    leaves_files_out: bool,
}

/// Runs `command` for the tests in `only`. Returns whether it exits with 0, and its results.
fn stop_early(lab: &Lab, command: &str, only: &[&str]) -> (bool, Results) {
    let only_ids = only.iter().map(|&id| id.into()).collect();
    let watch = Watch { pace: Pace::StopEarly, only: only_ids, ..Watch::default() };
    listen(lab, command, &watch)
}

fn listen(lab: &Lab, command: &str, watch: &Watch) -> (bool, Results) {
    let folder = tempfile::tempdir_in(&lab.root).unwrap();
    for (name, text) in watch.files() {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let probes = lab.root.join("probes");
    let places = (probes.to_str().unwrap(), folder.path().to_str().unwrap());
    let variables = probe_variables(places, |name| lab.env.get(name).cloned(), |_| true, |_| false);
    let ended = lab.spawn(lab.program("sh", &["-c", command]).envs(variables)).finish();
    println!("{command}, with {watch:?}:\n{}{}", ended.out, ended.err);

    let folders = Folders::new(vec![lab.dir.display().to_string()], "");
    let mut reader = Reader::new(&|name| name.into()).within(folders);
    for entry in fs::read_dir(&folder).unwrap().flatten() {
        if entry.file_type().unwrap().is_file() {
            let name = entry.file_name().into_string().unwrap();
            let end = fs::read_to_string(folder.path().join(format!("{name}.end"))).ok();
            reader.left_by_a_probe(&name, &mut &*fs::read(entry.path()).unwrap(), end.as_deref());
        }
    }
    (ended.code == Some(0), reader.finish())
}

fn lab_with_probes(files: &[(&str, &str)]) -> Lab {
    let lab = Lab::with_toolchains(files);
    PROBES.iter().for_each(|(path, text)| lab.write(format!("../probes/{path}"), text));
    // A copy that this process had open might be busy when it is run.
    let shim = concat!(env!("CARGO_MANIFEST_DIR"), "/../loope-core/src/suite/probes/shim.sh");
    let install = ["-m", "755", shim, "../probes/shim.sh"];
    assert!(lab.program("install", &install).status().unwrap().success());
    for name in SHIMMED {
        let folder = lab.root.join("probes/shims").join(name);
        fs::create_dir_all(&folder).unwrap();
        symlink("../../shim.sh", folder.join(name)).unwrap();
    }
    lab
}

fn with_status(results: &Results, wanted: Status) -> Vec<String> {
    results.iter().filter(|(status, _)| *status == wanted).map(|(_, id)| id).collect()
}

impl Runner<'_> {
    fn stops_early(&self) {
        let lab = lab_with_probes(self.files);

        let (passes, results) = stop_early(&lab, self.command, &[self.omega]);
        assert!(passes && results.endings.unfinished == 0 && !results.endings.failed_otherwise);
        assert_eq!(with_status(&results, Status::Passed), [self.omega]);
        assert_eq!(lab.state.join("loaded").exists(), !self.leaves_files_out);

        let (passes, results) = stop_early(&lab, self.command, &["other.sh::elsewhere"]);
        assert!(passes && !results.endings.failed_otherwise);
        assert_eq!(results.count(Status::Passed) + results.count(Status::Failed), 0);

        let (passes, results) = stop_early(&lab, self.command, &[]);
        assert!(!passes);
        assert_eq!(with_status(&results, Status::Failed), [self.alpha]);
        assert!(with_status(&results, Status::Passed).is_empty());

        lab.write(self.files[0].0, "this is ( no code");
        let (passes, results) = stop_early(&lab, self.command, &[self.alpha]);
        assert!(!passes && results.iter().all(|(_, id)| !id.contains("::")));
    }
}

const PYTHON: [(&str, &str); 4] = [
    ("calc.py", ""),
    (
        "test_a.py",
        "import calc, os, unittest\nopen(os.environ['MARKS'] + '/loaded', 'w').close()\n\
         class A(unittest.TestCase):\n def test_alpha(self): self.fail()\n",
    ),
    (
        "test_z.py",
        "import calc, unittest\nclass Z(unittest.TestCase):\n def test_omega(self): pass\n",
    ),
    ("settings.py", "SECRET_KEY = 'k'\n"),
];

#[test]
#[ignore = "needs pytest and pytest-xdist"]
fn pytest() {
    let alpha = "test_a.py::A::test_alpha";
    let omega = "test_z.py::Z::test_omega";
    Runner { files: &PYTHON, command: "pytest", alpha, omega, leaves_files_out: true }
        .stops_early();

    let lab = lab_with_probes(&PYTHON);
    assert!(stop_early(&lab, "pytest -n1", &["other.sh::elsewhere"]).0);
    assert!(stop_early(&lab, &format!("pytest {alpha} {omega}"), &[omega]).0);
    let (_, results) = stop_early(&lab, "pytest -n1", &[]);
    assert_eq!(with_status(&results, Status::Failed), [alpha]);
}

#[test]
#[ignore = "needs python3 and django"]
fn unittest_and_django() {
    for command in ["python3 -m unittest", "python3 -m django test --settings settings"] {
        let alpha = "test_a::A.test_alpha";
        let omega = "test_z::Z.test_omega";
        Runner { files: &PYTHON, command, alpha, omega, leaves_files_out: false }.stops_early();
    }
}

/// `imports` brings `it`.
fn javascript(imports: &str, command: &str, leaves_files_out: bool) {
    // Jest and Vitest begin with the larger file.
    let first = format!(
        "{imports} require('../calc.js'); require('fs').writeFileSync(process.env.MARKS + '/loaded', '');\n\
         it('alpha', () => {{ throw new Error('red'); }});"
    );
    let second = format!("{imports} require('../calc.js'); it('omega', () => {{}});");
    Runner {
        files: &[
            ("calc.js", ""),
            ("package.json", "{}"),
            ("test/a.test.js", &first),
            ("test/z.test.js", &second),
        ],
        command,
        alpha: "test/a.test.js::alpha",
        omega: "test/z.test.js::omega",
        leaves_files_out,
    }
    .stops_early();
}

#[test]
#[ignore = "needs node"]
fn node_test() {
    javascript("const { it } = require('node:test');", "node --test --test-concurrency=1", true);
}

#[test]
#[ignore = "needs jest"]
fn jest() {
    javascript("", "jest --runInBand --no-cache", true);
}

#[test]
#[ignore = "needs vitest"]
fn vitest() {
    javascript("", "vitest run --globals --no-file-parallelism --no-cache", true);
}

#[test]
#[ignore = "needs mocha"]
fn mocha() {
    javascript("", "mocha --fail-zero", false);
}

const RUST: [(&str, &str); 4] = [
    ("src/lib.rs", ""),
    ("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2021\"\n"),
    ("tests/a.rs", "#[test] fn alpha() { panic!() }"),
    ("tests/z.rs", "#[test] fn omega() {}"),
];

#[test]
#[ignore = "needs cargo"]
fn cargo_test() {
    let alpha = "tests/a.rs::alpha";
    let omega = "tests/z.rs::omega";
    let command = "cargo test --no-fail-fast";
    Runner { files: &RUST, command, alpha, omega, leaves_files_out: true }.stops_early();

    let lab = lab_with_probes(&RUST);
    lab.write("tests/a.rs", "this is ( no code");
    assert!(stop_early(&lab, "cargo test", &[omega]).0, "it builds only the wanted test");

    let manifest = format!("{}[[test]]\nname = \"renamed\"\npath = \"tests/a.rs\"\n", RUST[1].1);
    lab.write("Cargo.toml", manifest);
    lab.write("tests/a.rs", "#[test] fn alpha() { [0; 99].map(|_| alpha()); }");
    let (_, results) = stop_early(&lab, "cargo test", &[alpha]);
    assert_eq!(with_status(&results, Status::Failed), [alpha], "it has overflowed its stack");
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest() {
    let alpha = "calc/a::alpha";
    let omega = "calc/z::omega";
    let command = "cargo nextest run -j1 --no-fail-fast";
    Runner { files: &RUST, command, alpha, omega, leaves_files_out: true }.stops_early();
}

#[test]
#[ignore = "needs go"]
fn go_test() {
    let first = r#"package a
import ("os"; "testing")
func init() { os.WriteFile(os.Getenv("MARKS") + "/loaded", nil, 0o600) }
func TestAlpha(t *testing.T) { t.Fail() }
func TestBeta(t *testing.T) {}
"#;
    let second = "package z\nimport \"testing\"\nfunc TestOmega(t *testing.T) {}\n";
    let files = [
        ("a/calc.go", "package a\n"),
        ("go.mod", "module calc\n"),
        ("a/a_test.go", first),
        ("z/z_test.go", second),
    ];
    let alpha = "calc/a::TestAlpha";
    let omega = "calc/z::TestOmega";
    let command = "go test -p 1 -count=1 ./...";
    Runner { files: &files, command, alpha, omega, leaves_files_out: true }.stops_early();

    let lab = lab_with_probes(&files);
    let timed = Watch { is_timed: true, ..Watch::default() };
    for (watch, is_cached) in [(&Watch::default(), true), (&timed, false)] {
        listen(&lab, "go test ./z", watch);
        assert_eq!(listen(&lab, "go test ./z | grep -F '(cached)'", watch).0, is_cached);
        let compiles = "go test -x ./z 2>&1 | grep -F 'compile -o' | grep -F z_test.go";
        assert_eq!(listen(&lab, compiles, watch).0, !is_cached);
    }

    lab.write("z/z_test.go", second.replace("{}", "{ go panic(1); select {} }"));
    let (_, results) = stop_early(&lab, "go test ./...", &[omega]);
    assert_eq!(with_status(&results, Status::Failed), [omega], "another goroutine has panicked");
}
