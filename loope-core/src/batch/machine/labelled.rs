//! The open issues that have a label, as the tasks of a batch.

use std::collections::HashMap;

use super::ports::{Remote, Requests};
use super::request::BatchRequest;
use super::trace::Trace;
use crate::Progress;
use crate::batch::error::BatchError;
use crate::issue::{FromIssue, Reader};
use crate::record::Issue;
use crate::tasks::Task;

/// What is known of a task's issue, beside its text.
pub(super) struct KnownIssue {
    pub(super) issue: Issue,
    pub(super) trace: Option<Trace>,
    pub(super) warnings: Vec<String>,
}

/// By the ids of their tasks. Empty for a batch from a file.
pub(super) type KnownIssues = HashMap<String, KnownIssue>;

/// Gives `request` a task for each of its shard's issues. If GitHub or the remote fails to say what
/// is done, the batch fails, since to guess could pay for an issue twice.
pub(super) fn read_issues<P: Requests + Remote>(
    port: &P,
    request: &mut BatchRequest,
) -> Result<KnownIssues, P::Error> {
    let mut known = KnownIssues::new();
    let Some(label) = &request.label else { return Ok(known) };
    let mut reader = Reader::new(port.issues()?)?;
    let mut open = reader.labelled(label)?;
    if open.is_empty() {
        port.tell(Progress::Notice(format!("no open issue has the label {label}")));
    }
    open.retain(|issue| request.shard.is_none_or(|shard| shard.has_issue(issue.number)));

    let remote = match &request.remote {
        Some(remote) => remote.clone(),
        None => port.remote_for_requests()?,
    };
    let branches = port.branches_on(&remote, "loope")?;
    if branches.contains_key("loope") {
        return Err(BatchError::NoRoomForIssues { remote: port.mask(&remote) }.into());
    }
    for posted in &open {
        let mut read = reader.without_comments(posted)?;
        let requests = port.requests_from(&remote, &read.issue.branch())?;
        let trace = Trace::of(&read.issue, &requests, &branches);
        if trace.is_none() {
            read = reader.with_comments(posted)?;
        }
        let FromIssue { issue, requirement, warnings } = read;
        let id = format!("issue-{}", issue.number);
        let place = format!("the issue {}", issue.reference);
        request.file.tasks.push(Task { id: id.clone(), requirement, place, ..Task::default() });
        known.insert(id, KnownIssue { issue, trace, warnings });
    }
    Ok(known)
}
