//! Has a [worker](crate::detach) do what a button asks, so that it goes on if the board stops.
//!
//! The worker reports its failure, and prints its result as JSON. What it prints for people is never
//! searched, since that quotes checks and agents, which can print anything.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use loope_invoke::record::Record;
use loope_invoke::text::{headline, one_line};
use serde::Deserialize;

use super::{Board, Result};
use crate::detach::{News, Worker};
use crate::failure::{Failure, USAGE};
use crate::view::handover::not_proven;

const TIME_TO_BEGIN: Duration = Duration::from_secs(8);
const PAUSE: Duration = Duration::from_millis(25);
const LONGEST_COMPLAINT: u64 = 4096;

/// One `loope` command.
pub(super) struct ChildCommand<'a> {
    /// The run or loop on whose page a late failure shows. Empty for the page of a new run.
    pub(super) subject: &'a str,
    /// The command and its flags.
    pub(super) args: Vec<String>,
    /// The requirement of a new run.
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
    /// With the id of the work, if `--detach` has told it.
    Working(Option<String>),
    /// The process has printed a result, and the records show it.
    Finished,
    /// With the reason, for a person.
    Failed(String),
}

/// What the board needs of the JSON that a landing prints. Any other command's has none of it.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Printed {
    id: String,
    commits: Vec<String>,
    unproven: Option<Record>,
}

/// Where the worker prints. These are files, so that it outlives the board's end of a pipe.
struct Outputs {
    stdout: File,
    stderr: File,
}

impl Outputs {
    /// Why the worker, which has ended, did not do its work. `None` if it has done that.
    fn failure(mut self, status: ExitStatus, reported: Option<Failure>) -> Option<String> {
        if let Some(failure) = reported {
            return Some(failure.in_one_sentence());
        }
        let Some(printed) = self.last_printed() else {
            // It crashed, or could not parse its arguments.
            return Some(self.complaint().unwrap_or_else(|| format!("loope ended with {status}")));
        };
        let proof = printed.unproven?;
        let what = not_proven(&printed.id, &proof, printed.commits.len());
        Some(format!("Not landed: {what}. {}: {}", headline(&proof), one_line(&proof.detail, 400)))
    }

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
    /// Returns once the worker or `has_begun` says that the work has begun, once it has ended, or if
    /// it is slow to do either.
    pub(super) fn hand_over(
        &self,
        work: &ChildCommand,
        has_begun: impl Fn() -> bool,
    ) -> Result<Handed> {
        self.late.set(work.subject, None);
        let outputs = Outputs { stdout: tempfile::tempfile()?, stderr: tempfile::tempfile()? };
        let worker = self.start_a_worker(work, &outputs)?;
        let started = Instant::now();
        loop {
            match worker.news_within(PAUSE) {
                Some(News::Begun(id)) => return Ok(Handed::Working(Some(id))),
                Some(News::Ended { status, failure }) => {
                    return Ok(outputs
                        .failure(status?, failure)
                        .map_or(Handed::Finished, Handed::Failed));
                }
                None if has_begun() || started.elapsed() > TIME_TO_BEGIN => {
                    self.show_a_late_failure(work, worker, outputs);
                    return Ok(Handed::Working(None));
                }
                None => {}
            }
        }
    }

    fn start_a_worker(&self, work: &ChildCommand, outputs: &Outputs) -> io::Result<Worker> {
        let mut args: Vec<OsString> = vec!["--color=never".into(), "--workdir".into()];
        args.push(self.project.root().into());
        args.extend(work.args.iter().map(Into::into));
        args.extend(["--quiet".into(), "--json".into()]);
        let outputs = [outputs.stdout.as_fd(), outputs.stderr.as_fd()];
        let worker =
            Worker::start(&self.program, args, &self.variables, work.text.as_deref(), outputs)?;
        // The button has been pressed, and to stop the board does not take that back.
        worker.let_go();
        Ok(worker)
    }

    /// Waits for `worker` in the background. If it fails and no record says so, its page does.
    fn show_a_late_failure(&self, work: &ChildCommand, worker: Worker, outputs: Outputs) {
        let late = self.late.clone();
        let subject = work.subject.to_owned();
        let is_recorded = work.is_recorded;
        std::thread::spawn(move || {
            let news = worker.news_within(Duration::MAX);
            let Some(News::Ended { status: Ok(status), failure }) = news else { return };
            let was_refused = status.code() == Some(USAGE.into());
            if was_refused || !is_recorded {
                late.set(&subject, outputs.failure(status, failure));
            }
        });
    }
}
