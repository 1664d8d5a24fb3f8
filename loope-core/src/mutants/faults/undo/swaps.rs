//! Puts an old operator, constant or name back.

use crate::mutants::change::Edit;
use crate::mutants::faults::fault::{Fault, Manner};
use crate::mutants::faults::site::Site;
use crate::mutants::spared::is_prose;
use crate::mutants::token::{Kind, Token};
use crate::mutants::words::Words;

/// One of a list in place of another is new behaviour.
const KINDRED: [Words; 6] = [
    Words("< <= > >= == != === !=="),
    Words("&& || ?? and or"),
    Words("+ - * / // % .. ..="),
    Words("= += -= |="),
    Words("true false True False"),
    Words("break continue"),
];
/// `return err` often becomes `return nil` where it can be nothing else.
const NO_OPERANDS: Words = Words("var let const if elif elsif NULL nullptr null nil None");

pub(super) fn faults(site: &Site, edit: &Edit) -> Vec<Fault> {
    let swaps = edit.swaps();
    // In a statement that was written anew, tokens line up by chance.
    if swaps.len() > 2 && site.statement.head.len() <= 20 * swaps.len() {
        return Vec::new();
    }
    let mut faults = Vec::new();
    for swap in swaps.iter().filter(|it| it.old.len() == 1 && it.new.len() == 1) {
        let old = edit.old.code.token(swap.old.start);
        let new = site.code.token(swap.new.start);
        let is_other_operand =
            swaps.len() == 1 && is_other_operand(site, edit, old, swap.new.start);
        if is_kindred(old, new) || is_other_literal(old, new) || is_other_operand {
            faults.extend(site.undoing(true, Manner::Restore, swap.new.clone(), old.text));
        }
    }
    faults
}

fn is_kindred(old: Token, new: Token) -> bool {
    let pleases_a_linter = matches!((old.text, new.text), ("==", "===") | ("!=", "!=="));
    let allows_null = old.text == "." && matches!(new.text, "?." | "&.");
    allows_null
        || (!pleases_a_linter && KINDRED.iter().any(|it| it.has(old.text) && it.has(new.text)))
}

/// `1_000` for `1000` is the same literal, and one sentence for another tells as little.
fn is_other_literal(old: Token, new: Token) -> bool {
    let value = |token: Token| token.text.replace(['_', '\'', '"', '`'], "");
    matches!(new.kind, Kind::Number | Kind::Regex | Kind::Text)
        && old.kind == new.kind
        && value(old) != value(new)
        && !is_prose(old)
        && !is_prose(new)
}

/// A name that only one version knows was renamed.
fn is_other_operand(site: &Site, edit: &Edit, old: Token, at: usize) -> bool {
    let new = site.code.token(at);
    let is_type = site.code.language.typed && site.code.token(at + 1).is_name();
    new.is_name()
        && old.kind == new.kind
        && !is_type
        && !NO_OPERANDS.has(old.text)
        && !NO_OPERANDS.has(new.text)
        && edit.both_know(old)
        && edit.both_know(new)
}
