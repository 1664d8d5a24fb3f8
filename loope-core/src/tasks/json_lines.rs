//! A task on each line, as a JSON object.

use serde_json::{Map, Value};

use super::error::Problem;
use super::task::{Read, Task};
use crate::settings::Layer;

pub(super) type Fields = Map<String, Value>;

/// With keys in lower case, and without those that are `null`.
pub(super) fn plain(fields: Fields) -> Fields {
    let given = fields.into_iter().filter(|(_, value)| !value.is_null());
    given.map(|(key, value)| (key.trim().to_lowercase(), value)).collect()
}

/// The id, or the list of ids, under `key`.
pub(super) fn take_ids(place: &str, fields: &mut Fields, key: &'static str) -> Read<Vec<String>> {
    let id = |value: Value| match value {
        Value::String(id) => Ok(id.trim().to_owned()),
        Value::Number(id) => Ok(id.to_string()),
        _ => Err(Problem::BadValue { key, expected: "text or a number, for each id" }.at(place)),
    };
    match fields.remove(key) {
        Some(Value::Array(ids)) if key != "id" => ids.into_iter().map(id).collect(),
        one => one.into_iter().map(id).collect(),
    }
}

pub(super) fn read(name: &str, text: &str) -> Read<Vec<Task>> {
    let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines.map(|(number, line): (u64, _)| task(format!("{name}, line {number}"), line)).collect()
}

fn task(place: String, line: &str) -> Read<Task> {
    let mut fields = serde_json::from_str(line).map(plain).map_err(|error| {
        let cause = error.to_string().replace("at line 1 column", "at column");
        Problem::bad_json(format!("each line must be one JSON object: {cause}")).at(&place)
    })?;
    let id = take_ids(&place, &mut fields, "id")?.pop();
    let after = take_ids(&place, &mut fields, "after")?;
    let Some(Value::String(requirement)) = fields.remove("requirement") else {
        return Err(Problem::BadValue { key: "requirement", expected: "given, as text" }.at(place));
    };
    match fields.remove("settings") {
        None => {}
        Some(Value::Object(settings)) => fields.extend(settings),
        Some(_) => {
            return Err(Problem::BadValue { key: "settings", expected: "an object" }.at(place));
        }
    }
    let settings = Layer::from_project_table(&place, fields);
    Ok(Task { settings, after, ..Task::new(place, id.as_deref(), &requirement)? })
}
