//! Every attempt goes through here, so that no machine can leave a guard out: an implementer's
//! edits to protected paths are put back, and the other agents get the base's instructions.

use super::check::check;
use super::instructions::{self, instructs_agents};
use crate::host::{Host, Place};
use crate::step::{self, Order, Report, Scope, View};
use crate::text::paths::{PathSet, listed};

/// Makes the latest attempt of each order, and calls `ended` with each step's id as it finishes.
/// Only agents that read work side by side.
pub(crate) fn attempt<H: Host>(
    host: &mut H,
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
        return ended(plan.id, check(host, scope, first, index)?);
    }
    if plan.role.writes() {
        let report = step::write(host, scope, first)?;
        return ended(plan.id, keep(host, scope, first, report)?);
    }
    let changed = host.changed_paths(scope.base, scope.tree)?;
    let edited = instructions::changed(host, scope.base, &changed, scope.folder, scope.settings)?;
    let view = host.overlay(scope.tree, scope.base, &edited)?;
    // The checkout may have instructions that are in no tree, and so cannot be put back.
    let instructs = |path: &str| instructs_agents(path, scope.settings);
    let is_tainted = scope.strays.iter().any(|path| instructs(path))
        || host.ignored_changed(scope.started_at_ms, &instructs);
    let rules = instructions::for_a_prompt(host, scope.base, scope.folder, &changed)?;
    let view = View {
        tree: &view,
        must_be_in: is_tainted.then_some(Place::Workspace),
        rules: &host.mask(&rules),
    };
    step::read(host, scope, orders, view, ended)
}

/// Finds out how an attempt went whose process died.
pub(crate) fn recover<H: Host>(
    host: &mut H,
    scope: Scope,
    order: &Order,
) -> Result<Report, H::Error> {
    host.begin_attempt(&order.files, order.step.attempts.len())?;
    let report = step::recover(host, scope, order)?;
    keep(host, scope, order, report)
}

/// Makes the tree that a turn left, less its edits to protected paths, the turn's result.
fn keep<H: Host>(
    host: &mut H,
    scope: Scope,
    order: &Order,
    mut report: Report,
) -> Result<Report, H::Error> {
    let Some(left) = &report.tree else { return Ok(report) };
    let began = &order.step.plan.tree;
    let protected = PathSet::new(&scope.settings.protect).unwrap_or_default();
    let mut touched =
        if protected.is_empty() { Vec::new() } else { host.changed_paths(began, left)? };
    touched.retain(|path| protected.contains(path));
    let tree = host.overlay(left, began, &touched)?;
    host.keep(&order.pin, &tree, &touched)?;
    if !touched.is_empty() {
        report.notes.push(format!("protected paths were put back: {}", listed(&touched)));
    }
    report.notes.extend(step::write_patch(host, began, &tree, &order.files)?);
    Ok(Report { tree: Some(tree), ..report })
}
