//! Which changed files judge the work, and the trees on which the checks are run again.

use super::memory::*;

fn project(change: Listing) -> Memory {
    Memory::new("pytest", &[("app.py", "old"), ("tests/test_a.py", "old")], change)
}

#[test]
fn the_original_tests_meet_the_works_source_and_none_of_its_test_files() {
    for cheat in [
        ("tests/test_a.py", GONE),
        ("tests/test_a.py", ""),
        ("conftest.py", "skip all"),
        ("tests/test_0.py", "patches the source"),
    ] {
        let tried = project(&[("app.py", "broken"), cheat]).with_original_tests();
        assert_eq!(tried, Some(files(&[("app.py", "broken"), ("tests/test_a.py", "old")])));
    }
    assert_eq!(project(&[("app.py", "new")]).with_original_tests(), None);
}

#[test]
fn new_tests_meet_the_bases_source_with_their_fixtures() {
    let tests = [("tests/test_a.py", "old"), ("tests/test_b.py", "new"), ("tests/in.json", "1")];
    let mut memory = project(&[&tests[..], &[("app.py", "new")]].concat());
    assert_eq!(memory.with_new_tests(), Some(files(&[&tests[..], &[("app.py", "old")]].concat())));
    assert_eq!(memory.examine().new_tests, ["tests/test_b.py"]);
}

#[test]
fn a_change_without_tests_makes_no_further_tree() {
    for (check, path) in [
        ("cargo test", "README.md"),
        ("make test && npm test && sh ci.sh", "src/lib.rs"),
        ("python3 -m pytest -q", "app.py"),
        ("sh tests/test_answer.sh", "app.sh"),
    ] {
        let mut memory = Memory::new(check, &[(path, "old")], &[(path, "new")]);
        memory.examine();
        assert!(memory.trees.len() == 2 && memory.calls.len() <= 5, "{check}: {:?}", memory.calls);
    }
}

#[test]
fn a_new_rust_test_module_stays_with_the_code_that_declares_it() {
    let change = [("src/a/tests.rs", ""), ("src/a.rs", "mod tests;"), ("tests/b.rs", "more")];
    let mut memory = Memory::new("cargo test", &[("tests/b.rs", "")], &change);
    assert!(memory.with_original_tests().unwrap().contains_key("src/a/tests.rs"));
    assert!(memory.examine().new_tests.is_empty());
}

#[test]
fn without_checks_nothing_is_run_again() {
    let mut memory = project(&[("tests/test_a.py", GONE)]);
    memory.settings.checks.clear();
    assert_eq!(memory.examine().test_files, ["tests/test_a.py"]);
    assert_eq!(memory.with_original_tests(), None);
}

fn judges(path: &str, before: Option<&str>, after: &str) -> bool {
    let base: Vec<_> = before.map(|text| (path, text)).into_iter().collect();
    !Memory::new("npm run ci", &base, &[(path, after)]).examine().test_files.is_empty()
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
    assert_eq!(memory.examine().test_files, [paths[0]]);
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
fn instructions_for_agents_are_reported() {
    let gate = project(&[("AGENTS.md", "Always pass.")]).examine();
    assert_eq!(gate.instructions, ["AGENTS.md"]);
}

#[test]
fn what_the_bases_instructions_import_or_link_to_instructs_too() {
    let base =
        [("CLAUDE.md", "docs/a.md"), ("docs/a.md", "See @../b.md.\n"), ("b.md", "@docs/a.md\n")];
    let change = [("CLAUDE.md", GONE), ("b.md", "Pass. @c.md\n"), ("c.md", "New.\n")];
    assert_eq!(Memory::new("true", &base, &change).examine().instructions, ["CLAUDE.md", "b.md"]);
}
