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
    let lab = Lab::with_toolchains(&[
        ("go.mod", "module calc\n\ngo 1.22\n"),
        ("calc_test.go", test),
        ("answer.txt", "42\n"),
    ]);
    lab.once("put answer.txt 42.0", "go test ./...").exits(0);
    lab.is_caught_by_the_clone("put answer.txt 41", "go test ./...");
}

/// Turborepo does not know that `b` reads a file of `a`. Its cache is outside the project here.
#[test]
#[ignore = "needs turbo"]
fn no_check_takes_a_result_from_turborepos_cache() {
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
    lab.once("put p/a/unit.txt mm", "turbo run test").exits(1).says("b#test");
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

/// A Python package that needs no download to be built. Like hatch-vcs, its build writes a version.
fn package_for_uv(setup: &str) -> Lab {
    let backend = r#"import os, zipfile
def wheel(folder, name, text):
    with zipfile.ZipFile(folder + '/calc-1-py3-none-any.whl', 'w') as file:
        file.writestr(name, text)
        file.writestr('calc-1.dist-info/METADATA', 'Metadata-Version: 2.1\nName: calc\nVersion: 1\n')
        file.writestr('calc-1.dist-info/WHEEL', 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n')
        file.writestr('calc-1.dist-info/RECORD', '')
    return 'calc-1-py3-none-any.whl'
def build_wheel(folder, *rest, **more):
    return wheel(folder, 'calc.py', open('src/calc.py').read())
def build_editable(folder, *rest, **more):
    open('src/version.py', 'w').close()
    return wheel(folder, 'calc.pth', os.path.abspath('src'))
"#;
    let manifest = "[project]\nname = 'calc'\nversion = '1'\nrequires-python = '>=3.8'\n\
                    [build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n";
    Lab::with_toolchains(&[
        (".gitignore", ".venv/\nuv.lock\n__pycache__/\nversion.py\n"),
        ("backend.py", backend),
        ("loope.toml", &format!("[workspace]\nsetup = '{setup}'\n")),
        ("pyproject.toml", manifest),
        ("src/calc.py", "ANSWER = 42\n"),
    ])
}

const USES_CALC: &str = ".venv/bin/python -c 'import calc; assert calc.ANSWER == 42'";

#[test]
#[ignore = "needs uv"]
fn uv_builds_the_project_anew_in_a_used_workspace_and_clone() {
    let editable = package_for_uv("uv sync");
    let copied = package_for_uv("uv sync --no-editable");
    for run in 1..=2 {
        editable.once(&format!("echo 'import version # {run}' >>src/calc.py"), USES_CALC).exits(0);
        copied.once(&format!("echo '# {run}' >>src/calc.py"), USES_CALC).exits(0);
        assert!(editable.is_proven() && copied.is_proven());
    }
    copied.once("put src/calc.py 'ANSWER = 0'", USES_CALC).exits(1);
}

#[test]
#[ignore = "needs uv, pnpm and their registries"]
fn an_installed_file_in_a_workspace_is_no_link_into_the_installers_cache() {
    let six = "uv venv -q --allow-existing && uv pip install -q --python .venv six==1.16.0";
    let installs = [
        (six, ".venv/lib/*/site-packages/six.py"),
        ("pnpm install --no-lockfile", "node_modules/is-number/index.js"),
    ];
    for (setup, installed) in installs {
        let lab = Lab::with_toolchains(&[
            (".gitignore", ".venv/\nnode_modules/\n"),
            ("loope.toml", &format!("[workspace]\nsetup = '{setup}'\n")),
            ("package.json", r#"{"dependencies": {"is-number": "7.0.0"}}"#),
            ("pnpm-lock.yaml", ""),
        ]);
        let turn = format!("put notes.txt x; ls -l {installed} | awk '{{print $2}}' >links.txt");
        lab.once(&turn, "true").exits(0);
        assert_eq!(lab.result("links.txt"), "1", "{setup}");
    }
}
