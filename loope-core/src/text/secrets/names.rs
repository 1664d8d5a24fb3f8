//! What the name of a variable or a setting says of its value.

use crate::text::files::{is_in, words};

/// The ends of words that mark a secret, as in `PGPASSWORD`.
const SECRET_ENDS: &str =
    "token secret password passwd passphrase credential apikey accesskey secretkey mnemonic";
const SECRET_WORDS: &str =
    "key privatekey pass pwd pw psk pat salt pepper auth authorization cred cookie";
/// Last words that say something about a secret without holding it, as in `TOKEN_FILE`.
const ABOUT_A_SECRET: &str = "file path dir sock name user username email type mode method host \
    domain provider helper store endpoint region version algorithm regex pattern";
/// Last words that only say which of several it is, as in `DB_PASSWORD_PROD`.
const WHICH_ONE: &str = "prod production dev development staging test local old new value";
/// Words that make a key an identifier, as in `CACHE_KEY`.
const KINDS_OF_IDENTIFIER: &str =
    "cache sort primary foreign partition hash range object storage project routing row index";
/// In code and documents most keys are identifiers, as `accessorKey` is. These words mark the others.
const KINDS_OF_SECRET_KEY: &str = "api secret private access signing encryption master license";
/// Anyone may see these, as they may `NEXT_PUBLIC_MAPS_KEY`.
const PUBLIC: &str = "public publishable";
/// Last words of what looks random and is no secret.
const RANDOM_AND_OPEN: &str = "id ids uuid guid sha md hash etag integrity checksum digest fingerprint \
    thumbprint cert certificate commit revision release account zone tenant";
/// Last words of what is called by its name, as in `POSTGRES_USER`.
const NAMED_THINGS: &str = "user username host hostname name db database";
/// Words in the name of a connection string.
const CONNECTIONS: &str = "dsn db database conn connect connection mysql oracle";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Name {
    /// `DB_PASSWORD`: even plain words are a secret.
    OfASecret,
    /// `BASIC_AUTH`: as the next, but it may also be `user:password`.
    OfALogin,
    /// `SECRET_KEY_BASE`, but also `AUTH_STRATEGY`: what looks like a password is one.
    NearASecret,
    /// `STRIPE_SK`: only the value can tell.
    Silent,
    /// `SSH_KEY_PATH` or `RPC_ENDPOINT`: no secret, though an address may have one in it.
    OfSomethingElse,
    /// `CLIENT_ID` or `NEXT_PUBLIC_MAPS_KEY`: anyone may see it, however random it is.
    Open,
}

impl Name {
    pub(super) fn of(name: &str) -> Self {
        let mut words = words(name);
        while words.len() > 1 && words.last().is_some_and(|last| is_in(last, WHICH_ONE)) {
            words.pop();
        }
        let Some((last, earlier)) = words.split_last() else { return Self::Silent };
        let before = earlier.last().map_or("", String::as_str);
        let is_public = words.iter().any(|word| is_in(word, PUBLIC))
            && !words.iter().any(|word| word == "secret" || word == "password");
        let is_the_id_of_a_key = last == "id" && marks_a_secret(before) && before != "auth";
        let is_a_secret_hash = last == "hash" && (marks_a_secret(before) || before == "api");
        let is_open = is_in(last, RANDOM_AND_OPEN) && !is_the_id_of_a_key && !is_a_secret_hash;
        let is_the_shells = name == "PWD" || name.starts_with("GIT_CONFIG_KEY_");
        if is_public || is_open {
            return Self::Open;
        }
        if is_the_shells || is_in(last, ABOUT_A_SECRET) {
            return Self::OfSomethingElse;
        }
        if is_in(last.trim_end_matches('s'), "auth cred credential") {
            return Self::OfALogin;
        }
        let is_vague = match last.trim_end_matches('s') {
            "key" if name.contains(char::is_lowercase) => !is_in(before, KINDS_OF_SECRET_KEY),
            "key" => before.is_empty() || is_in(before, KINDS_OF_IDENTIFIER),
            "cookie" => true,
            // `MAX_TOKENS` counts them.
            "token" => last == "tokens",
            _ => false,
        };
        let is_a_seed_phrase = last == "phrase" && is_in(before, "seed recovery");
        if (marks_a_secret(last) && !is_vague) || is_a_seed_phrase {
            Self::OfASecret
        } else if is_a_secret_hash || words.iter().any(|word| marks_a_secret(word)) {
            Self::NearASecret
        } else {
            Self::Silent
        }
    }
}

/// Whether its value is the name of a user, a host or a database.
pub(super) fn is_of_a_named_thing(name: &str) -> bool {
    let is_a_named_thing = |last: &String| is_in(last.trim_start_matches("pg"), NAMED_THINGS);
    let words = words(name);
    words.last().is_some_and(is_a_named_thing) && !words.iter().any(|word| marks_a_secret(word))
}

pub(super) fn is_of_a_connection(name: &str) -> bool {
    words(name).iter().any(|word| is_in(word, CONNECTIONS))
}

fn marks_a_secret(word: &str) -> bool {
    [word, word.strip_suffix('s').unwrap_or(word)].iter().any(|word| {
        is_in(word, SECRET_WORDS) || SECRET_ENDS.split(' ').any(|end| word.ends_with(end))
    })
}
