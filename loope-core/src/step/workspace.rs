//! Where a step works, and what becomes of writes by one that should only read.

use crate::git::TreeId;
use crate::host::{Host, Place, Prepared};
use crate::text::paths::listed;

/// What a step wrote although it should not have.
#[derive(Default)]
pub(crate) struct Written {
    pub notes: Vec<String>,
    /// Those that are still there, since they are in the user's checkout.
    pub strays: Vec<String>,
}

/// Gets ready for steps on `tree`. `None` if that was interrupted.
pub(crate) fn prepare<H: Host>(host: &mut H, tree: &TreeId) -> Result<Option<Prepared>, H::Error> {
    let mut prepared = host.prepare(tree)?;
    if prepared.failure.is_some() {
        return Ok((!host.now().cancelled).then_some(prepared));
    }
    if let Some(holds) = host.checkout_holds().filter(|holds| *holds != tree).cloned() {
        host.pin(&format!("checkout-{holds}"), &holds)?;
        let edited = listed(&host.changed_paths(tree, &holds)?);
        let note = format!("the checkout changed meanwhile ({edited}), so it is judged afresh");
        prepared.notes.push(note);
        prepared.drifted_to = Some(holds);
    }
    Ok(Some(prepared))
}

/// In place, the checkout serves for the tree that it holds. Any other needs a workspace.
pub(super) fn place_for(host: &impl Host, tree: &TreeId) -> Place {
    if host.checkout_holds() == Some(tree) { Place::Checkout } else { Place::Workspace }
}

/// After `who` should only have read `tree`.
pub(super) fn after_reading<H: Host>(
    host: &mut H,
    place: Place,
    tree: &TreeId,
    who: &str,
) -> Result<Written, H::Error> {
    let paths = host.undo(tree)?;
    let wrote = format!("{who} wrote {}", listed(&paths));
    Ok(match place {
        _ if paths.is_empty() => Written::default(),
        Place::Workspace => {
            Written { notes: vec![format!("{wrote}; that was undone")], strays: Vec::new() }
        }
        Place::Checkout => {
            let note = format!("{wrote}, which stays in the checkout but is not in the result");
            Written { notes: vec![note], strays: paths }
        }
    })
}
