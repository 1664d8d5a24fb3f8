//! The user's `gh`, which has their login.

use std::path::PathBuf;
use std::time::Duration;

use loope_core::step::exit_text;
use loope_core::text::tail;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};
use crate::session::Session;

const TIMEOUT: Duration = Duration::from_secs(5 * 60);
const LARGEST_OUTPUT: usize = 64 << 20;

pub(super) struct Gh<'a> {
    session: &'a Session<'a>,
    program: PathBuf,
}

impl<'a> Gh<'a> {
    pub(super) fn find(session: &'a Session) -> Option<Self> {
        Some(Self { session, program: session.repo.env.find_program("gh")? })
    }

    /// Its output. A failure is an [`Error::Refused`] with what it said.
    pub(super) fn run(&self, args: &[&str], input: &str) -> Result<String> {
        let Session { repo, cancel, .. } = self.session;
        let job = repo.env.job(&self.program, &repo.root).args(args).stdin(input.into());
        let job = ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG"]
            .iter()
            .fold(job, |job, name| job.env_remove(name));
        let job = job.envs([
            ("GH_PROMPT_DISABLED", "1"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("NO_COLOR", "1"),
        ]);
        let output = repo
            .env
            .supervisor
            .capture(job.timeout(Some(TIMEOUT)).cancel(cancel), LARGEST_OUTPUT)?;
        if output.finished.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).trim().into());
        }
        let (said, how) = (
            String::from_utf8_lossy(&output.stderr),
            exit_text(output.finished.ending.exit(), Some(TIMEOUT), None),
        );
        let problem = format!(
            "gh {} failed ({how}): {}",
            args[..args.len().min(2)].join(" "),
            tail(said.trim(), 1000)
        );
        Err(Error::refused(problem, "mend that, and give the same command again"))
    }

    /// The JSON values in its output.
    pub(super) fn read<T: DeserializeOwned>(&self, args: &[&str]) -> Result<Vec<T>> {
        let output = self.run(args, "")?;
        let values: serde_json::Result<_> =
            serde_json::Deserializer::from_str(&output).into_iter().collect();
        values.map_err(|error| {
            Error::refused(format!("gh gave an answer that cannot be read: {error}"), "")
        })
    }
}
