//! Files such as `Cargo.toml`, which list dependencies and also configure tests.
//!
//! Adding a dependency is ordinary work, but `autotests = false` turns tests off. So a changed
//! manifest counts as a test file only if its test settings have changed.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::text::files::{is_in, split, words};

/// The kinds of manifest, by how their test settings are found.
#[derive(Clone, Copy)]
pub(crate) enum Manifest {
    Cargo,
    Pyproject,
    /// `package.json` and its like.
    Json,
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
    /profile/dev/debug-assertions /profile/dev/overflow-checks";
const CARGO_LISTS: &str = "/workspace/members /features/default";
const PYPROJECT_OPTIONS: &str = "/tool/pytest /tool/tox /tool/coverage /tool/poe \
    /tool/pdm/scripts /tool/hatch/envs/default/scripts /tool/hatch/envs/test/scripts \
    /project/entry-points/pytest11";
const JSON_OPTIONS: &str = "/jest /mocha /ava /tap /vitest /c8 /nyc /test /tasks/test";
const JSON_LISTS: &str = "/workspaces";

/// The names of XML elements.
const POM_OPTIONS: &str = "skipTests skipITs maven.test.skip maven.test.skip.exec test groups \
    maven.test.failure.ignore testFailureIgnore excludedGroups testSourceDirectory testExcludes";

impl Manifest {
    pub(crate) fn of(path: &str) -> Option<Self> {
        let (_, name) = split(path);
        match name {
            "Cargo.toml" => Some(Self::Cargo),
            "pyproject.toml" => Some(Self::Pyproject),
            "package.json" | "composer.json" | "deno.json" => Some(Self::Json),
            "setup.cfg" => Some(Self::SetupCfg),
            "pom.xml" => Some(Self::Pom),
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
            Self::SetupCfg => setup_cfg(text),
            Self::Pom => pom(text),
            Self::BuildScript => build_script(text),
        })
    }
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
    const TEST_TOOLS: &str = "pytest tox testenv coverage nosetests";
    let mut options = Vec::new();
    let mut is_in_test_section = false;
    for line in text.lines().map(str::trim) {
        if let Some(section) = line.strip_prefix('[') {
            is_in_test_section = has_word(section, TEST_TOOLS);
        }
        let is_blank_or_comment = line.is_empty() || line.starts_with(['#', ';']);
        if is_in_test_section && !is_blank_or_comment {
            options.push(line.to_owned());
        }
    }
    TestSettings { options, ..TestSettings::default() }
}

/// Maven's test properties, the plugins that run tests, and the list of modules.
fn pom(text: &str) -> TestSettings {
    let xml = without_comments_or_whitespace(text);
    let mut options = Vec::new();
    for name in POM_OPTIONS.split_whitespace() {
        options.extend(elements_named(name, &xml));
    }
    for plugin in elements_named("plugin", &xml) {
        if plugin.contains("surefire") || plugin.contains("failsafe") {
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

/// Whether a line mentions tests, other than to declare a dependency as `testImplementation` and
/// `testRuntimeOnly` do.
fn configures_tests(line: &str) -> bool {
    has_word(line, "test tests testing") && !has_word(line, "implementation only api processor")
}

fn has_word(text: &str, wanted: &str) -> bool {
    words(text).iter().any(|word| is_in(word, wanted))
}
