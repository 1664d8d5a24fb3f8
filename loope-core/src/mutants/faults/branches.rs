//! Makes a branch be never or always taken, or negates its condition.

use std::ops::Range;

use super::fault::{Fault, Manner};
use super::operands;
use super::site::{Site, promote};
use crate::mutants::change::Age;
use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

const KEYWORDS: Words = Words("if elif elsif unless while until");
/// A condition with one of these binds a name that its block needs.
const BINDS: Words = Words("let auto constexpr");
/// What a guard on a missing or empty value is written with.
const EMPTINESS: Words = Words(
    "None nil null NULL nullptr undefined len length size isEmpty is_empty empty? nil? empty",
);

struct Branch {
    keyword: usize,
    condition: Range<usize>,
    /// What is done or given if the condition holds was there before.
    guards_old_code: bool,
}

pub(super) fn faults(site: &Site) -> Vec<Fault> {
    let mut faults = Vec::new();
    for branch in site.tokens.iter().filter_map(|&at| branch_at(site, at)) {
        let code = site.code;
        let condition = branch.condition.clone();
        let keyword = code.token(branch.keyword).text;
        if code.mentions(condition.clone(), BINDS)
            || code.token(condition.start).text == code.language.yes
        {
            continue;
        }
        if site.is_new(branch.keyword..branch.keyword + 1) && site.is_new(condition.clone()) {
            let is_loop = matches!(keyword, "while" | "until" | "for");
            let taken = branch.guards_old_code && !is_loop;
            let value = taken != matches!(keyword, "unless" | "until");
            let undoes = site.is_inserted() || site.edit.is_some();
            let fault = site.undoing(
                undoes,
                Manner::FixBranch,
                condition.clone(),
                fixed(code, condition.clone(), value),
            );
            faults.extend(fault.map(|it| it.doubtful_if(!undoes && is_defensive(site, &branch))));
        }
        faults.extend(site.fault(Manner::Negate, condition.clone(), negated(code, condition)));
    }
    faults.extend(handler(site));
    faults.extend(arm(site));
    faults
}

/// A condition that always has `value`. It keeps the old one, so that its names are still used.
pub(super) fn fixed(code: &Code, condition: Range<usize>, value: bool) -> String {
    let language = code.language;
    let kept = bracketed(code, condition);
    if value {
        format!("{} {} {kept}", language.yes, language.or)
    } else {
        format!("{} {} {kept}", language.no, language.and)
    }
}

pub(super) fn negated(code: &Code, condition: Range<usize>) -> String {
    let rest = condition.start + 1..condition.end;
    if matches!(code.token(condition.start).text, "!" | "not") && is_one_operand(code, rest.clone())
    {
        return code.source(rest).to_owned();
    }
    format!("{}{}", code.language.not, bracketed(code, condition))
}

fn bracketed(code: &Code, tokens: Range<usize>) -> String {
    let source = code.source(tokens.clone());
    if is_one_operand(code, tokens) { source.to_owned() } else { format!("({source})") }
}

/// A name with its members, calls and indexes.
fn is_one_operand(code: &Code, tokens: Range<usize>) -> bool {
    code.outermost(tokens).skip(1).all(|at| {
        let token = code.token(at);
        (token.is_name() && code.before(at).text == ".")
            || token.text == "."
            || (token.kind == Kind::Open && code.before(at).end() == token.start)
    })
}

fn branch_at(site: &Site, keyword: usize) -> Option<Branch> {
    let code = site.code;
    let token = code.token(keyword);
    let is_spaced = code.before(keyword).end() < token.start;
    if token.text == "?" && is_spaced && !code.is(Family::Rust) {
        let condition = operands::before(code, keyword, Words("extends"))?;
        let is_type = code.before(condition.start).word() == "extends";
        let guards_old_code = !site.is_new(operands::after(code, keyword, Words(""))?);
        return (!is_type).then_some(Branch { keyword, condition, guards_old_code });
    }
    let is_go_loop = code.is(Family::Go) && token.word() == "for";
    if !KEYWORDS.has(token.word()) && !is_go_loop {
        return None;
    }
    let condition = if code.language.brackets_conditions() {
        (code.token(keyword + 1).text == "(").then(|| code.inside(keyword + 1))?
    } else if code.is(Family::Go) {
        // The condition comes last in `if n := len(s); n > 0 {`.
        let block =
            code.find(keyword..site.statement.tokens.end, |it| it.kind == Kind::BlockOpen)?;
        let condition = operands::before(code, block, Words("range"))?;
        (!is_go_loop || condition.start == keyword + 1).then_some(condition)?
    } else {
        operands::after(code, keyword, Words(""))?
    };
    let next = code.token(condition.end);
    let is_whole = next.kind != Kind::Symbol || matches!(next.text, "," | "=>");
    let declares = code.find(condition.clone(), |it| matches!(it.text, ";" | "=")).is_some();
    if condition.is_empty() || !is_whole || (declares && code.is(Family::C)) {
        return None;
    }
    let heads_statement =
        keyword <= site.statement.head.start + 1 && !site.statement.children.is_empty();
    let guards_old_code = if heads_statement {
        site.statement.children.iter().all(|&it| site.change.ages[it] != Age::Added)
            && !is_exit(site)
    } else if next.closes() && code.is(Family::Python) {
        // The filter of a comprehension.
        true
    } else {
        operands::before(code, keyword, Words("")).is_some_and(|value| !site.is_new(value))
    };
    Some(Branch { keyword, condition, guards_old_code })
}

/// A new guard may hold a `return None` that another branch had before.
fn is_exit(site: &Site) -> bool {
    let [only] = site.statement.children[..] else { return false };
    let only = &site.outline.statements[only];
    only.head.len() <= 2 && Words("return continue break").has(only.keyword(site.code))
}

/// A guard for a missing or empty value, which often only saves time or is never needed.
fn is_defensive(site: &Site, branch: &Branch) -> bool {
    let code = site.code;
    let condition = branch.condition.clone();
    let is_falsy = condition.len() == 2 && matches!(code.token(condition.start).text, "!" | "not");
    let throws =
        site.statement.children.first().is_some_and(|&it| {
            matches!(site.outline.statements[it].keyword(code), "raise" | "throw")
        });
    !throws && (is_falsy || code.mentions(condition, EMPTINESS))
}

/// Makes a new handler of errors pass the error on.
fn handler(site: &Site) -> Option<Fault> {
    let code = site.code;
    let first = &site.outline.statements[*site.statement.children.first()?];
    let head = site.statement.head.start;
    let passes_on = match site.keyword() {
        "except" | "rescue" => "raise; ".to_owned(),
        "catch" if code.is(Family::C) => "throw; ".to_owned(),
        "catch" if code.is(Family::Script) && code.token(head + 2).is_name() => {
            format!("throw {}; ", code.token(head + 2).text)
        }
        _ => return None,
    };
    let raises_anyway = matches!(first.keyword(code), "raise" | "throw") && first.head.len() <= 2;
    let is_import_guard = code
        .mentions(site.statement.head.clone(), Words("ImportError ModuleNotFoundError LoadError"));
    if !site.is_inserted() || first.block.is_some() || raises_anyway || is_import_guard {
        return None;
    }
    let start = code.token(first.head.start).start;
    Some(promote(site.fault_in_bytes(Manner::FixBranch, head, start..start, passes_on)?, true))
}

/// Makes a new arm of a Rust `match` never match, where `_` would take its values.
fn arm(site: &Site) -> Option<Fault> {
    let code = site.code;
    if !code.is(Family::Rust) || !site.is_added() {
        return None;
    }
    let arrow = code.find(site.statement.head.clone(), |it| it.text == "=>")?;
    let siblings = &site.outline.statements[site.statement.parent?].children;
    let last = &site.outline.statements[*siblings.last()?];
    let has_fallback = last.keyword(code) == "_" && last.head.start > arrow;
    if !has_fallback || code.mentions(site.statement.head.start..arrow, Words("if")) {
        return None;
    }
    site.undoing(site.is_inserted(), Manner::FixBranch, arrow..arrow + 1, "if false =>")
}
