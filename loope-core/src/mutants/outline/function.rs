//! Tells whether a block is the body of a function, and of which.

use std::ops::Range;

use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

/// In tokens, of which a bracket with its contents is one.
const LONGEST_SIGNATURE: usize = 80;

/// A block after one of these is not a function's, though it may look like `name(...) {`.
const NO_FUNCTION: Words = Words(
    "if else for while switch catch try with do new class interface record namespace return case",
);

pub(in crate::mutants) struct Function<'a> {
    /// A closure has the name of the function around it.
    pub name: Option<&'a str>,
    pub signature: Range<usize>,
    /// What opens its body.
    pub block: usize,
    /// The outermost function that it is in, which may be itself.
    pub outermost: usize,
}

/// The signature before `block`, and the name in it. The signature's statement starts at `earliest`.
pub(super) fn before<'a>(
    code: &Code<'a>,
    block: usize,
    earliest: usize,
) -> Option<(Range<usize>, Option<&'a str>)> {
    let start = start_of_item(code, block, earliest);
    let bound = code.find(start..block, |it| matches!(it.text, "=" | ":=" | ":"));
    let bound_name = bound.map(|at| code.before(at)).filter(|it| it.is_name()).map(|it| it.text);
    if let Some(keyword) = code.find(start..block, |it| code.language.function_words.has(it.word()))
    {
        return Some((keyword..block, declared_name(code, keyword).or(bound_name)));
    }
    let last = code.before(block).text;
    let is_closure = match code.language.family {
        Family::Script => last == "=>",
        Family::Java => last == "->" && code.token(start).word() != "case",
        Family::Rust => matches!(last, "|" | "||"),
        _ => false,
    };
    if is_closure {
        let parameters =
            code.outermost(start..block).filter(|&at| code.token(at).text == "(").last();
        let parameters = parameters.filter(|_| !code.is(Family::Rust)).unwrap_or(block - 1);
        return Some((parameters..block, bound_name));
    }
    let needs_no_keyword = code.language.brackets_conditions() || code.is(Family::Shell);
    if !needs_no_keyword || code.find(start..block, |it| NO_FUNCTION.has(it.word())).is_some() {
        return None;
    }
    let mut parameters = code.find(start..block, |it| it.text == "(")?;
    // A macro may come first, as in `PUBLIC(int) size(void)`.
    if !code.before(parameters).text.contains(char::is_lowercase) {
        parameters =
            code.find(code.after(parameters)..block, |it| it.text == "(").unwrap_or(parameters);
    }
    // The type parameters of `map<T>(...)` come after its name.
    let generics =
        code.find(start..parameters, |it| it.text == "<").filter(|_| code.is(Family::Script));
    let name = code.before(generics.unwrap_or(parameters));
    Some((start..block, name.is_name().then_some(name.text)))
}

/// The first token of the statement, argument or property whose last part is `block`.
fn start_of_item(code: &Code, block: usize, earliest: usize) -> usize {
    let list = code.parent(block).filter(|&open| code.token(open).kind == Kind::Open);
    let earliest = list.map_or(earliest, |open| open + 1);
    let mut start = block;
    for _ in 0..LONGEST_SIGNATURE {
        if start <= earliest || (list.is_some() && code.before(start).text == ",") {
            break;
        }
        start = code.partner(start - 1).min(start - 1);
    }
    start
}

fn declared_name<'a>(code: &Code<'a>, keyword: usize) -> Option<&'a str> {
    let mut at = keyword + 1;
    if code.is(Family::Go) && code.token(at).text == "(" {
        // A method has a receiver. In a closure, these are the parameters and a type follows.
        at = code.after(at);
        if code.token(at + 1).text != "(" {
            return None;
        }
    } else if code.token(at).text == "*" {
        at += 1;
    } else if code.token(at + 1).text == "." {
        at += 2;
    }
    code.token(at).is_name().then_some(code.token(at).text)
}
