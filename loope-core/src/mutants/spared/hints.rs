//! What the program does not depend on when it runs: type hints, and its own version.

use std::ops::Range;

use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::outline::Statement;
use crate::mutants::source::Source;
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

/// TypeScript's `interface`, `type` and `declare`, and Python's `if TYPE_CHECKING:`.
pub(super) fn is_only_for_types(code: &Code, statement: &Statement) -> bool {
    let head = statement.head.clone();
    match code.language.family {
        Family::Python => {
            let has_else = matches!(code.token(statement.tokens.end).word(), "else" | "elif");
            Words("TYPE_CHECKING t.TYPE_CHECKING typing.TYPE_CHECKING")
                .has(code.source(head.start + 1..head.end))
                && statement.keyword(code) == "if"
                && !has_else
        }
        Family::Script => {
            let is_module_word = matches!(statement.keyword(code), "export" | "import");
            let first = head.start + usize::from(is_module_word);
            let next = code.token(first + 1);
            Words("type interface declare").has(code.token(first).word())
                && ((next.kind == Kind::Word && next.text != "from") || next.text == "{")
        }
        _ => false,
    }
}

/// The tokens of a statement that are type hints, or the number in `__version__ = "1.2"`.
pub(super) fn idle_parts(source: &Source, index: usize) -> Vec<Range<usize>> {
    let code = &source.code;
    let statement = &source.outline.statements[index];
    let own = source.outline.own_tokens[index].iter().copied();
    let versions = own.filter(|&at| is_own_version(code, statement, at));
    let mut parts = Vec::from_iter(versions.map(|at| at..at + 1));
    if !code.is(Family::Python) && !code.is(Family::Script) {
        return parts;
    }
    if let Some(function) = source.outline.defined_by(statement) {
        if !is_registered(source, statement) {
            parts.extend(in_signature(code, function.signature.clone()));
        }
    } else if statement.function.is_some() || statement.parent.is_none() {
        // The type of a field is left, since a data class may check values against it.
        let operator = statement.assignment(code).unwrap_or(statement.head.start);
        let colon = code.find(statement.head.start..operator, |it| it.text == ":");
        parts.extend(colon.map(|colon| colon..operator));
    }
    parts
}

fn is_own_version(code: &Code, statement: &Statement, at: usize) -> bool {
    let token = code.token(at);
    let number = token.text.trim_start_matches(['"', '\'', 'v']);
    let is_number = number.starts_with(|it: char| it.is_ascii_digit()) && number.contains('.');
    if token.kind != Kind::Text || !is_number || statement.function.is_some() {
        return false;
    }
    let mut name = at.saturating_sub(2);
    if statement.assignment(code).is_some_and(|operator| operator + 1 == at) {
        // The name comes before the type in `VERSION: &str = "1.2"`.
        let colon = code.find(statement.head.start..at, |it| it.text == ":");
        name = colon.map_or(name, |colon| colon.saturating_sub(1));
    }
    matches!(code.before(at).text, "=" | ":")
        && code.token(name).text.trim_matches('_').eq_ignore_ascii_case("version")
}

/// A framework reads the hints of a function under a decorator such as `@app.get("/")`.
fn is_registered(source: &Source, statement: &Statement) -> bool {
    let statements = &source.outline.statements;
    let earlier = std::iter::successors(statement.previous, |&at| statements[at].previous);
    earlier
        .map(|at| source.code.source(statements[at].head.clone()))
        .take_while(|head| head.starts_with('@'))
        .any(|head| head.contains('('))
}

fn in_signature(code: &Code, signature: Range<usize>) -> Vec<Range<usize>> {
    let Some(open) = code.find(signature.clone(), |it| it.text == "(") else { return Vec::new() };
    if code.slice(signature.clone()).iter().any(|it| matches!(it.text, "lambda" | "@")) {
        return Vec::new();
    }
    let mut hints = Vec::new();
    let mut in_hint = false;
    let mut in_default = false;
    // The comma in `Map<A, B>` ends no parameter.
    let mut angles = 0_usize;
    for at in code.outermost(code.inside(open)) {
        match code.token(at).text {
            "<" if in_hint => angles += 1,
            text @ (">" | ">>" | ">>>") => angles = angles.saturating_sub(text.len()),
            text @ ("," | "=") if angles == 0 => {
                in_hint = false;
                in_default = text == "=";
            }
            ":" | "?" if !in_default => in_hint = true,
            _ => {}
        }
        if in_hint {
            hints.push(at..code.after(at));
        }
    }
    if matches!(code.token(code.after(open)).text, ":" | "->") {
        let is_arrow = code.before(signature.end).text == "=>";
        hints.push(code.after(open)..signature.end - usize::from(is_arrow));
    }
    hints
}
