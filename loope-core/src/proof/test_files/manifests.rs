//! Files such as `Cargo.toml`, which list dependencies and also configure tests and linters.
//!
//! Adding a dependency is ordinary work, but `autotests = false` turns tests off. So a changed
//! manifest counts as a test file only if its test settings have changed. Those of linters and
//! type checkers are among them.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::text::files::{is_in, split, words};
use crate::text::paths::is_within;

/// The kinds of manifest, by how their test settings are found.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Manifest {
    Cargo,
    Pyproject,
    /// `package.json` and its like.
    Json,
    /// `tsconfig.json`, which says how to build as well as what to object to.
    TsConfig,
    SetupCfg,
    Pom,
    /// A program such as `build.gradle`. Its test settings are the statements that mention tests.
    BuildScript,
}

/// What a manifest says about which tests run, and how. Each entry is a text to compare.
#[derive(Default)]
struct TestSettings {
    /// Settings such as pytest's `addopts`, where any change could turn a test off.
    options: Vec<String>,
    /// Entries such as a workspace's members, where only a removal counts as a change.
    list_entries: BTreeSet<String>,
}

const BUILD_SCRIPTS: &str = "build.gradle build.gradle.kts CMakeLists.txt meson.build mix.exs \
    build.zig vite.config.js vite.config.ts vite.config.mjs vite.config.mts";

// These are JSON pointers into the parsed manifest.
const CARGO_OPTIONS: &str = "/test /package/autotests /package/autolib /lib/test /lib/doctest \
    /lib/harness /workspace/default-members /workspace/exclude /profile/test \
    /profile/dev/debug-assertions /profile/dev/overflow-checks /lints /workspace/lints";
const CARGO_LISTS: &str = "/workspace/members /features/default";
const PYPROJECT_OPTIONS: &str = "/tool/pytest /tool/tox /tool/coverage /tool/poe \
    /tool/pdm/scripts /tool/hatch/envs/default/scripts /tool/hatch/envs/test/scripts \
    /project/entry-points/pytest11 /tool/ruff /tool/flake8 /tool/pylint /tool/mypy /tool/pyright \
    /tool/basedpyright /tool/ty /tool/pyrefly /tool/pytype /tool/black /tool/isort /tool/yapf \
    /tool/bandit /tool/pydocstyle /tool/codespell /tool/vulture /tool/deptry /tool/importlinter \
    /tool/interrogate /tool/sqlfluff /tool/hatch/envs/lint/scripts /tool/hatch/envs/types/scripts";
const JSON_OPTIONS: &str = "/jest /mocha /ava /tap /vitest /c8 /nyc /test /tasks/test /eslintConfig \
    /eslintIgnore /prettier /stylelint /xo /standard /knip /lint /fmt /exclude /compilerOptions \
    /tasks/lint /tasks/check";
const JSON_LISTS: &str = "/workspaces";
const TS_OPTIONS: &str = "/extends /exclude";
const TS_LISTS: &str = "/include /files /references";

/// How the names start of the compiler's options that decide what is an error.
const TS_STRICTNESS: &str = "strict alwaysStrict no allow skip suppress check exact \
    useUnknown forceConsistent isolated verbatim erasable";
const SETUP_CFG_TOOLS: &str = "pytest tox testenv coverage nosetests flake mypy pylint isort \
    pycodestyle pydocstyle codespell importlinter";
/// The plugins of Maven and Gradle that lint.
const JVM_LINTERS: &str = "checkstyle spotbugs pmd spotless detekt ktlint lint";

/// The names of XML elements.
const POM_OPTIONS: &str = "skipTests skipITs maven.test.skip maven.test.skip.exec test groups \
    maven.test.failure.ignore testFailureIgnore excludedGroups testSourceDirectory testExcludes \
    checkstyle.skip spotbugs.skip pmd.skip spotless.check.skip failOnWarning failOnViolation";

impl Manifest {
    pub(crate) fn of(path: &str) -> Option<Self> {
        let (_, name) = split(path);
        match name {
            "Cargo.toml" => Some(Self::Cargo),
            "pyproject.toml" => Some(Self::Pyproject),
            "package.json" | "composer.json" | "deno.json" => Some(Self::Json),
            "setup.cfg" => Some(Self::SetupCfg),
            "pom.xml" => Some(Self::Pom),
            _ if is_a_tsconfig(name) => Some(Self::TsConfig),
            _ if is_in(name, BUILD_SCRIPTS) => Some(Self::BuildScript),
            _ => None,
        }
    }

    /// Whether the test settings differ between two texts of this manifest. If either cannot be
    /// parsed, they are taken to differ. `scripts` names the package scripts that the checks run.
    pub(crate) fn tests_differ(
        self,
        before: &str,
        after: &str,
        scripts: &BTreeSet<String>,
    ) -> bool {
        let Some(before) = self.test_settings(before, scripts) else { return true };
        let Some(after) = self.test_settings(after, scripts) else { return true };
        before.options != after.options || !before.list_entries.is_subset(&after.list_entries)
    }

    /// The manifest `after`, with the test settings of `before`. So the original tests keep a
    /// dependency that the work has added. `None` unless those settings are whole `[sections]`.
    pub(crate) fn with_original_tests(self, before: &str, after: &str) -> Option<String> {
        let is_about_tests = |section: &&str| self.is_about_tests(section);
        let mut original: String = sections(before).into_iter().filter(is_about_tests).collect();
        if !original.is_empty() && !original.ends_with('\n') {
            original.push('\n');
        }
        let mut text = String::new();
        for section in sections(after) {
            if self.is_about_tests(section) {
                text += &std::mem::take(&mut original);
            } else {
                text += section;
            }
        }
        if !original.is_empty() {
            text += &format!("\n{original}");
        }
        let has_sections = matches!(self, Self::Cargo | Self::Pyproject | Self::SetupCfg);
        (has_sections && !self.tests_differ(before, &text, &BTreeSet::new())).then_some(text)
    }

    /// Whether a section, such as `[tool.ruff.lint]` and its lines, has only test settings.
    fn is_about_tests(self, section: &str) -> bool {
        let Some(header) = section.strip_prefix('[') else { return false };
        let name = header.trim_start_matches('[').split(']').next().unwrap_or_default();
        let pointer = format!("/{}", name.trim().replace('.', "/"));
        let is_among = |all: &str| all.split_whitespace().any(|it| is_within(&pointer, it));
        match self {
            Self::Cargo => is_among(CARGO_OPTIONS),
            Self::Pyproject => is_among(PYPROJECT_OPTIONS),
            Self::SetupCfg => has_word(name, SETUP_CFG_TOOLS),
            _ => false,
        }
    }

    /// `None` if `text` cannot be parsed.
    fn test_settings(self, text: &str, scripts: &BTreeSet<String>) -> Option<TestSettings> {
        let text = text.trim_start_matches('\u{feff}');
        if text.trim().is_empty() {
            return Some(TestSettings::default());
        }
        Some(match self {
            Self::Cargo => cargo(&toml::from_str(text).ok()?),
            Self::Pyproject => pyproject(&toml::from_str(text).ok()?),
            Self::Json => package_json(&serde_json::from_str(text).ok()?, scripts),
            Self::TsConfig => tsconfig(&json5::from_str(text).ok()?),
            Self::SetupCfg => setup_cfg(text),
            Self::Pom => pom(text),
            Self::BuildScript => build_script(text),
        })
    }
}

/// `tsconfig.json`, `tsconfig.build.json` or `jsconfig.json`.
fn is_a_tsconfig(name: &str) -> bool {
    name.ends_with(".json") && (name.starts_with("tsconfig.") || name.starts_with("jsconfig."))
}

/// `text`, cut before each line that starts with `[`.
fn sections(text: &str) -> Vec<&str> {
    let mut sections = Vec::new();
    let mut start = 0;
    for (line_end, _) in text.match_indices("\n[") {
        sections.push(&text[start..=line_end]);
        start = line_end + 1;
    }
    sections.push(&text[start..]);
    sections
}

/// A new alias in `paths`, or a newer `target`, is ordinary work.
fn tsconfig(config: &Value) -> TestSettings {
    let mut options = values_at(config, TS_OPTIONS);
    for (name, value) in config["compilerOptions"].as_object().into_iter().flatten() {
        if TS_STRICTNESS.split_whitespace().any(|start| name.starts_with(start)) {
            options.push(format!("{name} {value}"));
        }
    }
    // Without these lists every file is checked, so to add one is to leave files out.
    if config.get("include").is_some() || config.get("files").is_some() {
        options.push("lists its files".into());
    }
    TestSettings { options, list_entries: list_entries_at(config, TS_LISTS) }
}

fn cargo(manifest: &Value) -> TestSettings {
    let mut options = values_at(manifest, CARGO_OPTIONS);
    for binary in manifest["bin"].as_array().into_iter().flatten() {
        if binary["test"] == false || binary["harness"] == false {
            options.push(binary.to_string());
        }
    }
    TestSettings { options, list_entries: list_entries_at(manifest, CARGO_LISTS) }
}

fn pyproject(manifest: &Value) -> TestSettings {
    TestSettings { options: values_at(manifest, PYPROJECT_OPTIONS), ..TestSettings::default() }
}

fn package_json(manifest: &Value, run_by_checks: &BTreeSet<String>) -> TestSettings {
    let mut options = values_at(manifest, JSON_OPTIONS);
    for (name, script) in manifest["scripts"].as_object().into_iter().flatten() {
        // `pnpm -r test` runs the test script of every package, although the check names none of
        // them. So those scripts always count.
        if run_by_checks.contains(name) || is_in(name, "pretest test posttest") {
            options.push(format!("{name} {script}"));
        }
    }
    TestSettings { options, list_entries: list_entries_at(manifest, JSON_LISTS) }
}

/// The value at each of the `pointers` that `manifest` has, labelled with its pointer.
fn values_at(manifest: &Value, pointers: &str) -> Vec<String> {
    pointers
        .split_whitespace()
        .filter_map(|pointer| manifest.pointer(pointer).map(|value| format!("{pointer} {value}")))
        .collect()
}

/// Each entry of the lists at `pointers`, labelled with its list's pointer.
fn list_entries_at(manifest: &Value, pointers: &str) -> BTreeSet<String> {
    let mut entries = BTreeSet::new();
    for pointer in pointers.split_whitespace() {
        if let Some(Value::Array(list)) = manifest.pointer(pointer) {
            entries.extend(list.iter().map(|entry| format!("{pointer} {entry}")));
        }
    }
    entries
}

/// The lines of sections such as `[tool:pytest]`.
fn setup_cfg(text: &str) -> TestSettings {
    let mut options = Vec::new();
    let mut is_in_test_section = false;
    for line in text.lines().map(str::trim) {
        if let Some(section) = line.strip_prefix('[') {
            is_in_test_section = has_word(section, SETUP_CFG_TOOLS);
        }
        let is_blank_or_comment = line.is_empty() || line.starts_with(['#', ';']);
        if is_in_test_section && !is_blank_or_comment {
            options.push(line.to_owned());
        }
    }
    TestSettings { options, ..TestSettings::default() }
}

/// Maven's test properties, the plugins that run tests or lint, and the list of modules.
fn pom(text: &str) -> TestSettings {
    let xml = without_comments_or_whitespace(text);
    let mut options = Vec::new();
    for name in POM_OPTIONS.split_whitespace() {
        options.extend(elements_named(name, &xml));
    }
    for plugin in elements_named("plugin", &xml) {
        if has_word(&plugin, "surefire failsafe") || has_word(&plugin, JVM_LINTERS) {
            options.push(plugin);
        }
    }
    TestSettings { options, list_entries: elements_named("module", &xml).into_iter().collect() }
}

fn without_comments_or_whitespace(xml: &str) -> String {
    xml.split("<!--")
        .map(|part| part.split_once("-->").map_or(part, |(_comment, after)| after))
        .flat_map(str::split_whitespace)
        .collect()
}

/// Each `<name>` element, as its opening tag and its content.
fn elements_named(name: &str, xml: &str) -> Vec<String> {
    let opening = format!("<{name}>");
    let closing = format!("</{name}>");
    xml.split(&opening)
        .skip(1)
        .filter_map(|rest| rest.split(&closing).next())
        .map(|content| format!("{opening}{content}"))
        .collect()
}

/// Each line that configures tests. If it opens a bracket, as `test {` does, the lines up to the
/// closing bracket count too.
fn build_script(text: &str) -> TestSettings {
    let mut options = Vec::new();
    let mut open_brackets = 0;
    for line in text.lines().map(str::trim) {
        let is_blank_or_comment = line.is_empty() || line.starts_with(['#', '/']);
        if !is_blank_or_comment && (open_brackets > 0 || configures_tests(line)) {
            open_brackets += line.matches(['(', '{', '[']).count();
            open_brackets = open_brackets.saturating_sub(line.matches([')', '}', ']']).count());
            options.push(line.to_owned());
        }
    }
    TestSettings { options, ..TestSettings::default() }
}

/// Whether a line mentions tests or a linter, other than to declare a dependency as
/// `testImplementation` and `testRuntimeOnly` do.
fn configures_tests(line: &str) -> bool {
    let is_about_checks =
        has_word(line, "test tests testing werror") || has_word(line, JVM_LINTERS);
    is_about_checks && !has_word(line, "implementation only api processor")
}

fn has_word(text: &str, wanted: &str) -> bool {
    words(text).iter().any(|word| is_in(word, wanted))
}
