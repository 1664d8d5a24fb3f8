//! Proving a branch that people have changed since its run ended. Each such proof is a run of the
//! kind `recheck`.

use super::error::HandoverError;
use super::ports::{History, Runs};
use super::presence::run_of;
use super::survey::Survey;
use crate::Progress;
use crate::record::{Record, RunKind};
use crate::run::{Accepted, Confinement, Later, Start, State};

/// Proves the rest of the run's branch, as one change. If a recheck of that very tip has been paid
/// for, it is taken or gone on with, and so is a review that has blocked its tree.
pub(super) fn recheck<H: History + Runs>(
    host: &H,
    run: &State,
    survey: &Survey,
) -> Result<Record, H::Error> {
    if let Some(objection) = &survey.proofs.objection {
        return Ok(objection.clone());
    }
    let serves_it =
        |other: &&Record| other.kind == RunKind::Recheck && other.serves() == Some(&run.start.id);
    let earlier: Vec<_> = survey.proofs.related.iter().filter(serves_it).collect();
    let is_for_this_tip = |other: &&&Record| {
        let commit = other.rechecks.as_ref().map(|rechecks| &*rechecks.commit);
        commit == Some(&survey.top().commit) && other.base == *survey.foot.commit
    };
    if let Some(begun) = earlier.iter().find(is_for_this_tip) {
        if begun.converged {
            return Ok((*begun).clone());
        }
        if begun.can_go_on() {
            return host.resume(&begun.id);
        }
    }

    // Commits that are pushed to a reviewed branch are as foreign as those that were reviewed.
    let is_a_review =
        run.start.kind.run_kind() == RunKind::Review && run.start.kind.plan().is_none();
    let is_reviewed = !is_a_review && survey.is_reviewed(host, run)?;
    let what = if is_reviewed { "checked" } else { "checked and reviewed" };
    host.tell(Progress::Notice(format!(
        "the work of run {} has changes that no run has proven, up to {:.12}, so it is {what} again",
        run.start.id,
        survey.top().commit
    )));
    let spent = earlier.iter().map(|recheck| recheck.usage).sum();
    let change = (survey.foot.clone(), survey.top().clone());
    let accepted = accepted_in(host, survey)?;
    let confinement = confinement(host, run, run.start.kind.plan().is_some(), "recheck");
    host.prove(Start::recheck(run, change, is_reviewed, accepted, spent, confinement), Vec::new())
}

/// What was waived in the runs whose work the branch has, oldest first.
fn accepted_in<H: Runs>(host: &H, survey: &Survey) -> Result<Vec<Accepted>, H::Error> {
    let mut accepted = Vec::new();
    for run in survey.proofs.related.iter().rev().filter(|run| run.converged) {
        let is_another_plan =
            run.is_whole_plan() && !survey.proofs.proving().any(|span| span.run.id == run.id);
        if !is_another_plan {
            accepted.extend(host.state(&run.id)?.accepted());
        }
    }
    Ok(accepted)
}

/// Fails if the rest has the untouched result of an earlier run that did not converge.
pub(super) fn refuse_a_failed_foundation(
    host: &impl Runs,
    run: &State,
    survey: &Survey,
) -> Result<(), HandoverError> {
    let commits = survey.chain.commits.iter().enumerate().skip(survey.start_of_the_rest());
    let unproven = commits.filter(|(index, _)| !survey.proofs.covers(*index));
    let mut makers = unproven.filter_map(|(_, commit)| run_of(host, commit));
    match makers.find(|maker| !maker.converged && maker.id != run.start.id) {
        Some(earlier) => Err(HandoverError::BuildsOnUnproven {
            id: run.start.id.clone(),
            earlier: earlier.id,
            commit: survey.top().commit.to_string(),
        }),
        None => Ok(()),
    }
}

/// Whether the `proof` of the work of `run` is confined. A plan resolved its settings when it began,
/// and the user may have switched branches since, so for a plan the checkout's are not read.
pub(super) fn confinement(
    host: &impl Runs,
    run: &State,
    is_of_a_plan: bool,
    proof: &str,
) -> Confinement {
    if is_of_a_plan {
        return Confinement::of(Later::LandingInAPlan, run.settings(), false);
    }
    let confinement = Confinement::of(Later::Landing, run.settings(), host.asks_for_the_sandbox());
    if confinement == Confinement::Added {
        host.tell(Progress::Notice(format!(
            "the run was not confined, but the {proof} is confined; --no-sandbox lands without"
        )));
    }
    confinement
}
