use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};
use loope_invoke::text::duration_text;

pub(crate) fn now_ms() -> u64 {
    u64::try_from(Timestamp::now().as_millisecond()).unwrap_or(0)
}

pub(crate) fn span(ms: u64) -> String {
    duration_text(Duration::from_millis(ms))
}

/// The time left, in whole seconds.
pub(crate) fn until(at_ms: u64) -> String {
    duration_text(Duration::from_secs(at_ms.saturating_sub(now_ms()).div_ceil(1_000)))
}

/// The local time of day, with the date unless it is today's.
pub(crate) fn clock(at_ms: u64) -> String {
    let at = local(at_ms);
    let form = if at.date() == Zoned::now().date() { "%H:%M:%S" } else { "%b %-d %H:%M" };
    at.strftime(form).to_string()
}

pub(crate) fn date(at_ms: u64) -> String {
    local(at_ms).strftime("%b %d %H:%M").to_string()
}

fn local(at_ms: u64) -> Zoned {
    let at = i64::try_from(at_ms).ok().and_then(|ms| Timestamp::from_millisecond(ms).ok());
    at.unwrap_or(Timestamp::MAX).to_zoned(TimeZone::system())
}
