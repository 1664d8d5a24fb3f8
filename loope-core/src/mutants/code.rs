//! A file's tokens with their brackets matched, and the ways to move among them.

use std::ops::Range;

use super::language::{Family, Language};
use super::lines::Lines;
use super::token::{Kind, Token};
use super::words::Words;
use super::{blocks, lex};

/// In bytes. Nobody writes a larger file by hand.
const LARGEST: usize = 2 << 20;
/// How deep brackets and blocks may nest.
const DEEPEST: usize = 100;

const BEFORE_VALUE: Words = Words(
    "return yield await if elif elsif else unless while until in is not and or case when match move \
     mut lambda typeof throw raise",
);

const NO_TOKEN: Token = Token { kind: Kind::End, text: "", start: 0, starts_line: false };

/// Positions and ranges count tokens, unless they are called bytes.
pub(super) struct Code<'a> {
    pub text: &'a str,
    pub language: &'static Language,
    pub lines: Lines<'a>,
    pub tokens: Vec<Token<'a>>,
    /// For a bracket the other of its pair, and for any other token itself.
    partners: Vec<usize>,
    /// The innermost bracket that is open around each token.
    parents: Vec<Option<usize>>,
}

impl<'a> Code<'a> {
    /// Gives `None` for a text that does not lex, or whose brackets do not balance.
    pub(super) fn read(text: &'a str, language: &'static Language) -> Option<Self> {
        if text.len() > LARGEST {
            return None;
        }
        let tokens = blocks::mark(text, &lex::tokens(text, language)?, language)?;
        let mut partners = Vec::from_iter(0..tokens.len());
        let mut parents = Vec::with_capacity(tokens.len());
        let mut open: Vec<usize> = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            if token.closes() {
                let opener = open.pop().filter(|&opener| are_pair(&tokens[opener], token))?;
                partners.swap(opener, at);
            }
            parents.push(open.last().copied());
            if token.opens() {
                open.push(at);
            }
            if open.len() > DEEPEST {
                return None;
            }
        }
        let lines = Lines::of(text);
        open.is_empty().then_some(Code { text, language, lines, tokens, partners, parents })
    }

    pub(super) fn is(&self, family: Family) -> bool {
        self.language.family == family
    }

    /// Past either end of the file, this is the end of a statement.
    pub(super) fn token(&self, at: usize) -> Token<'a> {
        self.tokens.get(at).copied().unwrap_or(NO_TOKEN)
    }

    pub(super) fn before(&self, at: usize) -> Token<'a> {
        self.token(at.wrapping_sub(1))
    }

    pub(super) fn partner(&self, at: usize) -> usize {
        self.partners.get(at).copied().unwrap_or(at)
    }

    pub(super) fn parent(&self, at: usize) -> Option<usize> {
        *self.parents.get(at)?
    }

    /// The position after this token, or after all that it opens.
    pub(super) fn after(&self, at: usize) -> usize {
        self.partner(at).max(at) + 1
    }

    pub(super) fn inside(&self, open: usize) -> Range<usize> {
        open + 1..self.partner(open).max(open + 1)
    }

    /// The tokens of `range` that are in none of its brackets. An opening bracket stands for its pair.
    pub(super) fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&at| Some(self.after(at)))
            .take_while(move |&at| at < range.end)
    }

    pub(super) fn find(
        &self,
        range: Range<usize>,
        wanted: impl Fn(Token) -> bool,
    ) -> Option<usize> {
        self.outermost(range).find(|&at| wanted(self.token(at)))
    }

    pub(super) fn slice(&self, range: Range<usize>) -> &[Token<'a>] {
        self.tokens.get(range).unwrap_or_default()
    }

    pub(super) fn bytes(&self, range: Range<usize>) -> Range<usize> {
        match self.slice(range.clone()) {
            [] => self.token(range.start).start..self.token(range.start).start,
            tokens => tokens[0].start..tokens[tokens.len() - 1].end(),
        }
    }

    pub(super) fn source(&self, range: Range<usize>) -> &'a str {
        &self.text[self.bytes(range)]
    }

    pub(super) fn line(&self, at: usize) -> usize {
        self.lines.at(self.token(at).start)
    }

    /// Whether one of these tokens is a listed name.
    pub(super) fn mentions(&self, range: Range<usize>, names: Words) -> bool {
        self.slice(range).iter().any(|it| it.is_name() && names.has(it.text))
    }

    /// Whether a value can end with this token, so that an operator after it has two operands.
    pub(super) fn ends_value(&self, at: usize) -> bool {
        let token = self.token(at);
        match token.kind {
            Kind::Word => !BEFORE_VALUE.has(token.text),
            Kind::Member | Kind::Number | Kind::Text | Kind::Regex | Kind::Close => true,
            _ => token.text == "?" && self.is(Family::Rust),
        }
    }
}

fn are_pair(open: &Token, close: &Token) -> bool {
    match open.kind {
        Kind::BlockOpen => {
            close.kind == Kind::BlockClose && (open.text == "{") == (close.text == "}")
        }
        _ => matches!((open.text, close.text), ("(", ")") | ("[", "]") | ("{", "}")),
    }
}
