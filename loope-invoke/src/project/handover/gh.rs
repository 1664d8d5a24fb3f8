//! Running the user's `gh`, which has their login. Every call waits out GitHub's rate limits.

use std::path::PathBuf;
use std::time::Duration;

use loope_core::Progress;
use loope_core::host::exit_text;
use loope_core::landing::HandoverError;
use loope_core::landing::pull_request::{Permission, RateLimitWaits, Response};
use loope_core::text::tail;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::Result;
use crate::git::Repository;
use crate::process::{Cancel, Captured};
use crate::session::{Controls, Session};
use crate::system::{now_ms, wait_until};

const TIMEOUT: Duration = Duration::from_secs(5 * 60);
const LARGEST_OUTPUT: usize = 64 << 20;
const MOST_PAGES: usize = 100;

/// With these, `gh` would print more than its answer.
const UNSET: [&str; 3] = ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG"];
const SET: [(&str, &str); 3] =
    [("GH_PROMPT_DISABLED", "1"), ("GH_NO_UPDATE_NOTIFIER", "1"), ("NO_COLOR", "1")];

pub(in crate::project) struct Gh<'a> {
    repo: &'a Repository,
    controls: &'a Controls,
    cancel: Cancel,
    program: PathBuf,
}

/// What GitHub's REST API has at a path.
pub(in crate::project) enum Answer<T> {
    Found(T),
    NotFound,
    /// The user's token may not read it.
    Forbidden,
}

impl<'a> Gh<'a> {
    pub(in crate::project) fn find(session: &Session<'a>) -> Option<Self> {
        let Session { repo, controls, .. } = *session;
        let program = repo.env.find_program("gh")?;
        Some(Self { repo, controls, cancel: session.cancel.clone(), program })
    }

    pub(super) fn variable(&self, name: &str) -> Option<String> {
        self.repo.env.var(name).filter(|value| !value.is_empty())
    }

    /// Its output.
    pub(in crate::project) fn run(&self, args: &[&str], input: &str) -> Result<String> {
        output_of(args, &self.capture(args, input)?)
    }

    /// Its output, which is one JSON value.
    pub(in crate::project) fn read<T: DeserializeOwned>(&self, args: &[&str]) -> Result<T> {
        Ok(serde_json::from_str(&self.run(args, "")?).map_err(unreadable)?)
    }

    /// Every page of the list at `path` in the REST API, each as one `T`.
    pub(in crate::project) fn pages<T: DeserializeOwned>(
        &self,
        host: &str,
        path: &str,
    ) -> Result<Answer<Vec<T>>> {
        let mut pages = Vec::new();
        let mut address = path.to_owned();
        while pages.len() < MOST_PAGES {
            let args = ["api", &address, "--hostname", host, "--include"];
            let captured = self.capture(&args, "")?;
            let response = response_in(&captured);
            match response.status {
                Some(403) => return Ok(Answer::Forbidden),
                Some(404 | 410) => return Ok(Answer::NotFound),
                _ => output_of(&args, &captured)?,
            };
            pages.push(serde_json::from_str(&response.body).map_err(unreadable)?);
            match response.next_page() {
                Some(next) => address = next.into(),
                None => return Ok(Answer::Found(pages)),
            }
        }
        Err(too_many_pages().into())
    }

    /// The `data` that a GraphQL `query` gets. Its `variables` are strings, numbers and booleans.
    pub(in crate::project) fn graphql(
        &self,
        host: &str,
        query: &str,
        variables: &Value,
    ) -> Result<Value> {
        let mut fields = vec![format!("--raw-field=query={query}")];
        for (name, value) in variables.as_object().into_iter().flatten() {
            fields.push(match value {
                Value::String(text) => format!("--raw-field={name}={text}"),
                other => format!("--field={name}={other}"),
            });
        }
        let mut args = vec!["api", "graphql", "--hostname", host, "--include"];
        args.extend(fields.iter().map(String::as_str));
        let response = Response::parse(&self.run(&args, "")?);
        let mut answer: Value = serde_json::from_str(&response.body).map_err(unreadable)?;
        Ok(answer.get_mut("data").map(Value::take).unwrap_or_default())
    }

    /// The nodes on every page of the connection at `pointer` in the data, such as
    /// `/repository/issue/comments`. The `query` takes `$endCursor`, and asks for `pageInfo`.
    pub(in crate::project) fn nodes<T: DeserializeOwned>(
        &self,
        host: &str,
        query: &str,
        mut variables: Value,
        pointer: &str,
    ) -> Result<Vec<T>> {
        let mut nodes = Vec::new();
        for _ in 0..MOST_PAGES {
            let data = self.graphql(host, query, &variables)?;
            let connection = data.pointer(pointer).unwrap_or(&Value::Null);
            // A node that the user may not see is `null`.
            let page = Vec::<Option<T>>::deserialize(&connection["nodes"]).map_err(unreadable)?;
            nodes.extend(page.into_iter().flatten());
            if connection["pageInfo"]["hasNextPage"] != true {
                return Ok(nodes);
            }
            variables["endCursor"] = connection["pageInfo"]["endCursor"].clone();
        }
        Err(too_many_pages().into())
    }

    /// What `login` may do in `repository`, which is given as `owner/name`.
    pub(in crate::project) fn permission_of(
        &self,
        host: &str,
        repository: &str,
        login: &str,
    ) -> Result<Permission> {
        let path = format!("repos/{repository}/collaborators/{login}/permission");
        Ok(match self.pages::<Value>(host, &path)? {
            Answer::Found(pages) => {
                let level = pages.first().and_then(|page| page["permission"].as_str());
                Permission::Level(level.unwrap_or("none").into())
            }
            Answer::NotFound => Permission::NoSuchUser,
            Answer::Forbidden => Permission::Hidden,
        })
    }

    /// GitHub has done nothing for a call that it refused for a rate limit, so any may be repeated.
    fn capture(&self, args: &[&str], input: &str) -> Result<Captured> {
        let mut waits = RateLimitWaits::default();
        loop {
            let captured = self.capture_once(args, input)?;
            if captured.finished.success() {
                return Ok(captured);
            }
            let complaint = String::from_utf8_lossy(&captured.stderr);
            let next_try = waits.next_try(&response_in(&captured), &complaint, now_ms())?;
            let Some(until_ms) = next_try else { return Ok(captured) };
            self.controls.tell(&Progress::waiting(until_ms, "GitHub's rate limit is reached"));
            wait_until(until_ms, &self.cancel);
            if self.cancel.is_cancelled() {
                return Err(HandoverError::InterruptedWaitingForGitHub.into());
            }
        }
    }

    fn capture_once(&self, args: &[&str], input: &str) -> Result<Captured> {
        let env = &self.repo.env;
        let mut job = env.job(&self.program, &self.repo.root).args(args).stdin(input.into());
        for name in UNSET {
            job = job.env_remove(name);
        }
        let job = job.envs(SET).timeout(Some(TIMEOUT)).cancel(&self.cancel);
        Ok(env.supervisor.capture(job, LARGEST_OUTPUT)?)
    }
}

/// With `--include`, gh prints the HTTP response, also when the call has failed.
fn response_in(captured: &Captured) -> Response {
    Response::parse(&String::from_utf8_lossy(&captured.stdout))
}

fn output_of(args: &[&str], captured: &Captured) -> Result<String> {
    if captured.finished.success() {
        return Ok(String::from_utf8_lossy(&captured.stdout).trim().into());
    }
    let failure = HandoverError::GhFailed {
        command: args[..args.len().min(2)].join(" "),
        how: exit_text(captured.finished.ending.exit(), Some(TIMEOUT), None),
        said: tail(String::from_utf8_lossy(&captured.stderr).trim(), 1000).into(),
    };
    Err(failure.into())
}

fn unreadable(error: serde_json::Error) -> HandoverError {
    HandoverError::GhUnreadable { reason: error.to_string() }
}

fn too_many_pages() -> HandoverError {
    HandoverError::GhUnreadable { reason: format!("a list has more than {MOST_PAGES} pages") }
}
