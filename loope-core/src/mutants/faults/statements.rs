//! Drops a statement, or the value that it assigns.

use std::ops::Range;

use super::effects::can_be_dropped;
use super::fault::{Fault, Manner, Worth};
use super::site::Site;
use crate::mutants::change::Age;
use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::spared::{Standing, is_prose};
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

const EMPTY: Words = Words("None nil null NULL nullptr undefined false False 0 \"\" '' [] {}");

const SILENT_DECORATORS: Words =
    Words("overload override final abstractmethod wraps cache lru_cache deprecated no_type_check");

/// How a stub starts, and what can stand in its place whatever the function returns.
const STUBS: [(&str, &str); 5] = [
    ("raise NotImplementedError", ""),
    ("todo!", "std::process::abort()"),
    ("unimplemented!", "std::process::abort()"),
    ("throw new UnsupportedOperationException", "throw new IllegalStateException()"),
    ("panic(\"TODO", "panic(0)"),
];

pub(super) fn faults(site: &Site) -> Vec<Fault> {
    if site.statement.block.is_some() {
        return Vec::new();
    }
    [undecorated(site), unwrapped(site), stub(site).or_else(|| dropped(site)), without_value(site)]
        .into_iter()
        .flatten()
        .collect()
}

fn dropped(site: &Site) -> Option<Fault> {
    let code = site.code;
    let statement = site.statement;
    let has_semicolon = code.token(statement.tokens.end).text == ";";
    // In Rust, a statement without one gives its block a value.
    let is_whole = has_semicolon || code.language.ends_at_lines();
    if !is_whole || statement.is_bare_body || !is_run(site) || !can_be_dropped(site) {
        return None;
    }
    let skipped = code.language.skipped;
    let keeps_semicolon = has_semicolon && skipped.contains('@');
    let tokens = statement.head.start..statement.head.end + usize::from(keeps_semicolon);
    if reaches_beyond(code, tokens.clone()) {
        return None;
    }
    let replacement = skipped.replace('@', code.source(tokens.clone()));
    let fault = site.undoing(site.is_inserted(), Manner::DropStatement, tokens, replacement)?;
    // A field often starts empty anyway.
    let empties = statement
        .assignment(code)
        .is_some_and(|at| EMPTY.has(code.source(at + 1..statement.head.end)));
    Some(fault.doubtful_if(empties))
}

/// Drops a new decorator of an old function or class.
fn undecorated(site: &Site) -> Option<Fault> {
    let code = site.code;
    let head = site.statement.head.clone();
    let mut later = site.outline.statements.iter().zip(&site.change.ages).skip(site.index);
    if !code.is(Family::Python) || code.token(head.start).text != "@" || !site.is_added() {
        return None;
    }
    let (_, age) = later.find(|(it, _)| it.block.is_some())?;
    if *age != Age::Old || code.mentions(head.clone(), SILENT_DECORATORS) {
        return None;
    }
    site.undoing(true, Manner::Restore, head, "")
}

/// `later(() => { old() })` becomes `old()` again.
fn unwrapped(site: &Site) -> Option<Fault> {
    let code = site.code;
    let statement = site.statement;
    let [block] = statement.blocks[..] else { return None };
    let [only] = statement.children[..] else { return None };
    let has_no_parameters =
        code.source(statement.head.start..block).trim_end_matches([' ', '=', '>']).ends_with("()");
    let wraps_old_code = site.is_added() && site.change.ages[only] <= Age::Moved;
    if !code.is(Family::Script) || !has_no_parameters || !wraps_old_code || !can_be_dropped(site) {
        return None;
    }
    site.undoing(
        true,
        Manner::Restore,
        statement.head.clone(),
        code.source(site.outline.statements[only].tokens.clone()),
    )
}

/// Whether a statement in this place is run, and not a declaration.
fn is_run(site: &Site) -> bool {
    let code = site.code;
    let is_class =
        |at: usize| code.mentions(site.outline.statements[at].head.clone(), Words("class"));
    site.statement.function.is_some()
        || !(code.language.typed || site.statement.parent.is_some_and(is_class))
}

/// Whether these tokens start a heredoc, or hold a line for the preprocessor.
fn reaches_beyond(code: &Code, tokens: Range<usize>) -> bool {
    code.slice(tokens).iter().any(|it| {
        it.kind == Kind::Directive || (it.kind == Kind::Opaque && it.text.starts_with("<<"))
    })
}

/// A stub that no test calls takes this fault unnoticed. A method may be abstract instead.
fn stub(site: &Site) -> Option<Fault> {
    let head = site.statement.head.clone();
    let source = site.code.source(head.clone());
    let (_, other) = STUBS.iter().find(|(start, _)| source.starts_with(start))?;
    let replacement = if site.code.language.typed { other } else { site.code.language.skipped };
    let parent = &site.outline.statements[site.statement.parent?];
    let may_be_abstract = site.outline.defined_by(parent).is_some()
        && parent.parent.is_some()
        && !site.code.is(Family::Rust);
    Some(site.fault(Manner::DropStatement, head, replacement)?.doubtful_if(may_be_abstract))
}

/// `total = None`, for a line that offers nothing else.
fn without_value(site: &Site) -> Option<Fault> {
    let code = site.code;
    let operator = site.statement.assignment(code).filter(|&at| code.token(at).text == "=")?;
    let value = operator + 1..site.statement.head.end;
    let is_one_value = !value.is_empty() && code.find(value.clone(), |it| it.text == ",").is_none();
    let tells = site.standings[operator] != Standing::Spared
        && !EMPTY.has(code.source(value.clone()))
        && !code.slice(value.clone()).iter().any(|it| is_prose(*it));
    if !is_one_value || !tells || reaches_beyond(code, value.clone()) {
        return None;
    }
    let fault = site.fault(Manner::DropValue, value, code.language.nothing?)?;
    // Tests that import a constant agree with whatever it holds.
    Some(fault.at_best(Worth::Edited).doubtful_if(site.statement.function.is_none()))
}
