//! What real tools keep from one run to the next, and what a fresh clone must not take from that.
//!
//! With the tools on `PATH`: `cargo test -p loope-cli --test e2e real_clones -- --ignored`.

use std::fs;

use crate::lab::Lab;

impl Lab {
    /// The work passes in the workspace, and the clone shows that it is broken.
    #[track_caller]
    fn is_caught_by_the_clone(&self, turn: &str, check: &str) {
        self.once(turn, check).exits(1).says("Failing in a fresh clone");
    }
}

/// Go's cache does not see what a test's child process reads.
#[test]
#[ignore = "needs go"]
fn a_clone_takes_no_result_from_gos_cache() {
    let test = r#"package calc
import ("os/exec"; "testing")
func TestAnswer(t *testing.T) {
    if exec.Command("grep", "-q", "42", "answer.txt").Run() != nil { t.Fatal("no") }
}"#;
    let mut lab = Lab::with_toolchains(&[
        ("go.mod", "module calc\n\ngo 1.22\n"),
        ("calc_test.go", test),
        ("answer.txt", "42\n"),
    ]);
    let shared_cache = format!("{}/go-build", env!("CARGO_TARGET_TMPDIR"));
    lab.env.insert("GOCACHE".into(), shared_cache);
    lab.once("put answer.txt 42.0", "go test ./...").exits(0);
    lab.is_caught_by_the_clone("put answer.txt 41", "go test ./...");
}

/// Turborepo does not know that `b` reads a file of `a`. Its cache is outside the project here.
#[test]
#[ignore = "needs turbo"]
fn a_clone_takes_no_result_from_turborepos_cache() {
    let top = r#"{"name": "top", "packageManager": "npm@11.0.0", "workspaces": ["p/*"]}"#;
    let lockfile = r#"{"lockfileVersion": 3, "packages": {"": {"workspaces": ["p/*"]},
        "p/b": {}, "node_modules/b": {"resolved": "p/b", "link": true}}}"#;
    let mut lab = Lab::with_toolchains(&[
        (".gitignore", ".turbo/\n"),
        ("package.json", top),
        ("package-lock.json", lockfile),
        ("turbo.json", r#"{"tasks": {"test": {}}}"#),
        ("p/b/package.json", r#"{"name": "b", "scripts": {"test": "grep -q cm ../a/unit.txt"}}"#),
        ("p/a/unit.txt", "cm\n"),
    ]);
    lab.env.insert("TURBO_CACHE_DIR".into(), lab.root.join("cache").display().to_string());
    lab.env.insert("TURBO_TELEMETRY_DISABLED".into(), "1".into());
    lab.env.insert("TURBO_NO_UPDATE_NOTIFIER".into(), "1".into());
    lab.is_caught_by_the_clone("put p/a/unit.txt mm", "turbo run test");
}

#[test]
#[ignore = "needs jest and vitest"]
fn a_snapshot_that_was_never_committed_fails_in_the_clone() {
    for check in ["jest", "vitest run --globals"] {
        let lab = Lab::with_toolchains(&[
            (".gitignore", "node_modules/\n"),
            ("package.json", "{}"),
            ("old.test.js", "test('old', () => {});\n"),
        ]);
        let turn = "put new.test.js \"test('new', () => expect('Helo').toMatchSnapshot());\"";
        lab.is_caught_by_the_clone(turn, check);
    }
}

#[test]
#[ignore = "needs cargo"]
fn a_clone_keeps_third_party_crates_and_compiles_the_projects_own_anew() {
    let package =
        |name: &str| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    let lab = Lab::with_toolchains(&[
        ("Cargo.toml", &package("third")),
        ("build.rs", "fn main() {}\n"),
        ("src/lib.rs", "pub const ONE: u8 = 1;\n"),
    ]);
    let third = lab.root.join("third");
    lab.git(&["clone", "-q", ".", third.to_str().unwrap()]);
    let dependencies =
        format!("[dependencies]\nthird = {{ git = 'file://{}' }}\n", third.display());
    lab.write("Cargo.toml", package("shop") + &dependencies);
    assert!(lab.program("cargo", &["generate-lockfile"]).output().unwrap().status.success());
    lab.commit(&[(".gitignore", "target/\n")]);

    let compiled = |turn: &str| {
        lab.once(turn, "cargo test").exits(0);
        let log = lab.runs().last().unwrap().join("clone/1/check-1-output.log");
        let log = fs::read_to_string(log).unwrap();
        ["third", "shop"].map(|name| log.contains(&format!("Compiling {name} ")))
    };
    assert_eq!(compiled("put one.md 1"), [true, true]);
    assert_eq!(compiled("put two.md 2"), [false, true]);
    let uses_the_cache = "put target/a.txt 1; echo 'const _: &str = include_str!(\"../target/a.txt\");' >>src/lib.rs";
    lab.is_caught_by_the_clone(uses_the_cache, "cargo test");
}

/// In a large suite, to load the other files would take as long as to run them.
#[test]
#[ignore = "needs jest and vitest"]
fn a_red_turn_loads_the_other_test_files_once() {
    for runner in ["jest", "vitest run --globals"] {
        let marks =
            "require('fs').appendFileSync(process.env.LOADS, 'x'); test('other', () => {});";
        let mut lab = Lab::with_toolchains(&[
            (".gitignore", "node_modules/\n"),
            ("a/package.json", "{}"),
            ("a/other.test.js", marks),
            ("b/package.json", "{}"),
            ("b/other.test.js", marks),
            ("b/answer.js", "module.exports = 42;"),
            ("b/answer.test.js", "test('answer', () => expect(require('./answer')).toBe(42));"),
        ]);
        let loads = lab.state.join("loads");
        lab.env.insert("LOADS".into(), loads.display().to_string());
        let check = format!("(cd a && {runner}) && (cd b && {runner})");
        lab.once("put b/answer.js 'module.exports = 41;'", &check).exits(1);
        assert_eq!(lab.read(&loads), "xxxx", "{runner}: each for the base and the work");
        let retry = lab.read(lab.runs()[0].join("agents/02-check-shell/again-1-alone-output.log"));
        assert!(retry.contains("41"), "{retry}");
    }
}
