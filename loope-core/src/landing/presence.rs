//! Whether a branch has a commit's change: whether that has landed, and has been reverted since.

use super::commit::Commit;
use super::ports::{History, MovedFolders, Runs};
use crate::git::{Base, CommitId};
use crate::record::Record;
use crate::run::State;

/// How long a row of reverts is followed, each of which takes back the one before.
const MOST_REVERTS: usize = 16;

/// The record of the run that made `commit`, or the original of that copy. `None` once that run has
/// been cleaned away, if its id now names a run of another worktree, or if `commit` was amended.
pub(super) fn run_of(host: &impl Runs, commit: &Commit) -> Option<Record> {
    let run = host.record(commit.run()?).ok()?;
    (run.commit.as_deref() == Some(commit.original())).then_some(run)
}

/// The commit at or below `tip` in which `run` has noted that its work landed.
pub(super) fn noted_in<H: History>(
    host: &H,
    run: &Record,
    tip: &str,
) -> Result<Option<CommitId>, H::Error> {
    let Some(landed) = &run.landed else { return Ok(None) };
    Ok(host.is_ancestor(&landed.commit, tip)?.then(|| CommitId::new(&landed.commit)))
}

/// The newest commit at or below `tip` that has brought the change of `commit`, as far as git shows it.
pub(super) fn landed_as<H: History>(
    host: &H,
    commit: &Commit,
    tip: &str,
) -> Result<Option<CommitId>, H::Error> {
    Ok(copies_of(host, commit, tip)?.into_iter().next())
}

/// All such commits, newest first.
pub(super) fn copies_of<H: History>(
    host: &H,
    commit: &Commit,
    tip: &str,
) -> Result<Vec<CommitId>, H::Error> {
    // The user may have merged the run's branch themselves.
    if host.is_ancestor(&commit.id, tip)? {
        return Ok(vec![commit.id.clone()]);
    }
    let since = &commit.parent.commit;
    if commit.is_a_result()
        && let Some(copy) = host.find_by_trailer(&commit.id, since, tip)?
    {
        return Ok(vec![copy]);
    }
    // A person's commit gets no trailer, and one that is amended keeps the trailers that it had. So
    // the change has to match. That also finds a copy that was cherry-picked, or rebased since.
    let mut copies = Vec::new();
    for copy in host.find_by_subject(commit.subject(), since, tip)? {
        if make_the_same_change(host, commit, &copy)? {
            copies.push(copy.id);
        }
    }
    Ok(copies)
}

/// Whether `commit`, replayed in the place of `other`, gives the tree of `other`.
pub(super) fn make_the_same_change<H: History>(
    host: &H,
    commit: &Commit,
    other: &Commit,
) -> Result<bool, H::Error> {
    let replayed =
        host.merge(&other.parent.tree, &commit.parent.tree, &commit.tree, MovedFolders::Follow)?;
    Ok(replayed.tree == other.tree)
}

/// The commit that landed the run's result, with whatever was merged in or resolved on the way.
/// `None` if it has not landed, or the branch has lost that commit since.
pub(super) fn landed_form<H: History>(host: &H, run: &State) -> Result<Option<Base>, H::Error> {
    let Some(landed) = &run.landed else { return Ok(None) };
    let Some(commit) = host.resolve(&landed.commit)? else { return Ok(None) };
    let Some(tip) = host.tip(&landed.branch)? else { return Ok(None) };
    let is_still_there = host.is_ancestor(&commit.commit, &tip.commit)?;
    Ok(is_still_there.then_some(commit))
}

/// The commit by which `git revert` has taken `landed` out of `tip`, unless the change is back.
pub(super) fn reverted_by<H: History>(
    host: &H,
    landed: &CommitId,
    tip: &Base,
) -> Result<Option<CommitId>, H::Error> {
    let mut reverts: Vec<CommitId> = Vec::new();
    while reverts.len() < MOST_REVERTS
        && let Some(next) = host.find_revert(reverts.last().unwrap_or(landed), &tip.commit)?
    {
        reverts.push(next);
    }
    if reverts.len().is_multiple_of(2) {
        return Ok(None);
    }
    // Someone may have made the same change again by hand.
    let Some(commit) = host.commit(landed)? else { return Ok(None) };
    let is_back = has_the_change(host, tip, &commit.parent, &commit.as_base())?;
    Ok(reverts.pop().filter(|_| !is_back))
}

/// Whether `tip` is as if the change from `before` to `after` had never been made.
pub(super) fn is_undone<H: History>(
    host: &H,
    tip: &Base,
    before: &Base,
    after: &Base,
) -> Result<bool, H::Error> {
    Ok(before.tree != after.tree && has_the_change(host, tip, after, before)?)
}

/// Whether `tip` has all of the change that leads `from` one commit `to` the other.
pub(super) fn has_the_change<H: History>(
    host: &H,
    tip: &Base,
    from: &Base,
    to: &Base,
) -> Result<bool, H::Error> {
    let merged = host.merge(&tip.tree, &from.tree, &to.tree, MovedFolders::Follow)?;
    Ok(merged.adds_nothing_to(&tip.tree))
}
