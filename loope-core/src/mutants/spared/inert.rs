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

/// The `#!` line and each statement that is not inert, in their order.
fn program<'a>(source: &Source<'a>) -> Vec<Step<'a>> {
    let code = &source.code;
    let statements = &source.outline.statements;
    let mut program = Vec::new();
    if code.lines.text(0).starts_with("#!/") {
        program.push(Step { keys: vec![(Kind::Directive, code.lines.text(0))], ..Step::default() });
    }
    let mut inert_until = 0;
    for (at, statement) in statements.iter().enumerate() {
        if statement.tokens.start < inert_until {
            continue;
        }
        if is_inert(code, statement) {
            inert_until = statement.tokens.end;
            continue;
        }
        let outer = statement.parent.map_or(&[][..], |parent| &statements[parent].blocks);
        program.push(Step {
            depth: source.outline.around(at).count(),
            block: outer.partition_point(|&open| open < statement.tokens.start),
            has_semicolon: code.is(Family::Rust) && code.token(statement.tokens.end).text == ";",
            keys: source.keys(at),
        });
    }
    program
}

/// What counts of a statement.
#[derive(Default, PartialEq)]
struct Step<'a> {
    depth: usize,
    /// Which block of the statement around it holds it.
    block: usize,
    /// In Rust it decides whether a block has a value.
    has_semicolon: bool,
    keys: Vec<Key<'a>>,
}
