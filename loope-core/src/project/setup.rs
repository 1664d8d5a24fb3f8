//! The `setup` that `loope init` writes: what a fresh clone needs before its tests can run.

use serde_json::Value;

use super::detect::{TopFolder, test_command};
use crate::text::shell_quote;

const VENV_PYTHON: &str = ".venv/bin/python";
const REQUIREMENTS: [&str; 10] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "requirements-test.txt",
    "requirements_test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
    "tests/requirements.txt",
];
/// Manifests whose dependencies one fixed command installs.
const INSTALLERS: [(&str, &str); 3] = [
    ("Gemfile", "bundle install"),
    ("composer.json", "composer install"),
    ("mix.exs", "mix deps.get"),
];
/// The names of extras and groups that hold what tests need, the likeliest first.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];

#[derive(Clone, Debug, PartialEq)]
pub struct Commands {
    pub check: Option<String>,
    /// Tools that fetch their own dependencies as they build, such as Cargo and Go, need none.
    pub setup: Option<String>,
}

/// The names in a folder of the project.
type List<'a> = &'a dyn Fn(&str) -> Vec<String>;

/// `read` gives the text of a file of the project.
pub fn first_commands(list: List, read: &dyn Fn(&str) -> Option<String>) -> Commands {
    let names = &list("");
    let top = TopFolder { names, read };
    let manifest = top.text("pyproject.toml").parse().unwrap_or_default();
    let mut check = test_command(names, read);
    let mut steps = Vec::from_iter(top.node_setup(list));
    if let Some(install) = top.managed_python(&manifest) {
        steps.push(install);
    } else if let Some(arguments) = check.as_deref().and_then(|it| it.strip_prefix("python3")) {
        // With no tool that manages an environment, `setup` makes one and the check uses it.
        steps.push(top.pip(&manifest, arguments.contains("pytest")));
        check = Some(format!("{VENV_PYTHON}{arguments}"));
    }
    for (manifest, install) in INSTALLERS {
        if top.has(manifest) {
            steps.push(install.into());
        }
    }
    let setup = if steps.is_empty() { None } else { Some(steps.join(" && ")) };
    Commands { check, setup }
}

/// The key of `table` that most likely holds what the tests need.
fn for_tests(table: &toml::Value) -> Option<&'static str> {
    FOR_TESTS.into_iter().find(|name| table.get(name).is_some())
}

fn extra_for_tests(manifest: &toml::Table) -> Option<&'static str> {
    for_tests(manifest.get("project")?.get("optional-dependencies")?)
}

fn group_for_tests(manifest: &toml::Table) -> Option<&'static str> {
    for_tests(manifest.get("dependency-groups")?)
}

fn package_name(package: &Value) -> &str {
    package["name"].as_str().unwrap_or_default()
}

fn depends_on_any(package: &Value, others: &[Value]) -> bool {
    let kinds = ["dependencies", "devDependencies", "peerDependencies"];
    let needs = |other| kinds.iter().any(|kind| package[kind].get(package_name(other)).is_some());
    others.iter().any(needs)
}

/// npm's flags for all of `packages`. It builds them in the order of the flags, so each has to come
/// after those that it depends on.
fn workspace_flags(mut packages: Vec<Value>) -> String {
    if !packages.iter().any(|package| depends_on_any(package, &packages)) {
        return "--workspaces".into();
    }
    packages.sort_by(|one, other| package_name(one).cmp(package_name(other)));
    let mut flags = Vec::new();
    while !packages.is_empty() {
        let ready = packages.iter().position(|package| !depends_on_any(package, &packages));
        // If they depend on each other in a circle, any may go first.
        let package = packages.remove(ready.unwrap_or(0));
        flags.push(format!("-w {}", shell_quote(package_name(&package))));
    }
    flags.join(" ")
}

impl TopFolder<'_> {
    fn node_setup(&self, list: List) -> Option<String> {
        let package: Value = serde_json::from_str(&self.text("package.json")).ok()?;
        let manager = self.node_manager(&package);
        let install = self.node_install(manager);
        Some(match self.monorepo_build(manager, &package, list) {
            Some(build) => format!("{install} && {build}"),
            None => install.into(),
        })
    }

    fn node_install(&self, manager: &str) -> &'static str {
        match manager {
            "pnpm" if self.has("pnpm-lock.yaml") => "pnpm install --frozen-lockfile",
            "pnpm" => "pnpm install --no-lockfile",
            "bun" if self.has("bun.lock") || self.has("bun.lockb") => {
                "bun install --frozen-lockfile"
            }
            "bun" => "bun install --no-save",
            "yarn" if !self.has("yarn.lock") => "yarn install",
            "yarn" if self.has(".yarnrc.yml") => "yarn install --immutable",
            "yarn" => "yarn install --frozen-lockfile",
            _ if self.has("package-lock.json") || self.has("npm-shrinkwrap.json") => "npm ci",
            _ => "npm install --no-package-lock",
        }
    }

    /// The packages of a monorepo import each other's build output, so its tests need a build.
    fn monorepo_build(&self, manager: &str, package: &Value, list: List) -> Option<String> {
        let is_monorepo = !package["workspaces"].is_null() || self.has("pnpm-workspace.yaml");
        if !is_monorepo {
            return None;
        }
        if package["scripts"]["build"].is_string() {
            return Some(format!("{manager} run build"));
        }
        match manager {
            "npm" => {
                let flags = workspace_flags(self.npm_workspaces(package, list));
                Some(format!("npm run build {flags} --if-present"))
            }
            "pnpm" => Some("pnpm --recursive --if-present run build".into()),
            _ => None,
        }
    }

    /// The `package.json` of each workspace that `top` names.
    fn npm_workspaces(&self, top: &Value, list: List) -> Vec<Value> {
        let patterns = top["workspaces"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let folders = patterns.flat_map(|pattern| match pattern.strip_suffix("/*") {
            Some(above) => list(above).iter().map(|name| format!("{above}/{name}")).collect(),
            None => vec![pattern.to_owned()],
        });
        let read = |folder: String| (self.read)(&format!("{folder}/package.json"))?.parse().ok();
        folders.filter_map(read).collect()
    }

    /// For a project with the lockfile of a tool that manages its environment.
    fn managed_python(&self, manifest: &toml::Table) -> Option<String> {
        let command = self.first(&[
            ("uv.lock", "uv sync --frozen"),
            ("poetry.lock", "poetry install"),
            ("pdm.lock", "pdm sync"),
            ("Pipfile.lock", "pipenv sync --dev"),
        ])?;
        // uv installs the group `dev` unasked.
        let group = group_for_tests(manifest).filter(|name| *name != "dev");
        Some(match (extra_for_tests(manifest), group) {
            (_, Some(group)) if self.has("uv.lock") => format!("{command} --group {group}"),
            (Some(extra), _) if self.has("uv.lock") => format!("{command} --extra {extra}"),
            (Some(extra), _) if self.has("poetry.lock") => format!("{command} --extras {extra}"),
            _ => command.into(),
        })
    }

    fn pip(&self, manifest: &toml::Table, needs_pytest: bool) -> String {
        let install = format!("{VENV_PYTHON} -m pip install --quiet");
        let mut steps = vec!["python3 -m venv .venv".to_owned()];
        let mut wanted = Vec::from_iter(self.editable_install(manifest));
        for file in REQUIREMENTS {
            if (self.read)(file).is_some() {
                wanted.push(format!("-r {file}"));
            }
        }
        if let Some(group) = group_for_tests(manifest) {
            // An older pip does not know groups.
            steps.push(format!("{install} 'pip>=25.1'"));
            wanted.push(format!("--group {group}"));
        }
        if needs_pytest {
            wanted.push("pytest".into());
        }
        if !wanted.is_empty() {
            steps.push(format!("{install} {}", wanted.join(" ")));
        }
        steps.join(" && ")
    }

    /// pip's arguments for the project itself, if that is a package.
    fn editable_install(&self, manifest: &toml::Table) -> Option<String> {
        let is_a_package = self.has("setup.py")
            || manifest.contains_key("project")
            || manifest.contains_key("build-system");
        if !is_a_package {
            return None;
        }
        let script = self.text("setup.py").replace('"', "'");
        let in_script = FOR_TESTS.into_iter().find(|name| script.contains(&format!("'{name}':")));
        Some(match extra_for_tests(manifest).or(in_script) {
            Some(extra) => format!("-e '.[{extra}]'"),
            None => "-e .".into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn commands(files: &[(&str, &str)]) -> Commands {
        let list = |folder: &str| {
            let below = files.iter().filter_map(|(path, _)| path.strip_prefix(folder));
            below
                .filter_map(|rest| rest.split('/').find(|it| !it.is_empty()).map(Into::into))
                .collect()
        };
        first_commands(&list, &|name| Some(files.iter().find(|file| file.0 == name)?.1.into()))
    }

    #[test]
    fn each_ecosystem_installs_once_with_or_without_a_lockfile() {
        let setup = |files| commands(files).setup.unwrap_or_default();
        let plain = ("package.json", "{}");
        let workspaces = ("package.json", r#"{"workspaces": []}"#);
        assert_eq!(setup(&[("Cargo.toml", "")]), "");
        let files = [plain, ("package-lock.json", ""), ("uv.lock", ""), ("poetry.lock", "")];
        assert_eq!(setup(&files), "npm ci && uv sync --frozen");
        let files = [plain, ("yarn.lock", ""), (".yarnrc.yml", "")];
        assert_eq!(setup(&files), "yarn install --immutable");
        let files = [workspaces];
        assert_eq!(
            setup(&files),
            "npm install --no-package-lock && npm run build --workspaces --if-present"
        );
        let files =
            [("package.json", r#"{"scripts": {"build": "tsc"}}"#), ("pnpm-workspace.yaml", "")];
        assert_eq!(setup(&files), "pnpm install --no-lockfile && pnpm run build");
    }

    #[test]
    fn npm_builds_each_package_after_those_that_it_needs() {
        let Commands { setup, .. } = commands(&[
            ("package.json", r#"{"workspaces": ["packages/*"]}"#),
            ("packages/app/package.json", r#"{"name": "app", "dependencies": {"lib": "*"}}"#),
            ("packages/lib/package.json", r#"{"name": "lib"}"#),
        ]);
        assert!(setup.unwrap().ends_with("npm run build -w lib -w app --if-present"));
    }

    #[test]
    fn a_python_package_without_a_lockfile_gets_an_environment_that_its_check_uses() {
        let manifest = "\u{feff}[project.optional-dependencies]\r\ntests = ['pytest']\r\n";
        let Commands { check, setup } =
            commands(&[("pyproject.toml", manifest), ("requirements.txt", "")]);
        assert_eq!(check.unwrap(), ".venv/bin/python -m pytest");
        assert!(
            setup.unwrap().ends_with("install --quiet -e '.[tests]' -r requirements.txt pytest")
        );
    }
}
