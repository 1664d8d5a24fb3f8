//! One statement: where it ends, and its parts.

use std::ops::Range;

use crate::mutants::code::Code;
use crate::mutants::language::Family;
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

pub(in crate::mutants) const ASSIGNS: Words =
    Words("= := += -= *= /= //= %= **= |= &= ^= <<= >>= ||= &&= ??=");

/// After a block, one of these carries its statement on.
const GOES_ON: Words = Words(". ?. &. ? , = => && || + | as");

/// Each branch of an `if` is a statement of its own.
pub(in crate::mutants) struct Statement {
    /// With its attributes and its block, and without its semicolon.
    pub tokens: Range<usize>,
    /// What lies between its attributes and its block.
    pub head: Range<usize>,
    /// What opens its block.
    pub block: Option<usize>,
    /// The same with the blocks in its brackets, such as those of closures.
    pub blocks: Vec<usize>,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    /// The one before it in the same block.
    pub previous: Option<usize>,
    /// The innermost function that it is in.
    pub function: Option<usize>,
    /// It is the body of an `if` or a loop that has no braces.
    pub is_bare_body: bool,
}

impl Statement {
    /// Reads the statement at the start of `rest`.
    pub(super) fn read(code: &Code, rest: Range<usize>) -> Statement {
        let start = after_attributes(code, rest.start).min(rest.end);
        let mut end = rest.end;
        let mut block = None;
        for at in code.outermost(start..rest.end) {
            let token = code.token(at);
            if token.kind == Kind::End {
                end = at;
                break;
            }
            let next = code.token(code.after(at));
            let is_called = code.is(Family::Go) && next.text == "(";
            if token.kind == Kind::BlockOpen {
                block.get_or_insert(at);
            }
            if (token.kind == Kind::BlockOpen && !GOES_ON.has(next.text) && !is_called)
                || (token.kind == Kind::Directive && at == start)
            {
                end = code.after(at);
                break;
            }
        }
        Statement {
            tokens: rest.start..end,
            head: start..block.unwrap_or(end),
            block,
            blocks: Vec::new(),
            parent: None,
            children: Vec::new(),
            previous: None,
            function: None,
            is_bare_body: false,
        }
    }

    /// Where the body starts in `if (x) return;`.
    pub(super) fn bare_body(&self, code: &Code) -> Option<usize> {
        if !code.language.brackets_conditions() {
            return None;
        }
        let has_else = self.keyword(code) == "else";
        let keyword = self.head.start + usize::from(has_else);
        let has_condition = matches!(code.token(keyword).word(), "if" | "for" | "while")
            && code.token(keyword + 1).text == "(";
        let body = if has_condition { code.after(keyword + 1) } else { keyword };
        let is_constexpr = code.token(keyword + 1).word() == "constexpr";
        ((has_condition || has_else) && !is_constexpr && body < self.head.end).then_some(body)
    }

    /// Its first word, if it starts with one.
    pub(in crate::mutants) fn keyword<'a>(&self, code: &Code<'a>) -> &'a str {
        code.token(self.head.start).word()
    }

    /// The operator, if it assigns.
    pub(in crate::mutants) fn assignment(&self, code: &Code) -> Option<usize> {
        let stops = Words("if elif elsif unless while until for return case match switch lambda");
        let at = code.find(self.head.clone(), |it| stops.has(it.word()) || ASSIGNS.has(it.text))?;
        (code.token(at).kind == Kind::Symbol).then_some(at)
    }

    /// The names before the first call or operator: `self`, `log` and `info` in `self.log.info(x)`.
    pub(in crate::mutants) fn callee<'a>(&self, code: &Code<'a>) -> Vec<&'a str> {
        let mut names = Vec::new();
        for at in code.outermost(self.head.clone()) {
            let token = code.token(at);
            let joins = matches!(token.text, "." | "::" | "->" | "?." | "&." | "!" | "(");
            let follows_name = at > self.head.start && code.before(at).is_name();
            if token.is_name() && (!follows_name || code.before(at).word() == "await") {
                names.push(token.text);
            } else if !joins {
                break;
            }
        }
        names
    }
}

/// Passes over `#[inline]` and `@Override`. A decorator on a line of its own is a statement.
fn after_attributes(code: &Code, mut at: usize) -> usize {
    loop {
        if code.is(Family::Rust) && code.token(at).text == "#" {
            at = code.after(at + 1 + usize::from(code.token(at + 1).text == "!"));
        } else if code.is(Family::Java) && code.token(at).text == "@" {
            at += 2;
            if code.token(at).text == "(" {
                at = code.after(at);
            }
        } else {
            return at;
        }
    }
}
