//! The settings in JSON, TOML and YAML.

use saphyr_parser::{Event, Parser};
use serde_json::Value;

/// A value, and the key that it is under.
pub(super) struct Setting {
    /// The key above that, as `secrets` in `secrets: {stripe: …}`. It may be empty.
    pub section: String,
    pub name: String,
    pub value: String,
}

impl Setting {
    pub(super) fn new(name: &str, value: &str) -> Self {
        Self { section: String::new(), name: name.into(), value: value.into() }
    }
}

/// `None` if `text` is not JSON, with or without comments.
pub(super) fn json(text: &str) -> Option<Vec<Setting>> {
    let strict = serde_json::from_str(text).ok();
    settings_of(&strict.or_else(|| is_shallow(text).then(|| json5::from_str(text).ok())?)?)
}

/// The parser for JSON with comments recurses without a limit.
fn is_shallow(text: &str) -> bool {
    text.matches(['[', '{']).count() <= 256
}

pub(super) fn toml(text: &str) -> Option<Vec<Setting>> {
    settings_of(&toml::from_str(text).ok()?)
}

fn settings_of(document: &Value) -> Option<Vec<Setting>> {
    if !document.is_object() && !document.is_array() {
        return None;
    }
    let mut settings = Vec::new();
    let mut rest = vec![("", "", document)];
    while let Some((section, name, value)) = rest.pop() {
        match value {
            Value::String(value) => {
                settings.push(Setting { section: section.into(), ..Setting::new(name, value) });
            }
            Value::Number(number) => {
                let setting = Setting::new(name, &number.to_string());
                settings.push(Setting { section: section.into(), ..setting });
            }
            Value::Array(items) => rest.extend(items.iter().map(|item| (section, name, item))),
            Value::Object(table) => {
                let label = table.get("name").or(table.get("key")).and_then(Value::as_str);
                for (key, value) in table {
                    let key = if key == "value" { label.unwrap_or(name) } else { key };
                    rest.push((name, key, value));
                }
            }
            _ => {}
        }
    }
    Some(settings)
}

/// A mapping or a sequence that has begun.
#[derive(Default)]
struct Open {
    section: String,
    /// The key that it is under.
    name: String,
    is_a_mapping: bool,
    /// The key whose value comes next.
    key: Option<String>,
    /// The value of its key `name`, as in Kubernetes's `{name: DB_PASSWORD, value: …}`.
    label: Option<String>,
}

impl Open {
    /// The section and the name of the value that comes next in it.
    fn next_names(&mut self) -> (String, String) {
        let name = match self.key.take() {
            None => return (self.section.clone(), self.name.clone()),
            Some(key) if key == "value" => self.label.clone().unwrap_or(self.name.clone()),
            Some(key) => key,
        };
        (self.name.clone(), name)
    }
}

/// It reads the parser's events, so that an alias is not expanded.
pub(super) fn yaml(text: &str) -> Option<Vec<Setting>> {
    let mut settings = Vec::new();
    let mut open = vec![Open::default()];
    for event in Parser::new_from_str(text) {
        let (event, _) = event.ok()?;
        let inner = open.last_mut()?;
        let is_a_key = inner.is_a_mapping && inner.key.is_none();
        match event {
            Event::Scalar(key, ..) if is_a_key => inner.key = Some(key.into()),
            Event::Alias(_) if is_a_key => inner.key = Some(String::new()),
            Event::Alias(_) => inner.key = None,
            Event::Scalar(value, _, _, tag) => {
                if matches!(inner.key.as_deref(), Some("name" | "key")) {
                    inner.label = Some(value.to_string());
                }
                let (section, name) = inner.next_names();
                // `!secret db_password` names a value that is kept elsewhere.
                if tag.is_none_or(|tag| tag.handle != "!") {
                    settings.push(Setting { section, name, value: value.into() });
                }
            }
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                let (section, name) = inner.next_names();
                let is_a_mapping = matches!(event, Event::MappingStart(..));
                open.push(Open { section, name, is_a_mapping, ..Open::default() });
            }
            Event::MappingEnd | Event::SequenceEnd => drop(open.pop()),
            _ => {}
        }
    }
    Some(settings)
}
