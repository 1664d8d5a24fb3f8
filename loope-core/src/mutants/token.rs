//! The pieces that source text is cut into. Comments and white space are not among them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Kind {
    /// A name or a keyword.
    Word,
    /// A name that cannot be a keyword, such as one after a dot.
    Member,
    Number,
    /// A string, a character or a Ruby symbol.
    Text,
    Regex,
    /// What no fault goes into: a lifetime, JSX markup, the body of a heredoc.
    Opaque,
    /// A line for the preprocessor, or a comment that instructs Go's compiler.
    Directive,
    Symbol,
    Open,
    Close,
    /// The start of a list of statements: a brace, Python's colon, `then` or `do`.
    BlockOpen,
    BlockClose,
    /// The end of a statement.
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    /// Empty where the source only implies the token, as with the end of an indented block.
    pub text: &'a str,
    /// In bytes.
    pub start: usize,
    /// It is the first on its line, and no backslash joins that line to the one before.
    pub starts_line: bool,
}

impl<'a> Token<'a> {
    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }

    /// Its text, if it could be a keyword.
    pub(super) fn word(&self) -> &'a str {
        if self.kind == Kind::Word { self.text } else { "" }
    }

    pub(super) fn is_name(&self) -> bool {
        matches!(self.kind, Kind::Word | Kind::Member)
    }

    pub(super) fn opens(&self) -> bool {
        matches!(self.kind, Kind::Open | Kind::BlockOpen)
    }

    pub(super) fn closes(&self) -> bool {
        matches!(self.kind, Kind::Close | Kind::BlockClose)
    }

    pub(super) fn with_kind(self, kind: Kind) -> Self {
        Token { kind, ..self }
    }

    /// Adds a token that has no text of its own.
    pub(super) fn imply(tokens: &mut Vec<Self>, kind: Kind) {
        let start = tokens.last().map_or(0, Token::end);
        tokens.push(Token { kind, text: "", start, starts_line: false });
    }
}
