//! Commits that have landed, and have been amended or rebased on their branch since. What is left to
//! land of such a commit is the difference, which may also take away some of what it had brought.

use super::commit::Commit;
use super::ports::{History, Runs};
use super::presence::{is_undone, landed_as, noted_in, reverted_by};
use super::proofs::Proofs;
use crate::git::{Base, CommitId};
use crate::record::Record;

/// An earlier form of one of a chain's commits.
#[derive(Clone)]
pub(super) struct EarlierForm {
    pub commit: Commit,
    /// The commit that landed it.
    pub landed: CommitId,
}

/// For each of `commits`: the form in which it has last landed on `onto`, if that is another one and
/// has not been reverted. A wrong answer would take other work off `onto`, so only commits that Loope
/// has landed from the same branch count.
pub(super) fn earlier_forms<H: History + Runs>(
    host: &H,
    proofs: &Proofs,
    commits: &[Commit],
    onto: &Base,
) -> Result<Vec<Option<EarlierForm>>, H::Error> {
    let mut forms: Vec<Option<EarlierForm>> = vec![None; commits.len()];
    let mut is_settled = vec![false; commits.len()];
    let runs = proofs.last_landed.iter().chain(&proofs.related);
    for run in runs.filter(|run| run.converged && run.landed.is_some() && run.lands.is_none()) {
        let Some(old_tip) = tip_of(host, run)? else { continue };
        for old in host.line(&old_tip, &[&run.base])?.into_iter().filter(|it| !it.is_merge()) {
            if let Some(same) = commits.iter().position(|commit| commit.id == old.id) {
                is_settled[same] = true;
                continue;
            }
            let is_its_new_form = |at: &usize| !is_settled[*at] && commits[*at].is_a_form_of(&old);
            let Some(at) = (0..commits.len()).find(is_its_new_form) else { continue };
            if !has_taken_its_place(host, proofs, run, &old, &commits[at])? {
                continue;
            }
            let copy = landed_as(host, &old, &onto.commit)?;
            let Some(landed) = copy.or(noted_in(host, run, &onto.commit)?) else { continue };
            is_settled[at] = true;
            let is_reverted = reverted_by(host, &landed, onto)?.is_some()
                || is_undone(host, onto, &old.parent, &old.as_base())?;
            // After a rebase on the landed commit, the new form is the difference already.
            if !is_reverted && !host.is_ancestor(&landed, &commits[at].id)? {
                forms[at] = Some(EarlierForm { commit: old, landed });
            }
        }
    }
    Ok(forms)
}

/// The last commit of the work that `run` proved.
fn tip_of<H: Runs>(host: &H, run: &Record) -> Result<Option<String>, H::Error> {
    if run.commit.is_some() {
        return Ok(run.commit.clone());
    }
    Ok(host.state(&run.id)?.start.kind.reviewed().map(|work| work.commit.to_string()))
}

/// Whether the branch that `run` proved has lost `old`, and has `new`. A follow-up keeps the commits
/// that it began on, so in its chain `new` may well be the older form.
fn has_taken_its_place<H: History>(
    host: &H,
    proofs: &Proofs,
    run: &Record,
    old: &Commit,
    new: &Commit,
) -> Result<bool, H::Error> {
    let is_of_a_loop = run.rechecks.as_ref().is_some_and(|it| it.loop_name.is_some());
    if is_of_a_loop || owner_of(run) == proofs.owner {
        return Ok(true);
    }
    let Some(owner) = proofs.related.iter().find(|other| other.id == owner_of(run)) else {
        return Ok(false);
    };
    let plan = owner.plan.as_ref().filter(|_| owner.is_whole_plan());
    let branch = plan.map(|plan| &plan.branch).or(owner.branch.as_ref());
    let Some(tip) = branch.map(|name| host.tip(name)).transpose()?.flatten() else {
        return Ok(false);
    };
    Ok(host.is_ancestor(&new.id, &tip.commit)? && !host.is_ancestor(&old.id, &tip.commit)?)
}

/// The run whose branch `run` has proven.
fn owner_of(run: &Record) -> &str {
    run.serves().unwrap_or(&run.id)
}
