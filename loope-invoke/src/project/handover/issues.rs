//! GitHub's issues, as calls of `gh`.

use loope_core::issue::{IssueError, Issues, Post, PostedIssue, Repository};
use loope_core::landing::HandoverError;
use loope_core::landing::pull_request::{
    GitHub, HostedRepository, Permission, Standing, percent_encoded,
};
use serde_json::Value;

use super::gh::{Answer, Gh};
use crate::error::{Error, Result};
use crate::session::Session;

/// GitHub shows this user in the place of an account that was deleted.
const GHOST: &str = "ghost";

pub(in crate::project) struct GhIssues<'a> {
    gh: Gh<'a>,
}

impl<'a> GhIssues<'a> {
    pub(in crate::project) fn find(session: &Session<'a>) -> Result<Self> {
        Ok(Self { gh: Gh::find(session).ok_or(IssueError::NoGh)? })
    }

    /// Each page at `path` below the repository. `None` if there is no such thing for this user.
    fn pages(&self, of: &Repository, path: &str) -> Result<Option<Vec<Value>>> {
        Ok(match self.gh.pages(&of.host, &format!("repos/{of}/{path}"))? {
            Answer::Found(pages) => Some(pages),
            Answer::NotFound | Answer::Forbidden => None,
        })
    }

    fn list<T>(
        &self,
        of: &Repository,
        path: &str,
        read: fn(&Value) -> T,
    ) -> Result<Option<Vec<T>>> {
        let Some(pages) = self.pages(of, path)? else { return Ok(None) };
        Ok(Some(pages.iter().filter_map(Value::as_array).flatten().map(read).collect()))
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}

fn post_from(post: &Value) -> Post {
    let login = post["user"]["login"].as_str().filter(|login| *login != GHOST);
    let association = post["author_association"].as_str().map(String::from);
    Post {
        author: login.map(String::from),
        is_by_a_bot: post["user"]["type"] == "Bot" || login.is_some_and(|it| it.ends_with("[bot]")),
        standing: Standing { association, ..Standing::default() },
        body: text(&post["body"]),
    }
}

fn issue_from(issue: &Value) -> PostedIssue {
    PostedIssue {
        url: text(&issue["html_url"]),
        number: issue["number"].as_u64().unwrap_or_default(),
        title: text(&issue["title"]),
        post: post_from(issue),
        is_open: issue["state"] == "open",
        is_a_pull_request: !issue["pull_request"].is_null(),
    }
}

impl Issues for GhIssues<'_> {
    type Error = Error;

    fn repository(&self) -> Result<Repository> {
        let HostedRepository { mut host, owner, name, .. } = match self.gh.repository(None) {
            Err(Error::Handover(HandoverError::GhFailed { said, .. })) => {
                return Err(IssueError::NoRepository { reason: said }.into());
            }
            found => found?,
        };
        if host.is_empty() {
            host = self.gh.variable("GH_HOST").unwrap_or("github.com".into());
        }
        Ok(Repository { host, owner, name })
    }

    fn issue(&self, of: &Repository, number: u64) -> Result<Option<PostedIssue>> {
        let pages = self.pages(of, &format!("issues/{number}"))?;
        Ok(pages.unwrap_or_default().first().map(issue_from))
    }

    fn labelled(&self, of: &Repository, label: &str) -> Result<Option<Vec<PostedIssue>>> {
        let label = percent_encoded(label);
        let query = format!("labels={label}&state=open&sort=created&direction=asc&per_page=100");
        self.list(of, &format!("issues?{query}"), issue_from)
    }

    fn comments(&self, of: &Repository, number: u64) -> Result<Option<Vec<Post>>> {
        self.list(of, &format!("issues/{number}/comments?per_page=100"), post_from)
    }

    fn access(&self, to: &Repository, login: &str) -> Result<Permission> {
        self.gh.permission_of(&to.host, &to.to_string(), login)
    }
}
