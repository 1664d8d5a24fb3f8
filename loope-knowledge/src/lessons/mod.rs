//! Lessons cost nothing until they fire: on an error that is back, or on a diff that repeats a
//! mistake.

mod errors;
mod file;
mod patch;
mod refusal;
mod rules;
mod search;
mod signature;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::errors::ErrorLesson;
pub use self::patch::Patch;
pub use self::refusal::LessonRefusal;
use self::refusal::{MOST_LESSONS, checked_line};
pub use self::rules::{Rule, Trigger};
use self::signature::signature;
use crate::Day;
use crate::text::short_id;

const MOST_AT_ONCE: usize = 3;
const DAYS_UNUSED: i64 = 180;
const MOST_FALSE_ALARMS: u32 = 3;

/// What a lesson says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Advice {
    /// The fix for an error.
    Error(ErrorLesson),
    /// A rule about diffs.
    Rule(Rule),
}

/// A stored lesson.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Lesson {
    /// Follows from what it says.
    pub id: String,
    /// What it says.
    #[serde(flatten)]
    pub advice: Advice,
    /// How often it has fired.
    pub hits: u64,
    /// When it was last learned or fired; `None` until a legacy store is first written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub used: Option<Day>,
    /// How often a rule has fired on accepted work since it last caught a mistake.
    #[serde(skip_serializing_if = "is_zero")]
    pub false_alarms: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    legacy: Option<Map<String, Value>>,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

impl Lesson {
    fn new(advice: Advice) -> Self {
        let id = short_id('l', &serde_json::to_string(&advice).unwrap_or_default());
        Self { id, advice, hits: 0, used: None, false_alarms: 0, legacy: None }
    }
}

/// A project's lessons, oldest first.
///
/// ```
/// use loope_knowledge::{ErrorLesson, Lessons};
///
/// let mut lessons = Lessons::default();
/// let seen = "/app/db.rs:41:9: pool exhausted after 30s";
/// lessons.learn_error(&ErrorLesson::new(seen, "Start the database"), seen, "2025-01-31".parse()?)?;
/// assert_eq!(lessons.matching("/ci/db.rs:7:2: pool exhausted after 2.5s", None, None).len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lessons {
    lessons: Vec<Lesson>,
}

impl Lessons {
    /// Every lesson.
    pub fn all(&self) -> &[Lesson] {
        &self.lessons
    }

    /// Stores a lesson that fires on `evidence`. It replaces one about the same error.
    pub fn learn_error(
        &mut self,
        lesson: &ErrorLesson,
        evidence: &str,
        today: Day,
    ) -> Result<Lesson, LessonRefusal> {
        let lesson = lesson.checked()?;
        if !lesson.occurs_in(evidence) {
            return Err(LessonRefusal::NotInEvidence);
        }
        Ok(self.store(Advice::Error(lesson), today))
    }

    /// Stores a rule that fires on the `rejected` change, not on the `accepted` one, and on at most
    /// about a tenth of the `recent` commits. It replaces one with the same trigger.
    pub fn learn_rule(
        &mut self,
        rule: &Rule,
        rejected: &Patch,
        accepted: &Patch,
        recent: &[Patch],
        today: Day,
    ) -> Result<Lesson, LessonRefusal> {
        let rule = rule.checked()?;
        rule.fires_on(rejected).ok_or(LessonRefusal::QuietOnRejected)?;
        if rule.fires_on(accepted).is_some() {
            return Err(LessonRefusal::FiresOnAccepted);
        }
        let fired = recent.iter().filter_map(|commit| rule.fires_on(commit)).count();
        if fired > (recent.len() + 5) / 10 {
            return Err(LessonRefusal::Noisy { fired, commits: recent.len() });
        }
        Ok(self.store(Advice::Rule(rule), today))
    }

    fn store(&mut self, advice: Advice, today: Day) -> Lesson {
        let same = self.lessons.iter().position(|old| match (&old.advice, &advice) {
            (Advice::Error(old), Advice::Error(new)) => old.is_about_the_same_error(new),
            (Advice::Rule(old), Advice::Rule(new)) => old.trigger == new.trigger,
            _ => false,
        });
        let hits = same.map_or(0, |at| self.lessons.remove(at).hits);
        if same.is_none() && self.lessons.len() >= MOST_LESSONS {
            let worth = |&at: &usize| (self.lessons[at].used, self.lessons[at].hits);
            self.lessons.remove((0..self.lessons.len()).min_by_key(worth).unwrap_or(0));
        }
        let lesson = Lesson { hits, used: Some(today), ..Lesson::new(advice) };
        self.lessons.push(lesson.clone());
        lesson
    }

    /// Adds an entry of an export or of a legacy file. Its evidence is gone, so only its form is
    /// checked. Returns whether it is new.
    pub fn import(&mut self, entry: &Value, today: Day) -> Result<bool, LessonRefusal> {
        let Lesson { advice, hits, legacy, .. } = Lesson::read(entry)?;
        let checked = match &advice {
            Advice::Error(lesson) => Advice::Error(lesson.checked()?),
            Advice::Rule(rule) => Advice::Rule(rule.checked()?),
        };
        if self.lessons.iter().any(|old| old.advice == checked || old.advice == advice) {
            return Ok(false);
        }
        if self.lessons.len() >= MOST_LESSONS {
            return Err(LessonRefusal::Full);
        }
        self.lessons.push(Lesson { hits, legacy, used: Some(today), ..Lesson::new(checked) });
        Ok(true)
    }

    /// Adds a lesson that was removed, unless it has been learned again since.
    pub fn put_back(&mut self, lesson: Lesson) {
        if self.lessons.iter().all(|other| other.id != lesson.id) {
            self.lessons.push(lesson);
        }
    }

    /// Returns whether there was such a lesson.
    pub fn remove(&mut self, id: &str) -> bool {
        self.lessons.extract_if(.., |lesson| lesson.id.eq_ignore_ascii_case(id)).count() > 0
    }

    /// The lessons whose error is in `output`: at most three, the longest pattern first. A `tool`
    /// or an `action` rules out the lessons that name another.
    pub fn matching(&self, output: &str, tool: Option<&str>, action: Option<&str>) -> Vec<&Lesson> {
        let (candidates, patterns): (Vec<_>, Vec<_>) = (self.lessons.iter())
            .filter_map(|lesson| match &lesson.advice {
                Advice::Error(error) if error.applies_to(tool, action) && !error.fix.is_empty() => {
                    Some((lesson, signature(&error.pattern)))
                }
                _ => None,
            })
            .unzip();
        if candidates.is_empty() {
            return Vec::new();
        }
        let mut fired = vec![false; candidates.len()];
        search::each_occurrence(&patterns, &signature(output), |at, is_whole| {
            // A legacy pattern is a plain substring, which may end in the middle of a word.
            fired[at] |= is_whole || candidates[at].legacy.is_some();
        });
        let mut fired: Vec<_> = (0..fired.len()).filter(|&at| fired[at]).collect();
        fired.sort_by_key(|&at| Reverse((patterns[at].len(), candidates[at].hits, at)));
        // A legacy store is kept whole, generic patterns included.
        let distinctive = fired.into_iter().filter(|&at| !errors::is_generic(&patterns[at]));
        distinctive.take(MOST_AT_ONCE).map(|at| candidates[at]).collect()
    }

    /// The rules that `patch` sets off, each with the file that does: at most three, newest first.
    pub fn set_off_by<'a>(&'a self, patch: &'a Patch) -> Vec<(&'a Lesson, &'a str)> {
        let fired = self.lessons.iter().rev().filter_map(|lesson| match &lesson.advice {
            Advice::Rule(rule) => Some((lesson, rule.fires_on(patch)?)),
            Advice::Error(_) => None,
        });
        fired.take(MOST_AT_ONCE).collect()
    }

    /// Counts a hit for a lesson that was shown, which keeps it from ageing out.
    pub fn mark_used(&mut self, id: &str, today: Day) {
        for lesson in self.lessons.iter_mut().filter(|lesson| lesson.id == id) {
            (lesson.hits, lesson.used) = (lesson.hits.saturating_add(1), Some(today));
        }
    }

    /// Holds the rules against finished work, and removes and returns those that have now fired on
    /// three accepted changes without catching a mistake in between.
    pub fn retire_rules(&mut self, rejected: &[Patch], accepted: &Patch) -> Vec<Lesson> {
        for lesson in &mut self.lessons {
            let Advice::Rule(rule) = &lesson.advice else { continue };
            if rule.fires_on(accepted).is_some() {
                lesson.false_alarms = lesson.false_alarms.saturating_add(1);
            } else if rejected.iter().any(|patch| rule.fires_on(patch).is_some()) {
                lesson.false_alarms = 0;
            }
        }
        self.lessons.extract_if(.., |lesson| lesson.false_alarms >= MOST_FALSE_ALARMS).collect()
    }

    /// Removes and returns the lessons that have gone unused for 180 days. Those without a date
    /// start to age today.
    pub fn age_out(&mut self, today: Day) -> Vec<Lesson> {
        let is_stale =
            |lesson: &mut Lesson| today.days_since(*lesson.used.get_or_insert(today)) > DAYS_UNUSED;
        self.lessons.extract_if(.., is_stale).collect()
    }
}
