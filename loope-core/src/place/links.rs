//! Links that lead out of a workspace, and what to say of them.

use crate::host::{CheckoutLink, SetupHandle};
use crate::text::paths::listed;

/// What to say of new links to paths beside the project, if there are any.
pub(super) fn note_on_links_beside(paths: &[String]) -> Option<String> {
    if paths.is_empty() {
        return None;
    }
    Some(format!(
        "the workspace has a link to {}, outside the project: steps use your own files there",
        listed(paths)
    ))
}

/// A command that failed for want of `../common` deserves another try once that is linked. Returns
/// what to say of the new links, or `None` if its `output` misses nothing that exists.
pub(super) fn link_missed<W: SetupHandle>(
    workspace: &mut W,
    output: &str,
) -> Result<Option<String>, W::Error> {
    let linked = workspace.link_missed(output)?;
    Ok(note_on_links_beside(&linked))
}

/// `npm link` can make the checks import the checkout's source instead of the work. Says so, if one
/// of the `links` that `setup` made leads to tracked files.
pub(super) fn link_to_the_source(links: &[CheckoutLink]) -> Option<String> {
    links.iter().find_map(|link| {
        let source = link.source.as_ref()?;
        Some(format!(
            "the link {} that `setup` made leads to {source} in your checkout, so the checks \
             would not test the work. Install there, or bring it in with workspace.copy",
            link.path
        ))
    })
}

/// What to say of the `links` that `setup` made into the checkout, if there are any.
pub(super) fn note_on_links_into_the_checkout(links: &[CheckoutLink]) -> Option<String> {
    if links.is_empty() {
        return None;
    }
    let paths: Vec<_> = links.iter().map(|link| &link.path).collect();
    Some(format!(
        "`setup` linked {} into your checkout: steps use your own files there",
        listed(&paths)
    ))
}
