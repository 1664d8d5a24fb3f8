//! Turning what was said on a pull request into a follow-up, and pushing that.

use std::collections::{BTreeMap, BTreeSet};

use super::access::has_write_access;
use super::feedback::{failure, has_failed, new_comments};
use super::opening::{has_moved, open};
use super::ports::{GitHub, Remotes, Thread};
use super::urls::RequestUrl;
use crate::Progress;
use crate::landing::error::{HandoverError, HandoverFailure};
use crate::record::Record;
use crate::run::{Feedback, Kind, State};
use crate::settings::Layer;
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
    let url = host.record(id)?.pull_request.and_then(|request| request.url).ok_or_else(none)?;
    let mut runs = host.runs_after(None)?;
    runs.retain(|run| run.pull_request.as_ref().and_then(|it| it.url.as_ref()) == Some(&url));
    let pushed = runs.iter().find(|run| was_pushed(run)).ok_or_else(none)?;
    // A follow-up that was cut off, or that converged and was not pushed, is not paid for again.
    for run in runs.iter().filter(|run| run.after.as_ref() == Some(&pushed.id)) {
        let is_of_use = run.converged || run.can_go_on();
        if !is_of_use || !addresses_feedback(&host.state(&run.id)?) {
            continue;
        }
        return if run.converged { Ok(Some(run.clone())) } else { host.resume(&run.id).map(Some) };
    }
    let pushed = host.state(&pushed.id)?;
    let feedback = read_feedback(host, &pushed, &url)?;
    if feedback.said.is_empty() {
        return Ok(None);
    }
    // The pull request's branch is the work to mend, whatever the checkout has by now.
    let flags = Layer::default().with("in_place", false);
    host.follow_up(&pushed, REQUIREMENT, &flags, feedback).map(Some)
}

/// A follow-up inherits the pull request of the run that it builds on, with that run's commit. What
/// is pushed for a plan is the plan's branch, which need not be the commit of the plan's review.
fn was_pushed(run: &Record) -> bool {
    let pushed_commit = run.pull_request.as_ref().map(|request| &request.commit);
    run.is_whole_plan() || pushed_commit == run.commit.as_ref()
}

/// False for a follow-up that a person started with a requirement of their own.
fn addresses_feedback(run: &State) -> bool {
    let Kind::FollowUp(follow_up) = &run.start.kind else { return false };
    follow_up.feedback.as_ref().is_some_and(|feedback| !feedback.said.is_empty())
}

fn read_feedback<H: Remotes>(host: &H, pushed: &State, url: &str) -> Result<Feedback, H::Error> {
    let github = host.github().ok_or(HandoverError::NoGh)?;
    let url = RequestUrl::parse(url)?;
    let mut request = pushed.pull_request.clone().unwrap_or_default();
    // If someone else has pushed, the follow-up could not be pushed. So it is not started.
    if host.remote_tip(&request.remote, &request.branch)?.as_deref() != Some(&request.commit) {
        return Err(has_moved(&request).into());
    }
    let threads = threads_by_writers(host, github, url)?;
    let mut said = new_comments(&mut request, &threads);
    let lists = [github.check_runs(url, &request.commit)?, github.statuses(url, &request.commit)?];
    if lists.iter().any(Option::is_none) {
        let warning = "your token may not read all checks of the pull request, so one that has \
                       failed may be left out";
        host.tell(Progress::Warning(warning.into()));
    }
    let checks: Vec<_> = lists.into_iter().flatten().flatten().collect();
    let mut failed = checks.iter().filter(|check| has_failed(check));
    for check in failed.by_ref().take(MOST_FAILED_CHECKS) {
        let log = check.job.and_then(|job| github.log(url, job));
        said += &failure(check, log.as_deref());
    }
    let others: Vec<_> = failed.map(|check| &check.name).collect();
    if !others.is_empty() {
        said += &format!("These checks failed too: {}\n", listed(&others));
    }
    Ok(Feedback { pull_request: request, said: host.mask(&said) })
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
