//! Python's blocks: a colon opens one, and a line that is indented less closes it.

use crate::mutants::token::{Kind, Token};
use crate::mutants::words::Words;

const COMPOUND: Words = Words("if elif else for while try except finally with def class async");

pub(super) fn mark<'a>(text: &str, tokens: &[Token<'a>]) -> Option<Vec<Token<'a>>> {
    let mut marked = Vec::with_capacity(tokens.len() * 5 / 4);
    // The indentation of the header of each open block.
    let mut headers: Vec<usize> = Vec::new();
    let mut indent = 0;
    let mut brackets = 0_usize;
    let mut compound = false;
    for (at, &token) in tokens.iter().enumerate() {
        if token.starts_line && brackets == 0 {
            let before = text.as_bytes()[..token.start].iter().rev();
            indent = before.take_while(|byte| matches!(byte, b' ' | b'\t')).count();
            end_line(&mut marked, &mut headers, indent);
            compound = COMPOUND.has(token.word());
        }
        match token.kind {
            Kind::Open => brackets += 1,
            Kind::Close => brackets = brackets.checked_sub(1)?,
            _ => {}
        }
        let ends_line = tokens.get(at + 1).is_none_or(|next| next.starts_line);
        if token.text == ":" && brackets == 0 && (compound || ends_line) {
            marked.push(token.with_kind(Kind::BlockOpen));
            headers.push(indent);
            compound = false;
        } else {
            marked.push(token);
        }
    }
    end_line(&mut marked, &mut headers, 0);
    Some(marked)
}

fn end_line(marked: &mut Vec<Token>, headers: &mut Vec<usize>, next_indent: usize) {
    if marked.last().is_some_and(|last| !matches!(last.kind, Kind::BlockOpen | Kind::End)) {
        Token::imply(marked, Kind::End);
    }
    while headers.pop_if(|header| *header >= next_indent).is_some() {
        Token::imply(marked, Kind::BlockClose);
    }
}
