//! Takes back what an edit did to a statement. To take back a refactoring makes no difference, so
//! this is only for edits that look like new behaviour.

mod additions;
mod droppable;
mod items;
mod swaps;

use super::fault::Fault;
use super::site::Site;

pub(super) fn faults(site: &Site) -> Vec<Fault> {
    let Some(edit) = &site.edit else { return Vec::new() };
    let mut faults = swaps::faults(site, edit);
    faults.extend(site.tokens.iter().filter_map(|&at| items::without(site, edit, at)));
    if faults.is_empty() {
        faults.extend(additions::without(site, edit));
    }
    faults
}
