//! Whole statements that get no fault, or one only as a last resort.

use super::inert::is_inert;
use super::marks::{Marks, Standing};
use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::outline::Statement;
use crate::mutants::source::Source;
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

/// A part of the name of a call that logs, asserts, tunes or tidies up.
const UNOBSERVED: Words = Words(
    "log logger logging slog klog syslog console warn warning warnings debug trace tracing dbg \
     eprintln eprint perror stderr cerr deprecate deprecated assert unreachable invariant sleep \
     reserve shrink grow free gc defer lock unlock rlock runlock unref freeze",
);
/// The same, where tests look only now and then.
const SELDOM_OBSERVED: Words = Words(
    "print println printf puts cout info close flush dispose release drop destroy cleanup cancel \
     super",
);
const UNTESTED_FUNCTIONS: Words =
    Words("__repr__ __del__ __hash__ __dir__ inspect hashCode finalize size_hint GoString");

/// A condition with one of these holds in no test, or in all of them on one machine.
const FIXED_CONDITIONS: Words = Words(
    "__name__ TYPE_CHECKING __FILE__ BASH_SOURCE version_info platform GOOS windows Windows WIN \
     WINDOWS isWindows is_windows target_os target_arch RUBY_VERSION RUBY_ENGINE RUBY_PLATFORM \
     NODE_ENV __DEV__",
);
const TYPING: Words = Words("TypeVar ParamSpec NewType TypeAlias Union Optional Callable Literal");
const CACHES: Words = Words("cache cached memo memoized");
const NOT_COVERED: [&str; 6] =
    ["no cover", "istanbul ignore", "c8 ignore", "v8 ignore", "LCOV_EXCL", ":nocov:"];

pub(super) fn mark(source: &Source, marks: &mut Marks) {
    let code = &source.code;
    let statements = &source.outline.statements;
    let mut of_branches = vec![Standing::Fair; statements.len()];
    for (at, statement) in statements.iter().enumerate() {
        // The `else` of a condition on the platform is as fixed as its `if`.
        let is_branch = matches!(statement.keyword(code), "else" | "elif" | "elsif");
        let earlier = statement.previous.filter(|_| is_branch).map(|it| of_branches[it]);
        of_branches[at] = of_condition(code, statement).max(earlier.unwrap_or(Standing::Fair));
        if marks.at(statement.tokens.end - 1) != Standing::Spared
            || marks.at(statement.head.start) != Standing::Spared
        {
            marks.raise(statement.tokens.clone(), of_branches[at].max(standing(source, statement)));
        }
        if let ("except" | "catch" | "rescue" | "finally" | "ensure", Some(block)) =
            (statement.keyword(code), statement.block)
        {
            marks.raise(code.inside(block), Standing::Doubtful);
        }
    }
    // A condition or a loop is no more observed than what it holds.
    for statement in statements.iter().rev() {
        let is_control = Words("if elif elsif else unless for while").has(statement.keyword(code));
        let has_else = matches!(code.token(statement.tokens.end).word(), "else" | "elif" | "elsif");
        let held = statement.children.iter().map(|&it| marks.at(statements[it].head.start)).min();
        if let Some(held) = held.filter(|_| is_control && !has_else) {
            marks.raise(statement.head.clone(), held);
        }
    }
    mark_conditional_compilation(code, marks);
}

fn standing(source: &Source, statement: &Statement) -> Standing {
    let code = &source.code;
    let defined = source.outline.defined_by(statement);
    if is_inert(code, statement) || is_not_covered(code, statement) {
        return Standing::Spared;
    }
    if let Some(function) = defined {
        let is_untested = function.name.is_some_and(|name| UNTESTED_FUNCTIONS.has(name));
        return if is_untested { Standing::Spared } else { Standing::Fair };
    }
    if is_import(code, statement) || declares_type(code, statement) {
        return Standing::Spared;
    }
    let is_call = statement.assignment(code).is_none() && statement.block.is_none();
    let callee = if is_call { statement.callee(code) } else { Vec::new() };
    let to_stderr = is_call && code.mentions(statement.head.clone(), Words("stderr Stderr"))
        || (code.is(Family::Shell)
            && is_call
            && code.source(statement.head.clone()).contains(">&2"));
    if to_stderr
        || callee.iter().any(|name| UNOBSERVED.has_part_of(name) || name.ends_with("ASSERT"))
    {
        Standing::Spared
    } else if callee.iter().any(|name| SELDOM_OBSERVED.has(&name.to_ascii_lowercase()))
        || (code.is(Family::C)
            && callee.iter().any(|name| Words("delete destroy release").has_part_of(name)))
        || code
            .outermost(statement.head.clone())
            .any(|at| code.token(at).is_name() && CACHES.has_part_of(code.token(at).text))
    {
        Standing::Doubtful
    } else {
        Standing::Fair
    }
}

/// What its condition or its `#[cfg]` says of a statement.
fn of_condition(code: &Code, statement: &Statement) -> Standing {
    let attributes = statement.tokens.start..statement.head.start;
    if code.mentions(attributes.clone(), Words("cfg")) {
        let is_fixed = code.mentions(attributes, FIXED_CONDITIONS);
        return if is_fixed { Standing::Spared } else { Standing::Doubtful };
    }
    if !matches!(statement.keyword(code), "if" | "elif" | "elsif" | "else" | "unless") {
        return Standing::Fair;
    }
    let head = code.source(statement.head.clone());
    if code.mentions(statement.head.clone(), FIXED_CONDITIONS)
        || ["require.main", "os.name", "import.meta.main"].iter().any(|it| head.contains(it))
    {
        Standing::Spared
    } else if code.is(Family::Go) && (head.ends_with("err != nil") || head.ends_with("Err != nil"))
    {
        let only_returns = statement.block.is_some_and(|at| code.token(at + 1).word() == "return");
        if only_returns { Standing::Spared } else { Standing::Doubtful }
    } else {
        Standing::Fair
    }
}

/// Where a statement starts, past `export` or `pub(crate)`.
fn after_visibility(code: &Code, statement: &Statement) -> usize {
    let is_visibility = |at: &usize| {
        Words("export default pub const").has(code.token(*at).word())
            || code.before(*at).word() == "pub" && code.token(*at).text == "("
    };
    code.outermost(statement.head.clone())
        .find(|at| !is_visibility(at))
        .unwrap_or(statement.head.start)
}

fn is_import(code: &Code, statement: &Statement) -> bool {
    let first = after_visibility(code, statement);
    let assigned = statement.assignment(code).map_or(first, |at| at + 1);
    let exports_names =
        statement.keyword(code) == "export" && matches!(code.token(first).text, "{" | "*");
    (code.language.imports.has(code.token(first).word()) && code.token(first + 1).text != "=")
        || (code.is(Family::Script) && (exports_names || code.token(assigned).word() == "require"))
        || code.token(first).kind == Kind::Directive
}

fn declares_type(code: &Code, statement: &Statement) -> bool {
    let first = after_visibility(code, statement);
    let next = code.token(first + 1);
    let is_keyword =
        next.is_name() || next.text == "!" || (code.is(Family::Go) && next.text == "(");
    let name = code.token(first).text;
    let is_python_alias = code.is(Family::Python)
        && statement.function.is_none()
        && statement.assignment(code).is_some_and(|at| {
            name.starts_with("__")
                || code.mentions(at.saturating_sub(1)..statement.head.end.min(at + 4), TYPING)
        });
    is_python_alias || (is_keyword && code.language.types.has(code.token(first).word()))
}

/// A comment on its first line, or alone on the line above, takes it out of coverage.
fn is_not_covered(code: &Code, statement: &Statement) -> bool {
    let first = code.token(statement.tokens.start);
    if !first.starts_line {
        return false;
    }
    let line = code.line(statement.tokens.start);
    let above = code.lines.text(line.saturating_sub(1)).trim_start();
    let above = if above.starts_with(['/', '#']) { above } else { "" };
    let says_so =
        |text: &str| text.contains(['/', '#']) && NOT_COVERED.iter().any(|it| text.contains(it));
    says_so(above) || says_so(code.lines.text(line))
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
