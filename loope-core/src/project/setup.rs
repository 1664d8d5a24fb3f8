//! The `setup` that `loope init` writes: what a fresh clone needs before its tests can run.

use super::detect::{Project, test_command};
use crate::text::shell_quote;

const VENV_PYTHON: &str = ".venv/bin/python";
const REQUIREMENTS: &str = "requirements.txt requirements-dev.txt requirements_dev.txt \
    requirements-test.txt requirements_test.txt dev-requirements.txt test-requirements.txt \
    requirements/test.txt requirements/tests.txt tests/requirements.txt";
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
    let (project, mut check) = (Project { names, read }, test_command(names, read));
    let manifest = project.text("pyproject.toml").parse().unwrap_or_default();
    let mut python = project.managed_python(&manifest);
    if python.is_none()
        && let Some(arguments) = check.as_deref().and_then(|it| it.strip_prefix("python3"))
    {
        python = Some(project.pip(&manifest, arguments.contains("pytest")));
        check = Some(format!("{VENV_PYTHON}{arguments}"));
    }
    let others = [
        ("Gemfile", "bundle install"),
        ("composer.json", "composer install"),
        ("mix.exs", "mix deps.get"),
    ];
    let others = others.into_iter().filter(|(file, _)| project.has(file)).map(|(_, it)| it.into());
    let all: Vec<_> = project.node_setup(list).into_iter().chain(python).chain(others).collect();
    Commands { check, setup: all.first().map(|_| all.join(" && ")) }
}

fn for_tests(table: Option<&toml::Value>) -> Option<&'static str> {
    FOR_TESTS.into_iter().find(|name| table.is_some_and(|table| table.get(name).is_some()))
}

fn extra(manifest: &toml::Table) -> Option<&'static str> {
    for_tests(manifest.get("project")?.get("optional-dependencies"))
}

impl Project<'_> {
    fn node_setup(&self, list: List) -> Option<String> {
        let package: serde_json::Value = serde_json::from_str(&self.text("package.json")).ok()?;
        let is_monorepo = !package["workspaces"].is_null() || self.has("pnpm-workspace.yaml");
        let has = |names: &str| names.split(' ').any(|name| self.has(name));
        let manager = self.node_manager(&package);
        let install = match manager {
            "pnpm" if has("pnpm-lock.yaml") => "pnpm install --frozen-lockfile",
            "bun" if has("bun.lock bun.lockb") => "bun install --frozen-lockfile",
            "yarn" if has("yarn.lock") && has(".yarnrc.yml") => "yarn install --immutable",
            "yarn" if has("yarn.lock") => "yarn install --frozen-lockfile",
            "npm" if has("package-lock.json npm-shrinkwrap.json") => "npm ci",
            "pnpm" => "pnpm install --no-lockfile",
            "bun" => "bun install --no-save",
            "yarn" => "yarn install",
            _ => "npm install --no-package-lock",
        };
        // Its packages import each other's build output.
        let build = match manager {
            _ if !is_monorepo => String::new(),
            _ if package["scripts"]["build"].is_string() => format!(" && {manager} run build"),
            "npm" => format!(" && npm run build {} --if-present", self.in_order(&package, list)),
            "pnpm" => " && pnpm --recursive --if-present run build".into(),
            _ => String::new(),
        };
        Some(format!("{install}{build}"))
    }

    /// The flags that choose all workspaces. npm takes them as given, so each has to come after
    /// those that it depends on.
    fn in_order(&self, top: &serde_json::Value, list: List) -> String {
        let patterns =
            top["workspaces"].as_array().into_iter().flatten().filter_map(|it| it.as_str());
        let folders = patterns.flat_map(|pattern| match pattern.strip_suffix("/*") {
            Some(above) => list(above).iter().map(|name| format!("{above}/{name}")).collect(),
            None => vec![pattern.to_owned()],
        });
        let read = |folder: String| (self.read)(&format!("{folder}/package.json"))?.parse().ok();
        let mut left: Vec<serde_json::Value> = folders.filter_map(read).collect();
        let name =
            |package: &serde_json::Value| package["name"].as_str().unwrap_or_default().to_owned();
        left.sort_by_key(name);
        let waits = |package: &serde_json::Value, left: &[serde_json::Value]| {
            let kinds = ["dependencies", "devDependencies", "peerDependencies"];
            left.iter()
                .any(|other| kinds.iter().any(|kind| package[kind].get(name(other)).is_some()))
        };
        if !left.iter().any(|package| waits(package, &left)) {
            return "--workspaces".into();
        }
        let mut flags = Vec::new();
        while !left.is_empty() {
            let next = left.iter().position(|package| !waits(package, &left)).unwrap_or(0);
            flags.push(format!("-w {}", shell_quote(&name(&left.remove(next)))));
        }
        flags.join(" ")
    }

    fn managed_python(&self, manifest: &toml::Table) -> Option<String> {
        let command = self.first(&[
            ("uv.lock", "uv sync --frozen"),
            ("poetry.lock", "poetry install"),
            ("pdm.lock", "pdm sync"),
            ("Pipfile.lock", "pipenv sync --dev"),
        ])?;
        let group = for_tests(manifest.get("dependency-groups")).filter(|name| *name != "dev");
        Some(match (extra(manifest), group) {
            (_, Some(group)) if self.has("uv.lock") => format!("{command} --group {group}"),
            (Some(extra), _) if self.has("uv.lock") => format!("{command} --extra {extra}"),
            (Some(extra), _) if self.has("poetry.lock") => format!("{command} --extras {extra}"),
            _ => command.into(),
        })
    }

    fn pip(&self, manifest: &toml::Table, needs_pytest: bool) -> String {
        let (pip, mut wanted) = (format!("{VENV_PYTHON} -m pip install --quiet"), String::new());
        if self.has("setup.py")
            || ["project", "build-system"].iter().any(|key| manifest.contains_key(*key))
        {
            let script = self.text("setup.py").replace('"', "'");
            let in_script =
                FOR_TESTS.into_iter().find(|name| script.contains(&format!("'{name}':")));
            wanted += &extra(manifest)
                .or(in_script)
                .map_or(" -e .".into(), |it| format!(" -e '.[{it}]'"));
        }
        for file in REQUIREMENTS.split_whitespace().filter(|file| (self.read)(file).is_some()) {
            wanted += &format!(" -r {file}");
        }
        let group = for_tests(manifest.get("dependency-groups"));
        wanted.extend(group.map(|group| format!(" --group {group}")));
        wanted.extend(needs_pytest.then_some(" pytest"));
        // An older pip does not know groups.
        let upgrade = group.map(|_| format!(" && {pip} 'pip>=25.1'")).unwrap_or_default();
        let install = if wanted.is_empty() { wanted } else { format!(" && {pip}{wanted}") };
        format!("python3 -m venv .venv{upgrade}{install}")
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
        let (plain, workspaces) =
            (("package.json", "{}"), ("package.json", r#"{"workspaces": []}"#));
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
