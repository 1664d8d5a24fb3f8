//! What the name of a variable or a setting says of its value.

use crate::text::files::{is_in, words};

/// The ends of words that mark a secret, as in `PGPASSWORD`.
const SECRET_ENDS: &str =
    "token secret password passwd passphrase credential apikey accesskey secretkey";
const SECRET_WORDS: &str = "key privatekey pass pwd pat auth authorization cookie";
/// Last words that say something about a secret without holding it, as in `TOKEN_FILE`.
const ABOUT_A_SECRET: &str = "file path dir sock name user username email type mode method host \
    domain provider helper store endpoint region version algorithm";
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
const RANDOM_AND_OPEN: &str =
    "id ids sha hash integrity checksum digest fingerprint cert certificate";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Name {
    /// `DB_PASSWORD`: even plain words are a secret.
    OfASecret,
    /// `SECRET_KEY_BASE`, but also `AUTH_STRATEGY`: anything but plain words is one.
    NearASecret,
    /// `STRIPE_SK`: only the value can tell.
    Silent,
    /// `SSH_KEY_PATH` or `CLIENT_ID`.
    OfSomethingElse,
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
        let is_open = is_in(last, RANDOM_AND_OPEN) && !is_the_id_of_a_key;
        let is_the_shells = name == "PWD" || name.starts_with("GIT_CONFIG_KEY_");
        if is_public || is_open || is_the_shells || is_in(last, ABOUT_A_SECRET) {
            return Self::OfSomethingElse;
        }
        let is_vague = match last.trim_end_matches('s') {
            "key" if name.contains(char::is_lowercase) => !is_in(before, KINDS_OF_SECRET_KEY),
            "key" => before.is_empty() || is_in(before, KINDS_OF_IDENTIFIER),
            "auth" | "cookie" | "credential" => true,
            _ => false,
        };
        if marks_a_secret(last) && !is_vague {
            Self::OfASecret
        } else if words.iter().any(|word| marks_a_secret(word)) {
            Self::NearASecret
        } else {
            Self::Silent
        }
    }
}

fn marks_a_secret(word: &str) -> bool {
    [word, word.strip_suffix('s').unwrap_or(word)].iter().any(|word| {
        is_in(word, SECRET_WORDS) || SECRET_ENDS.split(' ').any(|end| word.ends_with(end))
    })
}
