//! The shell's blocks: `then` to `fi`, `do` to `done`, braces, and the arms of a `case`.

use crate::mutants::token::{Kind, Token};

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Parentheses,
    Block,
    /// Between `case` and `in`.
    Subject,
    /// Inside a `case`, where a pattern comes next.
    Patterns,
    Arm,
}

pub(super) fn mark<'a>(tokens: &[Token<'a>]) -> Option<Vec<Token<'a>>> {
    let mut marked: Vec<Token> = Vec::with_capacity(tokens.len() * 5 / 4);
    let mut levels = Vec::new();
    for &token in tokens {
        let level = levels.last().copied();
        let second_last = marked.iter().nth_back(1).map_or("", Token::word);
        let names_function = second_last == "function";
        let opens_function =
            token.text == "{" && (names_function || marked.last().is_some_and(|it| it.text == ")"));
        let line_ended = token.starts_line && marked.last().is_some_and(is_finished);
        if line_ended && level != Some(Level::Parentheses) && !opens_function {
            Token::imply(&mut marked, Kind::End);
        }
        // `for name do` needs no semicolon.
        let starts_command = token.starts_line
            || (second_last == "for" && token.text == "do")
            || marked.last().is_none_or(precedes_command);
        let keyword = if starts_command { token.word() } else { "" };
        let mut kind = token.kind;
        match (keyword, token.text) {
            ("esac", _) => {
                if levels.pop_if(|it| *it == Level::Arm).is_some() {
                    Token::imply(&mut marked, Kind::BlockClose);
                }
                levels.pop()?;
                kind = Kind::BlockClose;
            }
            (_, ")") if level == Some(Level::Patterns) => {
                levels.push(Level::Arm);
                kind = Kind::BlockOpen;
            }
            _ if level == Some(Level::Patterns) && kind != Kind::End => kind = Kind::Opaque,
            ("case", _) => levels.push(Level::Subject),
            (_, "in") if level == Some(Level::Subject) => {
                *levels.last_mut()? = Level::Patterns;
                kind = Kind::BlockOpen;
            }
            ("then" | "do", _) => {
                marked.pop_if(|last| last.kind == Kind::End);
                levels.push(Level::Block);
                kind = Kind::BlockOpen;
            }
            (_, "{") if starts_command || names_function => {
                levels.push(Level::Block);
                kind = Kind::BlockOpen;
            }
            ("elif", _) => {
                levels.pop()?;
                Token::imply(&mut marked, Kind::BlockClose);
            }
            ("else", _) => {
                Token::imply(&mut marked, Kind::BlockClose);
                marked.push(token);
                Token::imply(&mut marked, Kind::BlockOpen);
                continue;
            }
            ("fi" | "done" | "}", _) | (_, ";;" | ";&" | ";;&") => {
                levels.pop()?;
                kind = Kind::BlockClose;
            }
            (_, "(") => levels.push(Level::Parentheses),
            (_, ")") => drop(levels.pop()?),
            _ => {}
        }
        marked.push(token.with_kind(kind));
    }
    Some(marked)
}

fn precedes_command(last: &Token) -> bool {
    !is_finished(last)
        || last.closes()
        || matches!(last.word(), "if" | "elif" | "while" | "until" | "!")
}

fn is_finished(last: &Token) -> bool {
    !last.opens() && !matches!(last.kind, Kind::End | Kind::Symbol)
}
