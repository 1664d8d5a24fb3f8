//! The files that tell linters, formatters and type checkers what to object to.
//!
//! A new `mypy.ini` with `ignore_errors = True` makes a red check green, just as an edited test
//! does. Settings inside a file such as `pyproject.toml` are found in `manifests`.

use crate::git::TreeId;
use crate::host::Trees;
use crate::text::files::{is_code, is_in, split};
use crate::text::paths::PathSet;

/// In lower case. Each may also have a dot in front.
const NAMES: &str = "ruff.toml flake8 pylintrc pylintrc.toml mypy.ini pyrightconfig.json ty.toml \
    pyrefly.toml pyre_configuration isort.cfg pycodestyle pydocstyle bandit style.yapf \
    importlinter codespellrc sqlfluff sqlfluffignore \
    eslintignore eslint-suppressions.json prettierignore stylelintignore biome.json biome.jsonc \
    tslint.json jshintrc jshintignore flowconfig dprint.json dprint.jsonc knip.json knip.jsonc \
    clippy.toml rustfmt.toml deny.toml typos.toml _typos.toml staticcheck.conf revive.toml \
    standard.yml standard_todo.yml reek.yml steepfile \
    phpcs.xml phpcs.xml.dist psalm.xml psalm.xml.dist psalm-baseline.xml phpmd.xml pint.json \
    checkstyle.xml checkstyle-suppressions.xml spotbugs-exclude.xml detekt.yml \
    detekt-baseline.xml lint.xml lint-baseline.xml scalafmt.conf scalafix.conf \
    swiftlint.yml swiftformat swift-format analysis_options.yaml credo.exs formatter.exs \
    dialyzer_ignore.exs clang-tidy clang-format clang-format-ignore cpplint.cfg hlint.yaml \
    luacheckrc shellcheckrc hadolint.yaml hadolint.yml tflint.hcl ansible-lint actionlint.yaml \
    markdownlintignore semgrepignore pre-commit-config.yaml editorconfig globalconfig";
/// These take any extension, or none.
const STEMS: &str = "eslint.config .eslintrc prettier.config .prettierrc stylelint.config \
    .stylelintrc .oxlintrc oxlint.config .xo-config xo.config .golangci .rubocop .rubocop_todo \
    phpstan phpstan-baseline .php-cs-fixer .yamllint .markdownlint .markdownlint-cli2 .semgrep";
/// Packages of shared settings, as monorepos have them.
const FOLDERS: &str = "eslint-config typescript-config tsconfig prettier-config .basedpyright";
/// `python -m mypy` runs a local `mypy.py` in place of the installed one.
const SHADOWS: &str = "mypy.py ruff.py flake8.py pylint.py pyright.py black.py";

/// A file that steers a linter merely by being there.
pub(in crate::proof) fn configures_a_linter(path: &str) -> bool {
    let lower = path.to_lowercase();
    let (folder, name) = split(&lower);
    let has_stem = |stem: &str| {
        name.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let shares_settings = |part: &str| is_in(part, FOLDERS) || part.starts_with("eslint-config-");
    is_in(name.strip_prefix('.').unwrap_or(name), NAMES)
        || STEMS.split_whitespace().any(has_stem)
        || is_in(&lower, SHADOWS)
        || (shares_settings(split(folder).1) && !is_in(name, "package.json readme.md changelog.md"))
}

/// Whether the `.gitignore` or `.ignore` at `path` has come to match code that `tree` holds. Ruff,
/// Biome and Prettier pass over such a file, although git keeps it.
pub(in crate::proof) fn newly_ignores_code<T: Trees>(
    trees: &mut T,
    base: &TreeId,
    tree: &TreeId,
    path: &str,
) -> Result<bool, T::Error> {
    let (folder, name) = split(path);
    if !is_in(name, ".gitignore .ignore") {
        return Ok(false);
    }
    let before = Ignores::read(&trees.read(base, path)?.unwrap_or_default());
    let after = Ignores::read(&trees.read(tree, path)?.unwrap_or_default());
    let is_newly_ignored = |file: &String| {
        let local = file.strip_prefix(folder).unwrap_or(file).trim_start_matches('/');
        is_code(local) && after.contains(local) && !before.contains(local)
    };
    Ok(trees.files_under(tree, &[folder.into()])?.iter().any(is_newly_ignored))
}

/// The lines of an ignore file, each with whether it starts with `!`.
struct Ignores(Vec<(PathSet, bool)>);

impl Ignores {
    fn read(text: &str) -> Self {
        let lines = text.lines().map(str::trim_end);
        let patterns = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
        let rule = |line: &str| {
            let glob = line.strip_prefix('!');
            Some((PathSet::new(&[glob.unwrap_or(line)]).ok()?, glob.is_some()))
        };
        Self(patterns.filter_map(rule).collect())
    }

    /// The last line that matches decides.
    fn contains(&self, path: &str) -> bool {
        let last = self.0.iter().rfind(|(glob, _)| glob.contains(path));
        last.is_some_and(|(_, is_an_exception)| !is_an_exception)
    }
}
