use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A calendar date, written `YYYY-MM-DD`. The crate has no clock, so callers pass today's.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(try_from = "String", into = "String")]
pub struct Day(jiff::civil::Date);

/// Text that is not a date.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a date such as 2026-01-31")]
pub struct DayError(String);

impl Day {
    /// How many days this is after `earlier`.
    pub fn days_since(self, earlier: Self) -> i64 {
        self.0.duration_since(earlier.0).as_hours() / 24
    }
}

impl FromStr for Day {
    type Err = DayError;

    /// A time of day after the date is dropped.
    fn from_str(text: &str) -> Result<Self, DayError> {
        let date = text.trim().split(['T', 't', ' ']).next().unwrap_or_default();
        date.parse().map(Self).map_err(|_| DayError(text.chars().take(40).collect()))
    }
}

impl fmt::Display for Day {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl TryFrom<String> for Day {
    type Error = DayError;

    fn try_from(text: String) -> Result<Self, DayError> {
        text.parse()
    }
}

impl From<Day> for String {
    fn from(day: Day) -> Self {
        day.to_string()
    }
}
