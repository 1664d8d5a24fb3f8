//! Whether a statement does something, and the code still builds without it.

use std::ops::Range;

use super::site::Site;
use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

/// What starts a statement that must stay, or that does nothing.
const KEPT: Words = Words(
    "let const var static export return if else for while do case default switch goto pass break \
     fallthrough super attr_reader attr_writer attr_accessor alias",
);
/// A compiler may count on these not to return.
const LEAVES: Words = Words("raise throw yield panic bail exit");
/// In tokens: how far back the first assignment to a name is looked for.
const FARTHEST: usize = 2000;

pub(super) fn can_be_dropped(site: &Site) -> bool {
    let code = site.code;
    let head = site.statement.head.clone();
    let keyword = site.keyword();
    let leaves =
        LEAVES.has(keyword) || site.statement.callee(code).last().is_some_and(|it| LEAVES.has(it));
    let calls_constructor = keyword == "this" && code.token(head.start + 1).text == "(";
    let decorates = code.token(head.start).text == "@";
    if KEPT.has(keyword) || decorates || calls_constructor || (leaves && code.language.typed) {
        return false;
    }
    if leaves
        || matches!(keyword, "continue" | "del")
        || (keyword == "delete" && !code.is(Family::C))
    {
        return true;
    }
    let operator = site.statement.assignment(code);
    if declares(code, head.start..operator.unwrap_or(head.end)) {
        return false;
    }
    match operator.map(|at| (at, code.token(at).text)) {
        Some((_, ":=")) => false,
        Some((at, "=")) => assigns_again(site, at),
        Some(_) => true,
        // Ruby calls without brackets, but `|item|` only names a block's parameters.
        None if code.is(Family::Ruby) => code.token(head.start).kind != Kind::Opaque,
        None => calls_or_steps(code, head),
    }
}

/// `int count`, `char *name`, `List<A> all` or `count: int`.
fn declares(code: &Code, target: Range<usize>) -> bool {
    if code.is(Family::Ruby) || code.token(target.start).word() == "await" {
        return false;
    }
    code.outermost(target.clone()).skip(1).any(|at| {
        let last = code.before(at);
        let ends_type = at > target.start + 1 && Words("* & > >> ] :").has(last.text);
        code.token(at).kind == Kind::Word && (last.is_name() || ends_type)
    })
}

fn calls_or_steps(code: &Code, head: Range<usize>) -> bool {
    matches!(code.before(head.end).text, ")" | "?" | "await")
        || code.find(head, |it| matches!(it.text, "++" | "--" | "<<" | "<-")).is_some()
}

/// Without its first assignment, a variable is undefined, or holds whatever was in memory.
fn assigns_again(site: &Site, operator: usize) -> bool {
    let code = site.code;
    let start = site.statement.head.start;
    let is_variable =
        code.find(start..operator, |it| it.kind != Kind::Word && it.text != ",").is_none();
    let Some(function) = site.function() else { return !is_variable };
    // Java's constructors must assign each final field.
    if code.is(Family::Java) && function.name.is_some_and(|it| it.starts_with(char::is_uppercase)) {
        return false;
    }
    let gives_value =
        |at: usize| !code.language.typed || at < function.block || code.token(at + 1).text == "=";
    let mut earlier = function.signature.start.max(start.saturating_sub(FARTHEST))..start;
    !is_variable
        || code.is(Family::Go)
        || earlier.any(|at| code.token(at).word() == code.token(start).text && gives_value(at))
}
