//! Ruby's blocks: from the end of a header, or from `do`, to `end` or to the next branch.

use crate::mutants::token::{Kind, Token};
use crate::mutants::words::Words;

#[derive(Clone, Copy, PartialEq)]
enum Level<'a> {
    Bracket,
    Block,
    /// The rest of the line after this keyword, before its block.
    Header(&'a str),
}

#[derive(Default)]
struct Marker<'a> {
    marked: Vec<Token<'a>>,
    levels: Vec<Level<'a>>,
    /// How many of the bars around a block's parameters are still to come.
    bars: u8,
}

pub(super) fn mark<'a>(tokens: &[Token<'a>]) -> Option<Vec<Token<'a>>> {
    let mut marker = Marker::default();
    for &token in tokens {
        if token.starts_line && !matches!(token.text, "." | "&.") && marker.is_finished() {
            marker.end_line();
        }
        marker.read(token)?;
    }
    marker.end_line();
    Some(marker.marked)
}

impl<'a> Marker<'a> {
    fn is_finished(&self) -> bool {
        self.marked.last().is_some_and(|last| match last.kind {
            Kind::Symbol => self.marked.iter().nth_back(1).is_some_and(|it| it.word() == "def"),
            _ => !Words("and or not").has(last.word()),
        })
    }

    fn starts_statement(&self) -> bool {
        self.marked.last().is_none_or(|last| matches!(last.kind, Kind::End | Kind::BlockOpen))
    }

    /// `def double(n) = 2 * n` has no `end`, while `def name=(text)` and `def pad width = 8` have.
    fn starts_endless_body(&self, token: Token) -> bool {
        let [.., before, last] = &self.marked[..] else { return false };
        let follows_signature = last.text == ")" || matches!(before.text, "def" | ".");
        token.text == "=" && last.end() < token.start && follows_signature
    }

    fn end_line(&mut self) {
        match self.levels.last() {
            Some(Level::Bracket) => {}
            Some(Level::Header(_)) => {
                self.levels.pop();
                self.levels.push(Level::Block);
                Token::imply(&mut self.marked, Kind::BlockOpen);
            }
            _ if self.starts_statement() => {}
            _ => Token::imply(&mut self.marked, Kind::End),
        }
    }

    fn read(&mut self, token: Token<'a>) -> Option<()> {
        let last = self.marked.last().copied();
        let level = self.levels.last().copied();
        let word = token.word();
        // In `return if done`, the `if` opens nothing.
        let starts_value =
            !self.is_finished() || last.is_some_and(|it| it.opens() || it.kind == Kind::End);
        let is_branch = Words("else elsif when ensure").has(word)
            || (matches!(word, "rescue" | "in") && self.starts_statement());
        let mut kind = token.kind;
        if token.kind == Kind::End {
            self.end_line();
            return Some(());
        } else if token.text == "|" && (self.bars == 1 || last?.kind == Kind::BlockOpen) {
            self.bars ^= 1;
            kind = if self.bars == 0 { Kind::End } else { Kind::Opaque };
        } else if is_branch {
            self.end_line();
            self.levels.pop()?;
            Token::imply(&mut self.marked, Kind::BlockClose);
            self.levels.push(Level::Header(word));
        } else if Words("def class module case for begin").has(word)
            || (starts_value && Words("if unless while until").has(word))
        {
            self.levels.push(Level::Header(word));
        } else if word == "then" && !matches!(level, Some(Level::Header(_))) {
            return Some(());
        } else if matches!(word, "then" | "do") {
            if word == "then" || matches!(level, Some(Level::Header("while" | "until" | "for"))) {
                self.levels.pop();
            }
            self.levels.push(Level::Block);
            kind = Kind::BlockOpen;
        } else if word == "end" {
            self.end_line();
            self.levels.pop()?;
            kind = Kind::BlockClose;
        } else if level == Some(Level::Header("def")) && self.starts_endless_body(token) {
            self.levels.pop();
        } else if token.kind == Kind::Open {
            let after_call = last.is_some_and(|it| it.is_name() || matches!(it.text, ")" | "->"));
            let is_block = token.text == "{" && after_call && last?.word() != "return";
            self.levels.push(if is_block { Level::Block } else { Level::Bracket });
            kind = if is_block { Kind::BlockOpen } else { Kind::Open };
        } else if token.kind == Kind::Close && self.levels.pop()? == Level::Block {
            kind = Kind::BlockClose;
        }
        self.marked.push(token.with_kind(kind));
        if matches!(word, "else" | "ensure" | "begin") {
            self.end_line();
        }
        Some(())
    }
}
