//! In a landing: has the resolution dropped lines that either side of the merge had added?
//!
//! Sometimes one has to go, as when both sides raise a version. So this names them, and the reviewer
//! judges.

use serde::{Deserialize, Serialize};

use super::conflict_markers::ConflictMarkers;
use crate::git::{DroppedLine, dropped_in_a_merge};
use crate::host::Host;
use crate::proof::checker::{Abortable, Checker};
use crate::proof::gate::{Gate, GateInput, Statement, result_of};
use crate::step::prompt::Page;
use crate::text::paths::listed;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DroppedLines {
    /// Each as `PATH: TEXT`.
    pub of_the_branch: Vec<String>,
    pub of_the_change: Vec<String>,
}

impl Gate for DroppedLines {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        let subject = input.subject;
        let Some(merge) = subject.merge else { return Ok(Self::default()) };
        let Some(sides) = merge.sides else { return Ok(Self::default()) };
        let is_as_git_merged_it = merge.conflicts.is_empty() && subject.tree == merge.merged;
        if is_as_git_merged_it {
            return Ok(Self::default());
        }
        let branch = checker.host.patch(&sides.fork, subject.base)?;
        let change = checker.host.patch(&sides.fork, &sides.change)?;
        let since_the_change = checker.host.patch(&sides.change, subject.tree)?;
        let of_the_branch = dropped_in_a_merge(&branch, &input.change.patch, &change);
        let mut of_the_change = dropped_in_a_merge(&change, &since_the_change, &branch);
        // A file in which nothing of the change is left has been named already.
        if let Some(markers) = result_of::<ConflictMarkers>(&input.earlier) {
            of_the_change.retain(|line| !markers.dropped.contains(&line.path));
        }
        Ok(Self {
            of_the_branch: DroppedLine::listed(&of_the_branch),
            of_the_change: DroppedLine::listed(&of_the_change),
        })
    }

    fn statements(&self) -> Vec<Statement> {
        let sides = [
            ("the branch had gained", &self.of_the_branch),
            ("this change had added", &self.of_the_change),
        ];
        let mut statements = Vec::new();
        for (whose, lines) in sides.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            let detail = format!("The resolution drops lines that {whose}: {}", listed(lines));
            statements.push(Statement::worth_a_look("dropped lines", detail));
        }
        statements
    }

    fn show_reviewers(&self, page: &mut Page) {
        if self.show(page) {
            page.say("Each is a defect, unless the merge needed it to go.");
        }
    }

    fn show_implementer(&self, page: &mut Page) {
        if self.show(page) {
            page.say("Put each back, unless the merge needs it to go. Then say why.");
        }
    }
}

impl DroppedLines {
    /// False if there is nothing to show.
    fn show(&self, page: &mut Page) -> bool {
        page.quote(
            "Lines that the branch had gained, and that are gone",
            &self.of_the_branch.join("\n"),
        );
        page.quote(
            "Lines that the change had added, and that are gone",
            &self.of_the_change.join("\n"),
        );
        *self != Self::default()
    }
}
