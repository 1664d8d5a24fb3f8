//! In a landing: is anything left of a conflict? That must never reach the branch.

use serde::{Deserialize, Serialize};

use crate::git::moved_aside;
use crate::host::{Diffs, Host};
use crate::proof::checker::{Abortable, Checker};
use crate::proof::doubt::{Doubt, DoubtKind};
use crate::proof::gate::{Gate, GateInput, Statement};
use crate::proof::subject::{MergedChange, Subject};
use crate::settings::Settings;
use crate::step::prompt::Page;
use crate::text::paths::listed;

/// A marker of seven or more signs. A project may set a shorter length, and then the commit id with
/// which git labels each side gives the marker away.
const MARKER: &str = "^((<{7,}|>{7,}|[|]{7,})( |\r?$)|={7}\r?$|[<>]+ [0-9a-f]{40})";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ConflictMarkers {
    /// The files that still have a marker, or that git moved aside.
    pub files: Vec<String>,
    /// Files that conflicted, and that are now just as the branch has them.
    pub dropped: Vec<String>,
}

impl Gate for ConflictMarkers {
    fn run<H: Host>(checker: &mut Checker<H>, input: &GateInput) -> Abortable<Self, H> {
        let Some(merge) = input.subject.merge else { return Ok(Self::default()) };
        let is_moved_aside = |path: &&String| moved_aside(path).is_some();
        let mut files = with_new_markers(checker.host, input.subject, merge)?;
        if merge.conflicts.iter().any(|path| is_moved_aside(&path)) {
            files.extend(input.change.paths().filter(is_moved_aside).cloned());
        }
        let is_dropped = |path: &&String| {
            !is_moved_aside(path) && !input.change.paths().any(|changed| changed == *path)
        };
        Ok(Self { files, dropped: merge.conflicts.iter().filter(is_dropped).cloned().collect() })
    }

    /// A tree with markers is never accepted, so there is nothing to say in its evidence.
    fn statements(&self) -> Vec<Statement> {
        Vec::new()
    }

    fn warnings(&self) -> Vec<String> {
        if self.dropped.is_empty() {
            return Vec::new();
        }
        let files = listed(&self.dropped);
        vec![format!("the resolution keeps nothing of this change's edits to {files}")]
    }

    fn doubts(&self, _: &Settings) -> Vec<Doubt> {
        if self.files.is_empty() {
            return Vec::new();
        }
        let objection = format!("conflict markers are left in {}", listed(&self.files));
        vec![Doubt::new(DoubtKind::Defect, objection)]
    }

    fn show_implementer(&self, page: &mut Page) {
        let heading = "Files that still have conflict markers, or that git moved aside";
        page.quote(heading, &self.files.join("\n"));
    }
}

/// The files that have a marker line which neither side of the merge has. A test's fixture may have
/// had one all along.
fn with_new_markers<D: Diffs>(
    diffs: &mut D,
    subject: &Subject,
    merge: MergedChange,
) -> Result<Vec<String>, D::Error> {
    let mut lines = diffs.grep(subject.tree, MARKER)?;
    // A row of `=` may underline a heading, so it counts only in a file that conflicted.
    lines.retain(|(path, line)| !line.starts_with('=') || merge.conflicts.contains(path));
    for side in [subject.base, merge.proven] {
        if !lines.is_empty() {
            let known = diffs.grep(side, MARKER)?;
            lines.retain(|line| !known.contains(line));
        }
    }
    let mut files: Vec<_> = lines.into_iter().map(|(path, _)| path).collect();
    files.dedup();
    Ok(files)
}
