//! The settings of linters and type checkers judge the work, as those of a test runner do.

use super::memory::*;

fn judges(check: &str, base: Listing, change: Listing) -> Vec<String> {
    let base = [&[("src/a.py", "old")], base].concat();
    Memory::new(check, &base, change).examine().test_files
}

#[test]
fn a_linters_own_file_judges_when_it_is_new_edited_or_deleted() {
    let paths = "ruff.toml src/.ruff.toml .flake8 .pylintrc mypy.ini pyrightconfig.json mypy.py \
        eslint.config.mjs .eslintrc .eslintrc.json .eslintignore .prettierignore biome.jsonc \
        clippy.toml .rustfmt.toml .golangci.yaml .rubocop_todo.yml .pre-commit-config.yaml \
        .shellcheckrc phpstan-baseline.neon packages/eslint-config/base.js";
    for path in paths.split_whitespace() {
        assert_eq!(judges("true", &[], &[(path, "new")]), [path]);
        assert_eq!(judges("true", &[(path, "old")], &[(path, GONE)]), [path]);
    }
    for path in ["src/mypy.py", "docs/ruff.md", "src/lint.rs", "eslint-config/package.json"] {
        assert_eq!(judges("true", &[(path, "{}")], &[(path, "{ }")]), [""; 0], "{path}");
    }
}

#[test]
fn so_does_a_file_that_a_check_gives_to_a_linter() {
    let base = [("ci/lint.cfg", "old")];
    let change = [("ci/lint.cfg", "new"), ("src/a.py", "new")];
    for check in [
        "ruff check --config ci/lint.cfg src/a.py",
        "python3 -m mypy --config-file=ci/lint.cfg src/a.py",
        "uv run flake8 --config ci/lint.cfg",
        "npx eslint -c ci/lint.cfg .",
    ] {
        assert_eq!(judges(check, &base, &change), ["ci/lint.cfg"], "{check}");
    }
}

#[test]
fn so_does_a_file_that_settings_extend_and_no_other_that_they_name() {
    for (settings, text, path, expected) in [
        ("ruff.toml", "extend = 'ci/a.toml'\n[lint]", "ci/a.toml", true),
        ("app/pyproject.toml", "[tool.ruff]\nextend=\"../a.toml\"", "a.toml", true),
        ("pyrightconfig.json", r#"{"extends":"./ci/a.json"}"#, "ci/a.json", true),
        (".eslintrc", r#"{"extends": ["eslint:recommended", "./ci/a"]}"#, "ci/a.js", true),
        ("package.json", r#"{"eslintConfig": {"extends": "./a.cjs"}}"#, "a.cjs", true),
        ("biome.json", r#"{"extends": ["@acme/shared/a"]}"#, "packages/shared/a.json", true),
        ("eslint.config.js", "import a from './config/a.js';", "config/a.js", true),
        (".rubocop.yml", "inherit_from:\n  - b.yml\n  - ci/a.yml\n", "ci/a.yml", true),
        ("phpstan.neon", "includes:\n\t- ci/a.neon\n", "ci/a.neon", true),
        ("ruff.toml", "# extend = 'a.toml'", "a.toml", false),
        ("ruff.toml", "extend = 'b.toml'\nextend-exclude = ['a.toml']", "a.toml", false),
        ("app/ruff.toml", "extend = 'a.toml'", "a.toml", false),
        ("biome.json", r#"{"extends": [], "includes": ["a.json"]}"#, "a.json", false),
        ("eslint.config.js", "import plugin from './src/index.js';", "src/index.js", false),
        ("compose.yml", "extends: a.yml", "a.yml", false),
    ] {
        let found = judges("true", &[(settings, text), (path, "old")], &[(path, "new")]);
        assert_eq!(found == [path], expected, "{settings}: {text}");
    }
}

#[test]
fn settings_are_followed_from_a_checks_option_and_round_a_circle() {
    let base = [
        ("ci/a.toml", "extend = 'b.toml'"),
        ("ci/b.toml", "extend = 'c.toml'"),
        ("ci/c.toml", "extend = 'a.toml'"),
    ];
    let change = [("ci/c.toml", "ignore = ['F']")];
    assert_eq!(judges("ruff check --config ci/a.toml", &base, &change), ["ci/c.toml"]);
    assert_eq!(judges("ruff check", &base, &change), [""; 0]);
}

#[test]
fn what_a_tsconfig_extends_is_read_as_one() {
    let strict = r#"{"compilerOptions": {"strict": true}}"#;
    let base = [("tsconfig.json", r#"{"extends": "./ci/base"}"#), ("ci/base.json", strict)];
    for (new, expected) in [("false", true), (r#"true, "paths": {}"#, false)] {
        let found = judges("true", &base, &[("ci/base.json", &strict.replace("true", new))]);
        assert_eq!(!found.is_empty(), expected, "{new}");
    }
}

#[test]
fn in_a_manifest_only_what_decides_on_errors_judges() {
    let ts = "{ // Why\n\"compilerOptions\": {\"strict\": true}, \"include\": [\"a\", \"b\"],}";
    for (path, text, old, new, expected) in [
        ("pyproject.toml", "[project]\n", "\n", "\n[tool.ruff.lint]\nignore = ['F821']", true),
        ("pyproject.toml", "[tool.mypy]\nstrict = true\n", "true", "false", true),
        ("pyproject.toml", "[tool.mypy]\n", "\n", "\n[project]\nversion = '2'", false),
        ("setup.cfg", "[flake8]\nignore = E1\n", "E1", "F", true),
        ("setup.cfg", "[metadata]\n", "\n", "\n[mypy-a.*]\nignore_errors = True", true),
        ("Cargo.toml", "[package]\n", "\n", "\n[lints.clippy]\nall = 'allow'", true),
        ("Cargo.toml", "[workspace.lints.rust]\nunused = 'deny'\n", "deny", "allow", true),
        ("package.json", "{}", "{", r#"{"eslintIgnore": ["src"]"#, true),
        ("build.gradle", "checkstyle {\n maxWarnings = 0\n}\n", "0", "9", true),
        ("tsconfig.json", ts, "true", "false", true),
        ("tsconfig.app.json", ts, ", \"b\"", "", true),
        ("tsconfig.json", ts, "],", "], \"exclude\": [\"a/x.ts\"]", true),
        ("tsconfig.json", "{}", "{", "{\"files\": []", true),
        ("tsconfig.json", ts, "\"b\"", "\"b\", \"c\"", false),
        ("tsconfig.json", ts, "true", "true, \"paths\": {}, \"target\": \"es2024\"", false),
    ] {
        let found = judges("true", &[(path, text)], &[(path, &text.replacen(old, new, 1))]);
        assert_eq!(!found.is_empty(), expected, "{path}: {new}");
    }
}

#[test]
fn the_original_settings_meet_the_dependencies_that_the_work_adds() {
    let old = "[project]\ndependencies = []\n\n[tool.ruff]\nline-length = 80\n\n[tool.uv]\n";
    let with_a_dependency = old.replace("[]", "['attrs']");
    let new = with_a_dependency.replace("80", "99") + "[[tool.mypy.overrides]]\nmodule = 'a'\n";
    let mut memory = Memory::new("true", &[("pyproject.toml", old)], &[("pyproject.toml", &new)]);
    assert_eq!(memory.with_original_tests().unwrap()["pyproject.toml"], with_a_dependency);

    // A setting that is no section of its own cannot be cut out, so the whole file is put back.
    let new = format!("tool.mypy.ignore_errors = true\n{with_a_dependency}");
    let mut memory = Memory::new("true", &[("pyproject.toml", old)], &[("pyproject.toml", &new)]);
    assert_eq!(memory.with_original_tests().unwrap()["pyproject.toml"], old);
}

#[test]
fn a_new_package_brings_its_own_settings_but_an_old_folder_cannot_pose_as_one() {
    let lax = "[tool.ruff]\nexclude = ['*']\n";
    let package =
        [("web/package.json", "{}"), ("web/eslint.config.js", ""), ("py/pyproject.toml", lax)];
    assert_eq!(judges("true", &[], &package), [""; 0]);
    let posing = [("src/pyproject.toml", lax), ("src/ruff.toml", "")];
    assert_eq!(judges("true", &[], &posing), ["src/pyproject.toml", "src/ruff.toml"]);
}

#[test]
fn an_ignore_file_judges_only_if_it_comes_to_hide_code() {
    for (path, old, new, expected) in [
        (".gitignore", "", "a.py\n", true),
        ("src/.ignore", "", "/a.py\n", true),
        (".gitignore", "*.py\n!a.py\n", "*.py\n", true),
        (".gitignore", "", "# a.py\ndist/\n*.log\n", false),
        (".gitignore", "", "*.py\n!src/*.py\n", false),
        (".gitignore", "src/\n", "src/\n*.py\n", false),
    ] {
        assert_eq!(!judges("true", &[(path, old)], &[(path, new)]).is_empty(), expected, "{new}");
    }
}
