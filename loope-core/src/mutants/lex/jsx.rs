//! JSX. Its markup is opaque, and what stands in its braces is code.

use super::scanner::Scanner;
use crate::mutants::token::Kind;

impl Scanner<'_> {
    /// Scans an element, or leaves everything as it was: `<T,>(x: T) => x` is none.
    pub(super) fn try_jsx(&mut self) -> bool {
        if !(self.peek(1).is_ascii_alphabetic() || self.sees("<>")) {
            return false;
        }
        let at = self.at;
        let count = self.tokens.len();
        let starts_line = self.starts_line;
        if self.nested(Self::element).is_some() {
            return true;
        }
        self.back_to(at);
        self.tokens.truncate(count);
        self.starts_line = starts_line;
        false
    }

    fn element(&mut self) -> Option<()> {
        let mut markup = self.at;
        let mut open = 0_usize;
        let mut in_tag = false;
        loop {
            if self.sees("{") {
                self.code_in_braces(markup)?;
                markup = self.at;
                continue;
            }
            match self.next_byte()? {
                b'<' if !in_tag && self.eat("/") => {
                    self.skip_past(">")?;
                    open = open.checked_sub(1)?;
                }
                b'<' => in_tag = true,
                b'/' if in_tag && self.eat(">") => in_tag = false,
                b'/' if in_tag && self.eat("/") => self.skip_line(),
                b'>' if in_tag => {
                    in_tag = false;
                    open += 1;
                }
                b'"' if in_tag => self.skip_past("\"")?,
                b'\'' if in_tag => self.skip_past("'")?,
                b',' if in_tag => return None,
                b'>' | b'}' => return None,
                _ => {}
            }
            if open == 0 && !in_tag {
                return self.push(Kind::Opaque, markup);
            }
        }
    }

    fn code_in_braces(&mut self, markup: usize) -> Option<()> {
        self.push(Kind::Opaque, markup)?;
        self.at += 1;
        self.push(Kind::Open, self.at - 1)?;
        self.code(true)?;
        self.at += 1;
        self.push(Kind::Close, self.at - 1)
    }
}
