//! Project memory at work: what a prompt asks of it, and what finished work offers to it.

use loope_knowledge::{Advice, Day, Lesson, LessonRefusal, Lessons, Patch};
use serde_json::Value;

use super::port::Sited;
use crate::git::{CommitId, TreeId};
use crate::text::{fenced, one_line};

/// An imported store may hold text of any length, and a prompt shows only this much of it.
const LONGEST_SHOWN: usize = 600;

/// Trouble with the memory never stops the work: the host warns, and goes on without it.
pub trait Memory: Sited {
    /// A block for the prompt of an agent that will work at `site`.
    fn recall(&mut self, site: &Self::Site, wanted: Recall) -> String;

    /// Admits what it can, and returns a sentence for each proposal.
    fn learn(&mut self, learning: &Learning) -> Vec<String>;
}

#[derive(Clone, Copy, Debug)]
pub enum Recall<'a> {
    /// The facts that hold where the step works, those about `topic` first.
    Facts { topic: &'a str, tokens: usize },
    /// The lessons whose error is in this output.
    Fixes(&'a str),
    /// The rules that the change from one tree to another sets off.
    Rules(&'a TreeId, &'a TreeId),
}

/// Work that was accepted, and what its agents proposed to remember.
#[derive(Clone, Debug)]
pub struct Learning<'a> {
    /// The commit that it started from.
    pub base: &'a CommitId,
    pub tree: &'a TreeId,
    /// The trees that were turned down on the way.
    pub rejected: Vec<&'a TreeId>,
    pub facts: Vec<&'a Value>,
    /// The checks that passed, and the agents' commands that were seen to succeed.
    pub succeeded: Vec<&'a str>,
    pub turns: Vec<Proposed<'a>>,
}

/// The lessons that one turn proposed, and what Loope saw of that turn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proposed<'a> {
    pub lessons: &'a [Value],
    /// The output of the checks that failed before it.
    pub failed_before: String,
    /// The output of those that failed after it.
    pub failed_after: String,
    /// The tree that a reviewer had turned down, if this turn resolved a finding against it.
    pub rejected: Option<&'a TreeId>,
}

impl Proposed<'_> {
    /// Adds `advice` to `lessons` if this turn bears it out. A rule must fire on the `mistake`,
    /// and neither on the `accepted` change nor on the `recent` commits.
    pub fn admit(
        &self,
        lessons: &mut Lessons,
        advice: &Advice,
        mistake: Option<&Patch>,
        accepted: &Patch,
        recent: &[Patch],
        today: Day,
    ) -> Result<Lesson, LessonRefusal> {
        match (advice, mistake) {
            (Advice::Error(it), _) if !it.occurs_in(&self.failed_after) => {
                lessons.learn_error(it, &self.failed_before, today)
            }
            (Advice::Rule(it), Some(mistake)) => {
                lessons.learn_rule(it, mistake, accepted, recent, today)
            }
            _ => Err(LessonRefusal::NotFixed),
        }
    }
}

/// One line that says what a lesson is about.
pub fn summary(advice: &Advice) -> String {
    match advice {
        Advice::Error(lesson) => one_line(&lesson.pattern, 120),
        Advice::Rule(rule) => one_line(&rule.rule, 120),
        _ => String::new(),
    }
}

/// A prompt's block for the lessons whose error is back; empty if there are none.
pub fn fixes_block(fired: &[&Lesson]) -> String {
    let entries = fired.iter().filter_map(|lesson| match &lesson.advice {
        Advice::Error(it) => {
            Some(format!("Error: {}\nFix: {}", shown(&it.pattern), shown(&it.fix)))
        }
        _ => None,
    });
    block("This error has been seen before: what fixed it then", entries)
}

/// A reviewer's block for the rules that a diff sets off, each with the file that does.
pub fn rules_block(fired: &[(&Lesson, &str)]) -> String {
    let entries = fired.iter().filter_map(|(lesson, file)| match &lesson.advice {
        Advice::Rule(it) => Some(shown(&format!("{file}: {} ({})", it.rule, it.trigger))),
        _ => None,
    });
    block("The change resembles mistakes found in earlier reviews: see if it repeats them", entries)
}

fn shown(text: &str) -> String {
    one_line(text, LONGEST_SHOWN)
}

fn block(heading: &str, entries: impl Iterator<Item = String>) -> String {
    let text = entries.collect::<Vec<_>>().join("\n");
    if text.is_empty() {
        return text;
    }
    format!("## {heading}\n\n{}", fenced("text", &text))
}
