//! Every attempt goes through here, so that neither a run nor a tick can leave a guard out. An
//! implementer's edits to protected paths are put back, and the other agents get the base's
//! instructions.

use super::check::check;
use super::instructions;
use crate::git::TreeId;
use crate::host::Host;
use crate::place::Places;
use crate::step::{self, Order, Report, Scope, View};
use crate::text::paths::{PathSet, listed};
use crate::workspace::rules::instructs_agents;

/// Makes the latest attempt of each order, and calls `ended` with each step's id as it finishes.
/// Only agents that read work side by side.
pub(crate) fn attempt<H: Host>(
    host: &mut H,
    places: &mut Places<H>,
    scope: Scope,
    orders: &[Order],
    ended: &mut dyn FnMut(u32, Report) -> Result<(), H::Error>,
) -> Result<(), H::Error> {
    for order in orders {
        host.begin_attempt(&order.files, order.step.attempts.len())?;
    }
    let Some(first) = orders.first() else { return Ok(()) };
    let plan = &first.step.plan;
    if let Some(index) = plan.check {
        return ended(plan.id, check(host, places, scope, first, index)?);
    }
    if plan.role.writes() {
        let report = step::write(host, places, scope, first)?;
        return ended(plan.id, keep(host, places, scope, first, report)?);
    }

    let changed = host.changed_paths(scope.base, scope.tree)?;
    let edited = instructions::changed(host, scope.base, &changed, scope.folder, scope.settings)?;
    let with_original_rules = host.overlay(scope.tree, scope.base, &edited)?;
    let rules =
        instructions::for_a_prompt(host, scope.base, scope.local_rules, scope.folder, &changed)?;
    let view = View {
        tree: &with_original_rules,
        needs_a_workspace: checkout_may_instruct_readers(places, scope),
        rules: &host.mask(&rules),
    };
    step::read(host, places, scope, orders, view, ended)
}

/// An implementer in the checkout may write an ignored `CLAUDE.local.md`. No tree has that file, so
/// it cannot be put back for the reviewer.
fn checkout_may_instruct_readers<H: Host>(places: &Places<H>, scope: Scope) -> bool {
    let instructs = |path: &str| instructs_agents(path, scope.settings);
    scope.strays.iter().any(|path| instructs(path))
        || places.ignored_changed(scope.started_at_ms, &instructs)
}

/// Finds out how an attempt went whose process died.
pub(crate) fn recover<H: Host>(
    host: &mut H,
    places: &mut Places<H>,
    scope: Scope,
    order: &Order,
) -> Result<Report, H::Error> {
    host.begin_attempt(&order.files, order.step.attempts.len())?;
    let report = step::recover(host, places, scope, order)?;
    keep(host, places, scope, order, report)
}

/// Makes the tree that a turn left, less its edits to protected paths, the turn's result.
fn keep<H: Host>(
    host: &mut H,
    places: &mut Places<H>,
    scope: Scope,
    order: &Order,
    mut report: Report,
) -> Result<Report, H::Error> {
    let Some(left) = &report.tree else { return Ok(report) };
    let began = &order.step.plan.tree;
    let put_back = protected_edits(host, scope, began, left)?;
    let tree = host.overlay(left, began, &put_back)?;
    places.keep(host, &order.pin, &tree, &put_back)?;
    if !put_back.is_empty() {
        report.notes.push(format!("protected paths were put back: {}", listed(&put_back)));
    }
    host.write_patch(began, &tree, &order.files)?;
    Ok(Report { tree: Some(tree), ..report })
}

fn protected_edits<H: Host>(
    host: &mut H,
    scope: Scope,
    before: &TreeId,
    after: &TreeId,
) -> Result<Vec<String>, H::Error> {
    let protected = PathSet::new(&scope.settings.protect).unwrap_or_default();
    if protected.is_empty() {
        return Ok(Vec::new());
    }
    let mut paths = host.changed_paths(before, after)?;
    paths.retain(|path| protected.contains(path));
    Ok(paths)
}
