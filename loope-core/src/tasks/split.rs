//! The tasks that a designer proposes, as a plan that a person can edit.

use super::error::TaskFileError;
use super::order::settle;
use super::read::markdown;
use super::task::{Task, TaskFile};
use crate::agent::answer::ProposedTask;
use crate::record::report::title;
use crate::text::printable;

const PLACE: &str = "`tasks`";

/// What is wrong with the designer's tasks. The designer is told, and tries again.
#[derive(Debug, thiserror::Error)]
pub(crate) enum SplitError {
    #[error("{PLACE}: an id is a short name of letters, digits and hyphens, other than `none`")]
    BadId,
    #[error("{PLACE}: it must list tasks, with plain ids")]
    NoPlan,
    #[error(transparent)]
    Tasks(#[from] TaskFileError),
}

/// The plan for `goal`, or what is wrong with the tasks.
pub(crate) fn plan_text(goal: &str, proposed: &[ProposedTask]) -> Result<String, SplitError> {
    let task = |ProposedTask { id, requirement, after }: &ProposedTask| {
        let is_plain = id.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        if !is_plain || id.eq_ignore_ascii_case("none") {
            return Err(SplitError::BadId);
        }
        let task = Task::new(PLACE.into(), Some(id), &printable(requirement))?;
        Ok(Task { after: after.clone(), ..task })
    };
    let tasks = proposed.iter().map(task).collect::<Result<_, _>>()?;
    let tasks = settle(TaskFile { tasks, ..TaskFile::default() })?.tasks;
    if tasks.is_empty() {
        return Err(SplitError::NoPlan);
    }
    // Text may have headings, ticks or fences of its own. Quoted, they mean nothing to the reader.
    let reads_back = |plan: &String| {
        let Ok(read) = markdown("", plan).and_then(settle) else { return false };
        let is_same = |(read, meant): (&Task, &Task)| {
            let last = meant.requirement.lines().skip(1).last().unwrap_or_default();
            (&read.id, &read.after) == (&meant.id, &meant.after) && read.requirement.ends_with(last)
        };
        read.tasks.len() == tasks.len() && read.tasks.iter().zip(&tasks).all(is_same)
    };
    let plans = ["", "> "].into_iter().map(|margin| render(&printable(goal), &tasks, margin));
    plans.into_iter().find(reads_back).ok_or(SplitError::NoPlan)
}

fn render(goal: &str, tasks: &[Task], margin: &str) -> String {
    let below_its_title = |text: &str| {
        let (first, rest) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
        let rest = if first == title(text) { rest } else { text }.trim_matches('\n');
        let lines: String = rest.lines().map(|line| format!("{margin}{line}\n")).collect();
        if lines.is_empty() { lines } else { format!("\n{lines}") }
    };
    let mut plan = format!("# Plan: {}\n{}", title(goal), below_its_title(goal));
    for Task { id, requirement, after, .. } in tasks {
        let after = if after.is_empty() { "none".into() } else { after.join(", ") };
        plan += &format!("\n## Task {id}: {}\n\nAfter: {after}\n", title(requirement));
        plan += &below_its_title(requirement);
    }
    plan.trim_end().into()
}
