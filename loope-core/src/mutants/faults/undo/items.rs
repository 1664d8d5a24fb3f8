//! Drops a new argument, element or property.

use std::ops::Range;

use super::droppable::is_droppable;
use crate::mutants::change::Edit;
use crate::mutants::code::Code;
use crate::mutants::faults::fault::{Fault, Manner};
use crate::mutants::faults::site::Site;
use crate::mutants::language::Family;
use crate::mutants::token::Kind;

/// Drops the item that starts at `start`, if there is one and it is new.
pub(super) fn without(site: &Site, edit: &Edit, start: usize) -> Option<Fault> {
    let code = site.code;
    let open = code.parent(start).filter(|&open| code.token(open).kind == Kind::Open)?;
    let is_first = start == open + 1;
    if !(is_first || code.before(start).text == ",") || !takes_any_number(code, open) {
        return None;
    }
    let close = code.partner(open);
    let end = code.find(start..close, |it| it.text == ",").unwrap_or(close);
    let with_comma = if end < close { start..end + 1 } else { start - usize::from(!is_first)..end };
    let is_inserted = edit.inserted(with_comma.clone()) || edit.inserted(start - 1..end);
    if !is_new(code, edit, open, start..end, is_inserted)
        || !is_droppable(site, &Vec::from_iter(start..end))
    {
        return None;
    }
    site.removal(true, Manner::Restore, with_comma, start)
}

fn takes_any_number(code: &Code, open: usize) -> bool {
    let bracket = code.token(open).text;
    match code.language.family {
        Family::Rust => bracket == "[" && code.before(open).kind == Kind::Symbol,
        Family::Go | Family::Java | Family::C => bracket == "{",
        _ if bracket == "(" && code.ends_value(open.wrapping_sub(1)) => true,
        // `(a + b)` and `list[index]` hold one thing.
        _ => code.find(code.inside(open), |it| it.text == ",").is_some(),
    }
}

/// An item with a name is new wherever it stands. Any other must stand between two old neighbours.
fn is_new(code: &Code, edit: &Edit, open: usize, item: Range<usize>, is_inserted: bool) -> bool {
    if !matches!(code.token(item.start + 1).text, "=" | ":") {
        return is_inserted && !edit.had(item);
    }
    let value = item.start + 2;
    // `f(a, 1)` may have become `f(a, size=1)`.
    let joins_old_list = edit.had(open.saturating_sub(1)..open + 1) && !edit.had(value..item.end);
    !edit.had(item.start..value) && (is_inserted || joins_old_list)
}
