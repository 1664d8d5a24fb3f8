//! An implementer's turn.

use super::ending::{cut_off, interrupted};
use super::order::{Order, Scope};
use super::prompt::Material;
use super::report::{Outcome, Report};
use super::turn_notes;
use crate::git::TreeId;
use crate::host::{Host, Visitor, untracked_pin};
use crate::only_copy::{Shelved, TurnNote, shelf_in};
use crate::place::{Need, PlaceKind, Places};
use crate::text::first_of;
use crate::workspace::build_folders;

/// The most ignored or refused files that a report names.
const MOST_NAMED: usize = 100;

/// Lets the implementer write. The report has the tree that it left, which is yet to be kept.
pub(crate) fn write<H: Host>(
    host: &mut H,
    places: &mut Places<H>,
    scope: Scope,
    order: &Order,
) -> Result<Report, H::Error> {
    let existing = order.existing_work(host, scope)?;
    places.holding(host, scope.tree)?.clear_ignored()?;
    // If `setup` fails on the work, this turn is the chance to mend that.
    let (place, installed) = places.set_up_for(host, scope.tree, Need::Work, &order.files)?;
    let mut visit = place.receive(Visitor::Agent)?;
    let kind = visit.kind();
    let site = visit.site()?;
    let mut given_back = shelf_in(&host.pins()?);
    given_back.retain(|entry| entry.turn >= order.oldest_given_back);
    let material = Material { shelf: given_back.clone(), existing, ..Material::default() };
    let call = order.call(host, &site, scope, material, 1);

    let note = TurnNote { turn: order.step.plan.iteration.into(), given_back };
    let turn = visit.begin_turn(host, &order.pin, note)?;
    let mut report = Report::new(Outcome::Failed(interrupted()));
    let mut named_the_checkout = false;
    host.call(&site, &[call], &mut |host, _, called| {
        named_the_checkout = called.named_the_checkout;
        report = order.report(host, scope.settings, called, &Material::default())?;
        Ok(())
    })?;
    let has_answered = matches!(report.outcome, Outcome::Answered(_));
    let end = turn.end(host, &order.files, has_answered, named_the_checkout)?;
    name_the_shelved(&mut report, &end.shelved);
    report.taken_back = end.taken_back.iter().map(|entry| entry.commit.clone()).collect();

    // `git stash; …; git stash pop` with nothing to stash takes the user's own entry. The user may
    // also have taken it, so it is kept and named, but not put back.
    for stash in &end.users_stash.gone {
        host.pin(&format!("stash-{stash}"), stash)?;
    }
    report.notes.extend(installed.notes);
    report.notes.extend(turn_notes::all(&end, kind, scope.settings));
    let edits = end.edits;
    if kind == PlaceKind::Workspace {
        let dropped = [edits.made_and_ignored(), edits.ignored.restored].concat();
        report.dropped = first_of(dropped, MOST_NAMED);
    }
    report.refused = first_of(edits.refused, MOST_NAMED);
    report.build_folders = first_of(build_folders::worth_naming(&edits.build_folders), MOST_NAMED);
    report.untracked = edits.untracked.removed;
    report.still_tracked = first_of(edits.untracked.unclear, MOST_NAMED);
    report.tree = Some(edits.tree);
    Ok(report)
}

/// Reads back an attempt whose process died.
pub(crate) fn recover<H: Host>(
    host: &mut H,
    places: &Places<H>,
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
        let has_answered = matches!(report.outcome, Outcome::Answered(_));
        report.tree = places.salvage(host, &order.pin, has_answered)?;
        let pins = host.pins()?;
        if let Some(untracked) = pins.get(&untracked_pin(&order.pin)) {
            report.untracked = host.files_under(&TreeId::new(untracked), &[String::new()])?;
        }
        let is_known = |entry: &Shelved| {
            order.step.reports().any(|earlier| earlier.shelved.contains(&entry.commit))
        };
        let mut shelved = shelf_in(&pins);
        let earlier = order.step.reports().flat_map(|earlier| &earlier.shelved);
        let gone = earlier.filter(|commit| shelved.iter().all(|entry| entry.commit != **commit));
        report.taken_back = gone.cloned().collect();
        let turn = u64::from(order.step.plan.iteration);
        shelved.retain(|entry| entry.turn == turn && !is_known(entry));
        name_the_shelved(&mut report, &shelved);
        // An answer is worth nothing without the edits that it speaks of.
        if report.tree.is_none() {
            report.outcome = Outcome::Failed(interrupted());
        }
    }
    Ok(report)
}

fn name_the_shelved(report: &mut Report, shelved: &[Shelved]) {
    report.shelved = shelved.iter().map(|entry| entry.commit.clone()).collect();
    report.notes.extend(shelved.iter().take(MOST_NAMED).map(turn_notes::shelved));
}
