//! Values that are no secret under any name. To mask them would garble ordinary text, and to
//! refuse them would stop honest work.

use crate::text::files::{is_in, words};

/// Shorter values turn up in ordinary text.
const MIN_BYTES: usize = 8;
/// Longer runs of letters are no words.
const LONGEST_WORD: usize = 20;

/// A value that has only these words is a default, such as `postgres` or `test-secret-key`.
const DEFAULTS: &str = "password postgres postgresql mysql root admin user disabled enabled \
    required optional undefined localhost development production staging keychain test testing \
    dev local default secret key token api not a set none used needed unused";
/// One of these among plain words makes a placeholder, such as `your-key-here`.
const PLACEHOLDERS: &str = "your changeme changeit changethis change replace replaceme insert \
    enter paste here todo example sample placeholder dummy redacted";

pub(super) fn is_ordinary(value: &str) -> bool {
    value.len() < MIN_BYTES
        || value.bytes().all(|b| b.is_ascii_digit() || b == b'.' || b == b'-')
        || refers_elsewhere(value)
        || is_blanked(value)
        || is_a_placeholder(value)
}

/// `${DB_PASSWORD}`, `$DB_PASSWORD`, `<token>`, `{{ vault.key }}` or `op://vault/item`.
fn refers_elsewhere(value: &str) -> bool {
    let brackets = [("$(", ")"), ("{{", "}}"), ("<", ">"), ("[secret:", "]"), ("env(", ")")];
    let is_a_name =
        |name: &str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-.".contains(&b));
    let is_a_variable = |name: &str| {
        let is_in_one_case = name == name.to_uppercase() || name == name.to_lowercase();
        is_in_one_case && is_a_name(name) && is_plain_words(name)
    };
    brackets.iter().any(|(open, close)| value.starts_with(open) && value.ends_with(close))
        || value.strip_prefix('$').is_some_and(is_a_variable)
        || value
            .strip_prefix("${")
            .and_then(|it| it.split([':', '?', '}']).next())
            .is_some_and(is_a_name)
        || value.starts_with("op://")
}

/// `sk-xxxxxxxx`, `********` or `ghp_...`, and the keys in AWS's manuals.
fn is_blanked(value: &str) -> bool {
    let rest = value.trim_end_matches(['x', 'X', '*', '.', '0', '-', '_']);
    let has_blanks = value.len() - rest.len() >= 3;
    (has_blanks && !value[rest.len()..].starts_with("000") && is_a_prefix(rest))
        || value.ends_with("EXAMPLE")
        || value.ends_with("EXAMPLEKEY")
}

/// Such as `sk-ant-api03`.
fn is_a_prefix(text: &str) -> bool {
    text.is_empty() || (text.len() <= 12 && is_plain_words(text))
}

fn is_a_placeholder(value: &str) -> bool {
    let words = words(value);
    let is_a_default = !words.is_empty()
        && words.iter().all(|word| is_in(word, DEFAULTS))
        && value.bytes().all(|b| b.is_ascii_alphabetic() || b" -_".contains(&b));
    is_a_default || (is_plain_words(value) && words.iter().any(|word| is_in(word, PLACEHOLDERS)))
}

/// `user_profile`, `X-Api-Key`, `argon2id` or `sessionStore`, but not `hunter2-Zq81xkP0`.
pub(super) fn is_plain_words(value: &str) -> bool {
    value.split(|c: char| c.is_whitespace() || "-_.,:/()".contains(c)).all(is_a_word)
}

fn is_a_word(text: &str) -> bool {
    let numbers = text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty());
    let numbers: Vec<_> = numbers.collect();
    let parts = words(text);
    // In camel case, each capital begins a word. In a random string, most such parts are tiny.
    let tiny_parts = parts.iter().filter(|part| part.chars().count() <= 2).count();
    text.chars().all(char::is_alphanumeric)
        && numbers.len() <= 1
        && numbers.iter().all(|number| number.len() <= 4)
        && tiny_parts <= 1
        && parts.iter().all(|part| part.chars().count() <= LONGEST_WORD)
}

/// Base64 may begin with a slash too, but a top folder has no capitals after its first letter.
pub(super) fn is_path(value: &str) -> bool {
    let top_folder = value.strip_prefix('/').and_then(|rest| rest.split('/').next());
    let ending = value.rsplit_once('.').map_or("", |(_, ending)| ending);
    ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
        || top_folder.is_some_and(|top| {
            (3..=16).contains(&top.len()) && !top.bytes().skip(1).any(|b| b.is_ascii_uppercase())
        })
        || (is_in(ending, "json pem key crt p8 p12 jks keystore") && !value.contains('\n'))
}

/// An address with no password, query or token-like part, such as that of a login service.
pub(super) fn is_plain_url(value: &str) -> bool {
    (value.starts_with("https://") || value.starts_with("http://"))
        && !value.contains(['@', '?'])
        && value.split(['/', '.']).all(|part| part.len() < 20)
}
