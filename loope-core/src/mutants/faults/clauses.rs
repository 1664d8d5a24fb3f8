//! Drops one side of an `and` or an `or`.

use std::ops::Range;

use super::branches::fixed;
use super::fault::{Fault, Manner, Worth};
use super::operands;
use super::site::Site;
use crate::mutants::words::Words;

const AND: Words = Words("&& and");
const OR: Words = Words("|| or ??");
const BOTH: Words = Words("&& and || or ??");

pub(super) fn faults(site: &Site) -> Vec<Fault> {
    let code = site.code;
    let mut faults = Vec::new();
    for &operator in &site.tokens {
        let token = code.token(operator);
        // Only an operator with a value before it and a space on each side joins two clauses. In Rust,
        // `|| value` starts a closure, and in C++, `T&& value` declares a reference.
        let is_spaced = code.before(operator).end() < token.start
            && token.end() < code.token(operator + 1).start;
        if !BOTH.has(token.text)
            || !code.ends_value(operator.wrapping_sub(1))
            || (code.language.typed && !is_spaced)
        {
            continue;
        }
        let is_and = AND.has(token.text);
        let looser = if is_and { BOTH } else { OR };
        let Some(left) = operands::before(code, operator, looser) else { continue };
        let Some(right) = operands::after(code, operator, looser) else { continue };
        faults.extend(without(site, right.clone(), left.end..right.end, is_and));
        faults.extend(without(site, left.clone(), left.start..right.start, is_and));
    }
    faults
}

/// `with_operator` is the clause together with its operator.
fn without(
    site: &Site,
    clause: Range<usize>,
    with_operator: Range<usize>,
    is_and: bool,
) -> Option<Fault> {
    let code = site.code;
    if code.mentions(clause.clone(), Words("let")) {
        return None;
    }
    let undoes = site.edit.as_ref().is_some_and(|edit| {
        let is_among_additions = edit.grew_by(with_operator.len()) && edit.additions().is_some();
        !edit.had(clause.clone()) && (is_among_additions || edit.inserted(with_operator.clone()))
    });
    let manner = if undoes { Manner::Restore } else { Manner::DropClause };
    let fault = if code.language.typed {
        site.undoing(undoes, manner, clause.clone(), format!("({})", fixed(code, clause, is_and)))?
    } else {
        site.removal(undoes, manner, with_operator, clause.start)?
    };
    Some(if undoes { fault } else { fault.at_best(Worth::Doubtful) })
}
