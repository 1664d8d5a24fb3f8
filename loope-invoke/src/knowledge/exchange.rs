//! Facts and lessons together: removing, exporting and importing them.

use loope_knowledge::{Advice, Fact, Facts, Lesson, Lessons};
use serde_json::{Value, json};

use super::Knowledge;
use super::facts::FACTS;
use super::lessons::LESSONS;
use crate::error::{KnowledgeError, Result};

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

/// A fact or a lesson that was removed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Entry {
    /// A fact.
    Fact(Fact),
    /// A lesson.
    Lesson(Lesson),
}

impl Entry {
    /// Its id.
    pub fn id(&self) -> &str {
        match self {
            Self::Fact(Fact { id, .. }) | Self::Lesson(Lesson { id, .. }) => id,
        }
    }

    /// Its claim, fix or rule.
    pub fn text(&self) -> &str {
        match self {
            Self::Fact(fact) => &fact.claim,
            Self::Lesson(Lesson { advice: Advice::Error(it), .. }) => &it.fix,
            Self::Lesson(Lesson { advice: Advice::Rule(it), .. }) => &it.rule,
            Self::Lesson(lesson) => &lesson.id,
        }
    }
}

impl Knowledge {
    /// Removes the fact or the lesson with this id, and returns whether there was one.
    pub fn remove(&self, id: &str) -> Result<bool> {
        Ok(self.take(id)?.is_some())
    }

    /// The same, but returns what it removed, for [`put_back`](Self::put_back).
    pub fn take(&self, id: &str) -> Result<Option<Entry>> {
        self.repo.refuse_inside_a_step()?;
        let take_lesson = |lessons: &mut Lessons| {
            let found = lessons.all().iter().find(|it| it.id.eq_ignore_ascii_case(id)).cloned();
            found.filter(|_| lessons.remove(id)).map(Entry::Lesson)
        };
        // A wrong id creates no store, and one damaged file does not stand in the way of the other.
        let lesson = self.files.read(LESSONS).map(|mut lessons| take_lesson(&mut lessons));
        if matches!(lesson, Ok(Some(_))) {
            return Ok(self.change_lessons(take_lesson)?.0);
        }
        let take_fact = |facts: &mut Facts| facts.remove(id).map(Entry::Fact);
        match take_fact(&mut self.files.read(FACTS)?) {
            Some(_) => Ok(self.files.update(FACTS, take_fact)?),
            None => Ok(lesson?),
        }
    }

    /// Undoes a [`take`](Self::take).
    pub fn put_back(&self, entry: &Entry) -> Result<()> {
        self.repo.refuse_inside_a_step()?;
        match entry.clone() {
            Entry::Fact(fact) => {
                Ok(self.files.update(FACTS, |all: &mut Facts| all.put_back(fact))?)
            }
            Entry::Lesson(lesson) => self.change_lessons(|all| all.put_back(lesson)).map(drop),
        }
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
        let (facts, lessons) =
            entries(json).map_err(|problem| KnowledgeError::NotAnExport { problem })?;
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
