//! The branch of a pull request on its remote: which one it is, and moving it.

use super::ports::Remotes;
use super::pushes::pushers;
use crate::Progress;
use crate::git::{Base, Branch, CommitId, is_loopes};
use crate::landing::error::HandoverError;
use crate::record::{AddedSecret, PullRequest, Record};

/// A branch on a remote that Loope may move.
pub(super) struct RemoteBranch {
    pub remote: String,
    pub name: String,
    /// Where it is. `None` if it has yet to be made.
    pub tip: Option<CommitId>,
}

impl RemoteBranch {
    /// The branch that Loope made for `request`.
    pub(super) fn of<H: Remotes>(host: &H, request: &PullRequest) -> Result<Self, H::Error> {
        let tip = host.remote_tip(&request.remote, &request.branch)?;
        Ok(Self { remote: request.remote.clone(), name: request.branch.clone(), tip })
    }

    /// A branch for the first push of `top`, which has the work of `runs`.
    pub(super) fn choose<H: Remotes>(
        host: &H,
        remote: String,
        runs: &[Record],
        top: &Base,
    ) -> Result<Self, H::Error> {
        let wanted = Branch::new(wanted_name(host, &remote, runs)?);
        for name in wanted.variants() {
            let tip = host.remote_tip(&remote, &name)?;
            let is_available = match &tip {
                Some(tip) if is_loopes(&name) => is_an_earlier_push(host, tip, runs, top)?,
                Some(tip) => is_a_pushed_plan(host, &name, tip, runs, top)?,
                None => !is_below_a_branch(host, &remote, &name)?,
            };
            if !is_available {
                continue;
            }
            if name != wanted {
                let notice =
                    format!("the name {wanted} is taken on {remote}, so the branch is {name}");
                host.tell(Progress::Notice(notice));
            }
            return Ok(Self { remote, name: name.to_string(), tip });
        }
        Err(HandoverError::NamesTaken { remote, branch: wanted.to_string() }.into())
    }

    /// Fails if the branch has moved since it was looked at.
    pub(super) fn move_to<H: Remotes>(&self, host: &H, commit: &str) -> Result<(), H::Error> {
        if self.tip.as_deref() == Some(commit) {
            return Ok(());
        }
        let secrets = AddedSecret::not_accepted(&host.secrets_to_publish(&self.remote, commit)?);
        if !secrets.is_empty() {
            return Err(HandoverError::HoldsSecrets { secrets }.into());
        }
        if self.tip.is_none()
            && let Some(newest) = host.newest_unpublished(commit)?
        {
            let warning =
                format!("commits of yours that were on no remote go along, up to {newest:.12}");
            host.tell(Progress::Warning(warning));
        }
        if host.push(&self.remote, &self.name, commit, self.tip.as_deref())? {
            Ok(())
        } else {
            Err(self.has_moved().into())
        }
    }

    pub(super) fn has_moved(&self) -> HandoverError {
        HandoverError::RemoteHasMoved { remote: self.remote.clone(), branch: self.name.clone() }
    }
}

pub fn choose_remote<H: Remotes>(host: &H) -> Result<String, H::Error> {
    if let Some(remote) = host.push_default()? {
        return Ok(remote);
    }
    match &host.remotes()?[..] {
        [only] => Ok(only.clone()),
        all if all.iter().any(|name| name == "origin") => Ok("origin".into()),
        _ => Err(HandoverError::NoRemote.into()),
    }
}

fn wanted_name<H: Remotes>(host: &H, remote: &str, runs: &[Record]) -> Result<String, H::Error> {
    let Some(run) = runs.last() else { return Ok("loope/work".into()) };
    // An issue's first request has the branch by which other clones know of it.
    if let Some(issue) = &run.issue {
        let first =
            PullRequest { remote: remote.into(), branch: issue.branch(), ..PullRequest::default() };
        if pushers(host, &first)?.is_empty() {
            return Ok(first.branch);
        }
    }
    if run.is_whole_plan()
        && let Some(plan) = &run.plan
    {
        // A plan may have been built on the default branch itself, which must not be pushed to.
        let refs = host.refs()?;
        let is_the_default = refs.default_branch().is_some_and(|(name, _)| **name == *plan.branch);
        if !is_the_default {
            return Ok(plan.branch.clone());
        }
    }
    Ok(run.branch.clone().unwrap_or_else(|| format!("loope/{}", run.id)))
}

/// Whether `tip` is this very work, from `batch --push` or from a call that was killed. A colleague's
/// clone numbers its runs as this one does, so a name alone says nothing.
fn is_an_earlier_push<H: Remotes>(
    host: &H,
    tip: &CommitId,
    runs: &[Record],
    top: &Base,
) -> Result<bool, H::Error> {
    if *tip == top.commit {
        return Ok(true);
    }
    let Some(commit) = host.commit(tip)? else { return Ok(false) };
    if runs.iter().all(|run| commit.run() != Some(&run.id)) {
        return Ok(false);
    }
    // A commit that was replayed gets another id each time.
    let parent_of_top = host.commit(&top.commit)?.map(|top| top.parent);
    let is_its_twin = commit.tree == top.tree && Some(commit.parent) == parent_of_top;
    Ok(is_its_twin || host.is_ancestor(tip, &top.commit)?)
}

/// Whether `batch --push` has made the branch `name`, which is at `tip`. A branch that people share
/// has an upstream, and Loope sets none.
fn is_a_pushed_plan<H: Remotes>(
    host: &H,
    name: &str,
    tip: &CommitId,
    runs: &[Record],
    top: &Base,
) -> Result<bool, H::Error> {
    let is_on_it = |run: &Record| run.plan.as_ref().is_some_and(|plan| plan.branch == name);
    let Some(commit) = host.commit(tip)? else { return Ok(false) };
    Ok(runs.last().is_some_and(|run| run.is_whole_plan() && is_on_it(run))
        && runs.iter().any(|run| is_on_it(run) && commit.run() == Some(&run.id))
        && host.is_ancestor(tip, &top.commit)?
        && !host.has_an_upstream(name)?)
}

/// With a branch called `loope`, git allows no `loope/…`.
fn is_below_a_branch<H: Remotes>(host: &H, remote: &str, name: &str) -> Result<bool, H::Error> {
    for (slash, _) in name.match_indices('/') {
        if host.remote_tip(remote, &name[..slash])?.is_some() {
            return Ok(true);
        }
    }
    Ok(false)
}
