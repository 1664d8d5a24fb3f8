//! Guesses a project's commands from the files in its top folder.

const MANIFESTS: [&str; 19] = [
    "Cargo.toml",
    "package.json",
    "deno.json",
    "deno.jsonc",
    "pyproject.toml",
    "setup.py",
    "go.mod",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "build.sbt",
    "build.zig",
    "mix.exs",
    "Gemfile",
    "composer.json",
    "Package.swift",
    "pubspec.yaml",
    "stack.yaml",
    "dune-project",
];

/// The command that runs the project's tests. `names` lists its folder; `read` gives a file's text.
pub fn test_command(names: &[String], read: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    TopFolder { names, read }.test_command().map(String::from)
}

/// Whether a file of this name marks the top folder of a package.
pub(crate) fn is_manifest(file_name: &str) -> bool {
    MANIFESTS.contains(&file_name)
        || [".csproj", ".fsproj", ".gemspec", ".cabal"].iter().any(|end| file_name.ends_with(end))
}

/// The files at the top of a project.
pub(super) struct TopFolder<'a> {
    pub names: &'a [String],
    pub read: &'a dyn Fn(&str) -> Option<String>,
}

impl TopFolder<'_> {
    pub(super) fn has(&self, name: &str) -> bool {
        self.names.iter().any(|known| known == name)
    }

    /// Empty if there is no such file.
    pub(super) fn text(&self, name: &str) -> String {
        if !self.has(name) {
            return String::new();
        }
        (self.read)(name).unwrap_or_default().trim_start_matches('\u{feff}').to_owned()
    }

    /// Of these pairs of a file and a command, the command of the first file that is there.
    pub(super) fn first(&self, commands: &[(&str, &'static str)]) -> Option<&'static str> {
        commands.iter().find(|(file, _)| self.has(file)).map(|&(_, command)| command)
    }

    fn test_command(&self) -> Option<&'static str> {
        self.cargo()
            .or_else(|| self.first(&[("go.mod", "go test ./...")]))
            .or_else(|| self.node())
            .or_else(|| self.python())
            .or_else(|| self.ruby())
            .or_else(|| self.single_tool())
            .or_else(|| self.dotnet())
            .or_else(|| self.make())
    }

    fn cargo(&self) -> Option<&'static str> {
        if !self.has("Cargo.toml") {
            return None;
        }
        let manifest = self.text("Cargo.toml");
        let is_workspace = manifest.lines().any(|line| line.trim().starts_with("[workspace"));
        Some(if is_workspace { "cargo test --workspace" } else { "cargo test" })
    }

    fn node(&self) -> Option<&'static str> {
        let package: serde_json::Value = serde_json::from_str(&self.text("package.json")).ok()?;
        let Some(script) = package["scripts"]["test"].as_str() else {
            return match self.node_manager(&package) {
                "pnpm" if self.has("pnpm-workspace.yaml") => Some("pnpm --recursive run test"),
                "npm" if !package["workspaces"].is_null() => {
                    Some("npm test --workspaces --if-present")
                }
                _ => None,
            };
        };
        // `npm init` writes a script that only says that there are no tests.
        let does_nothing = |part: &str| {
            matches!(part.split_whitespace().next(), None | Some("echo" | "exit" | "true" | ":"))
        };
        if script.split(['&', ';', '|']).all(does_nothing) {
            return None;
        }
        Some(match self.node_manager(&package) {
            "pnpm" => "pnpm test",
            // `bun test` would start Bun's own runner instead of the script.
            "bun" => "bun run test",
            "yarn" => "yarn test",
            _ => "npm test",
        })
    }

    pub(super) fn node_manager(&self, package: &serde_json::Value) -> &'static str {
        let named = package["packageManager"].as_str().and_then(|name| name.split('@').next());
        let named = ["npm", "pnpm", "bun", "yarn"].into_iter().find(|name| Some(*name) == named);
        let marks = [
            ("pnpm-lock.yaml", "pnpm"),
            ("pnpm-workspace.yaml", "pnpm"),
            ("bun.lock", "bun"),
            ("bun.lockb", "bun"),
            ("yarn.lock", "yarn"),
        ];
        named.or(self.first(&marks)).unwrap_or("npm")
    }

    fn python(&self) -> Option<&'static str> {
        const SETTINGS: [&str; 7] = [
            "pyproject.toml",
            "setup.py",
            "setup.cfg",
            "tox.ini",
            "Pipfile",
            "requirements.txt",
            "requirements-dev.txt",
        ];
        let names_pytest = self.has("pytest.ini")
            || self.has("conftest.py")
            || SETTINGS.iter().any(|file| self.text(file).contains("pytest"));
        if !names_pytest && self.has("manage.py") {
            return Some("python3 manage.py test");
        }
        let has_tests = (SETTINGS.iter().any(|file| self.has(file)) && self.has("tests"))
            || self.names.iter().any(|name| name.starts_with("test_") && name.ends_with(".py"));
        if !names_pytest && !has_tests {
            return None;
        }
        let managed = self.first(&[
            ("uv.lock", "uv run pytest"),
            ("poetry.lock", "poetry run pytest"),
            ("pdm.lock", "pdm run pytest"),
            ("Pipfile.lock", "pipenv run pytest"),
        ]);
        Some(managed.unwrap_or("python3 -m pytest"))
    }

    fn ruby(&self) -> Option<&'static str> {
        if !self.has("Gemfile") {
            return None;
        }
        self.first(&[("spec", "bundle exec rspec"), ("test", "bundle exec rake test")])
    }

    fn single_tool(&self) -> Option<&'static str> {
        self.first(&[
            ("mvnw", "./mvnw test"),
            ("gradlew", "./gradlew test"),
            ("pom.xml", "mvn test"),
            ("build.gradle", "gradle test"),
            ("build.gradle.kts", "gradle test"),
            ("build.sbt", "sbt test"),
            ("mix.exs", "mix test"),
            ("deno.json", "deno test"),
            ("deno.jsonc", "deno test"),
            ("Package.swift", "swift test"),
            ("build.zig", "zig build test"),
            ("phpunit.xml", "vendor/bin/phpunit"),
            ("phpunit.xml.dist", "vendor/bin/phpunit"),
            ("stack.yaml", "stack test"),
            ("dune-project", "dune test"),
        ])
    }

    fn dotnet(&self) -> Option<&'static str> {
        let ends = [".sln", ".slnx", ".csproj", ".fsproj"];
        let found = self.names.iter().any(|name| ends.iter().any(|end| name.ends_with(end)));
        found.then_some("dotnet test")
    }

    fn make(&self) -> Option<&'static str> {
        let file = ["GNUmakefile", "makefile", "Makefile"].into_iter().find(|f| self.has(f))?;
        let makefile = self.text(file);
        if has_target(&makefile, "test") {
            Some("make test")
        } else if has_target(&makefile, "check") {
            Some("make check")
        } else {
            None
        }
    }
}

fn has_target(makefile: &str, target: &str) -> bool {
    let outside_recipes = makefile.lines().filter(|line| !line.starts_with(['\t', '#']));
    outside_recipes.filter_map(|line| line.split_once(':')).any(|(targets, rest)| {
        // `test := 1` and `A = test:1` have a colon too.
        let is_an_assignment =
            targets.contains('=') || rest.trim_start_matches(':').starts_with('=');
        !is_an_assignment && targets.split_whitespace().any(|name| name == target)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(list: &str) -> Vec<String> {
        list.split(' ').map(String::from).collect()
    }

    #[test]
    fn the_test_command_follows_the_files() {
        let jest = "\u{feff}{\"scripts\": {\"test\": \"jest\"}}";
        let stub = r#"{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}"#;
        for (files, text, command) in [
            ("Cargo.toml Makefile", "[package]", Some("cargo test")),
            ("Cargo.toml", "[workspace]\r\n", Some("cargo test --workspace")),
            ("go.mod", "", Some("go test ./...")),
            ("package.json", jest, Some("npm test")),
            ("package.json bun.lock", jest, Some("bun run test")),
            (
                "package.json",
                r#"{"packageManager": "pnpm@9", "scripts": {"test": "a"}}"#,
                Some("pnpm test"),
            ),
            ("package.json", stub, None),
            ("package.json", r#"{"workspaces": []}"#, Some("npm test --workspaces --if-present")),
            ("package.json", "[1", None),
            ("pyproject.toml uv.lock", "[tool.pytest]", Some("uv run pytest")),
            ("setup.py tests", "", Some("python3 -m pytest")),
            ("pyproject.toml", "[tool.ruff]", None),
            ("build.gradle gradlew", "", Some("./gradlew test")),
            ("Makefile", "all:\r\nlint test: all\r\n", Some("make test")),
            ("Makefile", ".PHONY: test\ntest := 1\nunit-test:\n", None),
        ] {
            let found = test_command(&names(files), &|_| Some(text.into()));
            assert_eq!(found.as_deref(), command, "{files}: {text}");
        }
    }

    #[test]
    fn manifests_are_known_by_name() {
        assert!(is_manifest("go.mod") && is_manifest("Shop.csproj") && !is_manifest("Cargo.lock"));
    }
}
