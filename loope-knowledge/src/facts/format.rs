//! `facts.json`, and the legacy arrays that came before it.

use std::collections::HashSet;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{Fact, Facts, new_id};
use crate::stored::{FORMAT, FormatError, Stored, entries};

impl Stored for Facts {
    fn parse(json: &str) -> Result<Self, FormatError> {
        let (mut facts, mut ids) = (Vec::new(), HashSet::new());
        for (number, entry) in (1..).zip(entries(json, "facts")?) {
            let mut other = match entry {
                Value::Null => continue,
                Value::Object(fields) => fields,
                claim => Map::from_iter([("claim".into(), claim)]),
            };
            let claim: String = take(&mut other, "claim").ok_or_else(|| {
                FormatError::Malformed(format!(
                    "entry {number} is neither a string nor has a `claim`"
                ))
            })?;
            let id = other.remove("id").and_then(|id| id.as_str().map(String::from));
            let id = id.filter(|id| !id.is_empty() && !ids.contains(id));
            let id = id.unwrap_or_else(|| new_id(&claim, |id| ids.contains(id)));
            ids.insert(id.clone());
            let (check, derived) = (take(&mut other, "check"), take(&mut other, "derived"));
            let pending = other.remove("pending") == Some(Value::Bool(true));
            facts.push(Fact { id, claim, check, derived, pending, other });
        }
        Ok(Self(facts))
    }

    fn to_json(&self) -> String {
        format!("{:#}\n", json!({ "format": FORMAT, "facts": self.0 }))
    }
}

/// Takes a field out if it can be read. One that cannot stays, and is written back as it was.
fn take<T: DeserializeOwned>(fields: &mut Map<String, Value>, key: &str) -> Option<T> {
    let value = T::deserialize(fields.get(key)?).ok()?;
    fields.remove(key);
    Some(value)
}
