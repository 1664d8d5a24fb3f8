//! Strings of every kind, and JavaScript's regexes.

use super::scanner::{Scanner, is_word_byte};
use crate::mutants::language::Family;
use crate::mutants::token::Kind;
use crate::mutants::words::Words;

/// A longer regex is taken for a division, so that a wrong guess costs little.
const LONGEST_REGEX: usize = 2000;

impl Scanner<'_> {
    /// Whether `word`, which was just read, belongs to a string that starts here.
    pub(super) fn is_string_prefix(&self, word: &str) -> bool {
        let quoted = matches!(self.peek(0), b'"' | b'\'');
        match self.language.family {
            Family::Python => {
                quoted && Words("r b u f t rb br rf fr rt tr").has(&word.to_ascii_lowercase())
            }
            Family::Rust if matches!(word, "r" | "br" | "cr") => {
                self.rest().iter().find(|&&byte| byte != b'#') == Some(&b'"')
            }
            Family::Rust => quoted && matches!(word, "b" | "c"),
            Family::C => quoted && Words("L u U u8 R LR uR UR u8R").has(word),
            _ => false,
        }
    }

    pub(super) fn string(&mut self, prefix: &str) -> Option<Kind> {
        let start = self.at;
        let quote = self.peek(0);
        let family = self.language.family;
        match family {
            Family::Rust if prefix.ends_with('r') => {
                self.skip_while(|byte| byte == b'#');
                let closing = format!("\"{}", self.text.get(start..self.at)?);
                self.at += 1;
                self.skip_past(&closing)?;
            }
            Family::C if prefix.ends_with('R') => {
                self.skip_past("(")?;
                self.skip_past(&format!("){}\"", self.text.get(start + 1..self.at - 1)?))?;
            }
            Family::Go if self.eat("`") => self.skip_past("`")?,
            Family::Python | Family::Java if self.eat("\"\"\"") || self.eat("'''") => {
                let closing = self.text.get(start..self.at)?;
                while !self.eat(closing) {
                    self.at += if self.next_byte()? == b'\\' { 1 } else { 0 };
                }
            }
            Family::Script if self.eat("`") => self.delimited(quote, quote, Some("${"))?,
            Family::Ruby | Family::Rust => {
                self.at += 1;
                let interpolates = self.is(Family::Ruby) && quote != b'\'';
                self.delimited(quote, quote, interpolates.then_some("#{"))?;
            }
            _ => self.string_on_one_line(prefix.contains(['f', 'F', 't', 'T']))?,
        }
        Some(Kind::Text)
    }

    /// Inside the braces of a Python f-string, the string's own quote starts another string.
    fn string_on_one_line(&mut self, has_fields: bool) -> Option<()> {
        let quote = self.next_byte()?;
        let mut fields = 0_usize;
        loop {
            match self.next_byte()? {
                b'\\' if self.eat("\r\n") || (has_fields && self.sees("{")) => {}
                b'\\' => self.at += 1,
                b'\n' if fields == 0 => return None,
                b'{' if has_fields && (fields > 0 || !self.eat("{")) => fields += 1,
                b'}' => fields = fields.saturating_sub(1),
                byte if byte == quote && fields == 0 => return Some(()),
                _ => {}
            }
        }
    }

    /// Scans past `close`, from just after `open`. `embeds` starts code that ends with a brace.
    pub(super) fn delimited(&mut self, open: u8, close: u8, embeds: Option<&str>) -> Option<()> {
        let mut depth = 1;
        while depth > 0 {
            if embeds.is_some_and(|start| self.eat(start)) {
                self.inside_string(Self::code)?;
                self.at += 1;
                continue;
            }
            match self.next_byte()? {
                b'\\' => self.at += 1,
                byte if byte == close => depth -= 1,
                byte if byte == open => depth += 1,
                _ => {}
            }
        }
        Some(())
    }

    /// Passes over a regex, if one ends on this line.
    pub(super) fn regex(&mut self) -> bool {
        let mut in_class = false;
        let mut length = 1;
        while length < LONGEST_REGEX {
            match self.peek(length) {
                0 | b'\n' => break,
                b'\\' => length += 1,
                b'[' => in_class = true,
                b']' => in_class = false,
                b'/' if !in_class => {
                    self.at += length + 1;
                    self.skip_while(is_word_byte);
                    return true;
                }
                _ => {}
            }
            length += 1;
        }
        false
    }
}
