//! Reading issues, and deciding whose words in them count.

use std::collections::{BTreeSet, HashMap};

use super::address::{Address, Repository};
use super::error::IssueError;
use super::ports::{Issues, Post, PostedIssue};
use super::text::{Remark, requirement};
use crate::landing::pull_request::{Permission, Standing, has_write_access};
use crate::record::Issue;
use crate::text::paths::listed;

/// A requirement, and the issue that it was taken from.
#[derive(Clone, Debug, PartialEq)]
pub struct FromIssue {
    pub issue: Issue,
    pub requirement: String,
    /// Says what of the issue is not in the requirement.
    pub warnings: Vec<String>,
}

pub struct Reader<G> {
    github: G,
    project: Repository,
    /// Each person is looked up once.
    permissions: HashMap<String, Permission>,
}

impl<G: Issues> Reader<G> {
    pub fn new(github: G) -> Result<Self, G::Error> {
        let project = github.repository()?;
        Ok(Self { github, project, permissions: HashMap::new() })
    }

    /// Reads the open issue that `given` names, by its number or its address.
    pub fn read(github: G, given: &str) -> Result<FromIssue, G::Error> {
        let address = Address::parse(given)?;
        let mut reader = Self::new(github)?;
        let repository = address.repository_from(&reader.project);
        let issue = format!("{repository}#{}", address.number);
        match reader.github.issue(&repository, address.number)? {
            None => Err(IssueError::NotFound { issue }.into()),
            Some(it) if it.is_a_pull_request => Err(IssueError::IsAPullRequest { issue }.into()),
            Some(it) if !it.is_open => Err(IssueError::Closed { issue }.into()),
            Some(it) => reader.with_comments(&it),
        }
    }

    /// The project's open issues that have `label`, oldest first.
    pub(crate) fn labelled(&self, label: &str) -> Result<Vec<PostedIssue>, G::Error> {
        if label.trim().is_empty() {
            return Err(IssueError::EmptyLabel.into());
        }
        let hidden = || IssueError::ListHidden { repository: self.project.to_string() };
        let mut issues = self.github.labelled(&self.project, label.trim())?.ok_or_else(hidden)?;
        issues.retain(|issue| issue.is_open && !issue.is_a_pull_request);
        issues.sort_by_key(|issue| issue.number);
        // If the list changes between two of its pages, both may have the same issue.
        issues.dedup_by_key(|issue| issue.number);
        Ok(issues)
    }

    pub(crate) fn with_comments(&mut self, posted: &PostedIssue) -> Result<FromIssue, G::Error> {
        let issue = self.identify(posted)?;
        let home = self.home_of(posted);
        let gone = || IssueError::NotFound { issue: format!("{home}#{}", posted.number) };
        let comments = self.github.comments(&home, posted.number)?.ok_or_else(gone)?;
        let mut remarks = Vec::new();
        let mut strangers = BTreeSet::new();
        for comment in &comments {
            let author = comment.author.as_deref().unwrap_or("a deleted account");
            if self.is_by_a_writer(comment, &home)? {
                remarks.push(Remark { author, body: &comment.body });
            } else {
                strangers.insert(author);
            }
        }
        let worded = requirement(&issue, &posted.title, &posted.post.body, &remarks);
        let mut warnings = worded.warnings;
        if !strangers.is_empty() {
            let names = listed(&Vec::from_iter(strangers));
            warnings.push(format!("comments by people without write access are left out: {names}"));
        }
        Ok(FromIssue { issue, requirement: worded.requirement, warnings })
    }

    /// For an issue that gets no run, and so needs no further calls.
    pub(crate) fn without_comments(&mut self, posted: &PostedIssue) -> Result<FromIssue, G::Error> {
        let issue = self.identify(posted)?;
        let requirement = requirement(&issue, &posted.title, &posted.post.body, &[]).requirement;
        Ok(FromIssue { issue, requirement, warnings: Vec::new() })
    }

    fn identify(&mut self, posted: &PostedIssue) -> Result<Issue, G::Error> {
        let home = self.home_of(posted);
        let reference = if home.is_the_same_as(&self.project) {
            format!("#{}", posted.number)
        } else if home.is_on_the_host_of(&self.project) {
            format!("{home}#{}", posted.number)
        } else {
            posted.url.clone()
        };
        Ok(Issue {
            url: posted.url.clone(),
            number: posted.number,
            reference,
            author: posted.post.author.clone(),
            is_by_a_writer: self.is_by_a_writer(&posted.post, &home)?,
        })
    }

    /// The repository that has the issue.
    fn home_of(&self, posted: &PostedIssue) -> Repository {
        match Repository::from_url(&posted.url) {
            Some((home, _)) => home,
            // It cannot be shown to be the project's, so it is taken for another's.
            None => Repository { host: String::new(), ..self.project.clone() },
        }
    }

    /// Whether the author of a `post` in the repository `home` can write to the project. Anyone can
    /// write to a repository of their own, so it does not matter what they may do in `home`.
    fn is_by_a_writer(&mut self, post: &Post, home: &Repository) -> Result<bool, G::Error> {
        let Some(login) = &post.author else { return Ok(false) };
        // A bot may pass on anybody's words. On another host, a name may be another person's.
        if post.is_by_a_bot || !home.is_on_the_host_of(&self.project) {
            return Ok(false);
        }
        if !self.permissions.contains_key(login) {
            self.permissions.insert(login.clone(), self.github.access(&self.project, login)?);
        }
        let is_here = home.is_the_same_as(&self.project);
        let standing = if is_here { &post.standing } else { &Standing::default() };
        Ok(has_write_access(&self.permissions[login], standing))
    }
}
