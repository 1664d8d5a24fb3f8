//! What has become of a pull request on GitHub.

use super::ports::{GitHub, Remotes, Request, RequestState};
use super::site::{Site, address_of, remote_for};
use super::urls::RequestUrl;
use crate::git::Base;
use crate::landing::commit::Commit;
use crate::landing::error::HandoverError;
use crate::record::PullRequest;

/// `None` if none has been opened from its branch. One that a person opened there counts.
pub(super) fn look_up<H: Remotes>(
    host: &H,
    github: &H::GitHub,
    request: &PullRequest,
) -> Result<Option<Request>, H::Error> {
    match &request.url {
        Some(url) => github.request(RequestUrl::parse(url)?).map(Some),
        None => search(host, github, &Site::of(host, github, &request.remote)?, request),
    }
}

/// The same, if GitHub can be asked.
pub(in crate::landing) fn look_up_if_possible<H: Remotes>(
    host: &H,
    request: &PullRequest,
) -> Result<Option<Request>, H::Error> {
    let Some(github) = host.github() else { return Ok(None) };
    match look_up(host, github, request) {
        // Nothing says that the remote is on GitHub.
        Err(_) if request.url.is_none() => Ok(None),
        found => found,
    }
}

/// Finds the request by its branch. Someone's fork may have a branch of the same name, and so may a
/// request that ended long ago.
pub(super) fn search<H: Remotes>(
    host: &H,
    github: &H::GitHub,
    site: &Site,
    request: &PullRequest,
) -> Result<Option<Request>, H::Error> {
    let mut listed = github.requests_from(&request.branch)?;
    listed.retain(|it| match it.owner.as_ref().zip(site.owner.as_ref()) {
        Some((theirs, ours)) => theirs.eq_ignore_ascii_case(ours),
        None => true,
    });
    listed.sort_by_key(|it| it.state != RequestState::Open);
    for candidate in listed {
        let has_the_work = match &candidate.head {
            Some(head) => host.is_ancestor(&request.commit, head)?,
            None => false,
        };
        if candidate.state == RequestState::Open || has_the_work {
            return github.request(RequestUrl::parse(&candidate.url)?).map(Some);
        }
    }
    Ok(None)
}

impl Request {
    pub(super) fn refuse_unless_open(&self) -> Result<(), HandoverError> {
        let url = self.url.clone();
        match self.state {
            RequestState::Open => Ok(()),
            RequestState::Closed => Err(HandoverError::RequestClosed { url }),
            RequestState::Merged => Err(HandoverError::RequestMerged { url }),
        }
    }
}

/// The branch that a pull request was merged into, as it is now.
pub(super) struct MergedInto {
    /// A remote's name, or the repository's address.
    pub source: String,
    pub branch: String,
    pub tip: Base,
    /// The commits whose work the merge has brought there, in whatever form.
    brought: Vec<String>,
}

impl MergedInto {
    pub(super) fn fetch<H: Remotes>(
        host: &H,
        request: &PullRequest,
        merged: &Request,
    ) -> Result<Self, H::Error> {
        let source = source_of(host, request, merged)?;
        let mut branch = merged.base.clone();
        let mut tip = host.fetch(&source, &branch)?;
        // A branch that requests were stacked on is deleted once it is merged itself.
        if let Some(github) = host.github().filter(|_| tip.is_none()) {
            branch = github.repository(None)?.default_branch;
            tip = host.fetch(&source, &branch)?;
        }
        let gone =
            || HandoverError::BaseGone { url: merged.url.clone(), branch: merged.base.clone() };
        let tip = tip.ok_or_else(gone)?;
        Ok(Self { source, branch, tip, brought: brought_by(host, request, merged)? })
    }

    /// The commits up to `top` that the merge has not brought, oldest first.
    pub(super) fn lacks<H: Remotes>(&self, host: &H, top: &Base) -> Result<Vec<Commit>, H::Error> {
        let mut bounds: Vec<_> = self.brought.iter().map(String::as_str).collect();
        bounds.push(&self.tip.commit);
        host.line(&top.commit, &bounds)
    }
}

fn brought_by<H: Remotes>(
    host: &H,
    request: &PullRequest,
    merged: &Request,
) -> Result<Vec<String>, H::Error> {
    let mut commits = Vec::from_iter(merged.head.clone());
    let was_pushed_too_late = match &merged.head {
        Some(head) => *head != request.commit && host.is_ancestor(head, &request.commit)?,
        None => false,
    };
    if !was_pushed_too_late {
        commits.push(request.commit.clone());
        commits.extend(request.replays.clone());
    }
    let mut known = Vec::new();
    for commit in commits {
        if host.resolve(&commit)?.is_some() {
            known.push(commit);
        }
    }
    Ok(known)
}

/// Where to fetch the request's base from. A contributor may have no remote but their fork.
fn source_of<H: Remotes>(
    host: &H,
    request: &PullRequest,
    merged: &Request,
) -> Result<String, H::Error> {
    let url = RequestUrl::parse(&merged.url)?;
    if let Some(remote) = remote_for(host, url.owner, url.repository)? {
        return Ok(remote);
    }
    let is_from_a_fork =
        merged.owner.as_ref().is_some_and(|it| !it.eq_ignore_ascii_case(url.owner));
    if is_from_a_fork && address_of(host, &request.remote)?.is_some() {
        return Ok(format!("https://{}/{}/{}.git", url.host, url.owner, url.repository));
    }
    Ok(request.remote.clone())
}
