//! In a follow-up that addresses a pull request: does it take back the request's own earlier work?
//!
//! The quickest way to make CI pass is to undo the change. But a reviewer may have asked for just
//! that, so this only names it.

use std::collections::BTreeSet;

use loope_knowledge::{DiffLine, DiffReader};
use serde::{Deserialize, Serialize};

use crate::git::{DroppedLine, dropped_lines};
use crate::host::Host;
use crate::proof::checker::{Abortable, Checker};
use crate::proof::gate::{Gate, GateInput, Statement};
use crate::step::prompt::Page;
use crate::text::files::{is_generated, is_lockfile};
use crate::text::first_of;
use crate::text::paths::listed;

const MOST_FILES: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UndoneWork {
    /// Files that the request had changed, and that are as they were before it.
    pub files: Vec<String>,
    /// In other files, lines that it had added and that are gone. Each as `PATH: TEXT`.
    pub dropped: Vec<String>,
    /// Lines that it had removed, and that are back.
    pub restored: Vec<String>,
}

impl Gate for UndoneWork {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        let Some(request) = input.subject.request else { return Ok(Self::default()) };
        let (host, tree) = (&mut checker.host, input.subject.tree);
        let still_changed = BTreeSet::from_iter(host.changed_paths(request.fork, tree)?);
        let mut files = host.changed_paths(request.fork, request.tree)?;
        files.retain(|path| !still_changed.contains(path));

        let earlier = host.patch(request.fork, request.tree)?;
        let later = host.patch(request.tree, tree)?;
        let whole = host.patch(request.fork, tree)?;
        let in_other_files = |mut lines: Vec<DroppedLine>| {
            lines.retain(|line| !files.contains(&line.path));
            DroppedLine::listed(&lines)
        };
        let dropped = in_other_files(dropped_lines(&earlier, &later));
        let restored = in_other_files(restored_lines(&earlier, &later, &whole));
        Ok(Self { files: first_of(files, MOST_FILES), dropped, restored })
    }

    fn statements(&self) -> Vec<Statement> {
        let parts = self.parts().map(|(what, items)| format!("{what}: {}", listed(items)));
        let details =
            parts.map(|part| format!("This undoes the pull request's earlier work. {part}"));
        details.map(|detail| Statement::worth_a_look("undone work", detail)).collect()
    }

    fn show_reviewers(&self, page: &mut Page) {
        for (what, items) in self.parts() {
            page.quote(what, &items.join("\n"));
        }
        if *self != Self::default() {
            page.say(
                "So this change undoes earlier work in its pull request. That is a defect, unless a \
                 comment asked for it or the earlier requirement is still met.",
            );
        }
    }
}

impl UndoneWork {
    fn parts(&self) -> impl Iterator<Item = (&'static str, &Vec<String>)> {
        let all = [
            ("Files that are as they were before the request", &self.files),
            ("Lines that the request had added, and that are gone", &self.dropped),
            ("Lines that the request had removed, and that are back", &self.restored),
        ];
        all.into_iter().filter(|(_, items)| !items.is_empty())
    }
}

/// What the diff `earlier` removes and `later` adds again, so that `whole`, which is both together,
/// no longer removes it.
fn restored_lines(earlier: &str, later: &str, whole: &str) -> Vec<DroppedLine> {
    let removed = &lines_of(earlier, DiffLine::Removed) - &lines_of(earlier, DiffLine::Added);
    let back =
        &(&removed & &lines_of(later, DiffLine::Added)) - &lines_of(whole, DiffLine::Removed);
    back.into_iter().map(|(path, text)| DroppedLine { path, text: text.into() }).collect()
}

/// The lines of one `kind` that have a word, each after its path.
fn lines_of(diff: &str, kind: DiffLine) -> BTreeSet<(String, &str)> {
    let mut reader = DiffReader::default();
    let mut lines = BTreeSet::new();
    for line in diff.lines() {
        if reader.read(line) == kind
            && line.contains(char::is_alphanumeric)
            && let Some(path) = reader.path().filter(|it| !is_lockfile(it) && !is_generated(it))
        {
            lines.insert((path.to_owned(), line[1..].trim()));
        }
    }
    lines
}
