//! Replaying a run's commits on a remote's branch that has moved: on what a colleague has pushed to
//! the pull request, or on the branch that an earlier request was merged into.

use super::ports::Remotes;
use crate::git::{Base, TreeId};
use crate::landing::commit::Commit;
use crate::landing::copies::copy;
use crate::landing::destination::{LandingOrder, OnARemote};
use crate::landing::error::HandoverError;
use crate::landing::link::Link;
use crate::landing::ports::{Merged, MovedFolders};
use crate::landing::proving::Replay;
use crate::record::StopReason;
use crate::run::State;

pub(super) struct Destination<'a> {
    /// Such as `origin/main`.
    pub name: String,
    pub kind: OnARemote,
    pub tip: &'a Base,
}

/// Returns the new tip, which is the old one if that has the whole change. It moves no branch. A
/// landing proves the merged tree first, unless the work is not proven anyway.
pub(super) fn carry<H: Remotes>(
    host: &H,
    run: &State,
    is_proven: bool,
    commits: &[Commit],
    to: &Destination,
) -> Result<Base, H::Error> {
    let id = &run.start.id;
    let link = commits.first().and_then(|first| Link::new(id, first.parent.clone(), commits));
    let Some(link) = link else { return Ok(to.tip.clone()) };
    host.check_identity()?;
    let tree = if is_proven {
        let branch = to.name.clone();
        let order =
            LandingOrder { id: id.clone(), run: run.clone(), branch, remote: Some(to.kind) };
        proven_tree(host, &order, &link, to.tip)?
    } else {
        let merged = merge(host, &link.change, to.tip)?;
        if !merged.conflicts.is_empty() {
            let (id, branch, paths) = (id.clone(), to.name.clone(), merged.conflicts);
            return Err(HandoverError::DraftConflicts { id, branch, paths }.into());
        }
        merged.tree
    };
    if tree == to.tip.tree {
        return Ok(to.tip.clone());
    }
    let commit = copy(host, &link, to.tip, &tree)?.pop().unwrap_or_else(|| to.tip.commit.clone());
    Ok(Base { commit, tree, uncommitted: false })
}

pub(super) fn merge<H: Remotes>(host: &H, change: &Commit, tip: &Base) -> Result<Merged, H::Error> {
    host.merge(&tip.tree, &change.parent.tree, &change.tree, MovedFolders::Follow)
}

/// A landing that has been paid for is taken, or gone on with.
fn proven_tree<H: Remotes>(
    host: &H,
    order: &LandingOrder,
    link: &Link,
    tip: &Base,
) -> Result<TreeId, H::Error> {
    let replay = Replay::new(host, order, link, tip)?;
    if replay.is_proven {
        return Ok(replay.change.tree);
    }
    let merged = merge(host, &replay.change, tip)?;
    if merged.adds_nothing_to(&tip.tree) {
        return Ok(merged.tree);
    }
    let landing = replay.prove(host, merged)?;
    if landing.converged && landing.tree != *tip.tree {
        return Ok(TreeId::new(landing.tree));
    }
    let has_ended_empty = landing.converged || landing.stop_reason == Some(StopReason::NoChange);
    let gave_all_up = has_ended_empty && landing.tree == *tip.tree;
    let (id, branch, landing) = (order.id.clone(), order.branch.clone(), landing.id);
    if gave_all_up {
        return Err(HandoverError::NothingLeft { id, branch, landing }.into());
    }
    Err(HandoverError::NotProvenThere { id, branch, landing }.into())
}
