//! Keeps faults away from code that deletes or kills. With a guard negated or a path left empty,
//! `rm -rf "$build"/*` would delete what it was never meant to.

use std::collections::HashSet;
use std::ops::Range;

use super::marks::{Marks, Standing};
use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::source::Source;
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

/// Functions that destroy something outside the program.
const CALLS: Words = Words(
    "rm rmSync rmdir rmdirSync rmtree rm_r rm_rf rm_f rimraf rimrafSync removedirs remove_dir \
     remove_dir_all remove_file remove_entry remove_entry_secure remove_all RemoveAll removeSync \
     emptyDir emptyDirSync unlink unlinkat unlinkSync deleteIfExists deleteDirectory \
     deleteRecursively deleteQuietly forceDelete cleanDirectory kill killpg Kill",
);
/// `remove` and `delete` destroy only as members of one of these.
const OWNERS: Words = Words("os fs fse File Files Dir FileUtils filesystem Deno file dir path");

/// Commands that destroy, wherever they stand in a script.
const COMMANDS: Words = Words(
    "rm rmdir unlink shred mv cp ln dd mkfs truncate chmod chown rsync kill pkill killall sudo \
     shutdown reboot umount eval -delete --delete --hard --force clean push prune destroy delete \
     uninstall purge DROP",
);
/// Those of them that a string in another language is not likely to hold for another reason.
const QUOTED_COMMANDS: Words = Words("rm rmdir shred mkfs pkill killall -delete --delete --hard");

pub(super) fn mark(source: &Source, marks: &mut Marks) {
    let code = &source.code;
    let dangers = Vec::from_iter((0..code.tokens.len()).filter(|&at| is_dangerous(code, at)));
    let Some(&last) = dangers.last() else { return };
    if code.is(Family::Shell) {
        marks.raise(0..safe_tail(source, last), Standing::Spared);
    } else {
        mark_functions(source, &dangers, marks);
    }
}

fn is_dangerous(code: &Code, at: usize) -> bool {
    let token = code.token(at);
    let mut words = token.text.split(|it: char| !it.is_alphanumeric() && !matches!(it, '-' | '_'));
    if code.is(Family::Shell) {
        return words.any(|word| COMMANDS.has(word));
    }
    if matches!(token.kind, Kind::Text | Kind::Opaque) {
        return words.any(|word| QUOTED_COMMANDS.has(word));
    }
    let removes = matches!(token.text, "remove" | "Remove" | "delete");
    let is_bare_c_call =
        code.is(Family::C) && token.word() == "remove" && code.before(at).kind != Kind::Symbol;
    let is_java_file =
        code.is(Family::Java) && token.text == "delete" && code.token(at + 2).text == ")";
    (token.is_name() && CALLS.has(token.text))
        || (removes && OWNERS.has(code.token(at.wrapping_sub(2)).text))
        || is_bare_c_call
        || is_java_file
}

/// In a script any command can steer a later one. So only what runs after the last danger is safe,
/// and nothing is if a function or a trap can run one later.
fn safe_tail(source: &Source, last: usize) -> usize {
    let code = &source.code;
    let holds_danger = |tokens: Range<usize>| tokens.into_iter().any(|at| is_dangerous(code, at));
    let statements = &source.outline.statements;
    let runs_later = source.outline.functions.iter().any(|it| holds_danger(code.inside(it.block)))
        || statements.iter().any(|it| it.keyword(code) == "trap" && holds_danger(it.head.clone()));
    let outermost = statements.iter().find(|it| it.tokens.contains(&last));
    outermost.filter(|_| !runs_later).map_or(code.tokens.len(), |it| it.tokens.end)
}

/// Spares each function that destroys, those that call it, and what any of them uses from this
/// file: a guard or a path may be in either.
fn mark_functions(source: &Source, dangers: &[usize], marks: &mut Marks) {
    let code = &source.code;
    let units = units(source);
    let names_in = |tokens: &Range<usize>| {
        code.slice(tokens.clone()).iter().filter(|it| it.is_name()).map(|it| it.text)
    };
    let destroys = |tokens: &Range<usize>| {
        let next = dangers.partition_point(|&at| at < tokens.start);
        dangers.get(next).is_some_and(|at| tokens.contains(at))
    };
    let destroyers: HashSet<_> =
        units.iter().filter(|it| destroys(&it.tokens)).filter_map(|it| it.name).collect();
    let is_near = |unit: &&Unit| {
        destroys(&unit.tokens) || names_in(&unit.tokens).any(|name| destroyers.contains(name))
    };
    let near = Vec::from_iter(units.iter().filter(is_near));
    let used: HashSet<_> = near.iter().flat_map(|it| names_in(&it.tokens)).collect();
    // Outside of functions, a statement is steered by all those before it.
    let script_end =
        near.iter().filter(|it| it.is_script && destroys(&it.tokens)).map(|it| it.tokens.end).max();
    marks.raise(0..script_end.unwrap_or(0), Standing::Spared);
    for unit in
        units.iter().filter(|it| it.name.is_some_and(|name| used.contains(name))).chain(near)
    {
        marks.raise(unit.tokens.clone(), Standing::Spared);
    }
}

/// A function that is in no other, or a statement outside of functions.
struct Unit<'a> {
    name: Option<&'a str>,
    tokens: Range<usize>,
    is_script: bool,
}

fn units<'a>(source: &Source<'a>) -> Vec<Unit<'a>> {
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
            is_script: !only_declares,
        });
    }
    units
}
