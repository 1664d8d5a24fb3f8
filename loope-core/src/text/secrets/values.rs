//! Values that are no secret under any name. To mask them would garble ordinary text, and to
//! refuse them would stop honest work.

use super::shapes::{is_plain_words, is_random, numbers};
use crate::text::files::{is_in, words};

/// Shorter values turn up in ordinary text.
const MIN_BYTES: usize = 8;
/// Longer runs of letters are not put together from [`DEFAULTS`].
const LONGEST_DEFAULT: usize = 40;

/// A value that is put together from these is a default, such as `minioadmin` or `test-secret-key`.
const DEFAULTS: &str = "password passwd pass pw secret key token api access auth oauth basic jwt \
    client session app db database root admin administrator user guest master my our the super top \
    very strong secure insecure unsafe some random long string value test testing dev development \
    local localhost prod production staging default demo fake mock junk foo bar qwerty letmein \
    disabled enabled required optional undefined keychain not a x set none used needed unused \
    postgres postgresql pg mysql maria mongo redis rabbit mq minio elastic search keycloak grafana \
    influx clickhouse cassandra couch oracle airflow localstack docker django laravel wordpress";
/// These make a placeholder of a phrase that is mostly about a secret, as `change-me-please` is.
const PLACEHOLDERS: &str = "your changeme changeit changethis change replace replaceme insert \
    enter paste here todo example sample placeholder dummy redacted";
const FILLERS: &str = "me this it to in with for of and please later now own real actual goes put";
/// A phrase that begins with one of these is a placeholder whatever follows.
const OPENINGS: &str = "your changeme changeit changethis replaceme placeholder dummy redacted";
const TOP_FOLDERS: &str = "home Users root tmp var run etc usr opt srv mnt nix private Volumes";

pub(super) fn is_ordinary(value: &str) -> bool {
    value.len() < MIN_BYTES
        || is_a_measure(value)
        || refers_elsewhere(value)
        || is_blanked(value)
        || is_a_default(value)
        || is_a_placeholder(value)
}

/// `86400000` or `10.0.0.1`, but not `839204718265`.
fn is_a_measure(value: &str) -> bool {
    value.bytes().all(|b| b.is_ascii_digit() || b == b'.' || b == b'-')
        && (value.contains('.') || value.ends_with("000"))
}

/// `${DB_PASSWORD}`, `$DB_PASSWORD`, `<token>`, `[TOKEN]`, `{{ vault.key }}` or `op://vault/item`.
fn refers_elsewhere(value: &str) -> bool {
    let brackets = [("$(", ")"), ("{{", "}}"), ("<", ">"), ("[secret:", "]"), ("env(", ")")];
    let is_a_name =
        |name: &str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b"_-.".contains(&b));
    let is_a_variable = |name: &str| {
        let is_in_one_case = name == name.to_uppercase() || name == name.to_lowercase();
        is_in_one_case && is_a_name(name) && is_plain_words(name)
    };
    brackets.iter().any(|(open, close)| value.starts_with(open) && value.ends_with(close))
        || value.strip_prefix('[').and_then(|it| it.strip_suffix(']')).is_some_and(is_plain_words)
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

/// `mysecretpassword`, `password123` or `12345678`, but not `Admin2031!`.
fn is_a_default(value: &str) -> bool {
    let value = value.trim_end_matches('!').replace("@ss", "ass").replace("w0rd", "word");
    value.bytes().all(|b| b.is_ascii_alphanumeric() || b" -_".contains(&b))
        && numbers(&value).all(only_counts)
        && words(&value).iter().all(|word| is_a_stock_word(word))
}

fn only_counts(number: &str) -> bool {
    "1234567890".starts_with(number)
}

/// Whether `word` is one or more of [`DEFAULTS`] and [`PLACEHOLDERS`].
fn is_a_stock_word(word: &str) -> bool {
    let is_listed = |word: &str| is_in(word, DEFAULTS) || is_in(word, PLACEHOLDERS);
    if word.len() > LONGEST_DEFAULT || !word.is_ascii() {
        return false;
    }
    let mut ends = vec![0];
    for end in 2..=word.len() {
        if ends.iter().any(|&start| end - start >= 2 && is_listed(&word[start..end])) {
            ends.push(end);
        }
    }
    is_listed(word) || ends.last() == Some(&word.len())
}

/// `your-stripe-key` or `change-me-in-production`, but not `Climate-Change-2031`.
fn is_a_placeholder(value: &str) -> bool {
    let words = words(value);
    if !is_plain_words(value) || !words.iter().any(|word| is_in(word, PLACEHOLDERS)) {
        return false;
    }
    let stock = words.iter().filter(|word| is_a_stock_word(word) || is_in(word, FILLERS)).count();
    let others = words.len() - stock + numbers(value).filter(|it| !only_counts(it)).count();
    stock > others || words.first().is_some_and(|first| is_in(first, OPENINGS))
}

/// Base64 may begin with a slash too, but what follows is then random.
pub(super) fn is_path(value: &str) -> bool {
    let top_folder = value.strip_prefix('/').and_then(|rest| rest.split('/').next());
    let ending = value.rsplit_once('.').map_or("", |(_, ending)| ending);
    ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
        || top_folder.is_some_and(|top| is_in(top, TOP_FOLDERS) || !is_random(value))
        || (is_in(ending, "json pem key crt p8 p12 jks keystore") && !value.contains('\n'))
}

/// An address with no password or token-like part, such as that of a login service.
pub(super) fn is_plain_url(value: &str) -> bool {
    let (address, query) = value.split_once('?').unwrap_or((value, ""));
    (value.starts_with("https://") || value.starts_with("http://"))
        && !address.contains('@')
        && address.split(['/', '.']).all(|part| part.len() < 20)
        && !is_random(query)
}
