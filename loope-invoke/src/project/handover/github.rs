//! GitHub's pull requests, as calls of `gh`.

use loope_core::landing::pull_request::{
    CiCheck, Comment, GitHub, HostedRepository, NewRequest, Permission, Request, RequestState,
    RequestUrl, Standing, Thread,
};
use loope_core::landing::{HandoverError, HandoverPort};
use serde_json::{Value, json};

use super::gh::{Answer, Gh};
use crate::error::{Error, Result};

const REQUEST: &str = "state body isDraft baseRefName headRefOid headRepositoryOwner { login } \
                       timelineItems(last: 100, itemTypes: [CONVERT_TO_DRAFT_EVENT, \
                       READY_FOR_REVIEW_EVENT]) { nodes { __typename } }";
const THREAD: &str = "isResolved path line comments(first: 100) { pageInfo { hasNextPage } \
                      nodes { id body author { login } authorAssociation \
                      pullRequestReview { authorCanPushToRepository } } }";
const REVIEW: &str = "id state body author { login } authorAssociation authorCanPushToRepository";

/// The path of `rest` in the REST API of the pull request's repository.
fn api_path(url: RequestUrl, rest: &str) -> String {
    format!("repos/{}/{}/{rest}", url.owner, url.repository)
}

fn variables(url: RequestUrl) -> Value {
    json!({"owner": url.owner, "name": url.repository, "number": url.number})
}

fn text(value: &Value) -> Option<String> {
    value.as_str().filter(|text| !text.is_empty()).map(String::from)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn request_from(node: &Value) -> Request {
    Request {
        url: text(&node["url"]).unwrap_or_default(),
        state: match node["state"].as_str() {
            Some("CLOSED") => RequestState::Closed,
            Some("MERGED") => RequestState::Merged,
            _ => RequestState::Open,
        },
        owner: text(&node["headRepositoryOwner"]["login"]),
        head: text(&node["headRefOid"]),
        base: text(&node["baseRefName"]).unwrap_or_default(),
        body: text(&node["body"]).unwrap_or_default(),
        is_draft: node["isDraft"] == true,
        draft_changes: node["timelineItems"]["nodes"].as_array().map(Vec::len),
    }
}

/// `review` is the review that the comment is a part of, or the comment itself if that is one.
fn comment_from(node: &Value, review: &Value) -> Comment {
    Comment {
        id: text(&node["id"]).unwrap_or_default(),
        author: text(&node["author"]["login"]),
        standing: Standing {
            association: text(&node["authorAssociation"]),
            can_push: review["authorCanPushToRepository"].as_bool(),
        },
        body: text(&node["body"]).unwrap_or_default(),
    }
}

fn thread_from(node: &Value) -> Thread {
    let comments = items(&node["comments"]["nodes"]);
    Thread {
        is_resolved: node["isResolved"] == true,
        path: text(&node["path"]),
        line: node["line"].as_u64(),
        comments: comments.map(|it| comment_from(it, &it["pullRequestReview"])).collect(),
        is_cut_short: node["comments"]["pageInfo"]["hasNextPage"] == true,
    }
}

fn check_from_a_run(run: &Value) -> CiCheck {
    let is_a_job = run["app"]["slug"] == "github-actions";
    CiCheck {
        name: text(&run["name"]).unwrap_or_default(),
        conclusion: text(&run["conclusion"]),
        summary: text(&run["output"]["summary"]),
        job: if is_a_job { run["id"].as_u64() } else { None },
    }
}

fn check_from_a_status(status: &Value) -> CiCheck {
    CiCheck {
        name: text(&status["context"]).unwrap_or_default(),
        conclusion: text(&status["state"]),
        summary: text(&status["description"]),
        job: None,
    }
}

impl Gh<'_> {
    /// The `fields` of each node in the pull request's connection `list`.
    fn list_of(&self, url: RequestUrl, list: &str, fields: &str) -> Result<Vec<Value>> {
        let query = format!(
            "query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {{ \
             repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{ \
             {list}(first: 50, after: $endCursor) {{ pageInfo {{ hasNextPage endCursor }} \
             nodes {{ {fields} }} }} }} }} }}"
        );
        self.nodes(url.host, &query, variables(url), &format!("/repository/pullRequest/{list}"))
    }

    /// The items under `key` on each page of one of a commit's lists. `None` if they are hidden.
    fn list_on(&self, url: RequestUrl, path: &str, key: &str) -> Result<Option<Vec<Value>>> {
        let path = api_path(url, &format!("commits/{path}?per_page=100"));
        let Answer::Found(pages) = self.pages::<Value>(url.host, &path)? else { return Ok(None) };
        Ok(Some(pages.iter().flat_map(|page| items(&page[key])).cloned().collect()))
    }
}

impl HandoverPort for Gh<'_> {
    type Error = Error;
}

impl GitHub for Gh<'_> {
    fn repository(&self, name: Option<&str>) -> Result<HostedRepository> {
        // `gh pr` heeds this variable, and `gh repo view` does not.
        let named = name.map(String::from).or(self.variable("GH_REPO"));
        let fields = "url,owner,name,defaultBranchRef,pullRequestTemplates";
        let mut args = vec!["repo", "view", "--json", fields];
        args.extend(named.iter().flat_map(|name| ["--", name]));
        let found: Value = self.read(&args)?;
        let url = found["url"].as_str().unwrap_or_default();
        let templates = items(&found["pullRequestTemplates"]).filter_map(|it| text(&it["body"]));
        Ok(HostedRepository {
            host: url.split('/').nth(2).unwrap_or_default().into(),
            owner: text(&found["owner"]["login"]).unwrap_or_default(),
            name: text(&found["name"]).unwrap_or_default(),
            default_branch: text(&found["defaultBranchRef"]["name"]).unwrap_or_default(),
            templates: templates.collect(),
        })
    }

    fn requests_from(&self, branch: &str) -> Result<Vec<Request>> {
        let fields = "url,state,isDraft,headRefName,headRefOid,headRepositoryOwner";
        // With a low limit, enough requests from strangers' forks would hide the one that counts.
        let mut args = vec!["pr", "list", "--state", "all", "--limit", "100000"];
        args.extend(["--json", fields, "--head", branch]);
        let mut listed: Vec<Value> = self.read(&args)?;
        listed.retain(|it| text(&it["headRefName"]).is_none_or(|name| name == branch));
        Ok(listed.iter().map(request_from).collect())
    }

    fn request(&self, url: RequestUrl) -> Result<Request> {
        let query = format!(
            "query($owner: String!, $name: String!, $number: Int!) {{ \
             repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{ {REQUEST} }} }} }}"
        );
        let data = self.graphql(url.host, &query, &variables(url))?;
        let node = &data["repository"]["pullRequest"];
        if !node["state"].is_string() {
            let reason = format!("it does not say whether {} is open", url.whole);
            return Err(HandoverError::GhUnreadable { reason }.into());
        }
        Ok(Request { url: url.whole.into(), ..request_from(node) })
    }

    fn create(&self, request: &NewRequest) -> Result<String> {
        let NewRequest { head, title, body, .. } = request;
        let mut args = vec!["pr", "create", "--head", head, "--title", title, "--body-file", "-"];
        if let Some(base) = &request.base {
            args.extend(["--base", base]);
        }
        if request.is_draft {
            args.push("--draft");
        }
        Ok(self.run(&args, body)?.lines().last().unwrap_or_default().into())
    }

    fn set_body(&self, url: RequestUrl, body: &str) -> Result<()> {
        // `gh pr edit` fails in older releases, which ask for a part of GitHub that is gone.
        let path = api_path(url, &format!("pulls/{}", url.number));
        let mut args = vec!["api", &path, "--hostname", url.host, "--include"];
        args.extend(["--method", "PATCH", "-F", "body=@-"]);
        self.run(&args, body).map(drop)
    }

    fn set_draft(&self, url: RequestUrl, is_draft: bool) -> Result<()> {
        let mut args = vec!["pr", "ready", url.whole];
        if is_draft {
            args.push("--undo");
        }
        self.run(&args, "")?;
        Ok(())
    }

    fn threads(&self, url: RequestUrl) -> Result<Vec<Thread>> {
        let mut threads: Vec<_> =
            self.list_of(url, "reviewThreads", THREAD)?.iter().map(thread_from).collect();
        for review in self.list_of(url, "latestOpinionatedReviews", REVIEW)? {
            if review["state"] == "CHANGES_REQUESTED" && review["body"] != "" {
                let comments = vec![comment_from(&review, &review)];
                threads.push(Thread { comments, ..Thread::default() });
            }
        }
        Ok(threads)
    }

    fn permission(&self, url: RequestUrl, login: &str) -> Result<Permission> {
        self.permission_of(url.host, &format!("{}/{}", url.owner, url.repository), login)
    }

    fn check_runs(&self, url: RequestUrl, commit: &str) -> Result<Option<Vec<CiCheck>>> {
        let runs = self.list_on(url, &format!("{commit}/check-runs"), "check_runs")?;
        Ok(runs.map(|runs| runs.iter().map(check_from_a_run).collect()))
    }

    fn statuses(&self, url: RequestUrl, commit: &str) -> Result<Option<Vec<CiCheck>>> {
        let statuses = self.list_on(url, &format!("{commit}/status"), "statuses")?;
        Ok(statuses.map(|statuses| statuses.iter().map(check_from_a_status).collect()))
    }

    fn log(&self, url: RequestUrl, job: u64) -> Result<Option<String>> {
        let path = api_path(url, &format!("actions/jobs/{job}/logs"));
        // Newer releases of gh refuse coloured text without this flag, and older ones lack it.
        for flags in [&[][..], &["--allow-escape-sequences"]] {
            match self.run(&[&["api", &path, "--hostname", url.host], flags].concat(), "") {
                Err(Error::Handover(HandoverError::GhFailed { .. })) => {}
                log => return log.map(Some),
            }
        }
        Ok(None)
    }
}
