//! Opening the pull request for what was pushed, or bringing Loope's section in it up to date.

use super::lookup::{look_up, search};
use super::ports::{GitHub, NewRequest, Remotes, Request};
use super::section::{Body, OwnDraft, Section};
use super::site::{Site, address_of};
use super::template::template;
use super::text::{Contents, opened_as_a_draft};
use super::urls::RequestUrl;
use crate::Progress;
use crate::record::PullRequest;

/// What a pull request is to say of the work on its branch.
pub(super) struct Announcement {
    pub contents: Contents,
    pub is_proven: bool,
    /// The commit that the work started from. No agent has written the template there.
    pub floor: String,
    /// The branch to merge into, if the request follows one that was merged there.
    pub base: Option<String>,
}

/// Enters the request's address and draft state in `request`. Without GitHub, it enters the page
/// where a person can open one.
pub(super) fn announce<H: Remotes>(
    host: &H,
    request: &mut PullRequest,
    announcement: &Announcement,
) -> Result<(), H::Error> {
    let Some(github) = host.github() else {
        let remote = address_of(host, &request.remote)?;
        request.open_at = remote.and_then(|remote| remote.page_for_opening(&request.branch));
        return Ok(());
    };
    request.open_at = None;
    let found = if request.url.is_some() {
        look_up(host, github, request)?
    } else {
        let site = Site::of(host, github, &request.remote)?;
        let found = search(host, github, &site, request)?;
        if found.is_none() {
            let new = new_request(host, &site, &request.branch, announcement)?;
            request.url = Some(github.create(&new)?);
            request.draft = new.is_draft;
        }
        found
    };
    let Some(found) = found else { return Ok(()) };
    request.url = Some(found.url.clone());
    found.refuse_unless_open()?;
    request.draft = update(host, github, &found, announcement)?;
    Ok(())
}

fn new_request<H: Remotes>(
    host: &H,
    site: &Site,
    branch: &str,
    announcement: &Announcement,
) -> Result<NewRequest, H::Error> {
    let contents = &announcement.contents;
    let base = match (&announcement.base, contents.first_run()) {
        (None, Some(first)) => site.base(host, first)?,
        (base, _) => base.clone(),
    };
    let is_draft = !announcement.is_proven;
    let template = template(host, site, &announcement.floor)?;
    let text = contents.text(template.len());
    let section = Section { text, draft: Some(OwnDraft { is_draft, changes: 0 }) };
    let body = Body::read(&template).with(&section);
    Ok(NewRequest { head: site.head(branch), base, title: contents.title(), body, is_draft })
}

/// Returns whether the request is a draft now.
fn update<H: Remotes>(
    host: &H,
    github: &H::GitHub,
    found: &Request,
    announcement: &Announcement,
) -> Result<bool, H::Error> {
    let url = RequestUrl::parse(&found.url)?;
    let wants_a_draft = !announcement.is_proven;
    let mut draft = own_draft(found);
    match &mut draft {
        _ if found.is_draft == wants_a_draft => {}
        Some(own) => {
            github.set_draft(url, wants_a_draft)?;
            *own = OwnDraft { is_draft: wants_a_draft, changes: own.changes + 1 };
        }
        None if wants_a_draft => host.tell(Progress::Warning(
            "the work is not proven, but the pull request stays ready for review, as a person left it"
                .into(),
        )),
        None => {}
    }
    let contents = &announcement.contents;
    let unmarked;
    let mut body = Body::read(&found.body);
    if !body.has_a_section() {
        unmarked = contents.without_its_reports(&found.body);
        body = Body::read(&unmarked);
    }
    let updated = body.with(&Section { text: contents.text(body.size_of_the_rest()), draft });
    if !updated.split_whitespace().eq(found.body.split_whitespace()) {
        github.set_body(url, &updated)?;
    }
    Ok(draft.map_or(found.is_draft, |own| own.is_draft))
}

/// `None` if a person has set the draft state, if only by changing it and changing it back.
fn own_draft(found: &Request) -> Option<OwnDraft> {
    let body = Body::read(&found.body);
    let own = if !body.has_a_section() && opened_as_a_draft(&found.body) {
        OwnDraft { is_draft: true, changes: 0 }
    } else {
        body.own_draft()?
    };
    let is_untouched = found.draft_changes.is_none_or(|changes| changes == own.changes);
    (is_untouched && own.is_draft == found.is_draft).then_some(own)
}
