//! What the stored files have in common.

use serde_json::Value;

pub(crate) const FORMAT: u64 = 1;

/// A collection that is kept as a JSON file.
pub trait Stored: Default + Clone + PartialEq {
    /// Reads today's format and every older one. Empty text and `null` hold nothing.
    fn parse(json: &str) -> Result<Self, FormatError>;

    /// Today's format.
    fn to_json(&self) -> String;
}

/// Why a file cannot be read. It should be left as it is.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// It is not in any known format.
    #[error("{0}")]
    Malformed(String),
    /// A newer release wrote it.
    #[error("format {0} is from a newer release")]
    Newer(u64),
}

/// The entries of a file that is `{"format": 1, "<key>": [...]}`, or a bare array, or nothing.
pub(crate) fn entries(json: &str, key: &str) -> Result<Vec<Value>, FormatError> {
    let json = json.trim_start_matches('\u{feff}').trim();
    let malformed = |problem: String| Err(FormatError::Malformed(problem));
    let list = match serde_json::from_str(if json.is_empty() { "null" } else { json }) {
        Err(error) => return malformed(error.to_string()),
        Ok(Value::Object(mut file)) => {
            match (file.get("format").map(Value::as_u64), file.remove(key)) {
                (Some(Some(format)), _) if format > FORMAT => {
                    return Err(FormatError::Newer(format));
                }
                (Some(None), _) => return malformed("`format` is not a whole number".into()),
                (_, Some(list)) => list,
                (_, None) => return malformed(format!("it has no `{key}`")),
            }
        }
        Ok(list) => list,
    };
    match list {
        Value::Null => Ok(Vec::new()),
        Value::Array(entries) => Ok(entries),
        _ => malformed(format!("the {key} are not a list")),
    }
}
