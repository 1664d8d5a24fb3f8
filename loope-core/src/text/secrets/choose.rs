//! Decides which parts of a named value are secrets.

use loope_knowledge::is_key;
use percent_encoding::percent_decode_str;

use super::names::Name;
use super::values::{is_ordinary, is_path, is_plain_url, is_plain_words};

/// What is longer, and has no telling name, is data.
const LONGEST_UNNAMED_KEY: usize = 2_048;
const SHORTEST_LINE_OF_A_KEY: usize = 20;
/// All OpenSSH keys of one kind have the same first line.
const OPENSSH_HEADER: &str = "b3BlbnNzaC1rZXktdjE";

/// The secrets in one variable: its value, and any password or private key within it.
pub(super) fn in_variable(name: &str, value: &str) -> Vec<String> {
    let value = value.trim();
    let mut secrets = Vec::new();
    if is_secret(Name::of(name), value) {
        secrets.push(value.to_owned());
        let schemes = ["Bearer ", "Basic ", "token "];
        secrets.extend(schemes.iter().filter_map(|it| value.strip_prefix(it)).map(Into::into));
    }
    for password in url_passwords(value).chain(parameters(value)) {
        secrets.push(password.into());
        secrets.push(percent_decode_str(password).decode_utf8_lossy().into());
    }
    secrets.extend(lines_of_private_keys(value).into_iter().map(Into::into));
    // A byte that is not UTF-8 was replaced when it was read. The rest can still be recognised.
    let pieces = secrets.iter().flat_map(|secret| secret.split(char::REPLACEMENT_CHARACTER));
    pieces.filter(|piece| !is_ordinary(piece)).map(Into::into).collect()
}

/// The same for a setting in a file that the user keeps out of git. There, what looks like a key is
/// one whatever its name, as in `STRIPE_SK` or the address of a webhook.
pub(super) fn in_setting(name: &str, value: &str) -> Vec<String> {
    let value = value.trim();
    let mut secrets = in_variable(name, value);
    let is_one_word = value.len() <= LONGEST_UNNAMED_KEY && !value.contains(char::is_whitespace);
    if Name::of(name) == Name::OfSomethingElse || !is_one_word || is_path(value) {
        return secrets;
    }
    if let Some((_, address)) = value.split_once("://") {
        let is_a_webhook = address.contains("hook");
        let parts = address.split(['/', '?', '&', '=']).skip(1);
        let is_a_token = |part: &&str| {
            is_key(part) || (is_a_webhook && part.len() >= 20 && !is_plain_words(part))
        };
        secrets.extend(parts.filter(is_a_token).map(Into::into));
    } else if value.split(['.', ':', '=']).any(|part| is_key(&part.replace('/', ""))) {
        secrets.push(value.into());
    }
    secrets.retain(|secret| !is_ordinary(secret));
    secrets
}

fn is_secret(name: Name, value: &str) -> bool {
    let is_named = match name {
        Name::OfASecret => true,
        Name::NearASecret => !is_plain_words(value),
        Name::Silent | Name::OfSomethingElse => false,
    };
    is_named && !is_path(value) && !is_plain_url(value)
}

fn url_passwords(value: &str) -> impl Iterator<Item = &str> {
    value.split("://").skip(1).filter_map(|url| {
        let authority = url.split(['/', ' ', '\n']).next()?;
        let (login, _) = authority.rsplit_once('@')?;
        // A long login without a password is a token.
        let token = (login.len() >= 20).then_some(login);
        login.split_once(':').map(|(_, password)| password).or(token)
    })
}

/// The secrets in `Server=db;Password=…` or `jdbc:…?user=app&password=…`.
fn parameters(value: &str) -> impl Iterator<Item = &str> {
    let pairs = value.split(['?', '&', ';', ' ', '\n']).filter_map(|pair| pair.split_once('='));
    pairs.filter(|(name, value)| is_secret(Name::of(name), value)).map(|(_, value)| value)
}

/// Each line of a PEM key counts by itself, so that the key is found however it is indented, and
/// whichever line ends it has.
pub(super) fn lines_of_private_keys(text: &str) -> Vec<&str> {
    let is_base64 = |b: u8| b.is_ascii_alphanumeric() || b"+/=".contains(&b);
    let mut lines = Vec::new();
    for block in text.split("-----BEGIN ").skip(1) {
        let Some((label, rest)) = block.split_once("-----") else { continue };
        if !label.contains("PRIVATE KEY") {
            continue;
        }
        let body = rest.split("-----END").next().unwrap_or_default();
        // In a string of JSON or a dotenv file, the line ends are escaped.
        let parts = body.split_whitespace().flat_map(|line| line.split("\\n"));
        lines.extend(parts.map(|line| line.trim_end_matches("\\r")).filter(|line| {
            line.len() >= SHORTEST_LINE_OF_A_KEY
                && line.bytes().all(is_base64)
                && !line.starts_with(OPENSSH_HEADER)
        }));
    }
    lines
}
