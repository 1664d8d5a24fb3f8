//! Bringing a run's result into the checkout: all of it or none.

use serde::Serialize;

use super::commit::Commit;
use super::error::HandoverError;
use super::omissions::{branches_ahead, left_behind};
use super::ports::{CheckoutFiles, Merged, MovedFolders};
use super::presence::run_of;
use super::survey::Survey;
use crate::git::{Base, TreeId, moved_aside};
use crate::run::State;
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
    let survey = Survey::of(host, run, head.as_deref())?;
    let mut notes = Vec::new();
    let record = run.record();
    if !record.converged {
        notes.push(format!("this run did not converge: {}", record.detail));
    }
    if survey.chain.delivered.is_edited() && !survey.is_proven(run) {
        notes.push("its branch was changed after the run, and nothing has proven that".into());
    }
    if let Some(head) = &head {
        notes.extend(left_behind(host, run, &survey, head)?);
        notes.extend(branches_ahead(host, run, &survey, head)?);
    }

    let snapshot = host.snapshot()?;
    let files = snapshot.as_ref();
    host.back_up(files, &run.start)?;
    let (from, commits) = what_is_left(host, run, &survey, files)?;
    let merged = merge(host, &from, survey.top(), files)?;
    if !merged.conflicts.is_empty() {
        let paths = merged.conflicts.iter().map(|path| moved_aside(path).unwrap_or(path).into());
        return Err(HandoverError::Conflicts { paths: paths.collect() }.into());
    }
    let earlier = commits.iter().filter(|it| it.is_a_result() && it.run() != Some(&run.start.id));
    notes.extend(earlier.filter_map(|commit| comes_along(host, commit)));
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
    Ok(Applied { files: written.files, notes })
}

fn comes_along(host: &impl CheckoutFiles, commit: &Commit) -> Option<String> {
    let has_failed = run_of(host, commit).is_some_and(|run| !run.converged);
    let doubt = if has_failed { ", and which did not converge" } else { "" };
    Some(format!("with it comes run {}, which it builds on{doubt}", commit.run()?))
}

/// `tree` with the change that leads `from` one commit `to` the other.
fn merge<H: CheckoutFiles>(
    host: &H,
    from: &Base,
    to: &Base,
    tree: &TreeId,
) -> Result<Merged, H::Error> {
    host.merge(tree, &from.tree, &to.tree, MovedFolders::Ignore)
}

/// The commit that the change to apply starts from, and the commits in that change.
fn what_is_left<H: CheckoutFiles>(
    host: &H,
    run: &State,
    survey: &Survey,
    files: &TreeId,
) -> Result<(Base, Vec<Commit>), H::Error> {
    let rest = survey.rest();
    // All has landed, but the files may have lost it since. So the run's own change comes again.
    if rest.is_empty() {
        return Ok((survey.chain.delivered.base(host, run)?, Vec::new()));
    }
    let from = survey.start_of_the_change(host, survey.start_of_the_rest()..survey.marks.len())?;
    // If run 1 was applied, and run 2 rewrote the same lines, then to merge both would conflict.
    let parts = if survey.has_a_merge() { 0 } else { rest.len() };
    for count in (1..parts).rev() {
        let applied = rest[count - 1].as_base();
        if merge(host, &from, &applied, files)?.adds_nothing_to(files) {
            return Ok((applied, rest[count..].to_vec()));
        }
    }
    // The same holds for a result that was applied, and then amended.
    let own = &survey.chain.delivered.own;
    let is_amended = survey.chain.delivered.is_edited()
        && own.tree != survey.foot.tree
        && run.start.base.commit == survey.foot.commit;
    if is_amended && merge(host, &survey.foot, own, files)?.adds_nothing_to(files) {
        return Ok((own.clone(), rest.to_vec()));
    }
    Ok((from, rest.to_vec()))
}
