//! Lessons in runs: the evidence for those that agents propose, and how those that fire are shown.

use loope_knowledge::{Advice, Lesson};
use serde_json::Value;

use crate::prompt::failing_output;
use crate::record::FindingState;
use crate::run::{State, Step};
use crate::text::{fenced, one_line};

/// A legacy store may hold text of any length.
const LONGEST_SHOWN: usize = 600;

/// What one turn proposed, and what Loope saw of that turn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Proposed<'a> {
    pub lessons: &'a [Value],
    /// The output of the checks that failed before it.
    pub failed_before: String,
    /// The output of those that failed after it.
    pub failed_after: String,
    /// The tree that it revised, if a finding against that was resolved.
    pub rejected: Option<&'a str>,
}

pub fn proposed(state: &State) -> Vec<Proposed<'_>> {
    let turns = state.turns().filter_map(|turn| Some((turn, &turn.answer()?.lessons)));
    let with_evidence = turns.filter(|(_, lessons)| !lessons.is_empty()).map(|(turn, lessons)| {
        let failing = state.checks_on(turn.tree()).filter(|check| !check.passed);
        Proposed {
            lessons,
            failed_before: failing_output(state, turn),
            failed_after: failing.map(|check| &*check.excerpt).collect::<Vec<_>>().join("\n"),
            rejected: rejected_before(state, turn),
        }
    });
    with_evidence.collect()
}

fn rejected_before<'a>(state: &'a State, turn: &Step) -> Option<&'a str> {
    let mut resolved = state.findings.iter().filter(|it| it.state == FindingState::Resolved);
    resolved.find(|finding| finding.step.is_none_or(|step| step < turn.plan.id))?;
    let judged = |step: &&Step| step.plan.role.judges() && step.plan.id < turn.plan.id;
    Some(&state.steps.iter().rfind(judged)?.plan.tree)
}

/// The trees that were judged before the run's last one.
pub fn rejected_trees(state: &State) -> Vec<&str> {
    let judged = state.steps.iter().filter(|step| step.plan.role.judges());
    let mut trees: Vec<_> =
        judged.map(|step| &*step.plan.tree).filter(|tree| *tree != state.tree).collect();
    trees.dedup();
    trees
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
    match entries.collect::<Vec<_>>().join("\n") {
        text if text.is_empty() => text,
        text => format!("## {heading}\n\n{}", fenced("text", &text)),
    }
}
