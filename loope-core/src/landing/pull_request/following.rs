//! Where a follow-up starts, given what has become of the earlier run's pull request.

use super::lookup::{MergedInto, look_up_if_possible};
use super::ports::{Remotes, RequestState};
use super::pushes::{is_bound, latest_push, pushers, runs_up_to, was_cut_back};
use crate::Progress;
use crate::git::Base;
use crate::landing::branch::Delivered;
use crate::landing::error::HandoverError;
use crate::landing::foundation::foundation;
use crate::record::PullRequest;
use crate::run::{Foundation, State, result_to_apply};

pub struct Sequel {
    /// Unless the follow-up works in place.
    pub foundation: Foundation,
    /// False if the earlier run's pull request has ended, so that the follow-up is no part of it.
    pub continues_the_request: bool,
}

/// For a follow-up of `earlier` that a person asks for. It fails if the pull request is closed, and
/// only warns if GitHub or the remote cannot be reached: `pr` looks again.
pub fn sequel<H: Remotes<Error: std::fmt::Display>>(
    host: &H,
    earlier: &State,
) -> Result<Sequel, H::Error> {
    let local = Sequel { foundation: foundation(host, earlier)?, continues_the_request: true };
    let may_have_one = earlier.pull_request.is_some() || !earlier.start.kind.earlier().is_empty();
    if !may_have_one || result_to_apply(earlier).is_err() {
        return Ok(local);
    }
    let runs = runs_up_to(host, earlier)?;
    let Some(request) = latest_push(&runs).filter(|_| is_bound(&runs)) else { return Ok(local) };
    match look(host, earlier, &request, &local.foundation) {
        Ok(Seen::Closed(url)) => Err(HandoverError::RequestClosed { url }.into()),
        Ok(Seen::Changed(sequel)) => Ok(sequel),
        Ok(Seen::NoChange) => Ok(local),
        Err(error) => {
            let warning = format!("cannot tell what has become of the pull request: {error}");
            host.tell(Progress::Warning(warning));
            Ok(local)
        }
    }
}

enum Seen {
    Closed(String),
    Changed(Sequel),
    NoChange,
}

fn look<H: Remotes>(
    host: &H,
    earlier: &State,
    request: &PullRequest,
    local: &Foundation,
) -> Result<Seen, H::Error> {
    let has_landed = matches!(local, Foundation::Landed(_));
    let anew = |foundation| Seen::Changed(Sequel { foundation, continues_the_request: false });
    let top = Delivered::of(host, earlier)?.top;
    match look_up_if_possible(host, request)? {
        // People close a request whose work they have landed in another way.
        Some(found) if found.state == RequestState::Closed && has_landed => Ok(anew(local.clone())),
        Some(found) if found.state == RequestState::Closed => Ok(Seen::Closed(found.url)),
        Some(found) if found.state == RequestState::Merged => {
            let base = MergedInto::fetch(host, request, &found)?;
            if !base.lacks(host, &top)?.is_empty() {
                return Ok(Seen::NoChange);
            }
            host.tell(Progress::Notice(format!(
                "{} is merged, so the follow-up starts from {}/{}",
                found.url, base.source, base.branch
            )));
            Ok(anew(Foundation::Landed(base.tip)))
        }
        _ => {
            let is_pushed_last = *top.commit == *request.pushed_result()
                && pushers(host, request)?.first().is_some_and(|run| run.id == earlier.start.id);
            if has_landed || !is_pushed_last {
                return Ok(Seen::NoChange);
            }
            let Some(tip) = tip_beyond(host, request, &top)? else { return Ok(Seen::NoChange) };
            let foundation = on_the_remote(host, earlier, request, tip);
            Ok(Seen::Changed(Sequel { foundation, continues_the_request: true }))
        }
    }
}

/// The tip of the request's branch, if that has commits which did not come from `top`'s run, or has
/// lost some that did.
pub(super) fn tip_beyond<H: Remotes>(
    host: &H,
    request: &PullRequest,
    top: &Base,
) -> Result<Option<Base>, H::Error> {
    let Some(there) = host.remote_tip(&request.remote, &request.branch)? else { return Ok(None) };
    let is_ours = *there == *request.pushed_result() || host.is_ancestor(&there, &top.commit)?;
    if is_ours && !was_cut_back(host, request, &there)? {
        return Ok(None);
    }
    host.fetch(&request.remote, &request.branch)
}

/// The foundation on `tip`, which is the request's branch with the work of `earlier`.
pub(super) fn on_the_remote<H: Remotes>(
    host: &H,
    earlier: &State,
    request: &PullRequest,
    tip: Base,
) -> Foundation {
    host.tell(Progress::Notice(format!(
        "building on {}/{} as it is now, at {:.12}",
        request.remote, request.branch, tip.commit
    )));
    if earlier.record().converged {
        Foundation::Branch(tip)
    } else {
        Foundation::Unproven { base: earlier.start.base.clone(), tip }
    }
}
