//! What the words around a score's number say of it.

use crate::text::files::is_in;
use crate::text::one_line;

/// A calculation that went wrong prints these where its number should be.
const NOT_NUMBERS: &str = "nan inf infinity ∞";
/// These are ordinary words too, so they count only as the value of a label.
const NO_VALUES: &str = "n/a na null nil undefined - -- ?";
/// Between two numbers, these make the second only a part of something: `17 of 20`, `10^3`.
const JOINS: [&str; 10] = ["/", "^", "^(", "*", "**", "×", "x", "·", "of", "out of"];
const SPREADS: [&str; 3] = ["±", "+/-", "+-"];

/// The end of `text`, if it has `nan` or its like where a number should be.
pub(super) fn missing_number(text: &str) -> Option<String> {
    let text = text.trim_end();
    let is_separator = |c: char| c.is_whitespace() || ":=,;()[]{}\"'%".contains(c);
    let bare =
        |word: &str| word.trim_start_matches(['+', '-']).trim_end_matches('.').to_lowercase();
    let has_one = text.split(is_separator).any(|word| is_in(&bare(word), NOT_NUMBERS));
    let value = text.rsplit_once([':', '=']).map(|(_, value)| value.trim_matches(is_separator));
    // Python prints `None`, whereas `Warnings: none` is plain English.
    let has_no_value =
        value.is_some_and(|value| value == "None" || is_in(&value.to_lowercase(), NO_VALUES));
    (has_one || has_no_value).then(|| last_words(text))
}

/// The expression that `number` ends, if it is only a part of one. `before` and `after` are the rest
/// of its line.
pub(super) fn larger_whole(before: &str, number: &str, after: &str) -> Option<String> {
    let last_digit = before.rfind(|c: char| c.is_ascii_digit())?;
    let (earlier, gap) = before.split_at(last_digit + 1);
    let earlier = earlier.rsplit(|c: char| c.is_whitespace() || ":=(".contains(c)).next()?;
    let is_a_number =
        earlier.trim_start_matches(['+', '-']).starts_with(|c: char| c.is_ascii_digit());

    let digits = number.bytes().take_while(u8::is_ascii_digit).count();
    let leads_a_group =
        earlier.trim_start_matches(['+', '-']).parse::<u16>().is_ok_and(|it| it < 1000);
    let is_grouped = gap == " " && digits == 3 && leads_a_group && !after.starts_with('%');
    let is_joined = JOINS.contains(&gap.trim());
    let is_a_spread = SPREADS.iter().any(|sign| gap.trim_end().ends_with(sign));
    let is_a_part = is_a_spread || (is_a_number && (is_grouped || is_joined));
    is_a_part.then(|| one_line(&format!("{earlier}{gap}{number}"), 60))
}

pub(super) fn last_words(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    one_line(&words[words.len().saturating_sub(6)..].join(" "), 80)
}
