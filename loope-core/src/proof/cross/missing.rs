//! The names that a compiler or a test could not find, as its output gives them.

use std::collections::BTreeSet;

use super::items::items;
use crate::proof::definitions::Language;
use crate::proof::roll_call::mentions;
use crate::text::files::is_code;

/// What tools print just before a name that does not exist.
#[rustfmt::skip]
const BEFORE_A_NAME: &[&str] = &[
    // Python
    "has no attribute ", "does not have the attribute ", "cannot import name ", "No module named ",
    "NameError: name ", "unexpected keyword argument ", "KeyError: ", "unrecognized arguments: ",
    "o such option: ",
    // JavaScript, Ruby and PHP
    "Cannot find module ", "does not provide an export named ", "undefined method ",
    "uninitialized constant ", "unknown keyword: ", "Call to undefined function ",
    // Shells
    "cannot open ", "can't open ", "Can't open ",
    // C, Go and Java
    "undefined reference to ", "implicit declaration of function ", "has no member named ",
    ": undefined: ", "has no field or method ", "unknown field ", "symbol:   method ",
    "symbol:   class ", "symbol:   variable ",
    // Rust
    "cannot find function ", "cannot find value ", "cannot find type ", "cannot find macro ",
    "cannot find trait ", "or union type ", "no method named ", "no field ", "has no field named ",
    "associated item named ", "no variant named ", "unresolved import ", "undeclared type ",
];

/// What they print just after one.
#[rustfmt::skip]
const AFTER_A_NAME: &[&str] = &[
    " is not a function", " is not defined", " is not a constructor", ": not found",
    ": command not found", ": No such file", " undeclared (",
];

/// What they print when tests do not get as far as running.
#[rustfmt::skip]
const NOT_BUILT: &[&str] = &[
    ": error: ", ": fatal error: ", "error[E", "error TS", "undefined reference to ",
    "[build failed]", "No rule to make target", "COMPILATION ERROR",
];

/// Every name that `output` says is missing.
pub(super) fn missing_names(output: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    // To be handed nothing is a fault of the source, whatever was then asked of that nothing.
    let is_about_nothing = |line: &&str| line.contains("'NoneType'") || line.contains(" for nil");
    for line in output.lines().filter(|line| !is_about_nothing(line)) {
        let after = BEFORE_A_NAME.iter().filter_map(|words| Some(line.split_once(words)?.1));
        let before = AFTER_A_NAME.iter().filter_map(|words| Some(line.split_once(words)?.0));
        let tokens = (after.filter_map(|rest| rest.split_whitespace().next()))
            .chain(before.filter_map(|start| start.split_whitespace().next_back()));
        names.extend(tokens.filter_map(last_part).map(String::from));
    }
    names
}

/// The functions that Python says were called with too many or too few arguments.
pub(super) fn miscalled_names(output: &str) -> BTreeSet<String> {
    let lines = output.lines().filter(|line| line.contains("TypeError: "));
    let starts =
        lines.filter_map(|line| line.split_once("() takes ").or(line.split_once("() missing ")));
    let tokens = starts.filter_map(|(start, _)| start.split_whitespace().next_back());
    tokens.filter_map(last_part).map(String::from).collect()
}

/// `rate` for `'calc.rate'`, `calc::rate`, `rate(int)` or `./rate.sh`.
fn last_part(token: &str) -> Option<&str> {
    let is_in_a_name = |c: char| c.is_alphanumeric() || c == '_';
    let token = token.trim_matches(|c| !is_in_a_name(c)).split(['(', '=']).next()?;
    let without_extension = token.rsplit_once('.').filter(|_| is_code(token));
    let token = without_extension.map_or(token, |(stem, _)| stem);
    token.rsplit(['.', ':', '/']).next().filter(|part| !part.is_empty())
}

/// For a check that names no tests: whether its `output` shows that they did not build.
pub(super) fn did_not_build(output: &str) -> bool {
    NOT_BUILT.iter().any(|sign| output.contains(sign))
}

/// Whether `source` has something called `name` that another's tests may rely on. Two private helpers of
/// one name need not do the same.
pub(super) fn offers(source: &str, language: Option<Language>, name: &str) -> bool {
    if name.starts_with('_') {
        return false;
    }
    if language != Some(Language::JavaScript) {
        let name = BTreeSet::from([name.to_owned()]);
        return items(source).iter().any(|item| item.uses(&name));
    }
    let lists = ["module.exports", "export {", "export default {"]
        .into_iter()
        .filter_map(|it| source.split_once(it));
    let lines = source.lines().filter(|line| line.contains("export"));
    // `exports.fee = (amount) => amount < LIMIT` offers only what is left of the sign.
    let heads = lines.filter_map(|line| line.split(['=', '(']).next());
    lists.map(|(_, rest)| rest).chain(heads).any(|text| mentions(text, name))
}

/// Whether `requirement` asks for something called `name`, and does not merely have that word. "Add
/// fee(amount)" asks for `fee` and `amount`, while "a rate of two" asks for no `rate`.
pub(super) fn is_asked_for(requirement: &str, name: &str) -> bool {
    let is_no_plain_word =
        name.contains(['_', '-']) || name.chars().skip(1).any(char::is_uppercase);
    if is_no_plain_word {
        return mentions(requirement, name);
    }
    let is_inner = |c: char| c.is_alphanumeric() || c == '_';
    requirement.match_indices(name).any(|(at, _)| {
        let before = &requirement[..at];
        let after = &requirement[at + name.len()..];
        let is_whole = !before.ends_with(is_inner) && !after.starts_with(is_inner);
        let is_marked = before.ends_with(['`', '"', '.', '/'])
            || before.ends_with("--")
            || after.starts_with(['(', '`', '='])
            || is_among_parameters(before);
        is_whole && is_marked
    })
}

/// Whether `text` ends inside the brackets of something like `fee(amount, `.
fn is_among_parameters(text: &str) -> bool {
    text.rsplit_once('(').is_some_and(|(callee, inside)| {
        callee.ends_with(char::is_alphanumeric) && !inside.contains([')', '\n'])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_missing_name_is_read_from_each_tools_words() {
        for line in [
            "E       AttributeError: module 'calc' has no attribute 'rate'",
            "E   ImportError: cannot import name 'rate' from 'calc' (/tmp/calc.py)",
            "E   ModuleNotFoundError: No module named 'shop.rate'",
            "E       TypeError: fee() got an unexpected keyword argument 'rate'",
            "E       KeyError: 'rate'",
            "prog: error: unrecognized arguments: --rate=3",
            "TypeError: (0 , _calc.rate) is not a function",
            "Error: Cannot find module '../src/rate.js'",
            "NoMethodError: undefined method `rate' for Calc:Module",
            "sh: 0: cannot open rate.sh: No such file",
            "tests/a.sh: 2: rate: not found",
            "./fee_test.go:9:5: undefined: rate",
            "error[E0425]: cannot find function `rate` in this scope",
            "error[E0432]: unresolved import `calc::rate`",
            "  symbol:   method rate(int)",
            "test.c:(.text+0x9): undefined reference to `rate'",
        ] {
            assert_eq!(Vec::from_iter(missing_names(line)), ["rate"], "{line}");
        }
    }

    #[test]
    fn a_call_with_other_arguments_names_its_function() {
        let output = "E   TypeError: Shop.fee() takes 1 positional argument but 2 were given\n\
                      TypeError: _rate() missing 1 required positional argument: 'day'";
        assert_eq!(Vec::from_iter(miscalled_names(output)), ["_rate", "fee"]);
    }

    #[test]
    fn a_private_name_is_not_offered() {
        let javascript = "const LIMIT = 100;\nexports.fee = (n) => n < LIMIT;\nmodule.exports = {\n  rate,\n};\n";
        let offered = |name| offers(javascript, Some(Language::JavaScript), name);
        assert_eq!(["fee", "rate", "LIMIT"].map(offered), [true, true, false]);
        let python = "LIMIT = 100  # as fee says\ndef _rate():\n    return 2\n";
        let offered = |name| offers(python, Some(Language::Python), name);
        assert_eq!(["LIMIT", "_rate", "fee"].map(offered), [true, false, false]);
    }

    #[test]
    fn a_wrong_value_misses_no_name() {
        for line in [
            "E       assert 200 == 0",
            "E       AttributeError: 'NoneType' object has no attribute 'strip'",
            "assertion `left == right` failed",
        ] {
            assert!(missing_names(line).is_empty(), "{line}");
        }
    }

    #[test]
    fn a_requirement_asks_for_the_names_that_it_writes_as_code() {
        let requirement = "Add fee(amount, rush) and `total`, at a rate (of two), with --dry-run.";
        for name in ["fee", "amount", "rush", "total", "dry-run"] {
            assert!(is_asked_for(requirement, name), "{name}");
        }
        for name in ["rate", "two", "fe", "_rate"] {
            assert!(!is_asked_for(requirement, name), "{name}");
        }
    }
}
