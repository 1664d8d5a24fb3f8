//! The pull requests of a branch whose run is not here, as in a new clone.

use super::ports::{GitHub, NewRequest, Remotes, Request};
use super::section::{Body, OwnDraft, Section};
use super::site::Site;
use super::template::template;
use super::text::closing_line;
use super::urls::RequestUrl;
use crate::landing::error::HandoverError;
use crate::record::Issue;
use crate::text::inert_markdown;

const NO_EVIDENCE: &str = "Loope found this branch without a pull request, and without the records \
    of the run that made it. So there is no evidence to show, and this is a draft. To have the work \
    checked and reviewed, check the branch out and run `loope review`.";

/// The requests, in any state, from `branch` on `remote` or in the repository itself. Anyone can
/// open one from a branch of that name in a fork of their own, and those are left out.
pub fn requests_from<H: Remotes>(
    host: &H,
    remote: &str,
    branch: &str,
) -> Result<Vec<Request>, H::Error> {
    let github = host.github().ok_or(HandoverError::NoGh)?;
    let mut requests = github.requests_from(branch)?;
    let is_from = |request: &Request, owner: &str| {
        request.owner.as_ref().is_some_and(|it| it.eq_ignore_ascii_case(owner))
    };
    let is_from_no_fork = |request: &Request| {
        RequestUrl::parse(&request.url).is_ok_and(|url| is_from(request, url.owner))
    };
    if !requests.iter().all(is_from_no_fork) {
        let own_fork = Site::of(host, github, remote)?.owner;
        requests.retain(|request| {
            is_from_no_fork(request) || own_fork.as_ref().is_some_and(|it| is_from(request, it))
        });
    }
    Ok(requests)
}

/// Opens a draft from `branch`, which is on `remote` already, and returns its address. `loope pr` in
/// the clone that has the run fills in the evidence, and marks it as ready.
pub fn open_draft<H: Remotes>(
    host: &H,
    remote: &str,
    branch: &str,
    title: &str,
    issue: Option<&Issue>,
) -> Result<String, H::Error> {
    let github = host.github().ok_or(HandoverError::NoGh)?;
    let site = Site::of(host, github, remote)?;
    let mut paragraphs = Vec::from_iter(issue.map(closing_line));
    paragraphs.push(NO_EVIDENCE.into());
    let draft = Some(OwnDraft { is_draft: true, changes: 0 });
    let section = Section { text: paragraphs.join("\n\n"), draft };
    let body = Body::read(&template(host, &site, "HEAD")?).with(&section);
    let title = inert_markdown(title);
    github.create(&NewRequest { head: site.head(branch), base: None, title, body, is_draft: true })
}
