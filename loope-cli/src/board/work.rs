//! Has another `loope` process do the work, so that it goes on if the board stops.
//!
//! That process prints its result, or its failure, as JSON. What it prints for people is never
//! searched, since that quotes checks and agents, which can print anything.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use loope_invoke::record::Record;
use loope_invoke::text::{headline, one_line};
use serde::Deserialize;

use super::{Board, Result};
use crate::failure::{Failure, USAGE};
use crate::view::handover::not_proven;

const TIME_TO_BEGIN: Duration = Duration::from_secs(8);
const LONGEST_COMPLAINT: u64 = 4096;

/// One `loope` command.
pub(super) struct ChildCommand<'a> {
    /// The run or loop on whose page a late failure shows. Empty for the page of a new run.
    pub(super) subject: &'a str,
    /// The command and its flags.
    pub(super) args: Vec<String>,
    /// The requirement of a new run, which may look like a flag.
    pub(super) text: Option<String>,
    /// Whether a run or loop records how it ends. A failed `land` or `pr` leaves no record.
    pub(super) is_recorded: bool,
}

impl<'a> ChildCommand<'a> {
    pub(super) fn recorded(subject: &'a str, args: &[&str]) -> Self {
        let args = args.iter().map(ToString::to_string).collect();
        Self { subject, args, text: None, is_recorded: true }
    }

    pub(super) fn unrecorded(subject: &'a str, args: &[&str]) -> Self {
        Self { is_recorded: false, ..Self::recorded(subject, args) }
    }
}

pub(super) enum Handed {
    Working,
    /// The process has printed a result, and the records show it.
    Finished,
    /// With the reason, for a person.
    Failed(String),
}

/// What the board needs of the JSON that a command prints.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Printed {
    failure: Option<Failure>,
    // The rest is of a landing.
    id: String,
    commits: Vec<String>,
    unproven: Option<Record>,
}

/// Where the process prints. These are files, so that it outlives the board's end of a pipe.
struct Outputs {
    stdout: File,
    stderr: File,
}

impl Outputs {
    /// Why the process, which has ended, did not do its work. `None` if it has done that.
    fn failure(mut self, status: ExitStatus) -> Option<String> {
        let Some(printed) = self.last_printed() else {
            // It crashed, or could not parse its arguments.
            return Some(self.complaint().unwrap_or_else(|| format!("loope ended with {status}")));
        };
        if let Some(failure) = printed.failure {
            return Some(failure.in_one_sentence());
        }
        let proof = printed.unproven?;
        let what = not_proven(&printed.id, &proof, printed.commits.len());
        Some(format!("Not landed: {what}. {}: {}", headline(&proof), one_line(&proof.detail, 400)))
    }

    /// A failure can follow a result.
    fn last_printed(&mut self) -> Option<Printed> {
        self.stdout.rewind().ok()?;
        let values = serde_json::Deserializer::from_reader(BufReader::new(&self.stdout));
        values.into_iter().map_while(serde_json::Result::ok).last()
    }

    /// The end of its stderr, whole.
    fn complaint(&mut self) -> Option<String> {
        let start = self.stderr.metadata().ok()?.len().saturating_sub(LONGEST_COMPLAINT);
        self.stderr.seek(SeekFrom::Start(start)).ok()?;
        let mut bytes = Vec::new();
        self.stderr.read_to_end(&mut bytes).ok()?;
        let text = String::from_utf8_lossy(&bytes).trim().to_owned();
        (!text.is_empty()).then_some(text)
    }
}

impl Board {
    /// Returns once the work has `begun`, has ended, or is slow to do either.
    pub(super) fn hand_over(
        &self,
        work: &ChildCommand,
        begun: impl Fn() -> bool,
    ) -> Result<Handed> {
        self.late.set(work.subject, None);
        let outputs = Outputs { stdout: tempfile::tempfile()?, stderr: tempfile::tempfile()? };
        let mut child = self.spawn(work, &outputs)?;
        let started = Instant::now();
        loop {
            if let Some(status) = child.try_wait()? {
                return Ok(outputs.failure(status).map_or(Handed::Finished, Handed::Failed));
            }
            if begun() || started.elapsed() > TIME_TO_BEGIN {
                self.show_a_late_failure(work, child, outputs);
                return Ok(Handed::Working);
            }
            std::thread::sleep(Duration::from_millis(25));
        }
    }

    fn spawn(&self, work: &ChildCommand, outputs: &Outputs) -> std::io::Result<Child> {
        Command::new(&self.program)
            .args(["--failure-as-json", "--color=never", "--workdir"])
            .arg(self.project.root())
            .args(&work.args)
            .args(["--quiet", "--json", "--"])
            .args(&work.text)
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null())
            .stdout(outputs.stdout.try_clone()?)
            .stderr(outputs.stderr.try_clone()?)
            .process_group(0)
            .spawn()
    }

    /// Waits for `child` in the background. If it fails and no record says so, its page does.
    fn show_a_late_failure(&self, work: &ChildCommand, mut child: Child, outputs: Outputs) {
        let late = self.late.clone();
        let subject = work.subject.to_owned();
        let is_recorded = work.is_recorded;
        std::thread::spawn(move || {
            let Ok(status) = child.wait() else { return };
            let was_refused = status.code() == Some(USAGE.into());
            if was_refused || !is_recorded {
                late.set(&subject, outputs.failure(status));
            }
        });
    }
}
