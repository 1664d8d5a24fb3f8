//! Turning what was said on a pull request into a follow-up.

use std::collections::BTreeSet;

use loope_core::landing::pull_request::{Thread, feedback, has_failed};
use loope_core::record::{PullRequest, Record, StopReason};
use loope_core::settings::Layer;
use loope_core::text::{strip_colours, tail};
use serde::Deserialize;

use super::gh::Gh;
use super::pull_request::{has_moved, parts};
use crate::error::{Error, Result};
use crate::project::Project;
use crate::session::Controls;

const REQUIREMENT: &str = "Address what reviewers and CI said on the pull request";
const MOST_FAILED_CHECKS: usize = 8;
const LONGEST_LOG: usize = 8 << 10;

/// The parts of a pull request that hold comments: the field, what to ask of each of its nodes, and
/// the `jq` filter that makes a [`Thread`] of one.
const COMMENTS: [(&str, &str, &str); 2] = [
    (
        "reviewThreads",
        "isResolved path line comments(first: 100) { nodes { id body author { login } } }",
        "{is_resolved: .isResolved, path, line, comments: [.comments.nodes[] | {id, body, author: .author.login}]}",
    ),
    (
        "latestOpinionatedReviews",
        "id state body author { login }",
        r#"select(.state == "CHANGES_REQUESTED" and .body != "") | {comments: [{id, body, author: .author.login}]}"#,
    ),
];

impl Project {
    /// Follows up on the unresolved review comments and the failed checks of a run's pull request,
    /// and pushes the result if it converges. `None` if there is nothing new to address.
    pub fn address(&self, id: &str, controls: &Controls) -> Result<Option<Record>> {
        self.repo.refuse_inside_a_step()?;
        let none = || {
            Error::refused(
                format!("run {id} has no pull request"),
                format!("`loope pr {id}` opens one, with gh"),
            )
        };
        let url = self.record(id)?.pull_request.and_then(|it| it.url).ok_or_else(none)?;
        let mut runs = self.runs()?.records;
        runs.retain(|run| {
            run.pull_request.as_ref().is_some_and(|it| it.url.as_ref() == Some(&url))
        });
        let was_pushed = |run: &&Record| {
            run.is_whole_plan()
                || run.pull_request.as_ref().map(|it| &it.commit) == run.commit.as_ref()
        };
        let pushed = runs.iter().find(was_pushed).ok_or_else(none)?;
        // One that was cut off, or not yet pushed, is not paid for again.
        let is_begun = |run: &&Record| {
            run.requirement == REQUIREMENT
                && run.after.as_ref() == Some(&pushed.id)
                && (run.converged
                    || run.waiting.is_some()
                    || run.stop_reason.is_none_or(StopReason::is_resumable))
        };
        let followed = match runs.iter().find(is_begun) {
            Some(begun) if begun.converged => Some(begun.clone()),
            Some(begun) => Some(self.resume(&begun.id, &Layer::default(), controls)?),
            None => self.heeding(controls).follow_feedback(&pushed.id, &url, controls)?,
        };
        match followed {
            Some(run) if run.converged => self.pull_request(&run.id, controls).map(Some),
            other => Ok(other),
        }
    }

    fn follow_feedback(&self, id: &str, url: &str, controls: &Controls) -> Result<Option<Record>> {
        let state = self.state(id)?;
        let (session, mut request) = (
            self.session(controls, state.settings().clone()),
            state.pull_request.clone().unwrap_or_default(),
        );
        let gh = Gh::find(&session).ok_or_else(|| {
            Error::usage("`pr --address` needs gh, which is not on PATH", "install it")
        })?;
        let [host, owner, name, number] = parts(url)?;
        if self.repo.git().remote_tip(&request.remote, &request.branch, &session.cancel)?
            != request.commit
        {
            return Err(has_moved(&request));
        }
        let hosted = Hosted { gh, host, owner, name };
        let threads = hosted.threads(number)?;
        let comments =
            threads.iter().filter(|thread| !thread.is_resolved).flat_map(|thread| &thread.comments);
        let mut writers = Vec::new();
        for author in BTreeSet::from_iter(comments.filter_map(|comment| comment.author.clone())) {
            match hosted.may_write(&author)? {
                true => writers.push(author),
                false => session
                    .notice(format!("comments by {author}, who has no write access, are left out")),
            }
        }
        let failed = hosted.failed_checks(&request)?;
        let said = self.mask(&feedback(&mut request, &threads, &writers, &failed));
        if said.is_empty() {
            return Ok(None);
        }
        let flags = Layer::default().with("in_place", false);
        let feedback = loope_core::run::Feedback { pull_request: request, said };
        self.follow_up_on(&state, REQUIREMENT, &flags, Some(feedback), controls).map(Some)
    }
}

/// A repository on GitHub.
struct Hosted<'a> {
    gh: Gh<'a>,
    host: &'a str,
    owner: &'a str,
    name: &'a str,
}

#[derive(Deserialize)]
struct Check {
    name: String,
    conclusion: Option<String>,
    summary: Option<String>,
    /// Its id, if it is a job of GitHub Actions.
    job: Option<u64>,
}

impl Hosted<'_> {
    fn path(&self, rest: &str) -> String {
        format!("repos/{}/{}/{rest}", self.owner, self.name)
    }

    fn threads(&self, number: &str) -> Result<Vec<Thread>> {
        let mut threads = Vec::new();
        for (field, node, shape) in COMMENTS {
            let query = format!(
                "query=query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {{ \
                 repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{ \
                 {field}(first: 50, after: $endCursor) {{ pageInfo {{ hasNextPage endCursor }} nodes {{ {node} }} }} }} }} }}"
            );
            let [owner, name, number] =
                [("owner", self.owner), ("name", self.name), ("number", number)]
                    .map(|(key, value)| format!("{key}={value}"));
            let filter = format!(".data.repository.pullRequest.{field}.nodes[] | {shape}");
            let call = ["api", "graphql", "--hostname", self.host, "--paginate", "--jq", &filter];
            threads.extend(self.gh.read(
                &[&call[..], &["-f", &query, "-f", &owner, "-f", &name, "-F", &number]].concat(),
            )?);
        }
        Ok(threads)
    }

    /// That someone is a member or a collaborator does not say whether they may write.
    fn may_write(&self, login: &str) -> Result<bool> {
        let path = self.path(&format!("collaborators/{login}/permission"));
        match self.gh.run(&["api", &path, "--hostname", self.host, "--jq", ".permission"], "") {
            Err(Error::Refused { problem, .. }) if problem.contains("HTTP 404") => Ok(false),
            permission => Ok(matches!(&*permission?, "admin" | "write")),
        }
    }

    /// Each with the end of its log, or with its summary where there is none.
    fn failed_checks(&self, request: &PullRequest) -> Result<Vec<(String, String)>> {
        let list = |kind: &str, filter: &str| {
            let path = self.path(&format!("commits/{}/{kind}", request.commit));
            self.gh.read::<Check>(&[
                "api",
                &path,
                "--hostname",
                self.host,
                "--paginate",
                "--jq",
                filter,
            ])
        };
        let runs = r#".check_runs[] | {name, conclusion, summary: .output.summary, job: (if .app.slug == "github-actions" then .id else null end)}"#;
        let statuses = ".statuses[] | {name: .context, conclusion: .state, summary: .description}";
        let all = list("check-runs", runs)?.into_iter().chain(list("status", statuses)?);
        let failed = all.filter(|check| check.conclusion.as_deref().is_some_and(has_failed));
        let with_output = |Check { name, summary, job, .. }: Check| {
            let output = job.and_then(|job| self.log(job)).or(summary).unwrap_or_default();
            (name, tail(&strip_colours(&output), LONGEST_LOG).into())
        };
        Ok(failed.take(MOST_FAILED_CHECKS).map(with_output).collect())
    }

    /// Up to its last error, since the cleaning up that follows says nothing. A log may have expired.
    fn log(&self, job: u64) -> Option<String> {
        let call =
            ["api", &self.path(&format!("actions/jobs/{job}/logs")), "--hostname", self.host];
        // Newer releases of gh refuse coloured text without a flag that older ones lack.
        let coloured = || self.gh.run(&[&call[..], &["--allow-escape-sequences"]].concat(), "");
        let mut log = self.gh.run(&call, "").or_else(|_| coloured()).ok()?;
        let end = log.rfind("##[error]").and_then(|at| Some(at + log[at..].find('\n')?));
        log.truncate(end.unwrap_or(log.len()));
        Some(log)
    }
}
