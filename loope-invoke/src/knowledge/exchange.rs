//! Facts and lessons together: removing, exporting and importing them.

use loope_knowledge::Lessons;
use serde_json::{Value, json};

use super::Knowledge;
use super::lessons::LESSONS;
use crate::error::{Error, Result};

const FORMAT: u64 = 1;

/// What an import did.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Imported {
    /// How many facts were new.
    pub facts: usize,
    /// How many lessons were new.
    pub lessons: usize,
    /// A sentence for each entry that was not kept.
    pub refusals: Vec<String>,
}

impl Knowledge {
    /// Removes the fact or the lesson with this id, and returns whether there was one.
    pub fn remove(&self, id: &str) -> Result<bool> {
        self.repo.refuse_inside_a_step()?;
        // One damaged file does not stand in the way of the other.
        let lessons = self.files.read::<Lessons>(LESSONS);
        if lessons.as_ref().is_ok_and(|lessons| lessons.clone().remove(id)) {
            return Ok(self.change_lessons(|lessons| lessons.remove(id))?.0);
        }
        Ok(self.remove_fact(id)? || lessons.map(|_| false)?)
    }

    /// The whole memory as JSON, for a team to commit and [`import`](Self::import).
    pub fn export(&self) -> Result<Value> {
        // Without hits and dates, the file changes only when what is known does.
        let lessons: Vec<_> = self.lessons()?.iter().map(|lesson| lesson.exported()).collect();
        Ok(json!({ "format": FORMAT, "facts": self.export_facts()?, "lessons": lessons }))
    }

    /// Adds what is new in an export, or in a legacy file of facts or of lessons. File checks must
    /// pass here, and no command is run.
    pub fn import(&self, json: &str) -> Result<Imported> {
        self.repo.refuse_inside_a_step()?;
        let (facts, lessons) = entries(json)
            .map_err(|problem| Error::refused(format!("nothing was imported: {problem}"), ""))?;
        let mut imported = Imported::default();
        if !lessons.is_empty() {
            self.files.read::<Lessons>(LESSONS)?;
        }
        if !facts.is_empty() {
            (imported.facts, imported.refusals) = self.import_facts(&facts.into())?;
        }
        if !lessons.is_empty() {
            self.change_lessons(|stored| {
                for (number, entry) in (1..).zip(&lessons) {
                    match self.refuse_secrets(entry).and_then(|()| stored.import(entry, self.today))
                    {
                        Ok(is_new) => imported.lessons += usize::from(is_new),
                        Err(why) => imported.refusals.push(format!("lesson {number}: {why}")),
                    }
                }
            })?;
        }
        Ok(imported)
    }
}

/// A file's facts and its lessons.
fn entries(json: &str) -> std::result::Result<(Vec<Value>, Vec<Value>), String> {
    let json = json.trim_start_matches('\u{feff}').trim();
    let json = if json.is_empty() { "null" } else { json };
    let list = |value: Option<Value>, name| match value {
        None | Some(Value::Null) => Ok(Vec::new()),
        Some(Value::Array(entries)) => Ok(entries),
        Some(_) => Err(format!("the {name} are not a list")),
    };
    match serde_json::from_str(json).map_err(|error| format!("it is not JSON: {error}"))? {
        Value::Object(mut file) => match file.get("format").and_then(Value::as_u64) {
            Some(format) if format > FORMAT => {
                Err(format!("format {format} is from a newer release"))
            }
            _ if !file.contains_key("facts") && !file.contains_key("lessons") => {
                Err("it has neither `facts` nor `lessons`".into())
            }
            _ => {
                Ok((list(file.remove("facts"), "facts")?, list(file.remove("lessons"), "lessons")?))
            }
        },
        legacy => {
            let entries = list(Some(legacy), "entries")?.into_iter().filter(|it| !it.is_null());
            Ok(entries.partition(|entry| !entry.is_object() || entry.get("claim").is_some()))
        }
    }
}
