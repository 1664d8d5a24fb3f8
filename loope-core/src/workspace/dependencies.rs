//! Telling manifests, installed dependencies and build output apart, by their paths.

use serde_json::{Value, json};

use crate::text::files::{extension, is_in, is_lockfile, split};

const INSTALLED: &str = "node_modules bower_components .pnp.cjs .pnp.loader.mjs .yarn .venv venv \
                         .tox .nox __pypackages__ vendor .bundle deps Pods";
/// Tools write these as they run, also inside installed packages, and notice when they are stale.
const SCRATCH: &str = "__pycache__ .cache .vite .vite-temp .vitest .tmp .mypy_cache \
                       .pytest_cache .ruff_cache .husky .turbo .nx .gradle";
const MANIFESTS: &str = "package.json pnpm-workspace.yaml .npmrc .yarnrc .yarnrc.yml deno.json \
    pyproject.toml setup.py setup.cfg pipfile uv.toml environment.yml cargo.toml go.mod go.work \
    gemfile composer.json mix.exs pubspec.yaml podfile pom.xml build.gradle build.gradle.kts";

/// Whether an untracked path holds installed dependencies.
pub fn is_installed(path: &str) -> bool {
    path.split('/').any(|part| is_in(part, INSTALLED))
}

pub fn is_scratch(name: &str) -> bool {
    is_in(name, SCRATCH) || name.ends_with(".egg-info")
}

/// Whether an untracked path that is there after `setup` may have been built from the source.
pub(crate) fn is_built(path: &str) -> bool {
    !is_installed(path) && !path.split('/').any(is_scratch)
}

/// Whether a tracked file names dependencies.
pub fn is_manifest(path: &str) -> bool {
    let lower = path.to_lowercase();
    let (folder, name) = split(&lower);
    let lists_requirements = is_in(&extension(name), "txt in")
        && (name.contains("requirements")
            || name.starts_with("constraints")
            || split(folder).1 == "requirements");
    is_in(name, MANIFESTS) || is_in(&extension(name), "gemspec csproj") || lists_requirements
}

/// Whether a change to this tracked file changes what is to be installed.
pub(crate) fn decides_the_install(path: &str) -> bool {
    is_manifest(path) || is_lockfile(path) || path.starts_with("patches/") || path == ".gitmodules"
}

/// Whether `setup` generates code as it installs, given the project's `package.json`.
pub(crate) fn generates(setup: &str, package: &str) -> bool {
    let package: serde_json::Value = serde_json::from_str(package).unwrap_or_default();
    setup.contains("generate")
        || package["scripts"]["postinstall"].is_string()
        || package["dependencies"]["@prisma/client"].is_string()
}

/// Whether two versions of the manifest at `path` ask for other packages.
pub(crate) fn asks_for_others(path: &str, old: &str, new: &str) -> bool {
    fn wanted(name: &str, value: &Value) -> Value {
        let table = value.as_object().into_iter().flatten();
        let names_packages = |key: &str| {
            key.to_lowercase().contains("dependenc") || is_in(key, "overrides resolutions sources")
        };
        let parts = table.map(|(key, value)| (key.clone(), wanted(key, value)));
        match names_packages(name) {
            true => value.clone(),
            false => parts.filter(|(_, part)| *part != json!({})).collect(),
        }
    }
    let read = |text: &str| match &*extension(path) {
        "json" => serde_json::from_str(text).ok(),
        "toml" => toml::from_str::<Value>(text).ok(),
        _ => None,
    };
    let both = read(old).zip(read(new)).filter(|_| !is_lockfile(path));
    both.is_none_or(|(old, new)| wanted("", &old) != wanted("", &new))
}

/// Whether the manifest at `path` is one of Python's.
pub(crate) fn is_pythons(path: &str) -> bool {
    let names =
        "pyproject.toml setup.py setup.cfg Pipfile Pipfile.lock uv.lock poetry.lock pdm.lock";
    is_in(split(path).1, names) || is_in(&extension(path), "txt in")
}

/// Whether `check` brings its dependencies up to the manifest as it starts.
pub(crate) fn installs_its_own(check: &str) -> bool {
    ["uv run", "npm ci", " install", " sync", "tox", "nox", "hatch "]
        .iter()
        .any(|it| check.contains(it))
}

/// Whether pip's `direct_url.json` says that a copy of the project at `top` was installed.
pub fn is_copy_of(top: &str, direct_url: &str) -> bool {
    let record: serde_json::Value = serde_json::from_str(direct_url).unwrap_or_default();
    let is_folder = record["dir_info"].is_object() && record["dir_info"]["editable"] != true;
    is_folder && record["url"].as_str().is_some_and(|url| url.contains(split(top).1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_packages_that_a_manifest_asks_for_count() {
        let toml =
            |version, six| format!("[project]\nversion = '{version}'\ndependencies = ['{six}']");
        assert!(!asks_for_others("pyproject.toml", &toml(1, "six"), &toml(2, "six")));
        assert!(asks_for_others("pyproject.toml", &toml(1, "six"), &toml(1, "six<1")));
        assert!(!asks_for_others("package.json", "{}", r#"{"scripts": {"a": "b"}}"#));
        assert!(asks_for_others("package.json", "{}", r#"{"devDependencies": {"a": "1"}}"#));
        assert!(asks_for_others("requirements.txt", "a", "b"));
        assert!(
            generates("npm ci", r#"{"scripts": {"postinstall": "a"}}"#)
                && !generates("npm ci", "{}")
        );
    }

    #[test]
    fn what_is_neither_installed_nor_scratch_counts_as_built() {
        assert!(
            ["dist/", "packages/a/lib/", "target/", "src/_version.py"].into_iter().all(is_built)
        );
        assert!(!["a/node_modules/", "src/a.egg-info/", "__pycache__/"].into_iter().any(is_built));
        assert!(is_copy_of("/w/shop", r#"{"dir_info": {}, "url": "file:///w/shop"}"#));
        let editable = r#"{"dir_info": {"editable": true}, "url": "file:///w/shop"}"#;
        assert!(!is_copy_of("/w/shop", editable));
    }
}
