//! What becomes of the tracked files that a check rewrites. A formatter's edits join the work. Those
//! that it also makes on the base, or makes anew every time, are undone.

use super::trial::{Bench, Done};
use crate::git::TreeId;
use crate::host::{Host, Place, Undone};
use crate::step::{self, CheckResult, Command, Scope};
use crate::text::paths::{PathSet, listed};

/// Checks that undo each other's edits would otherwise never end.
const MOST_JOINS: usize = 8;

pub(super) struct Rewrites<'a> {
    /// The tree that the last turn left, and how often checks have changed it since.
    turn: &'a TreeId,
    joins: usize,
    /// What this check rewrote since then, and what it rewrites on the base if that is known.
    earlier: Vec<&'a String>,
    on_base: Option<Vec<String>>,
    protected: PathSet,
}

impl<'a> Rewrites<'a> {
    /// For check number `index`, which came to `on_base` there.
    pub(super) fn new(scope: Scope<'a>, index: usize, on_base: Option<&CheckResult>) -> Self {
        let since_turn =
            scope.steps.rsplit(|step| step.plan.role.writes()).next().unwrap_or_default();
        let earlier = since_turn.iter().filter(|step| step.plan.check == Some(index));
        Self {
            turn: since_turn.first().map_or(scope.tree, |step| &step.plan.tree),
            joins: since_turn.iter().filter(|step| *step.tree() != step.plan.tree).count(),
            earlier: earlier.filter_map(|step| step.check()).flat_map(|it| &it.rewrote).collect(),
            on_base: on_base.map(|result| result.rewrote.clone()),
            protected: PathSet::new(&scope.settings.protect).unwrap_or_default(),
        }
    }

    fn is_again(&self, path: &str) -> bool {
        self.earlier.iter().any(|known| *known == path)
    }

    pub(super) fn may_join(&self, path: &str) -> bool {
        self.joins < MOST_JOINS
            && !self.is_again(path)
            && !self.protected.contains(path)
            && !self.on_base.iter().flatten().any(|known| known == path)
    }

    /// The work, if it has changed by `command`. What joins it is taken out of `undone`.
    pub(super) fn join<H: Host>(
        mut self,
        bench: &mut Bench<H>,
        (command, on_base): (Command, Command),
        undone: &mut Undone,
    ) -> Done<Option<TreeId>, H> {
        let (tree, mut work, mut joined) = (command.tree, command.tree.clone(), Vec::new());
        if let Some(kept) = &undone.kept {
            if self.on_base.is_none() {
                self.on_base = Some(bench.measure(on_base)?.result.rewrote);
            }
            joined = bench.host.changed_paths(tree, kept)?;
            joined.retain(|path| self.may_join(path));
            work = bench.host.overlay(tree, kept, &joined)?;
        }
        if step::place_for(bench.host, tree) == Place::Workspace && self.joins < 2 * MOST_JOINS {
            let anew = undone.rewritten.iter().filter(|path| self.is_again(path));
            work = bench.host.overlay(&work, self.turn, &anew.cloned().collect::<Vec<_>>())?;
        }
        undone.paths.retain(|path| !joined.contains(path));
        if !joined.is_empty() {
            bench.written.notes.push(format!(
                "{} rewrote {}; the checks run again with that, and it joins the work unless it is \
                 written anew",
                command.who(),
                listed(&joined)
            ));
        }
        Ok(Some(work).filter(|work| work != tree))
    }
}
