//! Classifying what a CLI says on its error channels. A model's prose must not come here.

use std::time::Duration;

use jiff::civil::{Date, Time};
use jiff::tz::Offset;
use jiff::{Timestamp, fmt::strtime};

use super::json::Json;
use crate::agent::{Failure, FailureKind};
use crate::text::parse_duration;

/// In bytes, such as `4 days 23 hours 59 minutes 59.123456789 seconds`.
const LONGEST_DURATION: usize = 60;

/// A wait longer than this is a usage limit, which Loope sits out itself.
pub(super) const LONG_WAIT_SECS: u64 = 300;

const LIMIT: &[&str] = &[
    "usage limit",
    "usage_limit",
    "hit your",
    "insufficient_quota",
    "quota exceeded",
    "exceeded your current quota",
    "exhausted your",
    "credit balance",
    "out of credits",
    "billing_error",
];
const LOGIN: &[&str] = &[
    "authentication_failed",
    "authentication_error",
    "authentication failed",
    "authentication required",
    "failed to authenticate",
    "unauthenticated",
    "not logged in",
    "log in again",
    "sign in again",
    "invalid api key",
    "api key not valid",
    "api key expired",
    "api key is missing",
    "providerautherror",
    "set an auth method",
    "missing environment variable",
];
const TRANSIENT: &[&str] = &[
    "overloaded",
    "high demand",
    "at capacity",
    "too many requests",
    "rate limit",
    "rate_limit",
    "internal server error",
    "stream disconnected",
    "connection",
    "econnre",
    "unable to connect",
    "cannot connect",
    "error sending request",
    "fetch failed",
    "api error: terminated",
    "timed out",
];

/// The failure that a CLI's error stands for. `labels` are its codes and classes for the error,
/// and `now` is when it was reported.
pub(super) fn classify(message: String, labels: &str, status: Option<u64>, now: u64) -> Failure {
    let words = format!("{message}\n{labels}").to_ascii_lowercase();
    let mentions = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
    let kind = match status.or_else(|| status_in(&words)) {
        Some(401) => FailureKind::Login,
        Some(402) => FailureKind::UsageLimit,
        Some(408 | 500..=599) => FailureKind::Overloaded,
        _ if mentions(LIMIT) => FailureKind::UsageLimit,
        Some(429) => FailureKind::Overloaded,
        _ if mentions(LOGIN) => FailureKind::Login,
        None if mentions(TRANSIENT) => FailureKind::Overloaded,
        _ => FailureKind::Other,
    };
    let failure = Failure::new(kind, message);
    match (kind, wait_in(&words)) {
        (_, Some(wait)) => after_waiting(failure, wait, now),
        (FailureKind::UsageLimit, None) => Failure { resets_at: clock_in(&words, now), ..failure },
        _ => failure,
    }
}

/// Whether a sentence of `message` opens with a missing login, and does not only mention one.
pub(super) fn states_a_missing_login(message: &str) -> bool {
    let words = message.to_ascii_lowercase();
    let mut sentences = words.split(['.', ':', '\n']).map(str::trim_start);
    sentences.any(|sentence| {
        let sentence = sentence.strip_prefix("you are ").unwrap_or(sentence);
        LOGIN.iter().any(|sign| sentence.starts_with(sign))
    })
}

/// Takes into account how long the provider asked to wait.
pub(super) fn after_waiting(failure: Failure, wait_secs: u64, now: u64) -> Failure {
    let kind = match failure.kind {
        FailureKind::Overloaded if wait_secs <= LONG_WAIT_SECS => FailureKind::Overloaded,
        FailureKind::Overloaded | FailureKind::UsageLimit => FailureKind::UsageLimit,
        _ => return failure,
    };
    Failure::new(kind, failure.message).resetting_at(now.saturating_add(wait_secs))
}

/// Unix seconds from seconds, milliseconds or an RFC 3339 time.
pub(super) fn instant(value: Json<'_>) -> Option<u64> {
    let seconds = match value.number() {
        Some(millis) if millis >= 1e11 => (millis / 1e3).ceil() as u64,
        Some(seconds) => seconds.ceil() as u64,
        None => value.text(64).parse::<Timestamp>().ok()?.as_second().try_into().ok()?,
    };
    (seconds > 0).then_some(seconds)
}

/// What follows each place where one of `leads` occurs.
fn after<'a>(words: &'a str, leads: &'a [&str]) -> impl Iterator<Item = &'a str> {
    leads
        .iter()
        .flat_map(move |lead| words.match_indices(lead))
        .map(|(at, lead)| &words[at + lead.len()..])
}

fn split_where(text: &str, belongs: impl Fn(char) -> bool) -> (&str, &str) {
    text.split_at(text.find(|c| !belongs(c)).unwrap_or(text.len()))
}

/// The HTTP status that a message names.
pub(super) fn status_in(words: &str) -> Option<u64> {
    status_after(words, &["status ", "status: ", "\"code\":", "\"status\":", "api error: "])
}

/// The HTTP status that follows one of `leads`.
pub(super) fn status_after(words: &str, leads: &[&str]) -> Option<u64> {
    after(words, leads)
        .filter_map(|rest| split_where(rest.trim_start(), |c| c.is_ascii_digit()).0.parse().ok())
        .find(|status| (400..600).contains(status))
}

/// Seconds in words such as `reset after 2h3m4s` or `try again in 2 days 3 hours`.
fn wait_in(words: &str) -> Option<u64> {
    let leads = ["reset after ", "retry after ", "retrying after ", "retry in ", "again in "];
    let wait = after(words, &leads).find_map(leading_duration)?;
    Some(wait.as_secs_f64().ceil() as u64)
}

/// The duration that a sentence starts with: its longest start that reads as one, and that ends
/// with a whole unit. So `3 months` is not taken for `3 m`.
fn leading_duration(text: &str) -> Option<Duration> {
    let is_letter = |c: char| c.is_ascii_alphabetic();
    let ends_a_word = |&end: &usize| {
        text.split_at_checked(end)
            .is_some_and(|(start, rest)| start.ends_with(is_letter) && !rest.starts_with(is_letter))
    };
    let mut ends = (1..=LONGEST_DURATION).rev().filter(ends_a_word);
    ends.find_map(|end| parse_duration(&text[..end]).ok())
}

/// codex's `try again at 3:06 PM.` or `try again at Dec 29th, 2026 9:26 AM.`, read as UTC.
fn clock_in(words: &str, now: u64) -> Option<u64> {
    let text = after(words, &["try again at "]).next()?.split(['.', '\n']).next()?;
    let text =
        ["st,", "nd,", "rd,", "th,"].iter().fold(text.to_owned(), |t, end| t.replace(end, ","));
    // The seconds are cut off, so the limit may last to the end of that minute.
    let end_of_minute = |date: Date, time: Time| {
        let start = Offset::UTC.to_timestamp(date.to_datetime(time)).ok()?;
        u64::try_from(start.as_second() + 60).ok()
    };
    if let Ok(full) = strtime::parse("%b %d, %Y %I:%M %p", &text) {
        return end_of_minute(full.to_date().ok()?, full.to_time().ok()?);
    }
    let today = Offset::UTC.to_datetime(Timestamp::from_second(now.try_into().ok()?).ok()?).date();
    let at = end_of_minute(today, Time::strptime("%I:%M %p", &text).ok()?)?;
    // `now` is the step's start, and midnight may have passed since.
    Some(if at < now { at + 86_400 } else { at })
}

#[cfg(test)]
mod tests {
    use FailureKind::{Login, Other, Overloaded, UsageLimit};

    use super::*;

    /// 2026-12-25 13:06:44 UTC.
    const NOW: u64 = 1_798_204_004;

    #[test]
    fn errors_are_classified_with_their_reset_times() {
        for (message, kind, wait) in [
            ("You’ve hit your usage limit. Pay or try again at 3:06 PM.", UsageLimit, Some(7216)),
            ("You’ve hit your usage limit. Try again at 1:00 AM.", UsageLimit, Some(42_856)),
            ("usage limit. Try again at Dec 29th, 2026 12:26 AM.", UsageLimit, Some(300_016)),
            ("usage limit. Try again in 1 day 2 hours 3 minutes.", UsageLimit, Some(93_780)),
            (
                "You have exhausted your capacity. It will reset after 2h3m4s.",
                UsageLimit,
                Some(7384),
            ),
            ("Quota exceeded for metric x. Please retry in 20.5s.", UsageLimit, Some(21)),
            ("You’ve hit your usage limit. Try again later.", UsageLimit, None),
            ("status 429: try again in 2 hours", UsageLimit, Some(7200)),
            ("Rate limit reached. Please try again in 1.2s.", Overloaded, Some(2)),
            ("last status: 429 Too Many Requests", Overloaded, None),
            ("unexpected status 503: usage limit service is down", Overloaded, None),
            ("unexpected status 400: bad connection header", Other, None),
            ("unexpected status 401 Unauthorized", Login, None),
            (r#"{"code":400,"message":"API key not valid."}"#, Login, None),
            ("the prompt has 401529 tokens", Other, None),
        ] {
            let failure = classify(message.into(), "", None, NOW);
            let expected = (kind, wait.map(|wait| NOW + wait));
            assert_eq!((failure.kind, failure.resets_at), expected, "{message}");
        }
    }
}
