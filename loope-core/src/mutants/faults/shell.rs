//! The faults of a shell script. None drops a `cd` or an assignment, since a later command could
//! then write to a place that it was not meant to.

use super::fault::{Fault, Manner};
use super::operators::{next_number, swapped};
use super::site::Site;
use crate::mutants::change::Age;
use crate::mutants::token::{Kind, Token};
use crate::mutants::words::Words;

const TESTS: [(&str, &str); 11] = [
    ("-eq", "-ne"),
    ("-ne", "-eq"),
    ("-lt", "-ge"),
    ("-ge", "-lt"),
    ("-gt", "-le"),
    ("-le", "-gt"),
    ("-z", "-n"),
    ("-n", "-z"),
    ("=", "!="),
    ("==", "!="),
    ("!=", "="),
];
const ARITHMETIC: [(&str, &str); 4] =
    [(" + ", " - "), (" - ", " + "), (" * ", " + "), (" / ", " * ")];
const MOVES: Words = Words("cd pushd popd chroot");
const DROPPED: Words = Words("echo printf cat exit return continue break");

pub(super) fn faults(site: &Site) -> Vec<Fault> {
    let code = site.code;
    if code.mentions(site.statement.tokens.clone(), MOVES) {
        return Vec::new();
    }
    let mut faults = Vec::from_iter(branch(site).into_iter().chain(dropped(site)));
    let is_test = code.mentions(site.statement.head.clone(), Words("[ [[ test"));
    for &at in &site.tokens {
        let token = code.token(at);
        if let Some(opposite) = swapped(&TESTS, token.text).filter(|_| is_test) {
            faults.extend(site.fault(Manner::Negate, at..at + 1, opposite));
        }
        if let Some(other) = other_sum(token).or_else(|| other_number(token)) {
            faults.extend(site.fault(Manner::SwapOperator, at..at + 1, other));
        }
    }
    faults
}

fn branch(site: &Site) -> Option<Fault> {
    let statement = site.statement;
    if !matches!(site.keyword(), "if" | "elif") || statement.block.is_none() {
        return None;
    }
    let condition = statement.head.start + 1..statement.head.end;
    if site.code.find(condition.clone(), |it| it.kind == Kind::Opaque).is_some() {
        return None;
    }
    let guards_old_code = statement.children.iter().all(|&it| site.change.ages[it] != Age::Added);
    let value = if guards_old_code && site.is_added() { "true" } else { "false" };
    site.undoing(site.is_inserted(), Manner::FixBranch, condition, value)
}

/// Only a command that prints, or that leaves.
fn dropped(site: &Site) -> Option<Fault> {
    let code = site.code;
    let head = site.statement.head.clone();
    let has_heredoc = code.find(head.clone(), |it| it.kind == Kind::Opaque).is_some();
    let is_last = code.token(head.end + 1).closes() || head.end + 1 >= code.tokens.len();
    let ends_anyway =
        is_last && matches!(code.source(head.clone()), "exit 0" | "return 0" | "exit" | "return");
    if !DROPPED.has(site.keyword()) || site.statement.block.is_some() || has_heredoc || ends_anyway
    {
        return None;
    }
    site.undoing(site.is_inserted(), Manner::DropStatement, head, code.language.skipped)
}

/// `$((a + b))` becomes `$((a - b))`.
fn other_sum(token: Token) -> Option<String> {
    let (before, sum) = token.text.split_once("((")?;
    let (sum, after) = sum.split_once("))")?;
    let (from, to) = ARITHMETIC.iter().find(|(from, _)| sum.contains(from))?;
    Some(format!("{before}(({})){after}", sum.replacen(from, to, 1)))
}

/// `count=0` becomes `count=1`.
fn other_number(token: Token) -> Option<String> {
    let (name, value) = token.word().split_once('=')?;
    Some(format!("{name}={}", next_number(value)?))
}
