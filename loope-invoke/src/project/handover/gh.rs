//! Running the user's `gh`, which has their login.

use std::path::PathBuf;
use std::time::Duration;

use loope_core::host::exit_text;
use loope_core::landing::HandoverError;
use loope_core::text::tail;
use serde::de::DeserializeOwned;

use crate::error::Result;
use crate::git::Repository;
use crate::process::{Cancel, Captured};

const TIMEOUT: Duration = Duration::from_secs(5 * 60);
const LARGEST_OUTPUT: usize = 64 << 20;
const NOT_FOUND: u16 = 404;

/// With these, `gh` would print more than its answer.
const UNSET: [&str; 3] = ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG"];
const SET: [(&str, &str); 3] =
    [("GH_PROMPT_DISABLED", "1"), ("GH_NO_UPDATE_NOTIFIER", "1"), ("NO_COLOR", "1")];

pub(super) struct Gh<'a> {
    repo: &'a Repository,
    cancel: Cancel,
    program: PathBuf,
}

impl<'a> Gh<'a> {
    pub(super) fn find(repo: &'a Repository, cancel: &Cancel) -> Option<Self> {
        Some(Self { repo, cancel: cancel.clone(), program: repo.env.find_program("gh")? })
    }

    /// Its output.
    pub(super) fn run(&self, args: &[&str], input: &str) -> Result<String> {
        output_of(args, &self.capture(args, input)?)
    }

    /// The JSON values in its output.
    pub(super) fn read<T: DeserializeOwned>(&self, args: &[&str]) -> Result<Vec<T>> {
        let output = self.run(args, "")?;
        let values = serde_json::Deserializer::from_str(&output).into_iter();
        Ok(values.collect::<serde_json::Result<_>>().map_err(unreadable)?)
    }

    /// What GitHub's REST API has at `path`. `None` if it answers that there is no such thing.
    pub(super) fn get<T: DeserializeOwned>(&self, host: &str, path: &str) -> Result<Option<T>> {
        // With `--include`, gh prints the HTTP response, also when the call has failed.
        let args = ["api", path, "--hostname", host, "--include"];
        let captured = self.capture(&args, "")?;
        if status_of(&String::from_utf8_lossy(&captured.stdout)) == Some(NOT_FOUND) {
            return Ok(None);
        }
        let response = output_of(&args, &captured)?;
        Ok(Some(serde_json::from_str(&body_of(&response)).map_err(unreadable)?))
    }

    fn capture(&self, args: &[&str], input: &str) -> Result<Captured> {
        let env = &self.repo.env;
        let mut job = env.job(&self.program, &self.repo.root).args(args).stdin(input.into());
        for name in UNSET {
            job = job.env_remove(name);
        }
        let job = job.envs(SET).timeout(Some(TIMEOUT)).cancel(&self.cancel);
        Ok(env.supervisor.capture(job, LARGEST_OUTPUT)?)
    }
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

/// The code in the status line of an HTTP response, such as `HTTP/2.0 404 Not Found`.
fn status_of(response: &str) -> Option<u16> {
    response.strip_prefix("HTTP/")?.split_whitespace().nth(1)?.parse().ok()
}

/// What follows the empty line after the headers.
fn body_of(response: &str) -> String {
    response.lines().skip_while(|line| !line.is_empty()).collect()
}

#[test]
fn the_status_comes_from_the_status_line_alone() {
    let response = "HTTP/2.0 502 Bad Gateway\nServer: x\r\n\r\n{\"message\": \"HTTP/1.1 404\"}";
    assert_eq!(status_of(response), Some(502));
    assert_eq!(body_of(response), r#"{"message": "HTTP/1.1 404"}"#);
    assert_eq!(status_of("gh: Not Found (HTTP 404)"), None);
}
