//! What a pull request asks of the remotes and of GitHub.

use super::access::{Permission, Standing};
use super::text::Description;
use super::urls::RequestUrl;
use crate::git::{CommitId, Refs};
use crate::landing::ports::{HandoverPort, History, Runs};
use crate::record::AddedSecret;

/// The repository's remotes, through git.
pub trait Remotes: History + Runs {
    type GitHub: GitHub<Error = Self::Error>;

    /// `None` if `gh` is not installed.
    fn github(&self) -> Option<&Self::GitHub>;
    fn refs(&self) -> Result<Refs, Self::Error>;
    fn remotes(&self) -> Result<Vec<String>, Self::Error>;
    /// Git's setting `remote.pushDefault`.
    fn push_default(&self) -> Result<Option<String>, Self::Error>;
    fn remote_url(&self, remote: &str) -> Result<Option<String>, Self::Error>;
    /// Where `branch` was on `remote` at the last fetch.
    fn fetched_tip(&self, remote: &str, branch: &str) -> Result<Option<CommitId>, Self::Error>;
    /// Where `branch` is on `remote` now.
    fn remote_tip(&self, remote: &str, branch: &str) -> Result<Option<CommitId>, Self::Error>;
    /// Whether a commit that Loope made of uncommitted work is below `commit`, and on no remote.
    fn rests_on_uncommitted_work(&self, commit: &str) -> Result<bool, Self::Error>;
    /// The newest commit at or below `commit` that no run made, and that is on no remote.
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

#[derive(Clone, Debug, PartialEq)]
pub struct OpenRequest {
    pub url: String,
    pub is_draft: bool,
    /// The owner of the repository that has its branch.
    pub owner: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewRequest {
    /// The branch; as `owner:branch` if that is on a fork.
    pub head: String,
    /// `None` for the repository's default branch.
    pub base: Option<String>,
    pub description: Description,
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
    /// The open pull requests from branches of this name, in the repository or in any fork.
    fn open_requests(&self, branch: &str) -> Result<Vec<OpenRequest>, Self::Error>;
    /// Returns its address.
    fn create(&self, request: &NewRequest) -> Result<String, Self::Error>;
    fn describe(&self, url: RequestUrl, description: &Description) -> Result<(), Self::Error>;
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
    fn log(&self, url: RequestUrl, job: u64) -> Option<String>;
}
