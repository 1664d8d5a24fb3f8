//! Tells an agent's own words from what it quotes.

use super::json;

/// Markup other than code fences that encloses quoted text.
const ENCLOSURES: [(&str, &str); 5] = [
    ("<!--", "-->"),
    ("<pre", "</pre>"),
    ("<code>", "</code>"),
    ("<blockquote", "</blockquote>"),
    ("\"\"\"", "\"\"\""),
];

#[derive(Clone, Copy)]
enum Open {
    Fence { mark: char, length: usize, indent: usize },
    Until(&'static str),
}

/// Follows a message line by line.
#[derive(Default)]
pub(super) struct Quoting(Option<Open>);

impl Quoting {
    /// Takes the next line and says whether it is in the agent's own voice.
    pub(super) fn is_own(&mut self, line: &str) -> bool {
        let content = line.trim();
        match self.0 {
            Some(Open::Fence { mark, length, indent }) => {
                let closes = content.len() >= length && content.chars().all(|c| c == mark);
                if closes && indent_of(line) < indent + 4 {
                    self.0 = None;
                }
                false
            }
            Some(Open::Until(end)) => {
                self.0 = self.0.filter(|_| !content.contains(end));
                false
            }
            None => {
                let item = without_list_marker(content);
                self.0 = opening(item, indent_of(line) + content.len() - item.len());
                self.0.is_none() && indent_of(line) < 4 && !item.starts_with('>')
            }
        }
    }

    /// Whether a fence or other enclosure is still open.
    pub(super) fn is_open(&self) -> bool {
        self.0.is_some()
    }
}

fn opening(content: &str, indent: usize) -> Option<Open> {
    if let Some((mark, length, _)) = fence(content) {
        return Some(Open::Fence { mark, length, indent });
    }
    ENCLOSURES.iter().find_map(|&(start, end)| {
        (!content.strip_prefix(start)?.contains(end)).then_some(Open::Until(end))
    })
}

/// The character, length and info string of a fence line.
fn fence(content: &str) -> Option<(char, usize, &str)> {
    let mark = content.chars().next().filter(|c| matches!(c, '`' | '~'))?;
    let info = content.trim_start_matches(mark);
    let length = content.len() - info.len();
    (length >= 3 && !(mark == '`' && info.contains('`'))).then_some((mark, length, info.trim()))
}

fn indent_of(line: &str) -> usize {
    let blanks = line.bytes().take_while(|b| matches!(b, b' ' | b'\t'));
    blanks.map(|b| if b == b'\t' { 4 } else { 1 }).sum()
}

pub(super) fn without_list_marker(content: &str) -> &str {
    let after_number = content.trim_start_matches(|c: char| c.is_ascii_digit());
    let rest = match after_number.len() < content.len() {
        true => after_number.strip_prefix(['.', ')']),
        false => content.strip_prefix(['-', '*', '+', '•']),
    };
    rest.filter(|rest| rest.starts_with(' ')).map_or(content, str::trim_start)
}

/// Splits off the last line.
pub(super) fn last_line(text: &str) -> (&str, &str) {
    text.split_at(text.rfind('\n').map_or(0, |at| at + 1))
}

/// Splits a message into its prose and the unquoted braces that end it, bare or alone in a fence.
pub(super) fn closing_object(message: &str) -> Option<(&str, &str)> {
    let message = message.trim_end();
    let unfenced = message.trim_end_matches(['`', '~']);
    let closer = &message[unfenced.len()..];
    let unfenced = unfenced.trim_end();
    let (before, object) = unfenced.split_at(json::start_of_last_object(unfenced)?);

    let (above, opener) = last_line(before.trim_end());
    let opens_json = fence(opener.trim()).is_some_and(|(_, _, info)| {
        ["", "json", "jsonc", "json5"].iter().any(|name| info.eq_ignore_ascii_case(name))
    });
    if opens_json && !after(above).is_open() {
        return Some((above, object));
    }

    let is_nested = ["[", "\":", "\",", "},"].iter().any(|end| opener.ends_with(end));
    let (above, lead_in) = last_line(before);
    let is_bare = closer.is_empty() && !is_nested && !matches!(lead_in.trim(), "+" | "-");
    (is_bare && after(above).is_own(lead_in)).then_some((before, object))
}

fn after(text: &str) -> Quoting {
    let mut quoting = Quoting::default();
    for line in text.lines() {
        quoting.is_own(line);
    }
    quoting
}
