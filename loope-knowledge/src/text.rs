//! Text that may be stored and put into prompts.

/// How well-known kinds of key begin, and the least that follows.
const KEY_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "ghp_",
    "gho_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "AKIA",
    "ASIA",
    "AIza",
    "npm_",
    "pypi-",
    "hf_",
    "eyJ",
];
const SECRET_NAMES: &[&str] = &[
    "password",
    "passwd",
    "secret",
    "token",
    "apikey",
    "api_key",
    "api-key",
    "access_key",
    "private_key",
];

/// Whether a character could break a line, drive a terminal or hide text.
fn is_unplain(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{e0000}'..='\u{e007f}')
}

/// `text` trimmed, if it is one line of plain text with at most `max_chars` characters.
pub(crate) fn plain_line(text: &str, max_chars: usize) -> Option<String> {
    let line = text.trim().replace('\t', " ");
    (!line.is_empty() && line.chars().count() <= max_chars && !line.contains(is_unplain))
        .then_some(line)
}

/// Any text as one plain line, for entries that were stored under no such rule.
pub(crate) fn flattened(text: &str) -> String {
    let parts = text.split(|c: char| is_unplain(c) || c == ' ').filter(|part| !part.is_empty());
    parts.collect::<Vec<_>>().join(" ")
}

pub(crate) fn looks_secret(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-+".contains(c));
    text.contains("PRIVATE KEY-----")
        || text.contains("[secret:")
        || words.any(is_key)
        || has_password_in_url(text)
        || assigns_secret(text)
}

/// Whether `word` begins as a well-known kind of key does, or is long and random.
pub fn is_key(word: &str) -> bool {
    let has = |test: fn(&u8) -> bool| word.bytes().filter(test).count();
    let (digits, upper, lower) =
        (has(u8::is_ascii_digit), has(u8::is_ascii_uppercase), has(u8::is_ascii_lowercase));
    let known = KEY_PREFIXES
        .iter()
        .any(|prefix| word.strip_prefix(prefix).is_some_and(|rest| rest.len() >= 16));
    // A long name has words in it; a random string has few separators and many digits.
    let random = word.len() >= 32
        && digits >= 4
        && upper >= 6
        && lower >= 6
        && word.len() - digits - upper - lower <= 2;
    random || (known && (digits > 0 || upper > 8 || !word[4..].contains(['_', '-'])))
}

fn has_password_in_url(text: &str) -> bool {
    text.split("://").skip(1).any(|rest| {
        let authority = rest.split(['/', ' ', '\n']).next().unwrap_or_default();
        let password = authority.rsplit_once('@').and_then(|(user, _)| user.split_once(':'));
        password.is_some_and(|(_, password)| {
            !password.is_empty() && !password.starts_with(['$', '<', '{'])
        })
    })
}

/// `password = "hunter2abc"`, but not `token = read_token()` or `SECRET=$FROM_ELSEWHERE`.
fn assigns_secret(text: &str) -> bool {
    text.match_indices(['=', ':']).any(|(at, _)| {
        let name = text[..at].trim_end_matches([' ', '"', '\'']).as_bytes();
        let ends_with = |secret: &&str| {
            name.len() >= secret.len()
                && name[name.len() - secret.len()..].eq_ignore_ascii_case(secret.as_bytes())
        };
        let rest = text[at + 1..].trim_start_matches(' ');
        let value = rest.trim_start_matches(['"', '\'']);
        let quoted = value.len() < rest.len();
        let value: String =
            value.chars().take(200).take_while(|c| !" \"',;\r\n".contains(*c)).collect();
        let literal = value.len() >= 6 && !value.contains(['(', '[', '{', '<', '$', ':']);
        SECRET_NAMES.iter().chain(&["secret_key"]).any(ends_with)
            && literal
            && (quoted || value.contains(|c: char| c.is_ascii_digit()))
    })
}

/// A short name for `text` that is the same in every release.
pub(crate) fn short_id(prefix: char, text: &str) -> String {
    let fnv = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let hash = text.bytes().fold(0xcbf2_9ce4_8422_2325, fnv);
    format!("{prefix}{:07x}", (hash ^ (hash >> 32)) & 0xfff_ffff)
}

#[test]
fn secrets_are_told_from_talk_of_them() {
    let key = ["ghp", "_a1B2c3D4e5F6g7H8i9J0k1L2"].concat();
    for text in [&key, "password = \"hunter-two\"", "API_KEY=abc123def456", "postgres://me:pw@db/x"]
    {
        assert!(looks_secret(text), "{text}");
    }
    for text in [
        "token = read_token()",
        "SECRET=$VAULT_SECRET",
        "password: String",
        "npm_config_registry_override",
        "https://example.com:8080/a@b",
    ] {
        assert!(!looks_secret(text), "{text}");
    }
}
