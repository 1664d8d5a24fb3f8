//! One version of a file, read.

use std::collections::HashSet;

use super::code::Code;
use super::language::{Family, Language};
use super::outline::Outline;
use super::token::Kind;

/// A token as changes are compared.
pub(super) type Key<'a> = (Kind, &'a str);

pub(super) struct Source<'a> {
    pub code: Code<'a>,
    pub outline: Outline<'a>,
    pub names: HashSet<&'a str>,
}

impl<'a> Source<'a> {
    pub(super) fn read(text: &'a str, language: &'static Language) -> Option<Self> {
        let code = Code::read(text, language)?;
        let outline = Outline::of(&code);
        let names = code.tokens.iter().filter(|it| it.is_name()).map(|it| it.text).collect();
        Some(Source { code, outline, names })
    }

    /// A statement's own tokens, without those that a formatter may add or take away.
    pub(super) fn telling_tokens(&self, statement: usize) -> impl Iterator<Item = usize> {
        self.outline.own_tokens[statement]
            .iter()
            .copied()
            .filter(|&at| !self.is_spare_comma(at) && !self.is_spare_bracket(at))
    }

    pub(super) fn keys(&self, statement: usize) -> Vec<Key<'a>> {
        self.telling_tokens(statement).map(|at| self.key(at)).collect()
    }

    /// `'a'` and `"a"` have one key where they mean the same.
    pub(super) fn key(&self, at: usize) -> Key<'a> {
        let token = self.code.token(at);
        let family = self.code.language.family;
        let either_quote = matches!(family, Family::Python | Family::Script | Family::Ruby);
        let in_quotes = |quote: &char| token.text.strip_prefix(*quote)?.strip_suffix(*quote);
        if either_quote
            && token.kind == Kind::Text
            && let Some(inner) = ['"', '\''].iter().find_map(in_quotes)
            && !inner.contains(['\\', '#'])
        {
            return (Kind::Opaque, inner);
        }
        (token.kind, token.text)
    }

    /// One of the parentheses around all that is assigned or returned.
    fn is_spare_bracket(&self, at: usize) -> bool {
        let code = &self.code;
        let open = code.partner(at).min(at);
        code.token(open).text == "("
            && !code.is(Family::Shell)
            && matches!(code.before(open).text, "=" | "return")
            && code.token(code.after(open)).kind == Kind::End
            && !code.inside(open).is_empty()
            && code.find(code.inside(open), |it| it.text == ",").is_none()
    }

    /// A comma before a closing bracket, unless it makes a tuple of one, as in `(a,)`.
    fn is_spare_comma(&self, at: usize) -> bool {
        let code = &self.code;
        if code.token(at).text != "," || code.token(at + 1).kind != Kind::Close {
            return false;
        }
        let open = code.partner(at + 1);
        let callee = code.before(open);
        let is_call = callee.is_name() && !matches!(callee.word(), "return" | "in" | "yield");
        code.token(open).text != "("
            || is_call
            || code.find(open + 1..at, |it| it.text == ",").is_some()
    }
}
