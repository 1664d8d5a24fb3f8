//! Words, numbers and symbols, in every language but the shell's.

use super::scanner::{Scanner, is_word_byte};
use crate::mutants::language::Family;
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

const LONG_SYMBOLS: Words = Words(
    ">>>= === !== <=> **= //= <<= >>= >>> &&= ||= ??= ... ..= &^= == != <= >= && || ?? ?. => -> \
     :: := ++ -- += -= *= /= %= &= |= ^= << >> ** // .. =~ !~ &. <-",
);

/// After one of these, `/` starts a regex and does not divide.
const BEFORE_OPERAND: Words = Words(
    "return typeof case in of yield await else do void delete throw default if elsif unless while \
     until when and or not then",
);

impl Scanner<'_> {
    /// Scans to the end of the text, or if `embedded` up to the brace that closes the code.
    pub(super) fn code(&mut self, embedded: bool) -> Option<()> {
        let mut braces = 0_usize;
        loop {
            self.skip_gap()?;
            if self.has_given_up() {
                return None;
            }
            if self.rest().is_empty() {
                return (!embedded).then_some(());
            }
            match self.peek(0) {
                b'}' if embedded && braces == 0 => return Some(()),
                b'}' => braces = braces.saturating_sub(1),
                b'{' => braces += 1,
                _ => {}
            }
            if self.language.jsx && self.sees("<") && self.expects_operand() && self.try_jsx() {
                continue;
            }
            let start = self.at;
            let kind = self.token()?;
            self.push(kind, start)?;
        }
    }

    pub(super) fn expects_operand(&self) -> bool {
        self.tokens.last().is_none_or(|last| match last.kind {
            // TypeScript's `total! / 2` divides.
            Kind::Symbol if last.text == "!" => last.end() == self.at,
            Kind::Symbol => !matches!(last.text, "++" | "--"),
            Kind::Open | Kind::End => true,
            _ => BEFORE_OPERAND.has(last.word()),
        })
    }

    fn token(&mut self) -> Option<Kind> {
        if self.is(Family::Ruby)
            && let Some(kind) = self.ruby_token()
        {
            return Some(kind);
        }
        let kind = match self.peek(0) {
            b'#' if self.is(Family::C) && self.starts_line => return self.directive(),
            b'/' if self.is(Family::Go) && self.sees("//go:") => return self.directive(),
            b'/' if self.is(Family::Script) && self.expects_operand() && self.regex() => {
                return Some(Kind::Regex);
            }
            b'\'' if self.is(Family::Rust) && self.lifetime() => return Some(Kind::Opaque),
            b'"' | b'\'' | b'`' => return self.string(""),
            b'0'..=b'9' => return Some(self.number()),
            byte if is_word_byte(byte) => return self.word(),
            b'(' | b'[' | b'{' => Kind::Open,
            b')' | b']' | b'}' => Kind::Close,
            b';' => Kind::End,
            _ => return Some(self.symbol()),
        };
        self.at += 1;
        Some(kind)
    }

    fn symbol(&mut self) -> Kind {
        let fits = |length: &usize| {
            self.text.get(self.at..self.at + length).is_some_and(|symbol| match symbol {
                "?." => self.is(Family::Script),
                "<-" => self.is(Family::Go),
                "&." | "=~" | "!~" => self.is(Family::Ruby),
                _ => !symbol.contains(' ') && LONG_SYMBOLS.has(symbol),
            })
        };
        self.at += (2..=4).rev().find(fits).unwrap_or(1);
        Kind::Symbol
    }

    fn number(&mut self) -> Kind {
        let hex = self.sees("0x");
        loop {
            self.skip_while(is_word_byte);
            let after_exponent = !hex && matches!(self.text.as_bytes()[self.at - 1], b'e' | b'E');
            let goes_on = match self.peek(0) {
                b'.' => self.peek(1).is_ascii_digit(),
                b'+' | b'-' => after_exponent && self.peek(1).is_ascii_digit(),
                b'\'' => self.is(Family::C) && self.peek(1).is_ascii_hexdigit(),
                _ => false,
            };
            if !goes_on {
                return Kind::Number;
            }
            self.at += 1;
        }
    }

    fn word(&mut self) -> Option<Kind> {
        let start = self.at;
        self.skip_while(is_word_byte);
        let word = self.text.get(start..self.at)?;
        if self.is_string_prefix(word) {
            return self.string(word);
        }
        let mut member = self.tokens.last().is_some_and(|it| matches!(it.text, "." | "?." | "&."));
        if self.is(Family::Ruby) {
            if matches!(self.peek(0), b'?' | b'!') && self.peek(1) != b'=' {
                self.at += 1;
            }
            member |= self.sees(":") && !self.sees("::");
            member |= self.tokens.last().is_some_and(|it| it.word() == "def");
        }
        Some(if member { Kind::Member } else { Kind::Word })
    }

    fn lifetime(&mut self) -> bool {
        let length = self.rest()[1..].iter().take_while(|&&byte| is_word_byte(byte)).count();
        let is_lifetime = length > 0 && self.peek(1 + length) != b'\'';
        if is_lifetime {
            self.at += 1 + length;
        }
        is_lifetime
    }

    /// One token for the whole line and those that backslashes join to it, up to a comment.
    fn directive(&mut self) -> Option<Kind> {
        let mut in_string = false;
        self.at += 1;
        let mut end = self.at;
        while !self.rest().is_empty() && !self.sees("\n") && (in_string || !self.sees("//")) {
            if !in_string && self.eat("/*") {
                self.skip_past("*/")?;
            } else if !self.eat("\\\n") && !self.eat("\\\r\n") {
                let byte = self.next_byte()?;
                in_string ^= byte == b'"';
                if !byte.is_ascii_whitespace() {
                    end = self.at;
                }
            }
        }
        self.at = end;
        Some(Kind::Directive)
    }
}
