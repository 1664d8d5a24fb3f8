//! What a pull request asks of the remotes and of GitHub.

use super::access::{Permission, Standing};
use super::urls::RequestUrl;
use crate::git::{Base, CommitId};
use crate::landing::ports::{HandoverPort, Target};
use crate::record::AddedSecret;

/// The repository's remotes, through git.
pub trait Remotes: Target {
    type GitHub: GitHub<Error = Self::Error>;

    /// `None` if `gh` is not installed.
    fn github(&self) -> Option<&Self::GitHub>;
    fn remotes(&self) -> Result<Vec<String>, Self::Error>;
    /// Git's setting `remote.pushDefault`.
    fn push_default(&self) -> Result<Option<String>, Self::Error>;
    /// Whether the local `branch` is set to follow another, as `git push -u` sets it.
    fn has_an_upstream(&self, branch: &str) -> Result<bool, Self::Error>;
    fn remote_url(&self, remote: &str) -> Result<Option<String>, Self::Error>;
    /// Where `branch` was on `remote` at the last fetch.
    fn fetched_tip(&self, remote: &str, branch: &str) -> Result<Option<CommitId>, Self::Error>;
    /// Where `branch` is on `remote` now.
    fn remote_tip(&self, remote: &str, branch: &str) -> Result<Option<CommitId>, Self::Error>;
    /// The same, with its commits fetched. `source` is a remote, or a repository's address.
    fn fetch(&self, source: &str, branch: &str) -> Result<Option<Base>, Self::Error>;
    /// The paths directly in `folder` of `commit`. A folder ends with `/`, and the top is empty.
    fn entries(&self, commit: &str, folder: &str) -> Result<Vec<String>, Self::Error>;
    /// About the first `most` bytes of a file in `commit`, or of the one that it links to.
    fn text_of(&self, commit: &str, path: &str, most: usize)
    -> Result<Option<String>, Self::Error>;
    /// Whether a commit that Loope made of uncommitted work is below `commit`, and on no remote.
    fn rests_on_uncommitted_work(&self, commit: &str) -> Result<bool, Self::Error>;
    /// The newest commit at or below `commit` that no run or tick made, and that is on no remote.
    fn newest_unpublished(&self, commit: &str) -> Result<Option<CommitId>, Self::Error>;
    /// The secrets that are added by the commits which a push of `commit` would publish.
    fn secrets_to_publish(
        &self,
        remote: &str,
        commit: &str,
    ) -> Result<Vec<AddedSecret>, Self::Error>;
    /// Points `branch` on `remote` at `commit`. Returns false, and leaves it, unless it is at
    /// `expected`, which is `None` for a new branch.
    fn push(
        &self,
        remote: &str,
        branch: &str,
        commit: &str,
        expected: Option<&str>,
    ) -> Result<bool, Self::Error>;
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct HostedRepository {
    pub host: String,
    pub owner: String,
    pub name: String,
    pub default_branch: String,
    /// The texts of its templates for pull requests.
    pub templates: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RequestState {
    #[default]
    Open,
    /// Without being merged.
    Closed,
    Merged,
}

/// A pull request, as GitHub has it now.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Request {
    pub url: String,
    pub state: RequestState,
    /// The owner of the repository that has its branch.
    pub owner: Option<String>,
    /// The tip of that branch. Once the request has ended, as it was then.
    pub head: Option<String>,
    /// The branch to merge into.
    pub base: String,
    pub body: String,
    pub is_draft: bool,
    /// How often it has been made a draft or marked as ready, since it was opened.
    pub draft_changes: Option<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewRequest {
    /// The branch; as `owner:branch` if that is on a fork.
    pub head: String,
    /// `None` for the repository's default branch.
    pub base: Option<String>,
    pub title: String,
    pub body: String,
    pub is_draft: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Comment {
    pub id: String,
    /// `None` for an account that is gone.
    pub author: Option<String>,
    pub standing: Standing,
    pub body: String,
}

/// Comments on one place, or a review that asks for changes.
#[derive(Clone, Debug, Default)]
pub struct Thread {
    pub is_resolved: bool,
    pub path: Option<String>,
    pub line: Option<u64>,
    pub comments: Vec<Comment>,
    /// Whether it has more comments than were read.
    pub is_cut_short: bool,
}

/// A check run or a commit status.
#[derive(Clone, Debug, Default)]
pub struct CiCheck {
    pub name: String,
    /// Such as `failure`. `None` while it runs.
    pub conclusion: Option<String>,
    pub summary: Option<String>,
    /// Its id, if it is a job of GitHub Actions.
    pub job: Option<u64>,
}

pub trait GitHub: HandoverPort {
    /// The repository `host/owner/name`, or else the one in which `gh` opens pull requests.
    fn repository(&self, name: Option<&str>) -> Result<HostedRepository, Self::Error>;
    /// The pull requests from branches of this name, in that repository or in any fork, newest
    /// first. Each has only its address, state, draft state, owner and head.
    fn requests_from(&self, branch: &str) -> Result<Vec<Request>, Self::Error>;
    fn request(&self, url: RequestUrl) -> Result<Request, Self::Error>;
    /// Returns its address.
    fn create(&self, request: &NewRequest) -> Result<String, Self::Error>;
    fn set_body(&self, url: RequestUrl, body: &str) -> Result<(), Self::Error>;
    fn set_draft(&self, url: RequestUrl, is_draft: bool) -> Result<(), Self::Error>;
    fn threads(&self, url: RequestUrl) -> Result<Vec<Thread>, Self::Error>;
    fn permission(&self, url: RequestUrl, login: &str) -> Result<Permission, Self::Error>;
    /// `None` if the user's token may not read them.
    fn check_runs(
        &self,
        url: RequestUrl,
        commit: &str,
    ) -> Result<Option<Vec<CiCheck>>, Self::Error>;
    /// The older kind of check, for which a token needs a permission of its own.
    fn statuses(&self, url: RequestUrl, commit: &str) -> Result<Option<Vec<CiCheck>>, Self::Error>;
    /// `None` if the log cannot be had, as when it has expired.
    fn log(&self, url: RequestUrl, job: u64) -> Result<Option<String>, Self::Error>;
}
