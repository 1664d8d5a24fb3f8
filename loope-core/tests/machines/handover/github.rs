//! The simulated repository's remotes, and a GitHub for them with the repository `acme/shop`.

use std::collections::BTreeMap;
use std::fmt;

use loope_core::git::{Base, CommitId};
use loope_core::landing::History;
use loope_core::landing::pull_request::{
    CiCheck, GitHub, HostedRepository, NewRequest, Permission, Remotes, Request, RequestState,
    RequestUrl, Thread,
};
use loope_core::record::AddedSecret;

use super::repository::{Done, Error, MAIN, Repository};

pub(super) struct Remote {
    /// The address of each remote, by its name.
    pub urls: BTreeMap<String, String>,
    pub push_default: Option<String>,
    /// The branches that were pushed, on any of the remotes.
    pub branches: BTreeMap<String, String>,
    pub has_gh: bool,
    /// The number of each is its position.
    pub requests: Vec<Hosted>,
    pub threads: Vec<Thread>,
    /// By commit.
    pub checks: BTreeMap<String, Vec<CiCheck>>,
    /// Whether permissions and check runs are answered with 403.
    pub is_outsider: bool,
    /// What every commit has, by path.
    pub files: BTreeMap<&'static str, &'static str>,
    /// What any push would publish.
    pub secrets: Vec<AddedSecret>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Hosted {
    /// As it is now.
    pub request: NewRequest,
    pub state: RequestState,
    pub draft_changes: usize,
    /// The tip of its branch when it ended.
    pub last_head: Option<String>,
}

impl Hosted {
    pub(super) fn open(request: NewRequest) -> Self {
        Self { request, state: RequestState::Open, draft_changes: 0, last_head: None }
    }

    pub(super) fn set_draft(&mut self, is_draft: bool) {
        self.request.is_draft = is_draft;
        self.draft_changes += 1;
    }

    fn owner_and_branch(&self) -> (&str, &str) {
        self.request.head.split_once(':').unwrap_or(("ACME", &self.request.head))
    }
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
            checks: BTreeMap::new(),
            is_outsider: false,
            files: BTreeMap::new(),
            secrets: Vec::new(),
        }
    }
}

impl Remote {
    /// Merges or closes the latest request.
    pub(super) fn end(&mut self, state: RequestState) {
        let hosted = self.requests.last_mut().unwrap();
        hosted.last_head = self.branches.get(hosted.owner_and_branch().1).cloned();
        hosted.state = state;
    }

    fn view(&self, number: usize) -> Request {
        let hosted = &self.requests[number];
        let (owner, branch) = hosted.owner_and_branch();
        Request {
            url: url_of(number),
            state: hosted.state,
            owner: Some(owner.into()),
            head: hosted.last_head.clone().or(self.branches.get(branch).cloned()),
            base: hosted.request.base.clone().unwrap_or(MAIN.into()),
            body: hosted.request.body.clone(),
            is_draft: hosted.request.is_draft,
            draft_changes: Some(hosted.draft_changes),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

pub(super) fn url_of(number: usize) -> String {
    format!("https://github.com/acme/shop/pull/{number}")
}

impl Repository {
    fn change_request(&self, url: RequestUrl, change: impl FnOnce(&mut Hosted)) -> Done<()> {
        self.act(|| change(&mut self.remote.borrow_mut().requests[url.number as usize]))
    }
}

impl Remotes for Repository {
    type GitHub = Self;

    fn github(&self) -> Option<&Self> {
        self.remote.borrow().has_gh.then_some(self)
    }

    fn remotes(&self) -> Done<Vec<String>> {
        self.act(|| self.remote.borrow().urls.keys().cloned().collect())
    }

    fn push_default(&self) -> Done<Option<String>> {
        self.act(|| self.remote.borrow().push_default.clone())
    }

    fn has_an_upstream(&self, _: &str) -> Done<bool> {
        Ok(false)
    }

    fn remote_url(&self, remote: &str) -> Done<Option<String>> {
        self.act(|| self.remote.borrow().urls.get(remote).cloned())
    }

    /// The user has pushed their branches to their fork, and `acme` has only `main`.
    fn fetched_tip(&self, remote: &str, branch: &str) -> Done<Option<CommitId>> {
        let has_it = branch == MAIN || !self.remote.borrow().urls[remote].contains("acme/");
        self.act(|| Some(self.branches.borrow().get(branch)?.commit.clone()).filter(|_| has_it))
    }

    fn remote_tip(&self, _: &str, branch: &str) -> Done<Option<CommitId>> {
        self.act(|| self.remote.borrow().branches.get(branch).map(CommitId::new))
    }

    fn fetch(&self, source: &str, branch: &str) -> Done<Option<Base>> {
        self.remote_tip(source, branch)?.map_or(Ok(None), |tip| self.resolve(&tip))
    }

    fn entries(&self, _: &str, folder: &str) -> Done<Vec<String>> {
        let is_there = |path: &&str| path.strip_prefix(folder).is_some_and(|it| !it.contains('/'));
        self.act(|| {
            self.remote.borrow().files.keys().copied().filter(is_there).map(Into::into).collect()
        })
    }

    fn text_of(&self, _: &str, path: &str, _: usize) -> Done<Option<String>> {
        self.act(|| self.remote.borrow().files.get(path).map(ToString::to_string))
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
            true
        })
    }
}

impl GitHub for Repository {
    /// `former/shop` is the address that `acme/shop` had before it was transferred.
    fn repository(&self, name: Option<&str>) -> Done<HostedRepository> {
        let owner = name.and_then(|name| name.split('/').nth(1)).filter(|it| *it != "former");
        self.act(|| HostedRepository {
            host: "github.com".into(),
            owner: owner.unwrap_or("acme").into(),
            name: "shop".into(),
            default_branch: MAIN.into(),
            templates: Vec::new(),
        })
    }

    fn requests_from(&self, branch: &str) -> Done<Vec<Request>> {
        self.act(|| {
            let remote = self.remote.borrow();
            let is_from_it =
                |number: &usize| remote.requests[*number].owner_and_branch().1 == branch;
            (0..remote.requests.len()).rev().filter(is_from_it).map(|it| remote.view(it)).collect()
        })
    }

    fn request(&self, url: RequestUrl) -> Done<Request> {
        self.act(|| self.remote.borrow().view(url.number as usize))
    }

    fn create(&self, request: &NewRequest) -> Done<String> {
        self.act(|| {
            let requests = &mut self.remote.borrow_mut().requests;
            requests.push(Hosted::open(request.clone()));
            url_of(requests.len() - 1)
        })
    }

    fn set_body(&self, url: RequestUrl, body: &str) -> Done<()> {
        self.change_request(url, |hosted| hosted.request.body = body.into())
    }

    fn set_draft(&self, url: RequestUrl, is_draft: bool) -> Done<()> {
        self.change_request(url, |hosted| hosted.set_draft(is_draft))
    }

    fn threads(&self, _: RequestUrl) -> Done<Vec<Thread>> {
        self.act(|| self.remote.borrow().threads.clone())
    }

    /// Everyone but `stranger` is named after their permission.
    fn permission(&self, _: RequestUrl, login: &str) -> Done<Permission> {
        self.act(|| match login {
            _ if self.remote.borrow().is_outsider => Permission::Hidden,
            "stranger" => Permission::NoSuchUser,
            level => Permission::Level(level.into()),
        })
    }

    fn check_runs(&self, _: RequestUrl, commit: &str) -> Done<Option<Vec<CiCheck>>> {
        self.act(|| {
            let remote = self.remote.borrow();
            (!remote.is_outsider).then(|| remote.checks.get(commit).cloned().unwrap_or_default())
        })
    }

    fn statuses(&self, _: RequestUrl, _: &str) -> Done<Option<Vec<CiCheck>>> {
        self.act(|| Some(Vec::new()))
    }

    /// Only the log of job 1 has not expired.
    fn log(&self, _: RequestUrl, job: u64) -> Done<Option<String>> {
        let log = "\x1b[31mexpected 43\x1b[0m\n##[error]exit 1\nCleaning up\n";
        self.act(|| (job == 1).then(|| log.into()))
    }
}
