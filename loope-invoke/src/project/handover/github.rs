//! GitHub's pull requests, as calls of `gh`.

use loope_core::landing::HandoverPort;
use loope_core::landing::pull_request::{
    CiCheck, Description, GitHub, NewRequest, OpenRequest, RequestUrl, Thread,
};
use serde::Deserialize;

use super::gh::Gh;
use crate::error::{Error, Result};

/// A part of a pull request that holds comments.
struct CommentList {
    /// Its field in the GraphQL schema.
    field: &'static str,
    /// What to ask of each of its nodes.
    node: &'static str,
    /// The `jq` filter that makes a [`Thread`] of a node.
    as_thread: &'static str,
}

const COMMENT_LISTS: [CommentList; 2] = [
    CommentList {
        field: "reviewThreads",
        node: "isResolved path line comments(first: 100) { nodes { id body author { login } } }",
        as_thread: "{is_resolved: .isResolved, path, line, comments: [.comments.nodes[] | {id, body, author: .author.login}]}",
    },
    CommentList {
        field: "latestOpinionatedReviews",
        node: "id state body author { login }",
        as_thread: r#"select(.state == "CHANGES_REQUESTED" and .body != "") | {comments: [{id, body, author: .author.login}]}"#,
    },
];

/// The two lists of a commit's checks, each with the `jq` filter that makes [`CiCheck`]s of it.
const CHECK_LISTS: [(&str, &str); 2] = [
    (
        "check-runs",
        r#".check_runs[] | {name, conclusion, summary: .output.summary, job: (if .app.slug == "github-actions" then .id else null end)}"#,
    ),
    ("status", ".statuses[] | {name: .context, conclusion: .state, summary: .description}"),
];

/// A pull request as `gh pr list` prints it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    url: String,
    #[serde(default)]
    is_draft: bool,
    head_repository_owner: Option<Account>,
}

#[derive(Deserialize)]
struct Account {
    login: Option<String>,
}

#[derive(Deserialize)]
struct Access {
    permission: Option<String>,
}

/// The path of `rest` in the REST API of the pull request's repository.
fn api_path(url: RequestUrl, rest: &str) -> String {
    format!("repos/{}/{}/{rest}", url.owner, url.repository)
}

impl HandoverPort for Gh<'_> {
    type Error = Error;
}

impl GitHub for Gh<'_> {
    fn open_requests(&self, branch: &str) -> Result<Vec<OpenRequest>> {
        let fields = "url,isDraft,headRepositoryOwner";
        let list = ["pr", "list", "--state", "open", "--json", fields, "--head", branch];
        let listed = self.read::<Vec<Listed>>(&list)?.into_iter().flatten();
        let open = listed.map(|it| OpenRequest {
            url: it.url,
            is_draft: it.is_draft,
            owner: it.head_repository_owner.and_then(|owner| owner.login),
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
        let mut args = vec!["api", &path, "--hostname", url.host, "--method", "PATCH"];
        args.extend(["-f", &title, "-F", "body=@-"]);
        self.run(&args, &description.body)?;
        Ok(())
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
        let owner = format!("owner={}", url.owner);
        let name = format!("name={}", url.repository);
        let number = format!("number={}", url.number);
        let mut threads = Vec::new();
        for CommentList { field, node, as_thread } in COMMENT_LISTS {
            let query = format!(
                "query=query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {{ \
                 repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{ \
                 {field}(first: 50, after: $endCursor) {{ pageInfo {{ hasNextPage endCursor }} nodes {{ {node} }} }} }} }} }}"
            );
            let filter = format!(".data.repository.pullRequest.{field}.nodes[] | {as_thread}");
            let mut args =
                vec!["api", "graphql", "--hostname", url.host, "--paginate", "--jq", &filter];
            args.extend(["-f", &query, "-f", &owner, "-f", &name, "-F", &number]);
            threads.extend(self.read(&args)?);
        }
        Ok(threads)
    }

    /// A comment says whether its author is a member or a collaborator, but either may be unable
    /// to write. So each author is looked up.
    fn permission(&self, url: RequestUrl, login: &str) -> Result<Option<String>> {
        let path = api_path(url, &format!("collaborators/{login}/permission"));
        Ok(self.get::<Access>(url.host, &path)?.and_then(|access| access.permission))
    }

    fn checks(&self, url: RequestUrl, commit: &str) -> Result<Vec<CiCheck>> {
        let mut checks = Vec::new();
        for (list, filter) in CHECK_LISTS {
            let path = api_path(url, &format!("commits/{commit}/{list}"));
            let args = ["api", &path, "--hostname", url.host, "--paginate", "--jq", filter];
            checks.extend(self.read(&args)?);
        }
        Ok(checks)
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
