//! Docstrings and inline tests, which are in a source file and are no part of the program.

use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::outline::Statement;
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
