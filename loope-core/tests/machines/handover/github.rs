//! The simulated repository's remotes, and a GitHub for them.

use std::collections::BTreeMap;

use loope_core::git::{Branch, CommitId, Refs};
use loope_core::landing::pull_request::{
    CiCheck, Description, GitHub, NewRequest, OpenRequest, Permission, Remotes, RequestUrl, Thread,
};
use loope_core::record::AddedSecret;

use super::repository::{Done, MAIN, Repository};

pub(super) struct Remote {
    /// The address of each remote, by its name.
    pub urls: BTreeMap<String, String>,
    pub push_default: Option<String>,
    /// The branches that were pushed, on any of the remotes.
    pub branches: BTreeMap<String, String>,
    pub has_gh: bool,
    /// Each with the owner of the repository that has its branch. Its number is its position.
    pub requests: Vec<(String, NewRequest)>,
    pub threads: Vec<Thread>,
    /// They are all of the commit that was pushed first.
    pub checks: Vec<CiCheck>,
    /// What any push would publish.
    pub secrets: Vec<AddedSecret>,
    first_pushed: Option<String>,
}

impl Default for Remote {
    fn default() -> Self {
        Self {
            urls: [("origin".into(), "git@github.com:acme/shop.git".into())].into(),
            push_default: None,
            branches: BTreeMap::new(),
            has_gh: true,
            requests: Vec::new(),
            threads: Vec::new(),
            checks: Vec::new(),
            secrets: Vec::new(),
            first_pushed: None,
        }
    }
}

pub(super) fn url_of(number: usize) -> String {
    format!("https://github.com/acme/shop/pull/{number}")
}

impl Repository {
    fn change_request(&self, url: RequestUrl, change: impl FnOnce(&mut NewRequest)) -> Done<()> {
        let number = url.number as usize;
        self.act(|| change(&mut self.remote.borrow_mut().requests[number].1))
    }
}

impl Remotes for Repository {
    type GitHub = Self;

    fn github(&self) -> Option<&Self> {
        self.remote.borrow().has_gh.then_some(self)
    }

    fn refs(&self) -> Done<Refs> {
        let local = vec![(Branch::new(MAIN), self.top(MAIN).commit)];
        self.act(|| Refs { local, ..Refs::default() })
    }

    fn remotes(&self) -> Done<Vec<String>> {
        self.act(|| self.remote.borrow().urls.keys().cloned().collect())
    }

    fn push_default(&self) -> Done<Option<String>> {
        self.act(|| self.remote.borrow().push_default.clone())
    }

    fn remote_url(&self, remote: &str) -> Done<Option<String>> {
        self.act(|| self.remote.borrow().urls.get(remote).cloned())
    }

    fn fetched_tip(&self, _: &str, branch: &str) -> Done<Option<CommitId>> {
        self.act(|| self.branches.borrow().get(branch).map(|tip| tip.commit.clone()))
    }

    fn remote_tip(&self, _: &str, branch: &str) -> Done<Option<CommitId>> {
        self.act(|| self.remote.borrow().branches.get(branch).map(CommitId::new))
    }

    fn rests_on_uncommitted_work(&self, commit: &str) -> Done<bool> {
        self.act(|| self.log(commit).iter().any(|it| it.message == "Theirs: uncommitted"))
    }

    fn newest_unpublished(&self, commit: &str) -> Done<Option<CommitId>> {
        let log = self.log(commit).into_iter();
        self.act(|| log.rev().find(|it| it.message.starts_with("Theirs")).map(|it| it.id))
    }

    fn secrets_to_publish(&self, _: &str, _: &str) -> Done<Vec<AddedSecret>> {
        self.act(|| self.remote.borrow().secrets.clone())
    }

    fn push(&self, _: &str, branch: &str, commit: &str, expected: Option<&str>) -> Done<bool> {
        self.act(|| {
            let mut remote = self.remote.borrow_mut();
            if remote.branches.get(branch).map(String::as_str) != expected {
                return false;
            }
            remote.branches.insert(branch.into(), commit.into());
            remote.first_pushed.get_or_insert(commit.into());
            true
        })
    }
}

impl GitHub for Repository {
    fn open_requests(&self, branch: &str) -> Done<Vec<OpenRequest>> {
        self.act(|| {
            let mut open = Vec::new();
            for (number, (owner, request)) in self.remote.borrow().requests.iter().enumerate() {
                if request.head.rsplit(':').next() == Some(branch) {
                    let owner = Some(owner.clone());
                    open.push(OpenRequest {
                        url: url_of(number),
                        is_draft: request.is_draft,
                        owner,
                    });
                }
            }
            open
        })
    }

    fn create(&self, request: &NewRequest) -> Done<String> {
        let owner = request.head.split_once(':').map_or("ACME", |(owner, _)| owner);
        self.act(|| {
            let requests = &mut self.remote.borrow_mut().requests;
            requests.push((owner.into(), request.clone()));
            url_of(requests.len() - 1)
        })
    }

    fn describe(&self, url: RequestUrl, description: &Description) -> Done<()> {
        self.change_request(url, |request| request.description = description.clone())
    }

    fn set_draft(&self, url: RequestUrl, is_draft: bool) -> Done<()> {
        self.change_request(url, |request| request.is_draft = is_draft)
    }

    fn threads(&self, _: RequestUrl) -> Done<Vec<Thread>> {
        self.act(|| self.remote.borrow().threads.clone())
    }

    /// Everyone but `stranger` is named after their permission.
    fn permission(&self, _: RequestUrl, login: &str) -> Done<Permission> {
        self.act(|| match login {
            "stranger" => Permission::NoSuchUser,
            level => Permission::Level(level.into()),
        })
    }

    fn check_runs(&self, _: RequestUrl, commit: &str) -> Done<Option<Vec<CiCheck>>> {
        self.act(|| {
            let remote = self.remote.borrow();
            let is_the_first = remote.first_pushed.as_deref() == Some(commit);
            Some(if is_the_first { remote.checks.clone() } else { Vec::new() })
        })
    }

    fn statuses(&self, _: RequestUrl, _: &str) -> Done<Option<Vec<CiCheck>>> {
        self.act(|| Some(Vec::new()))
    }

    /// Only the log of job 1 has not expired.
    fn log(&self, _: RequestUrl, job: u64) -> Option<String> {
        let log = "\x1b[31mexpected 43\x1b[0m\n##[error]exit 1\nCleaning up\n";
        (job == 1).then(|| log.into())
    }
}
