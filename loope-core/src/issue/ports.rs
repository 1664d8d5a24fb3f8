//! What reading an issue asks of GitHub.

use super::address::Repository;
use super::error::IssueError;
use crate::landing::pull_request::{Permission, Standing};

/// An issue's own text, or a comment on it.
#[derive(Clone, Debug, Default)]
pub struct Post {
    /// `None` for an account that is gone.
    pub author: Option<String>,
    pub is_by_a_bot: bool,
    pub standing: Standing,
    pub body: String,
}

/// An issue as GitHub has it, whoever wrote it.
#[derive(Clone, Debug, Default)]
pub struct PostedIssue {
    /// Where it is now. An issue that was moved has another repository and number here.
    pub url: String,
    pub number: u64,
    pub title: String,
    pub post: Post,
    pub is_open: bool,
    /// To GitHub, every pull request is an issue too.
    pub is_a_pull_request: bool,
}

pub trait Issues {
    type Error: From<IssueError>;

    /// The repository that the project's pull requests go to.
    fn repository(&self) -> Result<Repository, Self::Error>;
    fn issue(&self, of: &Repository, number: u64) -> Result<Option<PostedIssue>, Self::Error>;
    /// The open ones that have `label`. `None` if the user may not list them.
    fn labelled(
        &self,
        of: &Repository,
        label: &str,
    ) -> Result<Option<Vec<PostedIssue>>, Self::Error>;
    /// Oldest first. `None` if the issue is gone.
    fn comments(&self, of: &Repository, number: u64) -> Result<Option<Vec<Post>>, Self::Error>;
    fn access(&self, to: &Repository, login: &str) -> Result<Permission, Self::Error>;
}
