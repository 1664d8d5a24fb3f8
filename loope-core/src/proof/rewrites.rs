//! What becomes of the tracked files that a check rewrites.
//!
//! A formatter's edits join the work. A timestamp that the check writes on the base too, or writes
//! anew on every run, is undone.

use super::checker::{Abortable, Checker};
use crate::git::TreeId;
use crate::host::{Host, Undone};
use crate::step::{CheckResult, Command, Scope};
use crate::text::paths::{PathSet, listed};

/// Two checks that undo each other's edits would otherwise never end.
const MOST_JOINS: usize = 8;

pub(super) struct Rewrites<'a> {
    /// The tree that the last turn left.
    after_the_turn: &'a TreeId,
    /// How often checks have changed the work since then.
    joins: usize,
    /// What this check has rewritten since then.
    earlier: Vec<&'a String>,
    /// What it rewrites on the base, if that is known.
    on_base: Option<Vec<String>>,
    protected: PathSet,
}

impl<'a> Rewrites<'a> {
    /// For check number `index`, whose result on the base is `on_base`.
    pub(super) fn new(scope: Scope<'a>, index: usize, on_base: Option<&CheckResult>) -> Self {
        let since_the_turn =
            scope.steps.rsplit(|step| step.plan.role.writes()).next().unwrap_or_default();
        let own = since_the_turn.iter().filter(|step| step.plan.check == Some(index));
        let own_results = own.filter_map(|step| step.check());
        Self {
            after_the_turn: since_the_turn.first().map_or(scope.tree, |step| &step.plan.tree),
            joins: since_the_turn.iter().filter(|step| *step.tree() != step.plan.tree).count(),
            earlier: own_results.flat_map(|result| &result.rewrote).collect(),
            on_base: on_base.map(|result| result.rewrote.clone()),
            protected: PathSet::new(&scope.settings.protect).unwrap_or_default(),
        }
    }

    fn was_rewritten_before(&self, path: &str) -> bool {
        self.earlier.iter().any(|known| *known == path)
    }

    fn is_rewritten_on_base(&self, path: &str) -> bool {
        self.on_base.iter().flatten().any(|known| known == path)
    }

    pub(super) fn may_join(&self, path: &str) -> bool {
        self.joins < MOST_JOINS
            && !self.was_rewritten_before(path)
            && !self.protected.contains(path)
            && !self.is_rewritten_on_base(path)
    }

    /// The new tree of the work, if the check's edits have changed it. The paths that join the work
    /// are taken out of `undone`.
    pub(super) fn join<H: Host>(
        mut self,
        checker: &mut Checker<H>,
        on_work: Command,
        on_base: Command,
        undone: &mut Undone,
    ) -> Abortable<Option<TreeId>, H> {
        let mut work = on_work.tree.clone();
        let mut joined = Vec::new();
        if let Some(kept) = &undone.kept {
            if self.on_base.is_none() {
                self.on_base = Some(checker.measure(on_base)?.result.rewrote);
            }
            joined = checker.host.changed_paths(on_work.tree, kept)?;
            joined.retain(|path| self.may_join(path));
            work = checker.host.overlay(on_work.tree, kept, &joined)?;
        }
        // A file that joined the work and is now rewritten again was no formatter's: it goes back to
        // what the implementer left. Each such step changes the tree too, hence the wider limit.
        if self.joins < 2 * MOST_JOINS {
            let mut written_anew = undone.rewritten.clone();
            written_anew.retain(|path| self.was_rewritten_before(path));
            work = checker.host.overlay(&work, self.after_the_turn, &written_anew)?;
        }
        undone.paths.retain(|path| !joined.contains(path));
        if !joined.is_empty() {
            checker.written.notes.push(format!(
                "{} rewrote {}; the checks run again with that, and it joins the work unless it is \
                 written anew",
                on_work.who(),
                listed(&joined)
            ));
        }
        if work == *on_work.tree {
            return Ok(None);
        }
        Ok(Some(work))
    }
}
