//! Files that list dependencies and also configure tests. Only the second part counts as a test file.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::text::files::{is_in, split, words};

#[derive(Clone, Copy)]
pub(crate) enum Manifest {
    Cargo,
    Pyproject,
    /// `package.json` and its like.
    Json,
    SetupCfg,
    Pom,
    /// A build script, of which the statements that mention tests count.
    Build,
}

#[derive(Default)]
struct Parts {
    /// Any change to these counts.
    fixed: Vec<String>,
    /// These may be added to.
    kept: BTreeSet<String>,
}

const CARGO_FIXED: &str = "/test /package/autotests /package/autolib /lib/test /lib/doctest \
    /lib/harness /workspace/default-members /workspace/exclude /profile/test \
    /profile/dev/debug-assertions /profile/dev/overflow-checks";
const PYPROJECT_FIXED: &str = "/tool/pytest /tool/tox /tool/coverage /tool/poe /tool/pdm/scripts \
    /tool/hatch/envs/default/scripts /tool/hatch/envs/test/scripts /project/entry-points/pytest11";
const JSON_FIXED: &str = "/jest /mocha /ava /tap /vitest /c8 /nyc /test /tasks/test";
const POM_FIXED: &str = "skipTests skipITs maven.test.skip maven.test.skip.exec test groups \
    maven.test.failure.ignore testFailureIgnore excludedGroups testSourceDirectory testExcludes";

impl Manifest {
    pub(crate) fn of(path: &str) -> Option<Self> {
        let builds = "build.gradle build.gradle.kts CMakeLists.txt meson.build mix.exs build.zig \
                      vite.config.js vite.config.ts vite.config.mjs vite.config.mts";
        Some(match split(path).1 {
            "Cargo.toml" => Self::Cargo,
            "pyproject.toml" => Self::Pyproject,
            "package.json" | "composer.json" | "deno.json" => Self::Json,
            "setup.cfg" => Self::SetupCfg,
            "pom.xml" => Self::Pom,
            name if is_in(name, builds) => Self::Build,
            _ => return None,
        })
    }

    /// Whether the parts that choose or run tests differ; so they do if a text cannot be parsed.
    /// `scripts` are the package scripts that the checks run.
    pub(crate) fn tests_differ(
        self,
        before: &str,
        after: &str,
        scripts: &BTreeSet<String>,
    ) -> bool {
        let parts = |text: &str| self.parts(text.trim_start_matches('\u{feff}'), scripts);
        parts(before).zip(parts(after)).is_none_or(|(before, after)| {
            before.fixed != after.fixed || !before.kept.is_subset(&after.kept)
        })
    }

    fn parts(self, text: &str, scripts: &BTreeSet<String>) -> Option<Parts> {
        Some(match self {
            _ if text.trim().is_empty() => Parts::default(),
            Self::Cargo => cargo(&toml::from_str(text).ok()?),
            Self::Pyproject => picked(&toml::from_str(text).ok()?, PYPROJECT_FIXED, ""),
            Self::Json => package(&serde_json::from_str(text).ok()?, scripts),
            Self::SetupCfg => Parts { fixed: setup_cfg(text), ..Parts::default() },
            Self::Pom => pom(text),
            Self::Build => Parts { fixed: test_statements(text), ..Parts::default() },
        })
    }
}

/// `fixed` and `lists` are JSON pointers.
fn picked(manifest: &Value, fixed: &str, lists: &str) -> Parts {
    let fixed = fixed.split_whitespace();
    let items = |at: &str| {
        let items = manifest.pointer(at).and_then(Value::as_array).into_iter().flatten();
        items.map(|item| format!("{at} {item}")).collect::<Vec<_>>()
    };
    Parts {
        fixed: fixed.filter_map(|at| Some(format!("{at} {}", manifest.pointer(at)?))).collect(),
        kept: lists.split_whitespace().flat_map(items).collect(),
    }
}

fn cargo(manifest: &Value) -> Parts {
    let mut parts = picked(manifest, CARGO_FIXED, "/workspace/members /features/default");
    let binaries = manifest["bin"].as_array().into_iter().flatten();
    let untested = binaries.filter(|bin| bin["test"] == false || bin["harness"] == false);
    parts.fixed.extend(untested.map(Value::to_string));
    parts
}

fn package(manifest: &Value, run: &BTreeSet<String>) -> Parts {
    let mut parts = picked(manifest, JSON_FIXED, "/workspaces");
    for (name, script) in manifest["scripts"].as_object().into_iter().flatten() {
        // Workspace tools run these in packages that no check names.
        if run.contains(name) || is_in(name, "pretest test posttest") {
            parts.fixed.push(format!("{name} {script}"));
        }
    }
    parts
}

fn setup_cfg(text: &str) -> Vec<String> {
    let mut counts = false;
    let lines = text.lines().map(str::trim).filter(|line| {
        if let Some(section) = line.strip_prefix('[') {
            counts = words(section)
                .iter()
                .any(|word| is_in(word, "pytest tox testenv coverage nosetests"));
        }
        counts && !line.is_empty() && !line.starts_with(['#', ';'])
    });
    lines.map(Into::into).collect()
}

fn pom(text: &str) -> Parts {
    let uncommented = text.split("<!--").map(|part| part.split_once("-->").map_or(part, |p| p.1));
    let text: String = uncommented.flat_map(str::split_whitespace).collect();
    let elements = |name: &str| {
        let (open, close) = (format!("<{name}>"), format!("</{name}>"));
        let bodies = text.split(&open).skip(1).filter_map(|rest| rest.split(&close).next());
        bodies.map(|body| format!("{open}{body}")).collect::<Vec<_>>()
    };
    let plugins = elements("plugin").into_iter();
    let runners =
        plugins.filter(|plugin| plugin.contains("surefire") || plugin.contains("failsafe"));
    let fixed = POM_FIXED.split_whitespace().flat_map(elements).chain(runners).collect();
    Parts { fixed, kept: elements("module").into_iter().collect() }
}

/// Each line that mentions tests, with the lines up to its closing bracket, dependencies aside.
fn test_statements(text: &str) -> Vec<String> {
    let mut open = 0;
    let lines = text.lines().map(str::trim).filter(|line| {
        let words = words(line);
        let has = |known: &str| words.iter().any(|word| is_in(word, known));
        let counts = !line.is_empty()
            && !line.starts_with(['#', '/'])
            && (open > 0
                || (has("test tests testing") && !has("implementation only api processor")));
        if counts {
            open += line.matches(['(', '{', '[']).count();
            open = open.saturating_sub(line.matches([')', '}', ']']).count());
        }
        counts
    });
    lines.map(Into::into).collect()
}
