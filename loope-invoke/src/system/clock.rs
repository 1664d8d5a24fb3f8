//! The time of day.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::process::Cancel;

pub(crate) fn now_ms() -> u64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    u64::try_from(since.as_millis()).unwrap_or(u64::MAX)
}

/// Waits for a time of day. It looks at the clock now and then, since timers stand still while a
/// laptop sleeps.
pub(crate) fn wait_until(until_ms: u64, cancel: &Cancel) {
    while let Some(left) = until_ms.checked_sub(now_ms()).filter(|&left| left > 0) {
        if cancel.wait(Duration::from_millis(left.min(10_000))) {
            return;
        }
    }
}

/// `YYYY-MM-DD` in the local time zone.
pub(crate) fn day_of(ms: u64) -> String {
    let instant = jiff::Timestamp::from_millisecond(ms.try_into().unwrap_or(i64::MAX));
    instant.unwrap_or_default().to_zoned(jiff::tz::TimeZone::system()).date().to_string()
}
