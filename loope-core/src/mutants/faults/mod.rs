//! The faults that one changed statement can take.

mod branches;
mod clauses;
mod effects;
mod entry;
mod fault;
mod operands;
mod operators;
mod returns;
mod shell;
mod site;
mod statements;
mod stubs;
mod undo;

pub(super) use entry::{failure_at, fallback};
pub(super) use fault::{Fault, Manner, Worth};
pub(super) use site::Site;
pub(super) use stubs::in_stub;

use super::language::Family;

pub(super) fn at(site: &Site) -> Vec<Fault> {
    if site.does_as_before() {
        return Vec::new();
    }
    if site.code.is(Family::Shell) {
        return shell::faults(site);
    }
    let makers = [
        undo::faults,
        branches::faults,
        clauses::faults,
        statements::faults,
        operators::faults,
        returns::faults,
    ];
    makers.iter().flat_map(|maker| maker(site)).collect()
}
