//! Pushing a result, and opening or updating its pull request.

use super::ports::{GitHub, NewRequest, OpenRequest, Remotes};
use super::text::Description;
use super::urls::{RemoteUrl, RequestUrl};
use crate::Progress;
use crate::landing::branch::Delivered;
use crate::landing::chain::Chain;
use crate::landing::error::{HandoverError, HandoverFailure};
use crate::record::{AddedSecret, PullRequest, Record, RunKind};
use crate::run::{Event, State};

/// Pushes the result of the run `id`. If GitHub can be reached, it opens a pull request, or updates
/// the one that is open for that run or for a run that it builds on.
pub fn open<H: Remotes>(host: &H, id: &str) -> Result<Record, HandoverFailure<H::Error>> {
    let mut claim = host.claim(id)?;
    let run = claim.as_ref();
    let commit = Delivered::of(host, run)?.top.commit;
    if host.rests_on_uncommitted_work(&commit)? {
        let refusal = HandoverError::RestsOnUncommittedWork { id: id.into() };
        return Err(HandoverFailure::Early(refusal.into()));
    }
    let runs = runs_in_the_request(host, run)?;
    let mut request = match runs.iter().rev().find_map(|run| run.pull_request.clone()) {
        Some(request) => request,
        None => new_request(host, &run.record())?,
    };
    push(host, &request, &commit)?;
    request.commit = commit.to_string();

    let announced = announce(host, &mut request, &runs);
    // The push is entered even if GitHub has failed, so that a later push may replace it.
    let mut entered = Ok(());
    if run.pull_request.as_ref() != Some(&request) {
        entered = host.enter(&mut claim, Event::Pushed(request.clone()));
    }
    match entered.and(announced) {
        Ok(()) => Ok(claim.as_ref().record()),
        Err(cause) => Err(HandoverFailure::AfterPush {
            remote: request.remote,
            branch: request.branch,
            cause,
        }),
    }
}

/// The runs that `run` builds on and that the default branch lacks, oldest first, and then `run`.
fn runs_in_the_request<H: Remotes>(host: &H, run: &State) -> Result<Vec<Record>, H::Error> {
    let refs = host.refs()?;
    let default_tip = refs.origin.as_ref().map(|(_, tip)| tip).or(refs.default_tip());
    let chain = Chain::of(host, run, default_tip.map(|tip| &**tip))?;
    let earlier = chain.named_runs().filter(|id| *id != run.start.id);
    Ok(earlier.filter_map(|id| host.record(id).ok()).chain([run.record()]).collect())
}

fn new_request<H: Remotes>(host: &H, run: &Record) -> Result<PullRequest, H::Error> {
    let remote = choose_remote(host)?;
    let branch = choose_branch(host, run)?;
    Ok(PullRequest { remote, branch, ..PullRequest::default() })
}

fn choose_remote<H: Remotes>(host: &H) -> Result<String, H::Error> {
    if let Some(remote) = host.push_default()? {
        return Ok(remote);
    }
    match &host.remotes()?[..] {
        [only] => Ok(only.clone()),
        all if all.iter().any(|name| name == "origin") => Ok("origin".into()),
        _ => Err(HandoverError::NoRemote.into()),
    }
}

/// The name of the branch on the remote.
fn choose_branch<H: Remotes>(host: &H, run: &Record) -> Result<String, H::Error> {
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

/// Replaces nothing on the remote but the commit that Loope itself pushed last for `request`.
fn push<H: Remotes>(host: &H, request: &PullRequest, commit: &str) -> Result<(), H::Error> {
    let there = host.remote_tip(&request.remote, &request.branch)?;
    match there.as_deref() {
        Some(there) if there == commit => return Ok(()),
        Some(there) if there == request.commit || host.is_ancestor(there, commit)? => {}
        Some(_) => return Err(has_moved(request).into()),
        None => {}
    }
    let secrets = AddedSecret::not_accepted(&host.secrets_to_publish(&request.remote, commit)?);
    if !secrets.is_empty() {
        return Err(HandoverError::HoldsSecrets { secrets }.into());
    }
    if there.is_none() {
        warn_of_unpublished_commits(host, commit)?;
    }
    if host.push(&request.remote, &request.branch, commit, there.as_deref())? {
        Ok(())
    } else {
        Err(has_moved(request).into())
    }
}

pub(super) fn has_moved(request: &PullRequest) -> HandoverError {
    HandoverError::RemoteHasMoved { remote: request.remote.clone(), branch: request.branch.clone() }
}

fn warn_of_unpublished_commits<H: Remotes>(host: &H, commit: &str) -> Result<(), H::Error> {
    if let Some(newest) = host.newest_unpublished(commit)? {
        let warning =
            format!("commits of yours that were on no remote go along, up to {newest:.12}");
        host.tell(Progress::Warning(warning));
    }
    Ok(())
}

/// Opens or updates the pull request, and enters its address in `request`. Without GitHub, it
/// enters the page where a person can open one.
fn announce<H: Remotes>(
    host: &H,
    request: &mut PullRequest,
    runs: &[Record],
) -> Result<(), H::Error> {
    let remote = host.remote_url(&request.remote)?.and_then(|url| RemoteUrl::parse(&url));
    let Some(github) = host.github() else {
        request.open_at = remote.and_then(|remote| remote.page_for_opening(&request.branch));
        return Ok(());
    };
    let owner = remote.as_ref().map(RemoteUrl::owner);
    let description = Description::of(runs, &|text| host.mask(text));
    let is_draft = !runs.last().is_some_and(|run| run.converged);
    let open = github.open_requests(&request.branch)?;
    let url = match open.into_iter().find(|open| is_from(open, owner)) {
        Some(open) => {
            let url = RequestUrl::parse(&open.url)?;
            github.describe(url, &description)?;
            if open.is_draft != is_draft {
                github.set_draft(url, is_draft)?;
            }
            open.url
        }
        None => {
            let head = head_of(host, request, owner)?;
            let base = base_of(host, runs, &request.remote)?;
            github.create(&NewRequest { head, base, description, is_draft })?
        }
    };
    request.url = Some(url);
    request.open_at = None;
    Ok(())
}

/// Someone's fork may have a branch of the same name, with a pull request of its own.
fn is_from(open: &OpenRequest, owner: Option<&str>) -> bool {
    match (open.owner.as_deref(), owner) {
        (Some(theirs), Some(ours)) => theirs.eq_ignore_ascii_case(ours),
        _ => true,
    }
}

/// If there is a remote called `upstream`, `gh` opens the pull request there. A branch that was
/// pushed to another remote is then on a fork, and has to be named with its owner.
fn head_of<H: Remotes>(
    host: &H,
    request: &PullRequest,
    owner: Option<&str>,
) -> Result<String, H::Error> {
    let is_on_a_fork = request.remote != "upstream" && host.remote_url("upstream")?.is_some();
    Ok(match owner {
        Some(owner) if is_on_a_fork => format!("{owner}:{}", request.branch),
        _ => request.branch.clone(),
    })
}

/// The branch on `remote` that the first of `runs` started from, where that is clear.
fn base_of<H: Remotes>(
    host: &H,
    runs: &[Record],
    remote: &str,
) -> Result<Option<String>, H::Error> {
    // A review's base is only what the work was compared with.
    let Some(first) = runs.first().filter(|run| run.kind != RunKind::Review) else {
        return Ok(None);
    };
    let named = host.state(&first.id)?.start.settings.base;
    let Some(name) = named.or(host.current_branch()?) else { return Ok(None) };
    let name = name.strip_prefix(&format!("{remote}/")).unwrap_or(&name);
    if name == "HEAD" || name.starts_with("loope/") {
        return Ok(None);
    }
    let Some(tip) = host.fetched_tip(remote, name)? else { return Ok(None) };
    let is_the_same_line =
        host.is_ancestor(&first.base, &tip)? || host.is_ancestor(&tip, &first.base)?;
    Ok(is_the_same_line.then(|| name.into()))
}
