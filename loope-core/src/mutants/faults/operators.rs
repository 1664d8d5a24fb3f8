//! Swaps an operator or a constant, and moves a boundary.

use super::fault::{Fault, Manner, Worth};
use super::site::Site;
use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::token::{Kind, Token};
use crate::mutants::words::Words;

const OPPOSITES: [(&str, &str); 8] = [
    ("==", "!="),
    ("!=", "=="),
    ("===", "!=="),
    ("!==", "==="),
    ("<", ">="),
    (">=", "<"),
    (">", "<="),
    ("<=", ">"),
];
const BOUNDARIES: [(&str, &str); 4] = [("<", "<="), ("<=", "<"), (">", ">="), (">=", ">")];
const ARITHMETIC: [(&str, &str); 7] =
    [("+", "-"), ("-", "+"), ("*", "+"), ("/", "*"), ("//", "*"), ("%", "*"), ("**", "*")];
const TRUTHS: [(&str, &str); 4] =
    [("true", "false"), ("false", "true"), ("True", "False"), ("False", "True")];

pub(super) fn swapped(table: &[(&str, &'static str)], text: &str) -> Option<&'static str> {
    table.iter().find(|(from, _)| *from == text).map(|(_, to)| *to)
}

pub(super) fn faults(site: &Site) -> Vec<Fault> {
    let code = site.code;
    let mut faults = Vec::new();
    // What an edit added to the statement comes before what it kept.
    let (new, kept): (Vec<_>, Vec<_>) =
        site.tokens.iter().partition(|&&at| site.is_new(at..at + 1));
    for at in new.into_iter().chain(kept) {
        faults.extend(constant(site, at));
        if is_binary(code, at) {
            faults.extend(
                [opposite(site, at), boundary(site, at), arithmetic(site, at)]
                    .into_iter()
                    .flatten(),
            );
        }
    }
    faults
}

fn is_binary(code: &Code, at: usize) -> bool {
    let token = code.token(at);
    let next = code.token(at + 1);
    // `char *name` and `puts -1` have a space on one side only.
    let is_even = (code.before(at).end() < token.start) == (token.end() < next.start);
    let starts_value = !next.closes() && !matches!(next.text, "," | ">" | "*" | "const");
    token.kind == Kind::Symbol && code.ends_value(at.wrapping_sub(1)) && is_even && starts_value
}

/// A branch has faults of its own, so this is for a comparison that gives a value.
fn opposite(site: &Site, at: usize) -> Option<Fault> {
    let replacement = swapped(&OPPOSITES, site.code.token(at).text)?;
    let is_branch = Words("if elif elsif else unless while until for").has(site.keyword());
    site.fault(
        if is_branch { Manner::Negate } else { Manner::SwapOperator },
        at..at + 1,
        replacement,
    )
}

/// Only against a limit such as `100`. Near 0, in a clamp or in a loop, both sides often do the same.
fn boundary(site: &Site, at: usize) -> Option<Fault> {
    let code = site.code;
    let replacement = swapped(&BOUNDARIES, code.token(at).text)?;
    let limit = code.token(at + 1);
    let is_limit = limit.kind == Kind::Number
        && limit.text.replace('_', "").parse::<f64>().is_ok_and(|it| it >= 10.0);
    let body = site.statement.head.end..site.statement.tokens.end;
    let clamps = code.slice(body).iter().take(20).any(|it| it.text == limit.text);
    if !is_limit || clamps || matches!(site.keyword(), "for" | "while") {
        return None;
    }
    site.fault(Manner::MoveBoundary, at..at + 1, replacement)
}

fn arithmetic(site: &Site, at: usize) -> Option<Fault> {
    let code = site.code;
    let operator = code.token(at).text;
    let replacement = swapped(&ARITHMETIC, operator)?;
    let operands = [code.before(at), code.token(at + 1)];
    let is_type = |it: &Token| {
        it.text.starts_with(char::is_uppercase)
            && it.text.contains(char::is_lowercase)
            && code.is(Family::Rust)
    };
    let has_number = operands.iter().any(|it| it.kind == Kind::Number);
    let has_text = site
        .tokens
        .iter()
        .any(|&it| code.token(it).kind == Kind::Text && code.parent(it) == code.parent(at));
    // C has `char * name`, and `end + start` is no sum of pointers.
    let may_be_pointer = code.is(Family::C) && matches!(operator, "*" | "-") && !has_number;
    let is_go_type = code.is(Family::Go) && operator == "*" && operands[0].text == "]";
    if has_text
        || may_be_pointer
        || is_go_type
        || operands.iter().any(|it| is_type(it) || it.text == "0")
    {
        return None;
    }
    // `first + last` may join strings, and then `first - last` does not build.
    let may_join = code.language.typed && operator == "+" && !has_number;
    let fault = site.fault(Manner::SwapOperator, at..at + 1, replacement)?;
    Some(if may_join { fault.at_best(Worth::Edited) } else { fault })
}

/// Only a constant that is the whole of what is returned or assigned counts for much.
fn constant(site: &Site, at: usize) -> Option<Fault> {
    let code = site.code;
    let token = code.token(at);
    let replacement = match token.kind {
        Kind::Word => swapped(&TRUTHS, token.text)?.to_owned(),
        Kind::Number => next_number(token.text)?,
        _ => return None,
    };
    let last = code.before(at);
    let is_whole = at + 1 == site.statement.head.end
        && (matches!(last.text, "return" | "=" | ":=" | "=>") || at == site.statement.head.start);
    let is_loop_forever =
        last.word() == "while" || code.token(at.wrapping_sub(2)).word() == "while";
    if is_loop_forever || last.text == "." {
        return None;
    }
    let is_tuning = token.kind == Kind::Number && site.statement.function.is_none();
    Some(
        site.fault(Manner::SwapConstant, at..at + 1, replacement)?
            .doubtful_if(!is_whole || is_tuning),
    )
}

/// `41` becomes `42`, and `0.2` becomes `1.2`.
pub(super) fn next_number(text: &str) -> Option<String> {
    let digits = text.find(|it: char| !it.is_ascii_digit()).unwrap_or(text.len());
    let (whole, rest) = text.split_at(digits);
    let is_decimal =
        (whole == "0" || !whole.starts_with('0')) && (rest.is_empty() || rest.starts_with('.'));
    let number: u32 = whole.parse().ok().filter(|_| is_decimal)?;
    // One more than 255 does not fit a byte.
    let next = if number > 100 { number - 1 } else { number + 1 };
    Some(format!("{next}{rest}"))
}
