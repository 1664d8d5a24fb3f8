//! Marks where blocks open and close and where statements end, so that what reads the tokens next
//! sees one shape in every language.

mod braces;
mod indents;
mod ruby;
mod shell;

use super::language::{Family, Language};
use super::token::Token;

/// Gives `None` if the blocks do not nest.
pub(super) fn mark<'a>(
    text: &str,
    tokens: &[Token<'a>],
    language: &Language,
) -> Option<Vec<Token<'a>>> {
    match language.family {
        Family::Python => indents::mark(text, tokens),
        Family::Ruby => ruby::mark(tokens),
        Family::Shell => shell::mark(tokens),
        _ => braces::mark(tokens, language),
    }
}
