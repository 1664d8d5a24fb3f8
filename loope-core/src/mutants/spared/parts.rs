//! The parts of a statement that get no fault: types, messages, and values that only tune.

use super::marks::{Marks, Standing};
use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::outline::Statement;
use crate::mutants::source::Source;
use crate::mutants::token::{Kind, Token};
use crate::mutants::words::Words;

/// A part of the name of a call whose arguments are a message, a size or a time.
const CALLS: Words = Words(
    "error errorf exception warning panic expect bail anyhow fail failf capacity reserve make \
     malloc calloc realloc sleep timeout interval builder",
);
/// A part of the name of a variable or an argument whose value is one of those.
const VALUES: Words = Words(
    "timeout delay interval ttl backoff capacity cap bufsize buffer buf chunk maxsize version \
     stacklevel msg message help description usage doc docs hint",
);
/// In tokens.
const LONGEST_TYPE: usize = 60;

pub(super) fn mark(source: &Source, marks: &mut Marks) {
    let code = &source.code;
    for function in &source.outline.functions {
        mark_signature(code, function.signature.clone(), marks);
    }
    for statement in &source.outline.statements {
        marks.raise(statement.tokens.start..statement.head.start, Standing::Spared);
        if source.outline.defined_by(statement).is_none() {
            mark_declaration(source, statement, marks);
        }
    }
    for (at, token) in code.tokens.iter().enumerate() {
        let end = match token.text {
            "(" if code.before(at).text == "cast" => {
                code.find(code.inside(at), |it| it.text == ",")
            }
            "(" => arguments_that_only_tell(code, at),
            _ if is_version(*token) => Some(at + 1),
            "=" | ":" | ":=" | "+=" => value_that_only_tunes(code, at),
            "<" => type_arguments(code, at),
            "as" | "satisfies" if !code.is(Family::Python) => Some(code.after(at + 1)),
            _ => None,
        };
        if let Some(end) = end {
            marks.raise(at..end, Standing::Spared);
        }
        // The parameters of an arrow function that has no block.
        if token.text == "(" && code.is(Family::Script) && code.token(code.after(at)).text == "=>" {
            mark_signature(code, at..code.after(at), marks);
        }
    }
}

/// Whether a string is a sentence for people.
pub(in crate::mutants) fn is_prose(token: Token) -> bool {
    let is_word =
        |word: &&str| word.bytes().filter(u8::is_ascii_alphabetic).count() * 2 > word.len();
    token.kind == Kind::Text && token.text.split(' ').filter(is_word).nth(2).is_some()
}

/// `"1.2.3"` or `"requests>=2.4"`, but not `"127.0.0.1"`.
fn is_version(token: Token) -> bool {
    let text = token.text.trim_matches(['"', '\'']);
    let number = text.rsplit(['=', '^', '~', '@', 'v']).next().unwrap_or(text);
    let has_parts = matches!(number.split('.').count(), 2 | 3);
    token.kind == Kind::Text && has_parts && number.split('.').all(|it| it.parse::<u32>().is_ok())
}

/// All but the default values of its parameters.
fn mark_signature(code: &Code, signature: std::ops::Range<usize>, marks: &mut Marks) {
    for at in signature {
        let is_default =
            code.before(at).text == "=" && matches!(code.token(at + 1).text, "," | ")");
        if !is_default {
            marks.raise(at..at + 1, Standing::Spared);
        }
    }
}

/// The type in `total: int = 0`, a class's header, or a field without a value.
fn mark_declaration(source: &Source, statement: &Statement, marks: &mut Marks) {
    let code = &source.code;
    let head = statement.head.clone();
    let colon = code.find(head.clone(), |it| it.text == ":");
    let in_class =
        statement.parent.is_some_and(|parent| is_class(code, &source.outline.statements[parent]));
    if code.is(Family::Python) && code.token(head.start).text == "@" {
        // A decorator may be dropped whole. Its arguments are mostly for people.
        marks.raise(head.start + 1..head.end, Standing::Spared);
    } else if let Some(operator) = statement.assignment(code) {
        if let Some(colon) = colon.filter(|&colon| colon < operator) {
            marks.raise(colon..operator, Standing::Spared);
        }
    } else if is_class(code, statement)
        || (code.is(Family::Python) && colon == Some(head.start + 1))
        || (statement.function.is_none()
            && (code.language.typed || (in_class && code.is(Family::Script))))
    {
        let is_go_group = code.is(Family::Go) && matches!(statement.keyword(code), "const" | "var");
        marks.raise(head, if is_go_group { Standing::Fair } else { Standing::Spared });
    }
}

fn is_class(code: &Code, statement: &Statement) -> bool {
    statement.block.is_some()
        && code.find(statement.head.clone(), |it| it.word() == "class").is_some()
}

fn arguments_that_only_tell(code: &Code, open: usize) -> Option<usize> {
    let name = open.checked_sub(1 + usize::from(code.before(open).text == "!"))?;
    let is_thrown = matches!(code.before(name).word(), "raise" | "throw");
    let holds_code = code.find(code.inside(open), |it| it.kind == Kind::BlockOpen).is_some();
    let only_tells =
        code.token(name).is_name() && (is_thrown || CALLS.has_part_of(code.token(name).text));
    (only_tells && !holds_code).then(|| code.after(open))
}

/// `timeout = 30 * 60`, but not `timeout = deadline - now`.
fn value_that_only_tunes(code: &Code, operator: usize) -> Option<usize> {
    // The name comes before the type in `TIMEOUT: u64 = 30`.
    let has_type = code.before(operator.checked_sub(1)?).text == ":";
    let name = code.before(operator.checked_sub(if has_type { 2 } else { 0 })?);
    if !matches!(name.kind, Kind::Word | Kind::Member | Kind::Text)
        || !VALUES.has_part_of(name.text)
    {
        return None;
    }
    let ends = |it: Token| it.text == "," || it.kind == Kind::End || it.closes();
    let end = code.find(operator + 1..operator + LONGEST_TYPE, ends)?;
    let value = code.slice(operator + 1..end);
    (value.iter().all(|it| !it.is_name()) || value.iter().any(|it| is_prose(*it))).then_some(end)
}

/// `Map<String, int>`, but not `a < b`, `a<b && c>d` or `i<n; i++`.
fn type_arguments(code: &Code, open: usize) -> Option<usize> {
    let last = code.before(open);
    let follows_name =
        last.end() == code.token(open).start && (last.is_name() || last.text == "::");
    // No comparison starts a value, as `<T>(item: T) => item` does.
    if (!follows_name && code.ends_value(open.wrapping_sub(1)) && last.word() != "async")
        || code.language.has_hash_comments()
        || code.is(Family::Go)
    {
        return None;
    }
    let mut depth = 0_usize;
    for at in code.outermost(open..code.tokens.len()).take(LONGEST_TYPE) {
        let token = code.token(at);
        match token.text {
            "<" => depth += 1,
            ">" | ">>" | ">>>" if token.text.len() >= depth => return Some(at + 1),
            ">" | ">>" => depth -= token.text.len(),
            "&&" | "||" | ";" => return None,
            _ if token.closes() || token.kind == Kind::End => return None,
            _ => {}
        }
    }
    None
}
