//! The start and the end of a secret, which are what a program shows of a value that is too long.

use super::shapes::is_random;

/// A shorter fragment tells little, and may be in other text by chance.
const SHORTEST: usize = 10;
/// How far into a secret to look for what is not words.
const LONGEST_PATTERN: usize = 64;
/// How many bytes pytest keeps on each side of its `...`.
const PYTEST_START: usize = 12;
const PYTEST_END: usize = 13;

/// How much of a secret a text has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    Whole,
    /// So many bytes of its start.
    First(usize),
    /// So many bytes of its end.
    Last(usize),
    /// As pytest shortens it.
    BothEnds,
}

impl Part {
    /// What stands for this part of the secret that has `marker`.
    pub(super) fn marker(self, marker: &str) -> String {
        let open = marker.trim_end_matches(']');
        match self {
            Self::Whole => marker.into(),
            Self::First(length) => format!("{open}:first{length}]"),
            Self::Last(length) => format!("{open}:last{length}]"),
            Self::BothEnds => {
                let start = Self::First(PYTEST_START).marker(marker);
                format!("{start}...{}", Self::Last(PYTEST_END).marker(marker))
            }
        }
    }
}

/// The bytes of `secret` that the `first12` or `last13` in a marker stands for.
pub(super) fn named<'a>(part: &str, secret: &'a str) -> Option<&'a str> {
    if let Some(length) = part.strip_prefix("first") {
        return secret.get(..length.parse().ok()?);
    }
    secret.get(secret.len().checked_sub(part.strip_prefix("last")?.parse().ok()?)?..)
}

/// The least of each end that is masked, with the most that it may grow to. Words, such as
/// `sk-ant-api03-`, are in ordinary text too, so a fragment counts once it is random.
pub(super) fn patterns(secret: &str) -> Vec<(String, Part)> {
    // A marker must not take the place of half a character, or of a quote in JSON.
    let is_awkward = |c: char| !matches!(c, ' '..='~') || matches!(c, '"' | '\\');
    let start = secret.split(is_awkward).next().unwrap_or_default();
    let end = secret.rsplit(is_awkward).next().unwrap_or_default();
    // All JSON web tokens of one kind have the same header.
    let header = if start.starts_with("eyJ") { start.find('.').unwrap_or(0) } else { 0 };
    let lengths = SHORTEST..=LONGEST_PATTERN;
    let mut starts = lengths.clone().map_while(|length| start.get(..header + length));
    let mut ends = lengths.map_while(|length| end.get(end.len().checked_sub(length)?..));
    let least_start = starts.find(|it| is_random(&it[header..]));
    let least_end = ends.find(|it| is_random(it));

    let mut patterns = Vec::new();
    patterns.extend(least_start.map(|it| (it.to_owned(), Part::First(start.len()))));
    patterns.extend(least_end.map(|it| (it.to_owned(), Part::Last(end.len()))));
    // Side by side, the two ends are no ordinary text even if they are words.
    let are_both_masked = least_start.is_some_and(|it| it.len() <= PYTEST_START)
        && least_end.is_some_and(|it| it.len() <= PYTEST_END);
    let is_long = secret.len() > PYTEST_START + "...".len() + PYTEST_END;
    if is_long && !are_both_masked && start.len() >= PYTEST_START && end.len() >= PYTEST_END {
        let both = format!("{}...{}", &start[..PYTEST_START], &end[end.len() - PYTEST_END..]);
        patterns.push((both, Part::BothEnds));
    }
    patterns
}
