//! A CLI's JSON configuration. It may have comments, and the order of its keys may matter.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Config {
    Table(IndexMap<String, Config>),
    Other(Value),
}

impl Config {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        json5::from_str(text).map_err(|error| error.to_string())
    }

    pub(super) fn table<K: Into<String>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Table(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = (&str, &Self)> {
        let table = if let Self::Table(table) = self { Some(table) } else { None };
        table.into_iter().flatten().map(|(key, value)| (key.as_str(), value))
    }

    pub(super) fn get(&self, key: &str) -> Option<&Self> {
        self.entries().find(|(own, _)| *own == key).map(|(_, value)| value)
    }

    pub(super) fn value(&self) -> &Value {
        if let Self::Other(value) = self { value } else { &Value::Null }
    }

    /// This, with `more` after it and over it. One action for all stays, as the pattern `*`.
    pub(super) fn with(self, more: Self) -> Self {
        let Self::Table(more) = more else { return more };
        let mut table = match self {
            Self::Table(table) => table,
            all => IndexMap::from([("*".into(), all)]),
        };
        for (key, value) in more {
            let value = match table.shift_remove(&key) {
                Some(earlier) => earlier.with(value),
                None => value,
            };
            table.insert(key, value);
        }
        Self::Table(table)
    }
}

impl From<&str> for Config {
    fn from(text: &str) -> Self {
        Self::Other(text.into())
    }
}
