//! Decides which parts of a named value are secrets.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;

use super::addresses::{self, Login};
use super::names::{Name, is_of_a_connection, is_of_a_named_thing};
use super::shapes::{is_plain_words, is_random, looks_like_a_key, looks_like_a_password};
use super::values::{is_ordinary, is_path, is_plain_url};

/// What is longer, and has no telling name, is data.
const LONGEST_UNNAMED_KEY: usize = 2_048;
const SHORTEST_TOKEN_IN_A_URL: usize = 20;
const SHORTEST_LINE_OF_A_KEY: usize = 20;
/// All OpenSSH keys of one kind have the same first line.
const OPENSSH_HEADER: &str = "b3BlbnNzaC1rZXktdjE";

/// The secrets in one variable: its value, and any password or key within it.
pub(super) fn in_variable(name: &str, value: &str) -> Vec<String> {
    let value = value.trim();
    let mut secrets = Vec::new();
    if is_secret(Name::of(name), value) {
        secrets.push(value.to_owned());
        secrets.extend(parts(value).into_iter().map(Into::into));
    }
    for password in passwords(name, value).into_iter().chain(parameters(value)) {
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
    if Name::of(name) == Name::Open || !is_one_word || is_path(value) {
        return secrets;
    }
    if let Some((_, address)) = value.split_once("://") {
        let is_a_webhook = address.contains("hook");
        let parts = address.split(['/', '?', '&', '=']).skip(1);
        let is_a_token = |part: &&str| looks_like_a_key(part) || (is_a_webhook && is_a_token(part));
        secrets.extend(parts.filter(is_a_token).map(Into::into));
    } else if Name::of(name) != Name::OfSomethingElse
        && !value.contains("sha256:")
        && value.split(['.', ':', '=', ',']).any(looks_like_a_key)
    {
        secrets.push(value.into());
        secrets.extend(parts(value).into_iter().map(Into::into));
    }
    secrets.retain(|secret| !is_ordinary(secret));
    secrets
}

/// The secrets in one line of git's config, such as a remote's URL or an `http.extraHeader`.
pub(super) fn in_git_config(key: &str, value: &str) -> Vec<String> {
    let name = key.rsplit('.').next().unwrap_or(key);
    let header = value.split_once(':').filter(|_| name == "extraheader");
    let (name, value) = header.unwrap_or((name, value));
    // The key of an `insteadOf` has a URL in it.
    let mut secrets = [in_variable(name, value), in_variable("", key)].concat();
    let names = names_in([(name, value), ("", key)]);
    secrets.retain(|secret| !names.contains(secret));
    secrets
}

/// What these settings call their users, hosts and databases. A password for development is often
/// the same word, which is all over the project.
pub(super) fn names_in<'a>(
    settings: impl IntoIterator<Item = (&'a str, &'a str)>,
) -> BTreeSet<String> {
    let mut names = Vec::new();
    for (name, value) in settings {
        names.extend(logins(name, value).iter().flat_map(Login::names));
        let pairs = pairs(value).chain([(name, value.trim())]);
        names.extend(pairs.filter(|(name, _)| is_of_a_named_thing(name)).map(|(_, value)| value));
    }
    names.into_iter().filter(|name| is_plain_words(name)).map(Into::into).collect()
}

fn is_secret(name: Name, value: &str) -> bool {
    let is_named = match name {
        Name::OfASecret => true,
        Name::OfALogin | Name::NearASecret => looks_like_a_password(value),
        Name::Silent | Name::OfSomethingElse | Name::Open => false,
    };
    is_named && !is_path(value) && !is_plain_url(value)
}

/// What is used by itself of `key1,key2`, `Bearer key` or `base64:key`.
fn parts(secret: &str) -> Vec<&str> {
    let is_a_document = secret.contains(['\n', '{']) || secret.contains("-----");
    if is_a_document || secret.contains("://") || is_ordinary(secret) {
        return Vec::new();
    }
    let parts = secret.split([',', ';', ':', '|', ' ', '"', '\'', '[', ']']);
    parts.filter(|part| looks_like_a_password(part)).collect()
}

fn logins<'a>(name: &str, value: &'a str) -> Vec<Login<'a>> {
    let is_one = |login: &Login| {
        is_of_a_connection(name)
            || login.place.contains('(')
            || looks_like_a_password(login.password)
    };
    let mut logins = addresses::in_urls(value);
    logins.extend(addresses::without_a_scheme(value).filter(is_one));
    logins
}

fn passwords<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let mut passwords = Vec::new();
    for Login { user, password, .. } in logins(name, value) {
        passwords.push(password);
        // GitHub takes a token in the user's place, with any password or none.
        if looks_like_a_key(user) || (password.is_empty() && is_a_token(user)) {
            passwords.push(user);
        }
    }
    if Name::of(name) == Name::OfALogin && !value.contains("://") && !value.contains(['{', ' ']) {
        let logins = value.split(',').filter_map(|login| login.split_once(':'));
        passwords.extend(logins.map(|(_, password)| password).filter(|it| !is_path(it)));
    }
    passwords
}

fn is_a_token(part: &str) -> bool {
    part.len() >= SHORTEST_TOKEN_IN_A_URL && is_random(part)
}

/// The secrets in `Server=db;Password=…` or `jdbc:…?user=app&password=…`.
fn parameters(value: &str) -> impl Iterator<Item = &str> {
    pairs(value).filter(|(name, value)| is_secret(Name::of(name), value)).map(|(_, value)| value)
}

fn pairs(value: &str) -> impl Iterator<Item = (&str, &str)> {
    value.split(['?', '&', ';', ' ', '\n']).filter_map(|pair| pair.split_once('='))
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
