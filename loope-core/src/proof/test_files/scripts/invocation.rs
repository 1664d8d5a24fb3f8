//! What one command runs, as opposed to what it only reads: `sh ci.sh` runs `ci.sh`, and
//! `shellcheck ci.sh` does not.

use super::arguments::{
    first_operand, has_option, leading_options, operands, skip_options, value_of,
};
use super::paths::UNKNOWN;
use super::wrappers::unwrapped;
use crate::text::files::{has_script_extension, is_in, split};

/// One thing that a command runs. Paths are as the command wrote them.
#[derive(Debug, PartialEq)]
pub(super) enum Invocation<'a> {
    /// `cd x`: later commands start in this folder.
    ChangeFolder(&'a str),
    /// `sh -c '…'`: shell commands that are given as text.
    ShellText(String),
    /// `sh ci.sh`: a file that a new shell runs.
    ShellScript(&'a str),
    /// `. env.sh`: a file that the calling shell runs itself.
    Sourced(&'a str),
    /// `./ci`: a file that is started directly, and may be a shell script.
    Program(&'a str),
    /// `python check.py`: a file, or a glob of files, in a language that Loope does not follow.
    OtherScript(String),
    /// `make test`: targets in the first of `files` that exists.
    Recipes { folder: &'a str, files: Vec<&'a str>, targets: Vec<&'a str> },
    /// `npm test`: a script in `package.json`.
    PackageScript { folder: &'a str, name: &'a str },
}

const TEST_RUNNERS: &str = "pytest py.test jest vitest mocha ava tap bats rspec phpunit prove";
const LINTERS: &str = "ruff flake flake8 pylint mypy black isort bandit eslint oxlint prettier \
    stylelint biome golangci-lint rubocop phpstan psalm pre-commit yamllint shellcheck swiftlint";
/// Modules that `python -m` takes from Python or its packages, and not from the project.
const INSTALLED_MODULES: &str =
    "unittest doctest py_compile compileall json.tool pyflakes pip venv build tox nox";

/// What the command made of `words` runs.
pub(super) fn invocations(words: &[String]) -> Vec<Invocation<'_>> {
    let [program, args @ ..] = unwrapped(words) else { return Vec::new() };
    let (_, name) = split(program);
    let mut invocations = of_known_program(without_version(name), args);
    if program.contains('/') {
        invocations.push(Invocation::Program(program));
    }
    invocations
}

/// `python` for `python3.12`.
fn without_version(program: &str) -> &str {
    if program == "." {
        return program;
    }
    program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

fn of_known_program<'a>(program: &str, args: &'a [String]) -> Vec<Invocation<'a>> {
    let subcommand = args.first().map_or("", String::as_str);
    let operand = first_operand(args, "");
    match program {
        "cd" | "pushd" => Vec::from_iter(operand.map(Invocation::ChangeFolder)),
        "." | "source" => Vec::from_iter(operand.map(Invocation::Sourced)),
        "eval" => vec![Invocation::ShellText(args.join(" "))],
        "sh" | "bash" | "dash" | "zsh" | "ksh" => Vec::from_iter(shell(args)),
        "python" | "pypy" => python(args),
        "coverage" if subcommand == "run" => python(&args[1..]),
        "node" if subcommand == "--run" => Vec::from_iter(package_script(args)),
        "node" | "tsx" | "ts-node" => node(args),
        "ruby" | "perl" | "php" | "lua" | "Rscript" | "elixir" | "pwsh" => {
            Vec::from_iter(other_interpreter(args))
        }
        "deno" | "go" if subcommand == "run" => files_given_to_runner(&args[1..]),
        "bun" if args.iter().any(|arg| has_script_extension(arg)) => files_given_to_runner(args),
        "npm" | "pnpm" | "yarn" | "bun" => Vec::from_iter(package_script(args)),
        "run-s" | "run-p" | "npm-run-all" => operands(args, "")
            .into_iter()
            .map(|name| Invocation::PackageScript { folder: ".", name })
            .collect(),
        "make" | "gmake" => vec![recipes(args, &["GNUmakefile", "makefile", "Makefile"])],
        "just" => vec![recipes(args, &["justfile", "Justfile", ".justfile"])],
        "rake" => vec![other_script("Rakefile")],
        "task" => vec![other_script("Taskfile.yml"), other_script("Taskfile.yaml")],
        "cargo" if subcommand == "xtask" => vec![other_script("xtask/**")],
        _ if is_in(program, TEST_RUNNERS) => files_given_to_runner(args),
        _ if is_in(program, LINTERS) => settings_given_to_linter(args),
        // In `$PYTHON check.py`, the unknown program is most likely an interpreter.
        _ if program.starts_with(UNKNOWN) => {
            let script = operand.filter(|file| has_script_extension(file));
            Vec::from_iter(script.map(Invocation::Program))
        }
        _ => Vec::new(),
    }
}

fn other_script<'a>(path: impl Into<String>) -> Invocation<'a> {
    Invocation::OtherScript(path.into())
}

fn shell(args: &[String]) -> Option<Invocation<'_>> {
    let mut args = args.iter();
    let mut flags = String::new();
    let operand = loop {
        let arg = args.next()?;
        let Some(letters) = arg.strip_prefix(['-', '+']) else { break arg };
        let is_long_option = letters.starts_with('-');
        if is_long_option {
            continue;
        }
        flags += letters;
        // In `-euo pipefail`, the next word belongs to the `o`.
        if letters.ends_with(['o', 'O']) {
            args.next();
        }
    };
    let only_checks_syntax = flags.contains('n');
    if only_checks_syntax {
        None
    } else if flags.contains('c') {
        Some(Invocation::ShellText(operand.clone()))
    } else {
        Some(Invocation::ShellScript(operand))
    }
}

/// For the arguments of `python`, or of `coverage run`, which takes a script or `-m` in the same way.
fn python(args: &[String]) -> Vec<Invocation<'_>> {
    const WITH_VALUE: &str = "-W -X --source --rcfile";
    let [operand, rest @ ..] = skip_options(args, WITH_VALUE) else { return Vec::new() };
    match last_short_flag(leading_options(args, WITH_VALUE)) {
        // The operand of `-c` is code, and names no file.
        Some('c') => Vec::new(),
        Some('m') => python_module(operand, rest),
        _ => vec![other_script(operand)],
    }
}

/// `m` if `options` end with `-m` or `-Bm`.
fn last_short_flag(options: &[String]) -> Option<char> {
    let last = options.last()?;
    // In `--source src`, the last word is an option's value, and its `c` is no flag.
    let is_short_option = last.starts_with('-') && !last.starts_with("--");
    if !is_short_option {
        return None;
    }
    last.chars().next_back()
}

fn python_module<'a>(module: &str, args: &'a [String]) -> Vec<Invocation<'a>> {
    if is_in(module, LINTERS) {
        return settings_given_to_linter(args);
    }
    if is_in(module, INSTALLED_MODULES) {
        return Vec::new();
    }
    if is_in(module, TEST_RUNNERS) {
        return files_given_to_runner(args);
    }
    if module == "coverage" {
        let [subcommand, args @ ..] = args else { return Vec::new() };
        // Following `-m coverage run -m coverage run …` could overflow the stack.
        let is_nested = args.iter().any(|arg| arg == "coverage");
        return if subcommand == "run" && !is_nested { python(args) } else { Vec::new() };
    }
    let path = module.replace('.', "/");
    vec![other_script(format!("{path}.py")), other_script(format!("{path}/__main__.py"))]
}

fn node(args: &[String]) -> Vec<Invocation<'_>> {
    const PRELOADS: &str = "-r --require --import --loader";
    let options = leading_options(args, PRELOADS);
    let runs_no_file = has_option(options, "-c --check -e --eval -p --print");
    if runs_no_file {
        return Vec::new();
    }
    if has_option(options, "--test") {
        return files_given_to_runner(args);
    }
    let preload = value_of(args, PRELOADS);
    let script = first_operand(args, PRELOADS);
    let mut invocations = Vec::new();
    for file in [preload, script].into_iter().flatten() {
        invocations.push(other_script(file));
        // `node tools/unit` also finds `tools/unit.js`.
        if !has_script_extension(file) {
            invocations.push(other_script(format!("{file}.js")));
        }
    }
    invocations
}

/// For Ruby, Perl and the like, which have much the same options.
fn other_interpreter(args: &[String]) -> Option<Invocation<'_>> {
    const WITH_VALUE: &str = "-I -r -d";
    // These check a file's syntax, or take code as their operand.
    let runs_no_file = has_option(leading_options(args, WITH_VALUE), "-c -wc -cw -l -e -E");
    if runs_no_file {
        return None;
    }
    first_operand(args, WITH_VALUE).map(other_script)
}

/// `pytest tools/check.py` runs `tools/check.py` as a test, although its name is not that of one.
/// The runner's configuration file counts too.
fn files_given_to_runner(args: &[String]) -> Vec<Invocation<'_>> {
    if args.iter().any(|arg| takes_source_files(arg)) {
        return Vec::new();
    }
    operands(args, "--cov --ignore -k")
        .into_iter()
        .map(|operand| operand.split_once("::").map_or(operand, |(file, _test)| file))
        .filter(|file| has_script_extension(file) || file.ends_with(".go"))
        .chain(value_of(args, "-c --config"))
        .map(other_script)
        .collect()
}

/// `ruff check --config ci/lint.toml src` takes orders from `ci/lint.toml`, and only reads `src`.
fn settings_given_to_linter(args: &[String]) -> Vec<Invocation<'_>> {
    const OPTIONS: &str = "-c --config --config-file --config-path --configuration --rcfile \
                           --settings-path --ignore-path --baseline";
    OPTIONS
        .split_whitespace()
        .filter_map(|option| value_of(args, option))
        .map(other_script)
        .collect()
}

/// With `pytest --doctest-modules`, `jest --findRelatedTests` or `vitest related`, the operands
/// are the code under test.
fn takes_source_files(arg: &str) -> bool {
    const RELATED: &str = "related --related --findRelatedTests --find-related-tests";
    let option = arg.split_once('=').map_or(arg, |(option, _value)| option);
    option.starts_with("--doctest") || is_in(option, RELATED)
}

fn package_script(args: &[String]) -> Option<Invocation<'_>> {
    const FOLDER_OPTIONS: &str = "--prefix --cwd --dir -C";
    const WITH_VALUE: &str = "--prefix --cwd --dir -C --filter -F --workspace";
    let folder = value_of(args, FOLDER_OPTIONS).unwrap_or(".");
    let name = operands(args, WITH_VALUE).into_iter().find(|it| !is_in(it, "run run-script"))?;
    // `npm t` is short for `npm test`.
    let name = if name == "t" { "test" } else { name };
    Some(Invocation::PackageScript { folder, name })
}

/// For `make` and `just`. `default_files` are those that the program looks for, in its order.
fn recipes<'a>(args: &'a [String], default_files: &[&'a str]) -> Invocation<'a> {
    const WITH_VALUE: &str = "-C --directory -f --file --makefile --justfile";
    let folder = value_of(args, "-C --directory").unwrap_or(".");
    let files = match value_of(args, "-f --file --makefile --justfile") {
        Some(file) => vec![file],
        None => default_files.to_vec(),
    };
    let mut targets = operands(args, WITH_VALUE);
    targets.retain(|operand| is_target(operand));
    Invocation::Recipes { folder, files, targets }
}

/// Of the operands in `make -j 4 CC=clang $EXTRA test`, only `test` is known to be a target.
fn is_target(operand: &str) -> bool {
    !operand.contains(['=', UNKNOWN]) && operand.parse::<u32>().is_err()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_runs(line: &str, scripts: &[&str]) {
        let words: Vec<String> = line.split(' ').map(Into::into).collect();
        let expected: Vec<_> = scripts.iter().copied().map(other_script).collect();
        assert_eq!(invocations(&words), expected, "{line}");
    }

    #[test]
    fn the_value_of_a_python_option_is_not_taken_for_a_flag() {
        assert_runs("coverage run --source src check.py", &["check.py"]);
        assert_runs("coverage run --rcfile .coveragerc check.py", &["check.py"]);
        assert_runs("python -X tracemalloc check.py", &["check.py"]);
        assert_runs("python -X tracemalloc -Bc pass", &[]);
    }

    #[test]
    fn a_file_with_related_in_its_name_is_still_run() {
        assert_runs("pytest checks/related_posts.py", &["checks/related_posts.py"]);
        assert_runs("vitest related src/posts.ts", &[]);
        assert_runs("jest --findRelatedTests src/posts.js", &[]);
    }
}
