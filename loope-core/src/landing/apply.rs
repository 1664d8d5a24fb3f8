//! Bringing a run's result into the checkout: all of it or none.

use serde::Serialize;

use super::chain::{chain_of, landed_as, left_behind};
use super::error::HandoverError;
use super::link::Link;
use super::ports::{CheckoutFiles, Merged, MovedFolders};
use crate::git::TreeId;
use crate::git::moved_aside;
use crate::text::paths::listed;

/// What `Project::apply` did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Applied {
    /// The files that it wrote or removed. None if the checkout had the change already.
    pub files: Vec<String>,
    /// What else the user should know.
    pub notes: Vec<String>,
}

/// Merges the change of the run `id`, and those of the runs that it builds on, into the checkout.
pub fn apply<H: CheckoutFiles>(host: &H, id: &str) -> Result<Applied, H::Error> {
    let claim = host.claim(id)?;
    let run = claim.as_ref();
    let head = host.resolve("HEAD")?.map(|head| head.commit);
    let whole_chain = chain_of(host, run, head.as_deref())?;
    let mut chain = &whole_chain[..];
    let mut notes = Vec::new();
    let record = run.record();
    if !record.converged {
        notes.push(format!("this run did not converge: {}", record.detail));
    }
    if let Some(head) = &head {
        notes.extend(left_behind(host, chain, head)?);
        chain = without_landed(host, chain, head)?;
    }

    let snapshot = host.snapshot()?;
    let files = snapshot.as_ref();
    host.back_up(files, &run.start)?;
    let chain = without_applied(host, chain, files)?;
    let merged = merge(host, chain, files)?;
    if !merged.conflicts.is_empty() {
        let paths = merged.conflicts.iter().map(|path| moved_aside(path).unwrap_or(path).into());
        return Err(HandoverError::Conflicts { paths: paths.collect() }.into());
    }
    let written = host.write(snapshot, &merged.tree, id)?;
    host.mark_applied(&claim)?;

    for path in written.submodules {
        notes.push(format!("the submodule {path} changed; update it by hand"));
    }
    if !written.untracked.is_empty() {
        notes.push(format!(
            "the change takes {} out of git, and your copy stays on disk; before you commit, run \
             `git rm --cached` on that",
            listed(&written.untracked)
        ));
    }
    let earlier = chain.iter().filter(|link| link.run != run.start.id && !link.is_on_a_plan);
    notes.extend(earlier.map(comes_along));
    Ok(Applied { files: written.files, notes })
}

fn comes_along(link: &Link) -> String {
    let doubt = if link.converged { "" } else { ", and which did not converge" };
    format!("with it comes run {}, which it builds on{doubt}", link.run)
}

/// `tree` with all the changes of `chain`.
fn merge<H: CheckoutFiles>(host: &H, chain: &[Link], tree: &TreeId) -> Result<Merged, H::Error> {
    let Some((first, last)) = chain.first().zip(chain.last()) else {
        return Ok(Merged { tree: tree.clone(), ..Merged::default() });
    };
    host.merge(tree, &first.commit.parent.commit, &last.commit.id, MovedFolders::Ignore)
}

/// `chain`, less the first links that have landed at or below `head`. The last link always stays.
fn without_landed<'a, H: CheckoutFiles>(
    host: &H,
    mut chain: &'a [Link],
    head: &str,
) -> Result<&'a [Link], H::Error> {
    while chain.len() > 1 && landed_as(host, &chain[0], head)?.is_some() {
        chain = &chain[1..];
    }
    Ok(chain)
}

/// `chain`, less the first links whose changes `tree` has. If run 1 was applied, and run 2 rewrote
/// the same lines, then to merge both into `tree` would conflict. The last link always stays.
fn without_applied<'a, H: CheckoutFiles>(
    host: &H,
    chain: &'a [Link],
    tree: &TreeId,
) -> Result<&'a [Link], H::Error> {
    for count in (1..chain.len()).rev() {
        let (earlier, later) = chain.split_at(count);
        if merge(host, earlier, tree)?.adds_nothing_to(tree) {
            return Ok(later);
        }
    }
    Ok(chain)
}
