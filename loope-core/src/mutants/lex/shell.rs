//! The shell's words and operators. A word keeps its quotes and substitutions.

use super::scanner::Scanner;
use crate::mutants::token::Kind;

const OPERATORS: [&str; 14] =
    [";;&", ";;", ";&", "&&", "||", "<<<", ">>", ">&", "<&", "&>", "|", "&", "<", ">"];

impl Scanner<'_> {
    /// Scans to the end of the text, or if `embedded` up to the parenthesis that closes `$(`.
    pub(super) fn commands(&mut self, embedded: bool) -> Option<()> {
        let mut parentheses = 0_usize;
        let mut cases = 0_usize;
        loop {
            self.skip_gap()?;
            if self.rest().is_empty() {
                return (!embedded).then_some(());
            }
            if embedded && parentheses == 0 && cases == 0 && self.sees(")") {
                return Some(());
            }
            let start = self.at;
            let kind = self.shell_token()?;
            self.push(kind, start)?;
            match self.tokens.last()?.text {
                "(" => parentheses += 1,
                ")" => parentheses = parentheses.saturating_sub(1),
                "case" => cases += 1,
                "esac" => cases = cases.saturating_sub(1),
                _ => {}
            }
        }
    }

    fn shell_token(&mut self) -> Option<Kind> {
        if self.sees("((") {
            self.at += 1;
            self.delimited(b'(', b')', None)?;
            Some(Kind::Text)
        } else if !self.sees("<<<") && (self.eat("<<-") || self.eat("<<")) {
            self.skip_while(|byte| byte == b' ');
            self.heredoc_word()?;
            Some(Kind::Opaque)
        } else if OPERATORS.iter().any(|operator| self.eat(operator)) {
            Some(Kind::Symbol)
        } else if self.eat(";") {
            Some(Kind::End)
        } else if self.eat("(") {
            Some(Kind::Open)
        } else if self.eat(")") {
            Some(Kind::Close)
        } else {
            self.shell_word()
        }
    }

    fn shell_word(&mut self) -> Option<Kind> {
        let start = self.at;
        while !self.rest().is_empty() && !b" \t\r\n;&|()<>".contains(&self.peek(0)) {
            if self.eat("$'") {
                self.delimited(b'\'', b'\'', None)?;
            } else if self.eat("'") {
                self.skip_past("'")?;
            } else if self.eat("\"") {
                self.expansions_until("\"")?;
            } else {
                self.expansion_or_byte()?;
            }
        }
        let word = self.text.get(start..self.at)?;
        Some(if word.bytes().all(|byte| byte.is_ascii_digit()) {
            Kind::Number
        } else if word.contains(['"', '\'', '$', '`']) {
            Kind::Text
        } else {
            Kind::Word
        })
    }

    fn expansions_until(&mut self, end: &str) -> Option<()> {
        self.nested(|it| {
            while !it.eat(end) {
                if it.eat("\"") {
                    it.expansions_until("\"")?;
                } else {
                    it.expansion_or_byte()?;
                }
            }
            Some(())
        })
    }

    fn expansion_or_byte(&mut self) -> Option<()> {
        if self.sees("$((") {
            self.at += 2;
            self.delimited(b'(', b')', None)?;
        } else if self.eat("$(") {
            self.inside_string(Self::commands)?;
            self.at += 1;
        } else if self.eat("${") {
            self.expansions_until("}")?;
        } else if self.eat("`") {
            self.delimited(b'`', b'`', None)?;
        } else if self.next_byte()? == b'\\' {
            self.next_byte()?;
        }
        Some(())
    }
}
