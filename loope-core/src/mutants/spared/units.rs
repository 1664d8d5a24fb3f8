//! A file as functions and statements that use each other by name.

use std::collections::HashSet;
use std::ops::Range;

use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::source::Source;
use crate::mutants::words::Words;

/// A function that is in no other, or a statement outside of functions.
pub(super) struct Unit<'a> {
    pub name: Option<&'a str>,
    pub tokens: Range<usize>,
    pub is_script: bool,
}

/// Whether one of the `sorted` positions is among these tokens.
pub(super) fn holds_any(tokens: &Range<usize>, sorted: &[usize]) -> bool {
    let next = sorted.partition_point(|&at| at < tokens.start);
    sorted.get(next).is_some_and(|at| tokens.contains(at))
}

pub(super) fn of<'a>(source: &Source<'a>) -> Vec<Unit<'a>> {
    let code = &source.code;
    let functions =
        source.outline.functions.iter().enumerate().filter(|(at, it)| it.outermost == *at);
    let mut units = Vec::from_iter(functions.map(|(_, it)| Unit {
        name: it.name,
        tokens: it.signature.start..code.after(it.block),
        is_script: false,
    }));
    let outside = source.outline.statements.iter().filter(|it| it.function.is_none());
    for statement in outside.filter(|it| source.outline.defined_by(it).is_none()) {
        let only_declares = code.language.typed
            || code.language.imports.has(statement.keyword(code))
            || code.mentions(statement.head.clone(), Words("require"));
        let target = statement.assignment(code).map(|at| {
            let colon = code.find(statement.head.start..at, |it| it.text == ":");
            code.before(colon.unwrap_or(at)).text
        });
        units.push(Unit {
            name: target,
            tokens: statement.head.clone(),
            // A `trap` is spared like an import, and still runs something.
            is_script: !only_declares || code.is(Family::Shell),
        });
    }
    units
}

/// The units that are `wanted`, those that use one of them, and so on.
pub(super) fn with_callers<'a, 'b>(
    code: &Code,
    units: &'b [Unit<'a>],
    wanted: impl Fn(&Unit) -> bool,
) -> Vec<&'b Unit<'a>> {
    let (mut found, mut rest): (Vec<_>, Vec<_>) = units.iter().partition(|it| wanted(it));
    loop {
        let names: HashSet<_> = found.iter().filter_map(|it| it.name).collect();
        let count = found.len();
        found
            .extend(rest.extract_if(.., |it| words(code, &it.tokens).any(|it| names.contains(it))));
        if found.len() == count {
            return found;
        }
    }
}

/// These stretches of tokens, those of the units that they use, and so on.
pub(super) fn reached(
    code: &Code,
    units: &[Unit],
    mut found: Vec<Range<usize>>,
) -> Vec<Range<usize>> {
    let mut rest = Vec::from_iter(units);
    let mut done = 0;
    while done < found.len() {
        let names: HashSet<_> = found[done..].iter().flat_map(|it| words(code, it)).collect();
        done = found.len();
        let used = rest.extract_if(.., |it| it.name.is_some_and(|name| names.contains(name)));
        found.extend(used.map(|it| it.tokens.clone()));
    }
    found
}

/// Each token, and the words in it: a shell calls `base-dir` from within `"$(base-dir)/a"`.
fn words<'a>(code: &Code<'a>, tokens: &Range<usize>) -> impl Iterator<Item = &'a str> {
    let is_between = |it: char| !it.is_alphanumeric() && !matches!(it, '_' | '-' | ':' | '.');
    code.slice(tokens.clone()).iter().flat_map(move |it| it.text.split(is_between).chain([it.text]))
}
