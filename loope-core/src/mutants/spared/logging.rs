//! Calls that only log or assert, and the locals that only feed them.

use super::marks::{Marks, Standing};
use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::outline::Statement;
use crate::mutants::source::Source;
use crate::mutants::token::{Kind, Token};
use crate::mutants::words::{Words, names_in, parts_of};

/// How a name ends if all its methods log, as in `self._logger.bind(a).info(b)`.
const LOGGERS: Words = Words("logger logging slog klog syslog console tracing cerr clog assert");
/// The same for what may be a list too, as in `audit_log.append(a)`. There the method tells.
const LOGS: Words = Words("log warnings");
const LEVELS: Words = Words(
    "trace tracef debug debugf info infof notice warn warnf warning warningf error errorf exception \
     critical fatal fatalf fatalln severe fine verbose print printf println log",
);
/// How the name of a function that logs starts, as in `log_request(a)`.
const FUNCTIONS: Words = Words("log warn warning debug dbg eprintln eprint perror unreachable");
/// Any part of the name that is called.
const REMARKS: Words = Words("assert invariant deprecate deprecated deprecation");
/// In tokens: the longest function whose locals are followed.
const LONGEST: usize = 2000;

pub(super) fn mark(source: &Source, marks: &mut Marks) {
    let code = &source.code;
    let mut is_logged = vec![false; code.tokens.len()];
    // Backwards, since one local may feed the next.
    for statement in source.outline.statements.iter().rev() {
        if logs(code, statement) || only_feeds_log(source, statement, &is_logged) {
            is_logged.get_mut(statement.tokens.clone()).unwrap_or_default().fill(true);
            marks.raise(statement.tokens.clone(), Standing::Spared);
        }
    }
}

fn logs(code: &Code, statement: &Statement) -> bool {
    if statement.block.is_some() {
        return false;
    }
    if let Some(operator) = statement.assignment(code) {
        let makes_logger = |it: Token| Words("getLogger get_logger GetLogger").has(it.text);
        return code.find(operator..statement.head.end, makes_logger).is_some();
    }
    let is_macro = code.is(Family::Rust) && code.token(statement.head.start + 1).text == "!";
    (is_macro && matches!(statement.keyword(code), "info" | "error"))
        || is_logger(code, &statement.callee(code))
        || writes_to_stderr(code, statement)
}

fn is_logger(code: &Code, callee: &[&str]) -> bool {
    let Some((called, owners)) = callee.split_last() else { return false };
    let starts = |name: &str, words: Words| parts_of(name).first().is_some_and(|it| words.has(it));
    let ends = |name: &str, words: Words| parts_of(name).last().is_some_and(|it| words.has(it));
    let is_method = owners.iter().any(|it| !matches!(*it, "self" | "this" | "cls" | "await"));
    let logs_by_name = if is_method {
        Words("log Log Logf debug Debug Debugf emitWarning").has(called)
    } else {
        // C has no modules, so it is `av_log(...)`.
        starts(called, FUNCTIONS) || (code.is(Family::C) && FUNCTIONS.has_part_of(called))
    };
    let has_level = callee.iter().skip(1).any(|it| starts(it, LEVELS));
    logs_by_name
        || REMARKS.has_part_of(called)
        || LOGGERS.has(called)
        || owners.iter().any(|it| ends(it, LOGGERS) || starts(it, REMARKS))
        || (has_level && owners.iter().any(|it| ends(it, LOGS)))
}

fn writes_to_stderr(code: &Code, statement: &Statement) -> bool {
    let head = statement.head.clone();
    if code.is(Family::Shell) {
        return code.source(head).contains(">&2");
    }
    statement.blocks.is_empty() && code.mentions(head, Words("stderr Stderr $stderr"))
}

/// `size = len(a)`, if all that reads `size` is `log.debug(size)`.
fn only_feeds_log(source: &Source, statement: &Statement, is_logged: &[bool]) -> bool {
    let code = &source.code;
    let Some(function) = source.outline.function_of(statement) else { return false };
    let Some(target) = declared_local(code, statement) else { return false };
    let whole = function.signature.start..code.partner(function.block);
    if whole.len() > LONGEST || !whole.clone().any(|at| is_logged[at]) {
        return false;
    }
    let name = code.token(target).text;
    // A string may use it too, as in `f"{size} bytes"`.
    let is_use = |&at: &usize| at != target && names_in(code.token(at).text).any(|it| it == name);
    let mut uses = whole.filter(is_use).peekable();
    uses.peek().is_some() && uses.all(|at| is_logged[at])
}

fn declared_local(code: &Code, statement: &Statement) -> Option<usize> {
    let start = statement.head.start;
    let operator = statement.assignment(code).filter(|_| statement.blocks.is_empty())?;
    let end = code.find(start..operator, |it| it.text == ":").unwrap_or(operator);
    let target = end.checked_sub(1).filter(|&at| code.token(at).kind == Kind::Word)?;
    let declares = match code.token(operator).text {
        "=" if code.is(Family::Python) || code.is(Family::Ruby) => target == start,
        "=" => target > start && code.before(target).is_name(),
        ":=" => target == start,
        _ => false,
    };
    (declares && !code.token(target).text.starts_with(['@', '$'])).then_some(target)
}
