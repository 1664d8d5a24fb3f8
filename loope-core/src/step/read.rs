//! The calls of agents that should only read: designers, reviewers, verifiers and orchestrators.

use super::order::{Order, Scope};
use super::prompt::Material;
use super::report::{Outcome, Report};
use crate::Role;
use crate::agent::{Dialect, Failure, FailureKind};
use crate::git::TreeId;
use crate::host::{Host, Visitor};
use crate::place::{PlaceKind, Places, StrayWrites, Visit};
use crate::text::paths::listed;
use crate::text::start_of;

const LONGEST_WITHHELD: usize = 32 * 1024;

/// What agents that only read are given.
pub(crate) struct View<'a> {
    /// The work, with the base's instructions for agents.
    pub tree: &'a TreeId,
    /// Whether they must stay out of the checkout, even if it holds that tree.
    pub needs_a_workspace: bool,
    /// The project's instructions for agents.
    pub rules: &'a str,
}

/// Has agents read side by side, and calls `ended` with each step's id as it finishes.
pub(crate) fn read<H: Host>(
    host: &mut H,
    places: &mut Places<H>,
    scope: Scope,
    orders: &[Order],
    view: View,
    ended: &mut dyn FnMut(u32, Report) -> Result<(), H::Error>,
) -> Result<(), H::Error> {
    let materials = materials(host, scope, orders, &view)?;
    let misses_its_diff = orders.iter().zip(&materials).any(|(order, material)| {
        misses_its_diff_in_the_checkout(
            host.profile(&order.agent(scope.settings)).dialect,
            material,
        )
    });
    let mut place = if view.needs_a_workspace || misses_its_diff {
        places.workspace_holding(host, view.tree)?
    } else {
        places.holding(host, view.tree)?
    };
    place.clear_ignored()?;
    let mut visit = place.receive(Visitor::Agent)?;
    let site = visit.site()?;
    let mut calls = Vec::new();
    for (order, material) in orders.iter().zip(&materials) {
        calls.push(order.call(host, &site, scope, material.clone(), orders.len()));
    }

    let mut readers = Readers { visit, all: calls.len(), finished: 0, strays: Vec::new() };
    host.call(&site, &calls, &mut |host, index, called| {
        let mut report = orders[index].report(host, scope.settings, called, &materials[index])?;
        readers.finish_one(host, calls[index].role, &mut report)?;
        ended(calls[index].step, report)
    })
}

fn materials<H: Host>(
    host: &mut H,
    scope: Scope,
    orders: &[Order],
    view: &View,
) -> Result<Vec<Material>, H::Error> {
    let mut withheld = String::new();
    if view.tree != scope.tree {
        withheld = start_of(&host.patch(view.tree, scope.tree)?, LONGEST_WITHHELD).into();
    }
    let mut materials = Vec::new();
    for order in orders {
        let diffs = order.diffs(host, scope)?;
        materials.push(Material { withheld: withheld.clone(), rules: view.rules.into(), ..diffs });
    }
    Ok(materials)
}

/// A large diff is written below `.loope/`, and Gemini reads no file that the checkout ignores.
fn misses_its_diff_in_the_checkout(dialect: Dialect, material: &Material) -> bool {
    let mut diffs = material.diff.iter().chain(&material.revision);
    dialect == Dialect::Gemini && diffs.any(|diff| diff.file.is_some())
}

/// The agents that read in one place at the same time.
struct Readers<'p, H: Host> {
    visit: Visit<'p, H>,
    all: usize,
    finished: usize,
    /// What any of them has written into the checkout so far.
    strays: Vec<String>,
}

impl<H: Host> Readers<'_, H> {
    /// Deals with whatever was written, now that the agent in `role` has finished with `report`.
    fn finish_one(
        &mut self,
        host: &mut H,
        role: Role,
        report: &mut Report,
    ) -> Result<(), H::Error> {
        self.finished += 1;
        // In a workspace, to undo anything now would change the files of those who still read.
        let must_wait = self.visit.kind() == PlaceKind::Workspace && self.finished < self.all;
        if !must_wait {
            let written = self.undo(host, role)?;
            report.notes.extend(written.notes);
            self.strays.extend_from_slice(&written.strays);
            if !role.judges() {
                report.strays.extend(written.strays);
            }
        }
        if role.judges() && !self.strays.is_empty() {
            let paths = listed(&self.strays);
            let message = format!("{paths} changed during the review, which voids its verdict");
            report.notes.clear();
            report.outcome = Outcome::Failed(Failure::new(FailureKind::EditedCheckout, message));
        }
        Ok(())
    }

    fn undo(&mut self, host: &mut H, role: Role) -> Result<StrayWrites, H::Error> {
        let who = if self.all == 1 { format!("the {role}") } else { "a reviewer".into() };
        let undone = self.visit.undo(host, &|_| false)?;
        let mut written = StrayWrites::by(&who, self.visit.kind(), undone.paths);
        let ignored = self.visit.clear_ignored()?;
        let paths = [ignored.made, ignored.restored].concat();
        if !paths.is_empty() {
            let paths = listed(&paths);
            written.notes.push(format!("{who} wrote ignored files ({paths}); that was undone"));
        }
        Ok(written)
    }
}
