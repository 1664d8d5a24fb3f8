//! Turning what was said on a pull request into a follow-up, and pushing that.

use std::collections::{BTreeMap, BTreeSet};

use super::access::has_write_access;
use super::feedback::{failure, has_failed, new_comments};
use super::following::{on_the_remote, tip_beyond};
use super::lookup::look_up;
use super::opening::open;
use super::ports::{GitHub, Remotes, Request, Thread};
use super::pushes::{addresses_feedback, pushers, said_to};
use super::site::remote_for;
use super::urls::RequestUrl;
use crate::Progress;
use crate::git::{Base, TreeId};
use crate::landing::branch::Delivered;
use crate::landing::error::{HandoverError, HandoverFailure};
use crate::landing::foundation::foundation;
use crate::record::{PullRequest, Record, StopReason};
use crate::run::{Feedback, State};
use crate::text::paths::listed;

const REQUIREMENT: &str = "Address what reviewers and CI said on the pull request";
const MOST_FAILED_CHECKS: usize = 8;

/// Follows up on the unresolved comments and the failed checks of the pull request that the run
/// `id` is in, and pushes the result if it converges. `None` if there is nothing new to address.
pub fn address<H: Remotes>(
    host: &H,
    id: &str,
) -> Result<Option<Record>, HandoverFailure<H::Error>> {
    match follow_up(host, id)? {
        Some(run) if run.converged => open(host, &run.id).map(Some),
        other => Ok(other),
    }
}

fn follow_up<H: Remotes>(host: &H, id: &str) -> Result<Option<Record>, H::Error> {
    let none = || HandoverError::NoPullRequest { id: id.into() };
    let named = host.record(id)?.pull_request.ok_or_else(none)?;
    let no_gh = || if named.url.is_some() { HandoverError::NoGh } else { none() };
    let github = host.github().ok_or_else(no_gh)?;
    let found = look_up(host, github, &named)?.ok_or_else(none)?;
    found.refuse_unless_open()?;
    let pushers = pushers(host, &named)?;
    let pushed = pushers.first().ok_or_else(none)?;
    if let Some(run) = go_on_with_a_follow_up(host, pushed)? {
        return Ok(Some(run));
    }
    let pushed = host.state(&pushed.id)?;
    let mut request = pushed.pull_request.clone().unwrap_or_default();
    request.url = Some(found.url.clone());
    request.addressed = addressed_by(&pushers);
    let top = Delivered::of(host, &pushed)?.top;
    let tip = tip_beyond(host, &request, &top)?;
    let head = tip.as_ref().map_or(request.commit.clone(), |tip| tip.commit.to_string());
    let said = read_feedback(host, github, RequestUrl::parse(&found.url)?, &head, &mut request)?;
    if said.is_empty() {
        return Ok(None);
    }
    let said = host.mask(&said);
    let tree = &tip.as_ref().unwrap_or(&top).tree;
    if let Some(run) = declined(host, &pushed, &said, tree)? {
        host.tell(Progress::Notice(format!("nothing is new since run {}", run.id)));
        return Ok(Some(run));
    }
    let foundation = match tip {
        Some(tip) => {
            warn_of_unpushed_commits(host, &pushed, &request, &top, &tip)?;
            on_the_remote(host, &pushed, &request, tip)
        }
        None => foundation(host, &pushed)?,
    };
    let fork = fork_of(host, &pushed, &found, &head)?;
    let feedback = Feedback { pull_request: request, said, fork };
    host.follow_up(&pushed, REQUIREMENT, foundation, feedback).map(Some)
}

/// The comments that any of `pushers` was given, oldest first. A plan's or a loop's later work does
/// not build on the follow-ups in its request, so the newest run need not know them all.
fn addressed_by(pushers: &[Record]) -> Vec<String> {
    let requests = pushers.iter().rev().filter_map(|run| run.pull_request.as_ref());
    let mut seen = BTreeSet::new();
    requests.flat_map(|it| &it.addressed).filter(|id| seen.insert(*id)).cloned().collect()
}

/// The follow-up that was given all that was `said` of this very `tree`, and changed nothing.
fn declined<H: Remotes>(
    host: &H,
    pushed: &State,
    said: &str,
    tree: &TreeId,
) -> Result<Option<Record>, H::Error> {
    let id = &pushed.start.id;
    for run in host.runs_after(Some(id))? {
        if run.after.as_ref() == Some(id)
            && run.stop_reason == Some(StopReason::NoChange)
            && run.discarded.is_none()
            && run.tree == **tree
            && said_to(&host.state(&run.id)?) == Some(said)
        {
            return Ok(Some(run));
        }
    }
    Ok(None)
}

/// The tree that the work up to `head` started from. If it has been rebased since, or the base was
/// merged in, what the base had gained is no part of it.
fn fork_of<H: Remotes>(
    host: &H,
    pushed: &State,
    request: &Request,
    head: &str,
) -> Result<Option<TreeId>, H::Error> {
    let url = RequestUrl::parse(&request.url)?;
    let floor = pushed.start.floor();
    if let Some(remote) = remote_for(host, url.owner, url.repository)?
        && let Some(base) = host.fetched_tip(&remote, &request.base)?
        && let Some(fork) = host.merge_base(&base, head)?
        && host.is_ancestor(floor, &fork.commit)?
    {
        return Ok(Some(fork.tree));
    }
    Ok(host.resolve(floor)?.map(|floor| floor.tree))
}

/// A follow-up that was cut off, or that converged and was not pushed, is not paid for again.
fn go_on_with_a_follow_up<H: Remotes>(
    host: &H,
    pushed: &Record,
) -> Result<Option<Record>, H::Error> {
    for run in host.runs_after(Some(&pushed.id))? {
        let is_of_use =
            run.after.as_ref() == Some(&pushed.id) && (run.converged || run.can_go_on());
        if is_of_use && addresses_feedback(&host.state(&run.id)?) {
            return if run.converged { Ok(Some(run)) } else { host.resume(&run.id).map(Some) };
        }
    }
    Ok(None)
}

/// The follow-up starts from the remote's `tip`, and the branch of the run `pushed` is at `top`.
fn warn_of_unpushed_commits<H: Remotes>(
    host: &H,
    pushed: &State,
    request: &PullRequest,
    top: &Base,
    tip: &Base,
) -> Result<(), H::Error> {
    if *top.commit != *request.pushed_result() && !host.is_ancestor(&top.commit, &tip.commit)? {
        host.tell(Progress::Warning(format!(
            "the branch of run {0} has commits that are not in the pull request, up to {1:.12}; \
             they are left out until `loope pr {0}`",
            pushed.start.id, top.commit
        )));
    }
    Ok(())
}

/// The new comments, which it enters in `request`, and the checks that have failed on `head`.
fn read_feedback<H: Remotes>(
    host: &H,
    github: &H::GitHub,
    url: RequestUrl,
    head: &str,
    request: &mut PullRequest,
) -> Result<String, H::Error> {
    let threads = threads_by_writers(host, github, url)?;
    let mut said = new_comments(request, &threads);
    let lists = [github.check_runs(url, head)?, github.statuses(url, head)?];
    if lists.iter().any(Option::is_none) {
        let warning = "your token may not read all checks of the pull request, so one that has \
                       failed may be left out";
        host.tell(Progress::Warning(warning.into()));
    }
    let checks: Vec<_> = lists.into_iter().flatten().flatten().collect();
    let mut failed = checks.iter().filter(|check| has_failed(check));
    for check in failed.by_ref().take(MOST_FAILED_CHECKS) {
        let log = check.job.map(|job| github.log(url, job)).transpose()?.flatten();
        said += &failure(check, log.as_deref());
    }
    let others: Vec<_> = failed.map(|check| &check.name).collect();
    if !others.is_empty() {
        said += &format!("These checks failed too: {}\n", listed(&others));
    }
    Ok(said)
}

/// The unresolved threads, with only the comments of people who have write access.
fn threads_by_writers<H: Remotes>(
    host: &H,
    github: &H::GitHub,
    url: RequestUrl,
) -> Result<Vec<Thread>, H::Error> {
    let mut threads = github.threads(url)?;
    threads.retain(|thread| !thread.is_resolved);
    let mut permissions = BTreeMap::new();
    let mut left_out = BTreeSet::new();
    for thread in &mut threads {
        for comment in std::mem::take(&mut thread.comments) {
            let Some(author) = comment.author.clone() else { continue };
            if !permissions.contains_key(&author) {
                permissions.insert(author.clone(), github.permission(url, &author)?);
            }
            if has_write_access(&permissions[&author], &comment.standing) {
                thread.comments.push(comment);
            } else {
                left_out.insert(author);
            }
        }
    }
    for author in left_out {
        let notice = format!("comments by {author}, who has no write access, are left out");
        host.tell(Progress::Notice(notice));
    }
    Ok(threads)
}
