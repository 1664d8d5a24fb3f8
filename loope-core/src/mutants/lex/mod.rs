//! Cuts source text into tokens.

mod code;
mod jsx;
mod quoted;
mod ruby;
mod scanner;
mod shell;

use super::language::{Family, Language};
use super::token::Token;
use scanner::Scanner;

/// Gives `None` if a string or a comment never ends.
pub(super) fn tokens<'a>(text: &'a str, language: &'static Language) -> Option<Vec<Token<'a>>> {
    let mut scanner = Scanner::new(text, language);
    if language.family == Family::Shell {
        scanner.commands(false)?;
    } else {
        scanner.code(false)?;
    }
    Some(scanner.tokens)
}
