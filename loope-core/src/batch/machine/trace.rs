//! What GitHub and the remote show of earlier work on an issue.
//!
//! A new clone has nothing else to go by. All of it hangs on the name of the issue's branch, which
//! only someone who may push can create, and none of it on text that a stranger can write.

use std::collections::BTreeMap;

use super::course::Course;
use crate::git::CommitId;
use crate::landing::pull_request::{Request, RequestState};
use crate::record::{EarlierWork, Issue, Record};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Trace {
    pub(super) work: EarlierWork,
    /// The pull request's address, if there is one.
    pub(super) url: Option<String>,
    /// The tips of the issue's branches on the remote.
    tips: Vec<CommitId>,
}

impl Trace {
    /// `requests` are those from the issue's branch, and `branches` are the remote's.
    pub(super) fn of(
        issue: &Issue,
        requests: &[Request],
        branches: &BTreeMap<String, CommitId>,
    ) -> Option<Self> {
        let branch = issue.branch();
        let request = request_that_counts(requests);
        let work = match request {
            Some(request) => match request.state {
                RequestState::Open if request.is_draft => EarlierWork::Draft,
                RequestState::Open => EarlierWork::Open,
                RequestState::Merged => EarlierWork::Merged,
                RequestState::Closed => EarlierWork::Closed,
            },
            None if branches.contains_key(&branch) => EarlierWork::Pushed,
            None if branches.contains_key(&issue.branch_of_a_try()) => EarlierWork::Tried,
            None => return None,
        };
        // A push that finds the name taken adds to it.
        let is_its_own = |name: &str| name == branch || name.starts_with(&format!("{branch}-"));
        let tips = branches.iter().filter(|(name, _)| is_its_own(name)).map(|(_, tip)| tip.clone());
        Some(Self { work, url: request.map(|it| it.url.clone()), tips: tips.collect() })
    }

    /// Whether `run` may go on and be published. It may not once people have merged or closed the
    /// request, or if the work on the remote is another run's.
    pub(super) fn leaves_room_for(&self, run: Option<&Record>) -> bool {
        let Some(run) = run else { return false };
        let has_pushed = run.pull_request.is_some()
            || self.tips.iter().any(|tip| run.commit.as_deref() == Some(&**tip));
        match self.work {
            EarlierWork::Merged | EarlierWork::Closed => false,
            EarlierWork::Tried => true,
            EarlierWork::Open | EarlierWork::Draft | EarlierWork::Pushed => has_pushed,
        }
    }
}

/// One that is open, or else one that was merged, or else any.
pub(super) fn request_that_counts(requests: &[Request]) -> Option<&Request> {
    requests.iter().min_by_key(|request| match request.state {
        RequestState::Open => 0,
        RequestState::Merged => 1,
        RequestState::Closed => 2,
    })
}

/// The course of an issue, where a file's task with the same `latest` run would take the course
/// `usual`. Nobody watches a batch that cron starts, so it never buys an issue a second run, unless
/// the first one failed and the user has changed the settings since.
pub(super) fn course_of_an_issue(
    usual: Course,
    latest: Option<&Record>,
    trace: Option<&Trace>,
) -> Course {
    let may_go_on = trace.is_none_or(|trace| trace.leaves_room_for(latest));
    let had_its_chance =
        latest.is_some_and(|run| Course::after(Some(run), || true) == Course::Start);
    match usual {
        Course::Start if trace.is_some() || had_its_chance => Course::Leave,
        Course::Resume if !may_go_on => Course::Leave,
        course => course,
    }
}
