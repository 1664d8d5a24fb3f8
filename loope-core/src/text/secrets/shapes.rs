//! What a value looks like: words that a person wrote, or a string that a program drew at random.

use crate::text::files::{is_in, words};

/// Longer runs of letters are no words.
const LONGEST_WORD: usize = 20;
/// Fewer bytes that cannot be read are a name such as `cl100k_base`.
const FEWEST_RANDOM_BYTES: usize = 8;
const SHORTEST_KEY: usize = 32;
const DIGITS_OF_A_COMMIT: usize = 40;
/// The letters in durations, sizes and dates.
const UNITS: &str = "y w d h m min s ms k kb mb gb p pt dt t z";

/// `user_profile`, `X-Api-Key`, `argon2id` or `sessionStore`, but not `hunter2-Zq81xkP0`.
pub(super) fn is_plain_words(value: &str) -> bool {
    value.split(|c: char| c.is_whitespace() || "-_.,:/()".contains(c)).all(is_a_word)
}

fn is_a_word(text: &str) -> bool {
    let parts = words(text);
    // In camel case, each capital begins a word. In a random string, most such parts are tiny, have
    // no vowel, or begin with several capitals. A name has one such, as in `jwtStore` or `OAuth`.
    let is_odd = |part: &&String| {
        part.chars().count() <= 2
            || (part.is_ascii() && !part.contains(['a', 'e', 'i', 'o', 'u', 'y']))
    };
    let has_two_capitals = |it: &&[u8]| {
        it[0].is_ascii_uppercase() && it[1].is_ascii_uppercase() && it[2].is_ascii_lowercase()
    };
    let odd_parts = parts.iter().filter(is_odd).count()
        + text.as_bytes().windows(3).filter(has_two_capitals).count();
    text.chars().all(char::is_alphanumeric)
        && numbers(text).count() <= 1
        && numbers(text).all(|number| number.len() <= 4)
        && odd_parts <= 1
        && parts.iter().all(|part| part.chars().count() <= LONGEST_WORD)
}

pub(super) fn numbers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty())
}

/// `hunter2-Zq81xkP0`, but not `60*60*24*7`, `30d12h10m` or `sam@example.com`.
pub(super) fn is_random(value: &str) -> bool {
    let is_a_quantity = |run: &str| {
        run.starts_with(|c: char| c.is_ascii_digit() || c == 'P')
            && words(run).iter().all(|unit| is_in(unit, UNITS))
    };
    let is_readable = |run: &str| is_a_quantity(run) || (run.len() > 2 && is_a_word(run));
    let runs = value.split(|c: char| !c.is_alphanumeric());
    let unreadable: usize = runs.filter(|run| !is_readable(run)).map(str::len).sum();
    unreadable >= FEWEST_RANDOM_BYTES && !is_plain_words(value)
}

/// What is random, or was made up to suit a rule for passwords, as `Summer2031!` was.
pub(super) fn looks_like_a_password(value: &str) -> bool {
    let suits_a_rule = value.contains(['!', '#', '$', '%', '^', '&'])
        && value.contains(char::is_alphabetic)
        && value.contains(char::is_numeric)
        && !value.contains([' ', '/', '{']);
    suits_a_rule || is_random(value)
}

/// So long and so random that it needs no telling name.
pub(super) fn looks_like_a_key(text: &str) -> bool {
    let digits = text.strip_prefix("0x").unwrap_or(text);
    // An address on Ethereum is as long as the id of a commit, and as public.
    if digits.bytes().all(|b| b.is_ascii_hexdigit()) {
        return digits.len() >= SHORTEST_KEY && digits.len() != DIGITS_OF_A_COMMIT;
    }
    let is_base64 = text.bytes().all(|b| b.is_ascii_alphanumeric() || b"+/-_".contains(&b));
    let has_both_cases = text.contains(char::is_uppercase) && text.contains(char::is_lowercase);
    // The words in a long name have six letters or so.
    let has_short_words = || words(text).len() * 5 >= text.len();
    let is_long = text.len() >= SHORTEST_KEY;
    loope_knowledge::is_key(text)
        || (is_long && is_base64 && has_both_cases && has_short_words() && is_random(text))
}
