//! Durations and sizes as people write and read them.

use std::time::Duration;

use jiff::SpanRelativeTo;
use jiff::fmt::friendly::SpanParser;

use super::one_line;

const DAY: f64 = 86_400.0;
/// Short enough that adding it to any clock reading cannot overflow.
const LONGEST_SECONDS: f64 = 100.0 * 365.0 * DAY;

/// Why text is not a duration. Each variant holds the text, made printable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DurationError {
    /// It is not numbers with units.
    #[error("`{0}` is not a duration; give seconds, or a form like 90s, 10m, 1h30m or 7d")]
    Unreadable(String),
    /// It is below zero.
    #[error("`{0}` is negative; a duration is 0 or more")]
    Negative(String),
    /// It is beyond any use.
    #[error("`{0}` is too long; a duration is at most 100 years")]
    TooLong(String),
}

/// Reads seconds (`600`, `1.5`) or numbers with units (`500ms`, `10m`, `1h 30m`, `7 days`).
pub fn parse_duration(text: &str) -> Result<Duration, DurationError> {
    let shown = || one_line(text, 60);
    let lower = text.trim().to_ascii_lowercase();
    match seconds(&lower) {
        None => Err(DurationError::Unreadable(shown())),
        Some(total) if total < 0.0 => Err(DurationError::Negative(shown())),
        Some(total) if total > LONGEST_SECONDS => Err(DurationError::TooLong(shown())),
        // Zero turns a limit off, so nothing else may round to it.
        Some(total) if total > 0.0 => Ok(Duration::from_secs_f64(total.max(1e-9))),
        Some(_) => Ok(Duration::ZERO),
    }
}

fn seconds(text: &str) -> Option<f64> {
    let is_bare_number = text.chars().all(|c| c.is_ascii_digit() || c == '.' || c == '-');
    if is_bare_number {
        return text.parse().ok();
    }
    let span = SpanParser::new().parse_span(text).ok()?;
    let duration = span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    Some(duration.as_secs_f64())
}

/// A duration in its two largest units: `0.4s`, `12s`, `3m 05s`, `2h 10m`, `3d 4h`.
pub fn duration_text(duration: Duration) -> String {
    match (duration.as_secs(), duration.subsec_millis() / 100) {
        (s @ ..10, tenths @ 1..) => format!("{s}.{tenths}s"),
        (s @ ..60, _) => format!("{s}s"),
        (s @ ..3_600, _) => format!("{}m {:02}s", s / 60, s % 60),
        (s @ ..86_400, _) => format!("{}h {:02}m", s / 3_600, s / 60 % 60),
        (s, _) => format!("{}d {}h", s / 86_400, s / 3_600 % 24),
    }
}

/// A size in binary units: `512 B`, `1.5 KiB`, `4 MiB`.
pub fn bytes_text(bytes: u64) -> String {
    let mut size = bytes as f64;
    let mut unit = "B";
    for larger in ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"] {
        if size >= 1023.95 {
            size /= 1024.0;
            unit = larger;
        }
    }
    format!("{} {unit}", (size * 10.0).round() / 10.0)
}
