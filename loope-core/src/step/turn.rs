//! An implementer's turn, and what its edits mean.

use super::call::{Order, Scope};
use super::ending::{cut_off, interrupted};
use super::prompt::Material;
use super::report::{Outcome, Report};
use super::workspace::place_for;
use crate::git::TreeId;
use crate::host::{Edits, Files, Host, Place, Visitor};
use crate::settings::Settings;
use crate::text::paths::{PathSet, listed};

const MOST_DROPPED: usize = 100;

/// Lets the implementer write. The report has the tree that it left, which is yet to be kept.
pub(crate) fn write<H: Host>(
    host: &mut H,
    scope: Scope,
    order: &Order,
) -> Result<Report, H::Error> {
    let place = place_for(host, scope.tree);
    host.clear_ignored()?;
    host.enter(place, scope.tree, Visitor::Agent)?;
    // If `setup` fails on the work, this turn is the chance to mend that.
    let installed = host.install(&order.files)?;
    let call = order.call(host, scope, Material::default(), 1);
    host.begin_turn(&order.pin)?;
    let mut report = Report::new(Outcome::Failed(interrupted()));
    host.call(&[call], &mut |host, _, called| {
        order.report(host, scope.settings, called, &Material::default()).map(|done| report = done)
    })?;
    let edits = host.end_turn(&order.files)?;
    report.notes.extend(installed.notes);
    report.notes.extend(naming(&edits.beside, |paths| {
        format!("{paths} changed during this turn. That is outside the project, so it stays, and is not in the result")
    }));
    report.notes.extend(naming(&edits.in_checkout, |paths| {
        format!(
            "the implementer used the path of your checkout, where {paths} changed during its \
             turn. That is not in the result, and was left as it is"
        )
    }));
    // `git stash; …; git stash pop` with nothing to stash takes the user's own entry. They may
    // also have taken it themselves, so it is kept and named, but not put back.
    for stash in &edits.unstashed {
        host.pin(&format!("stash-{stash}"), stash)?;
        report.notes.push(format!(
            "an entry left your stash during this turn; if the agent took it, its changes may be \
             in the result, and `git stash store {stash}` puts it back"
        ));
    }
    report.notes.extend(naming(&edits.refused, |files| {
        let fate = match place {
            Place::Checkout => "That stays in the checkout, where the checks see it".into(),
            Place::Workspace => {
                format!("What could be copied is kept as {}", edits.refused_kept_as)
            }
        };
        format!("git cannot store {files}, so the result does not have it. {fate}")
    }));
    report.refused = edits.refused.iter().take(MOST_DROPPED).cloned().collect();
    match place {
        Place::Checkout => report.notes.extend(seen_by_the_checks(&edits, scope.settings)),
        Place::Workspace => {
            report.notes.extend(taken_out(&edits));
            let dropped = edits.ignored.made.into_iter().chain(edits.ignored.restored);
            report.dropped = dropped.take(MOST_DROPPED).collect();
        }
    }
    Ok(Report { tree: Some(edits.tree), ..report })
}

/// Reads back an attempt whose process died.
pub(crate) fn recover<H: Host>(
    host: &mut H,
    scope: Scope,
    order: &Order,
) -> Result<Report, H::Error> {
    let Some(agent) = order.step.agent() else {
        return Ok(Report::new(Outcome::Failed(interrupted())));
    };
    let said = cut_off(host.transcript(agent, &order.files)?);
    let material = order.diffs(host, scope)?;
    let mut report = order.report(host, scope.settings, said, &material)?;
    if order.step.plan.role.writes() {
        report.tree = host.salvage(&order.pin)?;
        // An answer is worth nothing without the edits that it speaks of.
        if report.tree.is_none() {
            report.outcome = Outcome::Failed(interrupted());
        }
    }
    Ok(report)
}

/// Writes `changes.diff`. A secret in it cannot be masked, so the warning that is returned names it.
pub(crate) fn write_patch<H: Host>(
    host: &mut H,
    from: &TreeId,
    to: &TreeId,
    files: &Files,
) -> Result<Option<String>, H::Error> {
    let secrets = host.write_patch(from, to, files)?;
    Ok(naming(&secrets, |names| {
        format!("a diff holds the secret value of {names}; look before you push")
    }))
}

/// A sentence about `paths`, if there are any.
fn naming(paths: &[String], sentence: impl FnOnce(String) -> String) -> Option<String> {
    (!paths.is_empty()).then(|| sentence(listed(paths)))
}

/// In the checkout, what no tree can hold is only named.
fn seen_by_the_checks(edits: &Edits, settings: &Settings) -> impl Iterator<Item = String> {
    let caches = PathSet::new(&settings.workspace.cache).unwrap_or_default();
    let mut made = edits.ignored.made.clone();
    made.retain(|path| !caches.contains(path));
    let ignored = naming(&made, |paths| {
        format!(
            "the implementer made ignored files, which the checks see but the result will not \
             have: {paths}"
        )
    });
    let submodules = naming(&edits.submodules, |paths| {
        format!("the checks see edits in the submodule {paths}, which the result will not have")
    });
    ignored.into_iter().chain(submodules)
}

/// The checks must pass on what is delivered, and no reviewer could weigh what is in no diff.
fn taken_out(edits: &Edits) -> impl Iterator<Item = String> {
    let kept = edits.ignored_kept_as.as_ref();
    let kept = kept.map(|names| format!(" (small ones are kept with the step, as {names})"));
    let made = naming(&edits.ignored.made, |paths| {
        format!(
            "the implementer made ignored files, which the result will not have: {paths}. They \
             were moved out before the checks{}. To let a folder such as vendor/ stay, add it to \
             workspace.cache in loope.toml",
            kept.unwrap_or_default()
        )
    });
    let restored = naming(&edits.ignored.restored, |paths| {
        format!(
            "the implementer changed {paths}, which workspace.copy brought in and the result will \
             not have; that was undone before the checks"
        )
    });
    let submodules = naming(&edits.submodules, |paths| {
        format!(
            "edits in the submodule {paths} cannot be part of the result; they were undone, and \
             are kept in {}",
            edits.submodules_kept_in
        )
    });
    [made, restored, submodules].into_iter().flatten()
}
