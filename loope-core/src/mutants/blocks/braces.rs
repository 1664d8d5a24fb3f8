//! Tells the braces of blocks from those of values, and adds the semicolons that Go and JavaScript
//! leave out.

use crate::mutants::language::{Family, Language};
use crate::mutants::token::{Kind, Token};
use crate::mutants::words::Words;

/// After one of these, a brace starts a value or a pattern.
const BEFORE_VALUE: Words = Words(
    "return const let var import export default type typeof in of yield await as satisfies throw \
     extends",
);

/// Rust: after one of these, `Name {` starts a block and not a struct.
const HEADERS: Words = Words("if while for match switch impl struct enum union trait fn");

/// JavaScript: a line that ends with one of these goes on.
const UNFINISHED: Words = Words("else do new in of instanceof extends implements as typeof");

/// An open bracket, or the file.
#[derive(Default)]
struct Level<'a> {
    is_value: bool,
    /// The word before it, as in `if (`.
    after: &'a str,
    /// It holds the arms of a Rust `match`.
    has_arms: bool,
    /// The first token of the statement that is being read.
    first: Option<&'a str>,
    /// The keyword whose block is still to come.
    header: Option<&'a str>,
}

pub(super) fn mark<'a>(tokens: &[Token<'a>], language: &Language) -> Option<Vec<Token<'a>>> {
    let family = language.family;
    let mut marked: Vec<Token> = Vec::with_capacity(tokens.len() * 5 / 4);
    let mut levels = vec![Level::default()];
    let mut after_condition = false;
    for (at, &token) in tokens.iter().enumerate() {
        let level = levels.last_mut()?;
        let last = marked.last().copied();
        if !level.is_value && !after_condition && ends_between(last, token, language) {
            Token::imply(&mut marked, Kind::End);
            level.first = None;
            level.header = None;
        }
        after_condition = false;
        let first = *level.first.get_or_insert(token.text);
        let mut kind = token.kind;
        match token.kind {
            Kind::Word if HEADERS.has(token.text) => level.header = Some(token.text),
            Kind::End if level.is_value => kind = Kind::Symbol,
            Kind::End if family == Family::Go && level.header.is_some() => kind = Kind::Symbol,
            Kind::Symbol if token.text == "," && level.has_arms => kind = Kind::End,
            Kind::Symbol if token.text == ":" && !level.is_value && is_label(first, family) => {
                kind = Kind::End;
            }
            Kind::Open => {
                let ends_line = tokens.get(at + 1).is_some_and(|next| next.starts_line);
                let is_block =
                    token.text == "{" && opens_block(last, token, ends_line, level, family);
                let mut has_arms = false;
                if is_block {
                    kind = Kind::BlockOpen;
                    has_arms = level.header.take() == Some("match") && family == Family::Rust;
                    level.first = None;
                }
                let after = last.map_or("", |it| it.word());
                levels.push(Level { is_value: !is_block, after, has_arms, ..Level::default() });
            }
            Kind::Close => {
                let closed = levels.pop()?;
                after_condition = matches!(closed.after, "if" | "for") && family == Family::Script;
                if !closed.is_value {
                    kind = Kind::BlockClose;
                }
            }
            _ => {}
        }
        if matches!(kind, Kind::End | Kind::Directive) {
            let level = levels.last_mut()?;
            level.first = None;
            level.header = None;
        }
        marked.push(token.with_kind(kind));
    }
    Some(marked)
}

fn is_label(first: &str, family: Family) -> bool {
    family != Family::Rust
        && matches!(first, "case" | "default" | "public" | "private" | "protected")
        && (family == Family::C || matches!(first, "case" | "default"))
}

/// Whether a line break before `next` ends a statement.
fn ends_between(last: Option<Token>, next: Token, language: &Language) -> bool {
    let Some(last) = last else { return false };
    if !language.ends_at_lines() || !next.starts_line {
        return false;
    }
    let finished = match last.kind {
        Kind::Symbol => {
            matches!(last.text, "++" | "--" | "!") || (last.text == ">" && next.is_name())
        }
        Kind::Open | Kind::BlockOpen | Kind::End | Kind::Directive => false,
        _ => language.family == Family::Go || !UNFINISHED.has(last.word()),
    };
    let goes_on = match next.kind {
        Kind::Symbol => !matches!(next.text, "++" | "--" | "!" | "@" | "#"),
        Kind::Open => last.kind != Kind::BlockClose,
        _ => matches!(next.word(), "extends" | "implements" | "instanceof"),
    };
    finished && (language.family == Family::Go || !goes_on)
}

fn opens_block(
    last: Option<Token>,
    brace: Token,
    ends_line: bool,
    level: &Level,
    family: Family,
) -> bool {
    let Some(last) = last else { return true };
    match family {
        Family::Rust => {
            let names_struct = last.is_name() && last.text.starts_with(char::is_uppercase);
            last.text != "::" && (level.header.is_some() || !names_struct)
        }
        // gofmt writes `Point{` for a value, and a space before a block.
        Family::Go if last.is_name() || last.kind == Kind::Close => {
            last.end() < brace.start
                || last.text == ")"
                || (level.header.is_some() && ends_line && !last.is_name())
        }
        Family::Go => !level.is_value || level.header.is_some(),
        _ => match last.kind {
            Kind::Word | Kind::Member => {
                let initialises = family == Family::C && last.end() == brace.start && !ends_line;
                let qualifies = family == Family::C && last.text == "const";
                qualifies || !(initialises || BEFORE_VALUE.has(last.word()))
            }
            Kind::Close => last.text != "]" || family != Family::Java,
            Kind::Symbol => matches!(last.text, "=>" | "->" | ">" | ">>" | ">>>"),
            Kind::Open | Kind::Opaque => false,
            _ => !level.is_value,
        },
    }
}
