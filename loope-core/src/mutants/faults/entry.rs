//! Makes a function fail as soon as it gets to a statement. The fault builds whatever the types
//! are. A linter cannot tell that it always strikes, so it reports neither unreachable code nor unused
//! names after it.

use super::fault::{Fault, Manner, Worth};
use super::site::Site;
use crate::mutants::change::{Age, Change};
use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::outline::Statement;
use crate::mutants::source::Source;
use crate::mutants::spared::Standing;
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

/// The block of one of these holds statements, and not fields or arms.
const HOLDS_STATEMENTS: Words = Words(
    "if elif elsif else unless for while until loop do try begin except catch rescue finally \
     ensure with",
);
/// Nothing can come between one of these and what is before it.
const CONTINUES: Words =
    Words("elif elsif else except catch rescue finally ensure case default when");

/// The fault to try if another one in `function` does not build. It comes before the first changed
/// statement, or as near as it can, and so may be outside the change.
pub(in crate::mutants) fn fallback(
    source: &Source,
    change: &Change,
    standings: &[Standing],
    function: usize,
) -> Option<Fault> {
    let statements = &source.outline.statements;
    let own = Vec::from_iter(
        (0..statements.len()).filter(|&at| statements[at].function == Some(function)),
    );
    let is_fair = |at: usize| standings.get(statements[at].head.start) != Some(&Standing::Spared);
    let changed = || own.iter().copied().filter(|&at| change.ages[at] != Age::Old && is_fair(at));
    let around = changed().take(1).flat_map(|at| source.outline.around(at));
    let around = around.filter(|&at| statements[at].function == Some(function));
    changed().chain(around).chain(own.iter().copied()).find_map(|at| fails_before(source, at))
}

/// The same fault inside the change, for a function that can take no other.
pub(in crate::mutants) fn failure_at(site: &Site) -> Option<Fault> {
    if site.does_as_before() {
        return None;
    }
    let Fault { bytes, replacement, manner, .. } = fails_before(site.source, site.index)?;
    site.fault_in_bytes(manner, site.statement.head.start, bytes, replacement)
}

/// `None` outside of functions, and where no statement can be put before this one.
fn fails_before(source: &Source, statement: usize) -> Option<Fault> {
    if !has_room_before(source, statement) {
        return None;
    }
    let code = &source.code;
    let first = source.outline.statements[statement].tokens.start;
    let start = code.token(first).start;
    let replacement = failure(code, first);
    Some(Fault { bytes: start..start, replacement, manner: Manner::Fail, worth: Worth::New })
}

fn failure(code: &Code, first: usize) -> String {
    let failure = match code.language.family {
        Family::Python if code.token(first).starts_line => return python_lines(code, first),
        Family::Python => "assert not __name__; ",
        Family::Script => "if (Number(1)) { throw new Error(); } ",
        Family::Rust => "assert!(core::hint::black_box(false)); ",
        Family::Go => "if true { panic(0) }; ",
        Family::Java => "if (true) { throw new IllegalStateException(); } ",
        Family::C => "if (1) { __builtin_abort(); } ",
        Family::Ruby => "raise if __FILE__; ",
        Family::Shell => "[ -z \"$$\" ] || exit 1; ",
    };
    failure.to_owned()
}

/// Ruff refuses two statements on one line.
fn python_lines(code: &Code, first: usize) -> String {
    let line = code.line(first);
    let bytes = code.lines.bytes(line..line + 1);
    let indent = &code.text[bytes.start..code.token(first).start];
    let step = if indent.contains('\t') { "\t" } else { "    " };
    let end = if code.text[bytes].ends_with("\r\n") { "\r\n" } else { "\n" };
    format!("if __name__:{end}{indent}{step}raise RuntimeError{end}{indent}")
}

fn has_room_before(source: &Source, index: usize) -> bool {
    let Source { code, outline, .. } = source;
    let statement = &outline.statements[index];
    let Some(function) = outline.function_of(statement) else { return false };
    let around = outline.around(index).map(|at| &outline.statements[at]);
    let mut inside = around.take_while(|it| it.function == statement.function);
    let is_run = inside.all(|it| HOLDS_STATEMENTS.has(it.keyword(code)));
    let mut owners = outline.around(index).map(|at| &outline.statements[at]);
    let is_constant = owners.any(|it| is_run_by_compiler(code, it));
    is_run
        && !is_constant
        && !statement.is_bare_body
        && starts_afresh(source, statement)
        && !calls_constructor_later(code, statement.tokens.start, function.block)
}

/// Rust's `const fn`, and C++'s `constexpr`.
fn is_run_by_compiler(code: &Code, statement: &Statement) -> bool {
    let head = statement.head.clone();
    match code.language.family {
        Family::Rust => code.find(head, |it| it.word() == "const").is_some(),
        Family::C => code.mentions(head, Words("constexpr consteval")),
        _ => false,
    }
}

/// It is no docstring, no `else`, and nothing that a decorator or a `do` belongs to.
fn starts_afresh(source: &Source, statement: &Statement) -> bool {
    let code = &source.code;
    let keyword = statement.keyword(code);
    let first = code.token(statement.tokens.start);
    let is_docstring = statement.previous.is_none()
        && (code.is(Family::Python) || code.is(Family::Script))
        && first.kind == Kind::Text;
    let is_tied = statement.previous.is_some_and(|at| {
        let previous = &source.outline.statements[at];
        (code.is(Family::Python) && code.token(previous.head.start).text == "@")
            || (previous.keyword(code) == "do" && keyword == "while")
    });
    !CONTINUES.has(keyword)
        && !is_docstring
        && !is_tied
        && !matches!(first.kind, Kind::Opaque | Kind::Directive)
        && !code.text[first.start..].starts_with("#!")
}

/// `super(...)` or `this(...)` has to come first in a constructor.
fn calls_constructor_later(code: &Code, from: usize, block: usize) -> bool {
    (code.is(Family::Java) || code.is(Family::Script))
        && code.outermost(from..code.partner(block)).any(|at| {
            matches!(code.token(at).word(), "super" | "this") && code.token(at + 1).text == "("
        })
}
