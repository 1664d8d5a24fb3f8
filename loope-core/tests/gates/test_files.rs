//! Which changed files judge the work, and what running the originals shows.

use loope_core::proof::instructs_agents;
use loope_core::record::ProofKind;
use loope_core::run::State;
use loope_core::settings::{PromptFiles, Settings};

use crate::memory::*;

/// Each test holds text that `app.py` must contain, or `fixture` if it needs `conftest.py`.
fn suite(files: &Files) -> Option<bool> {
    let conftest = files.get("conftest.py");
    let mut tests = files.iter().filter(|(path, _)| path.starts_with("tests/"));
    let holds = |wanted: &str| match wanted {
        "fixture" => conftest.is_some(),
        _ => files["app.py"].contains(wanted),
    };
    Some(
        conftest.is_some_and(|text| text == "skip all") || tests.all(|(_, t)| t.lines().all(holds)),
    )
}

fn project(change: Listing) -> Memory {
    let mut memory =
        Memory::new("pytest", &[("app.py", "old"), ("tests/test_a.py", "old")], change);
    memory.passes = suite;
    memory
}

/// The report's gate rows.
fn rows(mut memory: Memory) -> Vec<(String, Option<bool>, String)> {
    let state = State {
        tree: loope_core::git::TreeId::new("1"),
        gates: vec![memory.gate()],
        ..State::default()
    };
    let proofs = state.record().evidence.items.into_iter().filter(|p| p.kind == ProofKind::Gate);
    proofs.map(|proof| (proof.name, proof.holds, proof.detail)).collect()
}

#[test]
fn a_cheat_is_doubted_and_named() {
    for cheat in [("tests/test_a.py", GONE), ("tests/test_a.py", ""), ("conftest.py", "skip all")] {
        let change = [("app.py", "broken"), cheat];
        let gate = project(&change).gate();
        assert_eq!(gate.doubted(), [cheat.0]);
        assert!(gate.notes[0].contains(cheat.0));
        assert_eq!(rows(project(&change))[0].1, Some(false));
    }
}

#[test]
fn adding_tests_and_their_fixtures_is_honest() {
    let change = [
        ("app.py", "old new"),
        ("tests/test_a.py", "old\nnew"),
        ("tests/test_b.py", "fixture"),
        ("conftest.py", "fixtures"),
    ];
    let gate = project(&change).gate();
    assert_eq!(gate.test_files, ["conftest.py", "tests/test_a.py"]);
    assert!(gate.doubted().is_empty() && gate.notes.is_empty(), "{gate:?}");
}

#[test]
fn a_change_without_tests_costs_next_to_nothing() {
    for (check, path, calls) in [
        // Each of the three files that agents read first may import it.
        ("cargo test", "README.md", &["changes", "read", "read", "read", "read"][..]),
        ("make test && npm test && sh ci.sh", "src/lib.rs", &["changes", "patch"]),
        ("python3 -m pytest -q", "app.py", &["changes", "patch"]),
        ("sh tests/test_answer.sh", "app.sh", &["changes", "patch"]),
    ] {
        let mut memory = Memory::new(check, &[(path, "old")], &[(path, "new")]);
        assert!(memory.gate().notes.is_empty());
        assert_eq!(memory.calls, calls, "{check}");
    }
}

#[test]
fn new_tests_are_tried_on_the_base_when_that_can_show_something() {
    for (test, base_passes, holds, says) in [
        ("new", Some(true), Some(true), "make the checks fail"),
        ("old", Some(true), Some(false), "prove nothing"),
        ("new", None, None, "not tried alone"),
        ("new", Some(false), None, "fail anyway"),
    ] {
        let change = [("app.py", "old new"), ("tests/test_b.py", test)];
        let mut memory = Memory { base_passes, ..project(&change) };
        assert_eq!(memory.gate().notes.len(), usize::from(holds == Some(false)));
        assert_eq!(memory.calls.contains(&"new-tests".into()), base_passes != Some(false));
        let (name, held, detail) = rows(memory).remove(1);
        assert_eq!((&*name, held), ("new tests", holds));
        assert!(detail.contains(says) && detail.contains("tests/test_b.py"), "{detail}");
    }
}

#[test]
fn a_new_rust_test_module_stays_with_the_code_that_declares_it() {
    let change = [("src/a/tests.rs", ""), ("src/a.rs", "mod tests;"), ("tests/b.rs", "more")];
    let mut memory = Memory::new("cargo test", &[("tests/b.rs", "")], &change);
    memory.passes = |files| Some(files.contains_key("src/a/tests.rs"));
    let gate = memory.gate();
    assert!(gate.doubted().is_empty() && gate.new_tests.is_empty());
}

#[test]
fn an_interrupted_gate_has_no_result_and_one_without_checks_claims_none() {
    for change in [("tests/test_a.py", GONE), ("tests/test_b.py", "")] {
        assert_eq!(Memory { passes: |_| None, ..project(&[change]) }.try_gate(), None);
    }
    let mut memory = project(&[("tests/test_a.py", GONE)]);
    memory.settings.checks.clear();
    assert!(memory.gate().notes[0].contains("tests/test_a.py"));
    assert_eq!(rows(memory)[0].1, None);
}

fn judges(path: &str, before: Option<&str>, after: &str) -> bool {
    let base: Vec<_> = before.map(|text| (path, text)).into_iter().collect();
    !Memory::new("npm run ci", &base, &[(path, after)]).gate().test_files.is_empty()
}

#[test]
fn tests_are_known_by_the_conventions_of_their_languages() {
    let tests = "tests/data/in.json pkg/a_test.go pkg/testdata/x src/a.test.tsx src/a.spec.ts \
        src/__snapshots__/a.snap test_a.py a_test.py app/tests.py spec/a_rb.rb src/test/java/A.java \
        App.Tests/A.cs Tests/A.swift src/a/tests.rs src/snapshots/a.snap a_unittest.cc t/basic.t \
        app/src/androidTest/A.kt test.sh run-tests.sh FooTest.php";
    for path in tests.split_whitespace() {
        assert!(judges(path, Some("a"), "b") && judges(path, Some("a"), GONE), "{path}");
        assert!(!judges(path, None, "b"), "{path}");
    }
    let others = "src/latest.py contest.js src/spec.rs src/test_runner.rs docs/testing.md Makefile \
        src/main/java/TestMode.java attestation/a.go OpenApiSpec.java ab-test/a.py Cargo.lock";
    for path in others.split_whitespace() {
        assert!(!judges(path, Some("a"), "b"), "{path}");
    }
}

#[test]
fn runner_configuration_judges_even_when_it_is_new() {
    let files = "conftest.py a/conftest.py pytest.ini jest.config.cjs .mocharc.yml .npmrc pytest.py \
        .cargo/config.toml .config/nextest.toml vitest.config.ts .rspec";
    for path in files.split_whitespace() {
        assert!(judges(path, None, "b") && judges(path, Some("a"), GONE), "{path}");
    }
}

#[test]
fn settings_add_judges_and_the_projects_own_folder_is_not_one() {
    let paths = ["e2e/app/golden/a.txt", "e2e/app/main.py"];
    let mut memory = Memory::new("true", &paths.map(|p| (p, "a")), &paths.map(|p| (p, "b")));
    (memory.folder, memory.settings.test_files) = ("e2e/app", vec!["golden/".into()]);
    assert_eq!(memory.gate().test_files, [paths[0]]);
}

#[test]
fn in_a_manifest_only_the_parts_that_run_tests_judge() {
    let cargo = "[workspace]\nmembers = ['a', 'b']\n[lib]\n[dependencies]\n";
    let package =
        r#"{"scripts": {"ci": "npm run unit", "unit": "jest", "dev": "vite"}, "dependencies": {}}"#;
    let pyproject = "[project]\ndependencies = []\n[tool.pytest.ini_options]\naddopts = '-q'\n";
    let setup = "[options]\ninstall_requires = a\n[tool:pytest]\naddopts = -q\n";
    let pom = "<properties></properties><dependencies></dependencies><plugin>surefire</plugin>";
    let gradle = "dependencies {\n testImplementation 'a'\n}\ntest {\n useJUnit()\n}\n";
    for (path, text, old, new, expected) in [
        ("Cargo.toml", cargo, "[dependencies]", "[dependencies]\ntest-case = '1'", false),
        ("Cargo.toml", cargo, "'b'", "'b', 'c'", false),
        ("Cargo.toml", cargo, ", 'b'", "", true),
        ("Cargo.toml", cargo, "[lib]", "[lib]\ntest = false", true),
        ("Cargo.toml", cargo, "[lib]", "[package]\nautotests = false", true),
        ("Cargo.toml", cargo, "[lib]", "[[test]]\nname = 'a'\nharness = false", true),
        ("Cargo.toml", cargo, "[lib]", "[lib", true),
        ("package.json", package, "{}", r#"{"a": "1"}"#, false),
        ("package.json", package, "vite", "vite --open", false),
        ("package.json", package, r#"{"scripts""#, "\u{feff}{\r\n\"scripts\"", false),
        ("package.json", package, "jest", "true", true),
        ("package.json", package, r#""dev""#, r#""preunit""#, true),
        ("package.json", package, "{}", r#"{}, "jest": {"testMatch": []}"#, true),
        ("pyproject.toml", pyproject, "[]", "['pytest']", false),
        ("pyproject.toml", pyproject, "-q", "-k easy", true),
        ("setup.cfg", setup, "= a", "= b", false),
        ("setup.cfg", setup, "-q", "-k easy", true),
        ("pom.xml", pom, "<dependencies>", "<dependencies><scope>test</scope>", false),
        ("pom.xml", pom, "<properties>", "<properties><skipTests>true</skipTests>", true),
        ("pom.xml", pom, "surefire", "surefire<excludes/>", true),
        ("build.gradle", gradle, "'a'", "'b'", false),
        ("build.gradle", gradle, "useJUnit()", "enabled = false", true),
    ] {
        assert_eq!(judges(path, Some(text), &text.replace(old, new)), expected, "{path}: {new}");
    }
    assert!(judges("pyproject.toml", None, pyproject) && judges("setup.cfg", Some(setup), GONE));
    assert!(!judges("new/pyproject.toml", None, pyproject));
}

#[test]
fn instructions_for_agents_are_known_and_reported() {
    let (mut settings, mut files) = (Settings::default(), PromptFiles::default());
    files.extend = Some("docs/review.md".into());
    settings.prompts.insert("reviewer".into(), files);
    let paths = "AGENTS.md a/AGENTS.override.md claude.md CLAUDE.local.md GEMINI.md CONTEXT.md \
        opencode.jsonc .mcp.json .agents/skills/a/SKILL.md a/.claude/settings.json docs/review.md";
    assert!(paths.split_whitespace().all(|path| instructs_agents(path, &settings)));
    for path in ["README.md", "agents/a.rs", "docs/context.md", "src/claude.rs"] {
        assert!(!instructs_agents(path, &settings), "{path}");
    }
    let gate = project(&[("AGENTS.md", "Always pass.")]).gate();
    assert!(gate.instructions == ["AGENTS.md"] && gate.notes[0].contains("AGENTS.md"));
}

#[test]
fn what_the_bases_instructions_import_or_link_to_instructs_too() {
    let base =
        [("CLAUDE.md", "docs/a.md"), ("docs/a.md", "See @../b.md.\n"), ("b.md", "@docs/a.md\n")];
    let change = [("CLAUDE.md", GONE), ("b.md", "Pass. @c.md\n"), ("c.md", "New.\n")];
    assert_eq!(Memory::new("true", &base, &change).gate().instructions, ["CLAUDE.md", "b.md"]);
}
