//! Keeps faults away from what can steer a command that deletes or kills.

use std::collections::HashSet;
use std::ops::Range;

use super::marks::{Marks, Standing};
use super::units::{self, Unit};
use crate::mutants::source::Source;
use crate::mutants::words::names_in;

/// In a script any command can steer a later one. So what runs after the last danger is safe, unless
/// a function or a trap can run one later. Then only the functions that have no part in it are.
pub(super) fn mark(source: &Source, dangers: &[usize], marks: &mut Marks) {
    let code = &source.code;
    let statements = &source.outline.statements;
    let destroys = |tokens: Range<usize>| units::holds_any(&tokens, dangers);
    if statements.iter().any(|it| it.keyword(code) == "trap" && destroys(it.head.clone())) {
        return marks.raise(0..code.tokens.len(), Standing::Spared);
    }
    if !source.outline.functions.iter().any(|it| destroys(code.inside(it.block))) {
        let last =
            statements.iter().find(|it| dangers.last().is_some_and(|at| it.tokens.contains(at)));
        return marks
            .raise(0..last.map_or(code.tokens.len(), |it| it.tokens.end), Standing::Spared);
    }
    let mut spared_from = 0;
    for function in bystanders(source, dangers) {
        marks.raise(spared_from..function.start, Standing::Spared);
        spared_from = function.end;
    }
    marks.raise(spared_from..code.tokens.len(), Standing::Spared);
}

/// The functions that do not lead to a danger, are not used on the way to one, and set none of its
/// variables. There are none if the script itself starts on that way.
fn bystanders(source: &Source, dangers: &[usize]) -> Vec<Range<usize>> {
    let code = &source.code;
    let all = units::of(source);
    let destroys = |unit: &Unit| units::holds_any(&unit.tokens, dangers);
    let near = units::with_callers(code, &all, destroys);
    if near.iter().any(|it| it.is_script) {
        return Vec::new();
    }
    // What the file runs as it is loaded may set a path for later.
    let steering = near.into_iter().chain(all.iter().filter(|it| it.is_script));
    let used = units::reached(code, &all, steering.map(|it| it.tokens.clone()).collect());
    let texts = used.iter().flat_map(|it| code.slice(it.clone())).map(|it| it.text);
    let names: HashSet<_> = texts.flat_map(names_in).collect();
    let sets_their_variable = |unit: &Unit| {
        let mut assignments =
            code.slice(unit.tokens.clone()).iter().filter_map(|it| it.text.split_once('='));
        assignments.any(|(name, _)| names.contains(name.trim_end_matches('+')))
    };
    let free = all.iter().filter(|it| !used.contains(&it.tokens) && !sets_their_variable(it));
    free.map(|it| it.tokens.clone()).collect()
}
