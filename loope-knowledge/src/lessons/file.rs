//! `lessons.json`, in its present form and in the legacy one.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::errors::first_token;
use super::{Advice, ErrorLesson, Lesson, LessonRefusal, Lessons};
use crate::Day;
use crate::stored::{FORMAT, FormatError, Stored, entries};

impl Stored for Lessons {
    fn parse(json: &str) -> Result<Self, FormatError> {
        let read = |(number, entry): (usize, Value)| {
            Lesson::read(&entry)
                .map_err(|why| FormatError::Malformed(format!("lesson {number}: {why}")))
        };
        let entries = (1..).zip(entries(json, "lessons")?).filter(|(_, entry)| !entry.is_null());
        Ok(Self { lessons: entries.map(read).collect::<Result<_, _>>()? })
    }

    fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Document<'a> {
            format: u64,
            lessons: &'a [Lesson],
        }
        let document = Document { format: FORMAT, lessons: &self.lessons };
        serde_json::to_string_pretty(&document).unwrap_or_default() + "\n"
    }
}

impl Advice {
    /// Reads a lesson of either kind as an agent proposes it.
    #[doc(hidden)]
    pub fn from_json(value: &Value) -> Result<Self, LessonRefusal> {
        Self::deserialize(value).map_err(|_| {
            LessonRefusal::Malformed(
                "it needs a `pattern` and a `fix`, or a `rule` and a known `trigger`".into(),
            )
        })
    }
}

#[derive(Deserialize)]
struct History {
    #[serde(default)]
    hits: u64,
    used: Option<Day>,
    #[serde(default)]
    false_alarms: u32,
    legacy: Option<Map<String, Value>>,
}

impl Lesson {
    /// What [`Lessons::import`] needs: the lesson without its history in this project.
    pub fn exported(&self) -> Value {
        let mut entry = serde_json::to_value(&self.advice).unwrap_or_default();
        if let (Some(fields), Some(legacy)) = (entry.as_object_mut(), &self.legacy) {
            fields.insert("legacy".into(), legacy.clone().into());
        }
        entry
    }

    pub(super) fn read(entry: &Value) -> Result<Self, LessonRefusal> {
        if let Some(fields) = entry.as_object().filter(|it| it.contains_key("error_pattern")) {
            return Ok(Self::from_legacy(fields.clone()));
        }
        let lesson = Self::new(Advice::from_json(entry)?);
        let History { hits, used, false_alarms, legacy } = History::deserialize(entry)
            .map_err(|error| LessonRefusal::Malformed(error.to_string()))?;
        Ok(Self { hits, used, false_alarms, legacy, ..lesson })
    }

    /// Whatever finds no place in the lesson stays in `legacy`. That includes the old dates, so
    /// that a lesson starts to age when it is migrated, and is not lost by it.
    fn from_legacy(mut fields: Map<String, Value>) -> Self {
        let mut take = |key: &str| {
            let text = fields.get(key)?.as_str()?.to_owned();
            fields.remove(key).map(|_| text)
        };
        let (pattern, fix) = (take("error_pattern"), take("proven_fix"));
        let tool = take("domain").filter(|tool| !tool.is_empty());
        let context = fields.get("context").and_then(Value::as_str);
        let action = tool.as_deref().zip(context).and_then(|(tool, context)| action(tool, context));
        let hits = fields.get("hits").and_then(count);
        if hits.is_some() {
            fields.remove("hits");
        }
        let (pattern, fix) = (pattern.unwrap_or_default(), fix.unwrap_or_default());
        let lesson = Self::new(Advice::Error(ErrorLesson { tool, action, pattern, fix }));
        Self { hits: hits.unwrap_or(0), legacy: Some(fields), ..lesson }
    }
}

/// Legacy files also have counts such as `"3"` and `3.0`.
fn count(value: &Value) -> Option<u64> {
    let number = || value.as_f64().or_else(|| value.as_str()?.trim().parse().ok());
    value
        .as_u64()
        .or_else(|| number().filter(|it| *it >= 0.0 && it.fract() == 0.0).map(|it| it as u64))
}

/// The first token after `tool:`. The rest of a context is prose.
fn action(tool: &str, context: &str) -> Option<String> {
    let (label, context) = (format!("{}:", tool.trim().to_lowercase()), context.to_lowercase());
    let starts_a_word = |at: &usize| !context[..*at].ends_with(char::is_alphanumeric);
    let at = context.match_indices(&label).map(|(at, _)| at).find(starts_a_word)?;
    first_token(Some(&context[at + label.len()..]))
}
