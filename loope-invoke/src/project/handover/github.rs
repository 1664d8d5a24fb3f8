//! GitHub's pull requests, as calls of `gh`.

use loope_core::landing::HandoverPort;
use loope_core::landing::pull_request::{
    CiCheck, Comment, Description, GitHub, NewRequest, OpenRequest, Permission, RequestUrl,
    Standing, Thread,
};
use serde_json::{Value, json};

use super::gh::{Answer, Gh};
use crate::error::{Error, Result};

const THREAD: &str = "isResolved path line comments(first: 100) { pageInfo { hasNextPage } \
                      nodes { id body author { login } authorAssociation \
                      pullRequestReview { authorCanPushToRepository } } }";
const REVIEW: &str = "id state body author { login } authorAssociation authorCanPushToRepository";

/// The path of `rest` in the REST API of the pull request's repository.
fn api_path(url: RequestUrl, rest: &str) -> String {
    format!("repos/{}/{}/{rest}", url.owner, url.repository)
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(String::from)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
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
        let variables = json!({"owner": url.owner, "name": url.repository, "number": url.number});
        self.nodes(url.host, &query, variables, &format!("/repository/pullRequest/{list}"))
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
    fn open_requests(&self, branch: &str) -> Result<Vec<OpenRequest>> {
        let fields = "url,isDraft,headRepositoryOwner";
        let list = ["pr", "list", "--state", "open", "--json", fields, "--head", branch];
        let open = self.read::<Vec<Value>>(&list)?.into_iter().map(|it| OpenRequest {
            url: text(&it["url"]).unwrap_or_default(),
            is_draft: it["isDraft"] == true,
            owner: text(&it["headRepositoryOwner"]["login"]),
        });
        Ok(open.collect())
    }

    fn create(&self, request: &NewRequest) -> Result<String> {
        let Description { title, body } = &request.description;
        let mut args =
            vec!["pr", "create", "--head", &request.head, "--title", title, "--body-file", "-"];
        if let Some(base) = &request.base {
            args.extend(["--base", base]);
        }
        if request.is_draft {
            args.push("--draft");
        }
        Ok(self.run(&args, body)?.lines().last().unwrap_or_default().into())
    }

    fn describe(&self, url: RequestUrl, description: &Description) -> Result<()> {
        // `gh pr edit` fails in older releases, which ask for a part of GitHub that is gone.
        let path = api_path(url, &format!("pulls/{}", url.number));
        let title = format!("title={}", description.title);
        let mut args = vec!["api", &path, "--hostname", url.host, "--include", "--method", "PATCH"];
        args.extend(["-f", &title, "-F", "body=@-"]);
        self.run(&args, &description.body).map(drop)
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

    fn log(&self, url: RequestUrl, job: u64) -> Option<String> {
        let path = api_path(url, &format!("actions/jobs/{job}/logs"));
        let mut args = vec!["api", &path, "--hostname", url.host];
        if let Ok(log) = self.run(&args, "") {
            return Some(log);
        }
        // Newer releases of gh refuse coloured text without this flag, and older ones lack it.
        args.push("--allow-escape-sequences");
        self.run(&args, "").ok()
    }
}
