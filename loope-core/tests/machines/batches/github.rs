//! The ports onto GitHub, for the project in memory. It is `acme/shop`, and only `ann` can write.

use loope_core::batch::machine::{Remote, Requests};
use loope_core::git::CommitId;
use loope_core::issue::{Issues, Post, PostedIssue, Repository};
use loope_core::landing::pull_request::{Permission, Request, RequestState, Standing};
use loope_core::record::{EarlierWork, Issue, PullRequest, Record};
use loope_core::run::Event;

use super::sim::{Done, Failed, Project};

pub(super) const SITE: &str = "https://github.com/acme/shop";

#[derive(Clone, Debug, Default)]
pub(super) struct Hub {
    /// Each with its comments. All have the label.
    pub issues: Vec<(PostedIssue, Vec<Post>)>,
    /// Whether it answers 403 to the question who can write.
    pub hides_permissions: bool,
    /// The branches that may not be pushed.
    pub refuses: Vec<String>,
}

pub(super) fn post(author: &str, association: &str, body: &str) -> Post {
    let standing = Standing { association: Some(association.into()), ..Standing::default() };
    Post { author: Some(author.into()), standing, body: body.into(), ..Post::default() }
}

impl Project {
    pub(super) fn open_issue(&self, number: u64, title: &str, author: &str) {
        let issue = PostedIssue {
            url: format!("{SITE}/issues/{number}"),
            number,
            title: title.into(),
            post: post(author, "NONE", "Please."),
            is_open: true,
            is_a_pull_request: false,
        };
        self.hub.borrow_mut().issues.push((issue, Vec::new()));
    }

    fn ask<T>(&self, answer: impl FnOnce(&Hub) -> T) -> Done<T> {
        self.act(|_| answer(&self.hub.borrow()))
    }

    /// Opens or updates the request from `branch`.
    fn announce(&self, branch: &str, is_draft: bool) -> Done<String> {
        let state = if is_draft { EarlierWork::Draft } else { EarlierWork::Open };
        self.act(|stored| {
            assert!(stored.remote.contains_key(branch));
            let before = stored.requests.insert(branch.into(), state);
            assert!(!matches!(before, Some(EarlierWork::Closed | EarlierWork::Merged)));
            format!("{SITE}/pull/{branch}")
        })
    }
}

impl Issues for &Project {
    type Error = Failed;

    fn repository(&self) -> Done<Repository> {
        self.ask(|_| Repository::from_url(SITE).unwrap().0)
    }

    fn issue(&self, _: &Repository, number: u64) -> Done<Option<PostedIssue>> {
        self.ask(|hub| hub.issues.iter().map(|it| &it.0).find(|it| it.number == number).cloned())
    }

    fn labelled(&self, _: &Repository, _: &str) -> Done<Option<Vec<PostedIssue>>> {
        self.ask(|hub| Some(hub.issues.iter().rev().map(|it| it.0.clone()).collect()))
    }

    fn comments(&self, _: &Repository, number: u64) -> Done<Option<Vec<Post>>> {
        self.ask(|hub| hub.issues.iter().find(|it| it.0.number == number).map(|it| it.1.clone()))
    }

    fn access(&self, to: &Repository, login: &str) -> Done<Permission> {
        assert_eq!(to.to_string(), "acme/shop");
        let level = Permission::Level(if login == "ann" { "write" } else { "read" }.into());
        self.ask(|hub| if hub.hides_permissions { Permission::Hidden } else { level })
    }
}

impl Requests for Project {
    fn issues(&self) -> Done<impl Issues<Error = Failed>> {
        Ok(self)
    }

    fn reach_github(&self) -> Done<()> {
        self.ask(|_| ())
    }

    fn remote_for_requests(&self) -> Done<String> {
        self.act(|_| "origin".into())
    }

    fn requests_from(&self, _: &str, branch: &str) -> Done<Vec<Request>> {
        let state = self.act(|stored| stored.requests.get(branch).copied())?;
        let request = |state| Request {
            url: format!("{SITE}/pull/{branch}"),
            state: match state {
                EarlierWork::Merged => RequestState::Merged,
                EarlierWork::Closed => RequestState::Closed,
                _ => RequestState::Open,
            },
            is_draft: state == EarlierWork::Draft,
            ..Request::default()
        };
        Ok(state.map(request).into_iter().collect())
    }

    fn open_request(&self, _: &str, id: &str) -> Done<Record> {
        let run = self.record(id);
        let plans_branch = run.plan.as_ref().map(|plan| plan.branch.clone());
        let branch = run.issue.as_ref().map(Issue::branch).or(plans_branch.clone()).or(run.branch);
        let plans_tip = plans_branch.and_then(|branch| self.tip_of(&branch));
        let commit = plans_tip.map_or(CommitId::new(run.commit.unwrap()), |tip| tip.commit);

        let mut request = PullRequest::default();
        request.branch = branch.unwrap();
        request.commit = commit.to_string();
        let there = self.tip_on("origin", &request.branch)?;
        self.push("origin", &request.branch, there.as_ref(), &commit)?;
        request.url = Some(self.announce(&request.branch, !run.converged)?);
        self.act(|_| ())?;
        self.enter(id, Event::Pushed(request));
        Ok(self.record(id))
    }

    fn open_draft(&self, _: &str, branch: &str, _: &str, _: Option<&Issue>) -> Done<String> {
        self.announce(branch, true)
    }
}
