//! Takes out a call, an operator or a condition that was put around what was there.

use super::droppable::is_droppable;
use crate::mutants::change::Edit;
use crate::mutants::code::Code;
use crate::mutants::faults::fault::{Fault, Manner};
use crate::mutants::faults::site::Site;
use crate::mutants::language::Family;
use crate::mutants::token::{Kind, Token};
use crate::mutants::words::Words;

const OPERATORS: Words = Words("+ - / // % not ?. &. if in is == != < > <= >= |");
/// A clause has a fault of its own, and later code needs what is assigned.
const KEPT: Words = Words("&& || and or = :=");

pub(super) fn without(site: &Site, edit: &Edit) -> Option<Fault> {
    let code = site.code;
    let added = edit.additions()?;
    let swap = edit.whole()?;
    let old = edit.old.code.source(swap.old.clone());
    let has_block = |tokens: &[Token]| tokens.iter().any(|it| it.kind == Kind::BlockOpen);
    if has_block(code.slice(swap.new.clone())) || has_block(edit.old.code.slice(swap.old)) {
        return None;
    }
    let follows_a_signature = old == "return" || adds_argument(code, &added);
    let is_behaviour = added.iter().any(|&at| computes(code, at, &added))
        && !added.iter().any(|&at| KEPT.has(code.token(at).text))
        && !(code.language.typed && follows_a_signature);
    if !is_behaviour || spells_out_a_number(code, &added) || !is_droppable(site, &added) {
        return None;
    }
    site.undoing(true, Manner::Restore, swap.new, old)
}

/// `value!` only tells TypeScript something, and `*value` follows a change of type.
fn computes(code: &Code, at: usize, added: &[usize]) -> bool {
    let follows_value = code.ends_value(at.wrapping_sub(1));
    match code.token(at).text {
        "(" => follows_value && added.binary_search(&(at - 1)).is_ok(),
        "!" => !follows_value,
        "*" | "[" => follows_value,
        "?" => !code.is(Family::Rust),
        text => OPERATORS.has(text),
    }
}

/// A sum of literals, such as `2 - 1` for `1`, may well be the same number.
fn spells_out_a_number(code: &Code, added: &[usize]) -> bool {
    let (Some(&first), Some(&last)) = (added.first(), added.last()) else { return false };
    let is_a_number = |at: usize| code.token(at).kind == Kind::Number;
    let old_operand = if is_a_number(last) { first.wrapping_sub(1) } else { last + 1 };
    is_a_number(old_operand)
        && added.iter().all(|&at| is_a_number(at) || code.token(at).kind == Kind::Symbol)
}

fn adds_argument(code: &Code, added: &[usize]) -> bool {
    let is_in_old_list =
        |at: usize| code.parent(at).is_none_or(|open| added.binary_search(&open).is_err());
    added.iter().any(|&at| code.token(at).text == "," && is_in_old_list(at))
}
