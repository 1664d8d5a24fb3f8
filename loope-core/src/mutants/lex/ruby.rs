//! What only Ruby has: symbols, sigils, percent literals, and its heredocs and regexes.

use super::scanner::{Scanner, is_word_byte};
use crate::mutants::token::Kind;

impl Scanner<'_> {
    /// Gives `None`, and stays where it was, for a token that other languages have too.
    pub(super) fn ruby_token(&mut self) -> Option<Kind> {
        let start = self.at;
        let kind = self.ruby_literal();
        if kind.is_none() {
            self.back_to(start);
        }
        kind
    }

    fn ruby_literal(&mut self) -> Option<Kind> {
        let next = self.peek(1);
        match self.peek(0) {
            b'_' if self.starts_line && self.sees("__END__") => {
                self.at = self.text.len();
                Some(Kind::Opaque)
            }
            b'$' if next.is_ascii_punctuation() && next != b'_' => {
                self.at += 2;
                Some(Kind::Member)
            }
            b'@' => {
                self.skip_while(|byte| byte == b'@' || is_word_byte(byte));
                Some(Kind::Member)
            }
            b':' => self.ruby_symbol(),
            b'/' | b'%' | b'<' | b'?' if !self.starts_argument() => None,
            b'/' => {
                self.at += 1;
                self.delimited(b'/', b'/', Some("#{"))?;
                self.skip_while(is_word_byte);
                Some(Kind::Regex)
            }
            b'%' => self.percent_literal(),
            b'<' if next == b'<'
                && matches!(self.peek(2), b'~' | b'-' | b'A'..=b'Z' | b'\'' | b'"') =>
            {
                self.at += 2 + usize::from(matches!(self.peek(2), b'~' | b'-'));
                self.heredoc_word()?;
                Some(Kind::Opaque)
            }
            b'?' if next.is_ascii_graphic() && (next == b'\\' || !is_word_byte(self.peek(2))) => {
                self.at += 2 + usize::from(next == b'\\' && self.peek(2).is_ascii_graphic());
                Some(Kind::Text)
            }
            _ => None,
        }
    }

    /// `split /,/` passes a regex, while `total / 2` and `total/2` divide.
    fn starts_argument(&self) -> bool {
        let Some(last) = self.tokens.last() else { return true };
        if last.text == "." || last.word() == "def" {
            return false;
        }
        let spaced = last.end() < self.at && !matches!(self.peek(1), b' ' | b'=' | b'\n' | b'\r');
        self.starts_line || self.expects_operand() || (last.is_name() && spaced)
    }

    fn ruby_symbol(&mut self) -> Option<Kind> {
        let after_value = self.tokens.last().is_some_and(|last| {
            last.end() == self.at && (last.is_name() || last.kind == Kind::Text)
        });
        let is_operator = |byte: u8| b"+-*/%<=>!~&|^".contains(&byte);
        let next = self.peek(1);
        if after_value {
            return None;
        } else if is_word_byte(next) || next == b'@' {
            self.at += 2;
            self.skip_while(|byte| is_word_byte(byte) || matches!(byte, b'?' | b'!'));
        } else if is_operator(next) {
            self.at += 1;
            self.skip_while(is_operator);
        } else if !self.eat(":[]=") && !self.eat(":[]") {
            return None;
        }
        Some(Kind::Text)
    }

    fn percent_literal(&mut self) -> Option<Kind> {
        let letter = self.peek(1);
        let length = 1 + usize::from(b"qQwWiIrsx".contains(&letter));
        let open = self.peek(length);
        let close = match open {
            b'(' => b')',
            b'[' | b'{' | b'<' => open + 2,
            _ if open.is_ascii_punctuation() && open != b'=' => open,
            _ => return None,
        };
        self.at += length + 1;
        self.delimited(open, close, (!b"qwis".contains(&letter)).then_some("#{"))?;
        self.skip_while(|byte| letter == b'r' && byte.is_ascii_lowercase());
        Some(if letter == b'r' { Kind::Regex } else { Kind::Text })
    }
}
