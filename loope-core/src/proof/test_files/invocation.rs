//! What one command line runs, as opposed to what it only reads.

use super::shell::{UNKNOWN, assignment};
use crate::text::files::{has_script_extension, is_in, split};

/// Paths are as the command wrote them.
#[derive(Debug)]
pub(super) enum Run<'a> {
    /// Later commands start in this folder.
    Enter(&'a str),
    /// Shell commands given as text.
    Inline(String),
    /// A file that a shell runs.
    Shell(&'a str),
    /// A file that the calling shell takes in.
    Sourced(&'a str),
    /// A file that is started directly, and may be a shell script.
    Program(&'a str),
    /// A file, or a glob of files, in another language.
    Other(String),
    /// Targets in the first of `files` that exists.
    Recipes { folder: &'a str, files: Vec<&'a str>, targets: Vec<&'a str> },
    /// A script in `package.json`.
    Package { folder: &'a str, script: &'a str },
}

const KEYWORDS: &str = "if then elif else while until do ! { }";
const WRAPPERS: &str = "env exec command time timeout gtimeout nice nohup setsid stdbuf sudo \
                        xvfb-run cross-env npx bunx uvx c8 nyc";
const WRAPPER_OPTIONS: &str = "-u -n -s -k -p --signal --kill-after --package --with --python \
                               --extra --group --reporter";
const TEST_RUNNERS: &str = "pytest py.test jest vitest mocha ava tap bats rspec phpunit prove";
const INSTALLED_MODULES: &str = "unittest doctest py_compile compileall json.tool mypy ruff \
                                 flake8 pylint pyflakes black isort pip venv build tox nox";
const PACKAGE_FOLDER_OPTIONS: &str = "--prefix --cwd --dir -C";
const PACKAGE_OPTIONS: &str = "--prefix --cwd --dir -C --filter -F --workspace";

/// `words` from the program on, without the keywords, variables and wrappers before it.
pub(super) fn unwrapped(mut words: &[String]) -> &[String] {
    while let [first, rest @ ..] = words {
        let name = split(first).1;
        let runs_rest = |(verb, _): &(&String, _)| {
            (is_in(name, "uv poetry pdm pipenv hatch") && *verb == "run")
                || (is_in(name, "bundle npm pnpm yarn") && *verb == "exec")
        };
        words = if is_in(first, KEYWORDS) || assignment(first).is_some() {
            rest
        } else if first == "command" && rest.first().is_some_and(|option| option == "-v") {
            &[]
        } else if is_in(name, WRAPPERS) {
            let operands = after_options(rest, WRAPPER_OPTIONS);
            operands.get(usize::from(name.ends_with("timeout"))..).unwrap_or_default()
        } else if let Some((_, rest)) = rest.split_first().filter(runs_rest) {
            after_options(rest, WRAPPER_OPTIONS)
        } else {
            break;
        };
    }
    words
}

pub(super) fn runs(words: &[String]) -> Vec<Run<'_>> {
    let [program, args @ ..] = unwrapped(words) else { return Vec::new() };
    let mut runs = by_name(split(program).1, args);
    if program.contains('/') {
        runs.push(Run::Program(program));
    }
    runs
}

fn by_name<'a>(name: &str, args: &'a [String]) -> Vec<Run<'a>> {
    let operand = || after_options(args, "").first().map(String::as_str);
    let files = |names: &str| names.split(' ').map(|name| Run::Other(name.into())).collect();
    let is_verb = |verb: &str| args.first().is_some_and(|first| first == verb);
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || (c == '.' && name != ".")) {
        "cd" | "pushd" => operand().map(Run::Enter).into_iter().collect(),
        "." | "source" => operand().map(Run::Sourced).into_iter().collect(),
        "eval" => vec![Run::Inline(args.join(" "))],
        "sh" | "bash" | "dash" | "zsh" | "ksh" => shell(args).into_iter().collect(),
        "python" | "pypy" => python(args),
        "coverage" if is_verb("run") => python(&args[1..]),
        "node" if is_verb("--run") => package_script(args),
        "node" | "tsx" | "ts-node" => node(args),
        "ruby" | "perl" | "php" | "lua" | "Rscript" | "elixir" | "pwsh" => {
            let rest = after_options(args, "-I -r -d");
            let only_reads = options(args, rest).any(|option| is_in(option, "-c -wc -cw -l -e -E"));
            rest.first().filter(|_| !only_reads).cloned().map(Run::Other).into_iter().collect()
        }
        "deno" | "go" if is_verb("run") => named_files(&args[1..]),
        "bun" if args.iter().any(|arg| has_script_extension(arg)) => named_files(args),
        "npm" | "pnpm" | "yarn" | "bun" => package_script(args),
        "run-s" | "run-p" | "npm-run-all" => {
            operands(args, "").map(|script| Run::Package { folder: ".", script }).collect()
        }
        "make" | "gmake" => recipes(args, "GNUmakefile makefile Makefile"),
        "just" => recipes(args, "justfile Justfile .justfile"),
        "rake" => files("Rakefile"),
        "task" => files("Taskfile.yml Taskfile.yaml"),
        "cargo" if is_verb("xtask") => files("xtask/**"),
        name if is_in(name, TEST_RUNNERS) => named_files(args),
        // As in `$PYTHON check.py`.
        name if name.starts_with(UNKNOWN) => {
            let script = operand().filter(|file| has_script_extension(file));
            script.map(Run::Program).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

/// `args` from the first operand on. The options in `valued` take the next word.
fn after_options<'a>(mut args: &'a [String], valued: &str) -> &'a [String] {
    while let Some(option) = args.first().filter(|arg| arg.starts_with('-')) {
        args = args.get(1 + usize::from(is_in(option, valued))..).unwrap_or_default();
    }
    args
}

/// What [`after_options`] skipped to get to `rest`.
fn options<'a>(args: &'a [String], rest: &[String]) -> impl Iterator<Item = &'a String> {
    args[..args.len() - rest.len()].iter()
}

fn operands<'a>(mut args: &'a [String], valued: &str) -> impl Iterator<Item = &'a str> {
    std::iter::from_fn(move || {
        let (operand, rest) = after_options(args, valued).split_first()?;
        args = rest;
        Some(operand.as_str())
    })
}

fn value_of<'a>(args: &'a [String], options: &str) -> Option<&'a str> {
    args.iter().enumerate().find_map(|(at, arg)| match arg.split_once('=') {
        Some((option, value)) => is_in(option, options).then_some(value),
        None => args.get(at + 1).filter(|_| is_in(arg, options)).map(String::as_str),
    })
}

fn shell(args: &[String]) -> Option<Run<'_>> {
    let (mut args, mut flags) = (args.iter(), String::new());
    let operand = loop {
        let arg = args.next()?;
        match arg.strip_prefix(['-', '+']) {
            None => break arg,
            Some(long) if long.starts_with('-') => {}
            Some(short) => {
                flags += short;
                if short.ends_with(['o', 'O']) {
                    args.next();
                }
            }
        }
    };
    let run = if flags.contains('c') { Run::Inline(operand.clone()) } else { Run::Shell(operand) };
    (!flags.contains('n')).then_some(run)
}

fn python(args: &[String]) -> Vec<Run<'_>> {
    let all @ [operand, rest @ ..] = after_options(args, "-W -X --source --rcfile") else {
        return Vec::new();
    };
    let mode = options(args, all).last().filter(|option| !option.starts_with("--"));
    match mode.and_then(|option| option.chars().next_back()) {
        Some('c') => Vec::new(),
        Some('m') if is_in(operand, INSTALLED_MODULES) => Vec::new(),
        Some('m') if is_in(operand, TEST_RUNNERS) => named_files(rest),
        Some('m') if operand == "coverage" => match rest {
            [verb, rest @ ..] if verb == "run" && !rest.iter().any(|arg| arg == "coverage") => {
                python(rest)
            }
            _ => Vec::new(),
        },
        Some('m') => {
            let path = operand.replace('.', "/");
            vec![Run::Other(format!("{path}.py")), Run::Other(format!("{path}/__main__.py"))]
        }
        _ => vec![Run::Other(operand.clone())],
    }
}

fn node(args: &[String]) -> Vec<Run<'_>> {
    const PRELOADS: &str = "-r --require --import --loader";
    let rest = after_options(args, PRELOADS);
    let has = |known: &str| options(args, rest).any(|option| is_in(option, known));
    if has("-c --check -e --eval -p --print") {
        return Vec::new();
    }
    if has("--test") {
        return named_files(args);
    }
    let files = value_of(args, PRELOADS).into_iter().chain(rest.first().map(String::as_str));
    let complete = |file: &str| match has_script_extension(file) {
        true => vec![file.to_owned()],
        false => vec![file.to_owned(), format!("{file}.js")],
    };
    files.flat_map(complete).map(Run::Other).collect()
}

/// The files that a test runner is pointed at are tests or its configuration, whatever their names.
fn named_files(args: &[String]) -> Vec<Run<'_>> {
    let names_sources = |arg: &String| arg.starts_with("--doctest") || arg.contains("elated");
    if args.iter().any(names_sources) {
        return Vec::new();
    }
    let files = operands(args, "--cov --ignore -k").filter_map(|arg| arg.split("::").next());
    let files = files.filter(|file| has_script_extension(file) || file.ends_with(".go"));
    files.chain(value_of(args, "-c --config")).map(|file| Run::Other(file.into())).collect()
}

fn package_script(args: &[String]) -> Vec<Run<'_>> {
    let folder = value_of(args, PACKAGE_FOLDER_OPTIONS).unwrap_or(".");
    let script = operands(args, PACKAGE_OPTIONS).find(|word| !is_in(word, "run run-script"));
    let script = script.map(|script| if script == "t" { "test" } else { script });
    script.map(|script| Run::Package { folder, script }).into_iter().collect()
}

fn recipes<'a>(args: &'a [String], usual: &'static str) -> Vec<Run<'a>> {
    let folder = value_of(args, "-C --directory").unwrap_or(".");
    let named = value_of(args, "-f --file --makefile --justfile");
    let files = named.map_or_else(|| usual.split(' ').collect(), |file| vec![file]);
    let targets = operands(args, "-C --directory -f --file --makefile --justfile")
        .filter(|word| !word.contains(['=', UNKNOWN]) && word.parse::<u32>().is_err());
    vec![Run::Recipes { folder, files, targets: targets.collect() }]
}
