//! Edits outside the work's tree, such as in `../common`. The checks see them, and no commit has them.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::host::Workspaces;
use crate::step::CheckResult;
use crate::text::paths::listed;

const MOST_NAMED: usize = 20;

/// The paths outside their own folder that any of `checks` could read.
pub(super) fn linked_by(checks: &[CheckResult]) -> Vec<String> {
    let all: BTreeSet<_> = checks.iter().flat_map(|check| &check.beside).collect();
    all.into_iter().cloned().collect()
}

/// The files at or below `paths` that changed during one of the `turns`. Both the paths and the times
/// come from the journal, so this is the same after a kill.
pub(super) fn edited_below(
    host: &impl Workspaces,
    paths: &[String],
    turns: &[Range<u64>],
) -> Vec<String> {
    let mut edited = host.edited_below(paths, turns);
    edited.truncate(MOST_NAMED);
    edited
}

/// Why the checks say nothing about the work, if any such file was `edited`.
pub(super) fn edits_outside(edited: &[String]) -> Option<String> {
    if edited.is_empty() {
        return None;
    }
    Some(format!("the checks saw edits to {}, which the result does not have", listed(edited)))
}
