//! Takes back what an edit did to a statement. To take back a refactoring makes no difference, so
//! this is only for edits that look like new behaviour.

use std::ops::Range;

use super::fault::{Fault, Manner};
use super::site::Site;
use crate::mutants::change::Edit;
use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::spared::{Standing, is_prose};
use crate::mutants::token::{Kind, Token};
use crate::mutants::words::Words;

/// One of a list in place of another is new behaviour.
const KINDRED: [Words; 5] = [
    Words("< <= > >= == != === !=="),
    Words("&& || ?? and or"),
    Words("+ - * / // % .. ..="),
    Words("= += -= |="),
    Words("true false True False None nil null break continue"),
];
/// What is added to please a compiler or a linter.
const NEUTRAL: Words = Words(
    "as cast satisfies const final static mut clone cloned copied to_owned to_string into as_ref \
     as_str borrow static_cast reinterpret_cast move await async from strict encoding",
);
const OPERATORS: Words = Words("+ - * / // % ! not ?. &. ? if in is == != < > <= >= | [");

pub(super) fn faults(site: &Site) -> Vec<Fault> {
    let Some(edit) = &site.edit else { return Vec::new() };
    let mut faults = Vec::new();
    let swaps = edit.swaps();
    // In a statement that was written anew, tokens line up by chance.
    let is_small = swaps.len() <= 2 || site.statement.head.len() > 20 * swaps.len();
    for swap in swaps.iter().filter(|it| is_small && it.old.len() == 1 && it.new.len() == 1) {
        let old = edit.old.code.token(swap.old.start);
        let is_type = site.code.token(swap.new.end).is_name() && site.code.language.typed;
        let is_doubtful_name = old.is_name() && (is_type || swaps.len() > 1);
        if !is_doubtful_name && is_new_behaviour(edit, old, site.code.token(swap.new.start)) {
            faults.extend(site.undoing(true, Manner::Restore, swap.new.clone(), old.text));
        }
    }
    faults.extend(site.tokens.iter().filter_map(|&at| new_item(site, edit, at)));
    if faults.is_empty() {
        faults.extend(additions(site, edit));
    }
    faults
}

fn is_new_behaviour(edit: &Edit, old: Token, new: Token) -> bool {
    let is_stricter =
        new.text.strip_suffix('=') == Some(old.text) && matches!(old.text, "==" | "!=");
    if KINDRED.iter().any(|it| it.has(old.text) && it.has(new.text)) {
        return !is_stricter;
    }
    let letters =
        |token: Token| String::from_iter(token.text.chars().filter(|it| !"_'\"`".contains(*it)));
    match new.kind {
        _ if old.kind != new.kind => false,
        Kind::Number | Kind::Regex => letters(old) != letters(new),
        Kind::Text => {
            !is_prose(old)
                && !is_prose(new)
                && letters(old) != letters(new)
                && !old.text.contains('\n')
        }
        // A name that only one version knows was renamed.
        Kind::Word | Kind::Member => {
            !Words("var let const if elif elsif").has(new.text)
                && edit.both_know(old)
                && edit.both_know(new)
        }
        _ => false,
    }
}

/// Drops the argument, the element or the property that starts at `start`, if it is new.
fn new_item(site: &Site, edit: &Edit, start: usize) -> Option<Fault> {
    let code = site.code;
    let open = code.parent(start).filter(|&open| code.token(open).kind == Kind::Open)?;
    if (start != open + 1 && code.before(start).text != ",") || !takes_any_number(code, open) {
        return None;
    }
    let close = code.partner(open);
    let end = code.find(start..close, |it| it.text == ",").unwrap_or(close);
    let with_comma = if end < close { start..end + 1 } else { (start - 1).max(open + 1)..end };
    if start == open + 1
        && end == close
        && code.token(open).text == "("
        && !code.ends_value(open.wrapping_sub(1))
    {
        return None;
    }
    let is_named = matches!(code.token(start + 1).text, "=" | ":");
    let is_new = !edit.had(start..if is_named { start + 2 } else { end });
    let is_inserted = edit.inserted(with_comma.clone()) || edit.inserted(start - 1..end);
    // `f(a, 1)` may have become `f(a, size=1)`.
    let only_got_its_name = is_named && !is_inserted && edit.had(start + 2..end);
    let has_old_neighbour =
        is_named && edit.had(open.saturating_sub(1)..open + 1) && !only_got_its_name;
    let is_telling = is_telling(site, start..end) && !NEUTRAL.has(code.token(start).text);
    if !is_new
        || !(is_inserted || has_old_neighbour)
        || !is_telling
        || !keeps_names_used(site, start..end)
    {
        return None;
    }
    site.removal(true, Manner::Restore, with_comma, start)
}

fn takes_any_number(code: &Code, open: usize) -> bool {
    match code.language.family {
        Family::Rust => code.token(open).text == "[" && code.before(open).kind == Kind::Symbol,
        Family::Go | Family::Java | Family::C => code.token(open).text == "{",
        _ => true,
    }
}

fn is_telling(site: &Site, tokens: Range<usize>) -> bool {
    tokens
        .into_iter()
        .take(200)
        .all(|at| site.standings[at] != Standing::Spared && !is_prose(site.code.token(at)))
}

/// Go refuses a variable or an import that nothing uses.
fn keeps_names_used(site: &Site, dropped: Range<usize>) -> bool {
    let code = site.code;
    if !code.is(Family::Go) {
        return true;
    }
    let body = site.function().map_or(0..0, |it| code.inside(it.block));
    let is_declared = |at: usize| {
        code.before(at).word() == "var" || code.slice(at..at + 4).iter().any(|it| it.text == ":=")
    };
    dropped.clone().take(50).filter(|&at| code.token(at).kind == Kind::Word).all(|at| {
        let name = code.token(at).text;
        let elsewhere = |range: Range<usize>| {
            range
                .filter(|it| !dropped.contains(it) && code.token(*it).word() == name)
                .take(2)
                .count()
        };
        let is_local = body.clone().any(|it| code.token(it).word() == name && is_declared(it));
        let is_package = !is_local && code.token(at + 1).text == ".";
        (!is_local || elsewhere(body.clone()) == 2)
            && (!is_package || elsewhere(0..code.tokens.len()) > 0)
    })
}

/// Takes out a call, an operator or a condition that was put around what was there.
fn additions(site: &Site, edit: &Edit) -> Option<Fault> {
    let code = site.code;
    let added = edit.additions()?;
    let swap = edit.whole()?;
    let calls = added
        .windows(2)
        .any(|pair| code.token(pair[0]).is_name() && code.token(pair[1]).text == "(");
    // `value!` only tells TypeScript something, and `*value` follows a change of type.
    let is_operator = |at: usize| match code.token(at).text {
        "!" => !code.ends_value(at.wrapping_sub(1)),
        "*" | "[" => code.ends_value(at.wrapping_sub(1)),
        "?" => !code.is(Family::Rust),
        text => OPERATORS.has(text),
    };
    let is_neutral = |at: usize| NEUTRAL.has(code.token(at).text) || !is_telling(site, at..at + 1);
    let adds_argument = code.language.typed
        && added.iter().any(|&at| {
            code.token(at).text == ","
                && code.parent(at).is_none_or(|open| added.binary_search(&open).is_err())
        });
    let has_block = [code.slice(swap.new.clone()), edit.old.code.slice(swap.old.clone())]
        .concat()
        .iter()
        .any(|it| it.kind == Kind::BlockOpen);
    if !(calls || added.iter().any(|&at| is_operator(at)))
        || added.iter().any(|&at| {
            is_neutral(at) || matches!(code.token(at).text, "&&" | "||" | "and" | "or" | "=" | ":=")
        })
        || adds_argument
        || has_block
        || !added.iter().take(50).all(|&at| keeps_names_used(site, at..at + 1))
    {
        return None;
    }
    site.undoing(true, Manner::Restore, swap.new, edit.old.code.source(swap.old))
}
