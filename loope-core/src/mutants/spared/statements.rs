//! Whole statements that get no fault, or one only as a last resort.

use super::calls;
use super::inert::is_inert;
use super::marks::{Marks, Standing};
use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::outline::Statement;
use crate::mutants::source::Source;
use crate::mutants::token::{Kind, Token};
use crate::mutants::words::Words;

const UNTESTED_FUNCTIONS: Words =
    Words("__repr__ __del__ __hash__ __dir__ hashCode finalize size_hint GoString");
const TYPING: Words = Words("TypeVar ParamSpec NewType TypeAlias Union Optional Callable Literal");
const CACHES: Words = Words("cache cached memo memoized");
const NOT_COVERED: [&str; 6] =
    ["no cover", "istanbul ignore", "c8 ignore", "v8 ignore", "LCOV_EXCL", ":nocov:"];

pub(super) fn mark(source: &Source, marks: &mut Marks) {
    let code = &source.code;
    let statements = &source.outline.statements;
    for statement in statements {
        marks.raise(statement.tokens.clone(), standing(source, statement));
    }
    // A condition or a loop is no more observed than what it holds.
    for statement in statements.iter().rev() {
        let is_control = Words("if elif elsif else unless for while").has(statement.keyword(code));
        let has_else = matches!(code.token(statement.tokens.end).word(), "else" | "elif" | "elsif");
        let held = statement.children.iter().map(|&it| marks.at(statements[it].head.start)).min();
        if is_control
            && !has_else
            && let Some(held) = held
        {
            marks.raise(statement.head.clone(), held);
        }
    }
}

fn standing(source: &Source, statement: &Statement) -> Standing {
    let code = &source.code;
    if is_inert(code, statement) {
        return Standing::Spared;
    }
    if let Some(function) = source.outline.defined_by(statement) {
        let is_untested = function.name.is_some_and(|name| UNTESTED_FUNCTIONS.has(name));
        return if is_untested { Standing::Spared } else { Standing::Fair };
    }
    if is_import(code, statement) || declares_type(code, statement) {
        return Standing::Spared;
    }
    let names_cache = |it: Token| it.is_name() && CACHES.has_part_of(it.text);
    let uses_cache =
        statement.function.is_some() && code.find(statement.head.clone(), names_cache).is_some();
    calls::standing(code, statement).max(if uses_cache {
        Standing::Doubtful
    } else {
        Standing::Fair
    })
}

/// Where a statement starts, past `export` or `pub(crate)`.
fn after_visibility(code: &Code, statement: &Statement) -> usize {
    let is_visibility = |at: &usize| {
        let is_scope = code.before(*at).word() == "pub" && code.token(*at).text == "(";
        is_scope || Words("export default pub const").has(code.token(*at).word())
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

/// A comment on a statement's first line, or alone on the line above, takes it out of coverage. One
/// that the work added does not count, or an agent could excuse its own code.
pub(super) fn mark_not_covered(
    source: &Source,
    old: Option<&Source>,
    changed: &[bool],
    marks: &mut Marks,
) {
    let code = &source.code;
    let says_so =
        |text: &str| text.contains(['/', '#']) && NOT_COVERED.iter().any(|it| text.contains(it));
    let count = |source: &Source| source.code.text.lines().filter(|it| says_so(it)).count();
    let has_added_none = count(source) <= old.map_or(0, count);
    let is_marked =
        |line: usize| says_so(code.lines.text(line)) && (has_added_none || !changed[line]);
    for statement in &source.outline.statements {
        if !code.token(statement.tokens.start).starts_line {
            continue;
        }
        let line = code.line(statement.tokens.start);
        let above = line.saturating_sub(1);
        let is_below_comment = code.lines.text(above).trim_start().starts_with(['/', '#']);
        if is_marked(line) || (is_below_comment && is_marked(above)) {
            marks.raise(statement.tokens.clone(), Standing::Spared);
        }
    }
}
