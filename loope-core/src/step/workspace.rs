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
pub(crate) fn place_for(host: &impl Host, tree: &TreeId) -> Place {
    if host.checkout_holds() == Some(tree) { Place::Checkout } else { Place::Workspace }
}

impl Written {
    pub(crate) fn add(&mut self, more: Self) {
        self.notes.extend(more.notes);
        self.strays.extend(more.strays);
    }

    /// What to say of `paths`, which `who` wrote in `place`.
    pub(crate) fn by(who: &str, place: Place, paths: Vec<String>) -> Self {
        let wrote = format!("{who} wrote {}", listed(&paths));
        match place {
            _ if paths.is_empty() => Self::default(),
            Place::Workspace => {
                Self { notes: vec![format!("{wrote}; that was undone")], strays: Vec::new() }
            }
            Place::Checkout => {
                let note = format!("{wrote}, which stays in the checkout but is not in the result");
                Self { notes: vec![note], strays: paths }
            }
        }
    }
}

/// What to say of new links to what lies beside the project.
pub fn linked_note(paths: &[String]) -> String {
    format!(
        "the workspace has a link to {}, outside the project: steps use your own files there",
        listed(paths)
    )
}

/// What to say of the `links` that `setup` made into the checkout, each with the tracked path that
/// it leads to. With one of those, the checks would test the checkout.
pub fn links_into_the_checkout(
    links: &[(String, Option<String>)],
) -> Result<Option<String>, String> {
    if let Some((link, Some(source))) = links.iter().find(|(_, source)| source.is_some()) {
        return Err(format!(
            "the link {link} that `setup` made leads to {source} in your checkout, so the checks \
             would not test the work. Install there, or bring it in with workspace.copy"
        ));
    }
    let names: Vec<_> = links.iter().map(|(link, _)| link).collect();
    Ok(names.first().map(|_| {
        format!(
            "`setup` linked {} into your checkout: steps use your own files there",
            listed(&names)
        )
    }))
}
