//! A run's result is its branch as that is now, with whatever people have done there since.

use super::commit::Commit;
use super::error::HandoverError;
use super::ports::{History, Runs};
use super::presence::{is_undone, landed_as};
use crate::Progress;
use crate::git::{Base, is_loopes};
use crate::run::{Kind, State, result_to_apply};

/// What there is to hand over of a run.
pub(super) struct Delivered {
    /// The commit that the run ended with. For a plan's last fix, its copy on the plan's branch.
    pub own: Base,
    /// The tip of its branch. Without a branch, it is `own`.
    pub top: Base,
    pub branch: Option<String>,
    /// A branch that the run had to leave, because someone had committed to it before it was resumed.
    pub left: Option<(String, Base)>,
    /// The run's branch, if that has been deleted or renamed.
    pub gone: Option<String>,
}

impl Delivered {
    pub(super) fn of<H: History + Runs>(host: &H, run: &State) -> Result<Self, H::Error> {
        host.adopt(&run.start)?;
        let id = result_to_apply(run)?;
        let gone = || HandoverError::CommitGone { commit: id.to_string() };
        let own = host.resolve(id)?.ok_or_else(gone)?;
        let (own, branch) = match landed_in_its_plan(host, run, &own)? {
            Some((copy, plan)) => (copy, Some(plan)),
            None => (own, branch_of(run)),
        };
        let alone = Self { top: own.clone(), own, branch: None, left: None, gone: None };
        let Some(branch) = branch else { return Ok(alone) };
        let Some(top) = host.tip(branch)? else {
            return Ok(Self { gone: Some(branch.into()), ..alone });
        };
        if !is_still_its_branch(host, run, branch, &alone.own, &top)? {
            host.tell(Progress::Warning(format!(
                "{branch} has nothing of run {} any more, so its commits are left out, up to {:.12}",
                run.start.id, top.commit
            )));
            return Ok(alone);
        }
        let left = branch_left_by(host, run, branch)?;
        // An approval changes no file, so what was added while the run waited is on top of its result.
        if let Some((earlier, tip)) = left.as_ref().filter(|_| top == alone.own) {
            let line = host.line(&tip.commit, &[&run.start.base.commit])?;
            if line.iter().any(|commit| commit.tree == top.tree) {
                return Ok(Self { top: tip.clone(), branch: Some(earlier.clone()), ..alone });
            }
        }
        Ok(Self { top, branch: Some(branch.into()), left, ..alone })
    }

    /// Whether someone has changed a file since the run ended.
    pub(super) fn is_edited(&self) -> bool {
        self.top.tree != self.own.tree
    }

    /// The commit that the branch's own change is measured against. It is the run's base, unless the
    /// work was rebased on the user's branch, or has had that merged in.
    pub(super) fn base<H: History>(&self, host: &H, run: &State) -> Result<Base, H::Error> {
        let base = &run.start.base;
        if base.uncommitted {
            let line = host.line(&self.top.commit, &[&base.commit])?;
            if let Some(rebased) = line.iter().rfind(|commit| commit.holds_uncommitted_work()) {
                return Ok(Base { uncommitted: true, ..rebased.as_base() });
            }
        }
        let Some(fork) = self.fork_from_the_users_branch(host, run)? else {
            return Ok(base.clone());
        };
        let is_later =
            fork.commit != base.commit && host.is_ancestor(&base.commit, &fork.commit)?;
        Ok(if is_later { fork } else { base.clone() })
    }

    /// Where the branch leaves the one that the user was on when the run began. `None` if the
    /// branch has not moved, or that one has the work too.
    pub(super) fn fork_from_the_users_branch<H: History>(
        &self,
        host: &H,
        run: &State,
    ) -> Result<Option<Base>, H::Error> {
        let users = run.start.users_branch.as_deref().filter(|name| !is_loopes(name));
        let Some(users) = users.filter(|_| self.top != self.own) else { return Ok(None) };
        let Some(tip) = host.tip(users)? else { return Ok(None) };
        let Some(fork) = host.merge_base(&self.top.commit, &tip.commit)? else { return Ok(None) };
        let has_the_work =
            fork.commit == self.top.commit || host.is_ancestor(&self.own.commit, &fork.commit)?;
        Ok((!has_the_work).then_some(fork))
    }
}

/// The last review of a plan stands for the plan's branch, once that has what the review mended.
/// Returns the review's result `own` as that branch got it, and the branch.
fn landed_in_its_plan<'a, H: History>(
    host: &H,
    run: &'a State,
    own: &Base,
) -> Result<Option<(Base, &'a str)>, H::Error> {
    let Kind::PlanReview(review) = &run.start.kind else { return Ok(None) };
    let branch = &*review.plan.branch;
    if own.commit == review.tip.commit {
        return Ok(Some((own.clone(), branch)));
    }
    // The note counts even if the copy has been amended since.
    if let Some(noted) = run.landed.as_ref().filter(|landed| landed.branch == branch) {
        return Ok(Some((host.resolve(&noted.commit)?.unwrap_or_else(|| own.clone()), branch)));
    }
    let Some(top) = host.tip(branch)? else { return Ok(None) };
    if let Some(fix) = host.commit(&own.commit)?
        && let Some(copy) = landed_as(host, &fix, &top.commit)?
    {
        return Ok(host.resolve(&copy)?.map(|copy| (copy, branch)));
    }
    Ok(has_a_commit_of(host, run, &top)?.then(|| (own.clone(), branch)))
}

/// The branch that holds the run's result. A review that changed nothing has no branch of its own, so
/// its result is on the branch that it reviewed.
fn branch_of(run: &State) -> Option<&str> {
    let own = run.delivered_branch();
    match &run.start.kind {
        Kind::Review(review) => own.or(review.branch.as_deref()),
        _ => own,
    }
}

/// The run's first branch and its tip, if the run is on `current` by now, and that tip is a person's.
fn branch_left_by<H: History>(
    host: &H,
    run: &State,
    current: &str,
) -> Result<Option<(String, Base)>, H::Error> {
    let first = run.start.first_branch();
    let last = run.delivered_branch();
    if *first == *current || last != Some(current) {
        return Ok(None);
    }
    let Some(tip) = host.tip(&first)? else { return Ok(None) };
    let is_its_own_tree = run.steps.iter().any(|step| *step.tree() == tip.tree);
    let was_its_branch = first.contains(&run.start.id) || has_a_commit_of(host, run, &tip)?;
    Ok((was_its_branch && !is_its_own_tree).then(|| (first.to_string(), tip)))
}

/// A name without the run's id may have been used again, for work that has nothing of the run's change.
fn is_still_its_branch<H: History>(
    host: &H,
    run: &State,
    branch: &str,
    own: &Base,
    top: &Base,
) -> Result<bool, H::Error> {
    if branch.contains(&run.start.id) || top.tree == own.tree {
        return Ok(true);
    }
    if host.is_ancestor(&own.commit, &top.commit)? || has_a_commit_of(host, run, top)? {
        return Ok(true);
    }
    let is_another_runs = host.commit(&top.commit)?.is_some_and(|commit| commit.is_a_result());
    Ok(!is_another_runs && !is_undone(host, top, &run.start.base, own)?)
}

fn has_a_commit_of<H: History>(host: &H, run: &State, top: &Base) -> Result<bool, H::Error> {
    let names_the_run = |commit: &Commit| commit.run() == Some(&run.start.id);
    Ok(host.line(&top.commit, &[&run.start.base.commit])?.iter().any(names_the_run))
}

/// Where the change of a run that has ended starts and ends, if people have edited its branch.
pub fn edited_change<H: History + Runs>(
    host: &H,
    run: &State,
) -> Result<Option<(Base, Base)>, H::Error> {
    if result_to_apply(run).is_err() {
        return Ok(None);
    }
    let delivered = Delivered::of(host, run)?;
    if !delivered.is_edited() {
        return Ok(None);
    }
    Ok(Some((delivered.base(host, run)?, delivered.top)))
}
