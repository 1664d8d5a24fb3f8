//! Keeps text as text inside Markdown and shell commands.

use super::{one_line, printable};

/// A code fence that `text` cannot close, with `label` as its info string. Ends with a newline.
pub(crate) fn fenced(label: &str, text: &str) -> String {
    let fence = "`".repeat(longest_backtick_run(text).max(2) + 1);
    let label = one_line(label, usize::MAX).replace('`', "'");
    let newline = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    format!("{fence}{label}\n{text}{newline}{fence}\n")
}

/// Inline code that `text` cannot close. In a table cell, also write each `|` as `\|`.
pub(crate) fn code_span(text: &str) -> String {
    let text = printable(text).replace('\n', " ");
    let ticks = "`".repeat(longest_backtick_run(&text) + 1);
    let needs_room = text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with('`');
    let room = if needs_room { " " } else { "" };
    format!("{ticks}{room}{text}{room}{ticks}")
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// One line that Markdown and HTML show as it is, also in a table cell. Only characters that could
/// be markup where they stand are escaped, so `src/my_file.rs` stays searchable.
pub(crate) fn markdown_inline(text: &str) -> String {
    let line = one_line(text, usize::MAX);
    let number_end = line.find(|c: char| !c.is_ascii_digit());
    let has_maths = line.matches('$').nth(1).is_some();
    let mut inert = String::with_capacity(line.len());
    for (at, c) in line.char_indices() {
        let before = &line[..at];
        let after = &line[at + c.len_utf8()..];
        let space_follows = after.starts_with(' ');
        let is_markup = match c {
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' => true,
            '_' => {
                !(before.ends_with(char::is_alphanumeric)
                    && after.starts_with(char::is_alphanumeric))
            }
            '$' => has_maths,
            '#' => at == 0 || (after.is_empty() && before.ends_with([' ', '#'])),
            '>' | '=' => at == 0,
            '-' | '+' => {
                at == 0 && !after.trim_start_matches('-').starts_with(char::is_alphanumeric)
            }
            '.' | ')' => at > 0 && number_end == Some(at) && (space_follows || after.is_empty()),
            _ => false,
        };
        match c {
            '<' if !space_follows => inert.push_str("&lt;"),
            '&' if after.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '#') => {
                inert.push_str("&amp;");
            }
            _ if is_markup => inert.extend(['\\', c]),
            _ => inert.push(c),
        }
    }
    inert
}

/// `word` as one argument of a POSIX shell command, quoted only if it needs to be.
pub fn shell_quote(word: &str) -> String {
    // With NUL allowed, the quoter refuses nothing.
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}
