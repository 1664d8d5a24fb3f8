//! Keeps faults away from code that deletes or kills. With a guard negated or a path left empty,
//! `rm -rf "$build"/*` would delete what it was never meant to.

use std::collections::HashSet;
use std::ops::Range;

use super::marks::{Marks, Standing};
use super::shell_danger;
use super::units::{self, Unit};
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

/// What lets a function go on after a failure.
const HANDLERS: Words = Words("try begin defer catch finally rescue ensure suppress ExitStack");

/// Commands that destroy, wherever they stand in a script.
const COMMANDS: Words = Words(
    "rm rmdir unlink shred mv cp ln dd mkfs truncate chmod chown rsync kill pkill killall sudo \
     shutdown reboot umount eval -delete --delete --hard --force clean push prune destroy delete \
     uninstall purge DROP",
);
/// Those of them that a string in another language is not likely to hold for another reason.
const QUOTED_COMMANDS: Words = Words("rm rmdir shred mkfs pkill killall -delete --delete --hard");

/// `failures` has the marks for a fault that only makes its function fail.
pub(super) fn mark(source: &Source, marks: &mut Marks, failures: &mut Marks) {
    let code = &source.code;
    let dangers = Vec::from_iter((0..code.tokens.len()).filter(|&at| is_dangerous(code, at)));
    if dangers.is_empty() {
        return;
    }
    if code.is(Family::Shell) {
        // A function that exits leaves `"$(root)/build"` without its start, and the script goes on.
        shell_danger::mark(source, &dangers, marks);
        shell_danger::mark(source, &dangers, failures);
    } else {
        mark_functions(source, &dangers, marks);
        mark_handled(source, &dangers, failures);
    }
}

/// A failure is harmless only if nothing is deleted after it. A `finally`, a `defer` or a handler
/// could go on with a path that was never set. So this spares what they cover, and all that it uses.
fn mark_handled(source: &Source, dangers: &[usize], failures: &mut Marks) {
    let code = &source.code;
    let all = units::of(source);
    let destroys = |unit: &Unit| units::holds_any(&unit.tokens, dangers);
    let mut covered = Vec::new();
    for unit in units::with_callers(code, &all, destroys) {
        if unit.name.is_some_and(|name| Words("drop __exit__ __aexit__ __del__").has(name)) {
            return failures.raise(0..code.tokens.len(), Standing::Spared);
        }
        let has_handler = |&at: &usize| HANDLERS.has(code.token(at).text);
        let Some(handler) = unit.tokens.clone().find(has_handler) else { continue };
        // Ruby's `rescue` needs no `begin`, and a promise's `.catch` no `try`.
        let opens = matches!(code.token(handler).word(), "try" | "begin" | "defer");
        covered.push(if opens { handler } else { unit.tokens.start }..unit.tokens.end);
    }
    let script = all.iter().filter(|it| it.is_script);
    if script.clone().any(|it| code.mentions(it.tokens.clone(), HANDLERS)) {
        covered.extend(script.map(|it| it.tokens.clone()));
    }
    for tokens in units::reached(code, &all, covered) {
        failures.raise(tokens, Standing::Spared);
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

/// Spares each function that destroys, those that call it, and what any of them uses from this
/// file: a guard or a path may be in either.
fn mark_functions(source: &Source, dangers: &[usize], marks: &mut Marks) {
    let code = &source.code;
    let units = units::of(source);
    let names_in = |tokens: &Range<usize>| {
        code.slice(tokens.clone()).iter().filter(|it| it.is_name()).map(|it| it.text)
    };
    let destroys = |tokens: &Range<usize>| units::holds_any(tokens, dangers);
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
