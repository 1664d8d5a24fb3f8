//! Finds the program in a command that starts with something else.

use super::arguments::skip_options;
use super::shell::assignment;
use crate::text::files::{is_in, split};

const KEYWORDS: &str = "if then elif else while until do ! { }";
/// Programs that run the rest of their command line.
const WRAPPERS: &str = "env exec command time timeout gtimeout nice nohup setsid stdbuf sudo \
                        xvfb-run cross-env npx bunx uvx c8 nyc";
/// The options of any wrapper that take a value.
const OPTIONS_WITH_VALUE: &str = "-u -n -s -k -p --signal --kill-after --package --with --python \
                                  --extra --group --reporter";

/// `pytest -q` for `if CI=1 timeout 60 uv run pytest -q`: the words without the keywords, variables
/// and wrappers before the program.
pub(super) fn unwrapped(mut words: &[String]) -> &[String] {
    while let Some(inner) = unwrap_once(words) {
        words = inner;
    }
    words
}

/// The words after the first keyword, variable or wrapper. `None` if they start with none of those.
fn unwrap_once(words: &[String]) -> Option<&[String]> {
    let (first, args) = words.split_first()?;
    if is_in(first, KEYWORDS) || assignment(first).is_some() {
        return Some(args);
    }
    // `command -v pytest` only looks the program up.
    if first == "command" && args.first().is_some_and(|option| option == "-v") {
        return Some(&[]);
    }
    let (_, program) = split(first);
    if is_in(program, WRAPPERS) {
        let operands = skip_options(args, OPTIONS_WITH_VALUE);
        let starts_with_a_duration = program.ends_with("timeout");
        if starts_with_a_duration {
            return Some(operands.get(1..).unwrap_or_default());
        }
        return Some(operands);
    }
    let (subcommand, args) = args.split_first()?;
    if is_wrapping_subcommand(program, subcommand) {
        return Some(skip_options(args, OPTIONS_WITH_VALUE));
    }
    None
}

fn is_wrapping_subcommand(program: &str, subcommand: &str) -> bool {
    match subcommand {
        "run" => is_in(program, "uv poetry pdm pipenv hatch"),
        "exec" => is_in(program, "bundle npm pnpm yarn"),
        _ => false,
    }
}
