//! A tree to prove in a fresh clone, and what is known of the place in which it was made.

use std::ops::Range;

use crate::git::TreeId;
use crate::host::{CloneSupplies, Files, Host};
use crate::place::{PlaceKind, Places};
use crate::proof::outside::linked_by;
use crate::proof::subject::Subject;
use crate::settings::Settings;
use crate::step::CheckResult;

/// It owns its data, since the proof runs on a thread of its own.
pub(crate) struct CloneOrder {
    pub(super) settings: Settings,
    pub(super) base: TreeId,
    pub(super) tree: TreeId,
    /// Where the work was done, and what each check came to there.
    pub(super) kind: PlaceKind,
    pub(super) checks: Vec<CheckResult>,
    /// The ignored files and folders there, and whether it has the user's Python.
    pub(super) untracked: Vec<String>,
    pub(super) has_the_users_python: bool,
    /// When the implementer was at work.
    pub(super) turns: Vec<Range<u64>>,
    pub(super) supplies: CloneSupplies,
    pub(super) logs: Files,
}

impl CloneOrder {
    /// For a `subject` that was made in `places`. The output of the clones goes among `logs`.
    pub(crate) fn new<H: Host>(subject: &Subject, places: &Places<H>, logs: Files) -> Self {
        let linked = linked_by(subject.checks);
        Self {
            settings: subject.settings.clone(),
            base: subject.base.clone(),
            tree: subject.tree.clone(),
            kind: places.kind(),
            checks: subject.checks.to_vec(),
            untracked: places.untracked(),
            has_the_users_python: places.dependencies().is_some_and(|it| it.python.is_some()),
            turns: subject.turns.to_vec(),
            supplies: CloneSupplies { slot: places.slot(), linked, is_like_ci: true },
            logs,
        }
    }
}
