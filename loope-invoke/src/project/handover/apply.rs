//! Bringing a run's result into the checkout: all of it or none.

use loope_core::git::TreeId;
use loope_core::landing::{Link, Merged};
use loope_core::proof::moved_aside;
use serde::Serialize;

use super::swap::write_files;
use crate::error::{Error, Result};
use crate::git::Difference;
use crate::project::Project;
use crate::project::runs::Claimed;
use crate::workspace::Checkout;

/// Marks a run whose result was applied, for `clean`.
pub(in crate::project) const APPLIED: &str = ".applied";

/// What [`Project::apply`] did.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Applied {
    /// The files that it wrote or removed. None if the checkout had the change already.
    pub files: Vec<String>,
    /// What else the user should know.
    pub notes: Vec<String>,
}

impl Project {
    /// Merges a run's change, and those of the runs that it builds on, into the checkout, with
    /// whatever has been edited there since. Only files change: nothing is staged or committed. With
    /// a conflict, nothing changes at all.
    pub fn apply(&self, id: &str) -> Result<Applied> {
        let Claimed { folder, state, .. } = &self.claim(id)?;
        let (git, record, mut applied) = (self.repo.git(), state.record(), Applied::default());
        let head = git.resolve("HEAD")?;
        let mut chain = self.chain_of(state, head.as_deref())?;
        if !record.converged {
            applied.notes.push(format!("this run did not converge: {}", record.detail));
        }
        if let Some(head) = &head {
            applied.notes.extend(self.left_behind(&chain, head)?);
            while chain.len() > 1 && self.landed_as(&chain[0], head)?.is_some() {
                chain.remove(0);
            }
        }

        let mut checkout = Checkout::to_write(&self.repo)?;
        let current = &checkout.files.tree().clone();
        let before = git.commit(
            current,
            Some(&state.start.base.commit),
            "The checkout before `loope apply`\n",
        )?;
        git.pin(&state.start.key, "before-apply", &before)?;
        let lacking = self.not_yet_in(current, &chain)?;
        let merged = match lacking.first().zip(lacking.last()) {
            Some((first, last)) => {
                let Merged { tree, conflicts, .. } =
                    git.replay(current, (&first.commit.parent.commit, &last.commit.id), false)?;
                if !conflicts.is_empty() {
                    let named =
                        conflicts.iter().map(|path| moved_aside(path).unwrap_or(path).into());
                    return Err(Error::Conflicts(named.collect()));
                }
                tree
            }
            None => current.clone(),
        };
        let (submodules, changes): (Vec<_>, Vec<_>) =
            git.differences(current, &merged)?.into_iter().partition(|change| change.is_submodule);
        let by_hand = |change: Difference| {
            format!("the submodule {} changed; update it by hand", change.path)
        };
        applied.notes.extend(submodules.into_iter().map(by_hand));
        for Link { run, converged, .. } in
            lacking.iter().filter(|link| link.run != state.start.id && !link.is_on_a_plan)
        {
            let doubt = if *converged { "" } else { ", and which did not converge" };
            applied.notes.push(format!("with it comes run {run}, which it builds on{doubt}"));
        }
        write_files(&self.repo, &mut checkout, &folder.id, &merged, &changes, || Ok(()))?;
        folder.dir.write(APPLIED, "")?;
        applied.files = changes.into_iter().map(|change| change.path).collect();
        Ok(applied)
    }

    /// `chain`, less the earlier links that `tree` has. To merge those again could only conflict
    /// with the later ones.
    fn not_yet_in<'a>(&self, tree: &TreeId, chain: &'a [Link]) -> Result<&'a [Link]> {
        for at in (1..chain.len()).rev() {
            let earlier = (&chain[0].commit.parent.commit, &chain[at - 1].commit.id);
            let merged = self.repo.git().replay(tree, earlier, false)?;
            if merged.tree == *tree && merged.conflicts.is_empty() {
                return Ok(&chain[at..]);
            }
        }
        Ok(chain)
    }
}
