//! The time of day.

use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use crate::process::Cancel;

pub(crate) fn now_ms() -> u64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    u64::try_from(since.as_millis()).unwrap_or(u64::MAX)
}

/// Waits for a time of day. It looks at the clock now and then, since timers stand still while a
/// laptop sleeps. A clock that is set back does not make it wait longer.
pub(crate) fn wait_until(until_ms: u64, cancel: &Cancel) {
    wait_by(&now_ms, until_ms, cancel);
}

fn wait_by(clock: &dyn Fn() -> u64, until_ms: u64, cancel: &Cancel) {
    let by_the_clock = || Duration::from_millis(until_ms.saturating_sub(clock()));
    let began = Instant::now();
    let whole = by_the_clock();
    loop {
        let left = by_the_clock().min(whole.saturating_sub(began.elapsed()));
        if left.is_zero() || cancel.wait(left.min(Duration::from_secs(10))) {
            return;
        }
    }
}

/// `YYYY-MM-DD` in the local time zone.
pub(crate) fn day_of(ms: u64) -> String {
    let instant = jiff::Timestamp::from_millisecond(ms.try_into().unwrap_or(i64::MAX));
    instant.unwrap_or_default().to_zoned(jiff::tz::TimeZone::system()).date().to_string()
}

#[test]
fn a_wait_ends_although_the_clock_never_gets_there() {
    let looks = std::cell::Cell::new(0);
    let set_back = || {
        assert!(looks.get() < 100, "it goes on waiting");
        1_000 - looks.replace(looks.get() + 1)
    };
    wait_by(&set_back, 1_002, &Cancel::new());
}
