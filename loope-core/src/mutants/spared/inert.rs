//! Docstrings and inline tests, which are in a source file and are no part of the program.

use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::outline::Statement;
use crate::mutants::source::{Key, Source};
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

pub(super) fn is_inert(code: &Code, statement: &Statement) -> bool {
    let head = code.slice(statement.head.clone());
    match code.language.family {
        Family::Python => head.iter().all(|it| it.kind == Kind::Text),
        Family::Script => {
            statement.keyword(code) == "if"
                && code.source(statement.head.clone()).contains("import.meta.vitest")
        }
        Family::Rust => {
            let attributes = code.outermost(statement.tokens.start..statement.head.start);
            attributes.filter(|&at| code.token(at).text == "[").any(|at| marks_test(code, at))
        }
        _ => false,
    }
}

/// `#[test]`, `#[tokio::test]` or `#[cfg(all(test, unix))]`, but not `#[cfg(not(test))]`.
fn marks_test(code: &Code, open: usize) -> bool {
    let inside = code.inside(open);
    if code.token(inside.start).text == "cfg" {
        return code.mentions(inside.clone(), Words("test doctest"))
            && !code.mentions(inside, Words("not any"));
    }
    code.find(inside, |it| Words("test rstest test_case bench").has(it.text)).is_some()
}

pub(in crate::mutants) fn differs_in_code(old: Option<&Source>, new: &Source) -> bool {
    old.map(program).unwrap_or_default() != program(new)
}

/// Each statement that is not inert, with how deep it lies and whether Rust yields its value.
fn program<'a>(source: &Source<'a>) -> Vec<(usize, bool, Vec<Key<'a>>)> {
    let code = &source.code;
    let mut program = Vec::new();
    let mut inert_until = 0;
    for (at, statement) in source.outline.statements.iter().enumerate() {
        if statement.tokens.start < inert_until {
            continue;
        }
        if is_inert(code, statement) {
            inert_until = statement.tokens.end;
        } else {
            let has_semicolon =
                code.is(Family::Rust) && code.token(statement.tokens.end).text == ";";
            program.push((source.outline.around(at).count(), has_semicolon, source.keys(at)));
        }
    }
    program
}
