//! Drops a statement, or the value that it assigns.

use super::fault::{Fault, Manner, Worth};
use super::site::Site;
use crate::mutants::language::Family;
use crate::mutants::spared::{Standing, is_prose};
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

/// What starts a statement that must stay, or that does nothing.
const KEPT: Words = Words(
    "let const var static export return if else for while do case default switch goto pass \
     fallthrough delete super this self attr_reader attr_writer attr_accessor alias",
);
const JUMPS: Words = Words("raise throw break continue next yield del");
const UNWRITTEN: Words =
    Words("NotImplementedError todo unimplemented UnsupportedOperationException");

pub(super) fn faults(site: &Site) -> Vec<Fault> {
    if site.statement.block.is_some()
        || !site.statement.children.is_empty() && site.tokens.is_empty()
    {
        return Vec::new();
    }
    [unwritten(site).or_else(|| dropped(site)), without_value(site)].into_iter().flatten().collect()
}

fn dropped(site: &Site) -> Option<Fault> {
    let code = site.code;
    let statement = site.statement;
    let has_semicolon = code.token(statement.tokens.end).text == ";";
    let is_in_body = statement.function.is_some() || (!code.language.typed && !is_in_class(site));
    if !is_in_body || !(has_semicolon || code.language.ends_at_lines()) || !has_effect(site) {
        return None;
    }
    let tokens = statement.head.start..statement.tokens.end + usize::from(has_semicolon);
    if statement.is_bare_body
        || code
            .slice(tokens.clone())
            .iter()
            .any(|it| matches!(it.kind, Kind::Directive | Kind::Opaque) && !code.is(Family::Rust))
    {
        return None;
    }
    let skipped = code.language.skipped;
    let tokens = if skipped.contains('@') { tokens } else { statement.head.clone() };
    let fault = site.undoing(
        site.is_inserted(),
        Manner::DropStatement,
        tokens.clone(),
        skipped.replace('@', code.source(tokens)),
    )?;
    // To leave a loop early often only saves time, and a field often starts empty anyway.
    let starts_empty = statement.assignment(code).is_some_and(|at| {
        statement.head.end - at <= 3
            && Words("None nil null NULL nullptr undefined false False 0 [ {")
                .has(code.token(at + 1).text)
    });
    Some(fault.doubtful_if(site.keyword() == "break" || starts_empty))
}

fn is_in_class(site: &Site) -> bool {
    let code = site.code;
    site.statement
        .parent
        .is_some_and(|at| code.mentions(site.outline.statements[at].head.clone(), Words("class")))
}

/// Whether it is a call, a jump, or an assignment that declares nothing.
fn has_effect(site: &Site) -> bool {
    let code = site.code;
    let head = site.statement.head.clone();
    let keyword = site.keyword();
    let second = code.token(head.start + 1);
    if JUMPS.has(keyword) {
        // A compiler may count on the jump, and a `switch` does.
        return !code.language.typed && keyword != "break"
            || code.is(Family::Python)
            || keyword == "continue" && !code.is(Family::Rust);
    }
    let is_member = matches!(keyword, "this" | "self") && matches!(second.text, "." | "->" | "[");
    if (KEPT.has(keyword) && !is_member) || (code.is(Family::Go) && keyword == "panic") {
        return false;
    }
    let operator = site.statement.assignment(code);
    let target = head.start..operator.unwrap_or(head.end);
    let declares = !code.is(Family::Ruby)
        && keyword != "await"
        && code.outermost(target.clone()).skip(1).any(|at| {
            let last = code.before(at);
            code.token(at).kind == Kind::Word
                && (last.is_name()
                    || matches!(last.text, "*" | "&" | ">" | ">>" | "]" | ":")
                        && at > head.start + 1)
        });
    match operator {
        _ if declares => false,
        Some(at) if code.token(at).text == ":=" => false,
        Some(at) if code.token(at).text == "=" => is_assigned_again(site, at),
        Some(_) => true,
        None if code.is(Family::Ruby) => true,
        None => {
            let is_never = code.is(Family::Rust)
                && Words("panic bail exit").has(site.statement.callee(code).last().unwrap_or(&""));
            let steps = code
                .find(head.clone(), |it| matches!(it.text, "++" | "--" | "<<" | "<-"))
                .is_some();
            !is_never && (steps || matches!(code.before(head.end).text, ")" | "?" | "await"))
        }
    }
}

/// Without its first assignment, a variable is undefined, or holds whatever was in memory.
fn is_assigned_again(site: &Site, operator: usize) -> bool {
    let code = site.code;
    let start = site.statement.head.start;
    let name = code.token(start);
    let is_plain = code
        .outermost(start..operator)
        .all(|at| code.token(at).kind == Kind::Word || code.token(at).text == ",");
    let Some(function) = site.function() else { return !is_plain };
    if !is_plain {
        // Java's constructors must assign each final field.
        return !code.is(Family::Java)
            || !function.name.is_some_and(|it| it.starts_with(char::is_uppercase));
    }
    let earlier = function.signature.start.max(start.saturating_sub(2000))..start;
    code.is(Family::Go)
        || earlier.into_iter().any(|at| {
            let has_value =
                code.token(at + 1).text == "=" || at < function.block || !code.language.typed;
            code.token(at).word() == name.text && has_value
        })
}

/// A stub that no test calls takes this fault unnoticed. A method may be abstract instead.
fn unwritten(site: &Site) -> Option<Fault> {
    let code = site.code;
    let head = site.statement.head.clone();
    if !code.mentions(head.start..head.end.min(head.start + 3), UNWRITTEN) {
        return None;
    }
    let parent = &site.outline.statements[site.statement.parent?];
    let is_whole_body = site.outline.defined_by(parent).is_some();
    let replacement = match code.language.family {
        Family::Rust => "std::process::abort()",
        Family::Java => "throw new IllegalStateException()",
        _ => code.language.skipped,
    };
    let replacement = replacement.replace('@', "");
    let is_method = parent.parent.is_some();
    Some(
        site.fault(Manner::DropStatement, head, replacement)?
            .doubtful_if(is_whole_body && is_method),
    )
}

/// `total = None`, for a line that offers nothing else.
fn without_value(site: &Site) -> Option<Fault> {
    let code = site.code;
    let operator = site.statement.assignment(code).filter(|&at| code.token(at).text == "=")?;
    let value = operator + 1..site.statement.head.end;
    let is_plain = site.statement.children.is_empty()
        && !code.slice(value.clone()).iter().any(|it| is_prose(*it) || it.kind == Kind::Opaque);
    let is_falsy =
        Words("None nil null undefined false False 0 \"\" ''").has(code.token(value.start).text);
    let declares_more = code.find(value.clone(), |it| it.text == ",").is_some();
    let is_spared = site.standings.get(operator) == Some(&Standing::Spared);
    if !is_plain || is_falsy || declares_more || is_spared || value.is_empty() {
        return None;
    }
    Some(site.fault(Manner::DropValue, value, code.language.nothing?)?.at_best(Worth::Edited))
}
