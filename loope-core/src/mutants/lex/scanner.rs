//! A position in the text, the tokens so far, and what lies between tokens.

use crate::mutants::language::{Family, Language};
use crate::mutants::token::{Kind, Token};

/// How deep strings and code may nest in each other. It keeps the stack small.
const DEEPEST: usize = 60;

pub(super) struct Scanner<'a> {
    pub text: &'a str,
    pub language: &'static Language,
    pub at: usize,
    pub tokens: Vec<Token<'a>>,
    /// The closing words of the heredocs whose bodies start on the next line.
    pub heredocs: Vec<&'a str>,
    /// How many bytes were scanned on a wrong guess.
    wasted: usize,
    pub starts_line: bool,
    depth: usize,
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..)
}

impl<'a> Scanner<'a> {
    pub(super) fn new(text: &'a str, language: &'static Language) -> Self {
        let mut scanner = Scanner {
            text,
            language,
            at: 0,
            tokens: Vec::new(),
            heredocs: Vec::new(),
            wasted: 0,
            starts_line: true,
            depth: 0,
        };
        scanner.eat("\u{feff}");
        if scanner.sees("#!/") {
            scanner.skip_line();
        }
        scanner
    }

    pub(super) fn is(&self, family: Family) -> bool {
        self.language.family == family
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.at..).unwrap_or_default()
    }

    /// The byte that lies `ahead` of here, or 0 past the end.
    pub(super) fn peek(&self, ahead: usize) -> u8 {
        self.rest().get(ahead).copied().unwrap_or(0)
    }

    pub(super) fn next_byte(&mut self) -> Option<u8> {
        let byte = *self.rest().first()?;
        self.at += 1;
        Some(byte)
    }

    pub(super) fn sees(&self, text: &str) -> bool {
        self.rest().starts_with(text.as_bytes())
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let seen = self.sees(text);
        if seen {
            self.at += text.len();
        }
        seen
    }

    pub(super) fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|&&byte| wanted(byte)).count();
    }

    /// Stops ahead of the line break.
    pub(super) fn skip_line(&mut self) {
        self.skip_while(|byte| byte != b'\n');
    }

    pub(super) fn skip_past(&mut self, end: &str) -> Option<()> {
        self.at += memchr::memmem::find(self.rest(), end.as_bytes())? + end.len();
        Some(())
    }

    pub(super) fn push(&mut self, kind: Kind, start: usize) -> Option<()> {
        let text = self.text.get(start..self.at)?;
        self.tokens.push(Token { kind, text, start, starts_line: self.starts_line });
        self.starts_line = false;
        Some(())
    }

    /// Goes back after a wrong guess.
    pub(super) fn back_to(&mut self, at: usize) {
        self.wasted += self.at.saturating_sub(at);
        self.at = at;
    }

    /// Whether the scanner has wasted so much reading on wrong guesses that it should stop. Without
    /// this limit, a text that misleads it again and again would take quadratic time.
    pub(super) fn has_given_up(&self) -> bool {
        self.wasted > 4 * self.text.len()
    }

    pub(super) fn nested(&mut self, scan: impl FnOnce(&mut Self) -> Option<()>) -> Option<()> {
        if self.depth == DEEPEST {
            return None;
        }
        self.depth += 1;
        let scanned = scan(self);
        self.depth -= 1;
        scanned
    }

    /// Passes over code inside a string, which stays a part of that string's token.
    pub(super) fn inside_string(&mut self, scan: fn(&mut Self, bool) -> Option<()>) -> Option<()> {
        let outer = std::mem::take(&mut self.tokens);
        let starts_line = self.starts_line;
        let scanned = self.nested(|it| scan(it, true));
        self.tokens = outer;
        self.starts_line = starts_line;
        scanned
    }

    /// Passes over white space, comments and the bodies of heredocs.
    pub(super) fn skip_gap(&mut self) -> Option<()> {
        let hashes = self.language.has_hash_comments();
        loop {
            match self.peek(0) {
                b' ' | b'\t' | b'\r' | 0x0c => self.at += 1,
                b'\n' => {
                    self.at += 1;
                    self.heredoc_bodies()?;
                    self.starts_line = true;
                }
                b'\\' if self.eat("\\\n") || self.eat("\\\r\n") => {}
                b'#' if hashes => self.skip_line(),
                b'/' if self.is(Family::Go) && self.sees("//go:") => return Some(()),
                b'/' if !hashes && self.sees("//") => self.skip_line(),
                b'/' if !hashes && self.eat("/*") => self.block_comment()?,
                b'=' if self.is(Family::Ruby) && self.starts_line && self.sees("=begin") => {
                    self.skip_past("\n=end")?;
                    self.skip_line();
                }
                _ => return Some(()),
            }
        }
    }

    fn block_comment(&mut self) -> Option<()> {
        let mut open = 1;
        while open > 0 {
            if self.eat("*/") {
                open -= 1;
            } else if self.is(Family::Rust) && self.eat("/*") {
                open += 1;
            } else if self.next_byte()? == b'\n' {
                self.starts_line = true;
            }
        }
        Some(())
    }

    fn heredoc_bodies(&mut self) -> Option<()> {
        for closing in std::mem::take(&mut self.heredocs) {
            let start = self.at;
            loop {
                let line = self.at;
                self.skip_line();
                if self.text.get(line..self.at)?.trim() == closing {
                    break;
                }
                self.next_byte()?;
            }
            self.push(Kind::Opaque, start)?;
            self.eat("\n");
        }
        Some(())
    }

    /// Reads the word after `<<`, with or without quotes.
    pub(super) fn heredoc_word(&mut self) -> Option<()> {
        self.eat("\\");
        let quote = self.peek(0);
        let quoted = matches!(quote, b'\'' | b'"' | b'`');
        self.at += usize::from(quoted);
        let start = self.at;
        self.skip_while(|byte| if quoted { byte != quote } else { is_word_byte(byte) });
        self.heredocs.push(self.text.get(start..self.at)?);
        self.at += usize::from(quoted);
        Some(())
    }
}
