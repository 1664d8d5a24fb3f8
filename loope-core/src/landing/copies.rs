//! The commits that a link becomes on the branch. Each keeps its author and its message.

use super::commit::{Commit, LANDED};
use super::link::Link;
use super::ports::{MovedFolders, NewCommit, Target};
use crate::git::{Base, CommitId, TreeId};

/// Returns the commits that lead from `tip` to `tree`, oldest first, and moves no branch.
pub(super) fn copy<H: Target>(
    host: &H,
    link: &Link,
    tip: &Base,
    tree: &TreeId,
) -> Result<Vec<CommitId>, H::Error> {
    if link.change.is_merge() {
        return merge(host, link, tip, tree);
    }
    let mut copies = Vec::new();
    let mut parent = tip.clone();
    let mut commits = link.commits.iter().filter(|it| !link.landed.contains(&it.id)).peekable();
    while let Some(commit) = commits.next() {
        let is_last = commits.peek().is_none();
        let tree = if is_last { tree.clone() } else { tree_after(host, link, commit, tip, tree)? };
        let is_in_place = commit.parent.commit == parent.commit && commit.tree == tree;
        let id = if is_in_place && !commit.is_a_result() {
            commit.id.clone()
        } else {
            let author_of = (!commit.has_no_author()).then_some(&commit.id);
            let message = &commit.landed_message();
            let parents = &[&parent.commit];
            host.commit_as_user(NewCommit { tree: &tree, parents, message, author_of })?
        };
        copies.push(id.clone());
        parent = Base { commit: id, tree, uncommitted: false };
    }
    Ok(copies)
}

/// A merge cannot be replayed without losing whose commits it brought. So work that has one is merged
/// as it is.
fn merge<H: Target>(
    host: &H,
    link: &Link,
    tip: &Base,
    tree: &TreeId,
) -> Result<Vec<CommitId>, H::Error> {
    let top = &link.change;
    let mut commits: Vec<_> = link.commits.iter().map(|commit| commit.id.clone()).collect();
    if top.tree != *tree || !host.is_ancestor(&tip.commit, &top.id)? {
        let message =
            &format!("Merge the work that run {} proved\n\n{LANDED}: {}\n", link.run, top.id);
        let parents = &[&tip.commit, &top.id];
        commits.push(host.commit_as_user(NewCommit { tree, parents, message, author_of: None })?);
    }
    Ok(commits)
}

/// The branch's tree after `commit`, which is not the link's last, if `last` is the tree in the end.
fn tree_after<H: Target>(
    host: &H,
    link: &Link,
    commit: &Commit,
    tip: &Base,
    last: &TreeId,
) -> Result<TreeId, H::Error> {
    let whole = &link.change;
    if tip.tree == whole.parent.tree && *last == whole.tree && link.landed.is_empty() {
        return Ok(commit.tree.clone());
    }
    // To take the later commits out of the last tree leaves what the landing's implementer mended
    // with the earlier ones. Where an agent wrote the first, that keeps it out of a person's commit.
    let backwards = host.merge(last, &whole.tree, &commit.tree, MovedFolders::Follow)?;
    let begins_with_an_agent = link.commits.first().is_some_and(Commit::has_an_agents_work);
    if backwards.conflicts.is_empty() && begins_with_an_agent {
        return Ok(backwards.tree);
    }
    let forwards = host.merge(&tip.tree, &whole.parent.tree, &commit.tree, MovedFolders::Follow)?;
    if forwards.conflicts.is_empty() {
        Ok(forwards.tree)
    } else if backwards.conflicts.is_empty() {
        Ok(backwards.tree)
    } else {
        // No commit may have conflict markers, so those files are as they were resolved.
        host.overlay(&forwards.tree, last, &forwards.conflicts)
    }
}
