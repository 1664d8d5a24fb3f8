//! Reads one value, whether it came typed from a file or as text from a flag or variable.

use std::ops::RangeInclusive;
use std::time::Duration;

use serde_json::Value;

use crate::agent::AgentRef;
use crate::text;

/// A setting that cannot be used, and where it came from.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {problem}")]
#[non_exhaustive]
pub struct SettingsError {
    /// The flag, the variable, or the file and key.
    pub place: String,
    /// What is wrong.
    pub problem: String,
    /// The same, for a program that has advice for some causes.
    pub cause: SettingsCause,
}

/// Why a setting cannot be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SettingsCause {
    /// The key is unknown or not allowed there, or its value or file cannot be read.
    Invalid,
    /// `in_place` is set, and the user has not chosen to go without the sandbox.
    ConfinedInPlace,
    /// A loop's template measures a score, and `score_cmd` is not set.
    NoScoreCommand,
}

impl SettingsError {
    /// The error for a `problem` with the setting at `place`.
    pub fn new(place: impl Into<String>, problem: impl Into<String>) -> Self {
        Self { place: place.into(), problem: problem.into(), cause: SettingsCause::Invalid }
    }

    pub(crate) fn caused_by(self, cause: SettingsCause) -> Self {
        Self { cause, ..self }
    }
}

/// What is wrong with a value, worded to follow its source and key.
pub(crate) type Read<T> = Result<T, String>;

pub(crate) fn expected<T>(wanted: &str, found: &Value) -> Read<T> {
    Err(format!("expected {wanted}, found {}", text::one_line(&found.to_string(), 80)))
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_lowercase()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

pub(crate) fn string(value: &Value) -> Read<String> {
    match value.as_str() {
        Some(text) if !text.trim().is_empty() && !text.contains('\0') => Ok(text.into()),
        _ => expected("some text", value),
    }
}

/// A path that means the same from every folder.
pub(crate) fn whole_path(value: &Value) -> Read<String> {
    match string(value)? {
        path if path.starts_with('/') || path.starts_with("~/") => Ok(path),
        _ => expected("a path that starts with / or ~/", value),
    }
}

pub(crate) fn boolean(value: &Value) -> Read<bool> {
    match scalar(value).as_deref() {
        Some("true" | "1" | "yes" | "on") => Ok(true),
        Some("false" | "0" | "no" | "off") => Ok(false),
        _ => expected("true or false", value),
    }
}

pub(crate) fn whole<T: TryFrom<u64>>(value: &Value, least: u64) -> Read<T> {
    let number = scalar(value).and_then(|text| text.replace('_', "").parse::<u64>().ok());
    match number.filter(|&number| number >= least).map(T::try_from) {
        Some(Ok(number)) => Ok(number),
        _ => expected(&format!("a whole number from {least} up"), value),
    }
}

pub(crate) fn whole_within(value: &Value, range: RangeInclusive<u32>) -> Read<u32> {
    match whole(value, 0) {
        Ok(number) if range.contains(&number) => Ok(number),
        _ => expected(&format!("a whole number from {} to {}", range.start(), range.end()), value),
    }
}

pub(crate) fn dollars(value: &Value) -> Read<f64> {
    match scalar(value).and_then(|text| text.trim_start_matches('$').parse::<f64>().ok()) {
        Some(amount) if amount.is_finite() && amount >= 0.0 => Ok(amount),
        _ => expected("an amount of US dollars, such as 2.50", value),
    }
}

pub(crate) fn duration(value: &Value) -> Read<Duration> {
    match scalar(value).map(|text| text::parse_duration(&text)) {
        Some(Ok(duration)) => Ok(duration),
        _ => expected("seconds or a duration such as 10m", value),
    }
}

pub(crate) fn agent(value: &Value) -> Read<AgentRef> {
    string(value)?.trim().parse().map_err(|error| format!("{error}"))
}

/// A list, or one value on its own.
pub(crate) fn list<T>(value: &Value, read: impl Fn(&Value) -> Read<T>) -> Read<Vec<T>> {
    match value {
        Value::Array(items) => items.iter().map(read).collect(),
        one => Ok(vec![read(one)?]),
    }
}

/// Calls `entry` with each key of a table, and puts the key in front of its error.
pub(crate) fn entries(value: &Value, mut entry: impl FnMut(&str, &Value) -> Read<()>) -> Read<()> {
    let Some(table) = value.as_object() else { return expected("a table", value) };
    table.iter().try_for_each(|(key, value)| entry(key, value).map_err(|e| format!("{key}: {e}")))
}

/// Like [`entries`], for a table whose keys must be among `known`.
pub(crate) fn fields(
    value: &Value,
    known: &[&str],
    mut field: impl FnMut(&str, &Value) -> Read<()>,
) -> Read<()> {
    entries(value, |key, value| match normal_key(key) {
        key if known.contains(&key.as_str()) => field(&key, value),
        key => Err(unknown(&key, known)),
    })
}

pub(crate) fn normal_key(key: &str) -> String {
    key.trim().to_lowercase().replace('-', "_")
}

pub(crate) fn unknown(name: &str, known: &[&str]) -> String {
    match text::nearest(name, known.iter().copied()) {
        Some(nearest) => format!("unknown name; did you mean `{nearest}`?"),
        None => format!("unknown name; the known ones are {}", known.join(", ")),
    }
}

/// The ways in which a value goes into a setting's field.
pub(crate) mod put {
    use super::{Read, Value, scalar, string};

    type Reader<T> = fn(&Value) -> Read<T>;

    pub(crate) fn plain<T>(field: &mut T, value: &Value, read: Reader<T>) -> Read<()> {
        read(value).map(|read| *field = read)
    }

    pub(crate) fn some<T>(field: &mut Option<T>, value: &Value, read: Reader<T>) -> Read<()> {
        read(value).map(|read| *field = Some(read))
    }

    /// `off` is `None`.
    pub(crate) fn or_off<T>(field: &mut Option<T>, value: &Value, read: Reader<T>) -> Read<()> {
        *field = match scalar(value).as_deref() {
            Some("off" | "none" | "false") => None,
            _ => Some(read(value)?),
        };
        Ok(())
    }

    pub(crate) fn list<T>(field: &mut Vec<T>, value: &Value, read: Reader<T>) -> Read<()> {
        super::list(value, read).map(|items| *field = items)
    }

    /// A list whose items may also be separated by commas.
    pub(crate) fn comma_list<T>(field: &mut Vec<T>, value: &Value, read: Reader<T>) -> Read<()> {
        let texts = super::list(value, string)?;
        let items = texts.iter().flat_map(|text| text.split(',')).map(str::trim);
        list(field, &items.filter(|item| !item.is_empty()).collect(), read)
    }

    /// A table, which adds to what weaker sources have set.
    pub(crate) fn merge<T>(
        field: &mut T,
        value: &Value,
        read: fn(&mut T, &Value) -> Read<()>,
    ) -> Read<()> {
        read(field, value)
    }
}
