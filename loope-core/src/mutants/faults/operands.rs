//! How far the operand of an operator reaches.

use std::ops::Range;

use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::outline::ASSIGNS;
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

/// What binds less tightly than `or`.
const SYMBOLS: Words = Words(", ; ? : => ...");
const KEYWORDS: Words =
    Words("if elif elsif else unless while until return yield for lambda when case throw raise");

/// In tokens, of which a bracket with its contents is one.
const LONGEST: usize = 100;

fn stops(code: &Code, at: usize, also: Words) -> bool {
    let token = code.token(at);
    match token.kind {
        Kind::Word => KEYWORDS.has(token.text) || also.has(token.text),
        Kind::Symbol => match token.text {
            "?" if code.is(Family::Rust) => false,
            "|" => code.is(Family::Rust),
            "->" => code.is(Family::Java),
            text => SYMBOLS.has(text) || ASSIGNS.has(text) || also.has(text),
        },
        Kind::End | Kind::BlockOpen | Kind::BlockClose | Kind::Directive => true,
        _ => false,
    }
}

/// The expression that starts after `operator`, up to anything looser or listed in `also`.
pub(super) fn after(code: &Code, operator: usize, also: Words) -> Option<Range<usize>> {
    let ends = |at: &usize| code.token(*at).closes() || stops(code, *at, also);
    let end = code.outermost(operator + 1..usize::MAX).take(LONGEST).find(ends)?;
    (end > operator + 1).then_some(operator + 1..end)
}

/// The expression that ends before `operator`.
pub(super) fn before(code: &Code, operator: usize, also: Words) -> Option<Range<usize>> {
    let mut start = operator;
    for _ in 0..LONGEST {
        if start == 0 || code.before(start).opens() || stops(code, start - 1, also) {
            // In Python's `for x in a or b`, the operand is `a`.
            let is_loop = code.before(start).word() == "for";
            let subject =
                code.find(start..operator, |it| is_loop && matches!(it.word(), "in" | "of"));
            let start = subject.map_or(start, |at| at + 1);
            return (start < operator).then_some(start..operator);
        }
        start = code.partner(start - 1);
    }
    None
}
