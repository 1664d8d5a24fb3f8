//! Decides which environment values are secrets.

/// Shorter values turn up in ordinary text.
const MIN_BYTES: usize = 8;

/// The ends of name parts that mark a secret, as in `API_KEY` and `PGPASSWORD`.
const SECRET_ENDS: [&str; 9] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "CREDENTIAL",
    "APIKEY",
    "ACCESSKEY",
    "SECRETKEY",
];
const SECRET_PARTS: [&str; 8] =
    ["KEY", "PRIVATEKEY", "PASS", "PWD", "PAT", "AUTH", "AUTHORIZATION", "COOKIE"];
/// Last parts of names that say something about a secret without holding it.
const ABOUT_A_SECRET: [&str; 16] = [
    "FILE", "PATH", "DIR", "SOCK", "NAME", "USER", "USERNAME", "TYPE", "MODE", "METHOD", "HOST",
    "DOMAIN", "PROVIDER", "HELPER", "STORE", "ENDPOINT",
];
/// Defaults and switches that are also everyday words in code.
const ORDINARY_WORDS: [&str; 12] = [
    "password",
    "postgres",
    "changeme",
    "disabled",
    "required",
    "optional",
    "undefined",
    "localhost",
    "placeholder",
    "development",
    "production",
    "keychain",
];

/// The secrets in one variable: its value, and any password in a URL within it.
pub(super) fn secrets_in<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let value = value.trim();
    let whole = (is_secret_name(name) && !is_path(value) && !is_plain_url(value)).then_some(value);
    whole.into_iter().chain(url_passwords(value)).filter(|value| !is_ordinary(value)).collect()
}

fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let parts: Vec<_> = name.split(|c: char| !c.is_ascii_alphabetic()).collect();
    let marks_secret = |part: &&str| {
        [part, part.strip_suffix('S').unwrap_or(part)].iter().any(|part| {
            SECRET_PARTS.contains(part) || SECRET_ENDS.iter().any(|end| part.ends_with(end))
        })
    };
    parts.iter().any(marks_secret)
        && name != "PWD"
        && !name.starts_with("GIT_CONFIG_KEY_")
        && !name.contains("PUBLIC_KEY")
        && !parts.last().is_some_and(|last| ABOUT_A_SECRET.contains(last))
}

fn is_ordinary(value: &str) -> bool {
    value.len() < MIN_BYTES
        || value.bytes().all(|b| b.is_ascii_digit() || b == b'.' || b == b'-')
        || ORDINARY_WORDS.iter().any(|word| value.eq_ignore_ascii_case(word))
}

/// Base64 may begin with a slash too, but a top folder has no capitals after its first letter.
fn is_path(value: &str) -> bool {
    let top_folder = value.strip_prefix('/').and_then(|rest| rest.split('/').next());
    ["~/", "./", "../"].iter().any(|start| value.starts_with(start))
        || top_folder.is_some_and(|top| {
            (3..=16).contains(&top.len()) && !top.bytes().skip(1).any(|b| b.is_ascii_uppercase())
        })
}

/// An address with no password, query or token-like part, such as that of a login service.
fn is_plain_url(value: &str) -> bool {
    (value.starts_with("https://") || value.starts_with("http://"))
        && !value.contains(['@', '?'])
        && value.split(['/', '.']).all(|part| part.len() < 20)
}

fn url_passwords(value: &str) -> impl Iterator<Item = &str> {
    value.split("://").skip(1).filter_map(|url| {
        let authority = url.split(['/', ' ']).next()?;
        let (login, _) = authority.rsplit_once('@')?;
        // A long login without a password is a token.
        let token = (login.len() >= 20).then_some(login);
        login.split_once(':').map(|(_, password)| password).or(token)
    })
}
