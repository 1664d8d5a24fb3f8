//! Code under a condition that the tests cannot choose, such as the platform.

use super::marks::{Marks, Standing};
use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::outline::Statement;
use crate::mutants::source::Source;
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

/// A condition with one of these holds in no test, or in all of them on one machine.
const FIXED_NAMES: Words = Words(
    "__name__ TYPE_CHECKING __FILE__ version_info GOOS WIN WINDOWS IS_WINDOWS isWindows is_windows \
     RUBY_VERSION RUBY_ENGINE RUBY_PLATFORM NODE_ENV __DEV__ cfg",
);
const FIXED_PHRASES: [&str; 7] = [
    "sys.platform",
    "process.platform",
    "platform.system",
    "os.name",
    "require.main",
    "import.meta.main",
    "BASH_SOURCE",
];
const OTHER_PLATFORMS: Words = Words("windows target_os target_arch");
const BRANCHES: Words = Words("if elif elsif else unless");

pub(super) fn mark(source: &Source, marks: &mut Marks) {
    let code = &source.code;
    let mut standings: Vec<Standing> = Vec::new();
    for statement in &source.outline.statements {
        let mut standing = of_attributes(code, statement).max(of_condition(code, statement));
        // The `else` of such a condition is as fixed as its `if`.
        if matches!(statement.keyword(code), "else" | "elif" | "elsif")
            && let Some(previous) = statement.previous
        {
            standing = standing.max(standings[previous]);
        }
        standings.push(standing);
        marks.raise(statement.tokens.clone(), standing.max(of_error_path(code, statement)));
        if Words("except catch rescue finally ensure").has(statement.keyword(code))
            && let Some(block) = statement.block
        {
            marks.raise(code.inside(block), Standing::Doubtful);
        }
    }
    mark_conditional_compilation(code, marks);
}

fn of_attributes(code: &Code, statement: &Statement) -> Standing {
    let attributes = statement.tokens.start..statement.head.start;
    if !code.mentions(attributes.clone(), Words("cfg")) {
        Standing::Fair
    } else if code.mentions(attributes, OTHER_PLATFORMS) {
        Standing::Spared
    } else {
        Standing::Doubtful
    }
}

fn of_condition(code: &Code, statement: &Statement) -> Standing {
    if !BRANCHES.has(statement.keyword(code)) {
        return Standing::Fair;
    }
    let head = statement.head.clone();
    // `cfg!(unix)` is fixed, and `cfg.verbose` and `error.__name__` are not.
    let names_constant = head.clone().any(|at| {
        let is_member = code.token(at).text == "__name__" && code.token(at).kind == Kind::Member;
        let is_variable = code.token(at).text == "cfg" && code.token(at + 1).text != "!";
        FIXED_NAMES.has(code.token(at).text) && !is_member && !is_variable
    });
    let source = code.source(head);
    if names_constant || FIXED_PHRASES.iter().any(|it| source.contains(it)) {
        Standing::Spared
    } else {
        Standing::Fair
    }
}

/// Go's `if err != nil`.
fn of_error_path(code: &Code, statement: &Statement) -> Standing {
    let head = code.source(statement.head.clone());
    if !code.is(Family::Go) || !(head.ends_with("err != nil") || head.ends_with("Err != nil")) {
        Standing::Fair
    } else if statement.block.is_some_and(|at| code.token(at + 1).word() == "return") {
        Standing::Spared
    } else {
        Standing::Doubtful
    }
}

/// What stands between `#if` and `#endif` may not be built. A header's guard is no such condition.
fn mark_conditional_compilation(code: &Code, marks: &mut Marks) {
    let mut open = Vec::new();
    for (at, token) in code.tokens.iter().enumerate() {
        if token.kind == Kind::Directive {
            let directive = token.text.trim_start_matches(['#', ' ', '\t']);
            if directive.starts_with("if") {
                let is_guard = at == 0 && directive.starts_with("ifndef");
                open.push(open.last() == Some(&true) || !is_guard);
            } else if directive.starts_with("endif") {
                open.pop();
            }
        }
        if open.last() == Some(&true) {
            marks.raise(at..at + 1, Standing::Doubtful);
        }
    }
}
