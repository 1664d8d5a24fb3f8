//! A check of the work, and what becomes of the tracked files that it rewrites. A formatter's edits
//! join the work. Those that it also makes on the base, or makes anew every time, are undone.

use crate::host::{Host, Place};
use crate::step::{self, Command, Order, Outcome, Report, Scope, Written};
use crate::text::paths::{PathSet, listed};

/// Checks that undo each other's edits would otherwise never end.
const MOST_JOINS: usize = 8;

/// An attempt at check number `index`. The report has a tree if the work has changed by it.
pub(super) fn check<H: Host>(
    host: &mut H,
    scope: Scope,
    order: &Order,
    index: usize,
) -> Result<Report, H::Error> {
    let Scope { settings, tree, .. } = scope;
    let line = settings.checks.get(index).map_or("false", String::as_str);
    let command = Command { settings, line, tree, files: &order.files };
    let interrupted = || Ok(Report::new(Outcome::Failed(step::interrupted())));

    let since_turn = scope.steps.rsplit(|step| step.plan.role.writes()).next().unwrap_or_default();
    let turn = since_turn.first().map_or(tree, |step| &step.plan.tree);
    let joins = since_turn.iter().filter(|step| *step.tree() != step.plan.tree).count();
    let earlier = since_turn.iter().filter(|step| step.plan.check == Some(index));
    let earlier: Vec<_> =
        earlier.filter_map(|step| step.check()).flat_map(|it| &it.rewrote).collect();
    let is_again = |path: &str| earlier.iter().any(|known| *known == path);
    let mut on_base = scope.baseline.and_then(|all| Some(all.get(index)?.rewrote.clone()));
    let protected = PathSet::new(&settings.protect).unwrap_or_default();
    let may_join = |path: &str, on_base: &Option<Vec<String>>| {
        joins < MOST_JOINS
            && !is_again(path)
            && !protected.contains(path)
            && !on_base.iter().flatten().any(|known| known == path)
    };

    let place = step::place_for(host, tree);
    let (result, mut undone, mut notes) =
        command.run_and_keep(host, &mut |_| {}, &|path| may_join(path, &on_base))?;
    let Some(result) = result else {
        let Written { notes, strays } = Written::by(&command.who(), place, undone.paths);
        return interrupted().map(|report| Report { notes, strays, ..report });
    };
    host.write(&order.files, "result.md", &result.transcript())?;

    let (mut work, mut joined) = (tree.clone(), Vec::new());
    if let Some(kept) = &undone.kept {
        if on_base.is_none() {
            let files = &order.files.of("base");
            let base = Command { tree: order.changed_from, files, ..command };
            let Some(there) = base.run(host, &mut |_| {})?.0 else { return interrupted() };
            on_base = Some(there.rewrote);
        }
        joined = host.changed_paths(tree, kept)?;
        joined.retain(|path| may_join(path, &on_base));
        work = host.overlay(tree, kept, &joined)?;
    }
    if place == Place::Workspace && joins < 2 * MOST_JOINS {
        let anew: Vec<_> = undone.rewritten.iter().filter(|path| is_again(path)).cloned().collect();
        work = host.overlay(&work, turn, &anew)?;
    }

    undone.paths.retain(|path| !joined.contains(path));
    let written = Written::by(&command.who(), place, undone.paths);
    notes.extend(written.notes);
    if !joined.is_empty() {
        notes.push(format!(
            "{} rewrote {}; the checks run again with that, and it joins the work unless it is \
             written anew",
            command.who(),
            listed(&joined)
        ));
    }
    let tree = Some(work).filter(|work| work != tree);
    if let Some(work) = &tree {
        host.pin(&order.pin, work)?;
    }
    Ok(Report { tree, notes, strays: written.strays, ..Report::new(Outcome::Checked(result)) })
}
